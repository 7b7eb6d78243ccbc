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
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.where(lengths > 0, lengths, 1)[:, None]


def grouping(groups: Ints, n_groups: int, weights: Floats | None = None) -> sparse.csr_array:
    """The groups × items matrix that sums items by group. An item of group -1 is left out."""
    items = np.flatnonzero(groups >= 0)
    values = np.ones(len(items)) if weights is None else weights[items]
    return sparse.csr_array(
        (values, (groups[items], items)), shape=(n_groups, len(groups)), dtype=np.float32
    )


def look_up(table: Ints, keys: Ints) -> Ints:
    """`table[keys]`, where the key -1 (no text, no topic) gives -1."""
    return np.append(table, -1)[keys]


def rows_at(table: Floats, keys: Ints) -> Floats:
    """`table[keys]`, where the key -1 gives zeros."""
    return np.concatenate([table, np.zeros((1, *table.shape[1:]), dtype=table.dtype)])[keys]
