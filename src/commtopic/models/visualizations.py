"""A model's Plotly figures. They are drawn from its view, and need nothing else of it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pandas as pd

from commtopic.errors import CommtopicError, require_count
from commtopic.io.table import Tweets
from commtopic.report import figures
from commtopic.report.quotes import quote_rows
from commtopic.report.view import View

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

TopicList = Iterable[int] | None


class Visualizations(ABC):
    """`layout` is keywords for Plotly's `update_layout`, such as title, width and height."""

    @abstractmethod
    def get_view(self, docs: Tweets | None = None) -> View:
        """The plain values that reports and figures on `docs` are made from."""

    @abstractmethod
    def topics_over_time(self) -> pd.DataFrame:
        """Topic, Words, Frequency and Timestamp, for each topic in each period."""

    def visualize_topics(
        self, topics: TopicList = None, top_n_topics: int | None = None, **layout: Any
    ) -> "Figure":
        """`topics`, or the `top_n_topics` largest, as circles: by size and near those like them.

        `layout` goes to the Plotly figure's `update_layout`, here and in every other figure.
        """
        view = self.get_view()
        figure = figures.topic_map(view.outline, view.chosen(topics, top_n_topics))
        return figure.update_layout(**layout)

    def visualize_barchart(
        self,
        topics: TopicList = None,
        top_n_topics: int | None = 8,
        n_words: int = 5,
        **layout: Any,
    ) -> "Figure":
        """Bars for the top `n_words` of `topics`, or of the `top_n_topics`, with this `layout`."""
        require_count("n_words", n_words)
        view = self.get_view()
        figure = figures.word_bars(view.outline, view.chosen(topics, top_n_topics), n_words)
        return figure.update_layout(**layout)

    def visualize_documents(
        self, docs: Tweets | None = None, topics: TopicList = None, **layout: Any
    ) -> "Figure":
        """A map of up to 5,000 texts of `docs` in the circles of `topics`, with this `layout`."""
        view = self.get_view(docs)
        sample = view.sample()
        posts = quote_rows(view.get_corpus(), sample.rows)
        figure = figures.post_map(view.outline, view.chosen(topics), sample, posts)
        return figure.update_layout(**layout)

    def visualize_hierarchy(
        self, hierarchical_topics: pd.DataFrame | None = None, **layout: Any
    ) -> "Figure":
        """A dendrogram of `hierarchical_topics`, by default Ward's tree, with this `layout`."""
        view = self.get_view()
        tree = view.tree() if hierarchical_topics is None else hierarchical_topics
        return figures.dendrogram(view.outline, tree).update_layout(**layout)

    def visualize_heatmap(
        self, topics: TopicList = None, top_n_topics: int | None = None, **layout: Any
    ) -> "Figure":
        """A heatmap of the cosines between `topics`, or the `top_n_topics`, with this `layout`."""
        view = self.get_view()
        figure = figures.similarity_heatmap(view.outline, view.chosen(topics, top_n_topics))
        return figure.update_layout(**layout)

    def visualize_topics_over_time(
        self,
        topics_over_time: pd.DataFrame | None = None,
        top_n_topics: int | None = 10,
        topics: TopicList = None,
        normalize_frequency: bool = False,
        **layout: Any,
    ) -> "Figure":
        """A line for each of `topics`, or of the `top_n_topics`, with this `layout`.

        Args:
            topics_over_time: The table from that method; by default, with its defaults.
            normalize_frequency: Scale each line, so that small topics can be seen beside large.
        """
        view = self.get_view()
        table = self.topics_over_time() if topics_over_time is None else topics_over_time
        chosen = view.chosen(topics, top_n_topics)
        figure = figures.topic_lines(view.outline, chosen, table, normalize_frequency)
        return figure.update_layout(**layout)

    def visualize_course(
        self, topic: int, docs: Tweets | None = None, *, time_zone: str = "UTC", **layout: Any
    ) -> "Figure":
        """Bars of one `topic` in `docs` over time: originals, retweets and each spike's post.

        Dates are in `time_zone`, and the figure has this `layout`.
        """
        return self.get_view(docs).course_figure(topic, time_zone).update_layout(**layout)

    def visualize_communities(self, docs: Tweets | None = None, **layout: Any) -> "Figure":
        """A graph of the busiest communities in `docs` and their retweets, with this `layout`."""
        view = self.get_view(docs)
        return figures.community_graph(view.outline, view.communities()).update_layout(**layout)

    def visualize_topics_per_community(
        self,
        docs: Tweets | None = None,
        topics: TopicList = None,
        top_n_topics: int | None = 25,
        **layout: Any,
    ) -> "Figure":
        """A heatmap of each busy community's share of `docs` in `topics`, with this `layout`.

        By default it has the `top_n_topics` largest.
        """
        view = self.get_view(docs)
        chosen = view.chosen(topics, top_n_topics)
        figure = figures.community_heatmap(view.outline, chosen, view.communities())
        return figure.update_layout(**layout)

    def visualize_groups(
        self,
        by: Any,
        docs: Tweets | None = None,
        topics: TopicList = None,
        top_n_topics: int = 15,
        **layout: Any,
    ) -> "Figure":
        """The shares and intervals of `compare_groups` for `by` and `docs`, with this `layout`.

        It has `topics`, or else the `top_n_topics` in which the groups differ most.
        """
        require_count("top_n_topics", top_n_topics)
        view = self.get_view(docs)
        groups = view.get_groups(by)
        chosen = view.chosen(groups.by_difference()[:top_n_topics] if topics is None else topics)
        return figures.group_intervals(view.outline, chosen, groups).update_layout(**layout)

    def visualize_thresholds(self, **layout: Any) -> "Figure":
        """A curve of the number of topics at each merge threshold, with this `layout`."""
        if (get_merging := self.get_view().get_merging) is None:
            raise CommtopicError(f"{type(self).__name__} has no threshold; CommunityTopic does")
        return figures.threshold_curve(get_merging()).update_layout(**layout)
