"""Giving back memory that a stage has freed."""

import ctypes
import mmap
import sys
import time
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain
from tempfile import TemporaryFile
from threading import Thread
from typing import IO

import numpy as np
import polars as pl

from commtopic.arrays import Floats, Ints
from commtopic.errors import CommtopicError
from commtopic.paths import made_cache_folder

MOST_BYTES_IN_MEMORY = 256_000_000
_SECONDS_HELD = 0.2
_ROWS_IN_A_STRETCH = 500_000

_mappings: list[weakref.ref[mmap.mmap]] = []


def spilled(tables: Iterable[pl.DataFrame]) -> list[pl.DataFrame]:
    """The same tables, moved to disk whenever those in memory come to more than the limit."""
    moved: list[pl.DataFrame] = []
    held, size = [], 0.0
    for table in tables:
        held.append(table)
        size += _size(table)
        if size > MOST_BYTES_IN_MEMORY:
            moved += _move(held)
            held, size = [], 0
    return moved + held


def spilled_rows(parts: Iterator[Floats], n_rows: int) -> Floats:
    """The parts, one below another: in memory if their `n_rows` are within the limit."""
    first = next(parts)
    if n_rows * first[:1].nbytes <= MOST_BYTES_IN_MEMORY:
        rows, filled = np.empty((n_rows, first.shape[1]), first.dtype), 0
        for part in chain([first], parts):
            rows[filled : filled + len(part)] = part
            filled += len(part)
        return rows
    with _nameless_file() as file:
        for part in chain([first], parts):
            with _disk_errors_explained():
                file.write(part.tobytes())
                file.flush()
        return np.frombuffer(_mapped(file), first.dtype).reshape(n_rows, -1)


def gathered(table: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    """`table[rows]`, a stretch at a time, since scattered rows bring in every page around them."""
    order = np.argsort(rows, kind="stable")
    starts = rows[order].searchsorted(range(_ROWS_IN_A_STRETCH, len(table), _ROWS_IN_A_STRETCH))
    parts = []
    for stretch in np.split(rows[order], starts):
        parts.append(table[stretch])
        _hand_back_pages()
    return pl.concat(parts)[np.argsort(order)]


def _size(table: pl.DataFrame) -> float:
    # polars leaves out of its estimate the 16 bytes that point to each string.
    return table.estimated_size() + 16 * table.height * table.width


def _move(tables: list[pl.DataFrame]) -> list[pl.DataFrame]:
    import pyarrow as pa

    with _disk_errors_explained(), _nameless_file() as file:
        starts = []
        for table in tables:
            starts.append(file.tell())
            table.write_ipc_stream(file, compat_level=pl.CompatLevel.newest())
        content = pa.py_buffer(_mapped(file))
    return [pl.DataFrame(pa.ipc.open_stream(content[start:])) for start in starts]


def _nameless_file() -> IO[bytes]:
    # Not the temporary folder, which on many systems is memory itself.
    with _disk_errors_explained():
        return TemporaryFile(dir=made_cache_folder())


@contextmanager
def _disk_errors_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CommtopicError(
            f"cannot keep this large collection on disk ({error}); "
            "make room, or set COMMTOPIC_CACHE to a folder on another disk"
        ) from error


def _mapped(file: IO[bytes]) -> mmap.mmap:
    file.flush()
    pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if hasattr(pages, "madvise"):  # Not on Windows.
        _mappings.append(weakref.ref(pages))
        _keep_handing_back_pages()
    return pages


def _hand_back_pages() -> None:
    """A page that was read once counts as ours, also to a job scheduler that kills for memory."""
    for mapping in _mappings:
        if (pages := mapping()) is not None:
            pages.madvise(mmap.MADV_DONTNEED)


@cache
def _keep_handing_back_pages() -> None:
    def forever() -> None:
        while True:
            time.sleep(_SECONDS_HELD)
            _hand_back_pages()

    Thread(target=forever, daemon=True).start()


def trim_heap() -> None:
    """glibc keeps what small batches freed, though the next stage's large arrays cannot use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
