"""Files of rows and cells: CSV with any separator, workbooks, and plain text."""

import csv
import io
import re
import threading
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import polars as pl
from python_calamine import CalamineWorkbook

from commtopic.errors import CommtopicError
from commtopic.io.columns import as_column, batches, stack, unique_names
from commtopic.io.files import HALF_WRITTEN, MAX_RECORD_CHARS, SkippedLines, read_lines, too_long
from commtopic.io.markup import decode_r_escapes
from commtopic.io.schema import SENTIMENT140, Note, match_fields, normalise_name
from commtopic.progress import log

Row = tuple[int, list[str]]  # The line on which it starts, and its cells.

_SEPARATORS = ",;\t|"
_TOP_ROWS = 30  # The header is among these.
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_VALUE = re.compile(r"\W?x?\d{9}\S*|(https?|at)://\S+|.{0,20}\d:\d\d.{0,15}|\d+[/.-]\d+[/.-]\d+")
_MAX_NAME_WORDS = 5
_CSV_LIMIT_LOCK = threading.Lock()
_SENTIMENT140_DATE = re.compile(r"\w{3} \w{3} \d\d [\d:]{8} [A-Z]{3} \d{4}")


class _HeaderScore(NamedTuple):
    """How much a row looks like a header. Scores compare as tuples, and the highest wins."""

    has_text: bool = False
    fields: int = 0
    width: int = 0


@contextmanager
def _long_csv_fields() -> Iterator[None]:
    """Raise the `csv` module's limit on a cell, which is process-wide, and then restore it."""
    with _CSV_LIMIT_LOCK:
        previous = csv.field_size_limit(MAX_RECORD_CHARS)
        try:
            yield
        finally:
            csv.field_size_limit(previous)


@_long_csv_fields()
def read_delimited(
    text: IO[str], start: str, suffix: str, overrides: Mapping[str, str], skipped: SkippedLines
) -> pl.DataFrame:
    """A table if the file has a header, and otherwise a post for each line."""
    tops = {sep: list(islice(_split(io.StringIO(start), sep), _TOP_ROWS)) for sep in _SEPARATORS}
    scores = {
        sep: max((_header_score(row, overrides) for row in tops[sep]), default=_HeaderScore())
        for sep in tops
    }
    separator = max(tops, key=lambda sep: (*scores[sep][:2], *_regularity(tops[sep]), sep != ","))
    best = scores[separator]
    has_header = best.has_text and best.fields > 1
    is_named_table = suffix in (".csv", ".tsv") and not _is_prose(start, tops[separator], separator)
    if not (is_named_table or overrides or has_header or _is_table(tops, separator)):
        posts = (line.strip() for line in read_lines(text, skipped) if not line.isspace())
        return stack(as_column("text", batch).to_frame() for batch in batches(posts))
    if best.fields < 2 and best.width < 2 and not set(_SEPARATORS) & set(start.split("\n")[0]):
        separator = "\x1f"  # With one column, every comma is part of a post.
    unquoted = separator == "\t" and _is_unquoted(start)
    rows = _csv_rows(read_lines(text, skipped), separator, unquoted, skipped)
    return _table_of_rows(rows, overrides, skipped)


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows have the commonest width of two or more cells, and that width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _is_prose(start: str, rows: list[list[str]], separator: str) -> bool:
    """Whether there is no header, and the separator is only punctuation, with a space after it."""
    has_no_header = all(not _header_score(row, {}).width for row in rows[:1])
    is_split = any(len(row) > 1 for row in rows)
    is_spaced = start.count(f"{separator} ") > 0.8 * start.count(separator)
    return has_no_header and is_split and is_spaced and not _has_values(rows)


def _has_values(rows: list[list[str]]) -> bool:
    """Whether each row below the first has an id, a link or a date in a cell of its own."""
    return len(rows) > 2 and all(row[1:] and any(map(_VALUE.fullmatch, row)) for row in rows[1:])


def _is_table(tops: Mapping[str, list[list[str]]], separator: str) -> bool:
    """Whether the rows have tabs, or one width and a header or ids. Prose has commas too."""
    rows = [row for row in tops["\t"] if row]
    if rows and min(map(len, rows)) > 1:
        return True
    rows = [row for row in tops[separator] if row]
    is_regular = len(set(map(len, rows))) == 1
    return is_regular and (_header_score(rows[0], {}).has_text or _has_values(rows))


def read_workbook(
    stream: IO[bytes], name: str, overrides: Mapping[str, str], skipped: SkippedLines
) -> pl.DataFrame:
    """The sheet that has posts, or all of them if several do."""
    book = CalamineWorkbook.from_filelike(stream)
    sheets = {title: rows for title in book.sheet_names if (rows := _sheet_rows(book, title))}
    scores = {
        title: max(_header_score(row, overrides)[:2] for row in rows[:_TOP_ROWS])
        for title, rows in sheets.items()
    }
    best = [title for title in sheets if scores[title] == max(scores.values())]
    for title in [title for title in sheets if title not in best]:
        log.warning("%s: passed over the sheet %r", name, title)
    return stack(
        [_table_of_rows(enumerate(sheets[title], 1), overrides, skipped) for title in best]
    )


def workbook_rows(stream: IO[bytes], name: str, names: Collection[str]) -> list[Row]:
    """The rows of the first sheet whose header has the most of `names`."""
    book = CalamineWorkbook.from_filelike(stream)
    sheets = {title: rows for title in book.sheet_names if (rows := _sheet_rows(book, title))}
    best = max(sheets, key=lambda title: max(_count_names(sheets[title], names)), default="")
    for title in [title for title in sheets if title != best]:
        log.warning("%s: passed over the sheet %r", name, title)
    return list(enumerate(sheets.get(best, []), 1))


@_long_csv_fields()
def delimited_rows(text: IO[str], names: Collection[str], skipped: SkippedLines) -> list[Row]:
    """The rows, split by the separator that shows the most of `names`, or splits the most rows."""
    lines = list(read_lines(text, skipped))

    def score(separator: str) -> tuple[int, int, bool]:
        rows = list(_split(lines, separator))
        named = max(_count_names(rows, names), default=0)
        return named, sum(len(row) > 1 for row in rows), separator != ","

    separator = max(_SEPARATORS, key=score)
    unquoted = separator == "\t" and _is_unquoted("".join(lines))
    return list(_csv_rows(lines, separator, unquoted, skipped))


def sheet_of(rows: list[Row], names: Collection[str], skipped: SkippedLines) -> pl.DataFrame:
    """The rows below the header, all as wide as the widest. See `read_sheet`."""
    rows = [row for row in rows if any(map(str.strip, row[1]))]
    width = max((i for _, cells in rows for i, cell in enumerate(cells, 1) if cell), default=0)
    table = [(cells + [""] * width)[:width] for _, cells in rows]
    counts = _count_names(table, names)
    header = list(map(str, range(width)))
    if any(counts):
        first = counts.index(max(counts))
        for line, _ in rows[:first]:
            skipped.add(line, "above the header")
        exact = {normalise_name(name): name for name in names}
        header = unique_names(exact.get(normalise_name(cell), cell) for cell in table[first])
        table = table[first + 1 :]
    return pl.DataFrame(
        as_column(name, [cells[i] for cells in table]).cast(pl.String)
        for i, name in enumerate(header)
    )


def _count_names(rows: list[list[str]], names: Collection[str]) -> list[int]:
    wanted = set(map(normalise_name, names))
    return [len(wanted.intersection(map(normalise_name, cells))) for cells in rows[:_TOP_ROWS]]


def _sheet_rows(book: CalamineWorkbook, title: str) -> list[list[str]]:
    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
    return [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]


def _cell_text(cell: Any) -> str:
    """A cell as text. A long whole number stays a float, to show that it was rounded."""
    return str(int(cell) if isinstance(cell, float) and cell % 1 == 0 and cell < 1e15 else cell)


def _split(lines: Iterable[str], separator: str, **dialect: Any) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, **dialect)


def _is_unquoted(start: str) -> bool:
    """Tab-separated files are often written with no quoting, and a post may open with a quote."""
    rows = [line.split("\t") for line in start.split("\n")[:-1] if line]
    with_quotes = (cell for row in rows for cell in row if '"' in cell)
    return len(set(map(len, rows))) == 1 and not all(map(_QUOTED.fullmatch, with_quotes))


def _csv_rows(
    lines: Iterable[str], separator: str, unquoted: bool, skipped: SkippedLines
) -> Iterator[Row]:
    row_lines: list[str] = []

    def tracked_lines() -> Iterator[str]:
        for line in lines:
            row_lines.append(line)
            yield line

    quoting = csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL
    reader = _split(tracked_lines(), separator, strict=True, quoting=quoting)
    while True:
        line = reader.line_num + 1
        row_lines.clear()
        try:
            yield line, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            is_one_line = len(row_lines) == 1
            if "field limit" in str(error):
                raise too_long(line) from None
            if "end of data" in str(error) and (is_one_line or row_lines[-1][-1] != "\n"):
                skipped.add(line, HALF_WRITTEN)
            elif is_one_line and (cells := _loosely_quoted(row_lines[0], separator)):
                yield line, cells
            else:
                raise CommtopicError(
                    f"the row at line {line:,} has a stray or unclosed quotation mark; mend it"
                ) from None


def _loosely_quoted(line: str, separator: str) -> list[str] | None:
    """The cells of a line whose writer quoted them, but did not double the quotes within."""
    end = re.escape(separator)
    cells = re.findall(rf'"(.*?)"{end}|([^{end}]*){end}', line.rstrip("\n") + separator)
    if any(bare.startswith('"') for _, bare in cells):
        return None
    return [quoted.replace('\\"', '"') or bare for quoted, bare in cells]


def _table_of_rows(
    rows: Iterable[Row], overrides: Mapping[str, str], skipped: SkippedLines
) -> pl.DataFrame:
    filled = (row for row in rows if any(map(str.strip, row[1])))
    top = list(islice(filled, _TOP_ROWS))
    if not top:
        return pl.DataFrame()
    header, first = _find_header([cells for _, cells in top], overrides)
    for line, cells in top[:first]:
        if cells is not header:
            skipped.add(line, "above the header")
    names = unique_names(header)

    def table_of(batch: list[Row]) -> pl.DataFrame:
        lines, cells = zip(*batch, strict=True)
        columns = map(decode_r_escapes, map(as_column, names, zip(*cells, strict=False)))
        return pl.DataFrame([*columns, pl.Series(Note.LINE, lines)])

    table = stack(
        map(table_of, batches(_complete_rows(chain(top[first:], filled), header, skipped)))
    )
    nameless = [name for name, cell in zip(names, header, strict=True) if not cell.strip()]
    return table.drop(name for name in nameless if len(table) and (table[name] == "").all())


def _complete_rows(rows: Iterable[Row], header: list[str], skipped: SkippedLines) -> Iterator[Row]:
    """The rows that have a cell for each name in the header."""
    width = len(header)
    named = max(index for index, name in enumerate(header, 1) if name.strip())
    for line, cells in rows:
        if len(cells) < named or any(cells[width:]):
            more_or_fewer = "fewer" if len(cells) < named else "more"
            skipped.add(line, f"{more_or_fewer} cells than the header's {width}")
        elif cells == header and width > 1:
            skipped.add(line, "the header again")
        elif width > 1 and normalise_name(cells[0][:12]) == "total" and not all(cells):
            skipped.add(line, "a row of totals")
        else:
            yield line, cells + [""] * (width - len(cells))


def _header_score(cells: Sequence[str], overrides: Mapping[str, str]) -> _HeaderScore:
    """Score a row by the fields that its cells would name."""
    if _is_sentiment140(cells):
        cells = SENTIMENT140.split()
    names = tuple(cell for cell in cells if 0 < len(cell) < 100)
    normalised = set(map(normalise_name, names))
    fields = {
        *match_fields(names),
        *(f for f, name in overrides.items() if normalise_name(name) in normalised),
    }
    # A post's own cells can read as names too: its type may be "tweet".
    is_prose = not fields and any(len(cell.split()) > _MAX_NAME_WORDS for cell in cells)
    if is_prose or (len(fields) < 3 and any(map(_VALUE.fullmatch, cells))):
        return _HeaderScore()
    return _HeaderScore("text" in fields, len(fields), sum(map(bool, cells)))


def _find_header(top: list[list[str]], overrides: Mapping[str, str]) -> tuple[list[str], int]:
    """The column names, and the index of the first row of posts. Unnamed columns are numbered."""
    scores = [_header_score(cells, overrides) for cells in top]
    headless = [index for index, cells in enumerate(top) if _is_sentiment140(cells)]
    if headless and headless[0] <= max(range(len(top)), key=scores.__getitem__):
        # Sentiment140 is published with no header, so ignore one that names fewer fields.
        names = SENTIMENT140.split()
        return names + [""] * (len(top[headless[0]]) - len(names)), headless[0]
    # Prefer a wide row, as a title such as "Tweets" can also look like a column's name.
    widths = [sum(map(bool, cells)) for cells in top]
    is_wide = [width * 2 > max(widths) for width in widths]
    index = max(range(len(top)), key=lambda i: (*scores[i][:2], is_wide[i]))
    if not scores[index].width:
        return [f"column_{number}" for number in range(1, len(top[index]) + 1)], index
    return top[index], index + 1


def _is_sentiment140(cells: Sequence[str]) -> bool:
    return len(cells) >= 6 and bool(_SENTIMENT140_DATE.fullmatch(cells[2].strip()))
