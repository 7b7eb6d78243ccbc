"""The texts that topics are found on, and a test that they have subjects at all."""

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import Ints, drawn_by_lot, group_sizes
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


def warn_if_no_structure(counts: sparse.csr_array, seed: int, min_texts: int = 100) -> None:
    """UMAP and HDBSCAN find clusters in noise too. Fewer than `min_texts` are too few to tell."""
    if counts.shape[0] >= min_texts and not has_structure(counts, seed):
        log.warning(
            "Found no real structure: these posts share no more words than by chance, so their "
            "topics may mean nothing; add posts, or check that the right column is the text"
        )


def has_structure(
    counts: sparse.csr_array, seed: int, n_shuffles: int = 6, max_texts: int = 1000
) -> bool:
    """Whether texts are more often alike than they would be with their words dealt at random."""
    from sklearn.feature_extraction.text import TfidfTransformer

    rng = np.random.default_rng(seed)
    cells = counts[np.sort(rng.permutation(counts.shape[0])[:max_texts])].tocoo()
    uses = np.maximum(cells.data.round(), 1).astype(np.int64)
    rows, words = cells.row.repeat(uses), cells.col.repeat(uses)

    def likeness(words: Ints) -> float:
        """Cubed, so that a pair with several words in common outweighs many with one."""
        dealt = sparse.csr_array((np.ones(len(rows)), (rows, words)), cells.shape)
        vectors = TfidfTransformer().fit_transform(dealt.sign())
        return float(sparse.triu(vectors @ vectors.T, 1).power(3).sum())

    by_chance = np.array([likeness(rng.permutation(words)) for _ in range(n_shuffles)])
    return bool(likeness(words) > 1.05 * by_chance.mean() + 3 * by_chance.std())
