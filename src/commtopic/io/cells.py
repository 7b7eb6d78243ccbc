"""Read a field from the columns that hold it, as the kind of value that it is."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import TypeVar

import polars as pl

from commtopic.io.columns import as_column, as_strings
from commtopic.io.ids import exact_ids
from commtopic.io.nesting import names_in, parse_cell

MISSING = ["", "-", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "None", "NULL", "null"]
# Bluesky gives this handle to every account whose own cannot be verified.
MISSING += ["handle.invalid"]

_FLAGS = dict.fromkeys(["true", "t", "yes", "1", "1.0", "retweet", "retweeted", "repost"], True)
_FLAGS |= dict.fromkeys(["false", "f", "no", "0", "0.0", "original", "quote", "reply"], False)
_NAMES = pl.List(pl.String)

Strings = TypeVar("Strings", pl.Series, pl.Expr)


class FieldReader:
    """The fields of a table. One that the table lacks reads as all null."""

    def __init__(self, table: pl.DataFrame, matched: Mapping[str, list[str]]) -> None:
        self._table = table
        self._matched = matched
        self._nothing = pl.Series(dtype=pl.String).extend_constant(None, len(table))

    def has(self, field: str) -> bool:
        return field in self._matched

    def same(self, field: str, other: str) -> bool:
        return self._matched.get(field) == self._matched.get(other)

    def cells(self, field: str) -> pl.Series:
        """The field as trimmed text, null where missing."""
        return self._first_of(map(_present, self._columns(field)))

    def text(self, verbatim: bool) -> pl.Series:
        if verbatim:
            return as_strings(self._columns("text")[0])
        return self.cells("text").str.normalize("NFC")

    def ids(self, field: str) -> pl.Series:
        return self._first_of(exact_ids(_present(column)) for column in self._columns(field))

    def id_lists(self, field: str) -> pl.Series:
        """Lists of numeric ids, which a sheet spells out."""
        return self._first_of(
            column if column.dtype == _NAMES else _digits(column) for column in self._columns(field)
        )

    def account_ids(self, field: str) -> pl.Series:
        """In lower case, as some tables put a handle here."""
        return self.ids(field).str.to_lowercase()

    def times(self, field: str) -> pl.Series:
        """The field as it is if it has a type of time already, and otherwise as text."""
        columns = self._columns(field)
        typed = len(columns) == 1 and columns[0].dtype in (pl.Datetime, pl.Date)
        return columns[0] if typed else self.cells(field)

    def flag(self, field: str) -> pl.Series:
        if not self.has(field):
            return self._nothing.cast(pl.Null).cast(pl.Boolean)
        return self.name(field).replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)

    def name(self, field: str) -> pl.Series:
        """A handle or a keyword, in lower case. Of a list of them, the first."""
        return self._first_of(map(_name, self._columns(field)))

    def names(self, field: str) -> pl.Series:
        """Lists of handles or tags, in lower case with no sign."""
        if not self.has(field):
            return self._nothing.cast(pl.Null).cast(_NAMES)
        return self._first_of(map(_names, self._columns(field)))

    def any_filled(self, fields: Iterable[str]) -> pl.Expr:
        return pl.lit(self._first_of(self.cells(f) for f in fields if self.has(f)).is_not_null())

    def _columns(self, field: str) -> list[pl.Series]:
        return [self._table[name] for name in self._matched.get(field, [])]

    def _first_of(self, columns: Iterable[pl.Series]) -> pl.Series:
        columns = list(columns) or [self._nothing]
        return reduce(lambda first, second: first.zip_with(first.is_not_null(), second), columns)


def _present(column: pl.Series) -> pl.Series:
    cells = as_strings(column).str.strip_chars()
    return cells.set(cells.is_in(MISSING), None)


def _digits(column: pl.Series) -> pl.Series:
    cells = _present(column)
    return cells.set(cells == "[]", None).str.extract_all(r"\d+")


def _name(column: pl.Series) -> pl.Series:
    cells = _present(column) if column.dtype != _NAMES else None
    if cells is None or cells.str.contains(r"""^\[(\]|[{'"])""").any():
        return _names(column).list.first()
    # A column of numbered accounts turns to floats when one of them is missing.
    return _folded(cells.str.replace(r"^(\d+)\.0$", "$1"))


def _names(column: pl.Series) -> pl.Series:
    if column.dtype != _NAMES:
        cells = _present(column).to_list()
        parsed = {cell: _parse_names(cell) for cell in set(cells)}
        column = as_column("", [parsed[cell] for cell in cells])
        if column.dtype != _NAMES:
            return pl.Series(dtype=_NAMES).extend_constant(None, len(cells))
    return column.list.eval(_folded(pl.element().filter(pl.element() != "NA")))


def _folded(names: Strings) -> Strings:
    return names.str.normalize("NFKC").str.strip_chars("@# ").str.to_lowercase()


def _parse_names(cell: str | None) -> list[str] | None:
    """Null for a count or a flag, such as a column of how many hashtags a post has."""
    if cell is None or cell.replace(".", "").isdigit() or cell.lower() in ("true", "false"):
        return None
    # NumPy prints a list with no commas, which Python would read as one long name.
    return names_in(parse_cell(cell) if "{" in cell or '"' in cell else cell)
