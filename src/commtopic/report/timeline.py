"""Posts over time, by the clock of one time zone: how many, and what is behind each spike."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from commtopic.arrays import Ints
from commtopic.errors import CommtopicError
from commtopic.text.corpus import Corpus
from commtopic.text.distinct import credit_texts

_NUMPY_UNITS = {"hour": "h", "day": "D", "week": "W", "month": "M", "year": "Y"}
# NumPy's weeks start on Thursday, as 1970 did.
_MONDAY_TO_THURSDAY = np.timedelta64(3, "D")
_MOST_PERIODS = 130
_STRAY_SHARE = 0.01

_MOST_SPIKES = 3
_FEWEST_IN_A_SPIKE = 10
_TIMES_THE_USUAL = 3
_LEAST_Z = 3


@dataclass(frozen=True)
class Spike:
    period: int
    """A position in the course."""
    posts: int
    texts: int
    row: int
    """The post with most copies in the period."""
    copies: int


@dataclass(frozen=True)
class Course:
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
    """A run of periods, numbered from 1970."""

    unit: str
    first: int
    length: int

    def starts(self) -> list[str]:
        return period_starts(self.first + np.arange(self.length), self.unit)


class Timeline:
    def __init__(self, corpus: Corpus, time_zone: str) -> None:
        self._corpus = corpus
        self._texts, self._retweet = corpus.texts, corpus.cleaned["retweet"].to_numpy()
        self._times = corpus.posts.select(local_times(time_zone)).to_series().to_numpy()

    def dated(self, rows: Ints) -> Ints:
        return rows[~np.isnat(self._times[rows])]

    def periods(self, rows: Ints, unit: str) -> Ints:
        """The number of each dated post's hour, day, week, month or year."""
        times = self._times[rows] + _MONDAY_TO_THURSDAY * (unit == "week")
        return times.astype(f"M8[{_NUMPY_UNITS[unit]}]").astype(np.int64)

    def axis(self, rows: Ints) -> Axis | None:
        """The finest periods that cover these posts. A stray date does not stretch them."""
        rows = self.dated(rows)
        if not len(rows):
            return None
        hours = self.periods(rows, "hour")
        early, late = np.quantile(hours, [_STRAY_SHARE, 1 - _STRAY_SHARE], method="nearest")
        margin = max((late - early) // 4, 24)
        rows = rows[(hours >= early - margin) & (hours <= late + margin)]
        ends = rows[[self._times[rows].argmin(), self._times[rows].argmax()]]
        spans = {unit: self.periods(ends, unit).tolist() for unit in _NUMPY_UNITS}
        axes = [Axis(unit, first, last - first + 1) for unit, (first, last) in spans.items()]
        return next((axis for axis in axes if axis.length <= _MOST_PERIODS), axes[-1])

    def counts(self, rows: Ints, axis: Axis) -> Ints:
        """How many of these posts fall in each period."""
        return np.bincount(self._on(axis, rows)[1], minlength=axis.length)

    def course(self, rows: Ints) -> Course | None:
        axis = self.axis(rows)
        if axis is None:
            return None
        shown, periods = self._on(axis, rows)
        totals, retweets = self.counts(shown, axis), self.counts(shown[self._retweet[shown]], axis)
        return Course(
            unit=axis.unit,
            starts=axis.starts(),
            originals=(totals - retweets).tolist(),
            retweets=retweets.tolist(),
            spikes=[self.spike(period, shown[periods == period]) for period in _peaks(totals)],
            left_out=len(rows) - len(shown),
        )

    def spike(self, period: int, rows: Ints) -> Spike:
        """What is behind these posts. Of texts that tie, the one that travelled furthest."""
        texts, copies = np.unique(self._texts.of_post[rows], return_counts=True)
        top = np.lexsort((-self._texts.copies[texts], -copies))[0]
        row = self._row_to_quote(texts[top], rows)
        return Spike(period, len(rows), len(texts), row, int(copies[top]))

    def _row_to_quote(self, text: int, rows: Ints) -> int:
        """The text's usual post, unless another writer is behind its copies among these posts."""
        usual = int(self._texts.rows[text])
        if self._texts.author_counts[text] < 2:
            return usual
        writers = self._corpus.cleaned["writer"]
        writer = writers[self._credited(rows[self._texts.of_post[rows] == text])]
        if writer == writers[usual]:
            return usual
        copies = np.flatnonzero(self._texts.of_post == text)
        return self._credited(copies[writers.gather(copies).eq_missing(writer).to_numpy()])

    def _credited(self, copies: Ints) -> int:
        posts, cleaned = self._corpus.posts, self._corpus.cleaned
        _, rows, _ = credit_texts(posts, cleaned, copies, np.zeros_like(copies))
        return int(rows[0])

    def _on(self, axis: Axis, rows: Ints) -> tuple[Ints, Ints]:
        """The posts that the axis covers, and their positions on it."""
        rows = self.dated(rows)
        positions = self.periods(rows, axis.unit) - axis.first
        covered = (positions >= 0) & (positions < axis.length)
        return rows[covered], positions[covered]


def local_times(time_zone: str) -> pl.Expr:
    """What a clock in the time zone showed when each post was made."""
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


def period_starts(periods: Ints, unit: str) -> list[str]:
    starts = periods.astype(f"M8[{_NUMPY_UNITS[unit]}]").astype("M8[m]")
    starts -= _MONDAY_TO_THURSDAY * (unit == "week")
    return np.datetime_as_string(starts, "m" if unit == "hour" else "D").tolist()


def _peaks(totals: Ints) -> list[int]:
    """The highest periods that stand far above the usual, and above their neighbours."""
    mean, around = totals.mean(), np.pad(totals, 1)
    least = max(_TIMES_THE_USUAL * np.median(totals), mean + _LEAST_Z * mean**0.5)
    high = totals >= max(least, _FEWEST_IN_A_SPIKE)
    peaks = np.flatnonzero(high & (totals > around[:-2]) & (totals >= around[2:]))
    return sorted(peaks[np.argsort(-totals[peaks], kind="stable")[:_MOST_SPIKES]].tolist())
