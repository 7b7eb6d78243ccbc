"""The error for problems that the user can put right."""

from collections.abc import Collection


class CommtopicError(ValueError):
    """Bad input or a bad setting. The message says what was found and what to do."""


def require_choice(setting: str, value: object, choices: Collection[str]) -> None:
    """Refuse a setting that is not one of its choices."""
    if not isinstance(value, str) or value not in choices:
        raise CommtopicError(f"{setting} is {value!r}; use one of {', '.join(choices)}")
