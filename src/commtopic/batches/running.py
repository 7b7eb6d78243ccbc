"""Applying a function to batches: in this process, or on the Ray cluster that is in use."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import TypeVar

from commtopic.errors import CommtopicError

Batch = TypeVar("Batch")
Result = TypeVar("Result")

on_ray = ContextVar("on_ray", default=False)


@contextmanager
def running_on(ray_address: str | None) -> Iterator[None]:
    """Within the block, batches run on the Ray cluster at this address, if there is one."""
    if ray_address is None or on_ray.get():
        yield
        return
    if find_spec("ray") is None:
        raise CommtopicError(
            'Ray is not installed; run pip install ".[ray]" in commtopic\'s folder'
        )
    from commtopic.batches.ray_cluster import connected

    with connected(ray_address):
        token = on_ray.set(True)
        try:
            yield
        finally:
            on_ray.reset(token)


def map_batches(
    work: Callable[[Batch], Result], batches: Iterable[Batch], *, with_model: bool = False
) -> Iterator[Result]:
    """Each batch's result, in order.

    Work `with_model` is slow to start and can use a GPU, so a cluster gives it lasting workers.
    """
    if not on_ray.get():
        return map(work, batches)
    from commtopic.batches.ray_data import map_on_ray

    return map_on_ray(work, batches, with_model)
