"""Posts over time in one time zone: counts, spikes, and new, rising and fading topics."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from commtopic.arrays import Bools, Ints
from commtopic.errors import CommtopicError
from commtopic.execution.memory import gathered
from commtopic.text.corpus import Corpus
from commtopic.text.distinct import credit_texts
from commtopic.text.rows import cleaned_rows
from commtopic.text.writers import IS_RETWEET, WRITER
from commtopic.topics.trends import MIN_PERIOD_TEXTS, count_texts, trend_of

_NUMPY_UNITS = {"hour": "h", "day": "D", "week": "W", "month": "M", "year": "Y"}
# NumPy's weeks start on Thursday, the weekday of 1 January 1970. Ours start on Monday.
_MONDAY_TO_THURSDAY = np.timedelta64(3, "D")
MAX_PERIODS = 130
OUTLIER_SHARE = 0.01
"""The share of the dates, at either end, that may be outliers."""
STRAY_SHARE = 0.1
"""The share that may be, if a wide gap parts them from the rest."""
MAX_STRAYS = 20
"""More posts than this beyond one gap, close together, are an event."""

MAX_SPIKES = 3
MIN_SPIKE_POSTS = 10
MIN_SPIKE_RATIO = 3
MIN_SPIKE_Z = 3

TRENDS = ("new", "rising", "fading")
MAX_DAYS = 21
"""A collection that spans more days is compared from week to week, not from day to day."""


@dataclass(frozen=True)
class Spike:
    """A period with far more posts than usual."""

    period: int
    """An index into `Course.starts`."""
    posts: int
    texts: int
    row: int
    """The row of the post with most copies in the period."""
    copies: int


@dataclass(frozen=True)
class Course:
    """The time series of one topic's posts."""

    unit: str
    starts: list[str]
    """When each period starts, in local time."""
    originals: list[int]
    retweets: list[int]
    spikes: list[Spike]
    left_out: int
    """Posts with no date, or with one far from all the others."""


@dataclass(frozen=True)
class Axis:
    """Consecutive periods. `first` counts periods since 1970."""

    unit: str
    first: int
    length: int

    def starts(self) -> list[str]:
        return _period_starts(self.first + np.arange(self.length), self.unit)


class Timeline:
    """Bins a corpus's posts by local time. The methods take the rows of the posts to count."""

    def __init__(self, corpus: Corpus, time_zone: str) -> None:
        self._corpus = corpus
        self._texts = corpus.texts
        times, is_retweet = corpus.posts.select(local_times(time_zone), IS_RETWEET)
        self._times, self.is_retweet = times.to_numpy(), is_retweet.to_numpy()

    def dated(self, rows: Ints) -> Ints:
        return rows[~np.isnat(self._times[rows])]

    def periods(self, rows: Ints, unit: str) -> Ints:
        """Each dated post's hour, day, week, month or year, counted from 1970."""
        return _periods_of(self._times[rows], unit)

    def axis(self, rows: Ints) -> Axis | None:
        """The finest axis that covers these posts, outliers aside. None if none has a date."""
        rows = self.dated(rows)
        if not len(rows):
            return None
        hours = np.sort(self.periods(rows, "hour"))
        ends = hours[_is_near(hours) & ~_is_stray(hours)][[0, -1]].astype("M8[h]")
        spans = {unit: _periods_of(ends, unit).tolist() for unit in _NUMPY_UNITS}
        axes = [Axis(unit, first, last - first + 1) for unit, (first, last) in spans.items()]
        return next((axis for axis in axes if axis.length <= MAX_PERIODS), axes[-1])

    def counts(self, rows: Ints, axis: Axis) -> Ints:
        """How many of these posts fall in each period."""
        return np.bincount(self._positions(axis, rows)[1], minlength=axis.length)

    def course(self, rows: Ints) -> Course | None:
        axis = self.axis(rows)
        if axis is None:
            return None
        shown, periods = self._positions(axis, rows)
        totals = np.bincount(periods, minlength=axis.length)
        retweets = np.bincount(periods[self.is_retweet[shown]], minlength=axis.length)
        return Course(
            unit=axis.unit,
            starts=axis.starts(),
            originals=(totals - retweets).tolist(),
            retweets=retweets.tolist(),
            spikes=[self.spike(period, shown[periods == period]) for period in _peaks(totals)],
            left_out=len(rows) - len(shown),
        )

    def spike(self, period: int, rows: Ints) -> Spike:
        """Find these posts' most copied text. A tie goes to the one with most copies overall."""
        texts, copies = np.unique(self._texts.of_post[rows], return_counts=True)
        top = np.lexsort((-self._texts.copies[texts], -copies))[0]
        row = self._row_to_quote(texts[top], rows)
        return Spike(period, len(rows), len(texts), row, int(copies[top]))

    def _row_to_quote(self, text: int, rows: Ints) -> int:
        """The text's credited row, unless most of its copies in `rows` have another writer."""
        credited = int(self._texts.rows[text])
        if self._texts.author_counts[text] < 2:
            return credited
        writers, here = self._writers, rows[self._texts.of_post[rows] == text]
        if 2 * writers.gather(here).eq_missing(writers[credited]).sum() > len(here):
            return credited
        writer = writers[self._credited(here)]
        if writer == writers[credited]:
            return credited
        copies = np.flatnonzero(self._texts.of_post == text)
        return self._credited(copies[writers.gather(copies).eq_missing(writer).to_numpy()])

    @cached_property
    def _writers(self) -> pl.Series:
        return self._corpus.posts.select(WRITER).to_series()

    def _credited(self, copies: Ints) -> int:
        """The row to credit, among these copies of one text."""
        if len(copies) == 1:
            return int(copies[0])
        posts, cleaned = gathered(self._corpus.posts, copies), cleaned_rows(self._corpus, copies)
        _, best, _ = credit_texts(posts, cleaned, np.arange(len(copies)), np.zeros_like(copies))
        return int(copies[best[0]])

    def _positions(self, axis: Axis, rows: Ints) -> tuple[Ints, Ints]:
        """The posts that the axis covers, and their positions on it."""
        rows = self.dated(rows)
        positions = self.periods(rows, axis.unit) - axis.first
        covered = (positions >= 0) & (positions < axis.length)
        return rows[covered], positions[covered]


def split_by(rows: Ints, keys: Ints) -> tuple[Ints, list[Ints]]:
    """The distinct keys in order, and the rows that have each. There must be some."""
    offsets = keys - keys.min()
    sizes = np.bincount(offsets)
    # NumPy sorts small integers by radix, which is many times quicker.
    order = np.argsort(offsets.astype(np.min_scalar_type(len(sizes))), kind="stable")
    used = np.flatnonzero(sizes)
    return used + keys.min(), np.split(rows[order], sizes[used].cumsum()[:-1])


def local_times(time_zone: str) -> pl.Expr:
    """Each post's `created_at` as naive local time."""
    check_time_zone(time_zone)
    return pl.col("created_at").dt.convert_time_zone(time_zone).dt.replace_time_zone(None)


def check_time_zone(time_zone: str) -> None:
    try:
        known = bool(time_zone) and pl.Series([0], dtype=pl.Datetime("us", time_zone)).to_list()
    except (pl.exceptions.PolarsError, TypeError, ValueError):
        known = False
    if not known:
        raise CommtopicError(
            f"the time zone {time_zone!r} is unknown; use a name such as UTC or America/New_York"
        )


def _periods_of(times: np.ndarray, unit: str) -> Ints:
    times = times + _MONDAY_TO_THURSDAY if unit == "week" else times
    return times.astype(f"M8[{_NUMPY_UNITS[unit]}]").view(np.int64)


def _middle(hours: Ints, share: float) -> Ints:
    """The first and the last of some sorted times, once this share has gone from either end."""
    return hours[np.round((len(hours) - 1) * np.array([share, 1 - share])).astype(int)]


def _is_near(hours: Ints) -> Bools:
    """Whether each of the sorted times is within or close to the span of nearly all."""
    early, late = _middle(hours, OUTLIER_SHARE)
    margin = max((late - early) // 4, 24)
    return (hours >= early - margin) & (hours <= late + margin)


def _is_stray(hours: Ints) -> Bools:
    """Whether each of the sorted times is one of a few, beyond a gap that dwarfs most's span."""
    early, late = _middle(hours, STRAY_SHARE)
    starts = 1 + np.flatnonzero(np.diff(hours) > 2 * max(late - early, 24))
    lengths = np.diff([0, *starts, len(hours)])
    is_stray = lengths <= MAX_STRAYS
    is_stray[np.searchsorted(hours[starts], early, side="right")] = False
    return is_stray.repeat(lengths)


def _period_starts(periods: Ints, unit: str) -> list[str]:
    """When each period starts, in ISO 8601."""
    starts = periods.astype(f"M8[{_NUMPY_UNITS[unit]}]").astype("M8[m]")
    starts -= _MONDAY_TO_THURSDAY * (unit == "week")
    return np.datetime_as_string(starts, "m" if unit == "hour" else "D").tolist()


def _peaks(totals: Ints) -> list[int]:
    """The highest local maxima that are far above both the median and the Poisson mean."""
    mean, around = totals.mean(), np.pad(totals, 1)
    cutoff = max(MIN_SPIKE_RATIO * np.median(totals), mean + MIN_SPIKE_Z * mean**0.5)
    high = totals >= max(cutoff, MIN_SPIKE_POSTS)
    peaks = np.flatnonzero(high & (totals > around[:-2]) & (totals >= around[2:]))
    return sorted(peaks[np.argsort(-totals[peaks], kind="stable")[:MAX_SPIKES]].tolist())


@dataclass(frozen=True)
class Change:
    """A topic that is new, rising or fading. Shares and counts are of distinct texts."""

    topic: int
    trend: str
    before: float
    now: float
    texts_before: int
    texts_now: int
    row: int | None
    """The row of its most copied post in the later period; None if it is fading."""


@dataclass(frozen=True)
class Step:
    """One period, compared with the last one before it that has enough texts."""

    period: str
    against: str
    changes: list[Change]


@dataclass(frozen=True)
class Changes:
    finding: str
    steps: list[Step]
    """Only the steps in which something changed, the latest first."""


def find_changes(timeline: Timeline, topics: Ints, text_of_post: Ints) -> Changes | None:
    """Compare each day or week with the one before. None if no post in a topic has a date."""
    rows = timeline.dated(np.flatnonzero(topics >= 0))
    if (axis := timeline.axis(rows)) is None:
        return None
    is_short = axis.unit == "hour" or (axis.unit == "day" and axis.length <= MAX_DAYS)
    unit = "day" if is_short else "week"
    periods = timeline.periods(rows, unit)
    numbers, members = split_by(rows, periods)
    counts = np.array([count_texts(topics[m], text_of_post[m], topics.max() + 1) for m in members])
    names = [_period_name(start, unit) for start in _period_starts(numbers, unit)]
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
        changes = [change(t, trend, before, now) for t, trend in trends if trend in TRENDS]
        changes.sort(key=lambda each: (TRENDS.index(each.trend), -abs(each.now - each.before)))
        if changes:
            steps.append(Step(names[now], names[before], changes))
    return Changes(_finding(unit, len(pairs), len(steps)), steps)


def _finding(unit: str, compared: int, changed: int) -> str:
    if not compared:
        return f"No two {unit}s have {MIN_PERIOD_TEXTS} distinct texts each, so none are compared."
    return (
        f"From {unit} to {unit}, something changed in {changed:,} of {compared:,} steps. A topic "
        "rises or fades only if both its number of distinct texts and its share of them clearly "
        f"do, beyond a change that most topics share. A {unit} with fewer than {MIN_PERIOD_TEXTS} "
        "distinct texts is passed over."
    )


def _period_name(start: str, unit: str) -> str:
    day = date.fromisoformat(start)
    kind = "Week of" if unit == "week" else f"{day:%A}"
    return f"{kind} {day.day} {day:%b %Y}"
