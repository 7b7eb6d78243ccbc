"""The k-nearest-neighbour graph, and UMAP's reduction of it to 5 dimensions."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from commtopic.arrays import Floats, Ints
from commtopic.embedding.devices import resolve_device
from commtopic.errors import CommtopicError
from commtopic.progress import stage
from commtopic.vectors import main_axes


@dataclass(frozen=True)
class KnnGraph:
    neighbours: Ints
    """Texts × k. Each text is its own first neighbour."""
    distances: Floats


def knn_graph(vectors: Floats, device: str | None, k: int = 20) -> KnnGraph:
    """The nearest neighbours of unit vectors, by cosine distance."""
    k, device = min(k, len(vectors) - 1), resolve_device(device)
    if not device.startswith("cuda"):
        from commtopic.cluster.neighbours import nearest_neighbours

        return KnnGraph(*nearest_neighbours(vectors, k))
    import torch

    from commtopic.cluster import torch_umap

    with stage("Finding neighbours"), _gpu_memory_explained(len(vectors)):
        neighbours, distances = torch_umap.nearest_neighbours(
            torch.from_numpy(vectors).to(device), k
        )
    return KnnGraph(neighbours.cpu().numpy(), distances.cpu().numpy())


def reduce_dimensions(
    vectors: Floats,
    graph: KnnGraph,
    umap_model: Any,
    device: str | None,
    seed: int,
    n_components: int = 5,
) -> tuple[Floats, Any]:
    """The texts' coordinates, and the fitted reducer: a copy of the user's, or ours on a CPU."""
    with stage("Reducing dimensions"):
        if umap_model is not None:
            return _with_their_model(vectors, seeded_copy(umap_model, seed))
        start = vectors @ main_axes(vectors, n_components)
        if (device := resolve_device(device)).startswith("cuda"):
            return with_torch(graph, start, device, seed), None
        return with_umap_learn(graph, start, seed)


def with_umap_learn(
    graph: KnnGraph, start: Floats, seed: int, n_epochs: int = 100
) -> tuple[Floats, Any]:
    from umap.umap_ import UMAP

    reducer = UMAP(
        n_neighbors=graph.neighbours.shape[1],
        n_components=start.shape[1],
        min_dist=0.0,
        n_epochs=n_epochs,
        init=start,
        precomputed_knn=(graph.neighbours.copy(), graph.distances.copy()),  # It writes to them.
        force_approximation_algorithm=True,  # Or it works out small inputs' distances again.
        compatibility_layout=False,
        random_state=seed,
    )
    with _without_umaps_warnings():
        # With the neighbours given, it would only copy the vectors, and hash them.
        return reducer.fit_transform(start), reducer


def with_torch(graph: KnnGraph, start: Floats, device: str, seed: int) -> Floats:
    import torch

    from commtopic.cluster.torch_umap import optimise_layout

    rng = torch.Generator(device).manual_seed(int(seed))
    with _gpu_memory_explained(len(start)):
        neighbours, distances, points = (
            torch.from_numpy(a).to(device) for a in (graph.neighbours, graph.distances, start)
        )
        return optimise_layout(neighbours.long(), distances, points, rng).cpu().numpy()


@contextmanager
def _gpu_memory_explained(n_texts: int) -> Iterator[None]:
    import torch

    try:
        yield
    except torch.OutOfMemoryError as error:
        raise CommtopicError(
            f"the GPU has no room for {n_texts:,} vectors; "
            "free it, lower sample_size, or use device='cpu'"
        ) from error


@contextmanager
def explained(setting: str, points: Floats) -> Iterator[None]:
    """A model's own complaint makes sense only once one knows that it saw no copies."""
    try:
        yield
    except (ValueError, AttributeError) as error:
        raise CommtopicError(
            f"{setting} failed on the {len(points):,} distinct texts ({error}); check its settings"
        ) from error


def seeded_copy(model: Any, seed: int) -> Any:
    """An unfitted copy of the user's model, with our seed where it has none of its own."""
    model = clone(model, safe=False)
    if getattr(model, "random_state", seed) is None:
        model.random_state = seed
    return model


def _with_their_model(vectors: Floats, reducer: Any) -> tuple[Floats, Any]:
    with _without_umaps_warnings(), explained("umap_model", vectors):
        if hasattr(reducer, "fit_transform"):
            return np.asarray(reducer.fit_transform(vectors)), reducer
        reducer.fit(vectors)
        return np.asarray(reducer.transform(vectors)), reducer


@contextmanager
def _without_umaps_warnings() -> Iterator[None]:
    """These concern UMAP's own transform and thread count; we use neither."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"precomputed_knn\[2\]|n_jobs value")
        yield
