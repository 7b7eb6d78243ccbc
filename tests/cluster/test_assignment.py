"""The short cuts of the rule that places a text."""

import numpy as np
import pytest
from scipy import sparse

from commtopic.arrays import unit_rows
from commtopic.cluster.assignment import WORD_WEIGHT, Assigner
from commtopic.cluster.subclusters import Subclusters
from commtopic.context.prior import log_prior
from commtopic.text.words import WordCounts


@pytest.fixture
def case():
    """Twelve subclusters in four clusters, and texts near them. Some have telling words."""
    rng, keys = np.random.default_rng(0), list(map(str, range(30)))
    sums, uses = rng.normal(size=(12, 8)), 50 * rng.poisson(0.15, (12, 30))
    words = WordCounts(keys, keys, sparse.csr_array(uses))
    parts = Subclusters(np.arange(12) // 3, np.ones(12), sums, sums, rng.random((12, 3)), words)
    own = rng.integers(12, size=1500)
    vectors = unit_rows(sums[own] + 0.7 * rng.normal(size=(1500, 8))).astype(np.float32)
    counts = sparse.csr_array(rng.poisson(uses[own] / 100 + 0.03).astype(np.float32))
    return Assigner.of(parts, np.zeros(8, "f4")), vectors, counts, rng.dirichlet([1] * 3, 1500)


def test_a_text_goes_to_the_subcluster_with_the_highest_full_score(case):
    assigner, vectors, counts, memberships = case
    word_scores = assigner.word_scores.toarray()
    has_word = (counts.toarray() > 0) & word_scores.any(axis=1)
    weights = has_word / np.sqrt(has_word.sum(axis=1, keepdims=True).clip(1))
    scores = vectors @ assigner.centres.T + log_prior(memberships, assigner.lifts)
    scores += WORD_WEIGHT * weights @ (word_scores + assigner.length_scores)
    matches = assigner.match(vectors, vectors, counts, memberships)
    assert matches.subclusters.tolist() == scores.argmax(axis=1).tolist()


def test_only_a_good_fit_is_ever_understated(case):
    assigner, vectors, *others = case
    exact, quick = (assigner.match(vectors, vectors, *others, good).fits for good in (np.inf, 0.4))
    is_understated = quick < exact - 1e-5
    assert is_understated.any()
    assert (quick[is_understated] >= 0.4).all()
    assert (quick < exact + 1e-5).all()
