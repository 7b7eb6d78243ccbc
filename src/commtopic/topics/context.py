"""Pooled vectors: a text's own embedding plus the context of those who posted it."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import Floats, Ints, grouping, unit_rows
from commtopic.pooling.communities import Partition
from commtopic.pooling.schemes import pool_posts
from commtopic.posts.corpus import Corpus
from commtopic.posts.distinct import find_fingerprints, fingerprints

# A pool counts as if it also held this many average texts, so a small one says little.
_PRIOR_TEXTS = 3


@dataclass(frozen=True)
class Context:
    """What `fit` learned about the context of posts, frozen, for placing new ones."""

    mean: Floats
    """The mean embedding of the corpus."""
    by_hashtag: bool
    """Whether a post's cues are its hashtags. Otherwise its one cue is its writer."""
    cues: Ints
    """The sorted fingerprints of the known cues."""
    vectors: Floats
    """The context that each cue brings."""

    def place(self, corpus: Corpus, embeddings: Floats, rows: Ints, text_only: bool) -> Floats:
        """The pooled vectors of these rows of new posts."""
        if text_only:
            return unit_rows(embeddings - self.mean)
        posts, cues = _cues(corpus, self.by_hashtag, rows)
        links = _links(posts, find_fingerprints(self.cues, cues), (len(rows), len(self.cues)))
        return unit_rows(embeddings - self.mean + _averaging(links) @ self.vectors)


@dataclass(frozen=True)
class Pooled:
    vectors: Floats
    """A unit vector for each distinct text."""
    pool_embeddings: Floats
    context: Context


def pool_embeddings(
    corpus: Corpus, embeddings: Floats, scheme: str, communities: Partition | None, seed: int
) -> Pooled:
    """Add to each distinct text's centred embedding the context of its pools."""
    mean = embeddings.mean(axis=0)
    centred = embeddings - mean
    posts_of_text = grouping(corpus.texts.of_post, len(corpus.texts))
    pools = pool_posts(corpus.posts, scheme, seed=seed, communities=communities)
    contexts = np.zeros_like(centred)
    scales = {"unpooled": [], "community": [pools, pool_posts(corpus.posts, "author", seed=seed)]}
    for scale in scales.get(scheme, [pools]):
        members = (scale @ posts_of_text.T).sign()
        shrunk = (members @ centred) / (members.sum(axis=1) + _PRIOR_TEXTS)[:, None]
        contexts += _averaging(posts_of_text @ scale.T) @ shrunk

    by_hashtag = scheme == "hashtag"
    texts, cues = _cues(corpus, by_hashtag, corpus.texts.rows)
    known, cues = np.unique(cues, return_inverse=True)
    frozen = _averaging(_links(texts, cues, (len(centred), len(known))).T) @ contexts
    return Pooled(
        vectors=unit_rows(centred + contexts),
        pool_embeddings=_averaging((pools @ posts_of_text.T).sign()) @ embeddings,
        context=Context(mean, by_hashtag, known, frozen),
    )


def _cues(corpus: Corpus, by_hashtag: bool, rows: Ints) -> tuple[Ints, Ints]:
    cues = corpus.posts["hashtags"] if by_hashtag else corpus.cleaned["writer"]
    pairs = pl.DataFrame({"cue": cues.gather(rows)}).with_row_index()
    pairs = (pairs.explode("cue") if by_hashtag else pairs).drop_nulls()
    return pairs["index"].to_numpy(), fingerprints(pairs["cue"])


def _links(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    known = columns >= 0
    ones = np.ones(known.sum(), dtype=np.float32)
    return sparse.csr_array((ones, (rows[known], columns[known])), shape=shape)


def _averaging(matrix: sparse.csr_array) -> sparse.csr_array:
    return sparse.diags_array(1 / np.maximum(matrix.sum(axis=1), 1)) @ matrix
