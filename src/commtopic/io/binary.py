"""Tables in binary files: Parquet, Arrow, SQLite, Stata and R."""

import sqlite3
import warnings
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import IO, Any

import polars as pl

from commtopic.errors import CommtopicError
from commtopic.io.columns import as_column, batches, from_pandas, stack, unique_names
from commtopic.io.files import Source
from commtopic.io.schema import match_fields
from commtopic.progress import log

_R_NA = -(2**63)  # Of an integer64.
_R_REMEDY = (
    "in R, make the posts a flat data frame, as twitteR::twListToDF and jsonlite::flatten do, "
    "and save that with saveRDS or readr::write_csv"
)


def read_binary(source: Source, stream: IO[bytes], magic: bytes) -> pl.DataFrame | None:
    """The table of posts, or None if the file's first bytes are those of no such format."""
    if magic.startswith((b"PAR1", b"ARROW1")):
        rows = pl.scan_parquet(stream) if magic.startswith(b"PAR1") else pl.scan_ipc(stream)
        # Large tables are spilled as Arrow, which has no 128-bit integers.
        return stack(rows.cast({pl.Int128: pl.String, pl.UInt128: pl.String}).collect_batches())
    if magic.startswith(b"SQLite format 3"):
        return _read_sqlite(source)
    if magic.startswith((b"X\n\0\0", b"RDX2\n", b"RDX3\n")):
        return _read_r(source, stream)
    if magic.startswith(b"<stata_dta>") or source.suffix == ".dta":
        import pandas as pd

        try:
            return from_pandas(pd.read_stata(stream))
        except Exception as error:  # Damage shows as errors of many kinds.
            remedy = "in Stata, save it with `export delimited`"
            raise CommtopicError(f"it cannot be read ({error}); {remedy}") from None
    return None


def _table_of_posts(source: Source, tables: Mapping[str, Iterable[Any]]) -> str:
    """Of tables with these columns, the one that names a text and the most fields."""
    fields = {name: match_fields(tuple(map(str, columns))) for name, columns in tables.items()}
    best = max(fields, key=lambda name: ("text" in fields[name], len(fields[name])))
    for name in [name for name in tables if name != best]:
        log.warning("%s: passed over the table %r", source, name)
    return best


def _read_sqlite(source: Source) -> pl.DataFrame:
    if not isinstance(source.file, Path) or source.file.suffix.lower() != source.suffix:
        raise CommtopicError("a database cannot be read while it is packed; unpack it first")
    address = f"{source.file.resolve().as_uri()}?mode=ro"
    with closing(sqlite3.connect(address, uri=True)) as database:
        database.text_factory = lambda cell: cell.decode(errors="surrogateescape")
        tables: dict[str, list[str]] = {}
        for table, column in database.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
            "WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite_%'"
        ):
            tables.setdefault(table, []).append(column)
        if not tables:
            return pl.DataFrame()
        quoted = _table_of_posts(source, tables).replace('"', '""')
        rows = database.execute(f'SELECT * FROM "{quoted}"')
        names = unique_names(column[0] for column in rows.description)
        return stack(
            pl.DataFrame(map(as_column, names, zip(*batch, strict=True))) for batch in batches(rows)
        )


def _read_r(source: Source, stream: IO[bytes]) -> pl.DataFrame:
    """A data frame that `saveRDS` or `save` wrote."""
    import rdata

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: days * 86_400,  # As Unix time, which a POSIXct is already.
        "integer64": lambda ids, _: [str(n) if n != _R_NA else None for n in ids.view("int64")],
    }
    try:
        # It warns of each class that it reads as a plainer one, as a tibble is a data frame.
        with warnings.catch_warnings(action="ignore"):
            parsed = rdata.parser.parse_data(stream.read())
            content = rdata.conversion.convert(parsed, classes, default_encoding="utf_8")
    except Exception as error:  # Damage, and R's own objects, show as errors of many kinds.
        raise CommtopicError(f"it cannot be read ({error}); {_R_REMEDY}") from None
    objects = content if isinstance(content, dict) else {"": content}
    frames = {str(name): frame for name, frame in objects.items() if hasattr(frame, "iloc")}
    if not frames:
        raise CommtopicError(f"it holds no data frame; {_R_REMEDY}")
    return from_pandas(frames[_table_of_posts(source, frames)])
