"""Find the files in folders and archives, and open them."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

from commtopic.errors import CommtopicError
from commtopic.io.fields import listed
from commtopic.io.ignored import File, archive_parts, is_archive_tweets, model_parts, results
from commtopic.paths import RESULT_MARK, user_path
from commtopic.progress import log, printable

_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DATA = re.compile(
    r"(?!readme|licen[cs]e).*\.(csv|tsv|txt|json|jsonl|ndjson|parquet|xls[xm]?|ods|zip|gz|bz2|xz)",
    re.I,
)


@dataclass(frozen=True)
class Source:
    """A file to read. One that was only `found` in a folder or a zip need not hold posts."""

    file: File
    found: bool = False

    def __str__(self) -> str:
        return printable(self.file)

    def __reduce__(self) -> tuple[Any, ...]:
        """An open zip cannot be sent to a cluster's worker, but its name can."""
        if isinstance(self.file, Path):
            return Source, (self.file, self.found)
        return _in_zip, (self.file.root.filename, self.file.at, self.found)

    @property
    def suffix(self) -> str:
        """The extension, under any compression."""
        return Path(re.sub(r"\.(gz|bz2|xz)$", "", self.file.name.lower())).suffix

    def beside(self, name: str) -> File:
        """Another file of the same folder."""
        return cast(File, self.file.parent) / name

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The file's bytes, decompressed."""
        with self.file.open("rb") as stream:
            start = stream.read(8)
            stream.seek(0)
            unpack = next((u for magic, u in _UNPACKERS.items() if start.startswith(magic)), None)
            yield io.BufferedReader(_UntilCut(unpack(stream), str(self))) if unpack else stream


def _in_zip(archive: str, member: str, found: bool) -> Source:
    return Source(zipfile.Path(archive, member), found)


class _UntilCut(io.RawIOBase):
    """A compressed stream that ends, with a warning, where its writer was interrupted."""

    def __init__(self, unpacked: io.BufferedIOBase, name: str) -> None:
        self._unpacked = unpacked
        self._name = name
        self._is_reported = False

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._unpacked.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        try:
            return self._unpacked.readinto1(buffer)
        except EOFError:
            if not self._is_reported:
                log.warning("%s is cut short, and is read as far as it goes", self._name)
            self._is_reported = True
            return 0


def find_sources(name: str | os.PathLike[str]) -> list[Source]:
    """The file itself, or the files of data in a folder or a zip."""
    path = user_path(name)
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a very long name)
        raise CommtopicError(
            f"there is no file or folder {str(name)[:200]!r}; check the path "
            "(in Python, a post's text goes in a list)"
        )
    if not (path.is_dir() or path.is_file()):
        raise CommtopicError(f"{path} is a pipe or a device; save the posts to a file first")
    return _sources_in(path, found=False)


def _sources_in(place: File, found: bool) -> list[Source]:
    if isinstance(place, Path) and place.is_file() and _is_zip_of_files(place):
        place = zipfile.Path(place)
    if not place.is_dir():
        return [Source(place, found)]
    files = sorted(_walk(place), key=str)
    data = [file for file in files if _DATA.fullmatch(file.name) or is_archive_tweets(file)]
    if not data and not found:
        if (place / RESULT_MARK).is_file():
            raise CommtopicError(f"{place} holds only results; name a file, such as posts.parquet")
        raise CommtopicError(f"{place} holds no CSV, JSON, Parquet, Excel or text file")
    if len(data) < len(files):
        read = set(map(str, data))
        others = (file.name for file in files if str(file) not in read)
        log.warning("%s: passed over %s", printable(place), printable(listed(others, 5)))
    return [source for file in data for source in _sources_in(file, found=True)]


def _walk(folder: File) -> Iterator[File]:
    hidden = (".", "__MACOSX", "~$")
    entries = {entry.name: entry for entry in folder.iterdir() if not entry.name.startswith(hidden)}
    ignored = {*archive_parts(entries), *results(folder, entries), *model_parts(entries)}
    for name, entry in entries.items():
        if name in ignored:
            continue
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not (isinstance(entry, Path) and entry.is_symlink()):
            yield from _walk(entry)


def _is_zip_of_files(path: Path) -> bool:
    """Workbooks are zips too."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return not {"[Content_Types].xml", "mimetype"} & set(archive.namelist())
