"""Figures of a comparison of models."""

from __future__ import annotations

import numpy as np
from plotly import graph_objects as go
from plotly.colors import hex_to_rgb
from plotly.subplots import make_subplots

from commtopic.report.figures.style import named_axis, plain, styled, wrapped
from commtopic.report.scores import Metric, Model, Rivalry


def score_bars(models: list[Model], metrics: list[Metric]) -> go.Figure:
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
    figure.update_yaxes(**named_axis([plain(model.name) for model in models]), autorange="reversed")
    title = "Scores" + " (dashed: with no topics at all)" * any(m.baseline for m in metrics)
    return styled(figure, title, showlegend=False, height=200 + 32 * len(models))


def flow_diagram(rivalry: Rivalry) -> go.Figure:
    (first, second), flows = rivalry.sides, rivalry.flows
    topics = first.topics + second.topics
    tints = [(*hex_to_rgb(topic.colour), 0.3) for topic in first.topics]
    diagram = go.Sankey(
        node={"label": [plain(t.title) for t in topics], "color": [t.colour for t in topics]},
        link={
            "source": [flow.ends[0] for flow in flows],
            "target": [len(first.topics) + flow.ends[1] for flow in flows],
            "value": [flow.texts for flow in flows],
            "label": [wrapped(flow.posts[0].text) for flow in flows],
            "color": [f"rgba{tints[flow.ends[0]]}" for flow in flows],
        },
        valueformat=",d",
        valuesuffix=" distinct texts",
    )
    return styled(go.Figure(diagram), plain(f"{first.model} against {second.model}"), height=620)
