"""Read the posts of one file."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace

import polars as pl
from python_calamine import CalamineError

from commtopic.errors import CommtopicError
from commtopic.io.cells import MISSING
from commtopic.io.columns import stack
from commtopic.io.files import Source
from commtopic.io.json_files import is_json, read_json
from commtopic.io.lines import Skipped, as_text
from commtopic.io.schema import IS_PRIVATE, LINE, NOTES, NOTICE, SCHEMA
from commtopic.io.sheets import read_delimited, read_workbook
from commtopic.io.standard import NoPostsError, Standardised, standardise
from commtopic.progress import log, printable

_START_CHARACTERS = 200_000
_OTHER_FORMAT = re.compile(r"\s*(<!doctype|<html|<\?xml|%PDF|\{\\rtf)", re.IGNORECASE)
_DAMAGE = (
    *(OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile),
    *(CalamineError, pl.exceptions.ComputeError),
)


def read_file(source: Source, chosen: Mapping[str, str]) -> Standardised:
    """The file's posts, and the context and notices that bear on the posts of any file.

    Whatever is left out is reported, and an error names the file.
    """
    skipped = Skipped()
    try:
        table, is_untyped = _read_rows(source, chosen, skipped)
        if table.is_empty():
            raise NoPostsError("; ".join(["there are no posts in it", *skipped.messages()]))
        result = standardise(table, str(source), chosen)
    except CommtopicError as error:
        raise type(error)(f"{source}: {printable(error)}") from None
    posts = _with_numbers(result.table) if is_untyped else result.table
    posts = _without_private(_without_other_records(posts, skipped), source)
    for message in skipped.messages():
        log.warning("%s: %s", source, message)
    return replace(result, table=posts)


def _read_rows(
    source: Source, chosen: Mapping[str, str], skipped: Skipped
) -> tuple[pl.DataFrame, bool]:
    """The file's rows, told by its content, and whether its cells are all text."""
    try:
        with source.open() as stream:
            magic = stream.read(4)
            stream.seek(0)
            if magic == b"PAR1":
                # Arrow, in which a large table is kept, has no integers so wide.
                rows = pl.scan_parquet(stream).cast({pl.Int128: pl.String, pl.UInt128: pl.String})
                return stack(rows.collect_batches()), False
            if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
                return read_workbook(stream, str(source), chosen, skipped), True
            text = as_text(stream, str(source))
            start = text.read(_START_CHARACTERS)
            text.seek(0)
            if _OTHER_FORMAT.match(start) or start.count("\0") > 10 + len(start) // 1000:
                raise NoPostsError(
                    "this is not CSV, JSON, Parquet or Excel; save the posts as one of those"
                )
            if is_json(start, source.suffix):
                return read_json(source, text, start, chosen.values(), skipped), False
            return read_delimited(text, start, source.suffix, chosen, skipped), True
    except MemoryError:
        raise CommtopicError("it does not fit in memory; save it as JSON Lines or CSV") from None
    except _DAMAGE as error:
        raise CommtopicError(f"it cannot be read ({error}); fetch or save it again") from None


def _with_numbers(posts: pl.DataFrame) -> pl.DataFrame:
    others = posts.select(pl.exclude(*SCHEMA, NOTES)).select(pl.col(pl.String))
    return posts.with_columns(map(_typed, others))


def _typed(column: pl.Series) -> pl.Series:
    """A sheet's column as numbers, with `NA` for a gap, or else as text, where `NA` is a label."""
    numbers = column.set(column.is_in(MISSING), None)
    # Longer numbers are ids, and those with a leading zero are codes.
    if numbers.count() and numbers.str.contains(r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?$").all():
        if not numbers.str.contains(".", literal=True).any():
            return numbers.cast(pl.Int64)
        # 1.1 and 1.10 are two codes.
        spellings = numbers.unique().str.replace(r"\.0+$", "").unique()
        if spellings.cast(pl.Float64).is_unique().all():
            return numbers.cast(pl.Float64)
    return column.set(column == "", None)


def _without_other_records(posts: pl.DataFrame, skipped: Skipped) -> pl.DataFrame:
    """Among posts that have ids or authors, a record with neither and no text is something else."""
    is_named = posts["id"].is_not_null() | posts["author"].is_not_null()
    if NOTICE in posts:
        is_named |= posts[NOTICE].is_not_null()
    if LINE not in posts or not is_named.any():
        return posts
    is_post = is_named | (posts["text"].fill_null("") != "")
    for line in posts[LINE].filter(~is_post):
        skipped.add(line, "not a post")
    return posts.filter(is_post)


def _without_private(posts: pl.DataFrame, source: Source) -> pl.DataFrame:
    if count := posts[IS_PRIVATE].sum():
        log.warning("%s: left out %d private and direct posts", source, count)
        return posts.filter(~pl.col(IS_PRIVATE).fill_null(False))
    return posts
