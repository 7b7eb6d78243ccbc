"""Select posts by the values of their columns, and by date."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import polars as pl

from commtopic.errors import CommtopicError
from commtopic.io.columns import as_strings
from commtopic.io.reconciliation import drop_rows
from commtopic.io.schema import abbreviated_list, find_column


def select_values(
    posts: pl.DataFrame, where: Mapping[str, Any], left_out: Counter[str]
) -> pl.DataFrame:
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
        if column.name == "lang":  # `en` takes in `en-US`, but `en-US` does not take in `en`.
            for language in wanted:
                kept |= _comparable(cells).str.replace("_", "-").str.starts_with(f"{language}-")
        if not kept.any():
            common = cells.drop_nulls().alias("value").value_counts(sort=True)["value"]
            examples = abbreviated_list(common, 10) or "blank"
            raise CommtopicError(
                f"no post has {name}={abbreviated_list(wanted)}; its values are {examples}"
            )
        posts = posts.filter(kept)
        if dropped := len(kept) - len(posts):
            left_out[f"not in {name}={'/'.join(wanted)}"] += dropped
    return posts


def _comparable(cells: pl.Series) -> pl.Series:
    cells = cells.cast(pl.String).str.normalize("NFC").str.strip_chars().str.to_lowercase()
    return cells.str.strip_chars_start("@#").str.replace(r"^(\d+)\.0$", "$1")


def select_period(
    posts: pl.DataFrame, first: datetime, last: datetime, left_out: Counter[str]
) -> pl.DataFrame:
    """The posts from `first` to `last`."""
    times = posts["created_at"]
    if not times.count():
        raise CommtopicError(
            "since and until need dates, and these posts have none; "
            "name their column with --column created_at=NAME"
        )
    posts = drop_rows(posts, times.is_null(), "posts that have no date", left_out)
    kept = posts.filter(pl.col("created_at").is_between(first, last))
    if outside := len(posts) - len(kept):
        left_out["outside the period"] += outside
    if kept.is_empty():
        days = times.dt.to_string("%F")
        raise CommtopicError(
            f"no post is in that period; they run from {days.min()!s} to {days.max()!s}"
        )
    return kept
