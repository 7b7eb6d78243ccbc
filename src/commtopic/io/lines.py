"""A file's lines of text, and a tally of those that are left out."""

import io
from collections import defaultdict
from collections.abc import Iterator
from typing import IO

import charset_normalizer

from commtopic.errors import CommtopicError
from commtopic.io.fields import listed
from commtopic.io.limits import BLANK_LIMIT, RECORD_LIMIT, too_blank, too_long
from commtopic.progress import log

HALF_WRITTEN = "the last record is half written or broken"

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_BYTES = 4_000_000
_NOT_ASCII = bytes(range(128, 256))


def as_text(stream: IO[bytes], name: str) -> IO[str]:
    """The stream as text, with every kind of line end read as a newline."""
    sample = stream.read(_SAMPLE_BYTES).rstrip(_NOT_ASCII)  # Not to end within a character.
    stream.seek(0)
    # Tweets are messier than the prose that the default threshold expects.
    found = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1).best()
    if found is None:
        raise CommtopicError(
            "this is not CSV, JSON or other whole text in UTF-8, UTF-16 or Windows-1252; "
            "if it holds posts, save it again as UTF-8"
        )
    if found.encoding == "cp1252":
        log.warning("%s is not UTF-8, and is read as Windows-1252", name)
    return io.TextIOWrapper(stream, found.encoding.replace("utf_8", "utf_8_sig"), "surrogateescape")


def read_lines(text: IO[str]) -> Iterator[str]:
    """Each line. One past the limit is refused before the rest of it is read."""
    excess_blank = 0
    for number, line in enumerate(iter(lambda: text.readline(RECORD_LIMIT + 1), ""), 1):
        if (length := len(line)) > RECORD_LIMIT:
            raise too_long(number)
        excess_blank += length if line.isspace() else -length
        if excess_blank > BLANK_LIMIT:
            raise too_blank(number)
        yield line


class Skipped:
    """The lines of a file that were left out, by reason."""

    def __init__(self) -> None:
        self.lines: dict[str, list[int]] = defaultdict(list)

    def add(self, line: int, reason: str) -> None:
        self.lines[reason].append(line)

    def messages(self) -> list[str]:
        return [
            f"left out {'line' if len(lines) == 1 else 'lines'} {listed(lines, 10)}: {reason}"
            for reason, lines in self.lines.items()
        ]
