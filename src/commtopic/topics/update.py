"""After `update`: the topics with the new ones appended, and what is new, rising and fading."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl

from commtopic.arrays import Bools, Ints, group_sizes, group_sums, slices
from commtopic.cluster.clustering import Clustering
from commtopic.io.repeats import post_keys
from commtopic.text.distinct import find_fingerprints, fingerprints
from commtopic.topics.ctfidf import describe
from commtopic.topics.merging import largest_first, word_merger
from commtopic.topics.representatives import Quotes
from commtopic.topics.table import Topics
from commtopic.topics.trends import count_texts, trend_of


def post_hashes(posts: pl.DataFrame, batch_size: int = 200_000) -> Ints:
    """The sorted hashes of the posts that can be recognised in a later export."""
    keys = (post_keys(posts[part]).drop_nulls() for part in slices(len(posts), batch_size))
    return np.sort(np.concatenate([fingerprints(batch) for batch in keys]))


def is_known_post(posts: pl.DataFrame, hashes: Ints) -> Bools:
    return find_fingerprints(hashes, fingerprints(post_keys(posts).fill_null(""))) >= 0


def append_topics(
    old: Topics, clustering: Clustering, quotes: Quotes, threshold: float | None, n_words: int
) -> Topics:
    """The clusters that `old` lacks become topics after its own, merging only with each other."""
    topics = replace(old, subcluster_of_post=clustering.of_post)
    first, subclusters = len(old.of_subcluster), clustering.subclusters
    if first == len(subclusters):
        return topics
    counts = group_sums(subclusters.cluster, subclusters.words.counts)
    groups = word_merger(counts, first=subclusters.cluster[first])(threshold)
    added = len(old) + largest_first(groups, clustering.sizes[first:])
    of_subcluster = np.append(old.of_subcluster, added)
    words = describe(clustering.words.summed(of_subcluster, added.max() + 1), n_words)
    return replace(
        topics,
        of_subcluster=of_subcluster,
        words=old.words + words[len(old) :],
        quotes=old.quotes.joined(quotes),
    )


def digest(
    topics: Topics, clustering: Clustering, previous: int, latest: int, n_old: int
) -> pd.DataFrame:
    """Compare the posts from row `latest` on with those from row `previous` up to them."""
    n = len(topics)
    batches = slice(previous, latest), slice(latest, None)
    before, now = (count_texts(topics.of_post[b], clustering.text_of_post[b], n) for b in batches)
    # An appended topic is new, however few its texts.
    trends = trend_of(before, now, seen=np.arange(n) < n_old)[:n_old]
    table = pd.DataFrame(
        {
            "Topic": range(n),
            "Name": [topics.label(topic) for topic in range(n)],
            "Trend": trends + ["new"] * (n - n_old),
            "Count": group_sizes(topics.of_post[latest:], n),
            "Share": now / max(now.sum(), 1),
            "Previous_share": before / max(before.sum(), 1),
        }
    )
    place = table["Trend"].map(["new", "rising", "fading", "steady"].index)
    return table.iloc[np.lexsort((-table["Count"], place))].reset_index(drop=True)
