"""A fitted model as the plain values that reports and figures are made from."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from commtopic.arrays import (
    Floats,
    Ints,
    drawn_by_lot,
    group_sizes,
    group_sums,
    grouping,
    unit_rows,
)
from commtopic.cluster.clustering import Clustering
from commtopic.errors import CommtopicError, require_count
from commtopic.io.table import Tweets
from commtopic.models.base import TopicModel
from commtopic.models.community import CommunityTopic
from commtopic.report.arranging import spread_posts
from commtopic.report.contents import Contents, gather_contents
from commtopic.report.network import Network, find_network, has_authors
from commtopic.report.outline import Merged, Merging, Outline, Sample, Threshold, title_of
from commtopic.report.timeline import check_time_zone
from commtopic.text.corpus import Corpus
from commtopic.text.words import WordCounts
from commtopic.topics.ctfidf import describe
from commtopic.topics.hierarchy import topic_tree
from commtopic.topics.merging import largest_first, word_merger
from commtopic.topics.table import Topics

if TYPE_CHECKING:
    from commtopic.models.lda import PooledLDA

_POSTS_ON_THE_MAP = 5000
_REPRESENTATIVES = 6
# So few can be read as a list, and themes would only force unlike ones together.
_MOST_TOPICS_WITHOUT_THEMES = 15


def view_of(model: Any, docs: Tweets | None = None) -> "View":
    return (_ClusterView if isinstance(model, CommunityTopic) else _MixtureView)(model, docs)


class View(ABC):
    """What the models have in common. Each kind adds its vectors, and what else it has."""

    def __init__(self, model: TopicModel, docs: Tweets | None) -> None:
        self.model, self._docs, self._found = model, docs, model._topics
        self.of_post = self._found.of_post

    def contents(self, title: str, time_zone: str) -> Contents:
        check_time_zone(time_zone)
        return gather_contents(
            self.corpus,
            self.of_post,
            self.outline,
            self.model.get_representative_tweets(n=_REPRESENTATIVES),
            sample=self.sample(),
            network=self.network() if has_authors(self.corpus) else None,
            merging=self.merging(),
            title=title,
            method=self.method,
            time_zone=time_zone,
        )

    @property
    def method(self) -> str:
        return f"{type(self.model).__name__} ({self.model.get_params()['pooling']})"

    @cached_property
    def corpus(self) -> Corpus:
        return self.model._fitted_posts(self._docs)

    @cached_property
    def outline(self) -> Outline:
        found = self._found
        titles = [found.labels.get(t) or title_of(words) for t, words in enumerate(found.words)]
        sizes = group_sizes(self.of_post, len(found))
        return Outline(titles, found.words, sizes, self._topic_vectors(), *self._themes(titles))

    def chosen(self, topics: Iterable[int] | None, top_n_topics: int | None = None) -> list[int]:
        """These topics, or else the largest, or else all. -1 is never drawn."""
        if topics is not None:
            if listed := [topic for topic in map(self._found.checked, topics) if topic >= 0]:
                return listed
            raise CommtopicError("there is no topic to draw; list topics from 0 up")
        if top_n_topics is not None:
            require_count("top_n_topics", top_n_topics)
        return np.argsort(-self.outline.sizes, kind="stable")[:top_n_topics].tolist()

    def best_text(self, topic: int) -> str:
        return "".join(quote["Text"] for quote in self._found.representatives(topic, 1))

    def sample(self) -> Sample:
        """Texts are drawn by their number of copies, so the dots are about equally dense."""
        texts = self.corpus.texts
        drawn = texts.rows[drawn_by_lot(texts.copies, seed=0)]
        placed = self.of_post[drawn] >= 0
        rows = drawn[placed][:_POSTS_ON_THE_MAP]
        topics = self.of_post[rows]
        spots = spread_posts(self._post_vectors(rows), topics, self.outline.circles)
        return Sample(rows.tolist(), topics.tolist(), spots.round(3).tolist(), int(placed.sum()))

    def network(self) -> Network:
        return find_network(self.corpus, self.of_post, self.model._communities_of(self.corpus))

    def communities(self) -> Network:
        """The network, for what cannot be drawn without a community."""
        if not (network := self.network()).communities:
            raise CommtopicError(
                "no account retweets another, so there are no communities to draw; "
                "fit on posts with retweets, or pass your own communities"
            )
        return network

    def merging(self) -> Merging | None:
        return None

    @abstractmethod
    def tree(self) -> pd.DataFrame: ...

    @abstractmethod
    def _topic_vectors(self) -> Floats: ...

    @abstractmethod
    def _post_vectors(self, rows: Ints) -> Floats: ...

    def _themes(self, titles: list[str]) -> tuple[Ints, list[str]]:
        """Each topic's theme, and each theme's title."""
        return np.arange(len(titles)), titles


class _ClusterView(View):
    model: CommunityTopic

    def merging(self) -> Merging:
        model = self.model
        own = model.similarity_threshold_merging
        return try_thresholds(model._clustering, self._found, own)

    def tree(self) -> pd.DataFrame:
        return self.model.hierarchical_topics()

    def _topic_vectors(self) -> Floats:
        return self.model._merged @ self.model._clustering.subclusters.sums

    def _post_vectors(self, rows: Ints) -> Floats:
        clustering = self.model._clustering
        return clustering.vectors[clustering.text_of_post[rows]]

    def _themes(self, titles: list[str]) -> tuple[Ints, list[str]]:
        if len(titles) <= _MOST_TOPICS_WITHOUT_THEMES:
            return super()._themes(titles)
        themes, names = np.zeros(len(titles), dtype=np.int64), []
        for theme in self.model.get_theme_info().to_dict("records"):
            topics, words = theme["Topics"], [(word, 1.0) for word in theme["Representation"]]
            themes[topics] = theme["Theme"]
            names.append(titles[topics[0]] if len(topics) == 1 else title_of(words))
        return themes, names


class _MixtureView(View):
    model: "PooledLDA"

    def tree(self) -> pd.DataFrame:
        vocabulary, sizes = self.model.vocabulary_, self.outline.sizes.astype(np.float64)
        words = WordCounts(vocabulary, vocabulary, sparse.csr_array(self.model.topic_words_))
        return topic_tree(self.outline.vectors, sizes, words)

    def _topic_vectors(self) -> Floats:
        # The cosine of these roots is the Bhattacharyya coefficient of the word distributions.
        return unit_rows(np.sqrt(np.maximum(self.model.topic_words_ - self.model.prior_, 0)))

    def _post_vectors(self, rows: Ints) -> Floats:
        return np.sqrt(self.model.get_topic_vectors(self.corpus.posts[rows]))


THRESHOLDS = [percent / 100 for percent in (*range(10, 65, 5), 70, 80, 90)]


def try_thresholds(clustering: Clustering, topics: Topics, threshold: float | None) -> Merging:
    """`threshold` is the model's setting. Its `topics` may have been changed further."""
    cluster, n_words = clustering.subclusters.cluster, max(map(len, topics.words))
    merge_above = word_merger(group_sums(cluster, clustering.subclusters.words.counts))
    # Clusters × topics, in posts.
    posts = group_sums(cluster, grouping(topics.of_subcluster, len(topics), clustering.sizes).T)
    sizes = np.bincount(cluster, clustering.sizes).astype(np.int64)
    by_size = np.argsort(-sizes, kind="stable")
    words = clustering.words.summed(cluster, len(sizes))

    def outcome(value: float | None) -> Threshold:
        of_cluster = largest_first(merge_above(value), sizes)
        titles = _titles(words, of_cluster, n_words)
        merged = []
        for topic in np.flatnonzero(np.bincount(of_cluster) > 1).tolist():
            parts = by_size[of_cluster[by_size] == topic]
            merged.append(Merged(topic, titles[topic], int(sizes[parts].sum()), parts.tolist()))
        is_current = np.array_equal(of_cluster[cluster], topics.of_subcluster)
        return Threshold(value, len(titles), merged, is_current)

    threshold = None if threshold is None else float(threshold)
    values = sorted({*THRESHOLDS, *([] if threshold is None else [threshold])})
    titles = _titles(words, np.arange(len(sizes)), n_words)
    main_topics = posts.toarray().argmax(axis=1).tolist()
    described = list(zip(titles, sizes.tolist(), main_topics, strict=True))
    return Merging(described, [outcome(value) for value in [*values, None]], threshold)


def _titles(words: WordCounts, groups: Ints, n_words: int) -> list[str]:
    return [title_of(best) for best in describe(words.summed(groups, groups.max() + 1), n_words)]
