"""The k-nearest-neighbour graph, and UMAP's reduction of it to 5 dimensions."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from commtopic.arrays import Floats, Ints
from commtopic.cluster.layout import fuzzy_graph, optimise_layout
from commtopic.cluster.neighbours import exact_neighbours, nearest_neighbours
from commtopic.embedding.devices import cpu_if_few, resolve_device
from commtopic.errors import CommtopicError
from commtopic.progress import stage
from commtopic.vectors import main_axes

# Two cores search this many in the second that importing torch takes.
MIN_GPU_VECTORS = 50_000


@dataclass(frozen=True)
class KnnGraph:
    neighbours: Ints
    """Texts × k. Each text is its own first neighbour."""
    distances: Floats


def knn_graph(vectors: Floats, device: str | None, k: int = 20) -> KnnGraph:
    """The nearest neighbours of unit vectors, by cosine distance."""
    k = min(k, len(vectors) - 1)
    device = resolve_device(cpu_if_few(device, len(vectors), MIN_GPU_VECTORS))
    if not device.startswith("cuda"):
        return KnnGraph(*nearest_neighbours(vectors, k))
    import torch

    try:
        return KnnGraph(*exact_neighbours(vectors, k, device))
    except torch.OutOfMemoryError as error:
        raise CommtopicError(
            f"the GPU has no room for {len(vectors):,} vectors; "
            "free it, lower sample_size, or use device='cpu'"
        ) from error


def reducer_input(vectors: Floats, umap_model: Any = None, n_components: int = 5) -> Floats:
    """A copy of what the reducer needs: for our layout, the principal components to start from."""
    return vectors @ main_axes(vectors, n_components) if umap_model is None else vectors.copy()


def reduce_dimensions(
    start: Floats, graph: KnnGraph, umap_model: Any, seed: int
) -> tuple[Floats, Any]:
    """From `reducer_input` to the texts' coordinates, and a fitted copy of the user's reducer."""
    with stage("Reducing dimensions"):
        if umap_model is not None:
            return _with_their_model(start, seeded_copy(umap_model, seed))
        return optimise_layout(fuzzy_graph(graph.neighbours, graph.distances), start, seed), None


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
    from sklearn.base import clone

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
    """With a seed it uses one thread, and says so."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "n_jobs value")
        yield
