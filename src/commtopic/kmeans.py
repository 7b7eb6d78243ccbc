"""Seeded k-means."""

import warnings
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from commtopic.arrays import Floats, Ints, without_gaps


def k_means(
    vectors: Floats, k: int, seed: int, weights: Floats | None = None, n_init: int = 1
) -> Ints:
    """Each vector's cluster, numbered from 0 up. Equal vectors can leave fewer than `k`."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    if min(k, len(vectors)) <= 1:
        return np.zeros(len(vectors), dtype=np.int64)
    model = KMeans(min(k, len(vectors)), n_init=n_init, random_state=seed)
    # Several threads would add up the centres in an order that varies from run to run.
    with (
        _threadpools().limit(limits=1, user_api="openmp"),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        return without_gaps(model.fit(vectors, sample_weight=weights).labels_)


@cache
def _threadpools() -> ThreadpoolController:
    """Finding the loaded libraries takes longer than a small k-means, so it is done once."""
    return ThreadpoolController()
