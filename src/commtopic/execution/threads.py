"""Using every core for array work, most of which NumPy and SciPy do on one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from joblib import cpu_count

Batch = TypeVar("Batch")
Result = TypeVar("Result")

# Each holds a batch in memory, and more would only wait for the one that makes the batches.
MAX_THREADS = 4


def map_in_threads(work: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
    """Yield `work(batch)` in order. Unlike `ThreadPoolExecutor.map`, it takes few batches ahead."""
    n_threads = min(cpu_count(), MAX_THREADS)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(n_threads) as threads:
        for batch in batches:
            pending.append(threads.submit(work, batch))
            if len(pending) >= n_threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
