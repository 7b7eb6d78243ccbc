"""Ward's method for weighted points, which SciPy and scikit-learn do not offer."""

import numpy as np

from commtopic.arrays import Floats, Ints, group_sums, row_dots, without_gaps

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
        merged = (weights + weights[stays]) * costs[stays] + (weights + weights[joins]) * costs[
            joins
        ]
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
    groups: Ints = np.arange(len(points))
    if n_groups >= len(points):
        return groups
    for stays, joins, _ in ward_merges(points, weights, within)[: len(points) - n_groups]:
        groups[groups == joins] = stays
    groups = without_gaps(groups)
    for _ in range(max_iter):
        means = group_means(groups, points, weights)
        nearest = (points @ means.T - row_dots(means, means) / 2).argmax(axis=1)
        if (nearest == groups).all() or len(np.unique(nearest)) < n_groups:
            break
        groups = nearest
    return groups


def group_means(groups: Ints, points: Floats, weights: Floats) -> Floats:
    return group_sums(groups, points, weights) / group_sums(groups, weights)[:, None]
