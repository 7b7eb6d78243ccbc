"""Paths that more than one part of the package needs."""

import os
from hashlib import file_digest
from os import PathLike
from pathlib import Path

from platformdirs import user_cache_path

RESULT_MARK = ".commtopic"
"""The file that marks a folder of results, and lists what a command wrote there."""


def user_path(path: str | PathLike[str]) -> Path:
    """A path from the user, with `~` expanded."""
    return Path(path).expanduser()


def cache_folder() -> Path:
    """`$COMMTOPIC_CACHE`, or else commtopic's folder in the user's cache."""
    chosen = os.environ.get("COMMTOPIC_CACHE")
    return user_path(chosen or user_cache_path("commtopic", appauthor=False))


def ensure_cache_folder() -> Path:
    """The cache folder, created if need be so that only its owner can read it."""
    cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    return cache_folder()


def checksum(path: Path) -> str:
    """The SHA-256 of a file's content."""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
