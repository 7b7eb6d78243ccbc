"""The log and the progress bars. Both go to standard error."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from time import perf_counter

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

log = logging.getLogger("commtopic")
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False)

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


def printable(text: object) -> str:
    """Text on one line, without the control characters that a terminal would obey."""
    return _CONTROL_CHARACTERS.sub(" ", str(text))


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        style = "yellow" if record.levelno >= logging.WARNING else None
        stderr.print(printable(record.getMessage()), style=style, soft_wrap=True)


_handler = _Handler()


@contextmanager
def reporting(verbose: bool) -> Iterator[None]:
    """Show the log and the progress bars within the block, if `verbose`."""
    if not verbose or _handler in log.handlers:
        yield
        return
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(_handler)
    try:
        yield
    finally:
        log.removeHandler(_handler)
        log.setLevel(level)


@contextmanager
def stage(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a progress bar for the block, and yield a function that advances it.

    The time that the block took is logged at the debug level.
    """
    start = perf_counter()
    if _handler in log.handlers and (stderr.is_terminal or stderr.is_jupyter):
        columns = (*Progress.get_default_columns(), TimeElapsedColumn())
        with Progress(*columns, console=stderr, transient=True) as bar:
            yield partial(bar.advance, bar.add_task(description, total=total))
    else:
        yield lambda _: None
    log.debug("%s took %.2f s", description, perf_counter() - start)
