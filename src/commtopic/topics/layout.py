"""From pooled vectors to the few dimensions in which density means something."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import clone

from commtopic.arrays import Floats
from commtopic.errors import CommtopicError
from commtopic.progress import stage

_NEIGHBOURS = 15
_DIMENSIONS = 5
_EPOCHS = 100
# Exact search is quadratic. Past this many texts UMAP's approximate search is the quicker.
_MOST_TEXTS_FOR_EXACT_SEARCH = 150_000


def lay_out(vectors: Floats, umap_model: Any, seed: int) -> tuple[Floats, Any]:
    """The texts' coordinates, and the fitted reducer: a copy of the user's, or else our UMAP."""
    if not np.ptp(vectors, axis=0).max() > 1e-6:
        raise CommtopicError("every text has the same embedding; check how they were made")
    reducer = _our_umap(vectors, seed) if umap_model is None else seeded_copy(umap_model, seed)
    with stage("Reducing dimensions"), warnings.catch_warnings(), explained("umap_model", vectors):
        # These concern UMAP's own transform and thread count; we use neither.
        warnings.filterwarnings("ignore", r"precomputed_knn\[2\]|n_jobs value")
        if hasattr(reducer, "fit_transform"):
            return np.asarray(reducer.fit_transform(vectors)), reducer
        reducer.fit(vectors)
        return np.asarray(reducer.transform(vectors)), reducer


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


def _our_umap(vectors: Floats, seed: int) -> Any:
    from umap.umap_ import UMAP

    from commtopic.topics.neighbours import nearest_neighbours

    k = min(_NEIGHBOURS, len(vectors) - 1)
    exact = len(vectors) <= _MOST_TEXTS_FOR_EXACT_SEARCH
    return UMAP(
        n_neighbors=k,
        n_components=min(_DIMENSIONS, vectors.shape[1]),
        metric="cosine",
        min_dist=0.0,
        n_epochs=_EPOCHS,
        init="pca",
        precomputed_knn=nearest_neighbours(vectors, k) if exact else (None, None, None),
        force_approximation_algorithm=True,  # Or it works out small inputs' distances again.
        compatibility_layout=False,
        random_state=seed,
    )
