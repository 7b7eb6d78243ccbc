"""What a folder holds that is not read: the rest of an X archive, and commtopic's own output."""

import re
import zipfile
from collections.abc import Iterator, Mapping
from hashlib import file_digest
from io import BufferedReader
from pathlib import Path
from typing import TypeAlias, cast

from commtopic.paths import RESULT_MARK

# A file on disk, or one inside a zip.
File: TypeAlias = Path | zipfile.Path

_ARCHIVE_TWEETS = re.compile(r"tweets?(-part\d+)?\.js")
_ARCHIVE_PART = re.compile(r".*(\.js|_media)|README\.txt")
_MODEL_PART = re.compile(r"part-[0-9a-f]{32}\..*")
_TOPIC_COLUMN = re.compile(rb'(^|\xbf|[,;\t])"?topic"?([,;\t\r\n]|$)', re.IGNORECASE)


def is_archive_tweets(file: File) -> bool:
    return bool(_ARCHIVE_TWEETS.fullmatch(file.name))


def archive_parts(entries: Mapping[str, File]) -> Iterator[str]:
    """An X archive also holds direct messages and login records, which are never opened."""
    if any(map(is_archive_tweets, entries.values())):
        others = (name for name, entry in entries.items() if not is_archive_tweets(entry))
        yield from filter(_ARCHIVE_PART.fullmatch, others)
    if "Your archive.html" in entries:
        yield from ("Your archive.html", "assets")


def model_parts(entries: Mapping[str, File]) -> list[str]:
    """The files of a saved model."""
    parts = list(filter(_MODEL_PART.fullmatch, entries))
    return [*parts, "model.json"] if parts and "model.json" in entries else []


def results(folder: File, entries: Mapping[str, File]) -> Iterator[str]:
    """What a command wrote in the folder, unless the user's own file has since taken its name."""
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
        stream.seek(0)
        return file_digest(cast(BufferedReader, stream), "sha256").hexdigest() in checksums
