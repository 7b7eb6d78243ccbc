"""What each merge threshold would give, worked out as `fit` does it."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy import sparse

from commtopic.arrays import Ints, group_sizes
from commtopic.models.found import Topics
from commtopic.posts.words import WordCounts
from commtopic.report.outline import Merged, Merging, Threshold, title_of
from commtopic.topics.clustering import Clustering
from commtopic.topics.ctfidf import c_tf_idf, top_words
from commtopic.topics.merging import word_merger

_THRESHOLDS = [percent / 100 for percent in (90, 80, 70, *range(60, 5, -5))]
# Lower thresholds take ever longer, so a large collection stops when this share is left.
_LEAST_SHARE_LEFT = 1 / 3
_COUNTS_OF_A_LARGE_COLLECTION = 20_000


def try_thresholds(
    clustering: Clustering, found: Topics, own: float | None, nr_topics: int | None
) -> Merging:
    """`own` and `nr_topics` are the model's settings, which gave the topics `found`."""
    clusters, n_words = np.arange(len(found.of_cluster)), max(map(len, found.words))
    sizes = group_sizes(found.cluster_of_post, len(clusters))
    largest_first = np.argsort(-sizes, kind="stable")

    @cache
    def outcome(groups: tuple[int, ...]) -> tuple[int, list[Merged], bool]:
        of_cluster = clustering.reduce(np.array(groups), nr_topics)
        words = clustering.words.summed(of_cluster, of_cluster.max() + 1)
        topics = np.flatnonzero(np.bincount(of_cluster) > 1)
        merged = []
        for topic, title in zip(topics.tolist(), _titles(words, topics, n_words), strict=True):
            parts = largest_first[of_cluster[largest_first] == topic]
            merged.append(Merged(topic, title, int(sizes[parts].sum()), parts.tolist()))
        return int(of_cluster.max()) + 1, merged, np.array_equal(of_cluster, found.of_cluster)

    own = None if own is None else float(own)
    tried = [(None, clusters), *_groups(clustering.words.counts, own)]
    thresholds = [Threshold(value, *outcome(tuple(groups))) for value, groups in reversed(tried)]
    titles = _titles(clustering.words, clusters, n_words)
    described = zip(titles, sizes.tolist(), found.of_cluster.tolist(), strict=True)
    return Merging(list(described), thresholds, own, nr_topics and int(nr_topics))


def _groups(counts: sparse.csr_array, own: float | None) -> Iterator[tuple[float, Ints]]:
    """Each threshold from the highest down, with the groups that it makes of the clusters."""
    large = counts.nnz > _COUNTS_OF_A_LARGE_COLLECTION
    fewest = max(_LEAST_SHARE_LEFT * counts.shape[0], 1) if large else 1
    merge_above, worthwhile = word_merger(counts), True
    for value in sorted({*_THRESHOLDS, *([] if own is None else [own])}, reverse=True):
        if worthwhile or value == own:
            groups = merge_above(value)
            worthwhile = groups.max() + 1 > fewest
            yield value, groups


def _titles(words: WordCounts, rows: Ints, n_words: int) -> list[str]:
    scores = c_tf_idf(words.counts[rows], words.counts)
    return [title_of(best) for best in top_words(scores, words.words, n_words)]
