"""Turn nested records into flat rows, going down only the paths that lead to a field."""

import ast
import json
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from typing import Any

import polars as pl

from commtopic.errors import CommtopicError
from commtopic.io.columns import as_column, batches, stack
from commtopic.io.envelopes import ENVELOPE_KEYS, Record, unwrap
from commtopic.io.fields import FIELDS, loose, paths_in
from commtopic.io.layouts import LAYOUTS
from commtopic.io.limits import require_few_columns
from commtopic.io.mastodon import full_account

_SPECIAL = [choices for layout in LAYOUTS for choices in layout.special.values()]
_PATHS = paths_in([*FIELDS.values(), *_SPECIAL])
_NAME_KEYS = ("screen_name", "username", "tag", "text", "name")


class Branch(dict[str, "Branch | None"]):
    """A place in a record. It learns, key by key, which of its keys lead to a field."""

    def __init__(self, wanted: frozenset[str], name: str = "") -> None:
        self.wanted = wanted
        self.name = name

    def __missing__(self, key: str) -> "Branch | None":
        name = f"{self.name}.{key}" if self.name else str(key)
        # All that is at the top comes along, so that a label survives.
        leads_on = not self.name or (loose(str(key)) and f".{_spelling(name)}" in self.wanted)
        self[key] = Branch(self.wanted, name) if leads_on else None
        return self[key]

    def flatten(self, record: Record, row: Record) -> Record:
        """Add the record's wanted values to `row`."""
        for key, value in record.items():
            branch = self[key]
            if branch is None:
                continue
            if type(value) is dict:
                if value:
                    branch.flatten(value, row)
            elif type(value) is not list:
                row[branch.name] = value
            elif loose(branch.name) == "referencedtweets":
                kinds = {str(link.get("type")): link for link in value if isinstance(link, dict)}
                branch.flatten(kinds, row)
            else:
                row[branch.name] = names_in(value)
        return row


def _spelling(path: str) -> str:
    return ".".join(map(loose, path.split(".")))


@lru_cache(maxsize=16)
def _wanted(chosen: tuple[str, ...]) -> frozenset[str]:
    steps = ([f".{step}" for step in _spelling(path).split(".")] for path in (*_PATHS, *chosen))
    return frozenset(start for path in steps for start in accumulate(path))


def table_of_records(records: Iterable[Record], chosen: Iterable[str] = ()) -> pl.DataFrame:
    """A row for each record, with a dotted column for each known or `chosen` path."""
    top = Branch(_wanted(tuple(chosen)))

    def table_of(rows: list[Record]) -> pl.DataFrame:
        names = dict.fromkeys(name for keys in dict.fromkeys(map(tuple, rows)) for name in keys)
        require_few_columns(len(top))
        columns = [as_column(name, [row.get(name) for row in rows]) for name in names]
        return pl.DataFrame(columns or [as_column("text", [None] * len(rows))])

    return stack(map(table_of, batches(top.flatten(record, {}) for record in records)))


def unnest(table: pl.DataFrame, chosen: Iterable[str] = ()) -> pl.DataFrame:
    """Spread out the columns that hold records, be they structs, JSON or Python's notation."""
    if "reason.by.did" in table:
        raise CommtopicError("this flattened feed hides who reposted; pass the feed's own records")
    chosen = tuple(chosen)
    roots = _roots(chosen)
    nested = [name for name in table.columns if loose(name) in roots and _has_records(table[name])]
    if not nested:
        return table
    context = [name for name in ("did", "kind", "time_us", "source_platform") if name in table]
    rows = table.select(*nested, *context).iter_rows(named=True)
    spread = table_of_records(map(_post_of_row, rows), chosen)
    rest = table.drop(nested)
    return rest.with_columns(column for column in spread if column.name not in rest)


def _post_of_row(row: Record) -> Record:
    posts = list(unwrap({name: parse_cell(cell) for name, cell in row.items()}))
    if len(posts) > 1:
        raise CommtopicError("a row holds a whole page of posts; pass the pages' own records")
    return posts[0] if posts else {}


@lru_cache(maxsize=16)
def _roots(chosen: tuple[str, ...]) -> set[str]:
    dotted = [path for path in (*_PATHS, *chosen) if "." in path]
    return {loose(path.split(".")[0]) for path in (*dotted, *ENVELOPE_KEYS)}


def _has_records(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return pl.Struct in (column.dtype, getattr(column.dtype, "inner", None))
    # Most of the cells, so that one post which quotes some JSON is still a text.
    cells = column.filter(~column.is_in(["", "NA", "[]"]))
    return cells.str.contains(r"""^\s*\[?\{\s*u?["']""").sum() * 2 > len(cells)


def parse_cell(cell: Any) -> Any:
    """The list or record that a cell spells out, or else the cell."""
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
