"""A permutation test for whether texts have subjects at all. UMAP finds clusters in noise too."""

import numpy as np
from scipy import sparse

from commtopic.arrays import Floats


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
