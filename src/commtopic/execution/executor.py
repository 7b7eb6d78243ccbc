"""Executors apply a function to batches: in this process, or on a Ray cluster."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Batch = TypeVar("Batch")
Result = TypeVar("Result")


class Executor:
    """Runs batches in this process, one after another."""

    is_remote = False

    def map(
        self, work: Callable[[Batch], Result], batches: Iterable[Batch], *, with_model: bool = False
    ) -> Iterator[Result]:
        """Each batch's result, in order.

        Work `with_model` is slow to start and can use a GPU, so a cluster gives it lasting workers.
        """
        return map(work, batches)


LOCAL = Executor()
