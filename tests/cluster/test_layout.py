"""Neighbours and layout, beside umap-learn's. The GPU's search runs on the CPU as well."""

import numpy as np
import pytest
import torch
from sklearn.datasets import make_blobs
from sklearn.manifold import trustworthiness
from sklearn.metrics import adjusted_rand_score
from umap.umap_ import UMAP, fuzzy_simplicial_set

from commtopic import CommtopicError
from commtopic.arrays import unit_rows
from commtopic.cluster import neighbours
from commtopic.cluster.density import find_clusters
from commtopic.cluster.layout import fuzzy_graph
from commtopic.cluster.neighbours import exact_neighbours, nearest_neighbours
from commtopic.cluster.reduction import knn_graph, reduce_dimensions, reducer_input
from commtopic.embedding.devices import in_batches_that_fit

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.fixture(scope="module")
def blobs():
    points, labels = make_blobs(900, n_features=24, centers=9, cluster_std=4, random_state=0)
    return unit_rows(points).astype(np.float32), labels


@pytest.mark.parametrize("device", DEVICES)
def test_the_two_searches_agree_on_a_small_collection(device, blobs, monkeypatch):
    monkeypatch.setattr(neighbours, "GPU_BATCH_SIZE", 256)
    monkeypatch.setattr(neighbours, "TILE_SIZE", 100)
    exact, nearby = exact_neighbours(blobs[0], 15, device), nearest_neighbours(blobs[0], 15)
    assert (exact[0] == nearby[0]).mean() > 0.999
    assert np.allclose(exact[1], nearby[1], atol=1e-5)


def test_a_text_heads_its_own_neighbours_among_equal_vectors(blobs):
    found, distances = nearest_neighbours(blobs[0][:3].repeat(400, axis=0), 15)
    assert found[:, 0].tolist() == list(range(1200))
    assert (found // 400 == found[:, :1] // 400).all()
    assert distances.max() < 1e-5


def test_the_graph_is_umap_learns(blobs):
    found = nearest_neighbours(blobs[0], 15)
    theirs = fuzzy_simplicial_set(blobs[0], 15, None, "cosine", {}, *found)[0]
    assert abs(fuzzy_graph(*found) - theirs).sum() < 0.002 * theirs.sum()


@pytest.mark.slow
def test_the_layout_is_as_good_as_umap_learns_and_repeats(blobs):
    vectors, labels = blobs
    graph = knn_graph(vectors, "cpu")
    start = reducer_input(vectors)
    ours, again = (reduce_dimensions(start, graph, None, np.int64(0))[0] for _ in range(2))
    reducer = UMAP(20, 5, min_dist=0, random_state=0, n_jobs=1, compatibility_layout=False)
    theirs = reducer.fit_transform(vectors)
    assert np.array_equal(ours, again)
    assert trustworthiness(vectors, ours) > trustworthiness(vectors, theirs) - 0.01
    assert adjusted_rand_score(labels, find_clusters(ours, 30, None, 0)[0].of_text) > 0.95


def test_batches_halve_until_a_small_card_has_room():
    def on_a_card_for(most):
        def work(size):
            if size > most:
                raise torch.OutOfMemoryError
            return size

        return work

    assert in_batches_that_fit(on_a_card_for(100), 1024) == 64
    with pytest.raises(CommtopicError, match="device='cpu'"):
        in_batches_that_fit(on_a_card_for(0), 1024)
