"""A folder of results, in which a command replaces only what a command wrote."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from commtopic.errors import CommtopicError
from commtopic.paths import RESULT_MARK, checksum


class OutputFolder:
    """Make it before the slow work: it refuses at once a folder that it could not write to."""

    def __init__(self, folder: Path, names: Sequence[str], inputs: Sequence[Path] = ()) -> None:
        self.folder, self._names, self._inputs = folder, names, inputs
        self._check()

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A place to write the files. They enter the folder only once all are written."""
        from polars.exceptions import PolarsError

        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with TemporaryDirectory(prefix=".writing-", dir=self.folder) as temporary:
                yield Path(temporary)
                self._check()
                self._move_in(Path(temporary))
        except (OSError, PolarsError) as error:
            raise CommtopicError(
                f"cannot write the results to {self.folder} ({error}); "
                "make room, or give --out another folder"
            ) from error

    def _move_in(self, temporary: Path) -> None:
        written = [path for path in map(temporary.joinpath, self._names) if path.exists()]
        # Listed before they move in, so that a run that is killed leaves nothing unlisted.
        with (self.folder / RESULT_MARK).open("a") as listing:
            listing.writelines(f"{_entry(path)}\n" for path in written)
        for path in filter(Path.is_file, written):
            path.replace(self.folder / path.name)
        # A folder cannot be renamed over another, and one from an earlier run would now be wrong.
        for earlier in filter(Path.is_dir, map(self.folder.joinpath, self._names)):
            earlier.rename(temporary / f"earlier-{earlier.name}")
        for path in filter(Path.is_dir, written):
            path.rename(self.folder / path.name)

    def _check(self) -> None:
        nearest = next(path for path in (self.folder, *self.folder.parents) if path.exists())
        if not nearest.is_dir():
            raise CommtopicError(f"{nearest} is a file; give --out a folder")
        TemporaryDirectory(dir=nearest).cleanup()
        listing, inputs = self.folder / RESULT_MARK, {path.resolve() for path in self._inputs}
        ours = listing.read_text().splitlines() if listing.exists() else []
        for target in (self.folder / name for name in self._names):
            is_input = any(path.is_relative_to(target.resolve()) for path in inputs)
            if target.exists() and (is_input or self.folder.resolve() in inputs):
                raise CommtopicError(f"{target} is an input; give --out another folder")
            if target.is_symlink() or (target.exists() and _entry(target) not in ours):
                raise CommtopicError(
                    f"{target} has been edited, or was not written by commtopic; "
                    "move it, or give --out another folder"
                )


def _entry(path: Path) -> str | None:
    if path.is_dir():
        inside = repr([_entry(child) for child in sorted(path.iterdir())])
        return f"{sha256(inside.encode()).hexdigest()} {path.name}/"
    return f"{checksum(path)} {path.name}" if path.is_file() else None
