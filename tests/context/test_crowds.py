"""Crowds, the test that they must pass, and the prior that they give."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from commtopic.arrays import group_sums, links
from commtopic.context.crowds import _replace_by_contexts, trusted_crowds
from commtopic.context.neighbourhoods import Neighbourhoods
from commtopic.context.prior import crowd_lifts, held_out_gain, log_prior

seeds = st.integers(0, 10_000)


def texts_on(subjects, rng):
    """Six words each, from the twenty of its subject."""
    words = 20 * subjects.repeat(6) + rng.integers(20, size=6 * len(subjects))
    shape = len(subjects), 20 * (subjects.max() + 1)
    return links(np.arange(len(subjects)).repeat(6), words, shape)


@given(seeds)
def test_the_gain_is_that_of_leaving_each_row_out(seed):
    rng = np.random.default_rng(seed)
    counts, groups = rng.poisson(1.0, (12, 8)), np.arange(12) % 3
    expected = []
    for row in range(12):
        others = np.delete(counts, row, axis=0)
        group, overall = others[np.delete(groups, row) == groups[row]].sum(0), others.sum(0)
        known = overall > 0
        ratio = (group / group.sum())[known] / (overall / overall.sum())[known]
        expected.append(counts[row, known] @ np.log(0.3 + 0.7 * ratio))
    assert np.allclose(held_out_gain(sparse.csr_array(counts), groups), expected)


def test_events_are_trusted_and_camps_are_not_in_one_collection():
    """Crowds 0 to 3 each have one subject. Crowds 4 and 5 both post on eight others."""
    rng = np.random.default_rng(0)
    subjects = np.append(rng.integers(4, size=1200), 4 + rng.integers(8, size=1200))
    crowds = np.where(subjects < 4, subjects, 4 + rng.integers(2, size=2400))
    trusted = trusted_crowds(texts_on(subjects, rng), crowds, crowds, subjects)
    assert trusted.tolist() == [True] * 4 + [False] * 2


@pytest.mark.parametrize("evidence", ["none", "wrong"])
def test_a_crowd_that_other_people_cannot_predict_is_not_trusted(evidence):
    rng = np.random.default_rng(0)
    subjects = rng.integers(4, size=1200)
    predicted = np.full(1200, -1) if evidence == "none" else rng.permutation(subjects)
    assert not trusted_crowds(texts_on(subjects, rng), subjects, predicted, subjects).any()


@given(seeds)
def test_a_lift_is_a_groups_share_of_a_crowd_over_its_share_of_all(seed):
    crowds, groups = np.random.default_rng(seed).integers(3, size=(2, 200))
    lifts = crowd_lifts(group_sums(groups, np.eye(3)[crowds]), np.bincount(groups))
    assert np.isclose(1 + lifts[1, 2], (groups[crowds == 1] == 2).mean() / (groups == 2).mean())


def test_the_prior_is_bounded_and_silent_on_what_is_in_no_crowd():
    lifts = crowd_lifts(np.array([[1.0, 0], [0, 999], [0, 0]]), np.array([1.0, 999, 50]))
    prior = log_prior(np.array([[1.0, 0], [0, 0]]), lifts, strength=1, max_lift=4)
    assert np.allclose(prior, [[np.log(4), -np.log(4), 0], [0, 0, 0]])


def test_contexts_are_two_steps_of_means_and_held_out_ones_come_from_the_other_half():
    rng = np.random.default_rng(0)
    posted = links(rng.integers(60, size=150), rng.integers(9, size=150), (60, 9))
    mixing, into_texts = (sparse.csr_array(rng.random(shape, "f4")) for shape in [(5, 9), (60, 5)])
    around, sources = (into_texts @ mixing @ posted.T).toarray() / 100, np.arange(60) // 3
    vectors, sample = rng.normal(size=(60, 20)).astype(np.float32), np.arange(0, 60, 2)
    half = np.random.default_rng(1).integers(2, size=20, dtype=np.int8)[sources]
    from_others = (around * (half[:, None] != half)) @ vectors
    contexts = around @ vectors + 0.3 * around @ around @ vectors

    neighbourhoods = Neighbourhoods(posted, mixing / 100, into_texts, sources)
    held_out = _replace_by_contexts(neighbourhoods, vectors, sample, seed=1)
    assert np.allclose(held_out, from_others[sample], atol=1e-5)
    assert np.allclose(vectors, contexts, atol=1e-5)
