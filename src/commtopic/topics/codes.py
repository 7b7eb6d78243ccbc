"""Coded posts as people give them, checked against a model's texts and topics."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from hashlib import sha256
from itertools import groupby
from operator import itemgetter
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
from commtopic.topics.fitted import CommunityFit

SHEET_COLUMNS = ("row", "text", "topic", "label", "code", "run")
OUTSIDE = "none"
"""The code for a post that is in none of the topics that the user has named."""
OUTSIDE_CODES = (OUTSIDE, "other", "none of the above", "none of these")
_IN_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[,.'\s]\d{3})+")
_WHOLE_NUMBER = re.compile(r"(-?\d+)(?:[.,]0+)?")


def code_key(code: str) -> str:
    """Codes are the same whatever their case and spacing, or a spreadsheet's apostrophes."""
    if (number := whole_number(code)) is not None:
        return str(number)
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
        vocabulary, text_of_post = Vocabulary(fit), fit.clustering.text_of_post
        of_row = _codes_by_row(given, fit, vocabulary)
        if not of_row:
            raise CommtopicError("no post has a code; fill in the code column, a label in each row")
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


class Vocabulary:
    """The codes that a model knows."""

    def __init__(self, fit: CommunityFit) -> None:
        topics = fit.topics
        self.n_topics, self._entry_codes = len(topics), fit.entry_codes
        self.labels = {topic: topics.label(topic) for topic in range(-1, len(topics))}
        self._topics: dict[str, tuple[int, ...]] = {}
        # A topic's present label goes before another's earlier one.
        for names in (topics.aliases, {topic: [label] for topic, label in self.labels.items()}):
            keys = sorted({(code_key(name), topic) for topic in names for name in names[topic]})
            for key, pairs in groupby(keys, key=itemgetter(0)):
                self._topics[key] = tuple(topic for _, topic in pairs)
        for name in fit.codebook:
            if not self.topics_called(name):
                self._topics[code_key(name)] = (len(self.labels) - 1,)
                self.labels[len(self.labels) - 1] = name
        unnamed = tuple(topic for topic in range(len(topics)) if topic not in topics.labels)
        # Where nothing is named, "none" would otherwise agree with every topic.
        self._outside = (-1, *unnamed) if fit.codebook or len(unnamed) < len(topics) else (-1,)
        self._has_own_numbers = any(
            whole_number(code) is not None for code in [*fit.entry_codes, *topics.labels.values()]
        )

    def topics_called(self, name: str) -> tuple[int, ...]:
        return self._topics.get(code_key(name), ())

    def topic_number(self, code: str) -> int | None:
        """The topic that a bare number means. Beside the user's own numbers it means none."""
        number = whole_number(code)
        is_topic = number is not None and -1 <= number < self.n_topics
        return number if is_topic and not self._has_own_numbers else None

    def look_up(self, code: str, row: int) -> tuple[str, tuple[int, ...]]:
        """The code's usual spelling, and its topics."""
        name = self._entry_codes.get(code_key(code), code)
        if (number := self.topic_number(code)) is not None:
            return self.labels[number], (number,)
        if topics := self.topics_called(name):
            return self.labels[topics[0]] if len(topics) == 1 else name, topics
        if code_key(name) in OUTSIDE_CODES:
            return OUTSIDE, self._outside
        close = get_close_matches(code, list(self.labels.values()), n=1)
        raise CommtopicError(
            f"row {row} has the unknown code {printable(code)!r}"
            + (f" (did you mean {printable(close[0])!r}?)" if close else "")
            + f"; use a topic's label or {OUTSIDE!r}, or add the code to the codebook"
        )


def whole_number(value: object) -> int | None:
    """Also as a spreadsheet or pandas may write it: 1,500 or 3.0."""
    text = str(value).strip().removeprefix("'")
    if _IN_THOUSANDS.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    match = _WHOLE_NUMBER.fullmatch(text)
    return int(match[1]) if match else None


def sample_stamp(fit: CommunityFit) -> str:
    """For a sample's file: the run that it is from, and how the topics were numbered then."""
    return f"{fit.run}/{sha256(fit.topics.of_subcluster.tobytes()).hexdigest()[:6]}"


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
    if "run" in sheet and {str(run).partition("/")[0] for run in sheet["run"]} - {"", fit.run}:
        raise CommtopicError("this sample was drawn from another run; use that one, or draw anew")
    if "text" in sheet and len(sheet):
        # A spreadsheet alters a few texts, so only a mismatch in most of them is proof.
        found = fit.clustering.known.find(keys_of(sheet["text"].map(str)))
        if np.mean(found == fit.clustering.text_of_post[rows]) < 0.5:
            raise CommtopicError(
                "the texts are not those that this model has in these rows, so the sample is "
                "from another run, or a column was sorted alone; use the sample as it was drawn"
            )


def _codes_by_row(given: Any, fit: CommunityFit, vocabulary: Vocabulary) -> list[tuple[int, str]]:
    """A row with an empty code has not been coded."""
    if isinstance(given, Mapping | pd.Series):
        given = pd.DataFrame(list(given.items()), columns=["row", "code"], dtype=object)
    sheet = as_sheet(given, ("row", "code"))
    if others := [name for name in sheet if re.fullmatch(r"code\W*_?\d+", name)]:
        raise CommtopicError(f"the table has both code and {others[0]}; keep the codes to be used")
    sheet = sheet.assign(code=sheet["code"].map(str).str.strip()).query("code != ''")
    n_posts = len(fit.clustering.text_of_post)
    rows = np.array([checked_row(row, n_posts) for row in sheet["row"]], dtype=np.int64)
    require_same_run(sheet, rows, fit)
    has_numbers = any(vocabulary.topic_number(code) is not None for code in sheet["code"])
    if has_numbers and "topic" in sheet:
        drawn_in = [whole_number(topic) for topic in sheet["topic"]]
        if drawn_in != fit.topics.of_post[rows].tolist():
            raise CommtopicError(
                "the topics have changed since this sample was drawn, so a topic's number may "
                "now mean another; give labels as the codes"
            )
    return list(zip(rows.tolist(), sheet["code"], strict=True))
