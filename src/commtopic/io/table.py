"""The standard table of posts, from a path, a table or a list."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Protocol, TypeAlias

import polars as pl

from commtopic.errors import CommtopicError
from commtopic.execution.executor import LOCAL, Executor
from commtopic.execution.process import require_polars_threads
from commtopic.io.columns import as_column, check_text_lengths, from_pandas
from commtopic.io.envelopes import unwrap
from commtopic.io.markup import names_in_texts, retweeted_author
from commtopic.io.reading import read_table
from commtopic.io.reconciliation import is_deleted, resolve_references
from commtopic.io.records import table_of_records
from commtopic.io.schema import ACCOUNTS, SCHEMA, Note, without_notes
from commtopic.io.standard import standardise
from commtopic.progress import log, printable


class Table(Protocol):
    """A pandas, polars or Arrow table."""

    @property
    def columns(self) -> Any: ...


Tweets: TypeAlias = str | PathLike[str] | Table | Iterable[Any]

_IN_TEXT = {name: pl.col(name) for name in ("text", "mentions", "hashtags")}
_IN_TEXT["retweet_of_author"] = retweeted_author(pl.col("text"))
_STANDARD_COLUMNS = [_IN_TEXT.get(n, pl.lit(None, kind)).alias(n) for n, kind in SCHEMA.items()]


def as_posts(tweets: Tweets, executor: Executor = LOCAL) -> pl.DataFrame:
    """The standard columns and no others, so that a label cannot reach a model.

    A path is read as by `read_posts`. Of a table or a list, no row is dropped or moved.
    """
    return as_table(tweets, executor)[SCHEMA.names()]


def as_table(tweets: Tweets, executor: Executor = LOCAL) -> pl.DataFrame:
    """The standard columns, followed by the table's others."""
    require_polars_threads()
    if isinstance(tweets, str | PathLike):
        return read_table(tweets, executor=executor)
    table = _as_polars(tweets)
    if _is_standard(table):
        return table[[*SCHEMA, *(name for name in table.columns if name not in SCHEMA)]]
    result = standardise(table, "The table", {})
    for doubt in result.doubts:
        log.warning("The table: %s, or rename it", printable(doubt))
    posts = resolve_references(result.table.with_columns(pl.lit("").alias(Note.FILE)))
    posts = _erase_content(posts, posts[Note.IS_PRIVATE], "private and direct posts")
    posts = _erase_content(posts, is_deleted(posts), "deleted posts and reposts of them")
    return without_notes(posts)


def _erase_content(posts: pl.DataFrame, is_erased: pl.Series, what: str) -> pl.DataFrame:
    if not is_erased.any():
        return posts
    log.warning("%d %s keep their rows, but are not read", is_erased.sum(), what)
    blank: dict[str, Any] = {"text": None, "mentions": [], "hashtags": []}
    return posts.with_columns(
        pl.when(is_erased).then(pl.lit(value, SCHEMA[name])).otherwise(name).alias(name)
        for name, value in blank.items()
    )


def _is_standard(table: pl.DataFrame) -> bool:
    """Whether the table is already as `standardise` would return it."""
    schema = table.schema
    if any(schema.get(name) != kind for name, kind in SCHEMA.items()):
        return False
    handles = pl.concat(table.select(ACCOUNTS).get_columns())
    has_lists = not (table["mentions"].has_nulls() or table["hashtags"].has_nulls())
    return has_lists and not handles.str.contains("^@|[A-Z]|^$").any()


def _as_polars(tweets: Any) -> pl.DataFrame:
    if isinstance(tweets, pl.DataFrame | pl.LazyFrame):
        return tweets if isinstance(tweets, pl.DataFrame) else tweets.collect()
    if hasattr(tweets, "iloc") and hasattr(tweets, "columns"):
        return from_pandas(tweets)
    if hasattr(tweets, "schema") and hasattr(tweets, "__arrow_c_stream__"):
        return pl.DataFrame(tweets)
    if isinstance(tweets, Mapping | bytes | set) or not isinstance(tweets, Iterable):
        raise CommtopicError(
            f"tweets is of type {type(tweets).__name__}; pass a path, a table, "
            "or a list of texts or of posts"
        )
    return _from_items(tweets.to_pylist() if hasattr(tweets, "to_pylist") else list(tweets))


def _from_items(items: list[Any]) -> pl.DataFrame:
    """A list of texts, or of records as an API gives them."""
    for index, item in enumerate(items):
        if not isinstance(item, str | dict):
            if item is not None and str(item) not in ("nan", "<NA>", "NaT"):
                raise CommtopicError(
                    f"item {index} of tweets is of type {type(item).__name__}; pass texts or "
                    "dicts, and read several files with read_posts"
                )
            items[index] = None
    if any(isinstance(item, dict) for item in items):
        return table_of_records(record for item in items for record in unwrap(item))
    texts = as_column("text", items).cast(pl.String)
    check_text_lengths(texts)
    return names_in_texts(texts).hstack([texts]).select(_STANDARD_COLUMNS)
