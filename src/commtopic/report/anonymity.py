"""A report's contents without handles, links or the names of files."""

import re
from bisect import bisect_left
from dataclasses import fields, is_dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl

from commtopic.arrays import Ints
from commtopic.io.schema import ACCOUNTS
from commtopic.text.corpus import Corpus
from commtopic.text.stop_words import stop_words
from commtopic.text.words import count_known_words

T = TypeVar("T")

# Every text is searched for handles unless its field is listed here, so a new field is safe.
_ACCOUNT_FIELDS = ("author", "reply_to", "account", "accounts")
_LINK_FIELDS = ("link", "reply_link")
_OUR_OWN_FIELDS = (
    *("colour", "unit", "starts", "date", "dates", "time_zone", "method", "methods"),
    *("verdict", "role", "finding", "trend", "period", "against"),
)

_LINK = re.compile(
    r"(?:https?[:…]|\bat://|\bwww\.)[!-~]*|\b(?:[\w-]+\.)+[a-z]{2,}/[!-~]*"
    r"|(?<![@\w.-])[\w-]+\.bsky\.social",
    re.IGNORECASE,
)
_LETTER = r"[^\W\u3000-\u9fff]"  # Chinese and Japanese put no space after a handle.
# With an e-mail address's first half, and Mastodon's and Bluesky's domains.
_MENTION = re.compile(rf"(?:[\w.+-]+(?=@[\w-]+\.[a-z]))?[@＠]({_LETTER}+(?:[.@-]{_LETTER}+)*)")
# A group that is a file goes whole, with its folders.
_FILE_NAME = re.compile(r"[^@].*\.[A-Za-z]\w{1,7}(?: \(\d+\))?")
# As in a title. The account that was asked for may have no posts.
_FILTER = re.compile(r"(?<=author=)([^\s,\0]+)")
_TOKEN = re.compile(r"[\u3000-\u9fff]|[^\W_\u3000-\u9fff]+|\S")
MAX_HANDLE_TOKENS = 8

# Some handles are ordinary words, such as "health". Without an @, these name nobody.
MIN_WORD_TEXTS = 20
MIN_WORD_RATIO = 3


class Anonymizer:
    """Replaces each account by a number, in the order in which it meets them."""

    def __init__(self, corpus: Corpus, file_names: list[str]) -> None:
        self._corpus = corpus
        # The longest first, as one name may be the end of another.
        self._files = sorted(enumerate(file_names, start=1), key=lambda file: -len(file[1]))
        self._numbers: dict[str, int] = {}
        self._sources: dict[str, int] = {}

    def record(self, record: T) -> T:
        """A copy of a dataclass, with every text in it made anonymous, however deep."""
        return self._copy(record, field="")

    def text(self, text: str) -> str:
        """The text without links, files' names, and handles with or without their @."""
        text = text.replace("\0", " ")
        for number, name in self._files:
            text = text.replace(name, f"\0file {number}\0")
        text = _LINK.sub("\0link\0", text)
        for handle in (_MENTION, _FILTER):
            text = handle.sub(lambda match: f"\0{self._pseudonym(match[1])}\0", text)
        # What was put in stands between nulls, so that an account called "link" cannot match it.
        parts = text.split("\0")
        return "".join(f"[{p}]" if i % 2 else self._without_bare(p) for i, p in enumerate(parts))

    def _copy(self, value: Any, field: str) -> Any:
        if field in _LINK_FIELDS:
            return None
        if field in _OUR_OWN_FIELDS:
            return value
        if field == "name" and isinstance(value, str) and _FILE_NAME.fullmatch(value):
            return f"source {self._sources.setdefault(value, len(self._sources) + 1)}"
        if isinstance(value, str):
            return self._pseudonym(value) if field in _ACCOUNT_FIELDS else self.text(value)
        if field == "words":
            return [word for word in value if self.text(word) == word]
        if isinstance(value, list | tuple):
            return type(value)(self._copy(item, field) for item in value)
        if isinstance(value, dict):
            return {key: self._copy(item, field) for key, item in value.items()}
        if is_dataclass(value) and not isinstance(value, type):
            names = [each.name for each in fields(value)]
            return replace(value, **{n: self._copy(getattr(value, n), n) for n in names})
        return value

    def _pseudonym(self, handle: str) -> str:
        return f"account {self._numbers.setdefault(handle.lower(), len(self._numbers) + 1)}"

    def _without_bare(self, text: str) -> str:
        """Replace the handles that have no @, as in a hashtag or a file's name."""
        spans, parts, done = [token.span() for token in _TOKEN.finditer(text)], [], 0
        for first, (start, stop) in enumerate(spans):
            if not self._may_start_handle(text[start:stop]):
                continue
            for _, end in reversed(spans[first : first + MAX_HANDLE_TOKENS]):
                if start >= done and text[start:end].lower() in self._handles:
                    parts += [text[done:start], f"[{self._pseudonym(text[start:end])}]"]
                    done = end
        return "".join([*parts, text[done:]])

    def _may_start_handle(self, token: str) -> bool:
        folded, handles = token.casefold(), self._folded_handles
        place = bisect_left(handles, folded)
        return place < len(handles) and handles[place].startswith(folded)

    @cached_property
    def _folded_handles(self) -> list[str]:
        return sorted(handle.casefold() for handle in self._handles)

    @cached_property
    def _handles(self) -> frozenset[str]:
        """Every account that the posts name, except those that are spelt like ordinary words."""
        posts, corpus = self._corpus.posts, self._corpus
        named = [*posts.select(ACCOUNTS), posts["mentions"].explode()]
        handles = pl.concat(named).drop_nulls().str.to_lowercase().rename("handle").value_counts()
        handle = pl.col("handle")
        handles = handles.filter(
            ~handle.str.contains(r"^(?:.{0,2}|\d{1,4})$"), ~handle.is_in(list(stop_words("en")))
        )
        words = handles.filter(handle.str.contains(r"^\p{L}+$"))
        n_texts = _count_texts_with(corpus.texts.clean, words["handle"])
        least = pl.max_horizontal(MIN_WORD_TEXTS, MIN_WORD_RATIO * pl.col("count"))
        ordinary = words.filter(least <= pl.Series(n_texts))
        return frozenset(handles["handle"]).difference(ordinary["handle"])


def _count_texts_with(texts: pl.Series, words: pl.Series) -> Ints:
    """How many of the texts have each word."""
    if words.is_empty():
        return np.zeros(0, dtype=np.int64)
    return count_known_words(texts, words).sign().sum(axis=0)
