"""Training LDA on pooled documents, by batch variational Bayes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from commtopic.arrays import Floats, Ints, grouping, unit_rows
from commtopic.lda.inference import infer_mixtures
from commtopic.progress import log, stage

STARTS = ("clusters", "random")

_TOLERANCE = 0.001
"""Training ends once a pass moves less than this share of all words to another topic."""
_MAX_PASSES = 200
_BACKGROUND = 0.1
"""The share of the mean word counts added to each initial topic, so that it excludes no word."""


@dataclass(frozen=True)
class TrainedLDA:
    topic_words: Floats
    """Topics × words: the Dirichlet parameter that the literature calls lambda."""
    prior: float
    """Both alpha and eta."""
    passes: int


def train_lda(
    pools: sparse.csr_array, n_topics: int, *, start: str, passes: int | None, seed: int
) -> TrainedLDA:
    """Fit topics to pools × words counts, for so many passes or else until they converge."""
    from gensim.models.ldamodel import LdaState

    documents, copies = _distinct_documents(pools)
    prior = 1 / n_topics
    lda = new_gensim_model(n_topics, dict.fromkeys(range(pools.shape[1]), ""), prior, seed)
    if start == "clusters":
        lda.state.sstats += _clustered_counts(documents, copies, n_topics, seed)
    expected = LdaState(lda.eta, lda.state.sstats.shape, lda.dtype)
    expected.numdocs = lda.state.numdocs = pools.shape[0]

    done, converged = 0, False
    with stage("Training LDA", total=passes) as advance:
        while done < (passes or _MAX_PASSES) and not converged:
            mixtures = infer_mixtures(documents, lda.state.get_lambda(), prior, copies)
            expected.sstats = mixtures.word_counts
            moved = np.abs(expected.sstats - lda.state.sstats).sum() / 2 / expected.sstats.sum()
            # A full step on all pools: in mini-batches, one large pool would take over the topics.
            lda.do_mstep(rho=1.0, other=expected)
            done += 1
            # Random initial topics are all alike, and diverge slowly at first.
            converged = passes is None and done >= 10 and moved < _TOLERANCE
            advance(1)
    if passes is None and not converged:
        log.warning(f"LDA was still changing after {done} passes; set passes to train for longer")
    return TrainedLDA(lda.state.get_lambda(), prior, done)


def new_gensim_model(n_topics: int, words: dict[int, str], prior: float, seed: int) -> Any:
    """An untrained `LdaModel`, with random topics."""
    from gensim.models import LdaModel

    return LdaModel(
        num_topics=n_topics,
        id2word=words,
        alpha=prior,
        eta=prior,
        random_state=seed,
        dtype=np.float64,
    )


def _distinct_documents(pools: sparse.csr_array) -> tuple[sparse.csr_array, Ints]:
    """Each distinct document and how often it occurs, in an order that depends on words alone."""
    pools = pools[np.diff(pools.indptr) > 0]
    # A random projection serves as each document's hash.
    salts = np.random.default_rng(0).integers(2**63, size=pools.shape[1])
    _, rows, copies = np.unique(
        pools.astype(np.int64) @ salts, return_index=True, return_counts=True
    )
    documents = pools[rows].sorted_indices()
    # In the E-step's own types, which saves converting them on every pass.
    parts = (documents.indices.astype(np.int64), documents.indptr.astype(np.int64))
    return sparse.csr_array((documents.data.astype(np.float64), *parts), documents.shape), copies


def _clustered_counts(
    documents: sparse.csr_array, copies: Ints, n_topics: int, seed: int
) -> Floats:
    """Topics × words to start from: k-means clusters of the documents' latent semantic vectors.

    Variational Bayes ends near where it starts, and from random topics that is a poor optimum.
    """
    from sklearn.cluster import KMeans
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.utils.extmath import randomized_svd
    from threadpoolctl import threadpool_limits

    sizes = copies * documents.sum(axis=1)
    tf_idf = sparse.csr_array(TfidfTransformer().fit_transform(documents.log1p()))
    # Threads add up in no fixed order, and a seed has to give the same topics everywhere.
    with threadpool_limits(1):
        weighted = sparse.diags_array(np.sqrt(sizes)) @ tf_idf
        axes = randomized_svd(weighted, 2 * n_topics, n_iter=3, random_state=seed)[2]
        points = unit_rows(tf_idf @ axes.T).round(6)
        n_clusters = min(n_topics, len(np.unique(points[:, :n_topics], axis=0)))
        k_means = KMeans(n_clusters, n_init=3, max_iter=20, random_state=seed)
        clusters = k_means.fit_predict(points, sample_weight=sizes)
    counts = (grouping(clusters, n_topics, copies.astype(np.float64)) @ documents).toarray()
    return counts + _BACKGROUND * counts.mean(axis=0)
