"""A folder of results, in which a command replaces only what that command wrote.

Its mark lists each result on a line: a checksum, a space, and the name, with `/` after a folder's.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryFile

from polars.exceptions import PolarsError

from commtopic.errors import CommtopicError
from commtopic.paths import RESULT_MARK, checksum
from commtopic.persistence import storage
from commtopic.persistence.migrations import is_model_of_table
from commtopic.persistence.transaction import cannot_write, locked, not_replaceable, transaction

MODEL_FOLDER = "model"
BY_TOPIC = "posts-by-topic"
_POSTS = ("posts.csv", "posts.parquet")
# What each command may write. It always writes the first.
_RESULTS = {
    "fit": ("topics.csv", "representatives.csv", "report.html", "brief.md", *_POSTS, BY_TOPIC),
    "compare": (
        "comparison.csv",
        "agreement.csv",
        "topic_matches.csv",
        "comparison.md",
        "report.html",
    ),
    "transform": _POSTS,
}


class OutputFolder:
    """Make it before the slow work: it refuses at once a folder that it could not write to."""

    def __init__(self, folder: Path, command: str, inputs: Sequence[Path] = ()) -> None:
        self.folder, self._command, self._inputs = folder, command, inputs
        self._names = _RESULTS[command]
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        if not nearest.is_dir():
            raise CommtopicError(f"{nearest} is a file; give --out a folder")
        if nearest != folder:
            TemporaryFile(dir=nearest).close()
            return
        with transaction(folder):  # This also clears up after a run that was killed.
            _remove_unfinished_of_0_2(folder)
            self._check()
            if command == "fit":
                self._check_model()

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A place to write the results, and to save the model as `MODEL_FOLDER`.

        They enter the folder together when the block ends, or not at all. No other command writes
        to the folder meanwhile, so the block may read the earlier results to make the new ones.
        """
        with _unwinding_on_sigterm(), transaction(self.folder) as change:
            try:
                yield change.staging
            except PolarsError as error:
                raise cannot_write(self.folder, error) from error
            self._write_mark(change.staging)
            self._check()
            model = self.folder / MODEL_FOLDER
            if (change.staging / MODEL_FOLDER).exists() and os.path.lexists(model):
                # Replaced in place, as `save` does it, so that it can be loaded at every moment.
                with locked(model):
                    self._check_model()
                    storage.commit_model(change, MODEL_FOLDER, self._names)
            else:
                change.commit(RESULT_MARK, self._names)

    def _write_mark(self, staging: Path) -> None:
        written = [staging / name for name in (*self._names, MODEL_FOLDER)]
        others = [
            entry
            for entry in self._listed()
            if (name := _name(entry)) not in self._names
            and (self.folder / name).exists()
            and not (staging / name).exists()
        ]
        entries = [*others, *(_entry(path) for path in written if path.exists())]
        (staging / RESULT_MARK).write_text("".join(f"{entry}\n" for entry in entries), "utf-8")

    def _listed(self) -> list[str]:
        mark = self.folder / RESULT_MARK
        return mark.read_text("utf-8", errors="replace").splitlines() if mark.exists() else []

    def _check(self) -> None:
        listed, inputs = self._listed(), {path.resolve() for path in self._inputs}
        self._check_other_commands(set(map(_name, listed)))
        for target in (self.folder / name for name in self._names):
            is_input = any(path.is_relative_to(target.resolve()) for path in inputs)
            if target.exists() and (is_input or self.folder.resolve() in inputs):
                raise CommtopicError(f"{target} is an input; give --out another folder")
            if target.is_symlink() or (target.exists() and _entry(target) not in listed):
                raise not_replaceable(target)

    def _check_other_commands(self, listed: set[str]) -> None:
        """Refuse a folder that holds another command's results, if the two share a file's name."""
        for command, names in _RESULTS.items():
            if names[0] not in listed:
                continue
            held = [name for name in names if name in listed and (self.folder / name).exists()]
            if command != self._command and held and set(names) & set(self._names):
                raise CommtopicError(
                    f"{self.folder} holds the results of {command} ({', '.join(held)}); "
                    "give --out another folder"
                )
            listed = listed - set(names)  # So that the posts of fit do not pass for transform's.

    def _check_model(self) -> None:
        model, listed = self.folder / MODEL_FOLDER, self._listed()
        if model.is_symlink():
            raise not_replaceable(model)
        storage.check_destination(model)
        if storage.read_index(model) is None or _entry(model) in listed:
            return
        names = set(map(_name, listed))
        is_from_0_2 = "topics.csv" in names and MODEL_FOLDER not in names
        if not (is_from_0_2 and is_model_of_table(model, self.folder / "topics.csv")):
            raise CommtopicError(
                f"{model} is not the model that fit last saved there, and may hold your labels "
                "or updates; move it, or give --out another folder"
            )


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """So that `kill` leaves no copy of the posts. During a fit it would wait for compiled code."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, earlier or signal.SIG_DFL)
        yield


def _entry(path: Path) -> str | None:
    if path.name == MODEL_FOLDER:  # Its index holds the checksums of all its other files.
        return f"{checksum(path / storage.INDEX)} {path.name}/"
    if path.is_dir():
        inside = repr([_entry(child) for child in sorted(path.iterdir())])
        return f"{sha256(inside.encode()).hexdigest()} {path.name}/"
    return f"{checksum(path)} {path.name}" if path.is_file() else None


def _name(entry: str) -> str:
    return entry.partition(" ")[2].removesuffix("/")


def _remove_unfinished_of_0_2(folder: Path) -> None:
    """Delete the copies of the posts that 0.2.0 left when it was killed."""
    ours = {f"earlier-{BY_TOPIC}"}.union(*_RESULTS.values())
    for path in list(folder.glob(".writing-????????/")):
        if not path.is_symlink() and {child.name for child in path.iterdir()} <= ours:
            rmtree(path)
