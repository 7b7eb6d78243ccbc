"""Bounded memory: large tables and arrays are spilled to memory-mapped temporary files."""

import ctypes
import mmap
import sys
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from tempfile import TemporaryFile
from threading import Event, Thread
from typing import IO

import numpy as np
import polars as pl

from commtopic.arrays import Floats, Ints
from commtopic.errors import CommtopicError
from commtopic.paths import ensure_cache_folder

MAX_BYTES_IN_MEMORY = 256_000_000
_RELEASE_INTERVAL_SECONDS = 0.2
_GATHER_CHUNK_ROWS = 500_000

_mappings: list[weakref.ref[mmap.mmap]] = []
_is_bounded = ContextVar("is_bounded", default=False)


@contextmanager
def bounded_memory() -> Iterator[None]:
    """Within the block, a thread keeps dropping the pages of spilled files from memory.

    A page that was read once would stay resident, and a job scheduler kills for resident memory.
    """
    if _is_bounded.get():
        yield
        return
    finished = Event()

    def release_until_finished() -> None:
        while not finished.wait(_RELEASE_INTERVAL_SECONDS):
            _release_pages()

    thread = Thread(target=release_until_finished, daemon=True)
    thread.start()
    token = _is_bounded.set(True)
    try:
        yield
    finally:
        _is_bounded.reset(token)
        finished.set()
        thread.join()
        _release_pages()


def spilled(tables: Iterable[pl.DataFrame]) -> list[pl.DataFrame]:
    """Collect the tables, moving them to disk whenever those in memory exceed the limit."""
    on_disk: list[pl.DataFrame] = []
    held, size = [], 0.0
    for table in tables:
        held.append(table)
        size += _size_in_bytes(table)
        if size > MAX_BYTES_IN_MEMORY:
            on_disk += _move_to_disk(held)
            held, size = [], 0
    return on_disk + held


def spilled_rows(parts: Iterator[Floats], n_rows: int) -> Floats:
    """Stack the parts into an array of `n_rows`, on disk if it exceeds the limit."""
    first = next(parts)
    if n_rows * first[:1].nbytes <= MAX_BYTES_IN_MEMORY:
        rows, filled = np.empty((n_rows, first.shape[1]), first.dtype), 0
        for part in chain([first], parts):
            rows[filled : filled + len(part)] = part
            filled += len(part)
        return rows
    with _temporary_file() as file:
        for part in chain([first], parts):
            with _disk_errors_explained():
                file.write(part.tobytes())
                file.flush()
        return np.frombuffer(_memory_map(file), first.dtype).reshape(n_rows, -1)


def gathered(table: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    """`table[rows]`, a chunk at a time, since scattered rows load every page around them."""
    order = np.argsort(rows, kind="stable")
    starts = rows[order].searchsorted(range(_GATHER_CHUNK_ROWS, len(table), _GATHER_CHUNK_ROWS))
    parts = []
    for chunk in np.split(rows[order], starts):
        parts.append(table[chunk])
        _release_pages()
    return pl.concat(parts)[np.argsort(order)]


def _size_in_bytes(table: pl.DataFrame) -> float:
    # polars leaves out of its estimate the 16 bytes that point to each string.
    return table.estimated_size() + 16 * table.height * table.width


def _move_to_disk(tables: list[pl.DataFrame]) -> list[pl.DataFrame]:
    import pyarrow as pa

    with _disk_errors_explained(), _temporary_file() as file:
        starts = []
        for table in tables:
            starts.append(file.tell())
            table.write_ipc_stream(file, compat_level=pl.CompatLevel.newest())
        content = pa.py_buffer(_memory_map(file))
    return [pl.DataFrame(pa.ipc.open_stream(content[start:])) for start in starts]


def _temporary_file() -> IO[bytes]:
    # Not in the system's temporary folder, which is often held in memory.
    with _disk_errors_explained():
        return TemporaryFile(dir=ensure_cache_folder())


@contextmanager
def _disk_errors_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CommtopicError(
            f"cannot keep this large collection on disk ({error}); "
            "make room, or set COMMTOPIC_CACHE to a folder on another disk"
        ) from error


def _memory_map(file: IO[bytes]) -> mmap.mmap:
    file.flush()
    pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if hasattr(pages, "madvise"):  # Not on Windows.
        _mappings.append(weakref.ref(pages))
    return pages


def _release_pages() -> None:
    for mapping in _mappings:
        if (pages := mapping()) is not None:
            pages.madvise(mmap.MADV_DONTNEED)


def trim_heap() -> None:
    """Return freed memory to the system. glibc keeps it, though large arrays cannot reuse it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
