"""The layout that a GPU runs. Here it runs on the CPU, and on a GPU as well where there is one."""

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.manifold import trustworthiness
from sklearn.metrics import adjusted_rand_score
from umap.umap_ import fuzzy_simplicial_set

from commtopic import CommtopicError
from commtopic.arrays import unit_rows
from commtopic.cluster import torch_umap
from commtopic.cluster.density import find_clusters
from commtopic.cluster.neighbours import nearest_neighbours
from commtopic.cluster.reduction import knn_graph, with_torch, with_umap_learn
from commtopic.embedding.devices import in_batches_that_fit

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.fixture(scope="module")
def blobs():
    points, labels = make_blobs(900, n_features=24, centers=9, cluster_std=4, random_state=0)
    return unit_rows(points).astype(np.float32), labels


@pytest.mark.parametrize("device", DEVICES)
def test_the_graph_is_umap_learns(device, blobs, monkeypatch):
    monkeypatch.setattr(torch_umap, "BATCH_SIZE", 256)
    vectors, _ = blobs
    neighbours, distances = torch_umap.nearest_neighbours(torch.tensor(vectors).to(device), 15)
    on_cpu = nearest_neighbours(vectors, 15)
    assert np.allclose(distances.cpu(), on_cpu[1], atol=1e-5)

    memberships = torch_umap._memberships(distances[:, 1:])
    heads, tails, weights = (
        t.cpu().numpy() for t in torch_umap._symmetric(neighbours[:, 1:], memberships)
    )
    theirs = fuzzy_simplicial_set(vectors, 15, None, "cosine", {}, *on_cpu)[0]
    assert abs(sparse.csr_array((weights, (heads, tails))) - theirs).sum() < 0.002 * theirs.sum()


@pytest.mark.parametrize("device", DEVICES)
def test_the_layout_is_as_good_as_umap_learns_and_repeats(device, blobs):
    vectors, labels = blobs
    graph = knn_graph(vectors, device)
    ours, again = (with_torch(graph, vectors[:, :5], device, np.int64(0)) for _ in range(2))
    theirs, _ = with_umap_learn(graph, vectors[:, :5].copy(), seed=0)
    assert np.array_equal(ours, again)
    assert trustworthiness(vectors, ours) > trustworthiness(vectors, theirs) - 0.01
    assert adjusted_rand_score(labels, find_clusters(ours, 30, None, 0)[0].of_text) > 0.95


def test_nothing_is_read_back_from_the_device_or_made_off_it(monkeypatch):
    """A tensor on the meta device has no values to read, and mixes with no other device's."""
    monkeypatch.setattr(torch_umap, "N_STEPS", 2)
    vectors, start = torch.empty(100, 8, device="meta"), torch.empty(100, 5, device="meta")
    layout = torch_umap.optimise_layout(*torch_umap.nearest_neighbours(vectors, 15), start, None)
    assert (layout.device.type, layout.shape) == ("meta", (100, 5))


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
