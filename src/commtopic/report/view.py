"""A fitted model as the plain values that reports and figures are made from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer

from commtopic.arrays import (
    Floats,
    Ints,
    drawn_by_lot,
    group_sizes,
    group_sums,
    grouping,
    largest_first,
    unit_rows,
)
from commtopic.cluster.clustering import Clustering
from commtopic.errors import CommtopicError, require_count
from commtopic.report import figures
from commtopic.report.contents import Contents, Network, find_network, gather_contents, has_authors
from commtopic.report.outline import (
    Merged,
    Merging,
    Outline,
    Sample,
    Threshold,
    spread_posts,
    title_of,
)
from commtopic.report.pages import summary_html
from commtopic.report.quotes import quote_rows
from commtopic.report.timeline import Timeline, check_time_zone
from commtopic.text.corpus import Corpus
from commtopic.text.words import WordCounts
from commtopic.topics.ctfidf import describe
from commtopic.topics.merging import topic_tree, word_merger
from commtopic.topics.table import Topics

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MAX_POSTS_ON_MAP = 5000
N_REPRESENTATIVES = 6
N_TOPICS_IN_SUMMARY = 10
# So few can be read as a list, and themes would only force unlike ones together.
MAX_TOPICS_WITHOUT_THEMES = 15
THRESHOLDS = [percent / 100 for percent in (*range(10, 65, 5), 70, 80, 90)]


@dataclass(frozen=True)
class View:
    """A model's topics, and functions for what is slow or needs its posts."""

    method: str
    topics: Topics
    get_corpus: Callable[[], Corpus]
    get_communities: Callable[[], pl.DataFrame]
    get_post_vectors: Callable[[Ints], Floats]
    """From rows to vectors that are near for like posts."""
    topic_vectors: Floats | None = None
    """Vectors that are near for like topics. By default they are made from the top words."""
    get_tree: Callable[[], pd.DataFrame] | None = None
    get_themes: Callable[[], pd.DataFrame] | None = None
    get_merging: Callable[[], Merging] | None = None

    def contents(self, title: str, time_zone: str) -> Contents:
        check_time_zone(time_zone)
        return gather_contents(
            self.get_corpus(),
            self.topics.of_post,
            self.outline,
            self.topics.representative_table(range(len(self.topics)), N_REPRESENTATIVES),
            sample=self.sample(),
            network=self.network() if has_authors(self.get_corpus()) else None,
            merging=self.get_merging() if self.get_merging else None,
            title=title,
            method=self.method,
            time_zone=time_zone,
        )

    @cached_property
    def outline(self) -> Outline:
        topics, vectors = self.topics, self.topic_vectors
        titles = [topics.labels.get(t) or title_of(words) for t, words in enumerate(topics.words)]
        if vectors is None:
            vectors = unit_rows(self._top_words().counts.toarray())
        sizes = group_sizes(topics.of_post, len(topics))
        return Outline(titles, topics.words, sizes, vectors, *self._themes(titles))

    def chosen(self, topics: Iterable[int] | None, top_n_topics: int | None = None) -> list[int]:
        """These topics, or else the largest, or else all. -1 is never drawn."""
        if topics is not None:
            if listed := [topic for topic in map(self.topics.checked, topics) if topic >= 0]:
                return listed
            raise CommtopicError("there is no topic to draw; list topics from 0 up")
        if top_n_topics is not None:
            require_count("top_n_topics", top_n_topics)
        return np.argsort(-self.outline.sizes, kind="stable")[:top_n_topics].tolist()

    def summary(self) -> str:
        """For a notebook."""
        quotes = {
            topic: "".join(quote["Text"] for quote in self.topics.top_representatives(topic, 1))
            for topic in self.chosen(None, N_TOPICS_IN_SUMMARY)
        }
        return summary_html(self.method, len(self.topics.subcluster_of_post), self.outline, quotes)

    def course_figure(self, topic: int, time_zone: str) -> "Figure":
        [topic], corpus = self.chosen([topic]), self.get_corpus()
        course = Timeline(corpus, time_zone).course(np.flatnonzero(self.topics.of_post == topic))
        if course is None:
            raise CommtopicError(f"topic {topic}'s posts have no dates; fit on posts with dates")
        posts = quote_rows(corpus, (spike.row for spike in course.spikes), time_zone)
        return figures.course_bars(self.outline, topic, course, posts, time_zone)

    def sample(self) -> Sample:
        """Texts are drawn by their number of copies, so the dots are about equally dense."""
        texts, of_post = self.get_corpus().texts, self.topics.of_post
        drawn = texts.rows[drawn_by_lot(texts.copies, seed=0)]
        placed = of_post[drawn] >= 0
        rows = drawn[placed][:MAX_POSTS_ON_MAP]
        topics = of_post[rows]
        spots = spread_posts(self.get_post_vectors(rows), topics, self.outline.circles)
        return Sample(rows.tolist(), topics.tolist(), spots.round(3).tolist(), int(placed.sum()))

    def network(self) -> Network:
        return find_network(self.get_corpus(), self.topics.of_post, self.get_communities())

    def communities(self) -> Network:
        """The network, for what cannot be drawn without a community."""
        if not (network := self.network()).communities:
            raise CommtopicError(
                "no account retweets another, so there are no communities to draw; "
                "fit on posts with retweets, or pass your own communities"
            )
        return network

    def tree(self) -> pd.DataFrame:
        if self.get_tree:
            return self.get_tree()
        return topic_tree(self.outline.vectors, self.outline.sizes.astype(float), self._top_words())

    def _top_words(self) -> WordCounts:
        vectorizer = DictVectorizer()
        scores = sparse.csr_array(vectorizer.fit_transform(map(dict, self.topics.words)))
        return WordCounts(vectorizer.feature_names_, vectorizer.feature_names_, scores)

    def _themes(self, titles: list[str]) -> tuple[Ints, list[str]]:
        """Each topic's theme, and each theme's title."""
        if self.get_themes is None or len(titles) <= MAX_TOPICS_WITHOUT_THEMES:
            return np.arange(len(titles)), titles
        themes, names = np.zeros(len(titles), dtype=np.int64), []
        for theme in self.get_themes().to_dict("records"):
            topics, words = theme["Topics"], [(word, 1.0) for word in theme["Representation"]]
            themes[topics] = theme["Theme"]
            names.append(titles[topics[0]] if len(topics) == 1 else title_of(words))
        return themes, names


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
