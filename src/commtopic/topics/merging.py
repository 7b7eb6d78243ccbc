"""Merging clusters into topics. A merge only ever gives one array, from cluster to topic."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice, takewhile

import numpy as np
from scipy import sparse

from commtopic.arrays import Floats, Ints, grouping, row_dots
from commtopic.topics.clusters import without_gaps
from commtopic.topics.ctfidf import inverse_frequencies

Merge = tuple[int, int, float]
"""The group that stays, the group that joins it, and how close the two were."""

# Word weights drift slowly as topics merge; they are worked out afresh after this share has.
_REWEIGH_AFTER = 0.05
_MOST_MENDING_ROUNDS = 20


def merge_by_words(counts: sparse.csr_array, threshold: float | None, first_free: int = 0) -> Ints:
    """Merge the pair with the highest c-TF-IDF cosine, again and again, while it is too high.

    The rows before `first_free` count towards the words' weights, but stay as they are.
    """
    return word_merger(counts, first_free)(threshold)


def word_merger(counts: sparse.csr_array, first_free: int = 0) -> Callable[[float | None], Ints]:
    """`merge_by_words` for any threshold. All begin with the same merges, so those are kept."""

    @cache
    def next_merges(groups: tuple[int, ...]) -> list[Merge]:
        merged = grouping(np.array(groups), max(groups) + 1) @ counts
        n_groups = merged.shape[0] - first_free
        weighted = merged[first_free:] @ sparse.diags_array(inverse_frequencies(merged))
        merges = _agglomerate((weighted @ weighted.T).toarray(), np.ones(n_groups), _cosines)
        return list(islice(merges, int(_REWEIGH_AFTER * n_groups) + 1))

    def merge_above(threshold: float | None) -> Ints:
        groups = np.arange(counts.shape[0])
        while threshold is not None:
            merges = list(takewhile(lambda m: m[2] > threshold, next_merges(tuple(groups))))
            if not merges:
                break
            free = groups[first_free:] - first_free
            groups[first_free:] = first_free + _apply(merges, free.max() + 1)[free]
        return groups

    return merge_above


def ward_merges(sums: Floats, weights: Floats) -> list[Merge]:
    """Ward's merges down to one group, from each group's weighted sum of vectors and weight."""
    sums = sums.astype(np.float64)
    return list(_agglomerate(sums @ sums.T, weights.astype(np.float64), _ward_gains))


def merge_to_count(sums: Floats, weights: Floats, n_groups: int | None) -> Ints:
    """Merge by Ward's method until at most `n_groups` are left, then mend its early mistakes."""
    if n_groups is None or n_groups >= len(sums):
        return np.arange(len(sums))
    groups = _apply(ward_merges(sums, weights)[: len(sums) - n_groups], len(sums))
    for _ in range(_MOST_MENDING_ROUNDS):
        merged = grouping(groups, n_groups)
        means = (merged @ sums) / (merged @ weights)[:, None]
        nearest = (sums @ means.T / weights[:, None] - row_dots(means, means) / 2).argmax(axis=1)
        if (nearest == groups).all() or len(np.unique(nearest)) < n_groups:
            break
        groups = nearest
    return groups


def merge_sets_of(sets: list[list[int]], n_groups: int) -> Ints:
    """Each group's number after those in each set are merged. Sets may overlap."""
    groups = np.arange(n_groups)
    for members in sets:
        groups[np.isin(groups, groups[members])] = groups[members].min()
    return without_gaps(groups)


def _apply(merges: list[Merge], n_groups: int) -> Ints:
    return merge_sets_of([[stays, joins] for stays, joins, _ in merges], n_groups)


def largest_first(groups: Ints, sizes: Ints) -> Ints:
    """Renumber the groups so that 0 has the most posts."""
    return np.argsort(np.argsort(-np.bincount(groups, sizes), kind="stable"))[groups]


def _agglomerate(
    products: Floats, weights: Floats, closeness: Callable[[Floats, Floats, int], Floats]
) -> Iterator[Merge]:
    """Merge the closest pair until one group is left.

    A merged group's vector is the sum of its parts', so their dot products are all that is needed.
    """
    n = len(products)
    alive = np.ones(n, dtype=bool)
    close = np.array([closeness(products, weights, group) for group in range(n)])
    np.fill_diagonal(close, -np.inf)
    for _ in range(n - 1):
        stays, joins = sorted(divmod(int(close.argmax()), n))
        yield stays, joins, float(close[stays, joins])
        products[stays] += products[joins]
        products[:, stays] += products[:, joins]
        weights[stays] += weights[joins]
        alive[joins] = False
        close[stays] = close[:, stays] = np.where(
            alive, closeness(products, weights, stays), -np.inf
        )
        close[joins] = close[:, joins] = close[stays, stays] = -np.inf


def _cosines(products: Floats, _: Floats, group: int) -> Floats:
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-12))
    return np.minimum(products[group] / (lengths * lengths[group]), 1)


def _ward_gains(products: Floats, weights: Floats, group: int) -> Floats:
    """Minus the rise in the sum of squares from merging the group with each other one."""
    squares = products.diagonal() / weights**2
    distances = squares + squares[group] - 2 * products[group] / (weights * weights[group])
    return -distances * weights * weights[group] / (weights + weights[group])
