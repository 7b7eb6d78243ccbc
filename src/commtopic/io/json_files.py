"""Read JSON: a value on each line, one document, or the script of an X archive."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import msgspec
import polars as pl

from commtopic.errors import CommtopicError
from commtopic.io.envelopes import Record, unwrap
from commtopic.io.files import Source
from commtopic.io.json_stream import document_values
from commtopic.io.limits import too_deep
from commtopic.io.lines import HALF_WRITTEN, Skipped, read_lines
from commtopic.io.nesting import table_of_records
from commtopic.io.schema import LINE
from commtopic.progress import log

ARCHIVE_OWNER = "(archive owner)"

_START = re.compile(r"""\s*(window\.YTD\.|\{\s*["}]|\[\s*[\[{"\]])""")
_ARCHIVE_START = re.compile(r"\s*window\.YTD\.(\w+)\.part\d+\s*=")
_OBJECT_ON_A_LINE = re.compile(r'^\{\s*".*\}\s*,?$', re.MULTILINE)


def is_json(start: str, suffix: str) -> bool:
    """Whether a file that starts like this is JSON."""
    return suffix in (".json", ".jsonl", ".ndjson") or bool(_START.match(start))


def read_json(
    source: Source, text: IO[str], start: str, chosen: Iterable[str], skipped: Skipped
) -> pl.DataFrame:
    """A row for each record, with its line."""
    archive = _ARCHIVE_START.match(start)
    if archive and archive[1] not in ("tweet", "tweets"):
        raise CommtopicError(f"this part of an X archive holds {archive[1]}; give tweets.js")
    is_indented = "\n " in start and not _OBJECT_ON_A_LINE.search(start)
    is_document = archive or is_indented or re.match(r"\s*(\[|\{\s*\n)", start)
    offset = archive.end() if archive else 0
    values = document_values(text, offset, skipped) if is_document else _line_values(text, skipped)
    table = table_of_records(_records(values), chosen)
    return table.with_columns(screen_name=pl.lit(_archive_owner(source))) if archive else table


def _records(values: Iterable[tuple[int, Any]]) -> Iterator[Record]:
    for line, value in values:
        try:
            for record in unwrap(value):
                record[LINE] = line
                yield record
        except RecursionError:
            raise too_deep(line) from None


def _line_values(text: IO[str], skipped: Skipped) -> Iterator[tuple[int, Any]]:
    broken = None  # Whether a broken line is the last is known only at the next.
    for number, line in enumerate(read_lines(text), 1):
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
            raise too_deep(number) from None
    if broken:
        skipped.add(broken, HALF_WRITTEN)


def _decode(line: str) -> Any:
    try:
        return msgspec.json.decode(line)
    except ValueError:
        # Slower, but it takes what Python writes and Twitter sends: NaN, and half an emoji.
        return json.loads(line.rstrip().removesuffix(","))


def _archive_owner(source: Source) -> str:
    """An archive's tweets name no author. `account.js` beside them does."""
    account = source.beside("account.js")
    text = account.read_text(encoding="utf-8", errors="replace") if account.is_file() else ""
    if handle := re.search(r'"username"\s*:\s*"(\w+)"', text):
        return handle[1]
    log.warning("%s has no account.js beside it, so its author is %s", source, ARCHIVE_OWNER)
    return ARCHIVE_OWNER
