"""Read a JSON document value by value, with only a window of its text in memory."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from commtopic.errors import CommtopicError
from commtopic.io.envelopes import LISTS_OF_POSTS
from commtopic.io.limits import BLANK_LIMIT, DOCUMENT_LIMIT, too_blank, too_deep
from commtopic.io.lines import HALF_WRITTEN, Skipped

WINDOW = 4_000_000
_BETWEEN_VALUES = re.compile(r"[\s,\[\]]*")
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_BETWEEN_MEMBERS = re.compile(r"[\s,:\]]*")
_KEY = re.compile(r'\s*[{,]\s*"([^"\\]*)"\s*:\s*')
_MORE_VALUES = re.compile(r"[\n}]")
_DECODER = json.JSONDecoder()


class _CutShortError(Exception):
    """The file ends within a value."""


def document_values(text: IO[str], offset: int, skipped: Skipped) -> Iterator[tuple[int, Any]]:
    """The values of a document, or of its arrays, from `offset` on, each with its line."""
    window = _Window(text)
    window.advance(offset)
    try:
        if window.enter_long_list():
            while window.skip(_BETWEEN_ITEMS) not in ("]", ""):
                yield window.line, window.decode()
            # The rest of the object, such as a cursor, is no post.
            while window.skip(_BETWEEN_MEMBERS) not in ("}", ""):
                window.decode()
            window.step()
        while window.skip(_BETWEEN_VALUES):
            yield window.line, window.decode()
    except _CutShortError:
        skipped.add(window.line, HALF_WRITTEN)
    except RecursionError:
        raise too_deep(window.line) from None


class _Window:
    """A place in a stream of JSON, and the text that follows it."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream
        self._text, self._place = stream.read(WINDOW), 0
        self._excess_blank = 0
        self.line = 1

    def advance(self, place: int) -> None:
        self.line += self._text.count("\n", self._place, place)
        self._place = place

    def step(self) -> None:
        self.advance(min(self._place + 1, len(self._text)))

    def skip(self, gap: re.Pattern[str]) -> str:
        """Pass the gap, and give the character after it, or nothing at the end of the file."""
        while match := gap.match(self._text, self._place):
            self._excess_blank += match.end() - self._place
            self.advance(match.end())
            if self._excess_blank > BLANK_LIMIT:
                raise too_blank(self.line)
            # With text to spare, so that a number or a key is never cut by the window's end.
            if len(self._text) - self._place > WINDOW // 2 or not self._read_more():
                break
        return self._text[self._place : self._place + 1]

    def decode(self) -> Any:
        """The value that starts here."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._place)
            except json.JSONDecodeError as error:
                at_end = not _MORE_VALUES.search(self._text[error.pos :].rstrip())
                if not (at_end or error.msg.startswith("Unterminated string")):
                    self.advance(error.pos)
                    raise CommtopicError(
                        f"line {self.line:,} is not valid JSON ({error.msg}); mend it there"
                    ) from None
                if not self._read_more():
                    raise _CutShortError from None
            else:
                self._excess_blank -= end - self._place
                self.advance(end)
                return value

    def enter_long_list(self) -> bool:
        """Go into the `statuses` or the like of an object, if they reach past the window."""
        place = self._place
        while key := _KEY.match(self._text, place):
            try:
                _, place = _DECODER.raw_decode(self._text, key.end())
            except json.JSONDecodeError:
                is_list = key[1] in LISTS_OF_POSTS and self._text.startswith("[", key.end())
                if is_list:
                    self.advance(key.end() + 1)
                return is_list
        return False

    def _read_more(self) -> bool:
        """At least double what is left, so that a long value is not parsed many times."""
        left = len(self._text) - self._place
        if left > DOCUMENT_LIMIT:
            raise CommtopicError(
                f"one JSON object is limited to {DOCUMENT_LIMIT:,} characters; "
                "save it as an array or as JSON Lines"
            )
        if more := self._stream.read(max(WINDOW, left)):
            self._text, self._place = self._text[self._place :] + more, 0
        return bool(more)
