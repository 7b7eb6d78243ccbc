"""State of the whole process: temporary overrides, its heaps, and whether a fork has broken polars.

Threads do not survive a fork, so in the child polars would wait for its thread pool for ever.
"""

import ctypes
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from commtopic.errors import CommtopicError

_POLARS_THREAD_NAMES = ("polars-0", "async-executor")
_M_ARENA_MAX = -8

_polars_started = False
_threads_lost = False


@contextmanager
def override_environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set these environment variables within the block."""
    previous = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables.keys() - previous.keys():
            os.environ.pop(name, None)
        os.environ.update(previous)


@contextmanager
def override_attribute(owner: object, name: str, value: object) -> Iterator[None]:
    """Replace an existing attribute within the block."""
    previous = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, previous)


def limit_heaps() -> None:
    """glibc gives threads heaps of their own, and each keeps tens of megabytes that are free.

    Call it before any thread starts, and only in a process that is ours.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, max(len(os.sched_getaffinity(0)) // 2, 1))


def watch_forks() -> None:
    """Register the hooks that `require_polars_threads` depends on."""
    if hasattr(os, "register_at_fork"):  # Windows does not fork.
        os.register_at_fork(before=_before_fork, after_in_child=_after_fork_in_child)


def require_polars_threads() -> None:
    """Raise an error where a polars query would hang. Every entry point calls this first."""
    global _polars_started
    if _threads_lost:
        raise CommtopicError(
            "this process was forked from one that had started polars, so commtopic would hang "
            'in it; start your workers with multiprocessing.get_context("spawn"), and pass them '
            "the model or load it in each"
        )
    _polars_started = True


def _before_fork() -> None:
    global _polars_started
    # Only Linux shows thread names, so loading the module that makes tables counts as a start too.
    _polars_started |= "commtopic.io.table" in sys.modules or (
        "polars" in sys.modules
        and any(name.startswith(_POLARS_THREAD_NAMES) for name in _thread_names())
    )


def _after_fork_in_child() -> None:
    global _threads_lost
    _threads_lost = _polars_started


def _thread_names() -> list[str]:
    names = []
    for file in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # The thread has just ended.
            names.append(file.read_text(errors="replace"))
    return names
