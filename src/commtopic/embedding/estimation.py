"""Which texts the encoder reads, and how the others get their embeddings."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from commtopic.arrays import Bools, Floats, Ints, positions_in, row_dots, unit_rows, vector_batches
from commtopic.embedding.pieces import SplitTexts, WordPieces
from commtopic.embedding.regression import Estimator
from commtopic.progress import log, stage

Embeddings = Callable[[Ints], Floats]
"""A function from row numbers to vectors, as there may be too many vectors to hold at once."""
Read = Callable[[pl.Series], Floats]
"""Gives the encoder's own vectors of some distinct texts."""

MIN_EXAMPLES = 2500
GOOD_COSINE = 0.9
# The encoder's time goes by pieces. It reads this many, and more of a large collection.
MIN_BUDGET = 100_000
BUDGET_PER_ROOT_OF_TEXTS = 700
# Up to this many budgets, estimates would save a few seconds at some cost to the topics.
MAX_BUDGETS_READ_WHOLE = 2.5
_N_TESTED_DIMENSIONS = 64


@dataclass(frozen=True)
class Lesson:
    """What the encoder read of a corpus, and what was learnt from it."""

    examples: Ints
    estimator: Estimator


def teach(
    texts: pl.Series, sample: Ints, vocabulary: WordPieces, read: Read
) -> tuple[Embeddings, Lesson]:
    """Have the encoder read some texts, the sample's first, and estimate the others from those."""
    with stage("Estimating embeddings"):
        pieces = vocabulary.split(texts)
    # The same draw at every seed, so that seeds agree more and share the cached vectors.
    rng = np.random.default_rng(0)
    others = np.delete(np.arange(len(texts)), sample)
    order = np.append(rng.permutation(sample), rng.permutation(others))
    rows, vectors = _read_examples(texts, pieces, order, vocabulary, read)
    with stage("Estimating embeddings"):
        estimator = Estimator.learn(pieces.matrix(rows), vectors, vocabulary)
        estimate, is_unknown = estimator.estimates(pieces, vocabulary)
    is_unknown[rows] = False
    log.info(f"The embeddings of {np.sum(~is_unknown) - len(rows):,} texts are estimated")
    embeddings = _with_exact(_with_read(estimate, texts, is_unknown, read), rows, vectors)
    return embeddings, Lesson(rows, estimator)


def estimated(
    texts: pl.Series, estimator: Estimator, vocabulary: WordPieces, read: Read
) -> Embeddings:
    """Estimate the texts, but `read` the unknown and the doubtful. No row depends on another."""
    estimate, is_unknown = estimator.estimates(vocabulary.split(texts), vocabulary)
    is_doubted = [estimator.doubts(estimate(rows)) for rows in vector_batches(len(texts))]
    return _with_read(estimate, texts, is_unknown | np.concatenate(is_doubted), read)


def _read_examples(
    texts: pl.Series, pieces: SplitTexts, order: Ints, vocabulary: WordPieces, read: Read
) -> tuple[Ints, Floats]:
    """Read twice as many texts each time, until estimates are good or the budget is spent."""
    budget = max(MIN_BUDGET, BUDGET_PER_ROOT_OF_TEXTS * len(texts) ** 0.5)
    if (n_budgets := len(pieces.pieces) / budget) <= MAX_BUDGETS_READ_WHOLE:
        return np.arange(len(texts)), read(texts).astype(np.float32)
    limit = max(round(len(texts) / n_budgets), MIN_EXAMPLES)
    drawn = order[:limit]
    vectors = read(texts.gather(drawn[:MIN_EXAMPLES])).astype(np.float32)
    while (n := len(vectors)) < limit and not _is_enough(pieces, drawn[:n], vectors, vocabulary):
        vectors = np.vstack([vectors, read(texts.gather(drawn[n : 2 * n]))])
    return np.sort(drawn[:n]), vectors[np.argsort(drawn[:n])]


def _is_enough(pieces: SplitTexts, rows: Ints, vectors: Floats, vocabulary: WordPieces) -> bool:
    """Whether a tenth of these examples come out well, once centred, if the others are learnt."""
    n_tested, targets = len(rows) // 10, (vectors - vectors.mean(axis=0))[:, :_N_TESTED_DIMENSIONS]
    estimator = Estimator.learn(pieces.matrix(rows[n_tested:]), targets[n_tested:], vocabulary)
    estimate, _ = estimator.estimates(pieces[rows[:n_tested]], vocabulary)
    cosines = row_dots(unit_rows(estimate(np.arange(n_tested))), unit_rows(targets[:n_tested]))
    return bool(cosines.mean() >= GOOD_COSINE)


def _with_read(embeddings: Embeddings, texts: pl.Series, chosen: Bools, read: Read) -> Embeddings:
    if not chosen.any():
        return embeddings
    return _with_exact(embeddings, np.flatnonzero(chosen), read(texts.filter(chosen)))


def _with_exact(embeddings: Embeddings, exact: Ints, vectors: Floats) -> Embeddings:
    """With these `vectors` for the sorted rows in `exact`."""

    def mixed(rows: Ints) -> Floats:
        places, result = positions_in(exact, rows), embeddings(rows)
        result[places >= 0] = vectors[places[places >= 0]]
        return result

    return mixed
