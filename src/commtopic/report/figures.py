"""The report's charts as Plotly figures.

Annotations are deferred because Plotly loads `go.Figure`, which is slow, on first use.
"""

from __future__ import annotations

from html import escape
from math import ceil
from textwrap import wrap
from typing import Any

import numpy as np
import pandas as pd
from plotly import graph_objects as go
from plotly.colors import hex_to_rgb

from commtopic.progress import printable
from commtopic.report.group_figure import AXIS_TITLE, COLOURS, MAX_GROUPS_DRAWN
from commtopic.report.network import Network
from commtopic.report.outline import Outline, Sample, colour
from commtopic.report.quotes import Post, shortened
from commtopic.report.scores import FlowDiagram, Metric, Model
from commtopic.report.thresholds import Merging
from commtopic.report.timeline import Course
from commtopic.topics.groups import GroupComparison

_BAR_COLUMNS = 4
_MAX_LARGE_DOTS = 1000
_ROW_PIXELS = 20
_DIAMETER_PIXELS = 80
_MAX_NAME_LENGTH = 36
_LINE_LENGTH = 60
_OPEN_SYMBOL = 100
"""Added to the number of one of Plotly's symbols, this makes it hollow."""


def topic_map(outline: Outline, topics: list[int]) -> go.Figure:
    x, y, _ = outline.circles[topics].T
    colours = [colour(theme) for theme in outline.themes[topics]]
    centres = go.Scatter(
        x=x,
        y=y,
        mode="text",
        text=topics,
        hovertext=[f"{_topic_name(outline, t)}<br>{outline.sizes[t]:,} posts" for t in topics],
        hoverinfo="text",
    )
    circles = [
        {"type": "circle", "x0": x - r, "x1": x + r, "y0": y - r, "y1": y + r, "fillcolor": fill}
        for (x, y, r), fill in zip(outline.circles[topics].tolist(), colours, strict=True)
    ]
    figure = go.Figure(centres, {"shapes": circles})
    return _as_map(figure.update_shapes(opacity=0.5, line_width=0, layer="below"), "Topics")


def post_map(
    outline: Outline, topics: list[int], sample: Sample, posts: dict[int, Post]
) -> go.Figure:
    figure, points, rows = go.Figure(), np.array(sample.points), np.array(sample.rows)
    size = 3 if len(rows) > _MAX_LARGE_DOTS else 6
    for topic in topics:
        in_topic = np.equal(sample.topics, topic)
        figure.add_scattergl(
            x=points[in_topic, 0],
            y=points[in_topic, 1],
            mode="markers",
            name=_topic_name(outline, topic),
            marker={"color": colour(outline.themes[topic]), "size": size, "opacity": 0.7},
            hovertext=[_wrap(posts[row].text) for row in rows[in_topic]],
            hoverinfo="text+name",
        )
    drawn = np.isin(sample.topics, topics).sum()
    some = "a sample of " if len(rows) < sample.out_of else ""
    return _as_map(figure, f"Posts by topic: {some}{drawn:,} distinct texts")


def word_bars(outline: Outline, topics: list[int], n_words: int) -> go.Figure:
    from plotly.subplots import make_subplots  # Slow to import.

    n_rows, n_columns = ceil(len(topics) / _BAR_COLUMNS), min(len(topics), _BAR_COLUMNS)
    titles = [f"Topic {topic}" for topic in topics]
    figure = make_subplots(n_rows, n_columns, subplot_titles=titles, horizontal_spacing=0.11)
    for place, topic in enumerate(topics):
        words = outline.words[topic][:n_words]
        bars = go.Bar(
            x=[score for _, score in words],
            y=[_escape(word) for word, _ in words],
            orientation="h",
            name=_topic_name(outline, topic),
            marker_color=colour(outline.themes[topic]),
        )
        figure.add_trace(bars, *(index + 1 for index in divmod(place, _BAR_COLUMNS)))
    figure.update_yaxes(autorange="reversed", type="category")
    height = 160 + n_rows * (80 + _ROW_PIXELS * n_words)
    return _styled(figure, "Topic words", showlegend=False, height=height)


def similarity_heatmap(outline: Outline, topics: list[int]) -> go.Figure:
    topics = sorted(topics, key=lambda topic: outline.themes[topic])
    names = [_topic_name(outline, topic) for topic in topics]
    cosines = outline.cosines[np.ix_(topics, topics)]
    grid = go.Heatmap(z=cosines, x=names, y=names, colorscale="Blues", zmin=0, zmax=1, name="")
    figure = go.Figure(grid).update_yaxes(autorange="reversed", type="category")
    return _styled(figure.update_xaxes(type="category"), "Cosines between topics", height=800)


def dendrogram(outline: Outline, tree: pd.DataFrame) -> go.Figure:
    """`tree` has a row for each merge, the root first."""
    merges = tree.to_dict("records")
    leaves = [merges[0]["Parent_ID"]] if merges else ["0"]
    for merge in merges:
        at = leaves.index(merge["Parent_ID"])
        leaves[at : at + 1] = merge["Child_Left_ID"], merge["Child_Right_ID"]
    places = {leaf: (0.0, float(row)) for row, leaf in enumerate(leaves)}
    figure = go.Figure()
    for merge in reversed(merges):
        (x0, y0), (x1, y1) = places[merge["Child_Left_ID"]], places[merge["Child_Right_ID"]]
        x, themes = merge["Distance"], set(outline.themes[merge["Topics"]])
        places[merge["Parent_ID"]] = x, (y0 + y1) / 2
        figure.add_scatter(
            x=[x0, x, x, x1],
            y=[y0, y0, y1, y1],
            mode="lines",
            line_color=colour(themes.pop()) if len(themes) == 1 else "darkgrey",
            hovertext=_escape(merge["Parent_Name"]),
            hoverinfo="text",
        )
    names = _named_axis([_topic_name(outline, int(leaf)) for leaf in leaves])
    figure.update_yaxes(**names, range=[len(leaves), -1], showgrid=False, zeroline=False)
    height = 200 + _ROW_PIXELS * len(leaves)
    return _styled(figure, "The tree of the topics", showlegend=False, height=height)


def threshold_curve(merging: Merging) -> go.Figure:
    stops = [stop for stop in merging.thresholds if stop.value is not None]
    curve = go.Scatter(
        x=[stop.value for stop in stops],
        y=[stop.n_topics for stop in stops],
        mode="lines+markers",
        name="",
        line_color=colour(0),
        hovertext=[
            "<br>".join(f"{len(m.clusters)} make {_escape(m.title)}" for m in stop.merged[:10])
            for stop in stops
        ],
    )
    figure = go.Figure(curve).update_yaxes(title="Topics", rangemode="tozero")
    return _styled(figure, "Topics at each threshold", xaxis_title="similarity_threshold_merging")


def topic_lines(
    outline: Outline, topics: list[int], over_time: pd.DataFrame, normalized: bool
) -> go.Figure:
    """`over_time` has Topic, Words, Frequency and Timestamp."""
    figure, times = go.Figure(), over_time["Timestamp"].drop_duplicates().sort_values()
    positions = times.astype(object).map(_start_of)
    for place, topic in enumerate(topics):
        series = over_time[over_time["Topic"] == topic].set_index("Timestamp").reindex(times)
        posts = series["Frequency"].fillna(0)
        figure.add_scatter(
            x=positions,
            y=posts / ((posts**2).sum() ** 0.5 or 1) if normalized else posts,
            mode="lines+markers",
            name=_topic_name(outline, topic),
            line_color=colour(place),
            hovertext=series["Words"].fillna("").map(_escape),
        )
    return _styled(figure, "Topics over time", yaxis_title="Normalized" if normalized else "Posts")


def _start_of(time: object) -> object:
    """Plotly cannot draw a pandas period or interval, so draw its start."""
    if isinstance(time, pd.Period):
        return time.start_time
    return time.left if isinstance(time, pd.Interval) else time


def course_bars(
    outline: Outline, topic: int, course: Course, posts: dict[int, Post], time_zone: str
) -> go.Figure:
    figure, fill = go.Figure(), colour(outline.themes[topic])
    figure.add_bar(x=course.starts, y=course.originals, name="Originals", marker_color=fill)
    figure.add_bar(
        x=course.starts, y=course.retweets, name="Retweets", marker_color=fill, opacity=0.35
    )
    figure.add_scatter(
        x=[course.starts[spike.period] for spike in course.spikes],
        y=[spike.posts for spike in course.spikes],
        mode="markers",
        name="Spikes",
        marker={"color": "black", "size": 9},
        hovertext=[
            f"{spike.copies:,} of {spike.posts:,} posts:<br>{_wrap(posts[spike.row].text)}"
            for spike in course.spikes
        ],
        hoverinfo="text",
    )
    axis = f"Posts in each {course.unit} ({_escape(time_zone)})"
    return _styled(figure, _topic_name(outline, topic), barmode="stack", yaxis_title=axis)


def community_graph(outline: Outline, network: Network) -> go.Figure:
    figure, communities = go.Figure(), network.communities
    x, y, radii = np.array([community.circle for community in communities]).T
    strongest = max((retweets for *_, retweets in network.links), default=1)
    for *ends, retweets in network.links:
        strength = (retweets / strongest) ** 0.5
        line = {"color": "grey", "width": 0.5 + 9 * strength}
        figure.add_scatter(
            x=x[ends],
            y=y[ends],
            mode="lines",
            line=line,
            opacity=0.1 + strength / 2,
            hoverinfo="skip",
        )
    colours = [colour(outline.themes[c.topics[0]]) if c.topics else "grey" for c in communities]
    figure.add_scatter(
        x=x,
        y=y,
        mode="markers+text",
        text=_community_names(network),
        textposition="bottom center",
        marker={"size": 6 + _DIAMETER_PIXELS * radii, "color": colours, "opacity": 1},
        hovertext=[
            "<br>".join([f"{c.size:,} accounts", *(_topic_name(outline, t) for t in c.topics)])
            for c in communities
        ],
        hoverinfo="text",
    )
    title = (
        f"Retweet communities: the {len(communities)} of {network.n_communities:,} that post most"
    )
    return _as_map(figure.update_layout(showlegend=False), title)


def community_heatmap(outline: Outline, topics: list[int], network: Network) -> go.Figure:
    counts = np.array([community.counts for community in network.communities]).T[topics]
    grid = go.Heatmap(
        z=counts / outline.sizes[topics, None],
        y=[_topic_name(outline, topic) for topic in topics],
        customdata=counts,
        hovertemplate="%{y}<br>%{customdata:,} posts, %{z:.0%} of the topic<extra></extra>",
        colorscale="Blues",
        colorbar_tickformat=".0%",
        zmin=0,
    )
    figure = go.Figure(grid).update_xaxes(**_named_axis(_community_names(network)))
    figure.update_yaxes(autorange="reversed", type="category")
    return _styled(figure, "Topics × communities", height=260 + _ROW_PIXELS * len(topics))


def _community_names(network: Network) -> list[str]:
    return [_escape(f"@{community.accounts[0]}") for community in network.communities]


def group_intervals(outline: Outline, topics: list[int], comparison: GroupComparison) -> go.Figure:
    figure, groups = go.Figure(), comparison.groups[:MAX_GROUPS_DRAWN]
    for number, group in enumerate(groups):
        shares = [group.shares[topic] for topic in topics]
        figure.add_scatter(
            x=[share.share for share in shares],
            y=np.arange(len(topics)) + 0.7 * ((number + 0.5) / len(groups) - 0.5),
            error_x={
                "array": [share.high - share.share for share in shares],
                "arrayminus": [share.share - share.low for share in shares],
                "width": 0,
                "thickness": 1.3,
            },
            mode="markers",
            name=_escape(group.name),
            marker={
                "color": COLOURS[number],
                "size": 8,
                "symbol": [number + _OPEN_SYMBOL * (not share.differs) for share in shares],
            },
            hovertext=[_escape(", ".join(share.words)) for share in shares],
            hoverinfo="x+text+name",
        )
    names = _named_axis([_topic_name(outline, topic) for topic in topics])
    figure.update_yaxes(**names, range=[len(topics) - 0.5, -0.5], showgrid=False, zeroline=False)
    figure.update_xaxes(title=AXIS_TITLE, tickformat=".1~%", rangemode="tozero")
    title = f"Topics by {_escape(comparison.by)}"
    if len(groups) < len(comparison.groups):
        title += f": the {len(groups)} largest groups of {len(comparison.groups)}"
    return _styled(figure, title, height=200 + len(topics) * (12 + 9 * len(groups)))


def score_bars(models: list[Model], metrics: list[Metric]) -> go.Figure:
    from plotly.subplots import make_subplots  # Slow to import.

    titles = [metric.title for metric in metrics]
    figure = make_subplots(1, len(metrics), shared_yaxes=True, subplot_titles=titles)
    for column, metric in enumerate(metrics, start=1):
        bars = go.Bar(
            x=metric.values,
            orientation="h",
            name=metric.title,
            marker_color=[model.colour for model in models],
            error_x=None if np.isnan(metric.spreads).all() else {"array": metric.spreads},
        )
        figure.add_trace(bars, 1, column)
        if metric.baseline:
            figure.add_vline(
                metric.baseline.value, row=1, col=column, line_dash="dash", line_width=1
            )
    figure.update_yaxes(
        **_named_axis([_escape(model.name) for model in models]), autorange="reversed"
    )
    title = "Scores" + " (dashed: with no topics at all)" * any(m.baseline for m in metrics)
    return _styled(figure, title, showlegend=False, height=200 + 32 * len(models))


def flow_diagram(rivalry: FlowDiagram) -> go.Figure:
    (first, second), flows = rivalry.sides, rivalry.flows
    topics = first.topics + second.topics
    tints = [(*hex_to_rgb(topic.colour), 0.3) for topic in first.topics]
    diagram = go.Sankey(
        node={"label": [_escape(t.title) for t in topics], "color": [t.colour for t in topics]},
        link={
            "source": [flow.ends[0] for flow in flows],
            "target": [len(first.topics) + flow.ends[1] for flow in flows],
            "value": [flow.texts for flow in flows],
            "label": [_wrap(flow.posts[0].text) for flow in flows],
            "color": [f"rgba{tints[flow.ends[0]]}" for flow in flows],
        },
        valueformat=",d",
        valuesuffix=" distinct texts",
    )
    return _styled(go.Figure(diagram), _escape(f"{first.model} against {second.model}"), height=620)


def _escape(text: str) -> str:
    """Escape a label. Plotly interprets tags, links and `$…$` in any, and `%{…}` in some."""
    return escape(printable(text), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def _wrap(text: str) -> str:
    return "<br>".join(map(_escape, wrap(text, _LINE_LENGTH)))


def _topic_name(outline: Outline, topic: int) -> str:
    return _escape(f"{topic}: {shortened(outline.titles[topic], _MAX_NAME_LENGTH)}")


def _styled(figure: go.Figure, title: str, **layout: Any) -> go.Figure:
    return figure.update_layout(template="plotly_white", title=title, **layout)


def _as_map(figure: go.Figure, title: str) -> go.Figure:
    """Hide the axes and give them one scale, so that circles stay round."""
    figure.update_xaxes(visible=False).update_yaxes(visible=False, scaleanchor="x")
    return _styled(figure, title, height=650)


def _named_axis(names: list[str]) -> dict[str, Any]:
    """Tick labels at 0, 1, 2 and so on. A category axis would merge equal names."""
    return {"tickvals": list(range(len(names))), "ticktext": names}
