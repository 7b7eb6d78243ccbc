"""What is new, rising and fading, from day to day or from week to week."""

from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import numpy as np

from commtopic.arrays import Ints
from commtopic.report.timeline import Timeline, period_starts
from commtopic.topics.trends import LEAST_RATIO, count_texts, trend_of

TRENDS = ("new", "rising", "fading")
# The shares of a quieter day or week say nothing, so it is passed over.
_FEWEST_TEXTS = 30
_MOST_DAYS = 21


@dataclass(frozen=True)
class Change:
    topic: int
    trend: str
    before: float
    now: float
    """The topic's share of the period's distinct texts."""
    texts_before: int
    texts_now: int
    row: int | None
    """Unless it is fading, its post with most copies in the period."""


@dataclass(frozen=True)
class Step:
    """One period against the last busy one before it."""

    period: str
    against: str
    changes: list[Change]


@dataclass(frozen=True)
class Changes:
    summary: str
    steps: list[Step]
    """Those in which something changed, the latest first."""


def find_changes(timeline: Timeline, topics: Ints, text_of_post: Ints) -> Changes | None:
    """None if no post in a topic has a date."""
    rows = timeline.dated(np.flatnonzero(topics >= 0))
    if (axis := timeline.axis(rows)) is None:
        return None
    brief = axis.unit == "hour" or (axis.unit == "day" and axis.length <= _MOST_DAYS)
    unit = "day" if brief else "week"
    periods = timeline.periods(rows, unit)
    order = np.argsort(periods, kind="stable")
    numbers, firsts = np.unique(periods[order], return_index=True)
    members = np.split(rows[order], firsts[1:])
    counts = np.array([count_texts(topics[m], text_of_post[m], topics.max() + 1) for m in members])
    names = [_name(start, unit) for start in period_starts(numbers, unit)]
    seen_before = counts.cumsum(axis=0) > counts

    def change(topic: int, trend: str, before: int, now: int) -> Change:
        posts = members[now][topics[members[now]] == topic]
        return Change(
            topic=topic,
            # One that returns after a silence is not new.
            trend="rising" if trend == "new" and seen_before[now, topic] else trend,
            before=float(counts[before, topic] / counts[before].sum()),
            now=float(counts[now, topic] / counts[now].sum()),
            texts_before=int(counts[before, topic]),
            texts_now=int(counts[now, topic]),
            row=None if trend == "fading" else timeline.spike(now, posts).row,
        )

    pairs = list(pairwise(np.flatnonzero(counts.sum(axis=1) >= _FEWEST_TEXTS).tolist()))
    steps = []
    for before, now in reversed(pairs):
        trends = enumerate(_trends(counts[before], counts[now]))
        found = [change(topic, trend, before, now) for topic, trend in trends if trend in TRENDS]
        found.sort(key=lambda each: (TRENDS.index(each.trend), -abs(each.now - each.before)))
        if found:
            steps.append(Step(names[now], names[before], found))
    return Changes(_summary(unit, len(pairs), len(steps)), steps)


def _trends(before: Ints, now: Ints) -> list[str]:
    """A topic's own number must move with its share, or another's burst would make it fade."""
    trends = np.array(trend_of(before, now))
    moved = np.where(trends == "fading", before >= LEAST_RATIO * now, now >= LEAST_RATIO * before)
    return np.where(moved, trends, "steady").tolist()


def _summary(unit: str, compared: int, changed: int) -> str:
    if not compared:
        return f"No two {unit}s have {_FEWEST_TEXTS} distinct texts each, so none are compared."
    return (
        f"From {unit} to {unit}, something changed in {changed:,} of {compared:,} steps. A topic "
        "rises or fades only if both its number of distinct texts and its share of them clearly "
        f"do. A {unit} with fewer than {_FEWEST_TEXTS} distinct texts is passed over."
    )


def _name(start: str, unit: str) -> str:
    day = date.fromisoformat(start)
    kind = "Week of" if unit == "week" else f"{day:%A}"
    return f"{kind} {day.day} {day:%b %Y}"
