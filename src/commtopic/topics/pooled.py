"""Pooled vectors: a text's own centred embedding, plus the context of those who posted it."""

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import Floats, Ints, averaging, grouping, row_dots, unit_rows
from commtopic.batches.slicing import vector_batches
from commtopic.embedding.embed import Embeddings
from commtopic.pooling.schemes import pool_posts
from commtopic.posts.corpus import Corpus
from commtopic.posts.words import WordCounts
from commtopic.progress import log, stage
from commtopic.topics.compact import Compact
from commtopic.topics.context import Context, Hints
from commtopic.topics.cues import Cues
from commtopic.topics.surroundings import (
    pool_surroundings,
    self_reply_threads,
    social_surroundings,
)

# The usual length of a context at full weight, and of a thread's mean, beside a text's own.
CONTEXT_LENGTH = 1.5
THREAD_LENGTH = 2.0
_LARGEST_SCALE = 4.0


class Pooled:
    """Gives the vectors of any of a corpus's distinct texts, without ever holding them all.

    Contexts are made from every text. How to weigh them is learnt from the sample.
    """

    def __init__(
        self,
        corpus: Corpus,
        embeddings: Embeddings,
        sample: Ints,
        words: WordCounts,
        scheme: str,
        communities: pl.DataFrame,
    ) -> None:
        self._embeddings, is_social = embeddings, scheme == "community"
        pools = pool_posts(
            corpus.posts, scheme, seed=0, communities=communities if is_social else None
        )
        self._in_sample = np.isin(np.arange(len(corpus.texts)), sample)
        centred = embeddings(sample)
        self.pool_embeddings = _pool_means(corpus, pools, sample, centred)
        self._mean = centred.mean(axis=0)
        centred -= self._mean

        with stage("Pooling"):
            vectors = Compact.zeros(len(corpus.texts), centred)
            for texts in vector_batches(len(corpus.texts)):
                vectors[texts] = self.centred(texts)
            no_threads = sparse.csr_array((0, len(corpus.texts)), dtype=np.float32)
            threads = self_reply_threads(corpus) if is_social else no_threads
            self._threads, self._thread_means = threads.T.tocsr(), vectors.mixed(averaging(threads))
            if is_social:
                around = social_surroundings(corpus, vectors, communities)
            else:
                around = pool_surroundings(corpus, pools)
            _explain(corpus, scheme, around.weight, communities)
            self.context = Context.none(self._mean)
            if weight := around.weight:
                vectors.mix_in_place(around.mix)
                del around  # Its matrices are as large as anything that follows.
                self._around = vectors
                self._learn(Cues.of(corpus, vectors, scheme), weight, centred, sample, words)

    def centred(self, texts: Ints) -> Floats:
        """The texts' own embeddings, less the mean."""
        return self._embeddings(texts) - self._mean

    def vectors(self, texts: Ints) -> Floats:
        """The texts' pooled unit vectors."""
        vectors = np.zeros((len(texts), len(self._mean)), dtype=np.float32)
        for part in vector_batches(len(texts)):
            vectors[part] = self.both(texts[part])[1]
        return vectors

    def both(self, texts: Ints) -> tuple[Floats, Floats]:
        """The centred and the pooled vectors of a batch of texts."""
        centred = self.centred(texts)
        vectors = centred.copy()
        if self.context.weight:
            around = self._around.narrow(texts)
            # Leave each text out of its own suggestion, or in a small corpus it would always agree.
            leverage, learnt_from = np.zeros_like(centred[:, :1]), self._in_sample[texts]
            own = centred[learnt_from]
            leverage[learnt_from, 0] = row_dots(own @ self._inverse, own)
            suggested = (centred @ self.context.suggestion - leverage * around) / (1 - leverage)
            vectors = self.context.blend(centred, around, suggested)
        threaded, threads = self._threads[texts].nonzero()
        vectors[threaded] += THREAD_LENGTH * self._thread_means[threads]
        return centred, unit_rows(vectors)

    def _learn(
        self, cues: Cues, weight: float, centred: Floats, sample: Ints, words: WordCounts
    ) -> None:
        around = self._around.narrow(sample)
        lengths = np.sqrt(row_dots(around, around))
        if not lengths.any():
            return
        usual_length = float(np.median(lengths[lengths > 0]))
        own_length = float(np.median(np.sqrt(row_dots(centred, centred))))
        # Pools that are all alike leave a faint context, which must not be blown up.
        scale = weight * min(CONTEXT_LENGTH * own_length / usual_length, _LARGEST_SCALE)

        ridge = (1 + len(centred) / 1000) * np.eye(centred.shape[1], dtype=np.float32)
        self._inverse = np.linalg.inv(centred.T @ centred + ridge)
        suggestion = self._inverse @ (centred.T @ around)
        for part in vector_batches(len(sample)):
            around[part] -= centred[part] @ suggestion
        hints = Hints.of(words, sample, around)
        self.context = Context(self._mean, weight, scale, suggestion, usual_length, cues, hints)


def _pool_means(corpus: Corpus, pools: sparse.csr_array, sample: Ints, own: Floats) -> Floats:
    """Each pool's mean embedding; of a sampled corpus, over the pools and texts of the sample."""
    texts_in_pools = (pools @ grouping(corpus.texts.of_post, len(corpus.texts))[sample].T).sign()
    if len(sample) < len(corpus.texts):
        texts_in_pools = texts_in_pools[np.diff(texts_in_pools.indptr) > 0]
    return averaging(texts_in_pools) @ own


def _explain(corpus: Corpus, scheme: str, weight: float, communities: pl.DataFrame) -> None:
    has = {name: corpus.posts[name].is_not_null().any() for name in ("author", "retweet_of_author")}
    all_alone = communities["community"].is_unique().all()
    if weight:
        log.info(f"The {scheme} context has a weight of {weight:.2f}")
    elif scheme == "community" and not has["author"]:
        log.warning("The posts have no authors, so topics come from the text alone")
    elif scheme == "community" and not has["retweet_of_author"] and all_alone:
        log.warning("The posts have no retweets, so topics come from the text alone")
    elif scheme == "community":
        log.info("Who retweets whom says too little about these posts, so it is given no weight")
    elif scheme != "unpooled":
        log.warning(f"No posts share a pool by {scheme}, so topics come from the text alone")
