"""Nearest neighbours by matrix products: with all vectors on a GPU, with nearby ones on a CPU."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy import sparse

from commtopic.arrays import Floats, Ints, grouping, links, slices, unit_rows
from commtopic.embedding.devices import in_batches_that_fit
from commtopic.execution.threads import map_in_threads
from commtopic.progress import stage
from commtopic.vectors import one_thread_each

CELL_SIZE = 256
N_CELLS_SEARCHED = 16
N_K_MEANS_STEPS = 3
# A tile of similarities stays in the processor's cache while it is searched.
TILE_SIZE = 1024
QUERIES_PER_BATCH = 16_384
GPU_BATCH_SIZE = 4096
# A candidate is one integer, its cosine above its number, so that sorting them is quick.
_COSINE_UNITS, _NUMBER_BITS = 2**24, 32


def nearest_neighbours(vectors: Floats, k: int) -> tuple[Ints, Floats]:
    """Each unit vector's `k` nearest, itself first, and their cosine distances.

    Each is compared with about 4,000 others, so the result is exact up to that many.
    """
    nearby = _nearby_cells(vectors)
    cells = grouping(nearby[:, 0], nearby.max() + 1)
    best = _packed(np.full((len(vectors), k), -1.0), np.arange(len(vectors))[:, None])

    def search(queries: Ints) -> None:
        # Once a text has searched its own cell, few of the others have anything nearer.
        for ranks in (slice(1), slice(1, None)):
            for rows, columns in _tiles(queries, nearby[queries, ranks], cells):
                tile = vectors[rows] @ vectors[columns].T
                if not ranks.start:
                    tile[rows[:, None] == columns] = 2  # A text heads its own list, whatever ties.
                _keep_nearest(tile, rows, columns, best)

    # In the order of their cells, the texts of a batch search much the same ones.
    batches = np.array_split(cells.indices, 2 * -(-len(vectors) // (2 * QUERIES_PER_BATCH)))
    with stage("Finding neighbours", total=len(batches)) as advance, one_thread_each("blas"):
        for _ in map_in_threads(search, batches):
            advance(1)
    cosines, neighbours = np.divmod(np.sort(best)[:, ::-1], 2**_NUMBER_BITS)
    distances = np.maximum(1 - cosines / _COSINE_UNITS, 0)
    return neighbours.astype(np.int32), distances.astype(np.float32)


def exact_neighbours(vectors: Floats, k: int, device: str) -> tuple[Ints, Floats]:
    """As `nearest_neighbours`, but among all the vectors, in torch."""
    import torch

    def search(size: int) -> list[tuple[torch.Tensor, torch.Tensor]]:
        found: list[tuple[torch.Tensor, torch.Tensor]] = []
        for rows in slices(len(points), size):
            cosines = points[rows] @ points.T
            cosines.diagonal(rows.start).fill_(2)
            found.append(cosines.topk(k))
        return found

    with stage("Finding neighbours"):
        points = torch.from_numpy(vectors).to(device)
        parts = zip(*in_batches_that_fit(search, GPU_BATCH_SIZE), strict=True)
        cosines, neighbours = (torch.cat(part).cpu().numpy() for part in parts)
    return neighbours, np.maximum(1 - cosines, 0)


def _nearby_cells(vectors: Floats) -> Ints:
    """Divide the space into cells by k-means, and list those nearest each vector, its own first."""
    centres = vectors[::CELL_SIZE]
    for _ in range(N_K_MEANS_STEPS):
        cells = (vectors[::4] @ centres.T).argmax(axis=1)
        centres = unit_rows(grouping(cells, len(centres)) @ vectors[::4])[np.unique(cells)]

    def nearest(part: slice) -> Ints:
        ranked = np.sort(_packed(vectors[part] @ centres.T, np.arange(len(centres))))[:, ::-1]
        return ranked[:, :N_CELLS_SEARCHED] % 2**_NUMBER_BITS

    return np.vstack(list(map_in_threads(nearest, slices(len(vectors), TILE_SIZE))))


def _tiles(queries: Ints, searched: Ints, cells: sparse.csr_array) -> Iterator[tuple[Ints, Ints]]:
    """Some of the queries that have `searched` a cell, and some of its members."""
    queries_of = links(searched.ravel(), queries.repeat(searched.shape[1]), cells.shape)
    for cell in np.unique(searched):
        yield from product(_in_parts(queries_of, cell), _in_parts(cells, cell))


def _in_parts(lists: sparse.csr_array, row: int) -> list[Ints]:
    items = lists.indices[lists.indptr[row] : lists.indptr[row + 1]]
    return [items[part] for part in slices(len(items), TILE_SIZE)]


def _keep_nearest(tile: Floats, rows: Ints, columns: Ints, best: Ints) -> None:
    """Merge a tile of cosines into each row's best, of which the worst comes first."""
    gains = _packed(tile.max(axis=1, initial=-1), 0) > best[rows, 0]
    merged = np.hstack([best[rows[gains]], _packed(tile[gains], columns)])
    merged.partition(len(columns))
    best[rows[gains]] = merged[:, len(columns) :]


def _packed(cosines: Floats, numbers: Ints | int) -> Ints:
    packed = (cosines * _COSINE_UNITS).astype(np.int64)
    packed <<= _NUMBER_BITS
    packed |= numbers
    return packed
