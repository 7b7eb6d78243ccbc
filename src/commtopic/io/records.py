"""Flatten nested records to rows, with a dotted column for each value that may hold a field."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate, chain, islice

import polars as pl

from commtopic.errors import CommtopicError
from commtopic.io.columns import (
    as_column,
    batches,
    check_column_count,
    names_in,
    parse_cell,
    stack,
)
from commtopic.io.envelopes import Record, unwrap
from commtopic.io.schema import (
    FIELDS,
    LAYOUTS,
    Note,
    detect_layout,
    normalise_name,
)

# The keys under which `unwrap` finds a single post and what belongs to it.
_ENVELOPE_KEYS = (
    "tweet post reason reply data includes source_platform commit delete payload legacy"
)
_MAX_DEPTH = 3
_FIRST_RECORDS = 20  # These tell whether the tool is known.

# Every dotted path that can hold a field, in any layout.
_EXTRA_FIELDS = [choices for layout in LAYOUTS for choices in layout.extra_fields.values()]
_PATHS = " ".join([*FIELDS.values(), *_EXTRA_FIELDS]).replace(",", " ").split()


class _PathNode(dict[str, "_PathNode | None"]):
    """A trie of key paths, built as keys are met. A key that leads to no field maps to None."""

    def __init__(self, wanted: frozenset[str], open_depth: int, name: str = "") -> None:
        self.wanted = wanted
        self.open_depth = open_depth  # Down to here, keys are kept though they hold no known field.
        self.name = name

    def __missing__(self, key: str) -> "_PathNode | None":
        name = f"{self.name}.{key}" if self.name else str(key)
        # Every top-level key is kept, as it may be the user's label.
        is_open = not self.name or (self.open_depth > 0 and str(key).lstrip("$").isidentifier())
        is_wanted = is_open or (
            normalise_name(str(key)) and f".{_normalise_path(name)}" in self.wanted
        )
        self[key] = _PathNode(self.wanted, self.open_depth - 1, name) if is_wanted else None
        return self[key]

    def flatten(self, record: Record, row: Record) -> Record:
        """Add the record's wanted values to `row`."""
        for key, value in record.items():
            node = self[key]
            if node is None:
                continue
            if type(value) is dict:
                if value:
                    node.flatten(value, row)
            elif type(value) is not list:
                row[node.name] = value
            elif normalise_name(node.name) == "referencedtweets":
                kinds = {str(link.get("type")): link for link in value if isinstance(link, dict)}
                node.flatten(kinds, row)
            else:
                row[node.name] = names_in(value)
        return row


def _normalise_path(path: str) -> str:
    return ".".join(map(normalise_name, path.split(".")))


@lru_cache(maxsize=16)
def _wanted_prefixes(overrides: tuple[str, ...]) -> frozenset[str]:
    steps = (
        [f".{step}" for step in _normalise_path(path).split(".")] for path in (*_PATHS, *overrides)
    )
    return frozenset(start for path in steps for start in accumulate(path))


def table_of_records(
    records: Iterable[Record], overrides: Iterable[str] = (), depth: int = _MAX_DEPTH
) -> pl.DataFrame:
    """A row for each record, with a dotted column for each known path and each override.

    If no known tool wrote the records, every value down to `depth` has a column too.
    """
    wanted, records = _wanted_prefixes(tuple(overrides)), iter(records)
    start = list(islice(records, _FIRST_RECORDS))
    rows = [_PathNode(wanted, 1).flatten(record, {}) for record in start]
    is_known = any(Note.LAYOUT in row or detect_layout(row, None) for row in rows)
    top = _PathNode(wanted, 1 if is_known else depth)

    def table_of(rows: list[Record]) -> pl.DataFrame:
        names = dict.fromkeys(name for keys in dict.fromkeys(map(tuple, rows)) for name in keys)
        check_column_count(len(top))
        columns = [as_column(name, [row.get(name) for row in rows]) for name in names]
        return pl.DataFrame(columns or [as_column("text", [None] * len(rows))])

    return stack(
        map(table_of, batches(top.flatten(record, {}) for record in chain(start, records)))
    )


def unnest(table: pl.DataFrame, overrides: Iterable[str] = ()) -> pl.DataFrame:
    """Flatten the columns that hold records, whether as structs, JSON or Python literals."""
    overrides = tuple(overrides)
    roots = _root_keys(overrides)
    nested = [
        name
        for name in table.columns
        if normalise_name(name) in roots and _has_records(table[name])
    ]
    if not nested:
        return table
    context = [name for name in ("did", "kind", "time_us", "source_platform") if name in table]
    rows = table.select(*nested, *context).iter_rows(named=True)
    flattened = table_of_records(map(_post_of_row, rows), overrides, depth=1)
    rest = table.drop(nested)
    return rest.with_columns(column for column in flattened if column.name not in rest)


def _post_of_row(row: Record) -> Record:
    posts = list(unwrap({name: parse_cell(cell) for name, cell in row.items()}))
    if len(posts) > 1:
        raise CommtopicError("a row holds a whole page of posts; pass the pages' own records")
    return posts[0] if posts else {}


@lru_cache(maxsize=16)
def _root_keys(overrides: tuple[str, ...]) -> set[str]:
    dotted = [path for path in (*_PATHS, *overrides) if "." in path]
    return {normalise_name(path.split(".")[0]) for path in (*dotted, *_ENVELOPE_KEYS.split())}


def _has_records(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return pl.Struct in (column.dtype, getattr(column.dtype, "inner", None))
    # Most of the cells, so that one post which quotes some JSON is still a text.
    cells = column.filter(~column.is_in(["", "NA", "[]"]))
    return cells.str.contains(r"""^\s*\[?\{\s*u?["']""").sum() * 2 > len(cells)
