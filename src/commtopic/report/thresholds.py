"""What each merge threshold would make of a model's clusters: the data of the report's slider."""

from dataclasses import dataclass

import numpy as np

from commtopic.arrays import cells, group_sums, grouping, largest_first
from commtopic.cluster.clustering import Clustering
from commtopic.topics.ctfidf import c_tf_idf, name_words, top_words
from commtopic.topics.merging import cluster_merger
from commtopic.topics.table import Topics

THRESHOLDS = [percent / 100 for percent in (*range(10, 65, 5), 70, 80, 90)]
N_WORDS = 10


@dataclass(frozen=True)
class Merged:
    """A topic that a threshold makes from several clusters."""

    topic: int
    title: str
    posts: int
    clusters: list[int]


@dataclass(frozen=True)
class Threshold:
    """What one value of the threshold gives."""

    value: float | None
    n_topics: int
    merged: list[Merged]
    """The topics that have several clusters."""
    current: bool
    """Whether these are the topics in the report."""


@dataclass(frozen=True)
class Merging:
    """The data of the threshold slider."""

    clusters: list[tuple[str, int, int]]
    """Each cluster's title, number of posts, and main topic in the report, or -1."""
    thresholds: list[Threshold]
    """In ascending order, then None for no merging."""
    fitted_threshold: float | None
    edited: bool
    """Whether the user has changed topics, which the thresholds' figures leave out."""


def try_thresholds(
    clustering: Clustering, topics: Topics, threshold: float | None, edited: bool = False
) -> Merging:
    """`threshold` is the model's setting. Its `topics` may have been changed further."""
    cluster = clustering.subclusters.cluster
    sizes = np.bincount(cluster, clustering.sizes).astype(np.int64)
    by_size = np.argsort(-sizes, kind="stable")
    words = clustering.words.summed(cluster, len(sizes))
    scores, merge_above = c_tf_idf(words.counts), cluster_merger(clustering.subclusters)

    def titles(sets: list[list[int]]) -> list[str]:
        """Of the topic that each set of clusters would make."""
        rows, parts = np.repeat(range(len(sets)), [*map(len, sets)]), np.concatenate(sets)
        means = cells(sizes[parts], rows, parts, (len(sets), len(sizes))) @ scores
        named = map(name_words, top_words(means, words.words, N_WORDS))
        return [", ".join(name) or "(no words)" for name in named]

    def outcome(value: float | None) -> Threshold:
        groups = merge_above(value)[cluster]
        of_subcluster, of_cluster = largest_first(groups, clustering.sizes), np.zeros_like(sizes)
        of_cluster[cluster] = of_subcluster
        numbers = np.flatnonzero(np.bincount(of_cluster) > 1).tolist()
        sets = [by_size[of_cluster[by_size] == topic].tolist() for topic in numbers]
        merged = [
            Merged(topic, title, int(sizes[parts].sum()), parts)
            for topic, title, parts in zip(numbers, titles(sets) if sets else [], sets, strict=True)
        ]
        is_current = np.array_equal(of_subcluster, topics.of_subcluster)
        return Threshold(value, int(of_subcluster.max()) + 1, merged, is_current)

    # Clusters × topics, in posts. The first column is for no topic.
    by_topic = grouping(topics.of_subcluster + 1, len(topics) + 1, clustering.sizes)
    main_topics = group_sums(cluster, by_topic.T).toarray().argmax(axis=1) - 1
    alone = titles([[number] for number in range(len(sizes))])
    described = list(zip(alone, sizes.tolist(), main_topics.tolist(), strict=True))
    threshold = None if threshold is None else float(threshold)
    values = sorted({*THRESHOLDS, *([] if threshold is None else [threshold])})
    return Merging(described, [outcome(value) for value in [*values, None]], threshold, edited)
