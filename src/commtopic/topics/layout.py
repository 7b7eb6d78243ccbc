"""From pooled vectors to the few dimensions in which density means something."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import clone

from commtopic.arrays import Floats
from commtopic.embedding.encoders import resolve_device
from commtopic.errors import CommtopicError
from commtopic.progress import stage
from commtopic.topics.compact import main_axes

_NEIGHBOURS = 15
_DIMENSIONS = 5
_EPOCHS = 100
_TEXTS_FOR_AXES = 10_000


def lay_out(vectors: Floats, umap_model: Any, device: str | None, seed: int) -> tuple[Floats, Any]:
    """The texts' coordinates, and the fitted reducer: a copy of the user's, or ours on a CPU."""
    if not np.ptp(vectors, axis=0).max() > 1e-6:
        raise CommtopicError("every text has the same embedding; check how they were made")
    with stage("Reducing dimensions"):
        if umap_model is not None:
            return _with_their_model(vectors, seeded_copy(umap_model, seed))
        start, k = _principal_components(vectors), min(_NEIGHBOURS, len(vectors) - 1)
        if (device := resolve_device(device)).startswith("cuda"):
            return with_torch(vectors, start, k, device, seed), None
        return with_umap_learn(vectors, start, k, seed)


def with_umap_learn(vectors: Floats, start: Floats, k: int, seed: int) -> tuple[Floats, Any]:
    from umap.umap_ import UMAP

    from commtopic.topics.neighbours import nearest_neighbours

    reducer = UMAP(
        n_neighbors=k,
        n_components=start.shape[1],
        min_dist=0.0,
        n_epochs=_EPOCHS,
        init=start,
        precomputed_knn=nearest_neighbours(vectors, k),
        force_approximation_algorithm=True,  # Or it works out small inputs' distances again.
        compatibility_layout=False,
        random_state=seed,
    )
    with _without_umaps_warnings():
        # With the neighbours given, it would only copy the vectors, and hash them.
        return reducer.fit_transform(start), reducer


def with_torch(vectors: Floats, start: Floats, k: int, device: str, seed: int) -> Floats:
    import torch

    from commtopic.topics.torch_layout import lay_out_on_device

    generator = torch.Generator(device).manual_seed(int(seed))
    try:
        points, first = (torch.from_numpy(array).to(device) for array in (vectors, start))
        return lay_out_on_device(points, first, k, generator).cpu().numpy()
    except torch.OutOfMemoryError as error:
        raise CommtopicError(
            f"the GPU has no room for {len(vectors):,} vectors; "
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


def _principal_components(vectors: Floats) -> Floats:
    some = vectors[:: len(vectors) // _TEXTS_FOR_AXES + 1]
    return vectors @ main_axes(some - some.mean(axis=0), _DIMENSIONS)


@contextmanager
def _without_umaps_warnings() -> Iterator[None]:
    """These concern UMAP's own transform and thread count; we use neither."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"precomputed_knn\[2\]|n_jobs value")
        yield
