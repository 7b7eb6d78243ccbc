"""`read_posts`: from files to one table of selected posts."""

import json
import lzma
import re
import sqlite3
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypeAlias

import polars as pl
from backports.zstd import ZstdError
from python_calamine import CalamineError

from commtopic.errors import CommtopicError
from commtopic.execution.executor import LOCAL, Executor
from commtopic.execution.memory import bounded_memory
from commtopic.execution.process import require_polars_threads
from commtopic.io.binary import read_binary
from commtopic.io.columns import infer_numbers, stack
from commtopic.io.dates import TimeBound, parse_period
from commtopic.io.files import SkippedLines, Source, as_text, find_sources
from commtopic.io.json_files import is_json, read_json
from commtopic.io.provenance import Inputs
from commtopic.io.recognition import NoPostsError
from commtopic.io.reconciliation import drop_repeats, drop_rows, reconcile
from commtopic.io.schema import (
    GUESSED,
    SCHEMA,
    Note,
    match_fields,
    without_notes,
)
from commtopic.io.selection import select_period, select_values
from commtopic.io.sheets import (
    delimited_rows,
    read_delimited,
    read_workbook,
    sheet_of,
    workbook_rows,
)
from commtopic.io.standard import Standardised, standardise
from commtopic.progress import log, printable, stage

if TYPE_CHECKING:
    import pandas as pd

Paths: TypeAlias = str | PathLike[str] | Iterable[str | PathLike[str]]

_START_CHARACTERS = 200_000
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_FORMAT = re.compile(r"\s*(<!doctype|<html|<\?xml|%PDF|\{\\rtf)", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08]")
_MAGIC_BYTES = 16
_REMEDIES = {
    **dict.fromkeys([".tar", ".tgz", ".7z", ".rar"], "unpack it, and give the folder"),
    **dict.fromkeys(
        [".pkl", ".pickle"],
        "a pickle can run code, so if you trust it, pass pandas.read_pickle(path) to fit",
    ),
    **dict.fromkeys([".sav", ".sas7bdat"], "convert it with pyreadstat, or R's haven, to CSV"),
    ".bson": "convert it with bsondump, or use mongoexport",
    ".duckdb": "in DuckDB, run COPY posts TO 'posts.parquet'",
}
_READ_ERRORS = (
    *(OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile),
    *(ZstdError, sqlite3.Error, CalamineError, pl.exceptions.ComputeError),
)


@dataclass(frozen=True)
class FileReport:
    """How one file was read."""

    file: str
    layout: str
    rows: int
    columns: dict[str, list[str]]
    left_out: dict[str, int]
    doubts: list[str]


class Reading(NamedTuple):
    """The posts with their internal `Note` columns, and how they were read."""

    posts: pl.DataFrame
    files: dict[Source, FileReport]
    left_out: Counter[str]


def read_posts(
    *sources: Paths,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Any] | None = None,
    since: TimeBound = None,
    until: TimeBound = None,
    source_column: str | None = None,
) -> "pd.DataFrame":
    """Read posts from files, folders and archives, recognising each by its content.

    Repeats, deleted posts and the earlier versions of edited posts are left out, with a message.

    Args:
        sources: Paths, or a list of them.
        columns: The column that holds a field, as in `{"text": "Body"}`.
        where: The value or values to keep in each column, as in `{"lang": ["en", "es"]}`.
        since: The first day or time to keep, as in `"2024-03-01"`. UTC unless it says otherwise.
        until: The last day or time to keep.
        source_column: The name of a new column that gives each post's file.

    Returns:
        A pandas table with a row for each post. Its columns are `id`, `author`, `text`,
        `created_at`, `lang`, `retweet_of_author`, `retweet_of_id`, `reply_to_id`,
        `reply_to_author`, `conversation_id`, `mentions` and `hashtags`, then the files' others.

    Examples:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "posts.jsonl")
        ...     _ = path.write_text('{"user": "Ada", "text": "Time for #Tea"}')
        ...     posts = read_posts(path)
        >>> posts.loc[0, ["author", "hashtags"]].tolist()
        ['ada', ['tea']]
    """
    table = read_table(
        *sources,
        columns=columns,
        where=where,
        since=since,
        until=until,
        source_column=source_column,
    )
    # `to_pandas` alone would give NumPy arrays in these cells, not lists.
    return table.to_pandas().assign(
        **{name: table[name].to_arrow().to_pylist() for name in ("mentions", "hashtags")}
    )


def read_table(*sources: Paths, **options: Any) -> pl.DataFrame:
    """`read_posts`, as a polars table."""
    return without_notes(read_with_notes(*sources, **options).posts)


def read_inputs(*sources: Paths, **options: Any) -> tuple[pl.DataFrame, Inputs]:
    """`read_table`, and the record of the files that it read and the rows that it left out."""
    posts, files, left_out = read_with_notes(*sources, **options)
    checksums = [(printable(source.file.name), source.sha256()) for source in files]
    return without_notes(posts), Inputs(checksums, dict(left_out))


def read_sheet(path: str | PathLike[str], names: Collection[str]) -> pl.DataFrame:
    """A small table that is not of posts, such as a codebook, with all its cells as text.

    The header is the top row that has the most of `names`, and those columns take these exact
    names. If no row has any, the columns are named "0", "1" and so on. Empty rows are dropped.
    """
    source, *others = find_sources(path)
    if others or source.discovered:
        raise CommtopicError(f"{printable(path)} is a folder or a zip; name one CSV or Excel file")
    skipped = SkippedLines()
    with _errors_named(source), source.open() as stream:
        is_workbook = stream.read(4) in _WORKBOOKS
        stream.seek(0)
        if is_workbook:
            rows = workbook_rows(stream, str(source), names)
        else:
            rows = delimited_rows(_as_text(source, stream), names, skipped)
        sheet = sheet_of(rows, names, skipped)
    for message in skipped.messages():
        log.warning("%s: %s", source, message)
    return sheet


@contextmanager
def _errors_named(source: Source) -> Iterator[None]:
    """Put the file's name before any error in reading it."""
    try:
        yield
    except CommtopicError as error:
        raise type(error)(f"{source}: {printable(error)}") from None
    except MemoryError:
        remedy = "save it as JSON Lines or CSV"
        raise CommtopicError(f"{source}: it does not fit in memory; {remedy}") from None
    except _READ_ERRORS as error:
        fault = f"it cannot be read ({printable(error)})"
        raise CommtopicError(f"{source}: {fault}; fetch or save it again") from None


@bounded_memory()
def read_with_notes(
    *sources: Paths,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Any] | None = None,
    since: TimeBound = None,
    until: TimeBound = None,
    source_column: str | None = None,
    executor: Executor = LOCAL,
) -> Reading:
    """`read_table`, with the internal `Note` columns kept, and a report on each file."""
    require_polars_threads()
    period = parse_period(since, until)
    if source_column in SCHEMA:
        raise CommtopicError(f"source_column is {source_column!r}, which is taken; try 'file'")
    posts, files = _read_files(_find_all(sources), columns or {}, executor)
    left_out = sum((Counter(file.left_out) for file in files.values()), Counter[str]())
    if posts.is_empty() or (posts := reconcile(posts, left_out)).is_empty():
        raise CommtopicError("no posts were found; the messages above say what was left out")
    if source_column:
        posts = posts.with_columns(pl.col(Note.FILE).cast(pl.String).alias(source_column))
    # Select before dropping repeats: a post that two searches found has a row for each search.
    posts = select_values(posts, where or {}, left_out)
    if period:
        posts = select_period(posts, *period, left_out)
    return Reading(drop_repeats(posts, left_out), files, left_out)


def _find_all(sources: Iterable[Any]) -> list[Source]:
    files = []
    for source in sources:
        if isinstance(source, str | PathLike):
            files += find_sources(source)
        elif isinstance(source, list | tuple | set | Iterator):
            files += _find_all(sorted(source, key=str) if isinstance(source, set) else source)
        else:
            raise CommtopicError(
                f"read_posts takes paths, not a {type(source).__name__}; pass a table to fit"
            )
    return files


def _read_files(
    sources: list[Source], overrides: Mapping[str, str], executor: Executor
) -> tuple[pl.DataFrame, dict[Source, FileReport]]:
    if not sources:
        raise CommtopicError("no files were given; pass the path of a file or a folder")
    files: dict[Source, FileReport] = {}
    read = partial(_read_file, overrides=overrides, is_alone=len(sources) == 1)

    def tables() -> Iterator[pl.DataFrame]:
        with stage("Reading", len(sources)) as advance:
            for source, result in zip(sources, executor.map(read, sources), strict=True):
                advance(1)
                if result:
                    table, file = result
                    files[source] = file
                    yield table.with_columns(pl.lit(file.file, pl.Categorical).alias(Note.FILE))

    posts = stack(tables())
    for group in like_files(files.values()):
        log.info("Read %s rows from %s (%s)", f"{group.rows:,}", group.file, _described(group))
        for doubt in group.doubts:
            log.warning("%s: %s", group.file, printable(doubt))
    return posts, files


def like_files(files: Iterable[FileReport]) -> list[FileReport]:
    """One report for all the files of a layout that read their main fields from one column."""
    groups: dict[str, list[FileReport]] = {}
    for file in files:
        groups.setdefault(_described(file), []).append(file)
    return list(map(_merged, groups.values()))


def _merged(files: list[FileReport]) -> FileReport:
    columns: dict[str, list[str]] = {}
    for field, names in (item for file in files for item in file.columns.items()):
        columns[field] = list(dict.fromkeys([*columns.get(field, []), *names]))
    others = f" and {len(files) - 1:,} more like it" if files[1:] else ""
    return FileReport(
        files[0].file + others,
        files[0].layout,
        sum(file.rows for file in files),
        columns,
        dict(sum((Counter(file.left_out) for file in files), Counter[str]())),
        list(dict.fromkeys(doubt for file in files for doubt in file.doubts)),
    )


def _described(file: FileReport) -> str:
    """The layout's name, or what was guessed."""
    fields = [field for field in ("id", "author", "text", "created_at") if field in file.columns]
    guesses = ", ".join(f"{field} from {file.columns[field][0]!r}" for field in fields)
    return f"guessed {guesses}" if file.layout == GUESSED.name else file.layout


def _read_file(
    source: Source, overrides: Mapping[str, str], is_alone: bool
) -> tuple[pl.DataFrame, FileReport] | None:
    """The file's posts, with the context and notices that bear on any file's, and its report.

    None for one of several discovered files that has no posts. Whatever is left out is logged,
    and an error names the file.
    """
    skipped, may_pass_over = SkippedLines(), source.discovered and not is_alone
    try:
        with _errors_named(source):
            table, is_untyped = _read_rows(source, overrides, skipped)
            if table.is_empty():
                raise NoPostsError("; ".join(["there are no posts in it", *skipped.messages()]))
            result = standardise(table, str(source), overrides)
            if may_pass_over and not _is_surely_posts(result, overrides):
                raise NoPostsError("it has prose, but no ids or dates; to read it, name the file")
    except NoPostsError as error:
        if not may_pass_over:
            raise
        log.warning("Passed over %s", error)
        return None
    posts = _with_numeric_columns(result.table) if is_untyped else result.table
    posts = _without_non_posts(posts, skipped)
    left_out = Counter({"lines that hold no whole post": sum(map(len, skipped.lines.values()))})
    is_private = posts[Note.IS_PRIVATE].fill_null(False)
    posts = drop_rows(posts, is_private, "private and direct posts", left_out)
    for message in skipped.messages():
        log.warning("%s: %s", source, message)

    notices = posts[Note.NOTICE].count() if Note.NOTICE in posts else 0
    rows = len(posts) - notices - int(posts[Note.IS_CONTEXT].sum())
    return posts, FileReport(
        str(source), result.layout.name, rows, result.columns, dict(+left_out), result.doubts
    )


def _is_surely_posts(result: Standardised, overrides: Mapping[str, str]) -> bool:
    """Whether a name shows the text, or rows have ids or dates. A codebook has prose too."""
    is_named = "text" in overrides or "text" in match_fields(tuple(result.columns["text"]))
    return is_named or (
        len(result.table) > 1 and bool(result.columns.keys() & {"id", "created_at"})
    )


def _read_rows(
    source: Source, overrides: Mapping[str, str], skipped: SkippedLines
) -> tuple[pl.DataFrame, bool]:
    """The file's rows, in the format that its content shows, and whether all cells are text."""
    with source.open() as stream:
        magic = stream.read(_MAGIC_BYTES)
        stream.seek(0)
        if magic.startswith(_WORKBOOKS):
            return read_workbook(stream, str(source), overrides, skipped), True
        if (table := read_binary(source, stream, magic)) is not None:
            return table, False
        text = _as_text(source, stream)
        start = text.read(_START_CHARACTERS)
        text.seek(0)
        if is_json(start, source.suffix):
            return read_json(source, text, start, overrides.values(), skipped), False
        return read_delimited(text, start, source.suffix, overrides, skipped), True


def _as_text(source: Source, stream: IO[bytes]) -> IO[str]:
    """The stream as text, or an error that says how to convert a file of another kind."""
    start = stream.read(_START_CHARACTERS)
    stream.seek(0)
    text = start.decode(json.detect_encoding(start), "replace")
    stray_controls = 0 if source.suffix in _REMEDIES else 10 + len(text) // 1000
    if _OTHER_FORMAT.match(text) or len(_CONTROL.findall(text)) > stray_controls:
        remedy = _REMEDIES.get(
            source.suffix, "export the posts as CSV from the program that made it"
        )
        kind = f"{source.suffix} file".strip()
        raise NoPostsError(f"this {kind} is not CSV, JSON or another format that is read; {remedy}")
    return as_text(stream, str(source))


def _with_numeric_columns(posts: pl.DataFrame) -> pl.DataFrame:
    others = posts.select(pl.exclude(*SCHEMA, Note.ALL)).select(pl.col(pl.String))
    return posts.with_columns(map(infer_numbers, others))


def _without_non_posts(posts: pl.DataFrame, skipped: SkippedLines) -> pl.DataFrame:
    """Drop records with no id, author or text, if other records have an id or an author."""
    is_named = posts["id"].is_not_null() | posts["author"].is_not_null()
    if Note.NOTICE in posts:
        is_named |= posts[Note.NOTICE].is_not_null()
    if Note.LINE not in posts or not is_named.any():
        return posts
    is_post = is_named | (posts["text"].fill_null("") != "")
    for line in posts[Note.LINE].filter(~is_post):
        skipped.add(line, "not a post")
    return posts.filter(is_post)
