"""Choose posts by a column's value and by date."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time
from typing import Any, TypeAlias

import polars as pl

from commtopic.errors import CommtopicError
from commtopic.io.columns import as_strings
from commtopic.io.fields import find_column, listed
from commtopic.progress import log

Moment: TypeAlias = str | date | None


def select_values(posts: pl.DataFrame, where: Mapping[str, Any]) -> pl.DataFrame:
    """The posts that have, in each of these columns, one of its values, in any letter case."""
    for name, values in where.items():
        column = posts[find_column(posts.columns, name)]
        many = isinstance(values, Iterable) and not isinstance(values, str)
        wanted = _comparable(pl.Series([str(value) for value in (values if many else [values])]))
        if column.dtype == pl.List(pl.String):
            cells = column.explode()
            lower = column.list.eval(pl.element().str.to_lowercase().is_in(wanted.to_list()))
            kept = lower.list.any()
        else:
            cells = as_strings(column)
            kept = _comparable(cells).is_in(wanted.to_list())
        if not kept.any():
            common = cells.drop_nulls().alias("value").value_counts(sort=True)["value"]
            found = listed(common, 10) or "blank"
            raise CommtopicError(f"no post has {name}={listed(wanted)}; its values are {found}")
        posts = posts.filter(kept)
    return posts


def _comparable(cells: pl.Series) -> pl.Series:
    cells = cells.cast(pl.String).str.normalize("NFC").str.strip_chars().str.to_lowercase()
    return cells.str.strip_chars_start("@#").str.replace(r"^(\d+)\.0$", "$1")


def parse_period(since: Moment, until: Moment) -> tuple[datetime, datetime] | None:
    """The first and the last moment to keep. A day as `until` is kept to its end."""
    if since is None and until is None:
        return None
    first = _parse_moment("since", date.min if since is None else since, time.min)
    last = _parse_moment("until", date.max if until is None else until, time.max)
    if first > last:
        raise CommtopicError(f"since ({since}) is after until ({until}); swap them")
    return first, last


def _parse_moment(setting: str, moment: str | date, time_of_day: time) -> datetime:
    spelt = str(moment).strip()
    try:
        parsed = datetime.fromisoformat(spelt)
    except ValueError:
        raise CommtopicError(
            f"{setting} is {spelt!r}; write it as 2024-03-01 or 2024-03-01T09:30+01:00"
        ) from None
    if re.fullmatch(r"[\d-]{8,10}", spelt):
        parsed = datetime.combine(parsed, time_of_day)
    return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def select_period(posts: pl.DataFrame, first: datetime, last: datetime) -> pl.DataFrame:
    """The posts from `first` to `last`."""
    times = posts["created_at"]
    if not times.count():
        raise CommtopicError(
            "since and until need dates, and these posts have none; "
            "name their column with --column created_at=NAME"
        )
    if times.has_nulls():
        log.warning("Left out %d posts that have no date", times.null_count())
    kept = posts.filter(times.is_between(first, last))
    if kept.is_empty():
        days = times.dt.to_string("%F")
        raise CommtopicError(
            f"no post is in that period; they run from {days.min()!s} to {days.max()!s}"
        )
    return kept
