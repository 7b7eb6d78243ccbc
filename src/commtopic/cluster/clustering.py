"""Everything that `fit` settles. Topics are made from it, and a subcluster never changes."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from commtopic.arrays import (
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
from commtopic.cluster.density import Clusters
from commtopic.cluster.features import CentredEmbeddings
from commtopic.cluster.subclusters import Subclusters
from commtopic.context.crowds import Crowds, Cues
from commtopic.execution.executor import Executor
from commtopic.progress import stage
from commtopic.text.corpus import Corpus
from commtopic.text.distinct import KnownTexts
from commtopic.text.words import WordCounts, count_known_words
from commtopic.topics.representatives import Quotes, rank_quotes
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

    def assign(self, corpus: Corpus, rows: Ints, centred: Floats, text_only: bool = False) -> Ints:
        """The subclusters of these rows of new posts. `text_only` ignores who posted them."""
        texts = corpus.cleaned["clean"].gather(rows)
        counts = count_known_words(texts, self.assigner.vocabulary)
        no_crowds = np.zeros((len(rows), 0))
        memberships = no_crowds if text_only else self.cues.memberships_of(corpus, rows)
        matches = self.assigner.match(centred, unit_rows(centred), counts, memberships)
        return self.cutoffs.apply(matches)


def assign_texts(
    corpus: Corpus,
    embeddings: CentredEmbeddings,
    words: WordCounts,
    crowds: Crowds,
    cues: Cues,
    sample: Ints,
    clusters: Clusters,
    of_sample: Ints,
    smoothed: Floats,
    executor: Executor,
) -> tuple[Clustering, Quotes]:
    """Place every text by the rule that new posts will get, then sum up and quote the result.

    Args:
        clusters: The sample's clusters, with no noise left. Their exemplars stay in them.
        of_sample: The sample's subclusters, from which the rule is made.
        smoothed: The sample's vectors after `smooth_over_neighbours`.
    """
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
    cluster[of_sample] = clusters.of_text
    smoothed = averaging(grouping(of_sample, n_subclusters, weights[sample])) @ smoothed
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
    quotes = rank_quotes(
        corpus, sample, cluster_of_text[sample], closeness, clusters.exemplar, of_text[sample]
    )
    return clustering, quotes


def _assign_batch(assigner: Assigner, cutoffs: Cutoffs, batch: Evidence) -> tuple[Ints, Floats]:
    return cutoffs.apply(assigner.match(*batch)), batch[0]
