"""Using every core for array work, most of which NumPy and SciPy do on one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import polars as pl

Batch = TypeVar("Batch")
Result = TypeVar("Result")

# Each holds a batch in memory, and more would only wait for the one that makes the batches.
MAX_THREADS = 4


def thread_count() -> int:
    """polars counts the cores that this process may use, which in a container are not all."""
    return min(pl.thread_pool_size(), MAX_THREADS)


def map_in_threads(work: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
    """Yield `work(batch)` in order. Unlike `ThreadPoolExecutor.map`, it takes few batches ahead."""
    n_threads, remaining = thread_count(), iter(batches)
    first = list(islice(remaining, n_threads))
    if len(first) < 2:  # To start a thread takes longer than the work on one post.
        yield from map(work, chain(first, remaining))
        return
    with ThreadPoolExecutor(n_threads) as threads:
        pending = deque(threads.submit(work, batch) for batch in first)
        del first
        while pending:
            yield pending.popleft().result()
            pending.extend(threads.submit(work, batch) for batch in islice(remaining, 1))
