"""Read rows of cells: CSV with any separator, workbooks, and plain text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import IO, Any

import polars as pl
from python_calamine import CalamineWorkbook

from commtopic.errors import CommtopicError
from commtopic.io.columns import as_column, batches, distinct_names, stack
from commtopic.io.fields import loose
from commtopic.io.headers import Fit, find_header, fit
from commtopic.io.limits import RECORD_LIMIT, too_long
from commtopic.io.lines import HALF_WRITTEN, Skipped, read_lines
from commtopic.io.markup import decode_r_escapes
from commtopic.io.schema import LINE
from commtopic.progress import log

Row = tuple[int, list[str]]  # The line on which it starts, and its cells.

_SEPARATORS = ",;\t|"
_TOP_ROWS = 30  # The header is among these.
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


def read_delimited(
    text: IO[str], start: str, suffix: str, chosen: Mapping[str, str], skipped: Skipped
) -> pl.DataFrame:
    """A table if the file has a header, and otherwise a post for each line."""
    csv.field_size_limit(max(csv.field_size_limit(), RECORD_LIMIT))
    tops = {sep: list(islice(_split(io.StringIO(start), sep), _TOP_ROWS)) for sep in _SEPARATORS}
    fits = {sep: max((fit(row, chosen) for row in tops[sep]), default=Fit()) for sep in tops}
    separator = max(fits, key=fits.__getitem__)
    has_header = fits[separator].has_text and fits[separator].fields > 1
    if not (suffix in (".csv", ".tsv") or chosen or has_header or _is_table(tops, separator)):
        posts = (line.strip() for line in read_lines(text) if not line.isspace())
        return stack(as_column("text", batch).to_frame() for batch in batches(posts))
    if fits[separator].has_text and fits[separator].width == 1 and "," not in start.split("\n")[0]:
        separator = "\x1f"  # With one column, every comma is part of a post.
    unquoted = separator == "\t" and _is_unquoted(start)
    rows = _csv_rows(read_lines(text), separator, unquoted, skipped)
    return _table_of_rows(rows, chosen, skipped)


def _is_table(tops: Mapping[str, list[list[str]]], separator: str) -> bool:
    """Rows of one width, parted by tabs or under a name for the text. Prose has commas too."""
    rows = [row for row in tops["\t"] if row]
    if rows and min(map(len, rows)) > 1:
        return True
    rows = [row for row in tops[separator] if row]
    return len(set(map(len, rows))) == 1 and fit(rows[0], {}).has_text


def read_workbook(
    stream: IO[bytes], name: str, chosen: Mapping[str, str], skipped: Skipped
) -> pl.DataFrame:
    """The sheet that has posts, or all of them if several do."""
    book = CalamineWorkbook.from_filelike(stream)
    sheets = {title: rows for title in book.sheet_names if (rows := _sheet_rows(book, title))}
    fits = {
        title: max(fit(row, chosen)[:2] for row in rows[:_TOP_ROWS])
        for title, rows in sheets.items()
    }
    best = [title for title in sheets if fits[title] == max(fits.values())]
    for title in [title for title in sheets if title not in best]:
        log.warning("%s: passed over the sheet %r", name, title)
    return stack([_table_of_rows(enumerate(sheets[title], 1), chosen, skipped) for title in best])


def _sheet_rows(book: CalamineWorkbook, title: str) -> list[list[str]]:
    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
    return [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]


def _cell_text(cell: Any) -> str:
    """A workbook's numbers are all floats. A long one stays so, to show that it was rounded."""
    return str(int(cell) if isinstance(cell, float) and cell % 1 == 0 and cell < 1e15 else cell)


def _split(lines: Iterable[str], separator: str, **dialect: Any) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, **dialect)


def _is_unquoted(start: str) -> bool:
    """Tab-separated files are often written with no quoting, and a post may open with a quote."""
    rows = [line.split("\t") for line in start.split("\n")[:-1] if line]
    with_quotes = (cell for row in rows for cell in row if '"' in cell)
    return len(set(map(len, rows))) == 1 and not all(map(_QUOTED.fullmatch, with_quotes))


def _csv_rows(
    lines: Iterable[str], separator: str, unquoted: bool, skipped: Skipped
) -> Iterator[Row]:
    last_line = ""

    def remembered() -> Iterator[str]:
        nonlocal last_line
        for last_line in lines:  # noqa: UP028
            yield last_line

    quoting = csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL
    reader, line = _split(remembered(), separator, strict=True, quoting=quoting), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise too_long(line) from None
        if "end of data" not in str(error) or (last_line[-1] == "\n" and reader.line_num > line):
            raise CommtopicError(
                f"the row at line {line:,} has a stray or unclosed quotation mark; mend it there"
            ) from None
        skipped.add(line, HALF_WRITTEN)


def _table_of_rows(
    rows: Iterable[Row], chosen: Mapping[str, str], skipped: Skipped
) -> pl.DataFrame:
    filled = (row for row in rows if any(map(str.strip, row[1])))
    top = list(islice(filled, _TOP_ROWS))
    if not top:
        return pl.DataFrame()
    header, first = find_header([cells for _, cells in top], chosen)
    for line, _ in top[: max(first - 1, 0)]:
        skipped.add(line, "above the header")
    names = distinct_names(header)

    def table_of(batch: list[Row]) -> pl.DataFrame:
        lines, cells = zip(*batch, strict=True)
        columns = map(decode_r_escapes, map(as_column, names, zip(*cells, strict=False)))
        return pl.DataFrame([*columns, pl.Series(LINE, lines)])

    table = stack(map(table_of, batches(_whole_rows(chain(top[first:], filled), header, skipped))))
    nameless = [name for name, cell in zip(names, header, strict=True) if not cell.strip()]
    return table.drop(name for name in nameless if len(table) and (table[name] == "").all())


def _whole_rows(rows: Iterable[Row], header: list[str], skipped: Skipped) -> Iterator[Row]:
    """The rows that have a cell for each name in the header."""
    width = len(header)
    named = max(place for place, name in enumerate(header, 1) if name.strip())
    for line, cells in rows:
        if len(cells) < named or any(cells[width:]):
            more_or_fewer = "fewer" if len(cells) < named else "more"
            skipped.add(line, f"{more_or_fewer} cells than the header's {width}")
        elif cells == header and width > 1:
            skipped.add(line, "the header again")
        elif width > 1 and loose(cells[0][:12]) == "total" and not all(cells):
            skipped.add(line, "a row of totals")
        else:
            yield line, cells + [""] * (width - len(cells))
