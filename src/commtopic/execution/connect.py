"""Choosing the executor for a `ray_address`."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from commtopic.errors import CommtopicError
from commtopic.execution.executor import LOCAL, Executor


@contextmanager
def open_executor(ray_address: str | None) -> Iterator[Executor]:
    """The Ray cluster at this address, for the length of the block; with None, this process."""
    if ray_address is None:
        yield LOCAL
        return
    if find_spec("ray") is None:
        raise CommtopicError(
            'Ray is not installed; run pip install ".[ray]" in commtopic\'s folder'
        )
    from commtopic.execution.ray import RayExecutor, connected

    with connected(ray_address):
        yield RayExecutor()
