"""A fitted model as the plain values that reports and figures are made from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from commtopic.arrays import Floats, Ints, drawn_by_lot, group_sizes, unit_rows
from commtopic.errors import CommtopicError, require_count
from commtopic.report.anonymity import Anonymizer
from commtopic.report.contents import Contents, gather_contents
from commtopic.report.network import Network, find_network, has_authors
from commtopic.report.outline import Outline, Sample, spread_posts
from commtopic.report.pages import summary_html
from commtopic.report.provenance import Methods
from commtopic.report.quotes import quote_rows
from commtopic.report.thresholds import Merging
from commtopic.report.timeline import Timeline, check_time_zone
from commtopic.text.corpus import Corpus
from commtopic.text.words import WordCounts
from commtopic.topics.groups import GroupComparison
from commtopic.topics.merging import topic_tree
from commtopic.topics.table import Topics

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MAX_POSTS_ON_MAP = 5000
N_REPRESENTATIVES = 6
N_TOPICS_IN_SUMMARY = 10
# So few can be read as a list, and themes would only force unlike ones together.
MAX_TOPICS_WITHOUT_THEMES = 15


@dataclass(frozen=True)
class View:
    """A model's topics, and functions for what is slow or needs its posts."""

    method: str
    topics: Topics
    file_names: list[str]
    get_corpus: Callable[[], Corpus]
    get_groups: Callable[[Any], GroupComparison]
    get_methods: Callable[[GroupComparison | None, Callable[[str], str] | None], Methods]
    """From the groups that are compared, and a function that hides handles."""
    get_communities: Callable[[], pl.DataFrame]
    get_post_vectors: Callable[[Ints], Floats]
    """From rows to vectors that are near for like posts."""
    topic_vectors: Floats | None = None
    """Vectors that are near for like topics. By default they are made from the top words."""
    get_tree: Callable[[], pd.DataFrame] | None = None
    get_themes: Callable[[], pd.DataFrame] | None = None
    get_merging: Callable[[], Merging] | None = None
    get_digest: Callable[[], pd.DataFrame] | None = None
    """What the last `update` found, if there was one."""

    def contents(
        self, title: str, time_zone: str, *, by: Any = None, anonymous: bool = False
    ) -> Contents:
        """What the report and the brief show. `by` is as for `compare_groups`."""
        check_time_zone(time_zone)
        corpus, groups = self.get_corpus(), None if by is None else self.get_groups(by)
        anonymizer = Anonymizer(corpus, self.file_names)
        contents = gather_contents(
            corpus,
            self.topics.of_post,
            self.outline,
            self.topics.representative_table(range(len(self.topics)), N_REPRESENTATIVES),
            sample=self.sample(),
            network=self.network() if has_authors(corpus) else None,
            merging=self.get_merging() if self.get_merging else None,
            digest=self.get_digest() if self.get_digest else None,
            groups=groups,
            methods=self.get_methods(groups, anonymizer.text if anonymous else None),
            title=title,
            method=self.method,
            time_zone=time_zone,
        )
        return replace(anonymizer.record(contents), anonymous=True) if anonymous else contents

    @cached_property
    def outline(self) -> Outline:
        topics, vectors = self.topics, self.topic_vectors
        titles = [topics.label(topic) for topic in range(len(topics))]
        if vectors is None:
            vectors = unit_rows(self._top_words().counts.toarray())
        sizes = group_sizes(topics.of_post, len(topics))
        themes, theme_titles = self._themes(titles, sizes)
        return Outline(titles, topics.words, sizes, vectors, themes, theme_titles, topics.summaries)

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
        from commtopic.report import figures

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
        topics = self.topics
        return find_network(self.get_corpus(), topics.of_post, len(topics), self.get_communities())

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
        words = sorted({word for of_topic in self.topics.words for word, _ in of_topic})
        columns = {word: column for column, word in enumerate(words)}
        scores = sparse.dok_array((len(self.topics), len(words)))
        for topic, of_topic in enumerate(self.topics.words):
            for word, score in of_topic:
                scores[topic, columns[word]] = score
        return WordCounts(words, words, scores.tocsr())

    def _themes(self, titles: list[str], sizes: Ints) -> tuple[Ints, list[str]]:
        """Each topic's theme, and each theme's title."""
        if self.get_themes is None or len(titles) <= MAX_TOPICS_WITHOUT_THEMES:
            return np.arange(len(titles)), titles
        members = [sorted(theme, key=lambda t: -sizes[t]) for theme in self.get_themes()["Topics"]]
        themes = np.zeros(len(titles), dtype=np.int64)
        for theme, topics in enumerate(members):
            themes[topics] = theme
        return themes, self.topics.group_labels(members)
