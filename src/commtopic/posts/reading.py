"""Read files of posts."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import polars as pl

from commtopic.posts.table import as_table

if TYPE_CHECKING:
    import pandas as pd


def read_table(
    *sources: Any,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Any] | None = None,
    since: Any = None,
    until: Any = None,
    source_column: str | None = None,
) -> pl.DataFrame:
    """The posts of the files, as a polars table."""
    paths = [path for s in sources for path in (s if isinstance(s, list) else [s])]
    table = pl.concat([as_table(path) for path in paths], how="diagonal_relaxed")
    for name, value in (where or {}).items():
        table = table.filter(pl.col(name).cast(pl.String).is_in(value))
    return table.filter(pl.col("id").is_null() | pl.col("id").is_first_distinct())


def read_posts(*sources: Any, **options: Any) -> "pd.DataFrame":
    """The posts of the files, as a pandas table."""
    return read_table(*sources, **options).to_pandas()
