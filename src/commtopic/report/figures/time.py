"""Figures of topics over time."""

from __future__ import annotations

import pandas as pd
from plotly import graph_objects as go

from commtopic.report.figures.style import name_of, plain, styled, wrapped
from commtopic.report.outline import Outline, colour
from commtopic.report.quoting import Post
from commtopic.report.timeline import Course


def topic_lines(
    outline: Outline, topics: list[int], over_time: pd.DataFrame, normalized: bool
) -> go.Figure:
    """`over_time` has Topic, Words, Frequency and Timestamp."""
    figure, times = go.Figure(), over_time["Timestamp"].drop_duplicates().sort_values()
    positions = times.astype(object).map(_position)
    for place, topic in enumerate(topics):
        own = over_time[over_time["Topic"] == topic].set_index("Timestamp").reindex(times)
        posts = own["Frequency"].fillna(0)
        figure.add_scatter(
            x=positions,
            y=posts / ((posts**2).sum() ** 0.5 or 1) if normalized else posts,
            mode="lines+markers",
            name=name_of(outline, topic),
            line_color=colour(place),
            hovertext=own["Words"].fillna("").map(plain),
        )
    return styled(figure, "Topics over time", yaxis_title="Normalized" if normalized else "Posts")


def _position(time: object) -> object:
    """Plotly cannot draw pandas' spans, so each stands at its start."""
    if isinstance(time, pd.Period):
        return time.start_time
    return time.left if isinstance(time, pd.Interval) else time


def course_bars(
    outline: Outline, topic: int, course: Course, posts: dict[int, Post], time_zone: str
) -> go.Figure:
    figure, own = go.Figure(), colour(outline.themes[topic])
    figure.add_bar(x=course.starts, y=course.originals, name="Originals", marker_color=own)
    figure.add_bar(
        x=course.starts, y=course.retweets, name="Retweets", marker_color=own, opacity=0.35
    )
    figure.add_scatter(
        x=[course.starts[spike.period] for spike in course.spikes],
        y=[spike.posts for spike in course.spikes],
        mode="markers",
        name="Spikes",
        marker={"color": "black", "size": 9},
        hovertext=[
            f"{spike.copies:,} of {spike.posts:,} posts:<br>{wrapped(posts[spike.row].text)}"
            for spike in course.spikes
        ],
        hoverinfo="text",
    )
    axis = f"Posts in each {course.unit} ({plain(time_zone)})"
    return styled(figure, name_of(outline, topic), barmode="stack", yaxis_title=axis)
