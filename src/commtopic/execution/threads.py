"""Using every core for array work, most of which NumPy and SciPy do on one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import polars as pl

Batch = TypeVar("Batch")
Result = TypeVar("Result")

# Each holds a batch in memory, and more would only wait for the one that makes the batches.
MAX_THREADS = 4


def map_in_threads(work: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
    """Yield `work(batch)` in order. Unlike `ThreadPoolExecutor.map`, it takes few batches ahead."""
    # polars counts the cores that this process may use, which in a container are not all.
    n_threads, remaining = min(pl.thread_pool_size(), MAX_THREADS), iter(batches)
    if len(first := list(islice(remaining, min(n_threads, 2)))) < 2:
        yield from map(work, chain(first, remaining))
        return
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(n_threads) as threads:
        for batch in chain((first.pop(0) for _ in range(2)), remaining):
            pending.append(threads.submit(work, batch))
            if len(pending) >= n_threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
