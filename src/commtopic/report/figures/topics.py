"""Figures of the topics themselves: their map, words, likeness and tree."""

from __future__ import annotations

from math import ceil

import numpy as np
import pandas as pd
from plotly import graph_objects as go
from plotly.subplots import make_subplots

from commtopic.report.figures.style import as_map, name_of, named_axis, plain, styled, wrapped
from commtopic.report.outline import Merging, Outline, Sample, colour
from commtopic.report.quoting import Post

_COLUMNS = 4
_CROWDED = 1000
_PIXELS_FOR_A_ROW = 20


def topic_map(outline: Outline, topics: list[int]) -> go.Figure:
    x, y, _ = outline.circles[topics].T
    colours = [colour(theme) for theme in outline.themes[topics]]
    centres = go.Scatter(
        x=x,
        y=y,
        mode="text",
        text=topics,
        hovertext=[f"{name_of(outline, t)}<br>{outline.sizes[t]:,} posts" for t in topics],
        hoverinfo="text",
    )
    circles = [
        {"type": "circle", "x0": x - r, "x1": x + r, "y0": y - r, "y1": y + r, "fillcolor": fill}
        for (x, y, r), fill in zip(outline.circles[topics].tolist(), colours, strict=True)
    ]
    figure = go.Figure(centres, {"shapes": circles})
    return as_map(figure.update_shapes(opacity=0.5, line_width=0, layer="below"), "Topics")


def post_map(
    outline: Outline, topics: list[int], sample: Sample, posts: dict[int, Post]
) -> go.Figure:
    figure, spots, rows = go.Figure(), np.array(sample.spots), np.array(sample.rows)
    size = 3 if len(rows) > _CROWDED else 6
    for topic in topics:
        own = np.equal(sample.topics, topic)
        figure.add_scattergl(
            x=spots[own, 0],
            y=spots[own, 1],
            mode="markers",
            name=name_of(outline, topic),
            marker={"color": colour(outline.themes[topic]), "size": size, "opacity": 0.7},
            hovertext=[wrapped(posts[row].text) for row in rows[own]],
            hoverinfo="text+name",
        )
    drawn = np.isin(sample.topics, topics).sum()
    some = "a sample of " if len(rows) < sample.out_of else ""
    return as_map(figure, f"Posts by topic: {some}{drawn:,} distinct texts")


def word_bars(outline: Outline, topics: list[int], n_words: int) -> go.Figure:
    n_rows, n_columns = ceil(len(topics) / _COLUMNS), min(len(topics), _COLUMNS)
    titles = [f"Topic {topic}" for topic in topics]
    figure = make_subplots(n_rows, n_columns, subplot_titles=titles, horizontal_spacing=0.11)
    for place, topic in enumerate(topics):
        words = outline.words[topic][:n_words]
        bars = go.Bar(
            x=[score for _, score in words],
            y=[plain(word) for word, _ in words],
            orientation="h",
            name=name_of(outline, topic),
            marker_color=colour(outline.themes[topic]),
        )
        figure.add_trace(bars, *(index + 1 for index in divmod(place, _COLUMNS)))
    figure.update_yaxes(autorange="reversed", type="category")
    height = 160 + n_rows * (80 + _PIXELS_FOR_A_ROW * n_words)
    return styled(figure, "Topic words", showlegend=False, height=height)


def likeness_grid(outline: Outline, topics: list[int]) -> go.Figure:
    topics = sorted(topics, key=lambda topic: outline.themes[topic])
    names = [name_of(outline, topic) for topic in topics]
    cosines = outline.cosines[np.ix_(topics, topics)]
    grid = go.Heatmap(z=cosines, x=names, y=names, colorscale="Blues", zmin=0, zmax=1, name="")
    figure = go.Figure(grid).update_yaxes(autorange="reversed", type="category")
    return styled(figure.update_xaxes(type="category"), "Cosines between topics", height=800)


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
            hovertext=plain(merge["Parent_Name"]),
            hoverinfo="text",
        )
    names = named_axis([name_of(outline, int(leaf)) for leaf in leaves])
    figure.update_yaxes(**names, range=[len(leaves), -1], showgrid=False, zeroline=False)
    height = 200 + _PIXELS_FOR_A_ROW * len(leaves)
    return styled(figure, "The tree of the topics", showlegend=False, height=height)


def threshold_curve(merging: Merging) -> go.Figure:
    stops = [stop for stop in merging.thresholds if stop.value is not None]
    curve = go.Scatter(
        x=[stop.value for stop in stops],
        y=[stop.n_topics for stop in stops],
        mode="lines+markers",
        name="",
        line_color=colour(0),
        hovertext=[
            "<br>".join(f"{len(m.clusters)} make {plain(m.title)}" for m in stop.merged[:10])
            for stop in stops
        ],
    )
    figure = go.Figure(curve).update_yaxes(title="Topics", rangemode="tozero")
    return styled(figure, "Topics at each threshold", xaxis_title="similarity_threshold_merging")
