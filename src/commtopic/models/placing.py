"""Giving new posts a place among a fitted model's subclusters."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from commtopic.arrays import Floats, Ints, look_up, numbered, unit_rows
from commtopic.batches.slicing import vector_batches
from commtopic.cluster.clustering import Clustering
from commtopic.models.embedder import Embedder
from commtopic.posts.corpus import Corpus


def place_posts(
    corpus: Corpus, embeddings: Any, embedder: Embedder, clustering: Clustering, text_only: bool
) -> Iterator[tuple[Floats, Ints]]:
    """Batches of posts' unit vectors and subclusters. A known text keeps its own."""
    keys = corpus.cleaned["key"]
    known = np.full(len(keys), -1) if text_only else clustering.known.find(keys)
    is_new = (known < 0) & (keys != "").to_numpy()
    embedded = embedder.of_posts(corpus, np.flatnonzero(is_new), embeddings)
    position = numbered(is_new)

    for rows in vector_batches(len(keys)):
        texts, new = known[rows], is_new[rows]
        vectors = np.zeros((len(rows), len(clustering.mean)), dtype=np.float32)
        vectors[texts >= 0] = clustering.vectors[texts[texts >= 0]]
        subclusters = look_up(clustering.of_text, texts)
        if new.any():
            centred = embedded(position[rows[new]]) - clustering.mean
            vectors[new] = unit_rows(centred)
            subclusters[new] = clustering.assign(corpus, rows[new], centred, text_only)
        yield vectors, subclusters
