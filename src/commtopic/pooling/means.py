"""The mean embedding of each pool that holds several texts, with the pool's id."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from commtopic.arrays import Floats, Ints, averaging, group_sizes, grouping
from commtopic.batches.slicing import vector_batches
from commtopic.pooling.schemes import pool_ids
from commtopic.posts.corpus import Corpus


@dataclass(frozen=True)
class PoolMeans:
    ids: pl.DataFrame
    """One column, `Pool`."""
    means: Floats

    def to_pandas(self) -> pd.DataFrame:
        index = pd.Index(self.ids["Pool"].to_list(), name="Pool")
        return pd.DataFrame(self.means.astype(np.float32), index=index)


def pool_means(
    corpus: Corpus,
    scheme: str,
    pools: sparse.csr_array,
    communities: pl.DataFrame,
    sample: Ints,
    embeddings: Callable[[Ints], Floats],
) -> PoolMeans:
    """Over the sample's texts. A single text, or an account that stands alone, is no pool."""
    texts = (pools @ grouping(corpus.texts.of_post, len(corpus.texts))[sample].T).sign()
    kept = np.flatnonzero(np.diff(texts.indptr) > 1) if scheme != "unpooled" else sample[:0]
    ids = pool_ids(corpus.posts, scheme, pools, kept, communities)
    if scheme == "community":
        shared = np.flatnonzero(group_sizes(communities["community"].to_numpy()) > 1)
        is_shared = np.isin(ids.to_numpy(), shared)
        kept, ids = kept[is_shared], ids.filter(is_shared)
    into_pools = averaging(texts[kept]).tocsc()
    means = np.zeros((len(kept), embeddings(sample[:0]).shape[1]), dtype=np.float32)
    for batch in vector_batches(len(sample) if len(kept) else 0):
        means += into_pools[:, batch] @ embeddings(sample[batch])
    return PoolMeans(ids.to_frame("Pool"), means.astype(np.float16))
