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
    group_sizes,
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
from commtopic.progress import stage
from commtopic.text.corpus import Corpus
from commtopic.text.distinct import KnownTexts
from commtopic.text.words import WordCounts, count_known_words
from commtopic.vectors import LowRankMatrix, group_means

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

    The rule is made from the sample's subclusters. Exemplars stay where they are, and so does the
    first text of each subcluster, so that none is left with nothing to quote.
    """
    texts, sample, n_subclusters = corpus.texts, clusters.texts, clusters.subcluster.max() + 1
    weights, of_text = np.sqrt(texts.copies), np.full(len(texts), -1)
    of_text[sample] = clusters.subcluster
    firsts = np.unique(clusters.subcluster, return_index=True)[1]
    smoothed = group_means(clusters.subcluster, clusters.smoothed, weights[sample])

    def evidence(batch: Ints) -> Evidence:
        centred = embeddings(batch)
        vectors = embeddings.with_threads(batch, centred)
        return centred, vectors, words.counts[batch], crowds.memberships[batch]

    def totals_of(batch: Ints, centred: Floats) -> Floats:
        """A row for each subcluster: its weight, then its sums of embeddings and of memberships."""
        rows = np.hstack([np.ones_like(centred[:, :1]), centred, crowds.memberships[batch]])
        return grouping(of_text[batch], n_subclusters, weights[batch]) @ rows

    def subclusters_of(totals: Floats, members: Ints) -> Subclusters:
        total_weights, sums, crowd_sums = np.hsplit(totals, [1, 1 + len(embeddings.mean)])
        counts = words.summed(members, n_subclusters)
        return Subclusters(
            clusters.cluster[firsts], total_weights[:, 0], sums, smoothed, crowd_sums, counts
        )

    parts = [sample[batch] for batch in vector_batches(len(sample))]
    totals = np.sum([totals_of(part, embeddings(part)) for part in parts], axis=0)
    assigner = Assigner.of(subclusters_of(totals, of_text), embeddings.mean)

    # A text fits a centre that it is part of too well, so the cutoffs are set by cross-validation.
    matches: list[Matches] = []
    closeness: list[float] = []
    for fold in _folds(np.delete(sample, firsts)):
        held_out, members = evidence(fold), of_text.copy()
        members[fold] = -1
        rest = subclusters_of(totals - totals_of(fold, held_out[0]), members)
        matches.append(Assigner.of(rest, embeddings.mean).match(*held_out))
        closeness.extend(nearest_centres(unit_rows(held_out[0]), rest.cluster_centres)[1])
    cutoffs = Cutoffs.of(matches)

    of_text[np.setdiff1d(sample[~clusters.exemplar], sample[firsts])] = -1
    vectors = LowRankMatrix.zeros(len(texts), embeddings(sample[:: len(parts)]))
    batches, totals = vector_batches(len(texts)), np.zeros_like(totals)
    with stage("Assigning", total=len(batches)) as advance:
        results = executor.map(partial(_assign_batch, assigner, cutoffs), map(evidence, batches))
        for batch, (assigned, centred) in zip(batches, results, strict=True):
            of_text[batch] = np.where(of_text[batch] >= 0, of_text[batch], assigned)
            vectors.coordinates[batch] = vectors.project(unit_rows(centred))
            totals += totals_of(batch, centred)
            advance(1)

    clustering = Clustering(
        text_of_post=texts.of_post,
        of_text=of_text,
        vectors=vectors,
        known=KnownTexts.of(corpus.cleaned["key"], texts.of_post),
        subclusters=subclusters_of(totals, of_text),
        mean=embeddings.mean,
        crowd_centres=crowds.centres,
        cues=cues,
        cutoffs=cutoffs,
        poor_fit=float(np.quantile(closeness or [0], POOR_FIT_SHARE)),
    )
    cluster, centres = (
        look_up(clusters.cluster[firsts], of_text),
        clustering.subclusters.cluster_centres,
    )
    to_own = np.concatenate(
        [row_dots(unit_rows(embeddings(p)), centres[cluster[p]]) for p in parts]
    )
    return clustering, Members(sample, cluster[sample], to_own, clusters.exemplar, of_text[sample])


def _folds(texts: Ints, n_folds: int = 10, enough: int = 2000) -> list[Ints]:
    """As many even tenths of the texts as it takes to hold `enough`."""
    folds = [texts[start :: max(n_folds, len(texts) // enough)] for start in range(n_folds)]
    return folds[: -(-enough // max(len(folds[0]), 1))]


def _assign_batch(assigner: Assigner, cutoffs: Cutoffs, batch: Evidence) -> tuple[Ints, Floats]:
    return cutoffs.apply(assigner.match(*batch)), batch[0]
