"""The texts that topics are found on, and a test that they have subjects at all."""

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import Floats, Ints, drawn_by_lot, group_sizes
from commtopic.pooling.communities import community_of
from commtopic.progress import log
from commtopic.text.corpus import Corpus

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


def has_structure(
    counts: sparse.csr_array, seed: int, min_ratio: float = 1.08, max_texts: int = 1500
) -> bool:
    """Whether texts have nearer neighbours than they would with their words dealt out at random."""
    rng = np.random.default_rng(seed)
    cells = counts[np.sort(rng.permutation(counts.shape[0])[:max_texts])].tocoo()
    uses = np.maximum(cells.data.round(), 1).astype(np.int64)
    rows, words = cells.row.repeat(uses), cells.col.repeat(uses)
    real, shuffled = (
        _nearest_cosines(sparse.csr_array((np.ones(len(rows)), (rows, w)), cells.shape))
        for w in (words, rng.permutation(words))
    )
    chance = 2 * np.sqrt((real.var() + shuffled.var()) / len(real))
    return bool(real.mean() > max(min_ratio * shuffled.mean(), shuffled.mean() + chance))


def _nearest_cosines(counts: sparse.csr_array) -> Floats:
    from sklearn.feature_extraction.text import TfidfTransformer

    vectors = TfidfTransformer().fit_transform(counts)
    cosines = (vectors @ vectors.T).toarray()
    np.fill_diagonal(cosines, 0)
    return cosines.max(axis=1)
