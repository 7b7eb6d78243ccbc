"""Markdown, CSV and GEXF, escaped so that what people wrote stays plain text."""

import json
import re
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl

from commtopic.arrays import slices
from commtopic.progress import printable

# Markdown's syntax, and what would turn a bare URL into a link or two cashtags into mathematics.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#$@]|:(?=//)|(?<=www)\.")

# A spreadsheet takes a cell that starts like this for a formula. Some split cells at ";" or tab.
_SIGN = r"[=+\-@＝＋－＠]"
_FORMULA = rf"(^\s*|[;\t]\s*)({_SIGN})"
_CONTROLS = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"
_CSV_BATCH_ROWS = 20_000

# XML 1.0 cannot hold these, even as character references.
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def counted(n: int, thing: str) -> str:
    return f"{n:,} {thing}{'s' * (n != 1)}"


def escape_markdown(value: object) -> str:
    """The value on one line, with Markdown's syntax escaped."""
    return _MARKUP.sub(r"\\\g<0>", printable(value))


def markdown_table(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(escape_markdown, row))} |" for row in rows)


def write_csv(table: pl.DataFrame, path: Path) -> None:
    """Write a table with lists joined, and an apostrophe before anything like a formula."""
    names = pl.select(_escape_formulas(pl.lit(pl.Series(table.columns)))).to_series()
    kinds = enumerate(zip(names, table.dtypes, strict=True))
    cells = [_cells(pl.nth(number), kind).alias(name) for number, (name, kind) in kinds]
    with path.open("wb") as file:
        for part in slices(len(table), _CSV_BATCH_ROWS):
            # A lazy query works out only once what its expressions share.
            rows = table[part].lazy().select(cells).collect(engine="in-memory")
            # Without the byte order mark, Excel does not read the file as UTF-8.
            is_first = part.start == 0
            rows.write_csv(file, include_bom=is_first, include_header=is_first)


def _cells(column: pl.Expr, kind: pl.DataType) -> pl.Expr:
    if kind.is_numeric() or kind in (pl.Boolean, pl.Date, pl.Datetime):
        return column
    if kind == pl.List(pl.String):
        return _escape_formulas(column.list.join(", "))
    if kind in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return _escape_formulas(column.cast(pl.String))
    return _escape_formulas(column.map_batches(_as_json, pl.String, is_elementwise=True))


def _as_json(column: pl.Series) -> pl.Series:
    values = [None if v is None else json.dumps(v, default=str) for v in column.to_list()]
    return pl.Series(values, dtype=pl.String)


def _escape_formulas(texts: pl.Expr) -> pl.Expr:
    # Replacing is slow, so it is kept for the few cells that need more than a first apostrophe.
    unusual = pl.when(texts.str.contains(rf"{_CONTROLS}|(?:^\s|[;\t])\s*{_SIGN}")).then(texts)
    escaped = unusual.str.replace_all(_CONTROLS, "\ufffd").str.replace_all(_FORMULA, "${1}'${2}")
    return pl.coalesce(escaped, "'" + pl.when(texts.str.contains(f"^{_SIGN}")).then(texts), texts)


def as_xml_text(text: str) -> str:
    return _NOT_IN_XML.sub(" ", printable(text))


def gexf_of(graph: Any) -> str:
    """A NetworkX graph as GEXF. Handles stay distinct, with what XML forbids escaped: `\\x01`."""
    import networkx as nx

    renamed: dict[str, str] = {}
    taken = set(graph)
    for handle in filter(_NOT_IN_XML.search, graph):
        name = _NOT_IN_XML.sub(lambda match: match[0].encode("unicode_escape").decode(), handle)
        while name in taken:
            name += "_"
        taken.add(name)
        renamed[handle] = name
    buffer = BytesIO()
    nx.write_gexf(nx.relabel_nodes(graph, renamed) if renamed else graph, buffer)
    return buffer.getvalue().decode()
