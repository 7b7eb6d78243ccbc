"""The threshold, Ward's method, and grouping to a number of topics."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_similarity

from commtopic.cluster.subclusters import Subclusters
from commtopic.text.words import WordCounts
from commtopic.topics.ctfidf import c_tf_idf
from commtopic.topics.merging import Groups, group_to_count, word_merger
from commtopic.vectors import ward_groups, ward_merges

seeds = st.integers(0, 10_000)


def random_counts(seed, n_rows):
    rng = np.random.default_rng(seed)
    rates = rng.gamma(0.3, 5, (4, 60))[rng.integers(4, size=n_rows)] * rng.gamma(1, 1, (n_rows, 60))
    return sparse.csr_array(rng.poisson(rates) + np.eye(n_rows, 60), dtype=np.float32)


@given(seeds, st.floats(0.05, 0.95))
def test_clusters_merge_just_where_every_two_are_above_the_threshold(seed, threshold):
    counts = random_counts(seed, 25)
    groups, cosines = word_merger(counts)(threshold), cosine_similarity(c_tf_idf(counts))
    for one, other in np.ndindex(groups.max() + 1, groups.max() + 1):
        assert (cosines[groups == one][:, groups == other].min() > threshold) == (one == other)


def test_a_chain_of_overlapping_clusters_does_not_become_one_topic():
    chain = sparse.csr_array(sum(np.eye(12, 15, k) for k in range(4)))
    assert np.bincount(word_merger(chain)(0.3)).max() <= 3


@given(seeds)
def test_weighted_ward_is_scipys_on_repeated_points(seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(19, 3)), rng.integers(1, 4, size=19)
    heights = [(2 * cost) ** 0.5 for *_, cost in ward_merges(points, weights)]
    assert np.allclose(heights, linkage(points.repeat(weights, axis=0), "ward")[-18:, 2])


def test_ward_finds_the_groups_and_invents_none():
    points, truth = make_blobs(40, centers=4, cluster_std=0.2, random_state=0)
    assert adjusted_rand_score(truth, ward_groups(points, np.ones(40), 4)) == 1
    assert ward_groups(points, np.ones(40), 99).tolist() == list(range(40))


@given(seeds, st.integers(1, 30), st.sampled_from([0, 12]))
def test_any_number_of_topics_can_be_had_and_a_merged_one_stays_whole(seed, n_topics, n_crowds):
    rng, clusters = np.random.default_rng(seed), np.arange(36) // 4
    vectors, words = rng.normal(size=(36, 5)), WordCounts([], [], random_counts(seed, 36))
    crowds = np.eye(12)[np.arange(36) % 12, :n_crowds]
    subclusters = Subclusters(clusters, np.ones(36), vectors, vectors, crowds, words)
    groups = Groups.by_threshold(subclusters, None).with_fixed(clusters, clusters == 0)
    topics = group_to_count(subclusters, rng.normal(size=(n_crowds, 3)), groups, n_topics)
    assert np.unique(topics).tolist() == list(range(n_topics))
    assert len(set(topics[:4])) == 1
