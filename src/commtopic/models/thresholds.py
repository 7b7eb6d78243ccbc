"""What each merge threshold would give, worked out as `fit` does it."""

import numpy as np

from commtopic.arrays import Ints, group_sums, grouping
from commtopic.cluster.clustering import Clustering
from commtopic.models.found import Topics
from commtopic.posts.words import WordCounts
from commtopic.report.outline import Merged, Merging, Threshold, title_of
from commtopic.topics.ctfidf import describe
from commtopic.topics.merging import largest_first, word_merger

THRESHOLDS = [percent / 100 for percent in (*range(10, 65, 5), 70, 80, 90)]


def try_thresholds(clustering: Clustering, topics: Topics, threshold: float | None) -> Merging:
    """`threshold` is the model's setting. Its `topics` may have been changed further."""
    cluster, n_words = clustering.subclusters.cluster, max(map(len, topics.words))
    merge_above = word_merger(group_sums(cluster, clustering.subclusters.words.counts))
    # Clusters × topics, in posts.
    posts = group_sums(cluster, grouping(topics.of_subcluster, len(topics), clustering.sizes).T)
    sizes = np.bincount(cluster, clustering.sizes).astype(np.int64)
    by_size = np.argsort(-sizes, kind="stable")
    words = clustering.words.summed(cluster, len(sizes))

    def outcome(value: float | None) -> Threshold:
        of_cluster = largest_first(merge_above(value), sizes)
        titles = _titles(words, of_cluster, n_words)
        merged = []
        for topic in np.flatnonzero(np.bincount(of_cluster) > 1).tolist():
            parts = by_size[of_cluster[by_size] == topic]
            merged.append(Merged(topic, titles[topic], int(sizes[parts].sum()), parts.tolist()))
        is_current = np.array_equal(of_cluster[cluster], topics.of_subcluster)
        return Threshold(value, len(titles), merged, is_current)

    threshold = None if threshold is None else float(threshold)
    values = sorted({*THRESHOLDS, *([] if threshold is None else [threshold])})
    titles = _titles(words, np.arange(len(sizes)), n_words)
    main_topics = posts.toarray().argmax(axis=1).tolist()
    described = list(zip(titles, sizes.tolist(), main_topics, strict=True))
    return Merging(described, [outcome(value) for value in [*values, None]], threshold)


def _titles(words: WordCounts, groups: Ints, n_words: int) -> list[str]:
    return [title_of(best) for best in describe(words.summed(groups, groups.max() + 1), n_words)]
