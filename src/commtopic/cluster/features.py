"""What texts are clustered on: centred embeddings, smoothed over words and neighbours."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from commtopic.arrays import (
    Floats,
    Ints,
    averaging,
    links,
    slices,
    unit_rows,
    vector_batches,
)
from commtopic.cluster.reduction import KnnGraph
from commtopic.embedding.regression import shared_words
from commtopic.errors import CommtopicError
from commtopic.execution.threads import map_in_threads

# The length of a thread's mean, beside that of a text's own embedding.
THREAD_WEIGHT = 2.0


@dataclass(frozen=True)
class CentredEmbeddings:
    """Gives the vectors of any of a corpus's distinct texts, without ever holding them all."""

    embeddings: Callable[[Ints], Floats]
    mean: Floats
    threads: sparse.csr_array
    """Texts × threads."""
    thread_means: Floats

    def __call__(self, texts: Ints) -> Floats:
        return self.embeddings(texts) - self.mean

    def with_threads(self, texts: Ints, centred: Floats) -> Floats:
        """These texts' unit vectors, each drawn towards the others of its thread."""
        threads = self.threads[texts]
        if not threads.nnz:
            return unit_rows(centred)
        means = threads[:, threads.indices] @ self.thread_means[threads.indices].astype(np.float32)
        return unit_rows(centred + THREAD_WEIGHT * means)

    def to_cluster(self, sample: Ints, stretch: Floats | None) -> Floats:
        """The sample's unit vectors, with their threads, times the matrix `stretch` if any."""
        vectors = np.empty((len(sample), len(self.mean)), dtype=np.float32)

        def fill(batch: Ints) -> None:
            part = self.with_threads(sample[batch], self(sample[batch]))
            vectors[batch] = part if stretch is None else unit_rows(part @ stretch)

        list(map_in_threads(fill, vector_batches(len(sample))))
        return vectors


def centre(
    embeddings: Callable[[Ints], Floats], sample: Ints, threads: sparse.csr_array
) -> CentredEmbeddings:
    """Centre the embeddings on the sample's mean. `threads` is threads × texts."""
    first, total, varies = embeddings(sample[:1]), 0.0, False
    for vectors in (embeddings(sample[batch]) for batch in vector_batches(len(sample))):
        total += vectors.sum(axis=0, dtype=np.float64)
        varies = varies or abs(vectors - first).max() > 1e-6
    if not varies:
        raise CommtopicError("every text has the same embedding; check how they were made")
    mean = np.divide(total, len(sample)).astype(np.float32)
    thread_means = np.zeros((threads.shape[0], len(mean)), dtype=np.float16)
    for batch in vector_batches(threads.shape[0]):
        members = averaging(threads[batch])
        texts = np.unique(members.indices)
        thread_means[batch] = members[:, texts] @ (embeddings(texts) - mean)
    return CentredEmbeddings(embeddings, mean, threads.T.tocsr(), thread_means)


def smooth_over_words(
    vectors: Floats, counts: sparse.csr_array, weight: float = 0.5, prior_texts: float = 3
) -> Floats:
    """Add to each unit vector what its words mean in this collection.

    A word's vector is the mean of the texts that use it, so a name or a tag that the encoder has
    never seen still joins the texts of one story. A text's words are weighted by IDF.
    """
    has_word = counts[:, shared_words(counts)].sign()
    idf = np.log(len(vectors) / has_word.sum(axis=0)).astype(np.float32)
    into_words = sparse.diags_array(idf) @ averaging(has_word.T.tocsr(), prior_texts)
    smoothed = np.empty_like(vectors)
    _by_columns(lambda columns: has_word @ (into_words @ columns), vectors, out=smoothed)
    for batch in vector_batches(len(vectors)):
        smoothed[batch] = unit_rows(vectors[batch] + weight * unit_rows(smoothed[batch]))
    return smoothed


def smooth_over_neighbours(vectors: Floats, graph: KnnGraph, n_steps: int = 8) -> None:
    """Overwrite each vector with its neighbours' mean, several times, and scale it to length 1.

    Texts that are joined by chains of neighbours end up close. Unlike UMAP's coordinates, the
    distances between far groups keep their meaning, and do not depend on a seed.
    """
    n_texts, others = len(vectors), graph.neighbours[:, 1:]
    edges = links(np.arange(n_texts).repeat(others.shape[1]), others.ravel(), (n_texts, n_texts))
    step = averaging(edges + edges.T)

    def smooth(columns: Floats) -> Floats:
        for _ in range(n_steps):
            columns = step @ columns
        return columns

    _by_columns(smooth, vectors, out=vectors)
    for batch in vector_batches(n_texts):
        vectors[batch] = unit_rows(vectors[batch])


def _by_columns(
    work: Callable[[Floats], Floats], vectors: Floats, out: Floats, width: int = 32
) -> None:
    """Apply a sparse product to a few columns at a time, which stay in the processor's cache."""

    def fill(block: slice) -> None:
        out[:, block] = work(vectors[:, block])

    list(map_in_threads(fill, slices(vectors.shape[1], width)))
