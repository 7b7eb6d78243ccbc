"""LDA's E-step: each document's mixture of topics.

This is the update of gensim's `LdaModel.inference`, compiled. gensim loops over documents in
Python, which is most of its time when they are as many and as short as tweets.
"""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy import sparse
from scipy.special import digamma

from commtopic.arrays import Floats, Ints

_MAX_ITERATIONS = 50
_TOLERANCE = 1e-3
"""A document has converged once an iteration moves less than this share of its words."""
_EPSILON = 1e-100


@dataclass(frozen=True)
class Mixtures:
    """The result of an E-step."""

    shares: Floats
    """Documents × topics. A row sums to 1, or is all zeros for a document with no words."""
    word_counts: Floats
    """Topics × words: how often each topic is expected to have used each word."""


def infer_mixtures(
    documents: sparse.csr_array, topic_words: Floats, alpha: float, copies: Ints | None = None
) -> Mixtures:
    """Fit documents × words counts to fixed topics. No document affects another's shares.

    `topic_words` is the topics' Dirichlet parameter, lambda, and `alpha` the documents' prior.
    `copies` says how often each document counts towards `word_counts`.
    """
    expected = np.exp(digamma(topic_words) - digamma(topic_words.sum(axis=1, keepdims=True)))
    shares, word_counts = _e_step(
        documents.indptr.astype(np.int64, copy=False),
        documents.indices.astype(np.int64, copy=False),
        documents.data.astype(np.float64, copy=False),
        np.ones(documents.shape[0]) if copies is None else copies.astype(np.float64),
        np.ascontiguousarray(expected.T, dtype=np.float64),
        alpha,
    )
    return Mixtures(shares, word_counts.T)


@njit(cache=True, fastmath=True, nogil=True)
def _e_step(
    indptr: Ints, words: Ints, counts: Floats, copies: Floats, beta: Floats, alpha: float
) -> tuple[Floats, Floats]:
    n_topics = beta.shape[1]
    shares = np.zeros((len(copies), n_topics), dtype=np.float32)
    word_counts = np.zeros(beta.shape)
    gamma, theta, ratios = np.empty(n_topics), np.empty(n_topics), np.empty(n_topics)
    for document in range(len(copies)):
        first, last = indptr[document], indptr[document + 1]
        if first == last:
            continue
        total = alpha * n_topics + counts[first:last].sum()
        gamma[:] = total / n_topics
        for _ in range(_MAX_ITERATIONS):
            for k in range(n_topics):
                theta[k], ratios[k] = _exp_digamma(gamma[k]), 0.0
            for i in range(first, last):
                weight = counts[i] / _likelihood(theta, beta, words[i])
                for k in range(n_topics):
                    ratios[k] += weight * beta[words[i], k]
            change = 0.0
            for k in range(n_topics):
                updated = alpha + theta[k] * ratios[k]
                change += abs(updated - gamma[k])
                gamma[k] = updated
            if change < _TOLERANCE * total:
                break
        for k in range(n_topics):
            shares[document, k] = gamma[k] / total
        for i in range(first, last):
            weight = copies[document] * counts[i] / _likelihood(theta, beta, words[i])
            for k in range(n_topics):
                word_counts[words[i], k] += weight * theta[k] * beta[words[i], k]
    return shares, word_counts


@njit(cache=True, fastmath=True, inline="always")
def _likelihood(theta: Floats, beta: Floats, word: int) -> float:
    total = _EPSILON
    for k in range(len(theta)):
        total += theta[k] * beta[word, k]
    return total


@njit(cache=True, fastmath=True, inline="always")
def _exp_digamma(x: float) -> float:
    """exp(digamma(x)) to five digits: by the recurrence up to 6, then the asymptotic series."""
    steps = 0.0
    while x < 6:
        steps += 1 / x
        x += 1
    return (x - 0.5 + 1 / (24 * (x - 0.5))) * math.exp(-steps)
