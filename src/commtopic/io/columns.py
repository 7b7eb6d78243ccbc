"""Build polars columns from Python values of any kind."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from itertools import islice
from typing import Any, TypeVar

import polars as pl

from commtopic.execution.memory import spilled
from commtopic.io.limits import require_few_columns
from commtopic.progress import log

Item = TypeVar("Item")

# Rows become columns a batch at a time, so that few Python objects are alive at once.
_BATCH_ROWS = 5_000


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
        pass  # A huge integer, half a character or a list of records: all can be held as text.
    texts = [_as_text(value) for value in values]
    whole = [text and text.encode(errors="replace").decode() for text in texts]
    if damaged := sum(text != mended for text, mended in zip(texts, whole, strict=True)):
        log.warning("%d values of %r have broken characters, which now read '?'", damaged, name)
    return pl.Series(name, whole, pl.String)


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
            return None  # It holds itself.
    return str(value)


def stack(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """One table below another, on disk if large. A column whose type differs becomes text."""
    tables = spilled(parts)
    kinds: dict[str, set[pl.DataType]] = {}
    for table in tables:
        for name, kind in table.schema.items():
            kinds.setdefault(name, set()).update({kind} - {pl.Null()})
    mixed = [n for n, ks in kinds.items() if len(ks) > 1 and not all(k.is_numeric() for k in ks)]
    alike = [
        table.with_columns(as_strings(table[name]) for name in mixed if name in table)
        for table in tables
    ]
    return pl.concat(alike, how="diagonal_relaxed") if alike else pl.DataFrame()


def as_strings(column: pl.Series) -> pl.Series:
    """Any column as text."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(column.name, map(_as_text, column.to_list()), pl.String)
    return (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)


def distinct_names(names: Iterable[object]) -> list[str]:
    """Column names that are not blank and not repeated."""
    taken: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        require_few_columns(number)
        unique = str(name).strip() or f"column_{number}"
        while unique in taken:
            unique += f"_{number}"
        taken[unique] = None
    return list(taken)
