"""Cutting a long sequence into batches."""

import numpy as np

from commtopic.arrays import Floats, Ints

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
