"""From vectors to subclusters, and the rule that places a text in one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import make_blobs

from commtopic.arrays import links, unit_rows
from commtopic.cluster.assignment import Assigner, Cutoffs, Matches
from commtopic.cluster.features import smooth_over_neighbours, smooth_over_words
from commtopic.cluster.reduction import knn_graph
from commtopic.cluster.sample import has_structure
from commtopic.cluster.subclusters import Subclusters, assign_noise, split_clusters
from commtopic.text.words import WordCounts

seeds = st.integers(0, 10_000)


def within(vectors, groups):
    """The cosines of the vectors that share a group."""
    return (vectors @ vectors.T)[np.equal.outer(groups, groups) ^ np.eye(len(groups), dtype=bool)]


def test_a_shared_word_draws_texts_together():
    vectors = unit_rows(np.random.default_rng(0).normal(size=(200, 64)).astype(np.float32))
    words = np.arange(200) % 10
    smoothed = smooth_over_words(vectors, links(np.arange(200), words, (200, 10)))
    assert within(smoothed, words).mean() > within(vectors, words).mean() + 0.25


def test_smoothing_over_neighbours_tightens_groups_and_keeps_them_apart():
    points, groups = make_blobs(300, n_features=32, centers=3, cluster_std=6, random_state=0)
    vectors = unit_rows(points - points.mean(axis=0)).astype(np.float32)
    smoothed = vectors.copy()
    smooth_over_neighbours(smoothed, knn_graph(vectors, "cpu"))
    assert within(vectors, groups).mean() < 0.6 < 0.99 < within(smoothed, groups).mean()
    assert (smoothed[groups == 0] @ smoothed[groups == 1].T).max() < 0


def test_context_decides_for_noise_only_where_the_text_does_not():
    clusters = np.array([0, 0, 1, 1, -1, -1])
    vectors = unit_rows(np.array([[1, 0], [1, 0], [0, 1], [0, 1], [1, 0.9], [1, 0.1]]))
    crowds = np.eye(2)[[0, 0, 1, 1, 1, 1]]
    assert assign_noise(clusters, vectors, crowds)[4:].tolist() == [1, 0]
    assert assign_noise(clusters, vectors, crowds[:, :0])[4:].tolist() == [0, 0]


@given(seeds, st.integers(1, 60))
def test_a_subcluster_lies_in_one_cluster_and_one_crowd_and_there_are_enough(seed, min_count):
    rng = np.random.default_rng(seed)
    clusters, crowds = rng.integers(3, size=(2, 300))
    vectors = rng.normal(size=(300, 4))
    parts = split_clusters(clusters, vectors, np.eye(3)[crowds], np.eye(3), min_count, seed)
    assert len({*zip(parts, clusters, crowds, strict=True)}) == parts.max() + 1 >= min_count


@pytest.fixture
def assigner():
    """Two subclusters, each with a direction, a word and a crowd of its own."""
    words = WordCounts(["ferry", "oven"], ["ferry", "oven"], sparse.csr_array(5000 * np.eye(2)))
    parts = Subclusters(np.arange(2), np.ones(2), np.eye(2, 3), np.eye(2, 3), np.eye(2), words)
    return Assigner.of(parts, mean=np.zeros(3))


@pytest.mark.parametrize(
    ("embedding", "words", "crowds", "expected"),
    [
        ([1, 0.95, 0], [0, 0], [0, 0], 0),
        ([1, 0.95, 0], [0, 1], [0, 0], 1),
        ([1, 0.95, 0], [0, 0], [0, 1], 1),
        ([1, 0.2, 0], [0, 0], [0, 1], 0),
        ([0.1, 0, 1], [1, 0], [1, 0], -1),
    ],
    ids=["embedding", "words", "context", "subject over context", "nothing fits"],
)
def test_what_places_a_text(assigner, embedding, words, crowds, expected):
    vectors = unit_rows(np.array([embedding]))
    matches = assigner.match(vectors, vectors, sparse.csr_array([words]), np.array([crowds]))
    assert Cutoffs(0.3, 0.5, 1).apply(matches).tolist() == [expected]


@pytest.mark.parametrize("n_words", [0.0, 5.0])
@pytest.mark.parametrize("n_misfits", [0, 3, 12])
def test_no_topic_is_no_quota(n_misfits, n_words):
    fits = np.append(np.full(n_misfits, 0.1), np.linspace(0.5, 0.9, 100 - n_misfits))
    matches = Matches(np.zeros(100, int), fits, np.full(100, n_words))
    assert (Cutoffs.of([matches]).apply(matches) == -1).sum() == n_misfits


@pytest.mark.parametrize("n_words", [60, 500, 20_000])
def test_words_have_structure_only_if_they_go_together(n_words):
    rng, texts = np.random.default_rng(0), np.arange(600).repeat(8)
    frequencies = 1 / np.arange(1, n_words + 1)
    words = rng.choice(n_words, len(texts), p=frequencies / frequencies.sum())
    for subjects, expected in [(0, False), (texts % 6, True)]:
        cells = texts, words + n_words * subjects
        counts = sparse.csr_array((np.ones(len(texts)), cells), (600, 6 * n_words))
        assert has_structure(counts, seed=0) == expected
