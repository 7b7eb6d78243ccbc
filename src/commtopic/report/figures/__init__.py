"""The report's charts as Plotly figures, from the same plain values as its pages.

Plotly loads `go.Figure` on first use, so these modules defer their annotations.
"""

from commtopic.report.figures.communities import community_graph, community_grid
from commtopic.report.figures.comparison import flow_diagram, score_bars
from commtopic.report.figures.time import course_bars, topic_lines
from commtopic.report.figures.topics import (
    dendrogram,
    likeness_grid,
    post_map,
    threshold_curve,
    topic_map,
    word_bars,
)

__all__ = [
    "community_graph",
    "community_grid",
    "course_bars",
    "dendrogram",
    "flow_diagram",
    "likeness_grid",
    "post_map",
    "score_bars",
    "threshold_curve",
    "topic_lines",
    "topic_map",
    "word_bars",
]
