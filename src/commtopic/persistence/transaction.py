"""Replace files in a folder, all together or not at all. Every output is written this way.

Under the folder's lock, the new files are written to a hidden work folder. Then:

1. The files that they replace are moved into the work folder. One that is locked fails here.
2. One file, the index, is renamed over its earlier version. This is the commit.
3. The other new files are moved in.

So the folder never shows the files of two runs. Whatever interrupts the steps, `_settle` undoes
them up to the commit and completes them after it: at once, or after a kill in the next transaction.
"""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from secrets import token_hex
from shutil import rmtree

from filelock import FileLock, Timeout

from commtopic.errors import CommtopicError
from commtopic.paths import RESULT_MARK
from commtopic.progress import log

_LOCK = ".commtopic-lock"
_WORK_FOLDER = re.compile(r"\.commtopic-[0-9a-f]{8}")
# Names in a work folder. The steps are under way while `_OLD` exists, and uncommitted while
# `_INDEX` does.
_NEW, _OLD, _INDEX = "new", "old", "index"
_RETRY_SECONDS = (0.01, 0.05, 0.2, 0.5)


@dataclass(frozen=True)
class Transaction:
    """A change to `folder`: write the new files to `staging`, then call `commit`."""

    folder: Path
    _work: Path

    @property
    def staging(self) -> Path:
        """Where to write the new files, under the names that they are to have in the folder."""
        return self._work / _NEW

    def commit(self, index: str, replaced: Iterable[str] = ()) -> None:
        """Put the staged files in the folder, once the block ends.

        Args:
            index: A staged file that readers must never find missing.
            replaced: The other files and folders to remove, whether or not a new one is staged.
        """
        for path in filter(Path.is_file, self.staging.rglob("*")):
            sync(path)
        _rename(self.staging / index, self._work / _INDEX)
        (self._work / _OLD).mkdir()
        for name in replaced:
            if (self.folder / name).exists():
                _rename(self.folder / name, self._work / _OLD / name)
        _rename(self._work / _INDEX, self.folder / index)

    def add(self, name: str) -> None:
        """Move in, ahead of the commit, a staged file that only the new index refers to."""
        sync(self.staging / name)
        _rename(self.staging / name, self.folder / name)


@contextmanager
def transaction(folder: Path) -> Iterator[Transaction]:
    """Hold the folder's lock for the block. Unless the block commits, the folder stays as it is."""
    try:
        with locked(folder):
            work = folder / f".commtopic-{token_hex(4)}"
            try:
                (work / _NEW).mkdir(parents=True)
                yield Transaction(folder, work)
            finally:
                _settle(work)
    except OSError as error:
        raise cannot_write(folder, error) from error


def is_temporary(path: Path) -> bool:
    """Whether this is named like the lock or the work folder of a transaction."""
    return path.name == _LOCK or bool(_WORK_FOLDER.fullmatch(path.name))


def cannot_write(folder: Path, error: Exception) -> CommtopicError:
    """The error for a failed write. For a path in a work folder, it names the folder above."""
    folder = Path(*takewhile(lambda part: not _WORK_FOLDER.fullmatch(part), folder.parts))
    remedy = (
        "close any program that has the file open, check its permissions"
        if isinstance(error, PermissionError)
        else "make room"
    )
    return CommtopicError(f"cannot write to {folder} ({error}); {remedy}, or choose another folder")


def not_replaceable(path: Path) -> CommtopicError:
    return CommtopicError(
        f"{path} has been edited, or was not written by commtopic; move it, or write somewhere else"
    )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for the folder's lock, and clear up after any holder that was killed."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        log.warning(f"Waiting for another process that is writing to {folder}")
        lock.acquire()
    try:
        for abandoned in list(filter(_is_work_folder, folder.iterdir())):
            _settle(abandoned)
        yield
    finally:
        # Leave no file behind. filelock deletes it on Windows; elsewhere only the holder may,
        # and a waiter that then gets the deleted file's lock tries again.
        if os.name == "posix":
            with suppress(OSError):
                (folder / _LOCK).unlink()
        lock.release()


def _is_work_folder(path: Path) -> bool:
    return bool(_WORK_FOLDER.fullmatch(path.name)) and _is_real_folder(path)


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _settle(work: Path) -> None:
    """Undo or complete a transaction, and delete its work folder. It can itself be interrupted."""
    source = work / (_OLD if (work / _INDEX).exists() else _NEW)
    if _is_real_folder(work / _OLD) and _is_real_folder(source):
        # The manifest goes first, so that it lists every result that is in the folder.
        for path in sorted(source.iterdir(), key=lambda path: path.name != RESULT_MARK):
            target = work.parent / path.name
            # Anything else that has the name was put there by the user, after a kill.
            if path.name == RESULT_MARK or not os.path.lexists(target):
                _rename(path, target)
        _rename(work / _OLD, work / "settled")
    rmtree(work, ignore_errors=True)  # What is still open is deleted by the next transaction.


def _rename(source: Path, target: Path) -> None:
    """Retry for a moment: Windows refuses while a reader or virus scanner has either file open."""
    for seconds in _RETRY_SECONDS:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(seconds)
    source.replace(target)


def sync(path: Path) -> None:
    """Wait until the file is on the disk."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
