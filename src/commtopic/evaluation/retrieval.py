"""Precision at 10, in bounded memory and with ties broken at random."""

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from commtopic.arrays import Floats, Ints, unit_rows

# The search grows faster than the posts do. This many give a standard error of 0.004 at most.
_MOST_QUERIES = 20_000
_MOST_CELLS = 2_000_000
_TIED = 1e-13
"""Squared distances that differ by less than this differ only by rounding."""


def retrieval(
    train: Floats, train_labels: Ints, test: Floats, test_labels: Ints, *, seed: int, k: int = 10
) -> float:
    """The share of each test post's `k` nearest training posts, by cosine, with its label.

    Ties are the rule, since copies of a text have one vector. So the search is among distinct
    vectors, and the posts that tie for the last places are drawn by lot.
    """
    if len(test) > _MOST_QUERIES:
        drawn = np.random.default_rng(seed).choice(len(test), _MOST_QUERIES, replace=False)
        test, test_labels = test[drawn], test_labels[drawn]
    k = min(k, len(train))
    points, point_of_post = np.unique(_on_sphere(train, 0), axis=0, return_inverse=True)
    n_labels = max(train_labels.max(), test_labels.max()) + 1
    posts_at = sparse.csr_array(
        (np.ones(len(train), dtype=np.int64), (point_of_post, train_labels)),
        shape=(len(points), n_labels),
    )
    labelled = np.column_stack([_on_sphere(test, 1), test_labels])
    queries, times = np.unique(labelled, axis=0, return_counts=True)

    tallies = _tally_neighbours(points, posts_at, queries[:, :-1], queries[:, -1].astype(int), k)
    nearer, nearer_hits, tied, tied_hits = np.repeat(tallies, times, axis=0).T
    drawn = np.random.default_rng(seed).hypergeometric(tied_hits, tied - tied_hits, k - nearer)
    return float((nearer_hits + drawn).mean() / k)


def _on_sphere(vectors: Floats, side: int) -> Floats:
    """Unit vectors, between which distance ranks as cosine does.

    A vector of zeros gets an axis of its side's own, so that its cosine to the other side is 0.
    """
    spare = np.zeros((len(vectors), 2))
    spare[:, side] = ~vectors.any(axis=1)
    return unit_rows(np.hstack([vectors, spare]))


def _tally_neighbours(
    points: Floats, posts_at: sparse.csr_array, queries: Floats, labels: Ints, k: int
) -> Ints:
    """For each query, four counts: the posts nearer than its `k`th and the hits among them,
    then the posts as near as its `k`th and the hits among those."""
    index = NearestNeighbors(n_jobs=-1).fit(points)
    sizes = posts_at.sum(axis=1)
    tallies = np.zeros((len(queries), 4), dtype=np.int64)
    unsettled = np.ones(len(queries), dtype=bool)
    width = k + 1
    while unsettled.any():
        width = min(width, len(points))
        pending, step = np.flatnonzero(unsettled), max(_MOST_CELLS // width, 1)
        for rows in np.split(pending, range(step, len(pending), step)):
            distances, near = index.kneighbors(queries[rows], width)
            kth = (sizes[near].cumsum(axis=1) >= k).argmax(axis=1)
            beyond = distances**2 - distances[np.arange(len(rows)), kth, None] ** 2
            nearer, tied = beyond < -_TIED, np.abs(beyond) <= _TIED
            hits = posts_at[near.ravel(), labels[rows].repeat(width)].reshape(near.shape)
            counts = [
                (n * where).sum(axis=1) for where in (nearer, tied) for n in (sizes[near], hits)
            ]
            tallies[rows] = np.column_stack(counts)
            # A tie that reaches the last neighbour may go on beyond it.
            unsettled[rows] = tied[:, -1] & (width < len(points))
        width *= 8
    return tallies
