"""The standard table of posts, from whatever the user passes."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Protocol, TypeAlias

import polars as pl

from commtopic.errors import CommtopicError
from commtopic.execution.executor import LOCAL, Executor
from commtopic.io import markup
from commtopic.io.columns import as_column, distinct_names
from commtopic.io.deletions import is_deleted
from commtopic.io.envelopes import unwrap
from commtopic.io.limits import require_short_texts
from commtopic.io.mastodon import with_parent_uris
from commtopic.io.nesting import table_of_records
from commtopic.io.reading import read_table
from commtopic.io.schema import FILE, IS_PRIVATE, NOTES, SCHEMA
from commtopic.io.standard import name_accounts, standardise
from commtopic.progress import log

__all__ = ["SCHEMA", "Tweets", "as_posts", "as_table"]


class Table(Protocol):
    """A pandas, polars or Arrow table."""

    @property
    def columns(self) -> Any: ...


Tweets: TypeAlias = str | PathLike[str] | Table | Iterable[Any]

_FROM_TEXT = {
    "retweet_of_author": markup.retweeted_author(pl.col("text")),
    "mentions": markup.mentions(pl.col("text"), "unknown"),
    "hashtags": markup.hashtags(pl.col("text")),
}
_NO_POSTS = SCHEMA.to_frame().drop("text", *_FROM_TEXT)


def as_posts(tweets: Tweets, executor: Executor = LOCAL) -> pl.DataFrame:
    """The standard columns and no others, so that a label cannot reach a model.

    A path is read as by `read_posts`. Of a table or a list, no row is dropped or moved.
    """
    return as_table(tweets, executor)[SCHEMA.names()]


def as_table(tweets: Tweets, executor: Executor = LOCAL) -> pl.DataFrame:
    """The standard columns, followed by the table's others."""
    if isinstance(tweets, str | PathLike):
        return read_table(tweets, executor=executor)
    table = _as_polars(tweets)
    if _is_standard(table):
        return table[[*SCHEMA, *(name for name in table.columns if name not in SCHEMA)]]
    posts = standardise(table, "The table", {}).table.with_columns(pl.lit("").alias(FILE))
    posts = with_parent_uris(name_accounts(posts))
    posts = _blanked(posts, posts[IS_PRIVATE], "private and direct posts")
    posts = _blanked(posts, is_deleted(posts), "deleted posts and reposts of them")
    return posts.drop(pl.col(NOTES).meta.as_selector())


def _blanked(posts: pl.DataFrame, is_blanked: pl.Series, what: str) -> pl.DataFrame:
    if not is_blanked.any():
        return posts
    log.warning("%d %s keep their rows, but are not read", is_blanked.sum(), what)
    blank: dict[str, Any] = {"text": None, "mentions": [], "hashtags": []}
    return posts.with_columns(
        pl.when(is_blanked).then(pl.lit(value, SCHEMA[name])).otherwise(name).alias(name)
        for name, value in blank.items()
    )


def _is_standard(table: pl.DataFrame) -> bool:
    schema = table.schema
    if any(schema.get(name) != kind for name, kind in SCHEMA.items()):
        return False
    handles = pl.concat([table["author"], table["retweet_of_author"], table["reply_to_author"]])
    has_lists = not (table["mentions"].has_nulls() or table["hashtags"].has_nulls())
    return has_lists and not handles.str.contains("^@|[A-Z]|^$").any()


def _as_polars(tweets: Any) -> pl.DataFrame:
    if isinstance(tweets, pl.DataFrame | pl.LazyFrame):
        return tweets if isinstance(tweets, pl.DataFrame) else tweets.collect()
    if hasattr(tweets, "iloc") and hasattr(tweets, "columns"):
        names = distinct_names(tweets.columns)
        return pl.DataFrame(map(_from_pandas, names, (column for _, column in tweets.items())))
    if hasattr(tweets, "schema") and hasattr(tweets, "__arrow_c_stream__"):
        return pl.DataFrame(tweets)
    if isinstance(tweets, Mapping | bytes | set) or not isinstance(tweets, Iterable):
        raise CommtopicError(
            f"tweets is of type {type(tweets).__name__}; pass a path, a table, "
            "or a list of texts or of posts"
        )
    return _from_items(tweets.to_pylist() if hasattr(tweets, "to_pylist") else list(tweets))


def _from_pandas(name: str, column: Any) -> pl.Series:
    if column.dtype != object:
        try:
            return pl.Series(name, column)
        except (TypeError, ValueError, NotImplementedError, pl.exceptions.PolarsError):
            column = column.astype(object)  # Periods, intervals and the like become text.
    return as_column(name, column.where(column.notna(), None).tolist())


def _from_items(items: list[Any]) -> pl.DataFrame:
    """A list of texts, or of records as an API gives them."""
    for place, item in enumerate(items):
        if not isinstance(item, str | dict):
            if item is not None and str(item) not in ("nan", "<NA>", "NaT"):
                raise CommtopicError(
                    f"item {place} of tweets is of type {type(item).__name__}; pass texts or "
                    "dicts, and read several files with read_posts"
                )
            items[place] = None
    if any(isinstance(item, dict) for item in items):
        return table_of_records(record for item in items for record in unwrap(item))
    texts = as_column("text", items).cast(pl.String)
    require_short_texts(texts)
    found = texts.to_frame().select("text", **_FROM_TEXT)
    return _NO_POSTS.clear(len(texts)).hstack(found)[SCHEMA.names()]
