"""Array types, and the few array operations that every stage needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def unit_rows(vectors: Floats) -> Floats:
    """Scale each row to length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(row_dots(vectors, vectors))
    return vectors / np.where(lengths > 0, lengths, 1)[:, None]


def grouping(groups: Ints, n_groups: int, weights: Floats | Ints | None = None) -> sparse.csr_array:
    """The groups × items matrix that sums items by group. An item of group -1 is left out."""
    items = np.flatnonzero(groups >= 0)
    values = np.ones(len(items)) if weights is None else weights[items]
    return cells(values, groups[items], items, (n_groups, len(groups)))


def group_sizes(groups: Ints, n_groups: int = 0) -> Ints:
    """How many items each group has, not counting those of group -1."""
    return np.bincount(groups[groups >= 0], minlength=n_groups)


def look_up(table: Ints, keys: Ints) -> Ints:
    """`table[keys]`, where the key -1 (no text, no topic) gives -1."""
    found = np.full(len(keys), -1)
    found[keys >= 0] = table[keys[keys >= 0]]
    return found


def positions_in(known: Ints, wanted: Ints) -> Ints:
    """Where each wanted number is among the sorted known ones; -1 where it is not."""
    places = np.searchsorted(known, wanted)
    inside = places < len(known)
    inside[inside] = known[places[inside]] == wanted[inside]
    return np.where(inside, places, -1)


def numbered(chosen: Bools, start: int = 0) -> Ints:
    """The chosen items numbered in order from `start`; -1 for the others."""
    return np.where(chosen, start + chosen.cumsum() - 1, -1)


def rows_at(table: Floats, keys: Ints) -> Floats:
    """`table[keys]`, where the key -1 gives zeros."""
    return np.concatenate([table, np.zeros((1, *table.shape[1:]), dtype=table.dtype)])[keys]


def links(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    """A matrix with 1 at each (row, column). A pair with -1 on either side is left out."""
    known = (rows >= 0) & (columns >= 0)
    return cells(
        np.ones(np.count_nonzero(known), np.float32), rows[known], columns[known], shape
    ).sign()


def cells(
    values: Floats | Ints, rows: Ints, columns: Ints, shape: tuple[int, int]
) -> sparse.csr_array:
    """The matrix that sums these values at these places, in half the room that SciPy would take."""
    index = sparse.get_index_dtype(maxval=max(*shape, len(values)))
    places = rows.astype(index, copy=False), columns.astype(index, copy=False)
    return sparse.csr_array((values.astype(np.float32, copy=False), places), shape=shape)


def averaging(matrix: sparse.csr_array, prior: float = 0) -> sparse.csr_array:
    """The matrix that averages where this one sums, as if each row had `prior` more zeros."""
    matrix = matrix.tocsr()
    totals = (matrix.sum(axis=1) + prior).astype(np.float32)
    shares = np.repeat(1 / np.where(totals > 0, totals, 1), np.diff(matrix.indptr))
    shares *= matrix.data
    return sparse.csr_array((shares, matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)


def row_dots(one: Floats, other: Floats) -> Floats:
    """The dot product of each row of one array with the same row of the other."""
    return np.einsum("ij,ij->i", one, other)


def drawn_by_lot(weights: Floats | Ints, seed: int) -> Ints:
    """Every item, in the order of a draw in which its chance is in proportion to its weight."""
    return np.argsort(np.random.default_rng(seed).exponential(size=len(weights)) / weights)


def evenly(items: Ints, at_most: int = 10_000) -> Ints:
    """Evenly spaced items, enough to measure the whole by."""
    return items[:: len(items) // at_most + 1]


def without_gaps(labels: Ints) -> Ints:
    """Number the labels from 0 up in their order, leaving -1 alone."""
    return np.where(labels >= 0, np.searchsorted(np.unique(labels[labels >= 0]), labels), -1)


def group_sums(groups: Ints, values: Any, weights: Floats | None = None) -> Any:
    """The sum of each group's rows, dense or sparse, for groups numbered from 0 up."""
    return grouping(groups, groups.max() + 1, weights) @ values


# A batch of this many vectors, and the few arrays made from it, take some tens of megabytes.
_VECTORS = 4096


def slices(n: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `n` items. No items are one empty slice."""
    return [slice(start, min(start + size, n)) for start in range(0, max(n, 1), size)]


def vector_batches(n: int) -> list[Ints]:
    """The numbers below `n`, in batches of a size for work on vectors."""
    return [np.arange(part.start, part.stop) for part in slices(n, _VECTORS)]


def column_blocks(matrix: Floats, max_values: int = 2_000_000, min_width: int = 8) -> list[slice]:
    """Sums of a tall matrix's rows can be made a few columns at a time, in bounded memory."""
    return slices(matrix.shape[1], max(max_values // len(matrix), min_width))


def largest_first(groups: Ints, sizes: Ints) -> Ints:
    """Renumber the groups so that 0 has the most posts. Of equals, the first to occur leads."""
    _, first = np.unique(groups, return_index=True)
    return np.argsort(np.lexsort((first, -np.bincount(groups, sizes))))[groups]
