"""Limits on the input, far above any real post, so that a wrong file is refused quickly."""

import polars as pl

from commtopic.errors import CommtopicError

# In characters. A page of 500 tweets from the API, on one line, has about 4 million.
RECORD_LIMIT = 64_000_000
# One JSON object may have to be read whole. Arrays, lines and rows are streamed.
DOCUMENT_LIMIT = 2_000_000_000
# How far the blank space between records may exceed the records. A sheet has a million rows.
BLANK_LIMIT = 2_000_000
TEXT_LIMIT = 1_000_000
COLUMN_LIMIT = 2_000


def too_long(line: int) -> CommtopicError:
    """The error for a record past the limit."""
    return CommtopicError(
        f"the record at line {line:,} is over the limit of {RECORD_LIMIT:,} characters; "
        "save the file with one post on each line"
    )


def too_blank(line: int) -> CommtopicError:
    """The error for blank space past the limit."""
    return CommtopicError(
        f"by line {line:,} its blank space is over the limit of {BLANK_LIMIT:,} characters; "
        "remove the blank lines"
    )


def too_deep(line: int) -> CommtopicError:
    """The error for a record that is nested past Python's limit on recursion."""
    return CommtopicError(
        f"the record at line {line:,} is nested hundreds of levels deep, past the limit; remove it"
    )


def require_few_columns(count: int) -> None:
    if count > COLUMN_LIMIT:
        raise CommtopicError(
            f"the limit is {COLUMN_LIMIT:,} columns or keys; keep only those needed"
        )


def require_short_texts(texts: pl.Series) -> None:
    if len(rows := (texts.str.len_chars() > TEXT_LIMIT).arg_true()):
        raise CommtopicError(
            f"post {rows[0] + 1:,} is over the limit of {TEXT_LIMIT:,} characters; cut or remove it"
        )
