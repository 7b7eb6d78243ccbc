"""UMAP's graph and forces, in steps that move every point at once.

That needs only whole-array operations, so nothing is compiled, and one seed gives one result.
"""

import numpy as np
from scipy import sparse

from commtopic.arrays import Floats, Ints, cells, slices

N_STEPS = 600
N_NEGATIVE_SAMPLES = 5
N_DRAWS = 64
N_BISECTIONS = 20
MAX_PUSH = 4.0
# Closeness is 1 / (1 + A d^2B), for a min_dist of 0. UMAP's B is 0.79, but roots are quicker.
_A, _B = 1.9, 0.75
# The forces on this many points are worked out within the processor's cache.
_BLOCK_SIZE = 16_384


def fuzzy_graph(neighbours: Ints, distances: Floats) -> sparse.csr_array:
    """Points × points, symmetric. Each point is its own first neighbour, which is left out."""
    n, k = neighbours.shape
    heads, weights = np.arange(n).repeat(k - 1), _memberships(distances[:, 1:]).ravel()
    directed = cells(weights, heads, neighbours[:, 1:].ravel(), (n, n))
    return directed + directed.T - directed * directed.T


def optimise_layout(graph: sparse.csr_array, start: Floats, seed: int) -> Floats:
    """At each step every point moves towards one neighbour, and away from random points."""
    rng, n = np.random.default_rng(seed), len(start)
    # Once shuffled, the points that lie some places further on are a random sample.
    order = rng.permutation(n)
    drawn = _drawn_neighbours(graph[order][:, order], rng)
    points = np.ascontiguousarray(10 * (start[order] - start.min()).T / np.ptp(start), np.float32)
    for step in range(N_STEPS):
        earlier, rate = np.tile(points, 2), (1 - step / N_STEPS) / 2
        shifts = rng.integers(1, n, N_NEGATIVE_SAMPLES)
        for block in slices(n, _BLOCK_SIZE):
            gaps = np.empty((1 + len(shifts), *points[:, block].shape), dtype=np.float32)
            earlier.take(drawn[step % N_DRAWS, block], axis=1, out=gaps[0], mode="clip")
            for gap, shift in zip(gaps[1:], shifts, strict=True):
                gap[:] = earlier[:, shift:][:, block]
            gaps -= points[:, block]
            points[:, block] += rate * np.einsum("sdn,sn->dn", gaps, _forces(gaps))
    return points.T[np.argsort(order)]


def _forces(gaps: Floats) -> Floats:
    """Samples × points, from samples × dimensions × points. The first pulls and the others push."""
    squares = np.einsum("sdn,sdn->sn", gaps, gaps) + 1e-12
    distances = np.sqrt(squares)
    roots = np.sqrt(distances)
    forces = -2 * _B / ((0.001 + squares) * (1 + _A * distances * roots))
    np.maximum(forces, -MAX_PUSH / distances, out=forces)
    # Both ends of an edge draw it, which is why a pull counts twice in UMAP.
    forces[0] = 4 * _A * _B / (roots[0] + _A * squares[0])
    return forces


def _memberships(distances: Floats) -> Floats:
    """1 for a point's nearest neighbour, then falling so that all sum to log2 of their number."""
    beyond, wanted = distances - distances[:, :1], np.log2(distances.shape[1] + 1)
    low, high = np.zeros_like(beyond[:, :1]), np.full_like(beyond[:, :1], 2)
    for _ in range(N_BISECTIONS):
        scale = (low + high) / 2
        too_wide = np.exp(-beyond / scale).sum(axis=1, keepdims=True) > wanted
        low, high = np.where(too_wide, low, scale), np.where(too_wide, scale, high)
    return np.exp(-beyond / high)


def _drawn_neighbours(graph: sparse.csr_array, rng: np.random.Generator) -> Ints:
    """Draws × points, in which each neighbour of a point stands in proportion to its weight."""
    ends, degrees = np.append(0, graph.data.cumsum(dtype=np.float64)), np.diff(graph.indptr)
    firsts, totals = ends[graph.indptr[:-1]], np.diff(ends[graph.indptr])
    # Point i's edges divide the line from i to i + 1, and the draws are evenly spaced along it.
    shares = (ends[1:] - firsts.repeat(degrees)) / totals.repeat(degrees)
    n_drawn = (N_DRAWS * shares + rng.random(len(degrees), np.float32).repeat(degrees)).astype(int)
    n_drawn += N_DRAWS * np.arange(len(degrees)).repeat(degrees)
    drawn = graph.indices.repeat(np.diff(n_drawn, prepend=0)).reshape(-1, N_DRAWS)
    return np.ascontiguousarray(rng.permuted(drawn, axis=1).T)
