"""Paths that more than one part of the package needs."""

from os import PathLike
from pathlib import Path

RESULT_MARK = ".commtopic"
"""The file that marks a folder of results, and lists what a command wrote there."""


def user_path(path: str | PathLike[str]) -> Path:
    """A path as the user means it, with `~` for their home."""
    return Path(path).expanduser()
