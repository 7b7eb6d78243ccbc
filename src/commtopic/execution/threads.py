"""Using every core for array work, most of which NumPy and SciPy do on one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import chain, islice
from threading import current_thread
from typing import TypeVar

import polars as pl

Batch = TypeVar("Batch")
Result = TypeVar("Result")

# Each holds a batch in memory, and more would only wait for the one that makes the batches.
MAX_THREADS = 4
_NAME = "commtopic-worker"


def thread_count() -> int:
    """polars counts the cores that this process may use, which in a container are not all."""
    return min(pl.thread_pool_size(), MAX_THREADS)


def map_in_threads(work: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
    """Yield `work(batch)` in order. Unlike `ThreadPoolExecutor.map`, it takes few batches ahead."""
    is_nested = current_thread().name.startswith(_NAME)  # It would wait for its own thread.
    n_threads, remaining = 1 if is_nested else thread_count(), iter(batches)
    first = list(islice(remaining, n_threads))
    if len(first) < 2:  # To wake a thread takes longer than the work on one post.
        yield from map(work, chain(first, remaining))
        return
    pending = deque(_threads().submit(work, batch) for batch in first)
    del first
    try:
        while pending:
            yield pending.popleft().result()
            pending.extend(_threads().submit(work, batch) for batch in islice(remaining, 1))
    finally:
        wait(pending)


@cache
def _threads() -> ThreadPoolExecutor:
    """The same ones each time: glibc gives a new thread another heap, which keeps what it frees."""
    return ThreadPoolExecutor(thread_count(), _NAME)
