"""UMAP in torch, for a GPU.

A step only gathers rows and never scatters into them, so one seed gives one result there too.
"""

from math import log2

import torch
from torch import Generator, Tensor

from commtopic.arrays import slices
from commtopic.embedding.devices import in_batches_that_fit

BATCH_SIZE = 4096
N_BISECTIONS = 32
N_STEPS = 600
N_NEGATIVE_SAMPLES = 5
MAX_GRADIENT = 4.0
# Closeness in the layout is 1 / (1 + A d^2B). These are UMAP's A and B for a min_dist of 0.
_A, _B = 1.933, 0.790
SLOTS_PER_EDGE = 1024


def optimise_layout(
    neighbours: Tensor, distances: Tensor, start: Tensor, rng: Generator | None
) -> Tensor:
    """Move the points from `start` until their nearest neighbours are near them."""
    heads, tails, weights = _symmetric(neighbours[:, 1:], _memberships(distances[:, 1:]))
    return _descend(start, heads, tails, weights, rng)


def nearest_neighbours(vectors: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Each unit vector's `k` nearest, itself first, and their cosine distances. It is exact."""

    def search(size: int) -> list[tuple[Tensor, Tensor]]:
        found: list[tuple[Tensor, Tensor]] = []
        for rows in slices(len(vectors), size):
            cosines = vectors[rows] @ vectors.T
            cosines.diagonal(rows.start).fill_(2)
            found.append(cosines.topk(k))
        return found

    cosines, neighbours = map(torch.cat, zip(*in_batches_that_fit(search, BATCH_SIZE), strict=True))
    return neighbours, (1 - cosines).clamp(min=0)


def _memberships(distances: Tensor) -> Tensor:
    """1 for a point's nearest neighbour, then falling so that all sum to log2 of their number."""
    beyond = distances - distances[:, :1]
    wanted = log2(distances.shape[1] + 1)
    low, high = torch.zeros_like(beyond[:, :1]), torch.full_like(beyond[:, :1], 2)
    for _ in range(N_BISECTIONS):
        scale = (low + high) / 2
        too_wide = (-beyond / scale).exp().sum(dim=1, keepdim=True) > wanted
        low, high = low.where(too_wide, scale), scale.where(too_wide, high)
    return (-beyond / high).exp()


def _symmetric(neighbours: Tensor, memberships: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The edges in both directions, sorted by head. Two ends' memberships join as a + b - ab."""
    points = torch.arange(len(neighbours), device=neighbours.device)[:, None]
    returned = (memberships[neighbours] * (neighbours[neighbours] == points[:, None])).sum(dim=2)
    # An edge that both ends list is about to stand twice, so each listing takes half the overlap.
    weights = (memberships * (1 - returned / 2)).flatten().repeat(2)
    one, other = points.expand_as(neighbours).flatten(), neighbours.flatten()
    heads, order = torch.cat([one, other]).sort(stable=True)
    return heads, torch.cat([other, one])[order], weights[order]


def _descend(
    start: Tensor, heads: Tensor, tails: Tensor, weights: Tensor, rng: Generator | None
) -> Tensor:
    """At each step every point moves towards one neighbour, and away from random points."""
    n, device = len(start), start.device
    # Whole numbers, since a GPU's running sum of floats differs from run to run.
    slots = (weights * SLOTS_PER_EDGE).long() + 1
    ends = slots.cumsum(0)
    last = ends[torch.searchsorted(heads, torch.arange(n, device=device), right=True) - 1]
    spans = last.diff(prepend=last.new_zeros(1))
    points = 10 * (start - start.min()) / (start.max() - start.min())
    for step in range(N_STEPS):
        drawn = (
            last
            - 1
            - (torch.rand(n, device=device, generator=rng) * spans).long().minimum(spans - 1)
        )
        near = points - points[tails[torch.searchsorted(ends, drawn, right=True)]]
        far = (
            points[:, None]
            - points[torch.randint(n, (n, N_NEGATIVE_SAMPLES), device=device, generator=rng)]
        )
        # Both ends of an edge draw it, which is why a pull counts twice in UMAP.
        move = 2 * _pull(near) + _push(far).sum(dim=1)
        points = points + move * (1 - step / N_STEPS) / 2
    return points


def _pull(gaps: Tensor) -> Tensor:
    squares = gaps.square().sum(dim=-1, keepdim=True).clamp(min=1e-12)
    force = -2 * _A * _B * squares ** (_B - 1) / (1 + _A * squares**_B)
    return (force * gaps).clamp(-MAX_GRADIENT, MAX_GRADIENT)


def _push(gaps: Tensor) -> Tensor:
    squares = gaps.square().sum(dim=-1, keepdim=True)
    force = 2 * _B / ((0.001 + squares) * (1 + _A * squares**_B))
    return (force * gaps).clamp(-MAX_GRADIENT, MAX_GRADIENT)
