"""Estimating a text's embedding from its word pieces, by ridge regression."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy import sparse

from commtopic.arrays import Bools, Floats, Ints, positions_in, row_dots, slices, vector_batches
from commtopic.embedding.pieces import SplitTexts, WordPieces
from commtopic.execution.threads import map_in_threads

# A text is left to the encoder if more of its pieces than this were in no example.
MAX_UNKNOWN_SHARE = 0.33
# The shares of a collection's own texts that would be in doubt. The product finds foreign posts,
# and the cosine random letters, whose estimates are long.
DOUBTED_BY_PRODUCT = 0.15
DOUBTED_BY_COSINE = 0.07

_MAP_RIDGE = 4.0
_PIECE_RIDGE = 0.6
_MAX_LOSS = 4
_STEPS = 7
_COLUMNS_PER_BLOCK = 64


@dataclass(frozen=True)
class Estimator:
    """The linear model that embeds the texts that the encoder does not read.

    A text is the scaled sum of its pieces. A piece is its input embedding times `piece_map`,
    plus a correction of its own if the examples had it.
    """

    mean: Floats
    covariance: Floats
    """That of the examples' embeddings."""
    piece_map: Floats
    known: Ints
    """The pieces of the examples, sorted."""
    corrections: Floats
    n_examples: int
    subjects: Floats | None = None
    """The uncentred unit centres of the fitted clusters."""
    min_product: float = 0
    min_cosine: float = 0
    """A new text's estimate is in doubt if its nearest subject falls short of either."""

    @classmethod
    def learn(cls, examples: sparse.csr_array, targets: Floats, vocabulary: WordPieces) -> Self:
        """From examples × pieces, and the examples' embeddings."""
        known = np.unique(examples.indices)
        features = _features(examples[:, known])
        sums = features @ vocabulary.vectors(known)
        centre, mean = sums.mean(axis=0), targets.mean(axis=0)
        sums, targets = sums - centre, targets - mean
        gram = (sums.T @ sums).astype(np.float64)
        gram += _MAP_RIDGE * row_dots(sums, sums).mean() * np.eye(len(gram))
        piece_map = np.linalg.solve(gram, sums.T @ targets).astype(np.float32)
        rest, blocks = targets - sums @ piece_map, slices(len(mean), _COLUMNS_PER_BLOCK)
        parts = map_in_threads(partial(_ridge, features), (rest[:, block] for block in blocks))
        corrections = np.hstack(list(parts), dtype=np.float16)
        covariance = targets.T @ targets / len(targets)
        return cls(
            mean - centre @ piece_map, covariance, piece_map, known, corrections, len(targets)
        )

    def estimates(
        self, texts: SplitTexts, vocabulary: WordPieces
    ) -> tuple[Callable[[Ints], Floats], Bools]:
        """A function from row numbers to estimates, and which texts are too unknown for one.

        An estimate is not scaled to length 1. As it is, its product with any vector is the
        expected cosine of the encoder's, so that estimated and read texts can be compared.
        """
        texts, used = texts.compacted()
        place = positions_in(self.known, used)
        is_known = place >= 0
        table = vocabulary.vectors(used) @ self.piece_map
        table[is_known] += self.corrections[place[is_known]]

        def features(rows: Ints) -> sparse.csr_array:
            return _features(texts.matrix(rows))

        known_share = [features(rows).power(2) @ is_known for rows in vector_batches(len(texts))]
        is_unknown = np.concatenate(known_share) < 1 - MAX_UNKNOWN_SHARE
        return lambda rows: features(rows) @ table + self.mean, is_unknown

    def with_subjects(self, subjects: Floats, embeddings: Floats) -> Self:
        """Doubt new texts that fit these subjects as badly as the worst of these embeddings do.

        Any estimate is drawn towards the collection, so a foreign text would seem to belong.
        """
        products = (embeddings @ subjects.T).max(axis=1)
        cosines = products / np.linalg.norm(embeddings, axis=1)
        return replace(
            self,
            subjects=subjects.astype(np.float32),
            min_product=float(np.quantile(products, DOUBTED_BY_PRODUCT)),
            min_cosine=float(np.quantile(cosines, DOUBTED_BY_COSINE)),
        )

    def doubts(self, estimates: Floats) -> Bools:
        if self.subjects is None:
            return np.zeros(len(estimates), dtype=bool)
        products = (estimates.astype(np.float64) @ self.subjects.T).max(axis=1)
        lengths = np.linalg.norm(estimates, axis=1)
        return products < np.maximum(self.min_product, self.min_cosine * lengths)

    def stretch(self, centred: Floats) -> Floats:
        """The matrix that gives back, along each axis, what these centred embeddings have lost.

        Regression shrinks fine distinctions most, so clusters would follow only the broad ones.
        """
        variances, axes = np.linalg.eigh(self.covariance)
        kept = np.square(centred @ axes).mean(axis=0) + 1e-9
        return axes * np.sqrt((variances / kept).clip(1, _MAX_LOSS)) @ axes.T


def shared_words(counts: sparse.csr_array) -> Ints:
    """The words that two or more of the texts use. Nothing can be learnt from the others."""
    return np.flatnonzero(np.bincount(counts.indices, minlength=counts.shape[1]) > 1)


def _features(has_piece: sparse.csr_array) -> sparse.csr_array:
    """Scaled so that a long text weighs no more than a short one."""
    n_pieces = np.diff(has_piece.indptr)
    values = np.repeat(1 / np.sqrt(np.maximum(n_pieces, 1), dtype=np.float32), n_pieces)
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
