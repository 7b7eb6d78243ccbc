"""Tables and arrays that live on disk once they are large, and are used like any other.

Their files have no name, so nobody else can open them, and they vanish with the process.
"""

import mmap
import time
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from tempfile import TemporaryFile
from threading import Thread
from typing import IO

import numpy as np
import polars as pl

from commtopic.arrays import Floats
from commtopic.errors import CommtopicError
from commtopic.paths import made_cache_folder

MOST_BYTES_IN_MEMORY = 256_000_000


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
        return np.concatenate([first, *parts])
    with _nameless_file() as file:
        file.writelines(part.tobytes() for part in chain([first], parts))
        return np.frombuffer(_mapped(file), first.dtype).reshape(n_rows, -1)


def _size(table: pl.DataFrame) -> float:
    # polars leaves out of its estimate the 16 bytes that point to each string.
    return table.estimated_size() + 16 * table.height * table.width


def _move(tables: list[pl.DataFrame]) -> list[pl.DataFrame]:
    import pyarrow as pa

    with _nameless_file() as file:
        starts = []
        for table in tables:
            starts.append(file.tell())
            table.write_ipc_stream(file, compat_level=pl.CompatLevel.newest())
        content = pa.py_buffer(_mapped(file))
    return [pl.DataFrame(pa.ipc.open_stream(content[start:])) for start in starts]


@contextmanager
def _nameless_file() -> Iterator[IO[bytes]]:
    # Not the temporary folder, which on many systems is memory itself.
    try:
        with TemporaryFile(dir=made_cache_folder()) as file:
            yield file
    except OSError as error:
        raise CommtopicError(
            f"cannot keep this large collection on disk ({error}); "
            "make room, or set COMMTOPIC_CACHE to a folder on another disk"
        ) from error


def _mapped(file: IO[bytes]) -> mmap.mmap:
    file.flush()
    pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if hasattr(pages, "madvise"):  # Not on Windows.
        Thread(target=_keep_handing_back, args=[weakref.ref(pages)], daemon=True).start()
    return pages


def _keep_handing_back(mapping: "weakref.ref[mmap.mmap]") -> None:
    """A page that was read once counts as ours, also to a job scheduler that kills for memory."""
    while (pages := mapping()) is not None:
        pages.madvise(mmap.MADV_DONTNEED)
        del pages
        time.sleep(1)
