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
from commtopic.posts.cells import MISSING
from commtopic.posts.columns import stack
from commtopic.posts.files import Source
from commtopic.posts.json_files import is_json, read_json
from commtopic.posts.layouts import OWN
from commtopic.posts.lines import Skipped, as_text
from commtopic.posts.schema import IS_CONTEXT, IS_PRIVATE, IS_REPOST, LINE, NOTES, SCHEMA
from commtopic.posts.sheets import read_delimited, read_workbook
from commtopic.posts.standard import NoPostsError, Standardised, standardise
from commtopic.progress import log, printable

_START_CHARACTERS = 200_000
_OTHER_FORMAT = re.compile(r"\s*(<!doctype|<html|<\?xml|%PDF|\{\\rtf)", re.IGNORECASE)
_DAMAGE = (
    *(OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile),
    *(CalamineError, pl.exceptions.ComputeError),
)


def read_file(source: Source, chosen: Mapping[str, str]) -> Standardised:
    """The file's posts. Whatever is left out is reported, and an error names the file."""
    skipped = Skipped()
    try:
        table, is_untyped = _read_rows(source, chosen, skipped)
        if table.is_empty():
            raise NoPostsError("; ".join(["there are no posts in it", *skipped.messages()]))
        result = standardise(table, str(source), chosen)
    except CommtopicError as error:
        raise type(error)(f"{source}: {printable(error)}") from None
    posts = _with_numbers(result.table) if is_untyped else result.table
    if result.layout is not OWN:
        posts = _with_original_texts(posts)
    posts = _without_context_or_private(_without_notices(posts, skipped), source)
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
    except _DAMAGE as error:
        raise CommtopicError(f"it cannot be read ({error}); fetch or save it again") from None


def _with_numbers(posts: pl.DataFrame) -> pl.DataFrame:
    """Give the other columns of a sheet their missing values, and their numbers."""
    typed = []
    for column in posts.select(pl.exclude(*SCHEMA, NOTES)).select(pl.col(pl.String)):
        column = column.set(column.is_in(MISSING), None)
        # Longer numbers are ids, and those with a leading zero are codes.
        if column.count() and column.str.contains(r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?$").all():
            is_whole = not column.str.contains(".", literal=True).any()
            column = column.cast(pl.Int64 if is_whole else pl.Float64)
        typed.append(column)
    return posts.with_columns(typed)


def _with_original_texts(posts: pl.DataFrame) -> pl.DataFrame:
    """Give a repost whose text is cut or missing that of its original, if the file has it."""
    is_cut = pl.col("text").str.contains("^RT @").fill_null(True)
    wanted = posts.filter(is_cut)["retweet_of_id"].drop_nulls()
    originals = posts.filter(pl.col("id").is_in(wanted.implode()), ~pl.col(IS_REPOST)).unique("id")
    if originals.is_empty():
        return posts
    content = ["text", "mentions", "hashtags"]
    found = posts.select(id=pl.when(is_cut).then("retweet_of_id")).join(
        originals.select("id", *content), on="id", how="left", maintain_order="left"
    )
    return posts.with_columns(pl.coalesce(found[name], name) for name in content)


def _without_notices(posts: pl.DataFrame, skipped: Skipped) -> pl.DataFrame:
    """Among posts that have ids or authors, a record with neither and no text is something else."""
    is_named = posts["id"].is_not_null() | posts["author"].is_not_null()
    if LINE not in posts or not is_named.any():
        return posts
    is_post = is_named | (posts["text"].fill_null("") != "")
    for line in posts[LINE].filter(~is_post):
        skipped.add(line, "not a post")
    return posts.filter(is_post)


def _without_context_or_private(posts: pl.DataFrame, source: Source) -> pl.DataFrame:
    for note, what in (
        (IS_PRIVATE, "private and direct posts"),
        (IS_CONTEXT, "rows that are only there because a post refers to them"),
    ):
        if count := posts[note].sum():
            log.warning("%s: left out %d %s", source, count, what)
            posts = posts.filter(~pl.col(note).fill_null(False))
    return posts
