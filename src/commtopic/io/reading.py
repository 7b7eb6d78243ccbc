"""Read files of posts into one table."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from commtopic.errors import CommtopicError
from commtopic.execution.executor import LOCAL, Executor
from commtopic.io.columns import stack
from commtopic.io.deletions import is_deleted
from commtopic.io.edits import is_superseded, with_latest_versions
from commtopic.io.files import Source, find_sources
from commtopic.io.layouts import GUESSED
from commtopic.io.mastodon import with_parent_uris
from commtopic.io.one_file import read_file
from commtopic.io.repeats import is_repeat
from commtopic.io.reposts import with_original_texts
from commtopic.io.schema import FILE, IS_CONTEXT, NOTES, NOTICE, SCHEMA
from commtopic.io.selecting import Moment, parse_period, select_period, select_values
from commtopic.io.standard import NoPostsError, name_accounts
from commtopic.progress import log, stage

if TYPE_CHECKING:
    import pandas as pd

Paths: TypeAlias = str | PathLike[str] | Iterable[str | PathLike[str]]


@dataclass(frozen=True)
class FileRead:
    """How one file was read."""

    file: str
    layout: str
    rows: int
    columns: dict[str, list[str]]


def read_posts(
    *sources: Paths,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Any] | None = None,
    since: Moment = None,
    until: Moment = None,
    source_column: str | None = None,
) -> "pd.DataFrame":
    """Read posts from files, folders and archives, recognising each by its content.

    The result has the columns `id`, `author`, `text`, `created_at`, `lang`, `retweet_of_author`,
    `retweet_of_id`, `reply_to_id`, `reply_to_author`, `conversation_id`, `mentions` and
    `hashtags`, and then the files' other columns. Repeats, deleted posts and the earlier
    versions of edited posts are left out, with a message.

    Args:
        sources: Paths, or a list of them.
        columns: The column that holds a field, as in `{"text": "Body"}`.
        where: The value or values to keep in each column, as in `{"lang": ["en", "es"]}`.
        since: The first day or time to keep, as in `"2024-03-01"`. UTC unless it says otherwise.
        until: The last day or time to keep.
        source_column: The name of a new column that gives each post's file.
    """
    table = read_table(
        *sources,
        columns=columns,
        where=where,
        since=since,
        until=until,
        source_column=source_column,
    )
    # As lists, where pandas would get arrays.
    return table.to_pandas().assign(
        **{name: table[name].to_arrow().to_pylist() for name in ("mentions", "hashtags")}
    )


def read_table(*sources: Paths, **options: Any) -> pl.DataFrame:
    """`read_posts`, as a polars table."""
    return read_with_notes(*sources, **options)[0].drop(pl.col(NOTES).meta.as_selector())


def read_with_notes(
    *sources: Paths,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Any] | None = None,
    since: Moment = None,
    until: Moment = None,
    source_column: str | None = None,
    executor: Executor = LOCAL,
) -> tuple[pl.DataFrame, list[FileRead]]:
    """The posts with the notes made on them, and how each file was read."""
    period = parse_period(since, until)
    if source_column in SCHEMA:
        raise CommtopicError(f"source_column is {source_column!r}, which is taken; try 'file'")
    posts, files = _read_files(_find_all(sources), columns or {}, executor)
    if posts.is_empty() or (posts := _reconciled(posts)).is_empty():
        raise CommtopicError("no posts were found; the messages above say what was left out")
    if source_column:
        posts = posts.with_columns(pl.col(FILE).cast(pl.String).alias(source_column))
    # Selection comes first, as a post that two searches found has a row for each.
    posts = select_values(posts, where or {})
    if period:
        posts = select_period(posts, *period)
    posts = _without(posts, is_repeat(posts), "Dropped %s rows that repeat an id and its post")
    return posts, files


def _find_all(sources: Iterable[Any]) -> list[Source]:
    found = []
    for source in sources:
        if isinstance(source, str | PathLike):
            found += find_sources(source)
        elif isinstance(source, list | tuple | set | Iterator):
            found += _find_all(sorted(source, key=str) if isinstance(source, set) else source)
        else:
            raise CommtopicError(
                f"read_posts takes paths, not a {type(source).__name__}; pass a table to fit"
            )
    return found


def _read_files(
    sources: list[Source], chosen: Mapping[str, str], executor: Executor
) -> tuple[pl.DataFrame, list[FileRead]]:
    if not sources:
        raise CommtopicError("no files were given; pass the path of a file or a folder")
    files: list[FileRead] = []
    read = partial(_read_or_pass_over, chosen=chosen, is_alone=len(sources) == 1)

    def tables() -> Iterator[pl.DataFrame]:
        with stage("Reading", len(sources)) as advance:
            for result in executor.map(read, sources):
                advance(1)
                if result:
                    table, file = result
                    files.append(file)
                    yield table.with_columns(pl.lit(file.file, pl.Categorical).alias(FILE))

    return stack(tables()), files


def _read_or_pass_over(
    source: Source, chosen: Mapping[str, str], is_alone: bool
) -> tuple[pl.DataFrame, FileRead] | None:
    try:
        read = read_file(source, chosen)
    except NoPostsError as error:
        if is_alone or not source.found:
            raise
        log.warning("Passed over %s", error)
        return None
    guesses = ", ".join(f"{field} from {names[0]!r}" for field, names in read.columns.items())
    layout = f"guessed {guesses}" if read.layout is GUESSED else read.layout.name
    notices = read.table[NOTICE].count() if NOTICE in read.table else 0
    rows = len(read.table) - notices - int(read.table[IS_CONTEXT].sum())
    log.info("Read %s rows from %s (%s)", f"{rows:,}", source, layout)
    return read.table, FileRead(str(source), read.layout.name, rows, read.columns)


def _reconciled(rows: pl.DataFrame) -> pl.DataFrame:
    """The posts as they now stand. What one file says of a post holds for every file."""
    rows = with_parent_uris(name_accounts(rows))
    rows = _without(rows, is_deleted(rows), "Left out %s deleted posts and reposts of them")
    rows = _without(rows, is_superseded(rows), "Left out %s earlier versions of edited posts")
    rows = with_original_texts(with_latest_versions(rows))
    context = "Left out %s rows that are only there because a post refers to them"
    rows = _without(rows, rows[IS_CONTEXT].fill_null(False), context)
    if NOTICE in rows:
        rows = _without(rows, rows[NOTICE].is_not_null(), "Left out %s notices of a stream")
    return rows


def _without(posts: pl.DataFrame, is_left_out: pl.Series, message: str) -> pl.DataFrame:
    if not is_left_out.any():
        return posts
    log.warning(message, f"{is_left_out.sum():,}")
    return posts.filter(~is_left_out)
