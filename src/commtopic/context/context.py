"""The context of a corpus's texts under a pooling scheme: their crowds and their threads."""

from collections.abc import Callable

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import Floats, Ints
from commtopic.context.crowds import Crowds, find_crowds
from commtopic.context.neighbourhoods import pool_neighbourhoods, social_neighbourhoods
from commtopic.posts.corpus import Corpus
from commtopic.progress import log, stage


def pooled_crowds(
    corpus: Corpus,
    scheme: str,
    pools: sparse.csr_array,
    communities: pl.DataFrame,
    embeddings: Callable[[Ints], Floats],
    sample: Ints,
    counts: sparse.csr_array,
    seed: int,
) -> Crowds:
    """The crowds that the scheme's pools make. The log says why, where there are none."""
    texts = corpus.texts
    if scheme == "unpooled":
        return Crowds.none(len(texts))
    if reason := _why_nothing_is_pooled(corpus, scheme, pools, communities):
        log.warning(f"{reason}, so topics come from the text alone")
        return Crowds.none(len(texts))
    with stage("Pooling"):
        if scheme == "community":
            neighbourhoods = social_neighbourhoods(corpus, communities)
        else:
            neighbourhoods = pool_neighbourhoods(corpus, pools)
        weights = np.sqrt(texts.copies[sample])
        crowds = find_crowds(neighbourhoods, embeddings, sample, counts[sample], weights, seed)
    if len(crowds.centres):
        share = crowds.coverage(sample)
        log.info(f"The {scheme} context tells the subject of {share:.0%} of the texts")
    else:
        log.info(f"The {scheme} context says too little about these posts' subjects to be used")
    return crowds


def _why_nothing_is_pooled(
    corpus: Corpus, scheme: str, pools: sparse.csr_array, communities: pl.DataFrame
) -> str | None:
    if scheme != "community":
        return f"No posts share a pool by {scheme}" if pools.nnz == pools.shape[0] else None
    if corpus.posts["author"].is_null().all():
        return "The posts have no authors"
    if corpus.posts["retweet_of_author"].is_null().all():
        return "The posts have no retweets" if communities["community"].is_unique().all() else None
    return None
