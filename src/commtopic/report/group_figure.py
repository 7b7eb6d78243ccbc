"""The groups' shares and intervals as an SVG figure, to put in a paper."""

from textwrap import wrap
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from commtopic.report.formats import as_xml_text
from commtopic.report.quotes import shortened
from commtopic.topics.groups import GroupComparison

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#888888")
MAX_GROUPS_DRAWN = len(COLOURS)
AXIS_TITLE = "Share of the group's posts, with 95% interval. Filled: differs from the others."

# So that the groups can be told apart in black and white too.
_MARKERS = (
    "m-3.6 0a3.6 3.6 0 1 0 7.2 0a3.6 3.6 0 1 0-7.2 0z",
    "m-3.2-3.2h6.4v6.4h-6.4z",
    "m0-4.4 4.4 4.4-4.4 4.4-4.4-4.4z",
    "m0-4.2 4.2 7.4h-8.4z",
    "m0 4.2 4.2-7.4h-8.4z",
    "m4.2 0-7.4 4.2v-8.4z",
    "m-4.2 0 7.4 4.2v-8.4z",
    "m-2.2-3.8h4.4l2.2 3.8-2.2 3.8h-4.4l-2.2-3.8z",
)
_WIDTH, _LEFT, _RIGHT = 680, 250, 660
_LINE, _LABEL_LINE, _MARKER_ROW, _PADDING = 16, 12, 9, 8
_LETTER_WIDTH = 6.2
_MAX_ROWS = 72
"""So many intervals fit on a page."""
MAX_TOPICS = 20


def group_figure(comparison: GroupComparison, titles: list[str]) -> str:
    """The topics in which the groups differ most. `titles` has one for every topic."""
    groups = comparison.groups[:MAX_GROUPS_DRAWN]
    topics = comparison.by_difference()[: min(MAX_TOPICS, _MAX_ROWS // len(groups))]
    ticks = _ticks(max(group.shares[topic].high for group in groups for topic in topics))
    figure = Element("svg", {"font-family": "Helvetica, Arial, sans-serif", "font-size": "11"})
    _add(figure, "rect", width="100%", height="100%", fill="white")
    top = _legend(figure, [f"{group.name} ({group.posts:,} posts)" for group in groups])
    step = _PADDING + _MARKER_ROW * len(groups)
    bottom = top + step * len(topics)

    def x(share: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * share / ticks[-1], 1)

    for row in range(0, len(topics), 2):
        _add(figure, "rect", y=top + row * step, width=_WIDTH, height=step, fill="#f4f4f4")
    for tick in ticks:
        _add(figure, "path", d=f"M{x(tick)} {top}V{bottom + 4}", stroke="#ccc", stroke_width=0.6)
        _text(figure, f"{100 * tick:g}%", x(tick), bottom + 12, "middle")
    for row, topic in enumerate(topics):
        lines = wrap(titles[topic], int(_LEFT / _LETTER_WIDTH) - 2, max_lines=2, placeholder="…")
        for number, line in enumerate(lines):
            offset = _LABEL_LINE * (number - (len(lines) - 1) / 2)
            _text(figure, line, _LEFT - 10, top + (row + 0.5) * step + offset, "end")
        for number, group in enumerate(groups):
            share = group.shares[topic]
            y = top + row * step + _PADDING / 2 + (number + 0.5) * _MARKER_ROW
            _add(figure, "path", d=f"M{x(share.low)} {y}H{x(share.high)}", stroke=COLOURS[number])
            _marker(figure, number, x(share.share), y, filled=share.differs)
    _text(figure, AXIS_TITLE, _RIGHT, bottom + 30, "end")
    drawn = f"{len(topics)} of {len(titles)} topics, from the clearest difference"
    if len(groups) < len(comparison.groups):
        drawn += f"; the {len(groups)} largest of {len(comparison.groups)} groups"
    _text(figure, f"{drawn}.", _RIGHT, bottom + 30 + _LINE, "end")
    height = bottom + 42 + _LINE
    size = {"width": str(_WIDTH), "height": f"{height:g}", "viewBox": f"0 0 {_WIDTH} {height:g}"}
    figure.attrib |= {"xmlns": "http://www.w3.org/2000/svg", **size}
    return tostring(figure, encoding="unicode")


def _ticks(highest: float) -> list[float]:
    """Round shares from 0 to at least `highest`."""
    steps = np.outer([0.0001, 0.001, 0.01, 0.1], [1, 2, 5]).ravel()
    step = steps[np.argmax(6 * steps >= highest)]
    return (step * np.arange(np.ceil(highest / step) + 1)).round(6).tolist()


def _legend(figure: Element, names: list[str]) -> float:
    """Draw the names in rows, and return the height that they take."""
    x, y = 12.0, _LINE * 0.75
    for number, name in enumerate(shortened(name, 100) for name in names):
        width = 24 + _LETTER_WIDTH * len(name)
        if number and x + width > _WIDTH:
            x, y = 12, y + _LINE
        _marker(figure, number, x, y, filled=True)
        _text(figure, name, x + 9, y, "start")
        x += width
    return y + _LINE


def _marker(figure: Element, group: int, x: float, y: float, filled: bool) -> None:
    fill = COLOURS[group] if filled else "white"
    _add(figure, "path", d=f"M{x} {y}{_MARKERS[group]}", stroke=COLOURS[group], fill=fill)


def _text(figure: Element, text: str, x: float, y: float, anchor: str) -> None:
    """Text that is centred on the height `y`."""
    _add(figure, "text", x=x, y=y + 4, text_anchor=anchor).text = as_xml_text(text)


def _add(figure: Element, tag: str, **attributes: object) -> Element:
    return SubElement(figure, tag, {k.replace("_", "-"): str(v) for k, v in attributes.items()})
