"""Everything that `fit` settles. Topics are merged from it, and it never changes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import Floats, Ints, grouping, look_up
from commtopic.posts.corpus import Corpus
from commtopic.posts.distinct import find_fingerprints, fingerprints
from commtopic.posts.words import WordCounts
from commtopic.topics.assignment import Centres, find_centres
from commtopic.topics.clusters import Clusters
from commtopic.topics.merging import largest_first, merge_by_words, merge_to_count
from commtopic.topics.representatives import Quotes, rank_quotes


@dataclass(frozen=True)
class Clustering:
    text_of_post: Ints
    of_text: Ints
    """Each distinct text's cluster, or -1."""
    vectors: Floats
    """Each distinct text's pooled vector."""
    keys: Ints
    """The sorted fingerprints of the texts, and of their cut versions."""
    text_of_key: Ints
    centres: Centres
    sums: Floats
    """Each cluster's weighted sum of vectors."""
    weights: Floats
    counts: sparse.csr_array
    """Clusters × words."""
    words: list[str]
    quotes: Quotes

    @property
    def of_post(self) -> Ints:
        return look_up(self.of_text, self.text_of_post)

    def merge(self, threshold: float | None, nr_topics: int | None) -> Ints:
        """Each cluster's topic: merged by words down to the threshold, then down to a number."""
        similar = merge_by_words(self.counts, threshold)
        merged = grouping(similar, similar.max() + 1)
        topics = merge_to_count(merged @ self.sums, merged @ self.weights, nr_topics)[similar]
        return largest_first(topics, np.bincount(self.of_post + 1)[1:])

    def assign(self, vectors: Floats, keys: Iterable[str] | None) -> Ints:
        """New texts' clusters: the nearest, unless the text is known by its key."""
        nearest = self.centres.assign(vectors)
        if keys is None:
            return nearest
        texts = look_up(self.text_of_key, find_fingerprints(self.keys, fingerprints(keys)))
        return np.where(texts >= 0, self.of_text[texts], nearest)


def gather_clusters(
    corpus: Corpus, vectors: Floats, cores: Clusters, words: WordCounts
) -> Clustering:
    """Give the noise to the nearest clusters, then sum up each cluster."""
    texts = corpus.texts
    centres = find_centres(vectors, cores.of_text, texts.copies)
    of_text = np.where(cores.of_text >= 0, cores.of_text, centres.assign(vectors))
    n_clusters = len(centres.vectors)
    # A much-retweeted text should count for more than one, but not for a topic by itself.
    weighted = grouping(of_text, n_clusters, np.sqrt(texts.copies))
    closeness = np.einsum("ij,ij->i", vectors, centres.vectors[of_text])

    spellings = pl.DataFrame({"key": corpus.cleaned["key"], "text": texts.of_post}).unique()
    keys, order = np.unique(fingerprints(spellings["key"]), return_index=True)
    return Clustering(
        text_of_post=texts.of_post,
        of_text=of_text,
        vectors=vectors,
        keys=keys,
        text_of_key=spellings["text"].to_numpy()[order],
        centres=centres,
        sums=weighted @ vectors,
        weights=weighted.sum(axis=1),
        counts=grouping(of_text, n_clusters) @ words.counts,
        words=words.words,
        quotes=rank_quotes(corpus, of_text, closeness, cores.exemplar),
    )
