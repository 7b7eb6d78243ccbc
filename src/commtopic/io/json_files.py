"""JSON files: JSON Lines, documents streamed value by value, and an X archive's scripts."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import msgspec
import polars as pl

from commtopic.errors import CommtopicError
from commtopic.io.companions import with_archive_parts, with_includes
from commtopic.io.envelopes import LISTS_OF_POSTS, Record, unwrap
from commtopic.io.files import (
    HALF_WRITTEN,
    MAX_BLANK_CHARS,
    SkippedLines,
    Source,
    read_lines,
    too_blank,
)
from commtopic.io.records import table_of_records
from commtopic.io.schema import Note

# One JSON object may have to be read whole. Arrays, lines and rows are streamed.
MAX_OBJECT_CHARS = 2_000_000_000
# How many characters of a document are read at a time.
WINDOW = 4_000_000

_START = re.compile(r"""\s*(window\.YTD\.|\{\s*["}]|\[\s*[\[{"\]])""")
_ARCHIVE_START = re.compile(r"\s*window\.YTD\.(\w+)\.part\d+\s*=")
_OBJECT_ON_A_LINE = re.compile(r'^\{\s*".*\}\s*,?$', re.MULTILINE)
_BETWEEN_VALUES = re.compile(r"[\s,\[\]]*")
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_BETWEEN_MEMBERS = re.compile(r"[\s,:\]]*")
_KEY = re.compile(r'\s*[{,]\s*"([^"\\]*)"\s*:\s*')
_MORE_VALUES = re.compile(r"[\n}]")
_DECODER = json.JSONDecoder()


def is_json(start: str, suffix: str) -> bool:
    """Whether a file that starts like this is JSON."""
    return suffix in (".json", ".jsonl", ".ndjson") or bool(_START.match(start))


def read_json(
    source: Source, text: IO[str], start: str, overrides: Iterable[str], skipped: SkippedLines
) -> pl.DataFrame:
    """A row for each record, with its line."""
    archive = _ARCHIVE_START.match(start)
    if archive and archive[1] not in ("tweet", "tweets", "community_tweet"):
        raise CommtopicError(
            f"this part of an X archive holds {archive[1]}; give tweets.js, or the whole archive"
        )
    is_indented = "\n " in start and not _OBJECT_ON_A_LINE.search(start)
    is_document = archive or is_indented or re.match(r"\s*(\[|\{\s*\n)", start)
    offset = archive.end() if archive else 0
    values = document_values(text, offset, skipped) if is_document else _line_values(text, skipped)
    records = _records(with_includes(source, values))
    return table_of_records(with_archive_parts(source, records) if archive else records, overrides)


def _records(values: Iterable[tuple[int, Any]]) -> Iterator[Record]:
    for line, value in values:
        try:
            for record in unwrap(value):
                record[Note.LINE] = line
                yield record
        except RecursionError:
            raise _too_deep(line) from None


def _line_values(text: IO[str], skipped: SkippedLines) -> Iterator[tuple[int, Any]]:
    broken = None  # Whether a broken line is the last is known only at the next.
    for number, line in enumerate(read_lines(text, skipped), 1):
        if line.isspace():
            continue
        if broken:
            skipped.add(broken, "not valid JSON")
            broken = None
        try:
            yield number, _decode(line)
        except ValueError:
            broken = number
        except RecursionError:
            raise _too_deep(number) from None
    if broken:
        skipped.add(broken, HALF_WRITTEN)


def _decode(line: str) -> Any:
    try:
        return msgspec.json.decode(line)
    except ValueError:
        # Slower, but it accepts what Python writes and Twitter sends: NaN, and lone surrogates.
        return json.loads(line.rstrip().removesuffix(","))


def _too_deep(line: int) -> CommtopicError:
    """The error for a record that is nested past Python's limit on recursion."""
    return CommtopicError(
        f"the record at line {line:,} is nested hundreds of levels deep, past the limit; remove it"
    )


class _TruncatedError(Exception):
    """The file ends within a value."""


def document_values(text: IO[str], offset: int, skipped: SkippedLines) -> Iterator[tuple[int, Any]]:
    """The values of a document, or of its arrays, from `offset` on, each with its line."""
    window = _Window(text, skipped)
    window.advance(offset)
    try:
        if window.enter_long_list():
            while window.skip(_BETWEEN_ITEMS) not in ("]", ""):
                yield window.line, window.decode()
            # The rest of the object, such as a cursor, is no post.
            while window.skip(_BETWEEN_MEMBERS) not in ("}", ""):
                window.decode()
            window.step()
        while window.skip(_BETWEEN_VALUES):
            yield window.line, window.decode()
    except _TruncatedError:
        skipped.add(window.line, HALF_WRITTEN)
    except RecursionError:
        raise _too_deep(window.line) from None


class _Window:
    """A position in a JSON stream, and a buffer of the text that follows it."""

    def __init__(self, stream: IO[str], skipped: SkippedLines) -> None:
        self._stream, self._skipped = stream, skipped
        self._text, self._position = stream.read(WINDOW), 0
        self._excess_blank, self._is_at_end = 0, False
        self.line = 1
        skipped.check_characters(self._text, 1)

    def advance(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def step(self) -> None:
        self.advance(min(self._position + 1, len(self._text)))

    def skip(self, gap: re.Pattern[str]) -> str:
        """Skip a gap, and return the next character, or `""` at the end of the file."""
        while match := gap.match(self._text, self._position):
            self._excess_blank += match.end() - self._position
            self.advance(match.end())
            if self._excess_blank > MAX_BLANK_CHARS:
                raise too_blank(self.line)
            # Keep text in hand, so that the window's end never splits a number or a key.
            if len(self._text) - self._position > WINDOW // 2 or not self._read_more():
                break
        return self._text[self._position : self._position + 1]

    def decode(self) -> Any:
        """The value that starts here."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                at_end = not _MORE_VALUES.search(self._text[error.pos :].rstrip())
                if not (at_end or error.msg.startswith("Unterminated string")):
                    self.advance(error.pos)
                    raise CommtopicError(
                        f"line {self.line:,} is not valid JSON ({error.msg}); mend it there"
                    ) from None
                if not self._read_more():
                    raise _TruncatedError from None
            else:
                self._excess_blank -= end - self._position
                self.advance(end)
                return value

    def enter_long_list(self) -> bool:
        """Step into an object's list of posts, such as `statuses`, if it outruns the buffer."""
        position = self._position
        while key := _KEY.match(self._text, position):
            try:
                _, position = _DECODER.raw_decode(self._text, key.end())
            except json.JSONDecodeError:
                is_list = key[1] in LISTS_OF_POSTS and self._text.startswith("[", key.end())
                if is_list:
                    self.advance(key.end() + 1)
                return is_list
        return False

    def _read_more(self) -> bool:
        """At least double the unread text, so that a long value is not parsed many times."""
        if self._is_at_end:
            return False
        remaining = len(self._text) - self._position
        if remaining > MAX_OBJECT_CHARS:
            raise CommtopicError(
                f"one JSON object is limited to {MAX_OBJECT_CHARS:,} characters; "
                "save it as an array or as JSON Lines"
            )
        if more := self._stream.read(max(WINDOW, remaining)):
            self._skipped.check_characters(more, self.line + self._text.count("\n", self._position))
            self._text, self._position = self._text[self._position :] + more, 0
        self._is_at_end = not more
        return bool(more)
