"""What a model learns: one frozen object, which each change to its topics replaces whole."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from commtopic.arrays import (
    Bools,
    Floats,
    Ints,
    group_sizes,
    grouping,
    largest_first,
    look_up,
    positions_in,
    slices,
    vector_batches,
    without_gaps,
)
from commtopic.cluster.assignment import topic_probabilities
from commtopic.cluster.clustering import Clustering
from commtopic.context.prior import crowd_lifts, log_prior
from commtopic.embedding.regression import Estimator
from commtopic.io.provenance import Inputs
from commtopic.io.reconciliation import post_keys
from commtopic.pooling.schemes import PoolMeans
from commtopic.progress import log
from commtopic.text.corpus import Corpus
from commtopic.text.distinct import KnownTexts, fingerprints
from commtopic.text.words import WordCounts
from commtopic.topics.certainty import peak_probabilities
from commtopic.topics.ctfidf import describe
from commtopic.topics.merging import (
    Groups,
    cluster_merger,
    group_to_count,
    theme_count,
    theme_table,
    topic_tree,
)
from commtopic.topics.representatives import Representatives
from commtopic.topics.table import Topics
from commtopic.topics.trends import count_texts, trend_of
from commtopic.vectors import group_means

UNSAVED = {"saved": False}


@dataclass(frozen=True, kw_only=True)
class Fit:
    """What every model has. A saved model keeps no posts."""

    topics: Topics
    inputs: Inputs = field(default_factory=Inputs)
    version: str | None = field(default_factory=lambda: version("commtopic"))
    """The release that made the fit. None for 0.2.0 and earlier, which did not record it."""
    parts: dict[str, str] = field(default_factory=dict)
    """The names of the user's own encoder, reducer and so on, as the objects are not saved."""
    corpus: Corpus | None = field(default=None, metadata=UNSAVED)
    communities: pl.DataFrame | None = field(default=None, metadata=UNSAVED)
    """Those of `corpus`, if `fit` has found them."""

    def known_texts(self) -> tuple[KnownTexts, Ints]:
        """The fitted texts, and each fitted post's."""
        assert self.corpus is not None
        text_of_post = self.corpus.texts.of_post
        return KnownTexts.of(self.corpus.cleaned["key"], text_of_post), text_of_post


@dataclass(frozen=True, kw_only=True)
class LDAFit(Fit):
    vocabulary: list[str]
    topic_words: Floats
    prior: float
    passes: int
    shares: Floats
    """Distinct texts × topics."""
    known: KnownTexts
    text_of_post: Ints

    def known_texts(self) -> tuple[KnownTexts, Ints]:
        return self.known, self.text_of_post


@dataclass(frozen=True, kw_only=True)
class CommunityFit(Fit):
    clustering: Clustering
    groups: Groups
    context_weight: float
    pool_means: PoolMeans
    default_encoder: str | None
    """The name of our own encoder, if that is what `fit` used."""
    encoder_fingerprint: Floats | None
    estimator: Estimator | None = None
    post_hashes: Ints
    has_all_hashes: bool = True
    """Formats 1 and 2 kept none."""
    coded_texts: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    """The texts whose topics the user gave. Learning leaves them alone, and none is scored."""
    codebook: dict[str, list[str]] = field(default_factory=dict)
    """Each entry's descriptions and examples, by its name. One may have matched nothing."""
    entry_codes: dict[str, str] = field(default_factory=dict)
    """From the codebook's own short codes, such as "3" or "HC", to its entries' names."""
    edits: dict[str, int] = field(default_factory=dict)
    """How often the user has made each kind of edit."""
    strata: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int8))
    """Each text's stratum in a sample for coding. No edit changes it; see `topics.sampling`."""
    run: str = ""
    """Tells this fit's samples from another's."""
    previous_batch: int = 0
    latest_batch: int = 0
    """The first rows of the posts that were added last, and of the batch before those."""
    umap_model: Any = field(default=None, metadata=UNSAVED)
    hdbscan_model: Any = field(default=None, metadata=UNSAVED)

    def known_texts(self) -> tuple[KnownTexts, Ints]:
        return self.clustering.known, self.clustering.text_of_post

    @cached_property
    def by_topic(self) -> sparse.csr_array:
        """The topics × subclusters matrix that sums subclusters by topic."""
        return grouping(self.topics.of_subcluster, len(self.topics))

    @property
    def topic_of_text(self) -> Ints:
        return look_up(self.topics.of_subcluster, self.clustering.of_text)

    @property
    def is_deleted(self) -> Bools:
        """Whether each text is in -1 because its topic was deleted, not because none fitted."""
        return (self.topic_of_text < 0) & (self.clustering.of_text >= 0)

    @property
    def entry_topics(self) -> list[int]:
        """The topics that stand for entries of the codebook, or for parts of them."""
        topics = self.topics
        named = sorted(topics.labels.keys() - {-1})
        return [topic for topic in named if self.codebook.keys() & topics.names_of(topic)]

    def with_coded(self, texts: Ints) -> Self:
        return replace(self, coded_texts=np.union1d(self.coded_texts, texts))

    @property
    def topic_words(self) -> WordCounts:
        return self.clustering.words.summed(self.topics.of_subcluster, len(self.topics))

    @property
    def centroids(self) -> Floats:
        """The direction of each topic's centred embeddings."""
        return self.by_topic @ self.clustering.subclusters.sums

    def extended(
        self,
        corpus: Corpus,
        clustering: Clustering,
        representatives: Representatives,
        threshold: float | None,
        n_words: int,
    ) -> Self:
        """With more posts. Their new clusters follow the old topics, merged among themselves."""
        old, groups, subclusters = self.topics, self.groups, clustering.subclusters
        topics, first = replace(old, subcluster_of_post=clustering.of_post), len(old.of_subcluster)
        if first < len(subclusters):
            merged = cluster_merger(subclusters, first=subclusters.cluster[first])(threshold)
            added = largest_first(merged, clustering.sizes[first:])
            of_subcluster = np.append(old.of_subcluster, len(old) + added)
            words = describe(
                clustering.words.summed(of_subcluster, of_subcluster.max() + 1), n_words
            )
            groups = groups.appended(added)
            topics = replace(
                topics,
                of_subcluster=of_subcluster,
                words=old.words + words[len(old) :],
                generated=dict(enumerate(old.default_labels)),
                representatives=old.representatives.joined(representatives),
            )
        return replace(
            self,
            topics=topics,
            corpus=self.corpus and self.corpus.joined(corpus),
            communities=None,
            clustering=clustering,
            groups=groups,
            post_hashes=np.sort(np.append(self.post_hashes, post_hashes(corpus.posts))),
            inputs=self.inputs.joined(corpus.inputs),
            previous_batch=self.latest_batch,
            latest_batch=len(old.subcluster_of_post),
        )

    def latest_digest(self) -> pd.DataFrame:
        return self.digest(self.previous_batch, self.latest_batch)

    def digest(self, previous: int, start: int) -> pd.DataFrame:
        """Compare the posts from row `start` on with those from row `previous` up to there."""
        topics, n = self.topics, len(self.topics)
        before, now = (
            count_texts(topics.of_post[batch], self.clustering.text_of_post[batch], n)
            for batch in (slice(previous, start), slice(start, None))
        )
        # A topic with no earlier post is new, however few its texts.
        is_old = group_sizes(topics.of_post[:start], n) > 0
        table = pd.DataFrame(
            {
                "Topic": range(n),
                "Name": [topics.custom_name(topic) for topic in range(n)],
                "Label": [topics.label(topic) for topic in range(n)],
                "Trend": np.where(is_old, trend_of(before, now, seen=is_old), "new").tolist(),
                "Count": group_sizes(topics.of_post[start:], n),
                "Share": now / max(now.sum(), 1),
                "Previous_share": before / max(before.sum(), 1),
                "Texts": now,
                "Previous_texts": before,
            }
        )
        order = table["Trend"].map(["new", "rising", "fading", "steady"].index)
        return table.iloc[np.lexsort((-table["Count"], order))].reset_index(drop=True)

    def probabilities(
        self, batches: Iterable[tuple[Floats, Ints]], every_topic: bool
    ) -> tuple[Ints, Floats]:
        """The topics and the probabilities of batches of unit vectors, each with its subcluster."""
        centroids, lifts, memberships = self._topic_context
        topics, probabilities = [], []
        for vectors, subclusters in batches:
            topics.append(look_up(self.topics.of_subcluster, subclusters))
            prior = log_prior(memberships[subclusters], lifts)
            of_all = topic_probabilities(vectors, centroids, topics[-1], prior)
            probabilities.append(of_all if every_topic else of_all.max(axis=1))
        return np.concatenate(topics), np.concatenate(probabilities)

    @cached_property
    def _topic_context(self) -> tuple[Floats, Floats, Floats]:
        """The topics' centroids and lifts, and the subclusters' memberships."""
        parts = self.clustering.subclusters
        lifts = crowd_lifts(self.by_topic @ parts.crowd_sums, self.by_topic @ parts.weights)
        return self.centroids, lifts, parts.crowd_sums / parts.weights[:, None]

    def text_probabilities(self) -> Floats:
        """Fitted texts × topics."""
        clustering = self.clustering
        texts = vector_batches(len(clustering.of_text))
        batches = ((clustering.vectors[batch], clustering.of_text[batch]) for batch in texts)
        return self.probabilities(batches, every_topic=True)[1]

    @cached_property
    def certainties(self) -> Floats:
        """Each fitted text's probability for its own topic."""
        clustering, (centroids, lifts, memberships) = self.clustering, self._topic_context
        priors = log_prior(memberships, lifts)
        peaks = peak_probabilities(clustering.vectors, centroids, priors, clustering.of_text)
        return np.where(self.topic_of_text >= 0, peaks, 0)

    def themes(self) -> pd.DataFrame:
        topics, clustering = self.topics, self.clustering
        whole = Groups(topics.of_subcluster, np.ones(len(topics.of_subcluster), dtype=bool))
        of_subcluster = group_to_count(
            clustering.subclusters, clustering.crowd_centres, whole, theme_count(len(topics))
        )
        themes = np.zeros(len(topics), dtype=np.int64)
        is_kept = topics.of_subcluster >= 0
        themes[topics.of_subcluster[is_kept]] = by_size(of_subcluster, clustering.sizes)[is_kept]
        table = theme_table(themes, group_sizes(topics.of_post, len(topics)), self.topic_words)
        table.insert(3, "Label", topics.group_labels(table["Topics"].tolist()))
        return table

    def tree(self) -> pd.DataFrame:
        parts = self.clustering.subclusters
        points = group_means(self.topics.of_subcluster, parts.smoothed, parts.weights)
        return topic_tree(points, self.by_topic @ parts.weights, self.topic_words)


def topics_of_groups(clustering: Clustering, groups: Groups, wanted: int | None) -> Ints:
    """Each subcluster's topic, once `nr_topics` has acted."""
    topics = group_to_count(clustering.subclusters, clustering.crowd_centres, groups, wanted)
    if wanted and topics.max() + 1 < wanted:
        log.warning(
            f"This model can be split into only {topics.max() + 1} topics; "
            f"for more, fit again with nr_topics={wanted}, on enough distinct texts"
        )
    return topics


def by_size(groups: Ints, sizes: Ints) -> Ints:
    """Renumber groups so that 0 has the most posts, leaving -1 alone."""
    numbers, is_kept = groups.copy(), groups >= 0
    numbers[is_kept] = largest_first(without_gaps(groups[is_kept]), sizes[is_kept])
    return numbers


def describe_topics(
    clustering: Clustering, groups: Ints, representatives: Representatives, n_words: int
) -> Topics:
    """Number each group of subclusters by its size, and find its words."""
    topics = by_size(groups, clustering.sizes)
    words = describe(clustering.words.summed(topics, topics.max() + 1), n_words)
    return Topics(clustering.of_post, topics, words, representatives)


def post_hashes(posts: pl.DataFrame, batch_size: int = 200_000) -> Ints:
    """The sorted hashes of the posts that can be recognised in a later export."""
    keys = (post_keys(posts[part]).drop_nulls() for part in slices(len(posts), batch_size))
    return np.sort(np.concatenate([fingerprints(batch) for batch in keys]))


def is_known_post(posts: pl.DataFrame, hashes: Ints) -> Bools:
    """Whether each post is among those with these hashes, or repeats an earlier row with its id."""
    keys = post_keys(posts).fill_null("")
    is_repeat = posts["id"].is_not_null() & ~keys.is_first_distinct()
    return is_repeat.to_numpy() | (positions_in(hashes, fingerprints(keys)) >= 0)
