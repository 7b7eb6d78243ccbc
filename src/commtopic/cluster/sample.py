"""The texts that topics are found on, when there are too many to lay out."""

import numpy as np
import polars as pl

from commtopic.arrays import Ints, drawn_by_lot, group_sizes
from commtopic.pooling.communities import community_of
from commtopic.posts.corpus import Corpus
from commtopic.progress import log

SAMPLE_SIZE = 100_000
# A community with this many texts gets as many places, which is enough for a topic of its own.
_QUOTA = 150
_MOST_FOR_QUOTAS = 0.25


def choose_sample(corpus: Corpus, communities: pl.DataFrame, size: int, seed: int) -> Ints:
    """At most `size` distinct texts, in order: a quota from each community, and the rest by lot."""
    texts = corpus.texts
    if len(texts) <= size:
        return np.arange(len(texts))
    log.info(f"Finding topics on a sample of {size:,} texts; the others are then assigned")
    # As in a topic's centre, a text weighs the root of its copies.
    lucky = drawn_by_lot(np.sqrt(texts.copies), seed)
    community = community_of(corpus.cleaned["writer"].gather(texts.rows), communities)[lucky]
    large = np.flatnonzero(group_sizes(community) >= _QUOTA)
    quota = min(_QUOTA, _MOST_FOR_QUOTAS * size // max(len(large), 1))
    turn = pl.DataFrame({"community": community}).select(pl.int_range(pl.len()).over("community"))
    reserved = np.isin(community, large) & (turn.to_series().to_numpy() < quota)
    return np.sort(lucky[np.argsort(~reserved, kind="stable")[:size]])
