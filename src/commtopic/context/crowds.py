"""Crowds: clusters of texts that have like neighbourhoods, such as the people at one event.

A crowd is kept only if it passes a test on held-out words. Opposed camps fail it: they retweet
apart, but post on the same subjects, so a camp says little about what a post of its is about.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from commtopic.arrays import Bools, Floats, Ints, group_sums, grouping, unit_rows, without_gaps
from commtopic.batches.slicing import column_blocks, vector_batches
from commtopic.context.held_out import held_out_gain
from commtopic.context.neighbourhoods import Neighbourhoods
from commtopic.kmeans import k_means
from commtopic.lowrank import main_axes


@dataclass(frozen=True)
class Crowds:
    centres: Floats
    """Crowds × a few dimensions: unit vectors that are near for crowds with like subjects."""
    memberships: Floats
    """Texts × crowds. A row sums to 1, less what belonged to the crowds that failed the test."""

    @classmethod
    def none(cls, n_texts: int) -> Self:
        return cls(np.zeros((0, 0), dtype=np.float32), np.zeros((n_texts, 0), dtype=np.float16))

    def coverage(self, texts: Ints) -> float:
        """The share of these texts that is in some crowd."""
        return float(self.memberships[texts].sum(dtype=np.float64) / len(texts))


def find_crowds(
    neighbourhoods: Neighbourhoods,
    embeddings: Callable[[Ints], Floats],
    sample: Ints,
    counts: sparse.csr_array,
    weights: Floats,
    seed: int,
    *,
    max_crowds: int = 32,
    n_components: int = 48,
    min_coverage: float = 0.2,
) -> Crowds:
    """Cluster the texts' contexts with k-means, and keep the crowds that pass the test.

    Args:
        embeddings: Gives the centred embeddings of any texts.
        sample: The texts to cluster and to test on. Contexts are made from every text.
        counts: The sample's word counts.
        weights: The sample's weights.
        min_coverage: If the crowds that pass hold less of the sample, they may have by chance.
    """
    n_texts = len(neighbourhoods.sources)
    axes = main_axes(embeddings(sample[:: len(sample) // 10_000 + 1]), n_components)
    vectors = np.zeros((n_texts, axes.shape[1]), dtype=np.float16)
    for texts in vector_batches(n_texts):
        vectors[texts] = embeddings(texts) @ axes
    own = unit_rows(vectors[sample].astype(np.float32))
    from_others = _held_out_contexts(neighbourhoods, vectors, sample, seed)
    _replace_by_contexts(neighbourhoods, vectors)

    contexts = unit_rows(vectors[sample].astype(np.float32))
    n_crowds = min(max_crowds, round(len(sample) ** 0.5 / 3))
    crowds = k_means(contexts, n_crowds, seed, weights)
    centres = unit_rows(group_sums(crowds, contexts, weights))
    predicted = np.where(from_others.any(axis=1), (from_others @ centres.T).argmax(axis=1), -1)
    trusted = trusted_crowds(counts, crowds, predicted, k_means(own, n_crowds, seed, weights))
    if trusted[crowds].mean() < min_coverage:
        return Crowds.none(n_texts)

    memberships = np.zeros((n_texts, trusted.sum()), dtype=np.float16)
    for texts in vector_batches(n_texts):
        memberships[texts] = soft_memberships(vectors[texts], centres)[:, trusted]
    return Crowds(centres[trusted], memberships)


def soft_memberships(contexts: Floats, centres: Floats, temperature: float = 0.04) -> Floats:
    """Contexts × crowds: a softmax of the cosines. A row of zeros is in no crowd."""
    cosines = unit_rows(contexts.astype(np.float32)) @ centres.T
    return softmax(cosines / temperature, axis=1) * contexts.any(axis=1, keepdims=True)


def trusted_crowds(
    counts: sparse.csr_array,
    crowds: Ints,
    predicted: Ints,
    subjects: Ints,
    *,
    min_share: float = 0.5,
    n_steps: int = 128,
) -> Bools:
    """Whether each crowd's words can be told from who posts them, half as well as from embeddings.

    One crowd's score is noisy, so crowds that are mistaken for each other share their evidence.
    Unrelated parts of a collection never are, so each part gets its own answer.

    Args:
        counts: Texts × words.
        crowds: Each text's crowd.
        predicted: Its crowd as other people's texts alone suggest it; -1 where there are none.
        subjects: Its cluster by its own embedding, among as many clusters as there are crowds.
    """
    by_crowd = held_out_gain(counts, without_gaps(predicted + 1)) * (predicted >= 0)
    by_subject, n_crowds = held_out_gain(counts, subjects), crowds.max() + 1
    confusion = (grouping(crowds, n_crowds) @ grouping(predicted, n_crowds).T).toarray()
    confusion += confusion.T + np.eye(n_crowds)
    sharing = np.linalg.matrix_power(confusion / confusion.sum(axis=0), n_steps)
    by_crowd, by_subject = (sharing @ group_sums(crowds, gain) for gain in (by_crowd, by_subject))
    return by_crowd > min_share * abs(by_subject)


def _held_out_contexts(
    neighbourhoods: Neighbourhoods, vectors: Floats, sample: Ints, seed: int
) -> Floats:
    """Split the sources in two halves, and give each sampled text its context from the other."""
    sources = neighbourhoods.sources
    half = np.random.default_rng(seed).integers(2, size=sources.max() + 1, dtype=np.int8)[sources]
    contexts = np.zeros((len(sample), vectors.shape[1]), dtype=np.float32)
    for held_out in (0, 1):
        rows = half[sample] == held_out
        for block in column_blocks(vectors):
            seen = vectors[:, block].astype(np.float32) * (half != held_out)[:, None]
            contexts[rows, block] = neighbourhoods.average(seen)[sample[rows]]
    return contexts


def _replace_by_contexts(
    neighbourhoods: Neighbourhoods, vectors: Floats, second_step: float = 0.3
) -> None:
    """A second step reaches the people who posted too little to have much context of their own."""
    for block in column_blocks(vectors):
        near = neighbourhoods.average(vectors[:, block].astype(np.float32))
        vectors[:, block] = near + second_step * neighbourhoods.average(near)
