"""Read rows of cells: CSV with any separator, workbooks, and plain text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import IO, Any

import polars as pl
from python_calamine import CalamineWorkbook

from commtopic.errors import CommtopicError
from commtopic.posts.columns import as_column, batches, distinct_names, stack
from commtopic.posts.fields import loose, match_fields
from commtopic.posts.layouts import SENTIMENT140
from commtopic.posts.lines import HALF_WRITTEN, RECORD_LIMIT, Skipped, read_lines, too_long
from commtopic.posts.markup import decode_r_escapes
from commtopic.progress import log

Row = tuple[int, list[str]]  # The line on which it starts, and its cells.

_SEPARATORS = ",;\t|"
_ROWS_TO_HEADER = 30
_SENTIMENT140 = SENTIMENT140.split()
_SENTIMENT140_ROW = re.compile(r"[024],\d+,\w{3} \w{3} \d\d [\d:]{8} [A-Z]{3} \d{4},")


def read_delimited(
    text: IO[str], start: str, suffix: str, chosen: Mapping[str, str], skipped: Skipped
) -> pl.DataFrame:
    """A table if the file has a header, and otherwise a post for each line."""
    csv.field_size_limit(max(csv.field_size_limit(), RECORD_LIMIT))
    tops = {
        sep: list(islice(_split(io.StringIO(start), sep), _ROWS_TO_HEADER)) for sep in _SEPARATORS
    }
    separator = max(tops, key=lambda sep: max((_fit(row, chosen) for row in tops[sep]), default=()))
    top = tops[separator]
    has_header = any(_fit(row, chosen)[:2] >= (True, 2 if i else 1) for i, row in enumerate(top))
    is_table = suffix in (".csv", ".tsv") or all(len(row) > 1 for row in tops["\t"] if row)
    if not (is_table or chosen or (has_header and any(len(row) > 1 for row in top))):
        posts = (line.strip() for line in read_lines(text) if not line.isspace())
        return stack([as_column("text", batch).to_frame() for batch in batches(posts)])
    lines = read_lines(text)
    unquoted = separator == "\t" and _is_unquoted(start)
    return _table_of_rows(_csv_rows(lines, separator, unquoted, skipped), chosen, skipped)


def read_workbook(
    stream: IO[bytes], name: str, chosen: Mapping[str, str], skipped: Skipped
) -> pl.DataFrame:
    """The sheet that has posts, or all of them if several do."""
    book = CalamineWorkbook.from_filelike(stream)
    sheets = {
        title: [list(map(_cell_text, row)) for row in rows]
        for title in book.sheet_names
        if (rows := book.get_sheet_by_name(title).to_python(skip_empty_area=False))
    }
    fits = {
        title: max(_fit(row, chosen)[:2] for row in rows[:_ROWS_TO_HEADER])
        for title, rows in sheets.items()
    }
    best = [title for title in sheets if fits[title] == max(fits.values())]
    for title in [title for title in sheets if title not in best]:
        log.warning("%s: passed over the sheet %r", name, title)
    return stack([_table_of_rows(enumerate(sheets[title], 1), chosen, skipped) for title in best])


def _cell_text(cell: Any) -> str:
    """A workbook's numbers are all floats. A long one stays so, to show that it was rounded."""
    return str(int(cell) if isinstance(cell, float) and cell % 1 == 0 and cell < 1e15 else cell)


def _split(lines: Iterable[str], separator: str, **dialect: Any) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, **dialect)


def _is_unquoted(start: str) -> bool:
    """Tab-separated files are often written with no quoting, and a post may open with a quote."""
    lines = start.split("\n")[:-1]
    cells = (cell for line in lines for cell in line.split("\t") if cell.startswith('"'))
    same_width = len({line.count("\t") for line in lines if line}) == 1
    return (
        same_width
        and not any(re.fullmatch(r'"([^"]|"")*"', cell) for cell in islice(cells, 1))
        and ('""' not in start)
    )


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


def _fit(cells: Sequence[str], chosen: Mapping[str, str]) -> tuple[bool, int, int]:
    """How much a row looks like the header: it names the text, then more fields, then is wider."""
    if _SENTIMENT140_ROW.match(",".join(cells[:4])):
        cells = _SENTIMENT140
    names = tuple(cell for cell in cells if 0 < len(cell) < 100)
    spellings = set(map(loose, names))
    fields = {*match_fields(names), *(f for f, name in chosen.items() if loose(name) in spellings)}
    # A post may be the one word "tweet", but a header with no text is still a header.
    return "text" in fields, len(fields), sum(map(bool, cells))


def _table_of_rows(
    rows: Iterable[Row], chosen: Mapping[str, str], skipped: Skipped
) -> pl.DataFrame:
    filled = (row for row in rows if any(map(str.strip, row[1])))
    top = list(islice(filled, _ROWS_TO_HEADER))
    if not top:
        return pl.DataFrame()
    header, first = _find_header([cells for _, cells in top], chosen)
    for line, _ in top[: max(first - 1, 0)]:
        skipped.add(line, "above the header")
    names = distinct_names(header)
    tables = [pl.DataFrame(schema=dict.fromkeys(names, pl.String))]
    for batch in batches(_whole_rows(chain(top[first:], filled), header, skipped)):
        tables.append(pl.DataFrame(map(as_column, names, zip(*batch, strict=False))))
    table = stack(tables)
    nameless = [name for name, cell in zip(names, header, strict=True) if not cell.strip()]
    table = table.drop(name for name in nameless if (table[name].fill_null("") == "").all())
    return table.with_columns(map(decode_r_escapes, table))


def _find_header(top: list[list[str]], chosen: Mapping[str, str]) -> tuple[list[str], int]:
    """The column names, and the place of the first row below them."""
    for place, cells in enumerate(top):
        if _SENTIMENT140_ROW.match(",".join(cells[:4])):
            # It comes with no header, so any that it has was made up since.
            return _SENTIMENT140 + [""] * (len(cells) - len(_SENTIMENT140)), place
    widest = max(sum(map(bool, cells)) for cells in top)
    fits = [_fit(cells, chosen) for cells in top]
    # With no name to go by, the header is the first row that is not a short title.
    place = max(range(len(top)), key=lambda i: (*fits[i][:2], fits[i][2] * 2 > widest))
    header, below = top[place], top[place + 1 :]
    # R's write.table gives its row names no heading.
    has_row_names = below and all(
        len(r) == len(header) + 1 and r[0].isdigit() and r[-1] for r in below
    )
    return (
        [""] if has_row_names and len(header) > 1 and below[0][0] == "1" else []
    ) + header, place + 1


def _whole_rows(rows: Iterable[Row], header: list[str], skipped: Skipped) -> Iterator[list[str]]:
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
            yield cells + [""] * (width - len(cells))
