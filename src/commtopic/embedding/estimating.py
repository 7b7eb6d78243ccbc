"""On a CPU, a large collection's embeddings are estimated from those of its sample."""

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import Bools, Floats, Ints, numbered, slices
from commtopic.embedding.embed import Embeddings, embed_distinct
from commtopic.embedding.encoders import Encoder
from commtopic.embedding.regression import shared_words, word_effects, word_features
from commtopic.execution.executor import Executor
from commtopic.progress import log

_LEAST_SHARE_KNOWN = 0.5
_BATCH = 100_000


def estimate_embeddings(
    texts: pl.Series, counts: sparse.csr_array, sample: Ints, encoder: Encoder, executor: Executor
) -> Embeddings:
    """The encoder reads the sample, and any text whose words are mostly unknown to the sample.

    Each other text gets the mean vector that texts with its words have. That is some hundred
    times quicker, and enough to assign it: topics are found on the sample alone.
    """
    known = shared_words(counts[sample])
    is_read = np.concatenate([_is_foreign(counts[p], known) for p in slices(len(texts), _BATCH)])
    is_read[sample] = True
    log.info(f"The embeddings of {np.sum(~is_read):,} texts are estimated from their words")
    read, place = embed_distinct(texts.filter(is_read), encoder, executor), numbered(is_read)
    examples = read[place[sample]].astype(np.float32)
    mean = examples.mean(axis=0)
    effects = word_effects(counts[sample][:, known], examples - mean)

    def embeddings(rows: Ints) -> Floats:
        vectors = word_features(counts[rows][:, known]) @ effects + mean
        vectors[is_read[rows]] = read[place[rows[is_read[rows]]]]
        return vectors

    return embeddings


def _is_foreign(counts: sparse.csr_array, known: Ints) -> Bools:
    n_words, n_known = np.diff(counts.indptr), np.diff(counts[:, known].indptr)
    return n_known < np.maximum(_LEAST_SHARE_KNOWN * n_words, 1)
