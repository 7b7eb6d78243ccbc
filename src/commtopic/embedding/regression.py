"""Estimating a text's embedding from its words, by ridge regression."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import Bools, Floats, Ints, numbered, slices
from commtopic.progress import log

_RIDGE = 0.3
_STEPS = 8
_COLUMNS_PER_BLOCK = 32
_MIN_KNOWN_SHARE = 0.5
_BATCH_SIZE = 100_000


@dataclass(frozen=True)
class Estimator:
    """The linear model that embeds the texts that the encoder does not read."""


def estimate_embeddings(
    texts: pl.Series, counts: sparse.csr_array, sample: Ints, embed: Callable[[pl.Series], Floats]
) -> Callable[[Ints], Floats]:
    """Embed the sample and any text of mostly unknown words, and estimate the other texts.

    That is some hundred times quicker, and enough to assign them: topics come from the sample.
    Returns a function from row numbers to vectors.
    """
    known = shared_words(counts[sample])
    batches = slices(len(texts), _BATCH_SIZE)
    is_exact = np.concatenate([_is_mostly_unknown(counts[batch], known) for batch in batches])
    is_exact[sample] = True
    log.info(f"The embeddings of {np.sum(~is_exact):,} texts are estimated from their words")
    exact, position = embed(texts.filter(is_exact)), numbered(is_exact)
    examples = exact[position[sample]].astype(np.float32)
    mean = examples.mean(axis=0)
    coefficients = word_coefficients(counts[sample][:, known], examples - mean)

    def embeddings(rows: Ints) -> Floats:
        vectors = word_features(counts[rows][:, known]) @ coefficients + mean
        vectors[is_exact[rows]] = exact[position[rows[is_exact[rows]]]]
        return vectors

    return embeddings


def _is_mostly_unknown(counts: sparse.csr_array, known: Ints) -> Bools:
    n_words, n_known = np.diff(counts.indptr), np.diff(counts[:, known].indptr)
    return n_known < np.maximum(_MIN_KNOWN_SHARE * n_words, 1)


def shared_words(counts: sparse.csr_array) -> Ints:
    """The words that two or more of the texts use. Nothing can be learnt from the others."""
    return np.flatnonzero(np.bincount(counts.indices, minlength=counts.shape[1]) > 1)


def word_features(counts: sparse.csr_array) -> sparse.csr_array:
    """Which words each text has, scaled so that a long text weighs no more than a short one."""
    n_words = np.diff(counts.indptr)
    values = np.repeat(1 / np.sqrt(np.maximum(n_words, 1), dtype=np.float32), n_words)
    return sparse.csr_array((values, counts.indices, counts.indptr), shape=counts.shape)


def word_coefficients(counts: sparse.csr_array, targets: Floats) -> Floats:
    """Words × dimensions: the ridge coefficients of the targets on `word_features(counts)`."""
    features = word_features(counts)
    blocks = slices(targets.shape[1], _COLUMNS_PER_BLOCK)
    return np.hstack([_ridge(features, targets[:, block]) for block in blocks])


def _ridge(features: sparse.csr_array, targets: Floats) -> Floats:
    """Preconditioned conjugate gradients. SciPy's would go over the features once a column."""
    diagonal = (features.power(2).sum(axis=0) + _RIDGE).astype(np.float32)[:, None]
    residual = features.T @ targets
    coefficients, direction = np.zeros_like(residual), residual / diagonal
    error = _column_dots(residual, direction)
    for _ in range(_STEPS):
        change = features.T @ (features @ direction) + _RIDGE * direction
        step = error / _column_dots(direction, change)
        coefficients += step * direction
        residual -= step * change
        scaled = residual / diagonal
        earlier, error = error, _column_dots(residual, scaled)
        direction = scaled + error / earlier * direction
    return coefficients


def _column_dots(one: Floats, other: Floats) -> Floats:
    """The dot product of each column, kept above zero so that it is safe to divide by."""
    return np.einsum("ij,ij->j", one, other) + np.float32(1e-20)
