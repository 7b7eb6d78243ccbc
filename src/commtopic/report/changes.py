"""What is new, rising and fading, from day to day or from week to week."""

from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import numpy as np

from commtopic.arrays import Ints
from commtopic.report.timeline import Timeline, period_starts
from commtopic.topics.trends import MIN_PERIOD_TEXTS, count_texts, trend_of

TRENDS = ("new", "rising", "fading")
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
            trend=trend,
            before=float(counts[before, topic] / counts[before].sum()),
            now=float(counts[now, topic] / counts[now].sum()),
            texts_before=int(counts[before, topic]),
            texts_now=int(counts[now, topic]),
            row=None if trend == "fading" else timeline.spike(now, posts).row,
        )

    pairs = list(pairwise(np.flatnonzero(counts.sum(axis=1) >= MIN_PERIOD_TEXTS).tolist()))
    steps = []
    for before, now in reversed(pairs):
        trends = enumerate(trend_of(counts[before], counts[now], seen_before[now]))
        found = [change(topic, trend, before, now) for topic, trend in trends if trend in TRENDS]
        found.sort(key=lambda each: (TRENDS.index(each.trend), -abs(each.now - each.before)))
        if found:
            steps.append(Step(names[now], names[before], found))
    return Changes(_summary(unit, len(pairs), len(steps)), steps)


def _summary(unit: str, compared: int, changed: int) -> str:
    if not compared:
        return f"No two {unit}s have {MIN_PERIOD_TEXTS} distinct texts each, so none are compared."
    return (
        f"From {unit} to {unit}, something changed in {changed:,} of {compared:,} steps. A topic "
        "rises or fades only if both its number of distinct texts and its share of them clearly "
        f"do, beyond a change that most topics share. A {unit} with fewer than {MIN_PERIOD_TEXTS} "
        "distinct texts is passed over."
    )


def _name(start: str, unit: str) -> str:
    day = date.fromisoformat(start)
    kind = "Week of" if unit == "week" else f"{day:%A}"
    return f"{kind} {day.day} {day:%b %Y}"
