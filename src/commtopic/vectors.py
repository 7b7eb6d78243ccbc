"""Algorithms on sets of vectors: main axes, a low-rank store, k-means and weighted Ward."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components
from threadpoolctl import ThreadpoolController

from commtopic.arrays import Floats, Ints, group_sums, links, row_dots, without_gaps

# Past this many rows, each keeps fewer dimensions, so that together they take no more memory.
MAX_FULL_RANK_ROWS = 250_000
MIN_RANK = 48


@dataclass(frozen=True)
class LowRankMatrix:
    coordinates: Floats
    axes: Floats | None = None
    """Dimensions × rank; None where the rows are not projected."""

    @classmethod
    def zeros(cls, n_rows: int, examples: Floats) -> Self:
        """Room for `n_rows` vectors, on the main axes of these examples."""
        dimensions = examples.shape[1]
        rank = min(max(dimensions * MAX_FULL_RANK_ROWS // n_rows, MIN_RANK), dimensions)
        axes = main_axes(examples, rank) if rank < dimensions else None
        return cls(np.zeros((n_rows, dimensions if axes is None else axes.shape[1]), "f2"), axes)

    def __getitem__(self, rows: Ints) -> Floats:
        coordinates = self.coordinates[rows].astype(np.float32)
        return coordinates if self.axes is None else coordinates @ self.axes.T

    def project(self, vectors: Floats) -> Floats:
        """The coordinates that these vectors would be stored as."""
        return (vectors if self.axes is None else vectors @ self.axes).astype(np.float16)

    def appended(self, vectors: Floats) -> Self:
        return replace(self, coordinates=np.vstack([self.coordinates, self.project(vectors)]))

    def with_axes_for(self, directions: Floats) -> Self:
        """With more axes, if need be, so that vectors along these directions are not lost."""
        if self.axes is None or not len(directions):
            return self
        added = np.linalg.qr(np.hstack([self.axes, directions.T]))[0][:, self.axes.shape[1] :]
        coordinates = np.pad(self.coordinates, [(0, 0), (0, added.shape[1])])
        return type(self)(coordinates, np.hstack([self.axes, added]))


def main_axes(vectors: Floats, n: int, max_rows: int = 10_000) -> Floats:
    """Dimensions × at most `n`: the principal components of an even sample of the rows."""
    from sklearn.decomposition import PCA

    vectors = vectors[:: len(vectors) // max_rows + 1]
    # Rows that are all alike do not vary. Threads would wait on each other at every small step.
    with np.errstate(invalid="ignore", divide="ignore"), one_thread_each("blas"):
        pca = PCA(min(n, *vectors.shape), svd_solver="covariance_eigh").fit(vectors)
    return pca.components_.T.copy()


def k_means(vectors: Floats, k: int, seed: int, weights: Floats | None = None) -> Ints:
    """Each vector's cluster, numbered from 0 up. Equal vectors can leave fewer than `k`."""
    return k_means_of_each([vectors], k, seed, weights)[0]


def k_means_of_each(sets: list[Floats], k: int, seed: int, weights: Floats | None) -> list[Ints]:
    """`k_means` of several sets of vectors, side by side."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    def fit(vectors: Floats) -> Ints:
        if min(k, len(vectors)) <= 1:
            return np.zeros(len(vectors), dtype=np.int64)
        model = KMeans(min(k, len(vectors)), n_init=1, random_state=seed)
        # Several threads would add up the centres in an order that varies from run to run.
        with one_thread_each("openmp"):
            return without_gaps(model.fit(vectors, sample_weight=weights).labels_)

    with (
        one_thread_each("blas"),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ThreadPoolExecutor(len(sets)) as threads,
    ):
        return list(threads.map(fit, sets))


def one_thread_each(library: str) -> AbstractContextManager[object]:
    """Within the block, a call into "blas" or "openmp" keeps to the thread that makes it."""
    return _threadpools(library).limit(limits=1)


@cache
def _threadpools(library: str) -> ThreadpoolController:
    """Finding the loaded libraries takes longer than a small k-means, so it is done once.

    That is once for each, as OpenMP is loaded only with scikit-learn, which may be later.
    """
    return ThreadpoolController().select(user_api=library)


Merge = tuple[int, int, float]
"""The group that stays, the group that joins it, and the rise in the sum of squares."""


def ward_merges(points: Floats, weights: Floats, within: Ints | None = None) -> list[Merge]:
    """The merges down to one group; with `within`, down to one for each of its values."""
    points, weights, n = points.astype(np.float64), weights.astype(np.float64), len(points)
    squares = row_dots(points, points)
    costs = (squares[:, None] + squares - 2 * points @ points.T).clip(0)
    costs *= np.outer(weights, weights) / np.add.outer(weights, weights)
    if within is not None:
        costs[within[:, None] != within] = np.inf
    np.fill_diagonal(costs, np.inf)
    nearest, merges = costs.argmin(axis=1), []
    while np.isfinite(cost := (lowest := costs[np.arange(n), nearest]).min()):
        stays, joins = sorted((row := int(lowest.argmin()), int(nearest[row])))
        merges.append((stays, joins, float(cost)))
        # The Lance-Williams update.
        merged = sum((weights + weights[part]) * costs[part] for part in (stays, joins))
        weights[stays] += weights[joins]
        costs[stays] = costs[:, stays] = (merged - weights * cost) / (weights + weights[stays])
        costs[joins] = costs[:, joins] = np.inf
        stale = np.flatnonzero((nearest == stays) | (nearest == joins))
        nearest[stale] = costs[stale].argmin(axis=1)
        nearest[stays], nearest[joins] = costs[stays].argmin(), joins
    return merges


def ward_groups(
    points: Floats, weights: Floats, n_groups: int, within: Ints | None = None, max_iter: int = 20
) -> Ints:
    """Cut Ward's tree at `n_groups`, then mend its early mistakes by steps of k-means."""
    n = len(points)
    if n_groups >= n:
        return np.arange(n)
    stays, joins, _ = np.array(ward_merges(points, weights, within)[: n - n_groups]).T.astype(int)
    groups = connected_components(links(stays, joins, (n, n)), directed=False)[1].astype(np.int64)
    for _ in range(max_iter):
        means = group_means(groups, points, weights)
        nearest = (points @ means.T - row_dots(means, means) / 2).argmax(axis=1)
        if (nearest == groups).all() or len(np.unique(nearest)) < n_groups:
            break
        groups = nearest
    return groups


def group_means(groups: Ints, points: Floats, weights: Floats) -> Floats:
    return group_sums(groups, points, weights) / group_sums(groups, weights)[:, None]
