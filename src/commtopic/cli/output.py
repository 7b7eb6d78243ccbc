"""A folder of results, in which a command replaces only what a command wrote."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import file_digest
from pathlib import Path
from tempfile import TemporaryDirectory

from commtopic.errors import CommtopicError
from commtopic.paths import RESULT_MARK


class OutputFolder:
    """Make it before the slow work: it refuses at once a folder that it could not write to."""

    def __init__(self, folder: Path, names: Sequence[str], inputs: Sequence[Path] = ()) -> None:
        self.folder, self._names, self._inputs = folder, names, inputs
        self._check()

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A place to write the files. They enter the folder only once all are written."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".writing-", dir=self.folder) as temporary:
            yield Path(temporary)
            self._check()
            # Listed before they move in, so that a run that is killed leaves nothing unlisted.
            with (self.folder / RESULT_MARK).open("a") as listing:
                listing.writelines(f"{_entry(Path(temporary, name))}\n" for name in self._names)
            for name in self._names:
                Path(temporary, name).replace(self.folder / name)

    def _check(self) -> None:
        nearest = next(path for path in (self.folder, *self.folder.parents) if path.exists())
        if not nearest.is_dir():
            raise CommtopicError(f"{nearest} is a file; give --out a folder")
        TemporaryDirectory(dir=nearest).cleanup()
        listing, inputs = self.folder / RESULT_MARK, {path.resolve() for path in self._inputs}
        ours = listing.read_text().splitlines() if listing.exists() else []
        for target in (self.folder / name for name in self._names):
            if target.exists() and {target.resolve(), self.folder.resolve()} & inputs:
                raise CommtopicError(f"{target} is an input; give --out another folder")
            if target.is_symlink() or (target.exists() and _entry(target) not in ours):
                raise CommtopicError(
                    f"{target} has been edited, or was not written by commtopic; "
                    "move it, or give --out another folder"
                )


def _entry(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return f"{file_digest(file, 'sha256').hexdigest()} {path.name}"
