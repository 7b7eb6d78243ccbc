"""Dates and times, from a column in any format or from a tweet's id. With no zone, UTC."""

import re
import warnings
from datetime import UTC, date, datetime, time, timedelta
from typing import TypeAlias

import polars as pl
from dateutil import parser

from commtopic.errors import CommtopicError
from commtopic.io.columns import nulls
from commtopic.io.schema import SCHEMA, id_as_number
from commtopic.progress import log

_TWITTER_EPOCH_MS = 1_288_834_974_657
# A date with no time or no zone can be this far from the time in the same tweet's id.
MAX_ID_TIME_GAP_HOURS = 36

_TIME = SCHEMA["created_at"]
_FORMATS = (
    "%Y-%m-%d %H:%M:%S%.f%#z",
    "%a %b %d %H:%M:%S %z %Y",
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%d %H:%M",
    "%Y-%m-%d",
)
# Only names that mean one offset. IST, CST and BST each mean several.
_ZONES = {"UTC": 0, "GMT": 0, "PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5, "EST": -5}
_ZONES |= {"EDT": -4, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}
_OFFSETS = {f" {name}": f" {hours:+03}00" for name, hours in _ZONES.items()}
# Three numbers that do not start with a full year, after at most a weekday or a time of day.
_NUMERIC_DATE = (
    r"^(?<before>(?:\D|\d\d?:\d\d(?::\d\d)?)*?)"
    r"(?<a>\d\d?)(?<separator>[/.-]) ?(?<b>\d\d?)[/.-] ?(?<c>\d{4}|\d\d?)(?:[T_]|\b)(?<after>.*)"
)
# The shape of a cell that holds a day, in numbers or with the month's name, and little else.
DATE = (
    r"^.{0,20}?\b(\d{1,4}[/.-]\d\d?[/.-]\d{2,4}|\d{4}[/.-]\d\d?[/.-]\d"
    r"|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w{0,6}[ ,.-].{0,20}\d{4})"
    r"(?:[^\pL]|[TZ]|\b[A-Z]{1,4}\b|(?i:[ap]m|at)|\(.*\)){0,40}$"
    r"|^20\d\d(0\d|1[0-2])[0-3]\d$"
)
_SPREADSHEET_DAYS_TO_1970 = 25_569

TimeBound: TypeAlias = str | date | None


def time_in_id(ids: pl.Expr) -> pl.Expr:
    """The creation time in each Snowflake id, which tweets have had since November 2010."""
    number = id_as_number(ids)
    milliseconds = (number / 2**22).cast(pl.Int64, strict=False) + _TWITTER_EPOCH_MS
    time = (milliseconds * 1000).cast(pl.Datetime("us", "UTC"))
    return pl.when(number.is_between(1e15, 2.0**63)).then(time)


def is_near_id_time(times: pl.Expr, ids: pl.Expr) -> pl.Expr:
    """Whether each time agrees with that in the id, in any time zone. Null if it holds none."""
    return (times - time_in_id(ids)).dt.total_hours().abs() < MAX_ID_TIME_GAP_HOURS


def parse_times(cells: pl.Series, ids: pl.Series, name: str | None) -> pl.Series:
    """Parse a column of times to UTC. Ambiguous or invalid ones become null, with a warning.

    The posts' `ids` help to tell day first from month first. `name` is the file's, for warnings,
    and None keeps them back.
    """
    if not cells.count():
        return nulls(len(cells), _TIME)
    if cells.dtype != pl.String:
        return cells.cast(_TIME)
    is_numeric = cells.str.contains(_NUMERIC_DATE).fill_null(False)
    if not is_numeric.any():
        times = _parse(cells)
    elif (reordered := _in_iso_order(cells, ids)) is not None:
        times = _parse(reordered.zip_with(is_numeric, cells))
    else:
        example = cells.filter(is_numeric)[0][:40]
        orders = "" if re.search(r"[/.-] ?\d{4}", example) else "year first, "
        if name:
            log.warning(
                "%s: the date %r could be %sday first or month first, so such dates are not used; "
                "write them as 2024-01-31",
                *(name, example, orders),
            )
        cells = cells.set(is_numeric, None)
        times = _parse(cells)
    # Bluesky takes a post's time from the client unchecked, so it can even be the year 0.
    times = times.set(~times.dt.year().is_between(1970, 2200), None)
    unparsed = cells.filter(times.is_null()).drop_nulls()
    if name and len(unparsed):
        log.warning(
            "%s: %d dates such as %r cannot be read; write them as 2024-01-31 09:30:00+01:00",
            *(name, len(unparsed), unparsed[0][:40]),
        )
    return times


def at_time_of_day(days: pl.Series, clock: pl.Series, offset: pl.Series) -> pl.Series:
    """Add the time of day, and the offset as in `-0700`, from columns of their own."""
    clock = clock.str.extract(r"(\d\d?:\d\d.*)")
    times = _parse(days.dt.to_string("%F ") + clock).fill_null(days)
    hhmm = offset.cast(pl.Float64, strict=False).fill_null(0)  # A spreadsheet makes it -700.
    minutes = hhmm.sign() * (hhmm.abs() // 100 * 60 + hhmm.abs() % 100)
    return times - (minutes * 60e6).cast(pl.Int64, strict=False).cast(pl.Duration("us"))


def _in_iso_order(cells: pl.Series, ids: pl.Series) -> pl.Series | None:
    """The numeric dates with the year first, or None if the column does not settle their order."""
    parts = cells.str.extract_groups(_NUMERIC_DATE).struct.unnest()
    day_first, month_first, year_first = (_days(parts, *order) for order in ("cba", "cab", "abc"))
    separators = set(parts["separator"].drop_nulls().unique())

    def count_matching_ids(days: pl.Series) -> int:
        noon = days.cast(_TIME) + timedelta(hours=12)
        return pl.select(is_near_id_time(pl.lit(noon), pl.lit(ids)).sum()).item()

    by_day, by_month = (
        (days.count(), count_matching_ids(days)) for days in (day_first, month_first)
    )
    # Nobody puts the month first between dots.
    is_dotted = separators == {"."}
    year_last = day_first if is_dotted or by_day >= by_month else month_first
    # A positive test favours year first, and a negative one year last. The first non-zero decides.
    evidence = (
        -int(not year_first.count()),
        count_matching_ids(year_first) - count_matching_ids(year_last),
        # One mistyped day must not change the order for the whole column.
        int((year_first.count() - year_last.count()) / (parts["a"].count() / 10)),
        # Days that are taken for years spread a month's posts over decades.
        int((_count_years(year_last) - _count_years(year_first)) / 2),
        # Spreadsheets write a short year last, between slashes or dots.
        -int("-" not in separators or year_first.equals(year_last)),
    )
    verdict = next(filter(None, evidence), 0)
    is_tied = by_day == by_month and not (is_dotted or day_first.equals(month_first))
    if verdict == 0 or (verdict < 0 and is_tied):
        return None
    days = year_first if verdict > 0 else year_last
    rest = (parts["before"] + " " + parts["after"]).str.strip_chars(" ,-")
    return (days.dt.to_string("%F ") + rest).str.strip_chars()


def _days(parts: pl.DataFrame, year: str, month: str, day: str) -> pl.Series:
    """The dates that the parts make in this order, or null where they make none."""
    digits = pl.col(year).str.len_bytes()
    full_year = pl.when(digits == 4).then(year).when(digits == 2).then("20" + pl.col(year))
    text = pl.concat_str(full_year, month, day, separator="-")
    return parts.select(text.str.to_date("%F", strict=False)).to_series()


def _count_years(days: pl.Series) -> int:
    return days.drop_nulls().dt.year().n_unique()


def _parse(cells: pl.Series) -> pl.Series:
    """Parse the common formats with polars, and the rest one by one with dateutil."""
    cells = cells.str.replace(r"^(\d{4})[/.-](\d\d?)[/.-](\d\d?)[T ]", "$1-$2-$3 ")
    cells = cells.str.replace(r"(?:GMT|UTC)([+-][\d:]+).*", "$1")
    cells = cells.str.replace_many(_OFFSETS).str.replace(r"(:\d\d) ([+-]\d{4})$", "$1$2")
    times = nulls(len(cells), _TIME)
    for date_format in _FORMATS:
        parsed = cells.str.to_datetime(date_format, time_unit="us", time_zone="UTC", strict=False)
        times = times.fill_null(parsed)
        if times.null_count() == cells.null_count():
            return times
    times = times.fill_null(_from_numbers(cells))
    rest = cells.filter(times.is_null()).drop_nulls().unique()
    with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
        parsed = pl.Series([_parse_one(cell) for cell in rest], dtype=_TIME)
    return times.fill_null(cells.replace_strict(rest, parsed, default=None, return_dtype=_TIME))


def _from_numbers(cells: pl.Series) -> pl.Series:
    """Parse spreadsheet serial days, and Unix time in seconds down to nanoseconds."""
    number = pl.lit(cells).str.replace(",", ".").cast(pl.Float64, strict=False)
    days = ((number - _SPREADSHEET_DAYS_TO_1970) * 86_400).round()
    seconds = pl.coalesce(
        pl.when(number.is_between(30_000, 80_000)).then(days),
        *(
            pl.when((number / unit).is_between(1e8, 5e9)).then(number / unit)
            for unit in (1, 1e3, 1e6, 1e9)
        ),
    )
    return pl.select((seconds * 1e6).round().cast(pl.Int64).cast(_TIME)).to_series()


def _parse_one(cell: str) -> datetime | None:
    """Parse with dateutil, unless it would invent a year or swap the month and the day."""
    try:
        parsed = parser.parse(cell[:100].replace("·", " "), default=datetime(1, 1, 1))
        swapped = cell[:4].isdigit() and cell[4:5] == "-" and int(cell[5:].split("-")[0]) > 12
        if parsed.year < 1970 or swapped or len(cell) < 8:
            return None
        return _as_utc(parsed)
    except (ValueError, OverflowError, parser.UnknownTimezoneWarning):
        return None


def parse_period(since: TimeBound, until: TimeBound) -> tuple[datetime, datetime] | None:
    """The first and the last moment to keep. A day as `until` is kept to its end."""
    if since is None and until is None:
        return None
    first = _parse_moment("since", date.min if since is None else since, time.min)
    last = _parse_moment("until", date.max if until is None else until, time.max)
    if first > last:
        raise CommtopicError(f"since ({since}) is after until ({until}); swap them")
    return first, last


def _parse_moment(setting: str, moment: str | date, time_of_day: time) -> datetime:
    text = str(moment).strip()
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        raise CommtopicError(
            f"{setting} is {text!r}; write it as 2024-03-01 or 2024-03-01T09:30+01:00"
        ) from None
    if re.fullmatch(r"[\d-]{8,10}", text):
        parsed = datetime.combine(parsed, time_of_day)
    return _as_utc(parsed)


def _as_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
