"""Figures of the retweet communities."""

from __future__ import annotations

import numpy as np
from plotly import graph_objects as go

from commtopic.report.figures.style import as_map, name_of, named_axis, plain, styled
from commtopic.report.network import Network
from commtopic.report.outline import Outline, colour

_PIXELS_FOR_A_DIAMETER = 80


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
        text=_names(network),
        textposition="bottom center",
        marker={"size": 6 + _PIXELS_FOR_A_DIAMETER * radii, "color": colours, "opacity": 1},
        hovertext=[
            "<br>".join([f"{c.size:,} accounts", *(name_of(outline, t) for t in c.topics)])
            for c in communities
        ],
        hoverinfo="text",
    )
    title = (
        f"Retweet communities: the {len(communities)} of {network.n_communities:,} that post most"
    )
    return as_map(figure.update_layout(showlegend=False), title)


def community_grid(outline: Outline, topics: list[int], network: Network) -> go.Figure:
    counts = np.array([community.counts for community in network.communities]).T[topics]
    grid = go.Heatmap(
        z=counts / outline.sizes[topics, None],
        y=[name_of(outline, topic) for topic in topics],
        customdata=counts,
        hovertemplate="%{y}<br>%{customdata:,} posts, %{z:.0%} of the topic<extra></extra>",
        colorscale="Blues",
        colorbar_tickformat=".0%",
        zmin=0,
    )
    figure = go.Figure(grid).update_xaxes(**named_axis(_names(network)))
    figure.update_yaxes(autorange="reversed", type="category")
    return styled(figure, "Topics × communities", height=260 + 20 * len(topics))


def _names(network: Network) -> list[str]:
    return [plain(f"@{community.accounts[0]}") for community in network.communities]
