"""Subclusters: the small parts of clusters from which every topic, broad or narrow, is made."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from commtopic.arrays import (
    Bools,
    Floats,
    Ints,
    group_sums,
    unit_rows,
    vector_batches,
    without_gaps,
)
from commtopic.cluster.density import Clusters
from commtopic.context.crowds import Crowds
from commtopic.context.prior import crowd_lifts, log_prior
from commtopic.progress import stage
from commtopic.text.words import WordCounts
from commtopic.vectors import k_means, main_axes


@dataclass(frozen=True)
class Subclusters:
    """A row for each subcluster. A text weighs the root of its copies: a much-retweeted one should
    count for more than one, but not for a topic by itself."""

    cluster: Ints
    weights: Floats
    sums: Floats
    """The weighted sum of its texts' centred embeddings."""
    smoothed: Floats
    """The mean of its texts' vectors after `smooth_over_neighbours`."""
    crowd_sums: Floats
    """The weighted sum of its texts' memberships of the crowds."""
    words: WordCounts
    """Counted by our own tokenizer, whatever words the user chose to describe topics with."""

    def __len__(self) -> int:
        return len(self.cluster)

    @property
    def cluster_centres(self) -> Floats:
        return unit_rows(group_sums(self.cluster, self.sums))

    def appended(self, later: Self) -> Self:
        names = [f.name for f in fields(self) if f.name != "words"]
        arrays = {n: np.concatenate([getattr(self, n), getattr(later, n)]) for n in names}
        return type(self)(**arrays, words=self.words.stacked(later.words))


@dataclass(frozen=True)
class SampleClusters:
    """A row for each text of the sample."""

    texts: Ints
    cluster: Ints
    subcluster: Ints
    exemplar: Bools
    smoothed: Floats

    @cached_property
    def firsts(self) -> Ints:
        """The first row of each subcluster."""
        return np.unique(self.subcluster, return_index=True)[1]


def find_subclusters(
    sample: Ints,
    smoothed: Floats,
    clusters: Clusters,
    crowds: Crowds,
    min_count: int,
    seed: int,
) -> SampleClusters:
    """Give the noise to the clusters, and split them into at least `min_count` subclusters."""
    with stage("Splitting clusters"):
        memberships = crowds.memberships[sample].astype(np.float32)
        cluster = assign_noise(clusters.of_text, smoothed, memberships)
        subcluster = split_clusters(cluster, smoothed, memberships, crowds.centres, min_count, seed)
    return SampleClusters(sample, cluster, subcluster, clusters.exemplar, smoothed)


def assign_noise(clusters: Ints, smoothed: Floats, memberships: Floats) -> Ints:
    """Give HDBSCAN's noise to the nearest clusters, with each text's crowds as a prior."""
    centres = unit_rows(group_sums(clusters, smoothed))
    sizes = group_sums(clusters, np.ones(len(clusters)))
    lifts = crowd_lifts(group_sums(clusters, memberships), sizes)
    clusters, noise = clusters.copy(), np.flatnonzero(clusters < 0)
    for texts in (noise[batch] for batch in vector_batches(len(noise))):
        scores = smoothed[texts] @ centres.T + log_prior(memberships[texts], lifts)
        clusters[texts] = scores.argmax(axis=1)
    return clusters


def split_clusters(
    clusters: Ints,
    smoothed: Floats,
    memberships: Floats,
    crowd_centres: Floats,
    min_count: int,
    seed: int,
    *,
    max_parts: int = 400,
    n_components: int = 48,
) -> Ints:
    """Each text's subcluster. A cluster is split by crowd, and then by k-means into small parts.

    There are about three times the root of the number of texts, and at least `min_count`.
    """
    n_texts = len(clusters)
    size = max(n_texts / max(min(3 * n_texts**0.5, max_parts, n_texts / 8), 2 * min_count), 1.5)
    # Every text is scored for every subcluster, so a large sample must not have many tiny ones.
    min_size = max(3, n_texts // 5000)
    points = smoothed @ main_axes(smoothed, n_components)
    subclusters, count = np.zeros(n_texts, dtype=np.int64), 0
    for cluster in _members(clusters):
        for part in _members(_split_by_crowd(memberships[cluster], crowd_centres, min_size)):
            texts = cluster[part]
            subclusters[texts] = count + k_means(points[texts], round(len(texts) / size), seed)
            count = subclusters[texts].max() + 1
    return subclusters


def _split_by_crowd(memberships: Floats, centres: Floats, min_size: int) -> Ints:
    """Each text's crowd. Those of a crowd with too few here join the most similar of the others."""
    in_no_crowd = 1 - memberships.sum(axis=1, keepdims=True)
    crowds = np.hstack([in_no_crowd, memberships]).argmax(axis=1)
    sizes = np.bincount(crowds, minlength=len(centres) + 1)
    is_kept = sizes >= min(min_size, sizes.max())
    similarity = np.hstack([in_no_crowd / 2, memberships @ centres @ centres.T])
    nearest = np.where(is_kept, similarity, -np.inf).argmax(axis=1)
    return without_gaps(np.where(is_kept[crowds], crowds, nearest))


def _members(groups: Ints) -> list[Ints]:
    return np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum()[:-1])
