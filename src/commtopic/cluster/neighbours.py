"""Nearest neighbours on a CPU, by matrix products with the nearby parts of the space alone."""

import numba
import numpy as np

from commtopic.arrays import Floats, Ints, grouping, links, slices, unit_rows
from commtopic.progress import stage

CELL_SIZE = 256
N_CELLS_SEARCHED = 16
N_K_MEANS_STEPS = 3
# A tile of similarities stays in the processor's cache while it is searched.
TILE_SIZE = 1024


def nearest_neighbours(vectors: Floats, k: int) -> tuple[Ints, Floats]:
    """Each unit vector's `k` nearest, itself first, and their cosine distances.

    Each is compared with about 4,000 others, so the result is exact up to that many.
    """
    neighbours = np.full((len(vectors), k), -1, dtype=np.int32)
    cosines = np.full((len(vectors), k), -np.inf, dtype=np.float32)
    nearby = _nearby_cells(vectors)
    shape = nearby.max() + 1, len(vectors)
    members = grouping(nearby[:, 0], shape[0])
    queries_of_cell = links(nearby.ravel(), np.arange(nearby.size) // nearby.shape[1], shape)
    with stage("Finding neighbours", total=shape[0]) as advance:
        for inside, queries in zip(
            np.split(members.indices, members.indptr[1:-1]),
            np.split(queries_of_cell.indices, queries_of_cell.indptr[1:-1]),
            strict=True,
        ):
            candidates = vectors[inside].T
            for rows in (queries[part] for part in slices(len(queries), TILE_SIZE)):
                _keep_nearest(vectors[rows] @ candidates, rows, inside, neighbours, cosines)
            advance(1)
    return neighbours, np.maximum(1 - cosines, 0)


def _nearby_cells(vectors: Floats) -> Ints:
    """Divide the space into cells by k-means, and list those nearest each vector, its own first."""
    centres = vectors[::CELL_SIZE]
    for _ in range(N_K_MEANS_STEPS):
        cells = _nearest_cells(vectors[::4], centres, 1)[:, 0]
        centres = unit_rows(grouping(cells, len(centres)) @ vectors[::4])[np.unique(cells)]
    return _nearest_cells(vectors, centres, min(N_CELLS_SEARCHED, len(centres)))


def _nearest_cells(vectors: Floats, centres: Floats, k: int) -> Ints:
    cells = np.zeros((len(vectors), k), dtype=np.int32)
    cosines = np.full(cells.shape, -np.inf, dtype=np.float32)
    texts = np.arange(len(vectors))
    # Numbered below zero, so that no cell is taken for the text itself.
    numbers = -1 - np.arange(len(centres))
    for part in slices(len(vectors), TILE_SIZE):
        _keep_nearest(vectors[part] @ centres.T, texts[part], numbers, cells, cosines)
    return -1 - cells


@numba.njit(cache=True)
def _keep_nearest(tile: Floats, rows: Ints, columns: Ints, nearest: Ints, cosines: Floats) -> None:
    """Merge a tile of cosines into each row's sorted list. A row heads its own, whatever ties."""
    for i, row in enumerate(rows):
        floor = cosines[row, -1]
        for j, column in enumerate(columns):
            cosine = np.float32(2) if column == row else tile[i, j]
            if cosine > floor:
                place = cosines.shape[1] - 1
                while place > 0 and cosines[row, place - 1] < cosine:
                    nearest[row, place] = nearest[row, place - 1]
                    cosines[row, place] = cosines[row, place - 1]
                    place -= 1
                nearest[row, place], cosines[row, place] = column, cosine
                floor = cosines[row, -1]
