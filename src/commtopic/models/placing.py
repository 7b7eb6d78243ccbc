"""Giving new posts a place among a fitted model's clusters."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from commtopic.arrays import Floats, Ints, look_up, numbered
from commtopic.batches.slicing import vector_batches
from commtopic.models.embedder import Embedder
from commtopic.posts.corpus import Corpus
from commtopic.topics.clustering import Clustering
from commtopic.topics.context import Context


def place_posts(
    corpus: Corpus,
    embeddings: Any,
    embedder: Embedder,
    context: Context,
    clustering: Clustering,
    text_only: bool,
) -> Iterator[tuple[Floats, Ints]]:
    """Batches of posts' pooled vectors and clusters: a known text's own, or else the nearest."""
    keys = corpus.cleaned["key"]
    known = np.full(len(keys), -1) if text_only else clustering.known.find(keys)
    is_new = (known < 0) & (keys != "").to_numpy()
    own, place = embedder.of_posts(corpus, np.flatnonzero(is_new), embeddings), numbered(is_new)

    for rows in vector_batches(len(keys)):
        texts, new = known[rows], is_new[rows]
        vectors = np.zeros((len(rows), len(context.mean)), dtype=np.float32)
        vectors[texts >= 0] = clustering.vectors[texts[texts >= 0]]
        clusters = look_up(clustering.of_text, texts)
        if new.any():
            centred = own(place[rows[new]]) - context.mean
            vectors[new] = placed = context.place(corpus, rows[new], centred, text_only)
            clusters[new] = clustering.assign(centred, placed)
        yield vectors, clusters
