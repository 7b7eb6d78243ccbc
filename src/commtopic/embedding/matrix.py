"""The user's vectors, in whatever container, as an array of floats."""

import sys
from typing import Any

import numpy as np
from scipy import sparse

from commtopic.arrays import Floats
from commtopic.errors import CommtopicError

# Every stage works on dense vectors, and some on a square matrix of their width.
MAX_SPARSE_COLUMNS = 4096


def as_matrix(vectors: Any) -> Floats:
    """From an array, a sparse matrix, a tensor, a table, or a list or column of vectors."""
    if sparse.issparse(vectors) and vectors.shape[-1] > MAX_SPARSE_COLUMNS:
        raise CommtopicError(
            f"embeddings is a sparse matrix of {vectors.shape[-1]:,} columns, too wide to cluster; "
            "reduce it with sklearn.decomposition.TruncatedSVD(300).fit_transform(embeddings)"
        )
    try:
        array = _as_array(vectors)
        # Floats are left as they are, as they may be on disk.
        return array if array.dtype.kind == "f" else array.astype(np.float32)
    except (TypeError, ValueError, RuntimeError) as error:
        raise CommtopicError(
            "embeddings must be an array of numbers, or a vector of the same length for each "
            f"post; embed again any that is missing or stored as text ({error})"
        ) from error


def _as_array(vectors: Any) -> np.ndarray:
    if sparse.issparse(vectors):
        return vectors.astype(np.float32).toarray()
    if (torch := sys.modules.get("torch")) and isinstance(vectors, torch.Tensor):
        return vectors.detach().cpu().float().numpy()
    array = np.asarray(vectors)
    if array.dtype == object and array.size and array.shape[1:] in ((), (1,)):
        # A column of vectors, alone or as a table.
        return np.stack([_as_array(vector).ravel() for vector in array.ravel()])
    return array
