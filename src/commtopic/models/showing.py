"""The ways to see a fitted model: its report, its brief, its figures and its notebook summary."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from commtopic.errors import CommtopicError, require_count
from commtopic.io.table import Tweets
from commtopic.persistence.documents import write_document
from commtopic.report import figures
from commtopic.report.brief import brief_of
from commtopic.report.page import topic_page
from commtopic.report.quoting import quote_rows
from commtopic.report.summary import summary_html
from commtopic.report.timeline import Timeline

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from commtopic.report.view import View

Chosen = Iterable[int] | None
TITLE = "What these posts are about"
_TOPICS_IN_THE_SUMMARY = 10


class Showing:
    """A part of `TopicModel`.

    A figure draws the `topics` listed, or else the `top_n_topics` largest. Its other keywords,
    such as `title`, `width` and `height`, go to Plotly's `update_layout`.
    """

    def report(
        self,
        path: str | PathLike[str],
        docs: Tweets | None = None,
        *,
        title: str = TITLE,
        time_zone: str = "UTC",
    ) -> Path:
        """Write the report, one HTML file that opens offline. It replaces only an earlier one."""
        contents = self._view(docs).contents(title, time_zone)
        return write_document(path, "topic report", topic_page(contents))

    def brief(
        self,
        path: str | PathLike[str],
        docs: Tweets | None = None,
        *,
        title: str = TITLE,
        time_zone: str = "UTC",
    ) -> Path:
        """Write the main subjects and what changed, as Markdown. An edited one is not replaced."""
        return write_document(path, "brief", brief_of(self._view(docs).contents(title, time_zone)))

    def visualize_topics(
        self, topics: Chosen = None, top_n_topics: int | None = None, **layout: Any
    ) -> "Figure":
        """The topics as circles: by size, coloured by theme, and near those like them."""
        view = self._view()
        figure = figures.topic_map(view.outline, view.chosen(topics, top_n_topics))
        return figure.update_layout(**layout)

    def visualize_barchart(
        self, topics: Chosen = None, top_n_topics: int | None = 8, n_words: int = 5, **layout: Any
    ) -> "Figure":
        """Each topic's top words, with their scores."""
        require_count("n_words", n_words)
        view = self._view()
        figure = figures.word_bars(view.outline, view.chosen(topics, top_n_topics), n_words)
        return figure.update_layout(**layout)

    def visualize_documents(
        self, docs: Tweets | None = None, topics: Chosen = None, **layout: Any
    ) -> "Figure":
        """The report's map: up to 5,000 distinct texts, each in its topic's circle."""
        view = self._view(docs)
        sample = view.sample()
        posts = quote_rows(view.corpus, sample.rows)
        figure = figures.post_map(view.outline, view.chosen(topics), sample, posts)
        return figure.update_layout(**layout)

    def visualize_hierarchy(
        self, hierarchical_topics: pd.DataFrame | None = None, **layout: Any
    ) -> "Figure":
        """The tree of the topics, by Ward's method."""
        view = self._view()
        tree = view.tree() if hierarchical_topics is None else hierarchical_topics
        return figures.dendrogram(view.outline, tree).update_layout(**layout)

    def visualize_heatmap(
        self, topics: Chosen = None, top_n_topics: int | None = None, **layout: Any
    ) -> "Figure":
        """The cosine between each two topics, with those of a theme side by side."""
        view = self._view()
        figure = figures.likeness_grid(view.outline, view.chosen(topics, top_n_topics))
        return figure.update_layout(**layout)

    def visualize_topics_over_time(
        self,
        topics_over_time: pd.DataFrame | None = None,
        top_n_topics: int | None = 10,
        topics: Chosen = None,
        normalize_frequency: bool = False,
        **layout: Any,
    ) -> "Figure":
        """A line for each topic, from the table of `topics_over_time`; by default, its default."""
        view = self._view()
        table = view.model.topics_over_time() if topics_over_time is None else topics_over_time
        chosen = view.chosen(topics, top_n_topics)
        figure = figures.topic_lines(view.outline, chosen, table, normalize_frequency)
        return figure.update_layout(**layout)

    def visualize_course(
        self, topic: int, docs: Tweets | None = None, *, time_zone: str = "UTC", **layout: Any
    ) -> "Figure":
        """One topic over time: originals, retweets, and the post behind each spike."""
        view = self._view(docs)
        [topic] = view.chosen([topic])
        course = Timeline(view.corpus, time_zone).course(np.flatnonzero(view.of_post == topic))
        if course is None:
            raise CommtopicError(f"topic {topic}'s posts have no dates; fit on posts with dates")
        posts = quote_rows(view.corpus, (spike.row for spike in course.spikes), time_zone)
        figure = figures.course_bars(view.outline, topic, course, posts, time_zone)
        return figure.update_layout(**layout)

    def visualize_communities(self, docs: Tweets | None = None, **layout: Any) -> "Figure":
        """The communities that post most, joined by the retweets between them."""
        view = self._view(docs)
        return figures.community_graph(view.outline, view.communities()).update_layout(**layout)

    def visualize_topics_per_community(
        self,
        docs: Tweets | None = None,
        topics: Chosen = None,
        top_n_topics: int | None = 25,
        **layout: Any,
    ) -> "Figure":
        """The share of each topic's posts that each of those communities made."""
        view = self._view(docs)
        chosen = view.chosen(topics, top_n_topics)
        figure = figures.community_grid(view.outline, chosen, view.communities())
        return figure.update_layout(**layout)

    def visualize_thresholds(self, **layout: Any) -> "Figure":
        """How many topics each `similarity_threshold_merging` gives, and what it merges."""
        if (merging := self._view().merging()) is None:
            raise CommtopicError(f"{type(self).__name__} has no threshold; CommunityTopic does")
        return figures.threshold_curve(merging).update_layout(**layout)

    def _repr_html_(self) -> str | None:
        if not hasattr(self, "topics_"):
            return None
        view = self._view()
        quotes = {t: view.best_text(t) for t in view.chosen(None, _TOPICS_IN_THE_SUMMARY)}
        return summary_html(view.method, len(view.of_post), view.outline, quotes)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        """Without scikit-learn's diagram of the settings, which would hide the summary."""
        return {"text/plain": repr(self)}

    def _view(self, docs: Tweets | None = None) -> "View":
        from commtopic.report.view import view_of  # It imports the models, which import this.

        return view_of(self, docs)
