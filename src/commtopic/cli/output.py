"""A folder of results, in which a command replaces only what a command wrote."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from commtopic.errors import CommtopicError

_MANIFEST = ".commtopic"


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
            ours = sorted({*self._written_before(), *self._names})
            (self.folder / _MANIFEST).write_text("\n".join(ours))
            for name in self._names:
                Path(temporary, name).replace(self.folder / name)

    def _check(self) -> None:
        nearest = next(path for path in (self.folder, *self.folder.parents) if path.exists())
        if not nearest.is_dir():
            raise CommtopicError(f"{nearest} is a file; give --out a folder")
        TemporaryDirectory(dir=nearest).cleanup()
        for name in self._names:
            target = self.folder / name
            if target.exists() and any(_within(target, source) for source in self._inputs):
                raise CommtopicError(f"{target} is an input; give --out another folder")
            if (target.exists() or target.is_symlink()) and name not in self._written_before():
                raise CommtopicError(
                    f"{target} was not written by commtopic; move it, or give --out another folder"
                )

    def _written_before(self) -> list[str]:
        manifest = self.folder / _MANIFEST
        return manifest.read_text().splitlines() if manifest.exists() else []


def _within(one: Path, other: Path) -> bool:
    one, other = one.resolve(), other.resolve()
    return one.is_relative_to(other) or other.is_relative_to(one)
