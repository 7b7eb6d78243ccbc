"""A corpus: posts, with their cleaned texts and word counts cached for models to share."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike

import polars as pl

from commtopic.execution.executor import LOCAL, Executor
from commtopic.execution.process import require_polars_threads
from commtopic.io.columns import stack
from commtopic.io.provenance import Inputs
from commtopic.io.reading import read_inputs
from commtopic.io.schema import SCHEMA
from commtopic.io.table import Tweets, as_table
from commtopic.progress import log, stage
from commtopic.text.cleaning import clean_posts
from commtopic.text.distinct import DistinctTexts, distinct_texts
from commtopic.text.words import (
    Languages,
    WordCounts,
    count_words,
    detect_languages,
    named_languages,
)


class Corpus:
    """The standard table of posts, and what is derived from it on first use."""

    def __init__(
        self, tweets: Tweets, executor: Executor = LOCAL, inputs: Inputs | None = None
    ) -> None:
        if isinstance(tweets, str | PathLike):
            tweets, inputs = read_inputs(tweets, executor=executor)
        self.inputs = inputs or Inputs()
        table = as_table(tweets, executor)
        self.posts = table[SCHEMA.names()]
        self.others = table.drop(SCHEMA.names())
        """The input's other columns. They may hold labels, so no model reads them."""
        self._word_counts: dict[tuple[object, ...], WordCounts] = {}

    def __len__(self) -> int:
        return len(self.posts)

    @property
    def table(self) -> pl.DataFrame:
        """The input's columns, the standard ones first."""
        return self.posts.hstack(self.others.get_columns())

    def joined(self, later: "Corpus") -> "Corpus":
        return Corpus(stack([self.table, later.table]), inputs=self.inputs.joined(later.inputs))

    @cached_property
    def cleaned(self) -> pl.DataFrame:
        """A row for each post; see `clean_posts`."""
        with stage("Cleaning"):
            return clean_posts(self.posts)

    @cached_property
    def texts(self) -> DistinctTexts:
        cleaned = self.cleaned
        with stage("Finding copies"):
            return distinct_texts(self.posts, cleaned)

    @cached_property
    def _detected_languages(self) -> Languages:
        languages = detect_languages(self.texts.clean)
        shares = ", ".join(f"{code} ({share:.0%})" for code, share in languages.items())
        log.info(f"Using the stop words of the posts' languages: {shares}")
        return languages

    def languages(self, language: str | Sequence[str] | None = None) -> Languages:
        """The languages that the user names, or else those that the texts are in."""
        if language is None or str(language) == "multilingual":
            return self._detected_languages
        return named_languages(language)

    def word_counts(
        self, languages: Languages, n_gram_range: tuple[int, int] = (1, 1)
    ) -> WordCounts:
        """The word counts of the distinct texts, without these languages' stop words."""
        settings = (*languages, *n_gram_range)
        if settings not in self._word_counts:
            texts = self.texts.clean
            with stage("Counting words"):
                self._word_counts[settings] = count_words(texts, languages, n_gram_range)
        return self._word_counts[settings]


def as_corpus(tweets: Tweets | Corpus, executor: Executor = LOCAL) -> Corpus:
    """The posts as a corpus. One that is a corpus already keeps what it has computed."""
    require_polars_threads()  # An existing corpus does not pass the check in `as_table`.
    corpus = tweets if isinstance(tweets, Corpus) else Corpus(tweets, executor)
    if executor.is_remote:
        # Clean now, as the cluster may be disconnected by the time that the texts are needed.
        with stage("Cleaning"):
            corpus.cleaned = clean_posts(corpus.posts, executor)
    return corpus
