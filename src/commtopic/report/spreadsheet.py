"""CSV files that are safe to open in a spreadsheet."""

import json
from pathlib import Path

import polars as pl

from commtopic.arrays import slices

# A spreadsheet runs a cell that starts like this; where it splits at ";", so may a part of one.
_FORMULA = r"(^\s*|[;\t]\s*)([=+\-@＝＋－＠])"
_CONTROLS = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"
_BATCH = 20_000


def write_csv(table: pl.DataFrame, path: Path) -> None:
    """Write a table with lists joined, and an apostrophe before anything like a formula."""
    names = _defused(pl.Series(table.columns))
    with path.open("wb") as file:
        for part in slices(len(table), _BATCH):
            cells = [_cells(c).alias(name) for c, name in zip(table[part], names, strict=True)]
            # Without the byte order mark, Excel does not read the file as UTF-8.
            is_first = part.start == 0
            pl.DataFrame(cells).write_csv(file, include_bom=is_first, include_header=is_first)


def _cells(column: pl.Series) -> pl.Series:
    kind = column.dtype
    if kind.is_numeric() or kind in (pl.Boolean, pl.Date, pl.Datetime):
        return column
    if kind == pl.List(pl.String):
        return _defused(column.list.join(", "))
    if kind in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return _defused(column.cast(pl.String))
    as_json = [None if v is None else json.dumps(v, default=str) for v in column.to_list()]
    return _defused(pl.Series(as_json, dtype=pl.String))


def _defused(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all(_CONTROLS, "\ufffd").str.replace_all(_FORMULA, "${1}'${2}")
