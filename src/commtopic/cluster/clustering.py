"""Everything that `fit` settles. Topics are made from it, and a subcluster never changes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from commtopic.arrays import (
    Bools,
    Floats,
    Ints,
    evenly,
    group_sizes,
    group_sums,
    grouping,
    look_up,
    numbered,
    row_dots,
    unit_rows,
    vector_batches,
)
from commtopic.cluster.assignment import Assigner, Cutoffs, Matches, nearest_centres
from commtopic.cluster.features import CentredEmbeddings
from commtopic.cluster.subclusters import SampleClusters, Subclusters
from commtopic.context.crowds import Crowds, Cues
from commtopic.execution.executor import Executor
from commtopic.execution.threads import map_in_threads
from commtopic.progress import stage
from commtopic.text.corpus import Corpus
from commtopic.text.distinct import KnownTexts
from commtopic.text.words import WordCounts, count_known_words
from commtopic.vectors import LowRankMatrix, group_means, one_thread_each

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
        return self.assign_counted(centred, counts, memberships)

    def assign_counted(
        self, centred: Floats, counts: sparse.csr_array, memberships: Floats
    ) -> Ints:
        """The subclusters of texts whose words are counted over the assigner's vocabulary."""
        evidence = centred, unit_rows(centred), counts, memberships
        return _assign_batch(self.assigner, self.cutoffs, evidence)[0]


class Members(NamedTuple):
    """The texts that representatives are chosen from."""

    texts: Ints
    clusters: Ints
    closeness: Floats
    exemplar: Bools
    subclusters: Ints


@dataclass(frozen=True)
class TextFeatures:
    """What the rule knows of a corpus's distinct texts."""

    embeddings: CentredEmbeddings
    words: WordCounts
    memberships: Floats
    weights: Floats

    def evidence(self, texts: Ints) -> Evidence:
        centred = self.embeddings(texts)
        vectors = self.embeddings.with_threads(texts, centred)
        return centred, vectors, self.words.counts[texts], self.memberships[texts]

    def totals(self, texts: Ints, centred: Floats, subclusters: Ints, n_subclusters: int) -> Floats:
        """A row for each subcluster: its weight, then its sums of embeddings and of memberships."""
        members = grouping(subclusters, n_subclusters, self.weights[texts])
        columns = np.ones_like(centred[:, :1]), centred, self.memberships[texts].astype(np.float32)
        return np.hstack([members @ values for values in columns])

    def subclusters(
        self, cluster: Ints, smoothed: Floats, totals: Floats, words: WordCounts
    ) -> Subclusters:
        weights, sums, crowd_sums = np.hsplit(totals, [1, 1 + len(self.embeddings.mean)])
        return Subclusters(cluster, weights[:, 0], sums, smoothed, crowd_sums, words)


def assign_texts(
    corpus: Corpus,
    embeddings: CentredEmbeddings,
    words: WordCounts,
    crowds: Crowds,
    cues: Cues,
    clusters: SampleClusters,
    read: Ints,
    executor: Executor,
) -> Clustering:
    """Place every text by the rule that new posts will get, and sum up each subcluster.

    The rule is made from the sample's subclusters. Exemplars stay where they are, and so does the
    first text of each subcluster, so that none is left with nothing to quote. The cutoffs are
    measured on the texts that the encoder `read`, as it reads any new one that may miss them.
    """
    features = TextFeatures(embeddings, words, crowds.memberships, np.sqrt(corpus.texts.copies))
    sampled = _subclusters_of_sample(features, clusters)
    cutoffs, poor_fit = _cross_validate(features, clusters, sampled, read)
    stays = clusters.exemplar.copy()
    stays[clusters.firsts] = True
    fixed = np.full(len(corpus.texts), -1)
    fixed[clusters.texts[stays]] = clusters.subcluster[stays]
    examples = embeddings(evenly(clusters.texts))
    vectors = LowRankMatrix.zeros(len(corpus.texts), examples)
    of_text, subclusters = _assign_all(features, sampled, cutoffs, fixed, vectors, executor)
    return Clustering(
        text_of_post=corpus.texts.of_post,
        of_text=of_text,
        vectors=vectors,
        known=KnownTexts.of(corpus.cleaned["key"], corpus.texts.of_post),
        subclusters=subclusters,
        mean=embeddings.mean,
        crowd_centres=crowds.centres,
        cues=cues,
        cutoffs=cutoffs,
        poor_fit=poor_fit,
    )


def members_of(
    clustering: Clustering, clusters: SampleClusters, embeddings: CentredEmbeddings
) -> Members:
    """The sample's texts, each with its cosine to the centre of the cluster that it ended in."""
    subcluster = clustering.of_text[clusters.texts]
    cluster = look_up(clustering.subclusters.cluster, subcluster)
    centres = clustering.subclusters.cluster_centres
    closeness = [
        row_dots(unit_rows(embeddings(clusters.texts[batch])), centres[cluster[batch]])
        for batch in vector_batches(len(cluster))
    ]
    return Members(clusters.texts, cluster, np.hstack(closeness), clusters.exemplar, subcluster)


def _subclusters_of_sample(features: TextFeatures, clusters: SampleClusters) -> Subclusters:
    sample, subcluster, n = clusters.texts, clusters.subcluster, len(clusters.firsts)
    totals = [
        features.totals(sample[batch], features.embeddings(sample[batch]), subcluster[batch], n)
        for batch in vector_batches(len(sample))
    ]
    smoothed = group_means(subcluster, clusters.smoothed, features.weights[sample])
    words = replace(features.words, counts=group_sums(subcluster, features.words.counts[sample]))
    cluster = clusters.cluster[clusters.firsts]
    return features.subclusters(cluster, smoothed, np.sum(totals, axis=0), words)


def _cross_validate(
    features: TextFeatures, clusters: SampleClusters, whole: Subclusters, read: Ints
) -> tuple[Cutoffs, float]:
    """The cutoffs and the poor fit. A text fits a centre that it is part of too well."""
    all_totals = np.hstack([whole.weights[:, None], whole.sums, whole.crowd_sums])
    matches: list[Matches] = []
    closeness: list[float] = []
    for fold in _folds(
        np.setdiff1d(np.flatnonzero(np.isin(clusters.texts, read)), clusters.firsts)
    ):
        texts, subcluster = clusters.texts[fold], clusters.subcluster[fold]
        centred, _, counts, _ = held_out = features.evidence(texts)
        totals = all_totals - features.totals(texts, centred, subcluster, len(whole))
        other_counts = whole.words.counts - grouping(subcluster, len(whole)) @ counts
        words = replace(whole.words, counts=other_counts)
        rest = features.subclusters(whole.cluster, whole.smoothed, totals, words)
        matches.append(Assigner.of(rest, features.embeddings.mean).match(*held_out))
        closeness.extend(nearest_centres(unit_rows(centred), rest.cluster_centres)[1])
    return Cutoffs.of(matches), float(np.quantile(closeness or [0], POOR_FIT_SHARE))


def _assign_all(
    features: TextFeatures,
    sampled: Subclusters,
    cutoffs: Cutoffs,
    fixed: Ints,
    vectors: LowRankMatrix,
    executor: Executor,
) -> tuple[Ints, Subclusters]:
    """Each text's subcluster, unless it is `fixed`, and their sums. It fills `vectors` too."""
    assign = partial(_assign_batch, Assigner.of(sampled, features.embeddings.mean), cutoffs)
    batches, of_text, n = vector_batches(len(fixed)), fixed.copy(), len(sampled)
    totals: Any = 0
    map_batches = executor.map if executor.is_remote else map_in_threads
    with stage("Assigning", total=len(batches)) as advance, one_thread_each("blas"):
        results = map_batches(assign, map(features.evidence, batches))
        for batch, (assigned, centred) in zip(batches, results, strict=True):
            of_text[batch] = np.where(fixed[batch] >= 0, fixed[batch], assigned)
            vectors.coordinates[batch] = vectors.project(unit_rows(centred))
            totals += features.totals(batch, centred, of_text[batch], n)
            advance(1)
    words = features.words.summed(of_text, n)
    return of_text, features.subclusters(sampled.cluster, sampled.smoothed, totals, words)


def _folds(texts: Ints, n_folds: int = 10, enough: int = 2000) -> list[Ints]:
    """As many even tenths of the texts as it takes to hold `enough`."""
    folds = [texts[start :: max(n_folds, len(texts) // enough)] for start in range(n_folds)]
    return folds[: -(-enough // max(len(folds[0]), 1))]


def _assign_batch(assigner: Assigner, cutoffs: Cutoffs, batch: Evidence) -> tuple[Ints, Floats]:
    return cutoffs.apply(assigner.match(*batch, cutoffs.highest)), batch[0]
