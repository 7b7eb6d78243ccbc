"""Everything that `fit` settles. Topics are merged from it, and a cluster never changes."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from commtopic.arrays import Floats, Ints, group_sizes, grouping, look_up, row_dots, unit_rows
from commtopic.batches.running import map_batches
from commtopic.batches.slicing import vector_batches
from commtopic.posts.corpus import Corpus
from commtopic.posts.known import KnownTexts
from commtopic.posts.words import WordCounts
from commtopic.progress import stage
from commtopic.topics.assignment import Centres, nearest_centres
from commtopic.topics.clusters import Clusters
from commtopic.topics.compact import Compact
from commtopic.topics.merging import largest_first, merge_to_count
from commtopic.topics.pooled import Pooled
from commtopic.topics.representatives import Quotes, rank_quotes

# `update` looks for new subjects among texts that fit worse than this share of the first ones did.
_POOR_SHARE = 0.25
NEAR_A_SUBJECT = 0.3


@dataclass(frozen=True)
class Totals:
    """What some texts add to each cluster; see `Clustering`."""

    sums: Floats
    weights: Floats
    subjects: Floats

    @classmethod
    def none(cls, n_clusters: int, dimensions: int) -> Self:
        zeros = np.zeros((n_clusters, dimensions), dtype=np.float32)
        return cls(zeros, zeros[:, 0], zeros)

    @classmethod
    def of(cls, clusters: Ints, n: int, copies: Ints, centred: Floats, vectors: Floats) -> Self:
        # A much-retweeted text should count for more than one, but not for a topic by itself.
        weighted = grouping(clusters, n, np.sqrt(copies))
        return cls(weighted @ vectors, weighted.sum(axis=1), weighted @ centred)

    def __add__(self, more: Self) -> Self:
        return type(self)(
            self.sums + more.sums, self.weights + more.weights, self.subjects + more.subjects
        )

    def closeness(self, clusters: Ints, centred: Floats) -> Floats:
        """Each text's cosine to its cluster's subject. A quote is chosen for its own words."""
        return row_dots(unit_rows(centred), unit_rows(self.subjects)[clusters])


@dataclass(frozen=True)
class Clustering:
    text_of_post: Ints
    of_text: Ints
    """Each distinct text's cluster, or -1."""
    vectors: Compact
    """Each distinct text's pooled vector."""
    known: KnownTexts
    centres: Centres
    """Of the clusters that `fit` found. Those that `update` appended follow them, and have none."""
    sums: Floats
    """Each cluster's weighted sum of pooled vectors."""
    weights: Floats
    subjects: Floats
    """Each cluster's weighted sum of its texts' own centred embeddings, with no context."""
    poor_fit: float
    """The cosine to a subject below which a text fits it poorly."""
    words: WordCounts
    """A row for each cluster."""

    @property
    def of_post(self) -> Ints:
        return look_up(self.of_text, self.text_of_post)

    def assign(self, centred: Floats, vectors: Floats) -> Ints:
        """New texts' clusters, from their own centred embeddings and their pooled vectors."""
        n_fitted = len(self.centres.vectors)
        clusters = self.centres.assign(
            vectors, centred, self.sums[:n_fitted], self.subjects[:n_fitted]
        )
        if len(self.subjects) == n_fitted:
            return clusters
        # The context was frozen before an appended subject arose, so only the words can find it.
        nearest, cosines = nearest_centres(unit_rows(centred), unit_rows(self.subjects))
        return np.where((nearest >= n_fitted) & (cosines > NEAR_A_SUBJECT), nearest, clusters)

    def reduce(self, groups: Ints, nr_topics: int | None) -> Ints:
        """Each cluster's topic: its group, merged down to a number and numbered by size."""
        merged = grouping(groups, groups.max() + 1)
        topics = merge_to_count(merged @ self.sums, merged @ self.weights, nr_topics)[groups]
        return largest_first(topics, group_sizes(self.of_post, len(groups)))


def gather_clusters(
    corpus: Corpus,
    pooled: Pooled,
    sample: Ints,
    cores: Clusters,
    centres: Centres,
    words: WordCounts,
) -> tuple[Clustering, Quotes]:
    """Give each text outside the sample's clusters to the nearest, then sum up and quote each."""
    texts, n_clusters = corpus.texts, len(centres.vectors)
    of_text = np.full(len(texts), -1)
    of_text[sample] = cores.of_text
    kept = Compact.zeros(len(texts), centres.vectors)
    batches = vector_batches(len(texts))
    parts = vector_batches(len(sample))
    of_cores = Totals.none(*centres.vectors.shape)
    for batch in (sample[part] for part in parts):
        of_cores += Totals.of(of_text[batch], n_clusters, texts.copies[batch], *pooled.both(batch))
    gather = partial(_gather_batch, centres, of_cores, Compact(kept.coordinates[:0], kept.axes))
    given = ((of_text[b], texts.copies[b], *pooled.both(b)) for b in batches)
    totals = Totals.none(*centres.vectors.shape)
    with stage("Assigning", total=len(batches)) as advance:
        for batch, (clusters, vectors, added) in zip(
            batches, map_batches(gather, given), strict=True
        ):
            of_text[batch], kept.coordinates[batch] = clusters, vectors
            totals += added
            advance(1)

    closeness = np.concatenate(
        [totals.closeness(of_text[sample[p]], pooled.centred(sample[p])) for p in parts]
    )
    clustering = Clustering(
        text_of_post=texts.of_post,
        of_text=of_text,
        vectors=kept,
        known=KnownTexts.of(corpus.cleaned["key"], texts.of_post),
        centres=centres,
        sums=totals.sums,
        weights=totals.weights,
        subjects=totals.subjects,
        poor_fit=float(np.quantile(closeness, _POOR_SHARE)),
        words=words.summed(of_text, n_clusters),
    )
    return clustering, rank_quotes(corpus, sample, of_text[sample], closeness, cores.exemplar)


def _gather_batch(
    centres: Centres, of_cores: Totals, form: Compact, batch: tuple[Ints, Ints, Floats, Floats]
) -> tuple[Ints, Floats, Totals]:
    cores, copies, centred, vectors = batch
    clusters, loose = cores.copy(), cores < 0
    clusters[loose] = centres.assign(
        vectors[loose], centred[loose], of_cores.sums, of_cores.subjects
    )
    totals = Totals.of(clusters, len(centres.vectors), copies, centred, vectors)
    return clusters, form.narrowed(vectors).astype(np.float16), totals
