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
QUOTA = 150
MAX_QUOTA_SHARE = 0.25


def choose_sample(corpus: Corpus, communities: pl.DataFrame, size: int, seed: int) -> Ints:
    """At most `size` distinct texts, in order: a quota from each community, and the rest by lot."""
    texts = corpus.texts
    if len(texts) <= size:
        return np.arange(len(texts))
    log.info(f"Finding topics on a sample of {size:,} texts; the others are then assigned")
    # As in a topic's centre, a text weighs the root of its copies.
    drawn = drawn_by_lot(np.sqrt(texts.copies), seed)
    community = community_of(corpus.cleaned["writer"].gather(texts.rows), communities)[drawn]
    large = np.flatnonzero(group_sizes(community) >= QUOTA)
    quota = min(QUOTA, MAX_QUOTA_SHARE * size // max(len(large), 1))
    turn = pl.DataFrame({"community": community}).select(pl.int_range(pl.len()).over("community"))
    reserved = np.isin(community, large) & (turn.to_series().to_numpy() < quota)
    return np.sort(drawn[np.argsort(~reserved, kind="stable")[:size]])


def warn_if_no_structure(counts: sparse.csr_array, seed: int) -> None:
    """UMAP and HDBSCAN find clusters in noise too."""
    if not has_structure(counts, seed):
        log.warning(
            "Found no real structure: these posts share no more words than by chance, so their "
            "topics may mean nothing; add posts, or check that the right column is the text"
        )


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
