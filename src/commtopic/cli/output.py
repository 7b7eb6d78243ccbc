"""A folder of results, in which a command replaces only what that command wrote.

The folder's manifest, `RESULT_MARK`, has a line for each result: its checksum, a space, and its
name, which ends in `/` for a folder.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryFile
from typing import Self

from polars.exceptions import PolarsError

from commtopic.errors import CommtopicError
from commtopic.paths import RESULT_MARK, checksum
from commtopic.persistence import storage
from commtopic.persistence.migrations import is_model_of_table
from commtopic.persistence.transaction import cannot_write, locked, not_replaceable, transaction

MODEL_FOLDER = "model"
BY_TOPIC = "posts-by-topic"
OPTIONS = "options.json"
POSTS_INDEX = "posts-index"
POSTS = ("posts.csv", "posts.parquet")
# What each command may write. It always writes the first.
_RESULTS = {
    "fit": (
        *("topics.csv", "representatives.csv", "report.html", "brief.md", *POSTS),
        *("changes.csv", "groups.csv", "groups.svg", BY_TOPIC, OPTIONS, POSTS_INDEX),
    ),
    "compare": (
        "comparison.csv",
        "agreement.csv",
        "topic_matches.csv",
        "comparison.md",
        "report.html",
    ),
    "transform": POSTS,
}


@dataclass(frozen=True)
class OutputFolder:
    """The `--out` folder of a command. `inputs` are the paths that the command reads."""

    folder: Path
    command: str
    inputs: Sequence[Path] = ()
    is_change: bool = False
    """Whether the results are made from the folder's own model, which may thus be replaced."""
    kept: set[str] = field(default_factory=set)
    """The earlier results that are still right. They stay, and need not be written again."""

    @classmethod
    def prepare(
        cls, folder: Path, command: str, inputs: Sequence[Path] = (), is_change: bool = False
    ) -> Self:
        """Refuse, before the slow work, a folder that the command could not write to."""
        output = cls(folder, command, inputs, is_change)
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        if not nearest.is_dir():
            raise CommtopicError(f"{nearest} is a file; give --out a folder")
        if nearest != folder:
            TemporaryFile(dir=nearest).close()
            return output
        with transaction(folder):  # This also clears up after a run that was killed.
            _remove_unfinished_of_0_2(folder)
            output._check()
            if command == "fit":
                output._check_model()
        return output

    @property
    def _names(self) -> tuple[str, ...]:
        return tuple(name for name in _RESULTS[self.command] if name not in self.kept)

    def holds(self, name: str) -> bool:
        """Whether this result is in the folder, just as it was written."""
        return _entry(self.folder / name) in self._manifest()

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A place to write the results, and to save the model as `MODEL_FOLDER`.

        They enter the folder together when the block ends, or not at all. No other command writes
        to the folder meanwhile, so the block may read the earlier results to make the new ones.
        """
        with _exit_on_sigterm(), transaction(self.folder) as change:
            try:
                yield change.staging
            except PolarsError as error:
                raise cannot_write(self.folder, error) from error
            self._write_manifest(change.staging)
            self._check()
            model = self.folder / MODEL_FOLDER
            if (change.staging / MODEL_FOLDER).exists() and os.path.lexists(model):
                # Replaced in place, as `save` does it, so that it can be loaded at every moment.
                with locked(model):
                    self._check_model()
                    storage.commit_model(change, MODEL_FOLDER, self._names)
            else:
                change.commit(RESULT_MARK, self._names)

    def _write_manifest(self, staging: Path) -> None:
        """List the staged results, and the earlier ones that stay in the folder."""
        # A changed model is the user's work. It is left unlisted, so that no `fit` replaces it.
        names = self._names if self.is_change else (*self._names, MODEL_FOLDER)
        written = [staging / name for name in names]
        others = [
            entry
            for entry in self._manifest()
            if (name := _name(entry)) not in self._names
            and (self.folder / name).exists()
            and not (staging / name).exists()
        ]
        entries = [*others, *(_entry(path) for path in written if path.exists())]
        (staging / RESULT_MARK).write_text("".join(f"{entry}\n" for entry in entries), "utf-8")

    def _manifest(self) -> list[str]:
        manifest = self.folder / RESULT_MARK
        return manifest.read_text("utf-8", "replace").splitlines() if manifest.exists() else []

    def _check(self) -> None:
        """Refuse to replace an input, an edited result, or a file that the manifest lacks."""
        listed, inputs = self._manifest(), {path.resolve() for path in self.inputs}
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
            if command != self.command and held and set(names) & set(self._names):
                raise CommtopicError(
                    f"{self.folder} holds the results of {command} ({', '.join(held)}); "
                    "give --out another folder"
                )
            listed = listed - set(names)  # Or fit's posts would be taken for transform's.

    def _check_model(self) -> None:
        """Refuse to replace an intact model unless `fit` saved it."""
        model, listed = self.folder / MODEL_FOLDER, self._manifest()
        if model.is_symlink():
            raise not_replaceable(model)
        storage.check_destination(model)
        if self.is_change or storage.read_index(model) is None or _entry(model) in listed:
            return
        names = set(map(_name, listed))
        is_from_0_2 = "topics.csv" in names and MODEL_FOLDER not in names
        if not (is_from_0_2 and is_model_of_table(model, self.folder / "topics.csv")):
            raise CommtopicError(
                f"{model} is not the model that fit last saved there, and may hold your labels, "
                "edits or updates; move it, or give --out another folder"
            )


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    """Turn SIGTERM into `SystemExit`, so that `kill` leaves no staged copy of the posts.

    Only while writing: during a fit, a Python handler would have to wait for compiled code.
    """
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, earlier or signal.SIG_DFL)
        yield


def _entry(path: Path) -> str | None:
    """The path's line in the manifest."""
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
    result_names = {f"earlier-{BY_TOPIC}"}.union(*_RESULTS.values())
    for path in list(folder.glob(".writing-????????/")):
        if not path.is_symlink() and {child.name for child in path.iterdir()} <= result_names:
            rmtree(path)
