"""What the files beside a JSON file add to it: an X archive's parts, and a page's `includes`."""

import html
import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, cast

from commtopic.errors import CommtopicError
from commtopic.io.envelopes import Record
from commtopic.io.files import ACADEMIC_PAGE, File, Source
from commtopic.io.markup import URL
from commtopic.progress import log

ARCHIVE_OWNER = "(archive owner)"

_OPENING_CHARS = 80
_MAX_NOTE_DELAY_SECONDS = 60


def with_includes(source: Source, values: Iterable[tuple[int, Any]]) -> Iterable[tuple[int, Any]]:
    """academictwitteR's `data_N.json` and `users_N.json`, as the page of API v2 that they were."""
    name = source.file.name
    if name.startswith("users_") and _beside(source, name.replace("users_", "data_")).is_file():
        raise CommtopicError("this holds only the context of its data_ file; give their folder")
    includes = _beside(source, name.replace("data_", "users_"))
    if not (ACADEMIC_PAGE.fullmatch(name) and includes.is_file()):
        return values
    return [(1, {"data": [value for _, value in values], "includes": _load(includes)})]


def with_archive_parts(source: Source, tweets: Iterable[Record]) -> Iterator[Record]:
    """Add the author, from `account.js`, and the whole of long texts, from `note-tweet.js`."""
    account = _beside(source, "account.js")
    handle = re.search(r'"username"\s*:\s*"(\w+)"', _text(account) if account.is_file() else "")
    if not handle:
        log.warning("%s has no account.js beside it, so its author is %s", source, ARCHIVE_OWNER)
    notes = _notes(_beside(source, "note-tweet.js"))
    for tweet in tweets:
        tweet["screen_name"] = handle[1] if handle else ARCHIVE_OWNER
        text = str(tweet.get("full_text"))
        if notes and (whole := _whole_text(tweet, notes.get(_opening(text), []))):
            # A note leaves out the handles with which a reply opens.
            addressees = (
                "" if whole.startswith("@") else re.sub(r"(?s)^((?:@\w+ )*).*", r"\1", text)
            )
            tweet |= {"full_text": addressees + whole, "entities": None}
        yield tweet


def _notes(file: File) -> dict[str, list[tuple[datetime, str]]]:
    """The time and the text of each long post, by its opening. A note names no tweet."""
    notes: dict[str, list[tuple[datetime, str]]] = {}
    try:
        for item in _load(file) if file.is_file() else []:
            time, text = item["noteTweet"]["createdAt"], item["noteTweet"]["core"]["text"]
            notes.setdefault(_opening(text), []).append((datetime.fromisoformat(time), text))
    except (KeyError, TypeError, ValueError):
        raise CommtopicError(f"{file.name} is not as X writes it; move it away") from None
    return notes


def _whole_text(tweet: Record, notes: list[tuple[datetime, str]]) -> str | None:
    """Of the notes that open as the tweet does, the one that was written with it."""
    try:
        time = datetime.strptime(tweet["created_at"], "%a %b %d %H:%M:%S %z %Y")
        delay, text = min((abs(time - written).total_seconds(), text) for written, text in notes)
    except (KeyError, TypeError, ValueError):
        return None
    return text if delay <= _MAX_NOTE_DELAY_SECONDS else None


def _opening(text: str) -> str:
    return re.sub(rf"{URL}|@\w+|\W", "", html.unescape(text))[:_OPENING_CHARS]


def _beside(source: Source, name: str) -> File:
    return cast(File, source.file.parent) / name


def _text(file: File) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace")


def _load(file: File) -> Any:
    try:
        return json.loads(re.sub(r"^\s*window\.YTD\.[\w.]+\s*=|;\s*$", "", _text(file)))
    except (ValueError, RecursionError) as error:
        raise CommtopicError(f"{file.name} beside it is not valid JSON ({error})") from None
