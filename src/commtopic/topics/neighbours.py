"""Exact nearest neighbours, by matrix product."""

import numba
import numpy as np

from commtopic.arrays import Floats, Ints
from commtopic.progress import stage

# A tile of similarities stays in the processor's cache while it is searched.
_TILE = 1024


def nearest_neighbours(vectors: Floats, k: int) -> tuple[Ints, Floats]:
    """Each unit vector's `k` nearest, itself first, and their cosine distances."""
    n = len(vectors)
    neighbours = np.zeros((n, k), dtype=np.int32)
    cosines = np.full((n, k), -np.inf, dtype=np.float32)
    starts = range(0, n, _TILE)
    with stage("Finding neighbours", total=len(starts) * (len(starts) + 1) // 2) as advance:
        for top in starts:
            # Similarity is symmetric, so a tile above the diagonal serves its mirror image too.
            for left in range(top, n, _TILE):
                tile = vectors[top : top + _TILE] @ vectors[left : left + _TILE].T
                if left == top:
                    np.fill_diagonal(tile, 2)
                _keep_nearest(tile, top, left, neighbours, cosines)
                advance(1)
    return neighbours, np.maximum(1 - cosines, 0)


@numba.njit(cache=True)
def _keep_nearest(tile: Floats, top: int, left: int, neighbours: Ints, cosines: Floats) -> None:
    column_floors = cosines[left : left + tile.shape[1], -1].copy()
    for i in range(tile.shape[0]):
        row_floor = cosines[top + i, -1]
        for j in range(tile.shape[1]):
            cosine = tile[i, j]
            if cosine > row_floor:
                row_floor = _insert(neighbours[top + i], cosines[top + i], left + j, cosine)
            if cosine > column_floors[j] and left != top:
                column_floors[j] = _insert(neighbours[left + j], cosines[left + j], top + i, cosine)


@numba.njit(cache=True)
def _insert(neighbours: Ints, cosines: Floats, neighbour: int, cosine: float) -> float:
    """Put a neighbour in its place in a sorted list; return the cosine needed to enter it now."""
    place = len(cosines) - 1
    while place > 0 and cosines[place - 1] < cosine:
        neighbours[place], cosines[place] = neighbours[place - 1], cosines[place - 1]
        place -= 1
    neighbours[place], cosines[place] = neighbour, cosine
    return cosines[-1]
