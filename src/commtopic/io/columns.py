"""Typed polars columns, from Python values of any kind and from cells of text."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from functools import reduce
from itertools import islice
from typing import Any, TypeVar

import polars as pl

from commtopic.errors import CommtopicError
from commtopic.execution.memory import spilled
from commtopic.io.markup import ELLIPSIS, URL, account_in_link, id_in_link, normalised
from commtopic.io.schema import id_as_number
from commtopic.progress import log

Item = TypeVar("Item")

# Far above any real table of posts, so that a wrong file is refused quickly.
MAX_TEXT_CHARS = 1_000_000
MAX_COLUMNS = 2_000

# Rows become columns a batch at a time, so that few Python objects are alive at once.
_BATCH_ROWS = 5_000

MISSING = ["", "-", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "None", "NULL", "null"]
# Bluesky gives this handle to every account whose own cannot be verified.
MISSING += ["handle.invalid"]

_UNLESS_MISSING = pl.when(~pl.first().is_in(MISSING)).then(pl.first())

_FLAGS = dict.fromkeys(["true", "t", "yes", "1", "1.0", "retweet", "retweeted", "repost"], True)
_FLAGS |= dict.fromkeys(["reposted", "rt"], True)
_FLAGS |= dict.fromkeys(["false", "f", "no", "0", "0.0", "original", "quote", "reply"], False)
_LONG_TEXT = 200  # In characters. Only the oldest API cut a text shorter than this.
_STRING_LIST = pl.List(pl.String)
_MARKED_ID = r"""^(?:x|'|=?")(\d+)["']?$|^(?i:[a-z_ ]*id\W*_?|tag:search\S*:)(\d{15,})$"""
_NAME_KEYS = ("screen_name", "username", "tag", "text", "name")
MASTODON_SERVER = r"^(?:https?://|tag:)([^/,]+)"


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """The items, some thousands at a time."""
    remaining = iter(items)
    while batch := list(islice(remaining, _BATCH_ROWS)):
        yield batch


def as_column(name: str, values: Sequence[Any]) -> pl.Series:
    """A column of the values' own type if they have just one, and otherwise of their text."""
    kinds = set(map(type, values)) - {type(None)}
    try:
        if not kinds or (len(kinds) == 1 and kinds <= {str, int, float, bool, date}):
            return pl.Series(name, values, pl.Int64 if int in kinds else None)
        if all(kind.__name__ in ("list", "ndarray") for kind in kinds):
            import pyarrow as pa  # Many times quicker than polars at this, and slow to import.

            return pl.Series(name, pa.array(values, pa.list_(pa.string())))
    except (TypeError, ValueError, OverflowError):
        pass  # A huge integer, a lone surrogate or a list of records: all can be held as text.
    texts = [_as_text(value) for value in values]
    encodable = [text and text.encode(errors="replace").decode() for text in texts]
    if damaged := sum(text != repaired for text, repaired in zip(texts, encodable, strict=True)):
        log.warning("%d values of %r have broken characters, which now read '?'", damaged, name)
    return pl.Series(name, encodable, pl.String)


def _as_text(value: Any) -> str | None:
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None or (isinstance(value, float | datetime) and value != value):
        return None
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, dict | list | tuple):
        try:
            return json.dumps(value, default=_as_text, skipkeys=True)
        except (ValueError, RecursionError):
            return None  # A circular reference.
    return str(value)


def from_pandas(table: Any) -> pl.DataFrame:
    """A pandas table, whatever its columns hold."""
    columns = (column for _, column in table.items())
    return pl.DataFrame(map(_from_pandas, unique_names(table.columns), columns))


def _from_pandas(name: str, column: Any) -> pl.Series:
    if column.dtype != object:
        try:
            return pl.Series(name, column)
        except (TypeError, ValueError, NotImplementedError, pl.exceptions.PolarsError):
            column = column.astype(object)  # Periods, intervals and the like become text.
    return as_column(name, column.where(column.notna(), None).tolist())


def stack(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Concatenate tables, on disk if they are large. A column whose type differs becomes text."""
    tables = spilled(parts)
    kinds: dict[str, set[pl.DataType]] = {}
    for table in tables:
        for name, kind in table.schema.items():
            kinds.setdefault(name, set()).update({kind} - {pl.Null()})
    mixed = [n for n, ks in kinds.items() if len(ks) > 1 and not all(k.is_numeric() for k in ks)]
    aligned = [
        table.with_columns(as_strings(table[name]) for name in mixed if name in table)
        for table in tables
    ]
    return pl.concat(aligned, how="diagonal_relaxed") if aligned else pl.DataFrame()


def nulls(length: int, dtype: pl.DataType) -> pl.Series:
    """A column with no values."""
    return pl.Series([None], dtype=dtype).new_from_index(0, length)


def as_strings(column: pl.Series) -> pl.Series:
    """Any column as text."""
    if isinstance(column.dtype, pl.BaseExtension):
        column = column.ext.storage()
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(column.name, map(_as_text, column.to_list()), pl.String)
    return (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)


def unique_names(names: Iterable[object]) -> list[str]:
    """Make column names unique, and give blank ones a name."""
    taken: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        check_column_count(number)
        unique = str(name).strip() or f"column_{number}"
        while unique in taken:
            unique += f"_{number}"
        taken[unique] = None
    return list(taken)


def check_column_count(count: int) -> None:
    if count > MAX_COLUMNS:
        raise CommtopicError(
            f"the limit is {MAX_COLUMNS:,} columns or keys; keep only those needed"
        )


def check_text_lengths(texts: pl.Series) -> None:
    if len(rows := (texts.str.len_chars() > MAX_TEXT_CHARS).arg_true()):
        raise CommtopicError(
            f"post {rows[0] + 1:,} is over the limit of {MAX_TEXT_CHARS:,} characters; "
            "cut or remove it"
        )


def infer_numbers(column: pl.Series) -> pl.Series:
    """A text column as numbers if all its cells are numbers or missing, and otherwise as text."""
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


class FieldReader:
    """Reads each field from the columns matched to it. A field that has none is all null."""

    def __init__(self, table: pl.DataFrame, matched: Mapping[str, list[str]]) -> None:
        self._table = table
        self.matched = matched
        self._ids: dict[tuple[str, ...], pl.Series] = {}

    def has(self, field: str) -> bool:
        return field in self.matched

    def cells(self, field: str) -> pl.Series:
        """The field as trimmed text, null where missing."""
        return self._coalesce(map(trimmed, self._columns(field)))

    def text(self, verbatim: bool) -> pl.Series:
        """The posts' text: trimmed and NFC-normalised, unless it is to be kept `verbatim`."""
        if verbatim:
            return as_strings(self._columns("text")[0])
        text = self.cells("text")
        if len(columns := self._columns("text")) > 1:
            text = _uncut(text, trimmed(columns[-1]))
        return _applied(normalised(pl.first(), "NFC"), text)

    def ids(self, field: str) -> pl.Series:
        if (key := (field, *self.matched.get(field, []))) not in self._ids:
            self._ids[key] = self._coalesce(map(exact_ids, map(trimmed, self._columns(field))))
        return self._ids[key]

    def dating_ids(self, field: str) -> pl.Series:
        """The ids with the rounded ones, which still hold a day."""
        ids = self.ids(field)
        return ids.fill_null(self.cells(field)) if ids.has_nulls() else ids

    def id_lists(self, field: str) -> pl.Series:
        """Lists of numeric ids, from a list column or from cells such as `["11", "20"]`."""
        return self._coalesce(
            column if column.dtype == _STRING_LIST else _digits(column)
            for column in self._columns(field)
        )

    def account_ids(self, field: str) -> pl.Series:
        """Ids in lower case, as some tables put a handle here."""
        return self.ids(field).str.to_lowercase() if self.has(field) else self.ids(field)

    def times(self, field: str) -> pl.Series:
        """The field as it is if it has a type of time already, and otherwise as text."""
        columns = self._columns(field)
        typed = len(columns) == 1 and columns[0].dtype in (pl.Datetime, pl.Date)
        return columns[0] if typed else self.cells(field)

    def flag(self, field: str) -> pl.Series:
        if not self.has(field):
            return nulls(len(self._table), pl.Boolean())
        return self.name(field).replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)

    def name(self, field: str) -> pl.Series:
        """A handle or a keyword, in lower case. Of a list of them, the first."""
        return self._coalesce(map(_name, self._columns(field)))

    def names(self, field: str) -> pl.Series:
        """Lists of handles or tags, in lower case and without `@` or `#`."""
        if not self.has(field):
            return nulls(len(self._table), _STRING_LIST)
        return self._coalesce(map(_names, self._columns(field)))

    def any_filled(self, fields: Iterable[str]) -> pl.Expr:
        """Whether each row has a value in any of these fields."""
        return pl.lit(self._coalesce(self.cells(f) for f in fields if self.has(f)).is_not_null())

    def _columns(self, field: str) -> list[pl.Series]:
        columns = [self._table[name] for name in self.matched.get(field, [])]
        return (
            list(map(_without_zeros, columns)) if field.endswith(("_of_id", "_to_id")) else columns
        )

    def _coalesce(self, columns: Iterable[pl.Series]) -> pl.Series:
        columns = list(columns) or [nulls(len(self._table), pl.String())]
        return reduce(lambda first, second: first.zip_with(first.is_not_null(), second), columns)


def trimmed(column: pl.Series) -> pl.Series:
    """The cells as text without surrounding space, and null where they are missing."""
    return _applied(_UNLESS_MISSING, as_strings(column).str.strip_chars())


def _applied(expression: pl.Expr, column: pl.Series) -> pl.Series:
    """An expression of `pl.first()`, evaluated on this column."""
    return column.to_frame().select(expression).to_series()


def _uncut(text: pl.Series, other: pl.Series) -> pl.Series:
    """Some scrapers cut `fullText`, and keep the whole of a long post in `text`."""
    is_longer = other.str.len_bytes() > text.str.len_bytes().clip(_LONG_TEXT)
    if not is_longer.any():
        return text
    stem = pl.lit(text).str.replace(rf"{ELLIPSIS}?\s*{URL}$|…$", "")
    is_cut = (stem.str.len_chars() > _LONG_TEXT) & pl.lit(other).str.starts_with(stem)
    is_longer &= ~other.str.contains(rf"…\s*{URL}$")
    return pl.select(pl.when(is_cut & is_longer).then(other).otherwise(text)).to_series()


def _without_zeros(ids: pl.Series) -> pl.Series:
    """Null for the 0 or -1 that some tools write, among long ids, where a post has no parent."""
    cells = trimmed(ids)
    if cells.has_nulls() or not cells.str.contains(r"^(0|-1|0\.0)$|.{10}").all():
        return ids
    return cells.set(cells.str.len_bytes() < 10, None)


def _digits(column: pl.Series) -> pl.Series:
    cells = trimmed(column)
    return cells.set(cells == "[]", None).str.extract_all(r"\d+")


def _name(column: pl.Series) -> pl.Series:
    cells = trimmed(column) if column.dtype != _STRING_LIST else None
    if cells is not None and not cells.str.contains("[^A-Za-z0-9_]").any():
        return cells.str.to_lowercase()
    if cells is None or cells.str.contains(r"""^\[(\]|[{'"])""").any():
        return _names(column).list.first()
    if cells.str.contains("/", literal=True).any():
        cells = account_in_link(cells)
    # A column of numbered accounts turns to floats when one of them is missing.
    return _applied(_normalise_handles(pl.first()), cells.str.replace(r"^(\d+)\.0$", "$1"))


def _names(column: pl.Series) -> pl.Series:
    if column.dtype != _STRING_LIST:
        cells = trimmed(column).to_list()
        parsed = {cell: _parse_names(cell) for cell in set(cells)}
        column = as_column("", [parsed[cell] for cell in cells])
        if column.dtype != _STRING_LIST:
            return nulls(len(cells), _STRING_LIST)
    return column.list.eval(_normalise_handles(pl.element().filter(pl.element() != "NA")))


def _normalise_handles(names: pl.Expr) -> pl.Expr:
    return normalised(names).str.strip_chars("@# ").str.to_lowercase()


def _parse_names(cell: str | None) -> list[str] | None:
    """The names in a cell. None for a count or a flag, such as a post's number of hashtags."""
    if cell is None or cell.replace(".", "").isdigit() or cell.lower() in ("true", "false"):
        return None
    # NumPy prints a list with no commas, which Python would read as one long name.
    return names_in(parse_cell(cell) if "{" in cell or '"' in cell else cell)


def parse_cell(cell: Any) -> Any:
    """Parse a cell that holds a list or a record as JSON or Python. Other cells are unchanged."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(cell.strip())
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return cell


def names_in(value: Any) -> list[str]:
    """The handles or tags in a list of them, a list of their records, or a joined string."""
    if isinstance(value, str):
        return re.findall(r"""[^\s,;|"'()\[\]]+""", value.removeprefix("c("))
    names = []
    for item in value if isinstance(value, list | tuple) else []:
        if isinstance(item, dict):
            item = full_account(item) or next(filter(None, map(item.get, _NAME_KEYS)), None)
        if isinstance(item, str):
            names.append(item)
    return names


def full_account(account: Mapping[str, Any]) -> str | None:
    """A Mastodon account as `name@server`. The API omits the server for local accounts."""
    name = account.get("acct")
    if not isinstance(name, str):
        return None
    server = re.match(MASTODON_SERVER, str(account.get("url")))
    return f"{name}@{server[1]}" if server and "@" not in name else name


def if_has_server(accounts: pl.Expr) -> pl.Expr:
    """The Mastodon accounts that are written as `name@server`, and null for the rest."""
    return pl.when(accounts.str.contains("@", literal=True)).then(accounts)


def exact_ids(cells: pl.Series) -> pl.Series:
    """The ids without the marks that tools put on them, and null where digits were lost."""
    if not cells.str.contains(r"[^0-9]").any():
        return _drop_zero_padded(cells)
    ids = id_in_link(cells).str.normalize("NFKC").str.replace(_MARKED_ID, "$1$2")
    in_thousands = ids.str.contains(r"^\d{1,3}([,. ]\d{3}){2,}$|^\d{1,3}[, ]\d{3}$")
    ids = ids.str.replace_all(r"\D", "").zip_with(in_thousands.fill_null(False), ids)
    return _drop_zero_padded(_drop_rounded_floats(ids))


def _drop_rounded_floats(ids: pl.Series) -> pl.Series:
    """Read `3.0` as the id 3, and `8.28854E+17` as null."""
    column = pl.lit(ids)
    number = id_as_number(column)
    digits = column.str.extract(r"^(\d+)[.,]0+$")
    # If any id has more digits than a float can hold, the column was never stored as floats.
    as_integer = number.cast(pl.UInt64, strict=False).cast(pl.String)
    is_exact = (number < 2.0**53) | (digits != as_integer).any()
    # A spreadsheet cuts to 1.23457E+11 from 12 digits on.
    has_exponent = column.str.contains(r"(?i)^\d([.,]\d+e\+?|e\+)\d+$")
    return pl.select(
        pl.when(digits.is_not_null())
        .then(pl.when(is_exact).then(digits))
        .when(has_exponent)
        .then(pl.when(number < 1e11).then(as_integer))
        .otherwise(column)
    ).to_series()


def _drop_zero_padded(ids: pl.Series) -> pl.Series:
    """Null for long ids that all end in zeros: they were rounded, then written out in full."""
    if not ids.str.ends_with("00").any():
        return ids
    is_wide = ids.str.contains(r"^\d{17,}$").fill_null(False)
    long = ids.filter(is_wide)
    return ids.set(is_wide, None) if len(long) > 1 and long.str.ends_with("00").all() else ids
