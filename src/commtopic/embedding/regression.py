"""Predicting a text's vector from its words alone."""

import numpy as np
from scipy import sparse

from commtopic.arrays import Floats, Ints, slices

_RIDGE = 0.3
_STEPS = 8
_COLUMNS_AT_ONCE = 32


def shared_words(counts: sparse.csr_array) -> Ints:
    """The words that two or more of the texts use. Nothing can be learnt from the others."""
    return np.flatnonzero(np.bincount(counts.indices, minlength=counts.shape[1]) > 1)


def word_features(counts: sparse.csr_array) -> sparse.csr_array:
    """Which words each text has, scaled so that a long text weighs no more than a short one."""
    n_words = np.diff(counts.indptr)
    values = np.repeat(1 / np.sqrt(np.maximum(n_words, 1), dtype=np.float32), n_words)
    return sparse.csr_array((values, counts.indices, counts.indptr), shape=counts.shape)


def word_effects(counts: sparse.csr_array, targets: Floats) -> Floats:
    """A vector for each word, such that `word_features(counts) @ effects` is near the targets."""
    features = word_features(counts)
    blocks = slices(targets.shape[1], _COLUMNS_AT_ONCE)
    return np.hstack([_ridge(features, targets[:, block]) for block in blocks])


def _ridge(features: sparse.csr_array, targets: Floats) -> Floats:
    """Preconditioned conjugate gradients. SciPy's would go over the features once a column."""
    diagonal = (features.power(2).sum(axis=0) + _RIDGE).astype(np.float32)[:, None]
    residual = features.T @ targets
    effects, direction = np.zeros_like(residual), residual / diagonal
    error = _column_dots(residual, direction)
    for _ in range(_STEPS):
        change = features.T @ (features @ direction) + _RIDGE * direction
        step = error / _column_dots(direction, change)
        effects += step * direction
        residual -= step * change
        scaled = residual / diagonal
        earlier, error = error, _column_dots(residual, scaled)
        direction = scaled + error / earlier * direction
    return effects


def _column_dots(one: Floats, other: Floats) -> Floats:
    """Never quite zero, so that a column that is already solved can be divided by."""
    return np.einsum("ij,ij->j", one, other) + np.float32(1e-20)
