"""An error in place of a hang, in a process that was forked after polars had started.

Threads do not survive a fork, and polars would wait for its own for ever.
"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from traceback import walk_stack
from typing import Any

from commtopic.errors import CommtopicError

_POOL_THREADS = ("polars-0", "async-executor")

_polars_started = False
_threads_lost = False


def watch_forks() -> None:
    if hasattr(os, "register_at_fork"):  # Windows does not fork.
        os.register_at_fork(before=_before_fork, after_in_child=_in_child)


def require_polars_threads() -> None:
    if _threads_lost:
        raise CommtopicError(
            "this process was forked from one that had started polars, so commtopic would hang "
            'in it; start your workers with multiprocessing.get_context("spawn"), and pass them '
            "the model or load it in each"
        )


def _before_fork() -> None:
    global _polars_started
    # Importing that module runs a query. The user's own queries show only in Linux's thread names.
    _polars_started = "commtopic.io.table" in sys.modules or (
        "polars" in sys.modules and any(name.startswith(_POOL_THREADS) for name in _thread_names())
    )


def _thread_names() -> list[str]:
    names = []
    for file in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # The thread has just ended.
            names.append(file.read_text(errors="replace"))
    return names


def _in_child() -> None:
    """Guard the methods that run a query, eager or lazy, which covers all of our entry points."""
    global _threads_lost
    if _polars_started and not _threads_lost:
        _threads_lost = True
        lazy_frame = sys.modules["polars"].LazyFrame
        for name in vars(lazy_frame).keys() & {"collect", "_collect_eager"}:
            setattr(lazy_frame, name, _guarded(getattr(lazy_frame, name)))


def _guarded(method: Callable[..., Any]) -> Callable[..., Any]:
    """The user's own queries are left alone, as some need no thread."""

    @wraps(method)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        callers = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe(1)))
        if any(name.startswith("commtopic.") for name in callers):
            require_polars_threads()
        return method(*args, **kwargs)

    return guarded
