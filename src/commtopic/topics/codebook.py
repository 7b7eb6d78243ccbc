"""The user's codebook, from a list, a dict, a table or a file."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import pandas as pd
import polars as pl

from commtopic.errors import CommtopicError
from commtopic.io.reading import read_sheet
from commtopic.paths import user_path
from commtopic.progress import log, printable
from commtopic.topics.codes import OUTSIDE_CODES, code_key, whole_number

NAME_WORDS = ("name", "label", "category", "topic", "theme", "subject", "issue", "frame", "code")
CODE_WORDS = ("code", "id", "number", "no", "nr", "value", "abbreviation")
TEXT_WORDS = ("description", "definition", "meaning", "example", "keyword")
_NOT_WANTED = re.compile(r"exclu|counter|negative|\bnot\b|\bnon\b")
MAX_ENTRIES = 1000

Entry = tuple[Any, list[Any], str]
"""A name, its descriptions and examples, and its short code if it has one."""


@dataclass(frozen=True)
class Codebook:
    entries: dict[str, list[str]] = field(default_factory=dict)
    """Each entry's descriptions and example posts, by its name."""
    codes: dict[str, str] = field(default_factory=dict)
    """From the codebook's own short codes, such as "3" or "HC", to the names."""

    def __len__(self) -> int:
        return len(self.entries)


def as_codebook(given: Any) -> Codebook:
    """From a list of names, `{name: a description or example posts}`, a table or a file."""
    if isinstance(given, Codebook):
        return given
    codebook, spellings = Codebook(), dict[str, str]()
    for name, texts, code in _entries_in(given):
        if not all(isinstance(text, str) for text in (name, *texts)) or not code_key(name):
            raise CommtopicError(
                f"the codebook has the entry {name!r}; each needs a name, and any description "
                "or examples as text"
            )
        name = spellings.setdefault(code_key(name), name.strip())
        if code.strip():
            codebook.codes[code_key(code)] = name
        if code_key(name) in OUTSIDE_CODES:
            log.info(f"{name!r} is no topic, but the code for posts that fit no entry")
        else:
            codebook.entries.setdefault(name, []).extend(filter(None, map(str.strip, texts)))
    if not 0 < len(codebook) <= MAX_ENTRIES:
        raise CommtopicError(
            f"the codebook has {len(codebook):,} entries; give from 1 to {MAX_ENTRIES:,}"
        )
    log.info(f"The codebook's entries are: {printable('; '.join(codebook.entries))}")
    return codebook


def seeds_as_codebook(seed_topic_list: Any) -> Codebook:
    """BERTopic's lists of seed words, each named by its first three."""
    lists = [_as_list(words) for words in _as_list(seed_topic_list)]
    return as_codebook({", ".join(map(str, words[:3])): words[3:] for words in lists})


def _entries_in(given: Any) -> list[Entry]:
    if isinstance(given, str | PathLike):
        words = NAME_WORDS + TEXT_WORDS
        headings = [*words, *(re.sub("y$", "ie", word) + "s" for word in words)]
        given = read_sheet(user_path(given), headings)
    if isinstance(given, pd.DataFrame | pl.DataFrame):
        return _rows_of(given if isinstance(given, pd.DataFrame) else given.to_pandas())
    if isinstance(given, Mapping):
        return [(name, _as_list(texts), "") for name, texts in given.items()]
    return [(name, [], "") for name in _as_list(given)]


def _as_list(values: Any) -> list[Any]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]


def _rows_of(table: pd.DataFrame) -> list[Entry]:
    """A row with no name goes on with the entry above, as under a merged cell."""
    table = table.astype(object).where(table.notna(), "").map(lambda cell: str(cell).strip())
    table = table.rename(columns=lambda heading: code_key(str(heading)))
    if table.empty:
        return []
    is_number = table.map(lambda cell: not cell or whole_number(cell) is not None).all()
    if all(heading.isdigit() for heading in table):
        # With no header: perhaps numbers, then the names, then descriptions.
        first = int(table.shape[1] > 1 and is_number.iloc[0])
        name, texts, codes = table.columns[first], table.columns[first + 1 :], table.columns[:first]
        if len(texts):
            log.warning("The codebook has no heading such as name, so its first row is an entry")
    else:
        texts = [h for h in _headed(table, TEXT_WORDS) if not _NOT_WANTED.search(h)]
        rest = table.drop(columns=_headed(table, TEXT_WORDS))
        candidates = _headed(rest, NAME_WORDS) or list(rest) or list(table)
        cells = table.replace("", None)
        # Names are words; finer than their themes; and longer than their codes.
        name = max(
            candidates,
            key=lambda h: (not is_number[h], cells[h].nunique(), cells[h].str.len().mean()),
        )
        codes = [h for h in _headed(rest, CODE_WORDS) if h != name][:1]
    if unused := [heading for heading in table if heading not in (name, *texts, *codes)]:
        log.warning(
            f"The codebook's columns {printable(', '.join(unused))} are not used; "
            "call one description or example to have it read"
        )
    names = table[name].replace("", None).ffill()
    short = table[codes[0]] if len(codes) else [""] * len(table)
    return list(zip(names, table[list(texts)].to_numpy().tolist(), short, strict=True))


def _headed(table: pd.DataFrame, words: Iterable[str]) -> list[str]:
    """The columns whose headings have one of these words, or its plural."""
    pattern = "|".join(re.sub("y$", "(?:y|ie)", word) for word in words)
    return [heading for heading in table if re.search(rf"\b(?:{pattern})s?(?![a-z])", heading)]
