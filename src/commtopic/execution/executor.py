"""Executors apply a function to batches: in this process, or on a Ray cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TypeVar

from commtopic.errors import CommtopicError

Batch = TypeVar("Batch")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Executor:
    is_remote: bool = False
    """Whether batches run on the connected Ray cluster, and not in this process."""

    def map(
        self, work: Callable[[Batch], Result], batches: Iterable[Batch], *, with_model: bool = False
    ) -> Iterator[Result]:
        """Yield `work(batch)` for each batch, in order.

        Set `with_model` if `work` loads a model: a cluster then keeps its workers between batches,
        and gives them its GPUs.
        """
        if not self.is_remote:
            return map(work, batches)
        from commtopic.execution.ray import map_batches

        return map_batches(work, batches, with_model)


LOCAL = Executor()


@contextmanager
def open_executor(ray_address: str | None) -> Iterator[Executor]:
    """Run the block in bounded memory, on the Ray cluster at this address or else locally."""
    from commtopic.execution.memory import bounded_memory  # It imports numpy and polars.

    with bounded_memory():
        if ray_address is None:
            yield LOCAL
            return
        if find_spec("ray") is None:
            raise CommtopicError(
                'Ray is not installed; run pip install ".[ray]" in commtopic\'s folder'
            )
        from commtopic.execution.ray import connected

        with connected(ray_address):
            yield Executor(is_remote=True)
