"""What the figures share: their look, and labels in which people's text stays text."""

from __future__ import annotations

from html import escape
from textwrap import wrap
from typing import Any

from plotly import graph_objects as go

from commtopic.progress import printable
from commtopic.report.outline import Outline
from commtopic.report.quoting import shortened

_LONGEST_NAME = 36
_LINE = 60


def plain(text: str) -> str:
    """Plotly reads tags, links and `$…$` in any label, and `%{…}` in some."""
    return escape(printable(text), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def wrapped(text: str) -> str:
    return "<br>".join(map(plain, wrap(text, _LINE)))


def name_of(outline: Outline, topic: int) -> str:
    return plain(f"{topic}: {shortened(outline.titles[topic], _LONGEST_NAME)}")


def styled(figure: go.Figure, title: str, **layout: Any) -> go.Figure:
    return figure.update_layout(template="plotly_white", title=title, **layout)


def as_map(figure: go.Figure, title: str) -> go.Figure:
    """With no axes, and circles that stay round."""
    figure.update_xaxes(visible=False).update_yaxes(visible=False, scaleanchor="x")
    return styled(figure, title, height=650)


def named_axis(names: list[str]) -> dict[str, Any]:
    """Names at 0, 1, 2 and so on. As categories, two that are the same would become one."""
    return {"tickvals": list(range(len(names))), "ticktext": names}
