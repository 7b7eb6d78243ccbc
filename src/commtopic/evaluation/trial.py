"""The posts and labels of a comparison. Labels are set aside here, before any model is run."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from commtopic.arrays import Ints
from commtopic.errors import CommtopicError
from commtopic.evaluation.queries import label_by_query, mask_words, share_with_words
from commtopic.evaluation.split import split_posts
from commtopic.io.schema import SCHEMA
from commtopic.io.table import Tweets, as_table
from commtopic.progress import log
from commtopic.text.corpus import Corpus

Labels = str | Sequence[Any] | None
Mask = bool | Sequence[str] | None

FEWEST_POSTS = 30
_MOST_LABELS = 1000


@dataclass(frozen=True)
class Trial:
    """Every array runs over the training posts, and then the test posts."""

    posts: pl.DataFrame
    """The standard columns and no others."""
    n_train: int
    labels: Ints | None
    split: str
    masked: bool
    distinct: Ints
    """The first post with each distinct text."""

    @property
    def train(self) -> pl.DataFrame:
        return self.posts[: self.n_train]

    @property
    def test(self) -> pl.DataFrame:
        return self.posts[self.n_train :]

    @property
    def unseen(self) -> Ints:
        """One test post for each text that no training post has."""
        return self.distinct[self.distinct >= self.n_train]


def prepare_trial(
    tweets: Tweets, labels: Labels, queries: Sequence[str] | None, mask: Mask, split: str
) -> Trial:
    """Label the posts, mask them and split them. With no labels, all are for training."""
    queries = None if queries is None else _word_list("queries", queries, least=2)
    posts, names = _set_labels_aside(as_table(tweets), labels, queries)
    if len(posts) < FEWEST_POSTS:
        kind = "posts" if names is None else "labelled posts"
        raise CommtopicError(
            f"a comparison needs at least {FEWEST_POSTS} {kind} but has {len(posts)}; add more"
        )
    codes = None if names is None else _label_codes(names)
    words = _words_to_mask(posts, names, True if mask is None and queries else mask)
    if words:
        posts = mask_words(posts, words)

    n_train, described = len(posts), "none"
    if codes is not None:
        training, described = split_posts(posts, codes, split)
        order = np.argsort(~training, kind="stable")
        posts, codes, n_train = posts[order], codes[order], int(training.sum())
    texts, first = np.unique(Corpus(posts).texts.of_post, return_index=True)
    return Trial(posts, n_train, codes, described, bool(words), first[texts >= 0])


def _word_list(setting: str, words: object, least: int) -> list[str]:
    if isinstance(words, Iterable) and not isinstance(words, str):
        listed = list(words)
        if len(listed) >= least and all(isinstance(word, str) for word in listed):
            return listed
    how_many = f"{least} or more " if least else ""
    raise CommtopicError(f"{setting} is {words!r}; pass a list of {how_many}words or tags")


def _set_labels_aside(
    table: pl.DataFrame, labels: Labels, queries: Sequence[str] | None
) -> tuple[pl.DataFrame, pl.Series | None]:
    """The posts that have a label, and their labels as text."""
    posts = table[SCHEMA.names()]
    if labels is not None and queries:
        raise CommtopicError("both labels and queries were given; use one of them")
    if queries:
        found = label_by_query(posts, queries)
    elif labels is None:
        return posts, None
    elif isinstance(labels, str):
        found = _label_column(table, labels)
        if labels in SCHEMA:
            log.warning(f"The column {labels} holds the labels, so it is hidden from the models")
            posts = posts.with_columns(pl.lit(None, SCHEMA[labels]).alias(labels))
    else:
        found = _label_list(labels, len(posts))

    names = found.cast(pl.String).str.strip_chars().replace("", None)
    if missing := names.null_count():
        why = "that match no query, or several" if queries else "with no label"
        log.warning(f"Left out {missing:,} posts {why}")
    return posts.filter(names.is_not_null()), names.drop_nulls()


def _label_column(table: pl.DataFrame, name: str) -> pl.Series:
    if name not in table.columns:
        others = ", ".join(column for column in table.columns if column not in SCHEMA)
        remedy = f"use one of {others}, or" if others else "add one, give the queries, or"
        raise CommtopicError(f"there is no label column {name!r}; {remedy} compare without labels")
    column = table[name]
    if name == "text" or column.dtype.is_nested():
        raise CommtopicError(
            f"the column {name!r} cannot be the labels; use a column with one label for each "
            "post, or give the words and hashtags that were searched for as queries"
        )
    return column.fill_nan(None) if column.dtype.is_float() else column


def _label_list(labels: Sequence[Any], n_posts: int) -> pl.Series:
    import pandas as pd

    if np.ndim(labels) != 1 or len(labels) != n_posts:
        raise CommtopicError(
            f"labels has shape {np.shape(labels)} but there are {n_posts:,} posts; "
            "pass one label for each post, or the name of a column"
        )
    return pl.Series([None if pd.isna(label) else str(label) for label in labels], dtype=pl.String)


def _label_codes(names: pl.Series) -> Ints:
    n_labels = names.n_unique()
    if n_labels < 2:
        raise CommtopicError(
            f"every post has the label {names[0]!r}; "
            "scores need two or more labels, so add posts or compare without labels"
        )
    if n_labels > min(len(names) / 2, _MOST_LABELS):
        raise CommtopicError(
            f"there are {n_labels:,} labels for {len(names):,} posts; "
            "use labels that many posts share, such as the search that found them"
        )
    return names.rank("dense").to_numpy().astype(np.int64) - 1


def _words_to_mask(posts: pl.DataFrame, labels: pl.Series | None, mask: Mask) -> list[str]:
    names = [] if labels is None else labels.unique().sort().to_list()
    own = [name for name in names if re.search(r"[^\W\d_]", name)]
    if mask is None and own and (share := share_with_words(posts, own)) > 0.5:
        log.warning(
            f"{share:.0%} of the posts spell out a label, which flatters every model and "
            "hashtag pooling most; mask=True (--mask) removes those words"
        )
    if mask is None or mask is False:
        return []
    words = own + ([] if mask is True else _word_list("mask", mask, least=0))
    if not words:
        raise CommtopicError("there are no labels in words to mask; list the words to be masked")
    return words
