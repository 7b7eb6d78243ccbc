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

_MOST_ROUNDS = 50
_TOLERANCE = 1e-3
"""A document is settled once a round moves less than this share of its words."""
_NEARLY_ZERO = 1e-100


@dataclass(frozen=True)
class Mixtures:
    shares: Floats
    """Documents × topics. A row sums to 1, or is all zeros for a document with no words."""
    word_counts: Floats
    """Topics × words: how often each topic is expected to have used each word."""


def infer_mixtures(
    documents: sparse.csr_array, topic_words: Floats, alpha: float, times: Ints | None = None
) -> Mixtures:
    """Fit documents × words counts to fixed topics. No document affects another's shares.

    `topic_words` is the topics' Dirichlet parameter, lambda, and `alpha` the documents' prior.
    `times` says how often each document counts towards `word_counts`.
    """
    expected = np.exp(digamma(topic_words) - digamma(topic_words.sum(axis=1, keepdims=True)))
    shares, word_counts = _e_step(
        documents.indptr.astype(np.int64, copy=False),
        documents.indices.astype(np.int64, copy=False),
        documents.data.astype(np.float64, copy=False),
        np.ones(documents.shape[0]) if times is None else times.astype(np.float64),
        np.ascontiguousarray(expected.T, dtype=np.float64),
        alpha,
    )
    return Mixtures(shares, word_counts.T)


@njit(cache=True, fastmath=True, nogil=True)
def _e_step(
    starts: Ints, words: Ints, counts: Floats, times: Floats, beta: Floats, alpha: float
) -> tuple[Floats, Floats]:
    n_topics = beta.shape[1]
    shares = np.zeros((len(times), n_topics), dtype=np.float32)
    word_counts = np.zeros(beta.shape)
    gamma, theta, pull = np.empty(n_topics), np.empty(n_topics), np.empty(n_topics)
    for document in range(len(times)):
        first, last = starts[document], starts[document + 1]
        if first == last:
            continue
        total = alpha * n_topics + counts[first:last].sum()
        gamma[:] = total / n_topics
        for _ in range(_MOST_ROUNDS):
            for k in range(n_topics):
                theta[k], pull[k] = _exp_digamma(gamma[k]), 0.0
            for i in range(first, last):
                weight = counts[i] / _likelihood(theta, beta, words[i])
                for k in range(n_topics):
                    pull[k] += weight * beta[words[i], k]
            moved = 0.0
            for k in range(n_topics):
                updated = alpha + theta[k] * pull[k]
                moved += abs(updated - gamma[k])
                gamma[k] = updated
            if moved < _TOLERANCE * total:
                break
        for k in range(n_topics):
            shares[document, k] = gamma[k] / total
        for i in range(first, last):
            weight = times[document] * counts[i] / _likelihood(theta, beta, words[i])
            for k in range(n_topics):
                word_counts[words[i], k] += weight * theta[k] * beta[words[i], k]
    return shares, word_counts


@njit(cache=True, fastmath=True, inline="always")
def _likelihood(theta: Floats, beta: Floats, word: int) -> float:
    total = _NEARLY_ZERO
    for k in range(len(theta)):
        total += theta[k] * beta[word, k]
    return total


@njit(cache=True, fastmath=True, inline="always")
def _exp_digamma(x: float) -> float:
    """By the recurrence up to 6, and from there the series, which is good to five digits."""
    steps = 0.0
    while x < 6:
        steps += 1 / x
        x += 1
    return (x - 0.5 + 1 / (24 * (x - 0.5))) * math.exp(-steps)
