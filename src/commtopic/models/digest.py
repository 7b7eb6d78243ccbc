"""After `update`: the topics with the new ones appended, and what is new, rising and fading."""

from dataclasses import replace

import numpy as np
import pandas as pd

from commtopic.arrays import group_sizes
from commtopic.models.found import Topics
from commtopic.posts.corpus import Corpus
from commtopic.progress import log
from commtopic.topics.clustering import Clustering
from commtopic.topics.ctfidf import describe
from commtopic.topics.merging import largest_first, merge_by_words
from commtopic.topics.representatives import Quotes
from commtopic.topics.trends import count_texts, trend_of


def warn_of_repeats(earlier: Corpus | None, new: Corpus) -> None:
    """Weekly exports often overlap. No row is ever dropped, so say what that does."""
    if earlier and (n := len(new.posts.join(earlier.posts, on=["id", "text"], how="semi"))):
        log.warning(f"The model already has {n:,} of these posts, and now counts them twice")


def append_topics(
    old: Topics, clustering: Clustering, quotes: Quotes, threshold: float | None, n_words: int
) -> Topics:
    """The clusters that `old` lacks become topics after its own, merging only with each other."""
    topics = replace(old, cluster_of_post=clustering.of_post)
    first = len(old.of_cluster)
    if first == len(clustering.sums):
        return topics
    groups = merge_by_words(clustering.words.counts, threshold, first_free=first)[first:] - first
    sizes = group_sizes(clustering.of_post, len(clustering.sums))[first:]
    of_cluster = np.append(old.of_cluster, len(old) + largest_first(groups, sizes))
    words = describe(clustering.words.summed(of_cluster, of_cluster.max() + 1), n_words)
    return replace(
        topics,
        of_cluster=of_cluster,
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
