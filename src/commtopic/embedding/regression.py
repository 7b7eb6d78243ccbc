"""Estimating a text's embedding from its word pieces, by ridge regression."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import Bools, Floats, Ints, numbered, row_dots, slices, unit_rows, vector_batches
from commtopic.embedding.pieces import SplitTexts, WordPieces
from commtopic.progress import log, stage

Read = Callable[[pl.Series], Floats]
"""The encoder's own vectors of some distinct texts."""

# Up to this many texts, an estimate would save too little.
MAX_TEXTS_READ_WHOLE = 5000
MIN_EXAMPLES = 2000
GOOD_COSINE = 0.9
# A text is left to the encoder if more of its weight is on pieces that no example had.
MAX_UNKNOWN_SHARE = 0.5

_MAP_RIDGE = 4.0
_PIECE_RIDGE = 0.6
_STEPS = 7
_COLUMNS_PER_BLOCK = 64


@dataclass(frozen=True)
class Estimator:
    """The linear model that embeds the texts that the encoder does not read.

    A text is the weighted sum of its pieces. A piece is its input embedding times `piece_map`,
    plus a correction of its own if the examples had it.
    """

    mean: Floats
    piece_map: Floats
    known: Ints
    """The pieces of the examples, sorted."""
    weights: Floats
    """The root of each known piece's IDF, as a share of an unknown piece's."""
    corrections: Floats

    @classmethod
    def learn(cls, examples: sparse.csr_array, targets: Floats, vocabulary: WordPieces) -> Self:
        """From examples × pieces, and the examples' embeddings."""
        known, uses = np.unique(examples.indices, return_counts=True)
        idf = np.log((len(targets) + 2) / (uses + 1)) / np.log(len(targets) + 2)
        weights = np.sqrt(idf, dtype=np.float32)
        features = _features(examples[:, known], weights)
        sums = features @ vocabulary.vectors(known)
        centre, mean = sums.mean(axis=0), targets.mean(axis=0)
        sums, targets = sums - centre, targets - mean
        gram = (sums.T @ sums).astype(np.float64)
        gram += _MAP_RIDGE * row_dots(sums, sums).mean() * np.eye(len(gram))
        piece_map = np.linalg.solve(gram, sums.T @ targets).astype(np.float32)
        rest, blocks = targets - sums @ piece_map, slices(len(mean), _COLUMNS_PER_BLOCK)
        corrections = np.hstack([_ridge(features, rest[:, b]) for b in blocks], dtype=np.float16)
        return cls(mean - centre @ piece_map, piece_map, known, weights, corrections)

    def embeddings(
        self, texts: pl.Series, vocabulary: WordPieces, read: Read
    ) -> Callable[[Ints], Floats]:
        """A function from row numbers to vectors. Texts of mostly unknown pieces are `read`.

        An estimate is not scaled to length 1. As it is, its product with any vector is the
        expected cosine of the encoder's, so that estimated and read texts can be compared.
        """
        with stage("Estimating embeddings"):
            split = vocabulary.split(texts)
            estimate, is_read = self._for_texts(split, vocabulary)
        exact, position = read(texts.filter(is_read)) if is_read.any() else None, numbered(is_read)

        def embeddings(rows: Ints) -> Floats:
            vectors = estimate(rows)
            if exact is not None:
                vectors[is_read[rows]] = exact[position[rows[is_read[rows]]]]
            return vectors

        return embeddings

    def _for_texts(
        self, texts: SplitTexts, vocabulary: WordPieces
    ) -> tuple[Callable[[Ints], Floats], Bools]:
        """The estimate of any of these texts, and whether each has too many unknown pieces."""
        texts, used = texts.compacted()
        place = np.searchsorted(self.known, used).clip(max=len(self.known) - 1)
        is_known = self.known[place] == used
        weights = np.where(is_known, self.weights[place], 1)
        table = vocabulary.vectors(used) @ self.piece_map
        table[is_known] += self.corrections[place[is_known]]

        def features(rows: Ints) -> sparse.csr_array:
            return _features(texts.matrix(rows), weights)

        known_share = [features(rows).power(2) @ is_known for rows in vector_batches(len(texts))]
        is_unknown = np.concatenate(known_share) < 1 - MAX_UNKNOWN_SHARE
        return lambda rows: features(rows) @ table + self.mean, is_unknown


def teach(texts: pl.Series, vocabulary: WordPieces, read: Read, seed: int) -> Estimator:
    """Have the encoder read random texts, twice as many each time, until estimates are good.

    Real collections seldom get that far, so their size sets a limit.
    """
    limit = min(max(2 * MIN_EXAMPLES, 10 * round(len(texts) ** 0.5)), len(texts))
    drawn = texts.gather(np.random.default_rng(seed).choice(len(texts), limit, replace=False))
    pieces, targets = vocabulary.split(drawn), read(drawn[:MIN_EXAMPLES]).astype(np.float32)
    while True:
        examples = pieces.matrix(np.arange(len(targets)))
        if len(targets) == limit or _held_out_cosine(pieces, targets, vocabulary) >= GOOD_COSINE:
            break
        targets = np.vstack([targets, read(drawn[len(targets) : 2 * len(targets)])])
    log.info(f"The encoder read {len(targets):,} texts, from which the embeddings are estimated")
    with stage("Estimating embeddings"):
        return Estimator.learn(examples, targets, vocabulary)


def _held_out_cosine(pieces: SplitTexts, targets: Floats, vocabulary: WordPieces) -> float:
    """How close a tenth of the examples come out, once centred, if the others are learnt from."""
    tested, taught = np.split(np.arange(len(targets)), [len(targets) // 10])
    targets = (targets - targets.mean(axis=0))[:, :_COLUMNS_PER_BLOCK]
    estimator = Estimator.learn(pieces.matrix(taught), targets[taught], vocabulary)
    estimates = estimator._for_texts(pieces, vocabulary)[0](tested)
    return float(row_dots(unit_rows(estimates), unit_rows(targets[tested])).mean())


def shared_words(counts: sparse.csr_array) -> Ints:
    """The words that two or more of the texts use. Nothing can be learnt from the others."""
    return np.flatnonzero(np.bincount(counts.indices, minlength=counts.shape[1]) > 1)


def _features(has_piece: sparse.csr_array, weights: Floats) -> sparse.csr_array:
    """The weights of each text's pieces, scaled to length 1."""
    lengths = np.sqrt(has_piece @ weights**2).repeat(np.diff(has_piece.indptr))
    values = weights[has_piece.indices] / lengths
    return sparse.csr_array((values, has_piece.indices, has_piece.indptr), has_piece.shape)


def _ridge(features: sparse.csr_array, targets: Floats) -> Floats:
    """Preconditioned conjugate gradients. SciPy's would go over the features once a column."""
    diagonal = (features.power(2).sum(axis=0) + _PIECE_RIDGE).astype(np.float32)[:, None]
    residual = features.T @ targets
    coefficients, direction = np.zeros_like(residual), residual / diagonal
    error = _column_dots(residual, direction)
    for _ in range(_STEPS):
        change = features.T @ (features @ direction) + _PIECE_RIDGE * direction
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
