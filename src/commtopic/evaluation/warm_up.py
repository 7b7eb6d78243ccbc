"""Small fits that get imports and compilation done before a clock starts.

They happen once in a process, so they would otherwise be charged to whichever model came first.
"""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np

from commtopic.arrays import Floats
from commtopic.datasets import make_tweets
from commtopic.models.community import CommunityTopic
from commtopic.models.lda import PooledLDA
from commtopic.progress import log

_POSTS = 300
_UMAP_APPROXIMATES_FROM = 4096


@cache
def lda() -> None:
    with _silenced():
        PooledLDA(nr_topics=2, passes=1).fit(make_tweets(_POSTS))


@cache
def clustering() -> None:
    with _silenced():
        CommunityTopic().fit(make_tweets(_POSTS), _points())


@cache
def stock_umap(n_posts: int) -> None:
    from umap.umap_ import UMAP

    approximate = n_posts >= _UMAP_APPROXIMATES_FROM
    umap = UMAP(
        metric="cosine", force_approximation_algorithm=approximate, random_state=0, n_jobs=1
    )
    with warnings.catch_warnings(action="ignore"):
        umap.fit(_points())


def _points() -> Floats:
    return np.random.default_rng(0).normal(size=(_POSTS, 16)).astype(np.float32)


@contextmanager
def _silenced() -> Iterator[None]:
    def drop(_: logging.LogRecord) -> bool:
        return False

    log.addFilter(drop)
    try:
        yield
    finally:
        log.removeFilter(drop)
