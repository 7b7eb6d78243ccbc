"""Input files: finding them in folders and archives, and opening them as bytes or lines."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from hashlib import file_digest
from pathlib import Path
from typing import IO, Any, TypeAlias, cast

import charset_normalizer
from backports import zstd

from commtopic.errors import CommtopicError
from commtopic.io.schema import abbreviated_list
from commtopic.paths import RESULT_MARK, user_path
from commtopic.progress import log, printable

# A file on disk, or one inside a zip.
File: TypeAlias = Path | zipfile.Path

# In characters. A page of 500 tweets from the API, on one line, has about 4 million.
MAX_RECORD_CHARS = 64_000_000
# How far blank space may exceed the records before it. An export can end in a million blank rows.
MAX_BLANK_CHARS = 2_000_000

ACADEMIC_PAGE = re.compile(r"data_\d*\.json")
HALF_WRITTEN = "the last record is half written or broken"

_ENCODINGS = ["utf_16", "cp1252"]
_SAMPLE_BYTES = 4_000_000
_NOT_ASCII = bytes(range(128, 256))
_UNPACKERS: dict[bytes | tuple[bytes, ...], Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): bz2.open,
    b"\xfd7zXZ": lzma.open,
    # Large public dumps are packed with `--long=31`, and `pzstd` starts with a frame to skip.
    (b"\x28\xb5\x2f\xfd", b"P*M\x18"): partial(
        zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}
    ),
}
_COMPRESSED = r"\.(gz|bz2|xz|zst)$"
_UTF8_START = re.compile(rb"[\xc2-\xf4][\x80-\xbf]")
_DATA_FILE = re.compile(
    r"(?!readme|licen[cs]e|thumbs\.db).*\.(csv|tsv|txt|json|jsonl|ndjson|parquet|feather|arrow"
    r"|xls[xm]?|ods|db|sqlite3?|dta|rds|rda|rdata|zip|gz|bz2|xz|zst)",
    re.I,
)
_ARCHIVE_TWEETS = re.compile(r"(community-)?tweets?(-part\d+)?\.js")
_ARCHIVE_PART = re.compile(r".*(\.js|_media)|README\.txt")
_MODEL_PART = re.compile(r"part-[0-9a-f]{32}\..*")
_TOPIC_COLUMN = re.compile(rb'(^|\xbf|[,;\t])"?topic"?([,;\t\r\n]|$)', re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    """A file to read. One that was `discovered` in a folder or a zip may hold no posts."""

    file: File
    discovered: bool = False

    def __str__(self) -> str:
        return printable(self.file)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle a zip member by name, as an open zip cannot be sent to a worker."""
        if isinstance(self.file, Path):
            return Source, (self.file, self.discovered)
        return _in_zip, (self.file.root.filename, self.file.at, self.discovered)

    @property
    def suffix(self) -> str:
        """The extension, under any compression."""
        return Path(re.sub(_COMPRESSED, "", self.file.name.lower())).suffix

    def sha256(self) -> str:
        """The checksum of the file as it is stored, which `sha256sum` also gives."""
        with self.file.open("rb") as stream:
            return file_digest(cast(io.BufferedReader, stream), "sha256").hexdigest()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The file's bytes, decompressed."""
        with self.file.open("rb") as stream:
            start = stream.read(8)
            stream.seek(0)
            unpack = next((u for magic, u in _UNPACKERS.items() if start.startswith(magic)), None)
            yield (
                io.BufferedReader(_TruncatedStream(unpack(stream), str(self))) if unpack else stream
            )


def _in_zip(archive: str, member: str, discovered: bool) -> Source:
    return Source(zipfile.Path(archive, member), discovered)


class _TruncatedStream(io.RawIOBase):
    """A compressed stream that ends, with a warning, where its writer was interrupted."""

    def __init__(self, stream: io.BufferedIOBase, name: str) -> None:
        self._stream = stream
        self._name = name
        self._is_reported = False

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._stream.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        try:
            return self._stream.readinto1(buffer)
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
    return _sources_in(path, discovered=False)


def _sources_in(path: File, discovered: bool) -> list[Source]:
    if isinstance(path, Path) and path.is_file() and _is_zip_of_files(path):
        path = zipfile.Path(path)
    if not path.is_dir():
        return [Source(path, discovered)]
    files = sorted(_walk(path), key=str)
    data = [file for file in files if _DATA_FILE.fullmatch(file.name) or _is_archive_tweets(file)]
    if not data and not discovered:
        if (path / RESULT_MARK).is_file():
            raise CommtopicError(f"{path} holds only results; name a file, such as posts.parquet")
        raise CommtopicError(f"{path} holds no CSV, JSON, Parquet, Excel or text file")
    if len(data) < len(files):
        read = set(map(str, data))
        others = (file.name for file in files if str(file) not in read)
        log.warning("%s: passed over %s", printable(path), printable(abbreviated_list(others, 5)))
    return [source for file in data for source in _sources_in(file, discovered=True)]


def _walk(folder: File) -> Iterator[File]:
    """The files under a folder, except hidden ones, X archives' other parts and command output."""
    hidden = (".", "__MACOSX", "~$")
    entries = {entry.name: entry for entry in folder.iterdir() if not entry.name.startswith(hidden)}
    ignored = {*_archive_parts(entries), *_result_files(folder, entries), *_model_parts(entries)}
    # academictwitteR saves each page's `includes` beside it, and they are read with the page.
    ignored |= {
        name.replace("data_", "users_") for name in entries if ACADEMIC_PAGE.fullmatch(name)
    }
    for name, entry in entries.items():
        if name in ignored:
            continue
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not (isinstance(entry, Path) and entry.is_symlink()):
            yield from _walk(entry)


def _is_zip_of_files(path: Path) -> bool:
    """Whether this is a zip archive, and not a workbook, which is a zip too."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return not {"[Content_Types].xml", "mimetype"} & set(archive.namelist())


def _is_archive_tweets(file: File) -> bool:
    return bool(_ARCHIVE_TWEETS.fullmatch(file.name))


def _archive_parts(entries: Mapping[str, File]) -> Iterator[str]:
    """The names to skip in an X archive. Its messages and login records are never opened."""
    if any(map(_is_archive_tweets, entries.values())):
        others = (name for name, entry in entries.items() if not _is_archive_tweets(entry))
        yield from filter(_ARCHIVE_PART.fullmatch, others)
    if "Your archive.html" in entries:
        yield from ("Your archive.html", "assets")


def _model_parts(entries: Mapping[str, File]) -> list[str]:
    """The files of a saved model."""
    parts = list(filter(_MODEL_PART.fullmatch, entries))
    return [*parts, "model.json"] if parts and "model.json" in entries else []


def _result_files(folder: File, entries: Mapping[str, File]) -> Iterator[str]:
    """The names that a command wrote in the folder, unless the user has since replaced them."""
    mark = folder / RESULT_MARK
    if not mark.is_file():
        return
    checksums: dict[str, set[str]] = {}
    for line in mark.read_text(encoding="utf-8", errors="replace").splitlines():
        checksum, _, name = line.partition(" ")
        checksums.setdefault(name.removesuffix("/"), set()).add(checksum)
    for name in checksums.keys() & entries.keys():
        if not entries[name].is_file() or _is_result(entries[name], checksums[name]):
            yield name


def _is_result(file: File, checksums: set[str]) -> bool:
    with file.open("rb") as stream:
        # A table that was saved again from a spreadsheet still repeats the posts beside it.
        if file.name.endswith(".csv") and _TOPIC_COLUMN.search(stream.readline(100_000)):
            return True
    return Source(file).sha256() in checksums


def as_text(stream: IO[bytes], name: str) -> IO[str]:
    """Decode the stream in its detected encoding, with universal newlines."""
    sample = stream.read(_SAMPLE_BYTES).rstrip(_NOT_ASCII)  # Do not split a character.
    stream.seek(0)
    # One character that is cut short would make the detector reject UTF-8 for the whole file.
    broken = sample.decode(errors="replace").count("\ufffd") - sample.count("\ufffd".encode())
    if json.detect_encoding(sample).startswith("utf-8") and (
        not broken or len(_UTF8_START.findall(sample)) >= broken
    ):
        return io.TextIOWrapper(stream, "utf_8_sig", "surrogateescape")
    # Tweets are messier than the prose that the default threshold expects.
    match = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1).best()
    if match is None:
        raise CommtopicError(
            "this text is not in UTF-8, UTF-16 or Windows-1252; convert it to UTF-8"
        )
    if match.encoding == "cp1252":
        log.warning("%s is not UTF-8, and is read as Windows-1252", name)
    return io.TextIOWrapper(stream, match.encoding, "surrogateescape")


def read_lines(text: IO[str], skipped: "SkippedLines") -> Iterator[str]:
    """Yield each line. One over the limit is refused before the rest of it is read."""
    excess_blank = 0
    for number, line in enumerate(iter(partial(text.readline, MAX_RECORD_CHARS + 1), ""), 1):
        if (length := len(line)) > MAX_RECORD_CHARS:
            raise too_long(number)
        excess_blank += length if line.isspace() else -length
        if excess_blank > MAX_BLANK_CHARS:
            raise too_blank(number)
        if not line.isascii():
            skipped.check_characters(line, number)
        yield line


class SkippedLines:
    """The lines of a file that were left out, by reason, and those with a broken character."""

    def __init__(self) -> None:
        self.lines: dict[str, list[int]] = defaultdict(list)
        self.damaged: list[int] = []

    def add(self, line: int, reason: str) -> None:
        self.lines[reason].append(line)

    def check_characters(self, text: str, first_line: int) -> None:
        try:
            text.encode()
        except UnicodeEncodeError:
            lines = enumerate(text.split("\n"), first_line)
            self.damaged += [n for n, line in lines if re.search("[\udc80-\udcff]", line)]

    def messages(self) -> list[str]:
        damaged = f"a character is cut or broken at line {abbreviated_list(self.damaged, 10)}"
        return [damaged] * bool(self.damaged) + [
            f"left out line{'s' * (len(lines) > 1)} {abbreviated_list(lines, 10)}: {reason}"
            for reason, lines in self.lines.items()
        ]


def too_long(line: int) -> CommtopicError:
    """The error for a record past the limit."""
    return CommtopicError(
        f"the record at line {line:,} is over the limit of {MAX_RECORD_CHARS:,} characters; "
        "save the file with one post on each line"
    )


def too_blank(line: int) -> CommtopicError:
    """The error for blank space past the limit."""
    return CommtopicError(
        f"by line {line:,} its blank space is over the limit of {MAX_BLANK_CHARS:,} characters; "
        "remove the blank lines"
    )
