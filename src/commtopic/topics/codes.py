"""Coded posts as people give them, checked against a model's texts and topics."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl

from commtopic.arrays import Bools, Ints
from commtopic.errors import CommtopicError
from commtopic.io.reading import read_sheet
from commtopic.paths import user_path
from commtopic.progress import printable
from commtopic.text.corpus import Corpus
from commtopic.topics.editing import MERGED_NAMES, PART_OF_NAME
from commtopic.topics.fitted import CommunityFit

SHEET_COLUMNS = ("row", "text", "topic", "label", "code", "run")
OUTSIDE = "none"
"""The code for a post that is in none of the topics that the user has named."""
OUTSIDE_CODES = (OUTSIDE, "other", "none of the above", "none of these")
_WHOLE_NUMBER = re.compile(r"(-?\d+)(?:[.,]0+)?")


def code_key(code: str) -> str:
    """Codes are the same whatever their case and spacing, or a spreadsheet's apostrophes."""
    code = unicodedata.normalize("NFKC", code).casefold().replace("_", " ")
    return " ".join(re.sub("['’]", "", code).split())


def keys_of(texts: Sequence[str]) -> pl.Series:
    """The keys by which a model knows these texts."""
    return Corpus(list(texts)).cleaned["key"]


@dataclass(frozen=True)
class Codes:
    """Some texts, each with a class. A class is one topic, or several, as "none" is."""

    texts: Ints
    classes: Ints
    names: list[str]
    topics: Bools
    """Classes × topics, with -1 in the first column. Entries with no topic yet follow the last."""
    new_labels: dict[int, str]
    """The names of those entries, by the numbers that their topics would have."""

    @classmethod
    def of(cls, given: Any, fit: CommunityFit) -> Self:
        """From `{row: label}`, or from a sample's table or file with a code in some rows."""
        of_row, text_of_post = _codes_by_row(given, fit), fit.clustering.text_of_post
        if not of_row:
            raise CommtopicError("no post has a code; fill in the code column, a label in each row")
        vocabulary = _Vocabulary(fit)
        classes: dict[tuple[int, ...], str] = {}
        coded: dict[int, tuple[int, tuple[int, ...]]] = {}
        for row, code in of_row:
            name, topics = vocabulary.look_up(code, row)
            classes.setdefault(topics, name)
            if text_of_post[row] < 0:
                raise CommtopicError(
                    f"row {row} has no text, so it can have no topic; leave it out"
                )
            first, earlier = coded.setdefault(int(text_of_post[row]), (row, topics))
            if earlier != topics:
                raise CommtopicError(
                    f"rows {first} and {row} have the same text but different codes; choose one"
                )
        sets, texts = sorted(classes), sorted(coded)
        columns = np.arange(-1, len(vocabulary.labels) - 1)
        return cls(
            texts=np.array(texts),
            classes=np.array([sets.index(coded[text][1]) for text in texts]),
            names=[classes[topics] for topics in sets],
            topics=np.array([np.isin(columns, topics) for topics in sets]),
            new_labels={t: name for t, name in vocabulary.labels.items() if t >= len(fit.topics)},
        )


class _Vocabulary:
    """The codes that a model knows."""

    def __init__(self, fit: CommunityFit) -> None:
        topics = fit.topics
        self.n_topics = len(topics)
        self.labels = {topic: topics.label(topic) for topic in range(-1, len(topics))}
        self.outside = tuple(
            topic for topic in self.labels if topic < 0 or topic not in topics.labels
        )
        self.wholes = {topic: _names_in(label) for topic, label in topics.labels.items()}
        for name in fit.codebook:
            if not self._topics_called(code_key(name)):
                self.labels[len(self.labels) - 1] = name

    def look_up(self, code: str, row: int) -> tuple[str, tuple[int, ...]]:
        """The code's usual spelling, and its topics."""
        key = code_key(code)
        if topics := self._topics_called(key):
            return self.labels[topics[0]] if len(topics) == 1 else code, topics
        if key in OUTSIDE_CODES:
            return OUTSIDE, self.outside
        if (number := whole_number(code)) is not None and -1 <= number < self.n_topics:
            return self.labels[number], (number,)
        close = get_close_matches(code, list(self.labels.values()), n=1)
        raise CommtopicError(
            f"row {row} has the unknown code {printable(code)!r}"
            + (f" (did you mean {printable(close[0])!r}?)" if close else "")
            + f"; use a topic's label, its number, or {OUTSIDE!r}, or add the code to the codebook"
        )

    def _topics_called(self, key: str) -> tuple[int, ...]:
        exact = [topic for topic, label in self.labels.items() if code_key(label) == key]
        return tuple(exact or sorted(t for t, names in self.wholes.items() if key in names))


def _names_in(label: str) -> set[str]:
    """The names that a label had before it was merged or split."""
    parts = [part.split(PART_OF_NAME) for part in (label, *label.split(MERGED_NAMES))]
    return {code_key(PART_OF_NAME.join(p[: n + 1])) for p in parts for n in range(len(p))}


def whole_number(value: object) -> int | None:
    """Also as a spreadsheet or pandas may write it: 3.0."""
    match = _WHOLE_NUMBER.fullmatch(str(value).strip().removeprefix("'"))
    return int(match[1]) if match else None


def as_sheet(given: Any, needed: Sequence[str]) -> pd.DataFrame:
    """A table of posts by their row numbers, or its file, with lower-case column names."""
    if isinstance(given, str | PathLike):
        given = read_sheet(user_path(given), SHEET_COLUMNS)
    if isinstance(given, pl.DataFrame):
        given = given.to_pandas()
    if not isinstance(given, pd.DataFrame):
        raise CommtopicError(
            f"codes is of type {type(given).__name__}; pass {{row: label}}, a table or a file"
        )
    sheet = given.rename(columns=lambda name: str(name).strip().lower())
    if missing := [name for name in needed if name not in sheet]:
        raise CommtopicError(
            f"the table has no column {missing[0]!r}; it needs {' and '.join(needed)}"
        )
    return sheet.astype(object).where(sheet.notna(), "")


def checked_row(value: object, n_posts: int) -> int:
    if (row := whole_number(value)) is None or not 0 <= row < n_posts:
        raise CommtopicError(
            f"there is no row {printable(value)!r}, as they are 0 to {n_posts - 1}; "
            "use a sample that this model drew"
        )
    return row


def require_same_run(sheet: pd.DataFrame, rows: Ints, fit: CommunityFit) -> None:
    """Refuse a table whose column `run` or `text`, if it has them, is not of this model."""
    if "run" in sheet and set(sheet["run"]) - {"", fit.run}:
        raise CommtopicError("this sample was drawn from another run; use that one, or draw anew")
    if "text" in sheet and len(sheet):
        # A spreadsheet alters a few texts, so only a mismatch in most of them is proof.
        found = fit.clustering.known.find(keys_of(sheet["text"].map(str)))
        if np.mean(found == fit.clustering.text_of_post[rows]) < 0.5:
            raise CommtopicError(
                "the texts are not those that this model has in these rows, so the sample is "
                "from another run, or a column was sorted alone; use the sample as it was drawn"
            )


def _codes_by_row(given: Any, fit: CommunityFit) -> list[tuple[int, str]]:
    """A row with an empty code has not been coded."""
    if isinstance(given, Mapping | pd.Series):
        given = pd.DataFrame(list(given.items()), columns=["row", "code"], dtype=object)
    sheet = as_sheet(given, ("row", "code"))
    sheet = sheet.assign(code=sheet["code"].map(str).str.strip()).query("code != ''")
    n_posts = len(fit.clustering.text_of_post)
    rows = np.array([checked_row(row, n_posts) for row in sheet["row"]], dtype=np.int64)
    require_same_run(sheet, rows, fit)
    has_numbers = any(whole_number(code) is not None for code in sheet["code"])
    if has_numbers and "topic" in sheet:
        drawn_in = [whole_number(topic) for topic in sheet["topic"]]
        if drawn_in != fit.topics.of_post[rows].tolist():
            raise CommtopicError(
                "the topics have changed since this sample was drawn, so a topic's number may "
                "now mean another; give labels as the codes"
            )
    return list(zip(rows.tolist(), sheet["code"], strict=True))
