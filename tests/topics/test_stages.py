import numpy as np
import pandas as pd
import pytest
from hdbscan import HDBSCAN
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import make_blobs

from commtopic.arrays import unit_rows
from commtopic.cluster.assignment import topic_probabilities
from commtopic.cluster.density import find_clusters
from commtopic.cluster.neighbours import nearest_neighbours
from commtopic.topics.ctfidf import c_tf_idf, topic_name
from commtopic.topics.trends import periods, trend_of

seeds = st.integers(0, 10_000)


def random_counts(seed, n_rows):
    rng = np.random.default_rng(seed)
    rates = rng.gamma(0.3, 5, (4, 60))[rng.integers(4, size=n_rows)] * rng.gamma(1, 1, (n_rows, 60))
    return sparse.csr_array(rng.poisson(rates) + np.eye(n_rows, 60), dtype=np.float32)


@pytest.mark.parametrize("n", [16, 1025, 2500])
def test_neighbours_are_exact(n):
    vectors = unit_rows(np.random.default_rng(n).normal(size=(n, 8)).astype(np.float32))
    neighbours, distances = nearest_neighbours(vectors, 15)
    every = 1 - vectors @ vectors.T
    assert neighbours[:, 0].tolist() == list(range(n))
    assert np.allclose(distances, np.sort(every, axis=1)[:, :15], atol=1e-5)
    assert np.allclose(distances, np.take_along_axis(every, neighbours, axis=1), atol=1e-5)


def test_among_many_texts_nearly_every_neighbour_is_found():
    points, _ = make_blobs(20_000, n_features=32, centers=40, cluster_std=5, random_state=0)
    vectors = unit_rows(points).astype(np.float32)
    exact = np.argsort(-vectors[::100] @ vectors.T, axis=1)[:, :15]
    found = nearest_neighbours(vectors, 15)[0][::100]
    assert (found[:, :, None] == exact[:, None]).any(axis=2).mean() > 0.95


def test_texts_with_one_vector_still_get_all_their_neighbours():
    vectors = np.eye(8, dtype=np.float32)[np.r_[np.zeros(9000, int), 1:8]]
    neighbours, distances = nearest_neighbours(vectors, 15)
    assert neighbours[:, 0].tolist() == list(range(len(vectors)))
    assert neighbours.min() >= 0
    assert np.isfinite(distances).all()


@pytest.mark.parametrize(
    "model", [None, HDBSCAN(10, 1), HDBSCAN(8, cluster_selection_method="leaf")]
)
@pytest.mark.parametrize("seed", range(3))
def test_exemplars_are_the_hdbscan_packages_own(seed, model):
    points, _ = make_blobs(600, centers=6, cluster_std=1.2, random_state=seed)
    clusters, fitted = find_clusters(points, 12, model, seed)
    assert len(fitted.exemplars_) == clusters.of_text.max() + 1 > 1
    for cluster, theirs in enumerate(fitted.exemplars_):
        ours = points[clusters.exemplar & (clusters.of_text == cluster)]
        assert set(map(tuple, ours)) == set(map(tuple, theirs))


def test_c_tf_idf_is_bertopics():
    from bertopic.vectorizers import ClassTfidfTransformer

    counts = random_counts(0, 12)
    counts = counts[:, counts.sum(axis=0) > 0]
    theirs = ClassTfidfTransformer().fit_transform(sparse.csr_matrix(counts, dtype=np.float64))
    assert np.allclose(c_tf_idf(counts).toarray(), theirs.toarray(), rtol=1e-12)


@given(seeds)
def test_probabilities_peak_at_the_assigned_topic(seed):
    rng = np.random.default_rng(seed)
    topics = rng.integers(-1, 4, size=30)
    shares = topic_probabilities(
        unit_rows(rng.normal(size=(30, 5))), rng.normal(size=(4, 5)), topics
    )
    assert np.array_equal(shares.argmax(axis=1)[topics >= 0], topics[topics >= 0])
    assert np.allclose(shares.sum(axis=1), topics >= 0)


def test_a_name_repeats_no_variant_of_a_word():
    words = ["#Genes", "gene", "#agm19", "#agm2019", "study", "studies", "gene study", "$T", "cell"]
    assert topic_name(3, [(word, 1.0) for word in words]) == "3_#Genes_#agm19_study_$T"


def test_a_trend_needs_more_than_a_handful_of_texts():
    before, now = np.array([0, 0, 20, 100, 2, 500]), np.array([40, 3, 80, 30, 6, 480])
    assert trend_of(before, now) == ["new", "steady", "rising", "fading", "steady", "steady"]


def test_periods_are_equal_spans_named_by_their_start():
    assert periods([0, 4, 5, 10], 2, None).tolist() == [0, 0, 5, 5]
    assert periods(["02/01/2024"], None, "%d/%m/%Y")[0] == pd.Timestamp("2024-01-02")
    with pytest.raises(ValueError, match="datetime_format"):
        periods(["02/01/2024"], None, None)
