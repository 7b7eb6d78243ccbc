"""The error for problems that the user can fix, and common checks that raise it."""

from collections.abc import Collection, Sized
from numbers import Integral


class CommtopicError(ValueError):
    """Bad input or a bad setting. The message says what was found and what to do."""


def require_choice(setting: str, value: object, choices: Collection[str]) -> None:
    """Refuse a setting that is not one of its choices."""
    if not isinstance(value, str) or value not in choices:
        raise CommtopicError(f"{setting} is {value!r}; use one of {', '.join(choices)}")


def require_count(setting: str, value: object, least: int = 1) -> None:
    """Refuse a setting that is not a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise CommtopicError(f"{setting} is {value!r}; use a whole number of at least {least}")


def require_one_each(setting: str, values: object, n: int, thing: str) -> None:
    """Refuse `values` unless it has one row for each of `n` things."""
    count = len(values) if isinstance(values, Sized) and not isinstance(values, str) else 0
    if count != n:
        raise CommtopicError(
            f"{setting} has {count:,} rows but there are {n:,} {thing}s; "
            f"pass one row for each {thing}"
        )
