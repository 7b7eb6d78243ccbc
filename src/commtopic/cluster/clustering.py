"""Everything that `fit` settles. Topics are made from it, and a subcluster never changes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from commtopic.arrays import (
    Bools,
    Floats,
    Ints,
    averaging,
    group_sizes,
    group_sums,
    grouping,
    look_up,
    numbered,
    unit_rows,
    vector_batches,
)
from commtopic.cluster.assignment import Assigner, Cutoffs, cosines_to_own
from commtopic.cluster.features import CentredEmbeddings
from commtopic.cluster.subclusters import SampleClusters, Subclusters
from commtopic.context.crowds import Crowds, Cues
from commtopic.execution.executor import Executor
from commtopic.progress import stage
from commtopic.text.corpus import Corpus
from commtopic.text.distinct import KnownTexts
from commtopic.text.words import WordCounts, count_known_words
from commtopic.vectors import LowRankMatrix

# `update` looks for new subjects among texts that fit worse than this share of the first ones did.
POOR_FIT_SHARE = 0.25

Evidence = tuple[Floats, Floats, sparse.csr_array, Floats]
"""The arguments of `Assigner.match`, for a batch of texts."""


@dataclass(frozen=True)
class Clustering:
    text_of_post: Ints
    of_text: Ints
    """Each distinct text's subcluster, or -1."""
    vectors: LowRankMatrix
    """Each distinct text's centred unit vector."""
    known: KnownTexts
    subclusters: Subclusters
    mean: Floats
    """The mean embedding of the corpus."""
    crowd_centres: Floats
    cues: Cues
    cutoffs: Cutoffs
    poor_fit: float
    """The centred cosine to a cluster below which a text fits it poorly."""
    custom_words: WordCounts | None = None
    """Each subcluster's words as the user chose to count them, if that is not our way."""

    @property
    def of_post(self) -> Ints:
        return look_up(self.of_text, self.text_of_post)

    @property
    def words(self) -> WordCounts:
        """The words that describe each subcluster."""
        return self.custom_words or self.subclusters.words

    @cached_property
    def sizes(self) -> Ints:
        """The number of posts in each subcluster."""
        return group_sizes(self.of_post, len(self.subclusters))

    @cached_property
    def assigner(self) -> Assigner:
        return Assigner.of(self.subclusters, self.mean)

    def described_by(self, words: WordCounts, of_text: Ints) -> Self:
        """With the user's own count of the words of texts that are in these subclusters."""
        return replace(self, custom_words=words.summed(of_text, len(self.subclusters)))

    def place(
        self, corpus: Corpus, embed: Callable[[Ints], Callable[[Ints], Floats]], text_only: bool
    ) -> Iterator[tuple[Floats, Ints]]:
        """Batches of posts' unit vectors and subclusters. A known text keeps its own.

        `embed` takes the rows that are new, and gives their embeddings by position among them.
        """
        keys = corpus.cleaned["key"]
        known = np.full(len(keys), -1) if text_only else self.known.find(keys)
        is_new = (known < 0) & (keys != "").to_numpy()
        embeddings, position = embed(np.flatnonzero(is_new)), numbered(is_new)
        for rows in vector_batches(len(keys)):
            texts, new = known[rows], is_new[rows]
            vectors = np.zeros((len(rows), len(self.mean)), dtype=np.float32)
            vectors[texts >= 0] = self.vectors[texts[texts >= 0]]
            subclusters = look_up(self.of_text, texts)
            if new.any():
                centred = embeddings(position[rows[new]]) - self.mean
                vectors[new] = unit_rows(centred)
                subclusters[new] = self.assign(corpus, rows[new], centred, text_only)
            yield vectors, subclusters

    def assign(self, corpus: Corpus, rows: Ints, centred: Floats, text_only: bool = False) -> Ints:
        """The subclusters of these rows of new posts. `text_only` ignores who posted them."""
        texts = corpus.cleaned["clean"].gather(rows)
        counts = count_known_words(texts, self.assigner.vocabulary)
        no_crowds = np.zeros((len(rows), 0))
        memberships = no_crowds if text_only else self.cues.memberships_of(corpus, rows)
        matches = self.assigner.match(centred, unit_rows(centred), counts, memberships)
        return self.cutoffs.apply(matches)


class Members(NamedTuple):
    """The texts that representatives are chosen from."""

    texts: Ints
    clusters: Ints
    closeness: Floats
    exemplar: Bools
    subclusters: Ints


def assign_texts(
    corpus: Corpus,
    embeddings: CentredEmbeddings,
    words: WordCounts,
    crowds: Crowds,
    cues: Cues,
    clusters: SampleClusters,
    executor: Executor,
) -> tuple[Clustering, Members]:
    """Place every text by the rule that new posts will get, and sum up each subcluster.

    The rule is made from the sample's subclusters. Exemplars stay where they are.
    """
    sample, of_sample = clusters.texts, clusters.subcluster
    texts, n_subclusters = corpus.texts, of_sample.max() + 1
    weights, of_text = np.sqrt(texts.copies), np.full(len(texts), -1)
    of_text[sample] = of_sample

    def evidence(batch: Ints) -> Evidence:
        centred = embeddings(batch)
        vectors = embeddings.with_threads(batch, centred)
        return centred, vectors, words.counts[batch], crowds.memberships[batch]

    def summed(batch: Ints, centred: Floats) -> Floats:
        """A row for each subcluster: its weight, then its sums of embeddings and of memberships."""
        rows = np.hstack([np.ones_like(centred[:, :1]), centred, crowds.memberships[batch]])
        return grouping(of_text[batch], n_subclusters, weights[batch]) @ rows

    def with_totals(totals: Floats) -> Subclusters:
        total_weights, sums, crowd_sums = np.hsplit(totals, [1, 1 + len(embeddings.mean)])
        counted = words.summed(of_text, n_subclusters)
        return Subclusters(cluster, total_weights[:, 0], sums, smoothed, crowd_sums, counted)

    cluster = np.zeros(n_subclusters, dtype=np.int64)
    cluster[of_sample] = clusters.cluster
    smoothed = averaging(grouping(of_sample, n_subclusters, weights[sample])) @ clusters.smoothed
    parts = [sample[batch] for batch in vector_batches(len(sample))]
    seed_totals = np.sum([summed(part, embeddings(part)) for part in parts], axis=0)
    seeds = with_totals(seed_totals)
    assigner = Assigner.of(seeds, embeddings.mean)
    some = sample[:: len(parts)]
    cutoffs = Cutoffs.of(assigner.match(*evidence(some)))

    of_text[sample[~clusters.exemplar]] = -1
    vectors = LowRankMatrix.zeros(len(texts), embeddings(some))
    batches = vector_batches(len(texts))
    totals = np.zeros_like(seed_totals)
    with stage("Assigning", total=len(batches)) as advance:
        results = executor.map(partial(_assign_batch, assigner, cutoffs), map(evidence, batches))
        for batch, (assigned, centred) in zip(batches, results, strict=True):
            of_text[batch] = np.where(of_text[batch] >= 0, of_text[batch], assigned)
            vectors.coordinates[batch] = vectors.project(unit_rows(centred))
            totals += summed(batch, centred)
            advance(1)

    is_used = totals[:, 0] > 0
    subclusters = with_totals(totals).selected(np.flatnonzero(is_used))
    of_text = look_up(numbered(is_used), of_text)
    sums = group_sums(subclusters.cluster, subclusters.sums)
    cluster_of_text = look_up(subclusters.cluster, of_text)
    closeness = np.concatenate(
        [cosines_to_own(embeddings(part), cluster_of_text[part], sums) for part in parts]
    )
    clustering = Clustering(
        text_of_post=texts.of_post,
        of_text=of_text,
        vectors=vectors,
        known=KnownTexts.of(corpus.cleaned["key"], texts.of_post),
        subclusters=subclusters,
        mean=embeddings.mean,
        crowd_centres=crowds.centres,
        cues=cues,
        cutoffs=cutoffs,
        poor_fit=float(np.quantile(closeness, POOR_FIT_SHARE)),
    )
    members = Members(
        sample, cluster_of_text[sample], closeness, clusters.exemplar, of_text[sample]
    )
    return clustering, members


def _assign_batch(assigner: Assigner, cutoffs: Cutoffs, batch: Evidence) -> tuple[Ints, Floats]:
    return cutoffs.apply(assigner.match(*batch)), batch[0]
