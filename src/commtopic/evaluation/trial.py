"""The data of a comparison: posts that are labelled, masked and split before any model runs."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from commtopic.arrays import Bools, Ints
from commtopic.errors import CommtopicError, require_choice
from commtopic.io import markup
from commtopic.io.schema import SCHEMA
from commtopic.io.table import Tweets, as_table
from commtopic.progress import log
from commtopic.text.corpus import Corpus

Labels = str | Sequence[Any] | None
Mask = bool | Sequence[str] | None

SPLITS = ("auto", "time", "label")
TRAINING_SHARE = 0.8
MIN_POSTS = 30
MAX_LABELS = 1000

_WILDCARDS = {"#*": r"\B#\w+", "$*": r"\$[a-z]+(?:[._-][a-z]{1,2})?\b"}
# Scripts from Thai up in Unicode put no space between words, or none before a particle.
_FIRST_UNSPACED = "\u0e00"


@dataclass(frozen=True)
class Trial:
    """The posts and their labels. Every array has the training posts first, then the test posts."""

    posts: pl.DataFrame
    """The standard columns only, so that no model can see the labels."""
    n_train: int
    labels: Ints | None
    split: str
    """How the posts were split, in words, such as "by time"."""
    masked: bool
    distinct: Ints
    """The row of the first post with each distinct text."""

    @property
    def train(self) -> pl.DataFrame:
        return self.posts[: self.n_train]

    @property
    def test(self) -> pl.DataFrame:
        return self.posts[self.n_train :]

    @property
    def unseen(self) -> Ints:
        """The row of one test post for each text that no training post has."""
        return self.distinct[self.distinct >= self.n_train]


def prepare_trial(
    tweets: Tweets, labels: Labels, queries: Sequence[str] | None, mask: Mask, split: str
) -> Trial:
    """Label the posts, mask them and split them. With no labels, all are for training."""
    queries = None if queries is None else _word_list("queries", queries, min_words=2)
    posts, names = _separate_labels(as_table(tweets), labels, queries)
    if len(posts) < MIN_POSTS:
        kind = "posts" if names is None else "labelled posts"
        raise CommtopicError(
            f"a comparison needs at least {MIN_POSTS} {kind} but has {len(posts)}; add more"
        )
    codes = None if names is None else _label_codes(names)
    words = _words_to_mask(posts, names, True if mask is None and queries else mask)
    if words:
        posts = mask_words(posts, words)

    n_train, split_used = len(posts), "none"
    if codes is not None:
        training, split_used = split_posts(posts, codes, split)
        order = np.argsort(~training, kind="stable")
        posts, codes, n_train = posts[order], codes[order], int(training.sum())
    texts, first = np.unique(Corpus(posts).texts.of_post, return_index=True)
    return Trial(posts, n_train, codes, split_used, bool(words), first[texts >= 0])


def _word_list(setting: str, words: object, min_words: int) -> list[str]:
    if isinstance(words, Iterable) and not isinstance(words, str):
        listed = list(words)
        if len(listed) >= min_words and all(isinstance(word, str) for word in listed):
            return listed
    how_many = f"{min_words} or more " if min_words else ""
    raise CommtopicError(f"{setting} is {words!r}; pass a list of {how_many}words or tags")


def _separate_labels(
    table: pl.DataFrame, labels: Labels, queries: Sequence[str] | None
) -> tuple[pl.DataFrame, pl.Series | None]:
    """The posts that have a label, and their labels as text."""
    posts = table[SCHEMA.names()]
    if labels is not None and queries:
        raise CommtopicError("both labels and queries were given; use one of them")
    if queries:
        values = label_by_query(posts, queries)
    elif labels is None:
        return posts, None
    elif isinstance(labels, str):
        values = _label_column(table, labels)
        if labels in SCHEMA:
            log.warning(f"The column {labels} holds the labels, so it is hidden from the models")
            posts = posts.with_columns(pl.lit(None, SCHEMA[labels]).alias(labels))
    else:
        values = _label_list(labels, len(posts))

    names = values.cast(pl.String).str.strip_chars().replace("", None)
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
    if n_labels > min(len(names) / 2, MAX_LABELS):
        raise CommtopicError(
            f"there are {n_labels:,} labels for {len(names):,} posts; "
            "use labels that many posts share, such as the search that found them"
        )
    return names.rank("dense").to_numpy().astype(np.int64) - 1


def _words_to_mask(posts: pl.DataFrame, labels: pl.Series | None, mask: Mask) -> list[str]:
    names = [] if labels is None else labels.unique().sort().to_list()
    label_words = [name for name in names if re.search(r"[^\W\d_]", name)]
    if mask is None and label_words:
        share = posts["text"].str.contains(_any_of(label_words)).sum() / len(posts)
        if share > 0.5:
            log.warning(
                f"{share:.0%} of the posts spell out a label, which flatters every model and "
                "hashtag pooling most; mask=True (--mask) removes those words"
            )
    if mask is None or mask is False:
        return []
    words = label_words + ([] if mask is True else _word_list("mask", mask, min_words=0))
    if not words:
        raise CommtopicError("there are no labels in words to mask; list the words to be masked")
    return words


def label_by_query(posts: pl.DataFrame, queries: Sequence[str]) -> pl.Series:
    """The one query that finds each post; null where none does, or several do.

    Case is ignored. `#tag` and `$TAG` find only that tag, and a plain word also finds its tags.
    """
    tags = pl.col("hashtags").list.eval("#" + pl.element()).list.join(" ")
    searched = posts.select(pl.concat_str("text", tags, separator=" ", ignore_nulls=True))[:, 0]
    matches = {query: searched.str.contains(f"(?i){_whole_word(query)}") for query in queries}
    for query, matched in matches.items():
        if not matched.any():
            raise CommtopicError(f"no post has the query {query!r}; check it, or leave it out")
    label = pl.coalesce(pl.when(matched).then(pl.lit(query)) for query, matched in matches.items())
    return pl.select(pl.when(pl.sum_horizontal(*matches.values()) == 1).then(label)).to_series()


def mask_words(posts: pl.DataFrame, words: Sequence[str]) -> pl.DataFrame:
    """Remove words from the texts and the `hashtags`, in any case and with any sign before them.

    `#*` stands for every hashtag, and `$*` for every cashtag.
    """
    pattern, text = _any_of(words), pl.col("text")
    # A retweet may be truncated inside a masked word. Drop that stub, so that the retweet is
    # still a prefix of its original.
    prefixes = {
        _bare(w)[:end] for w in words if w not in _WILDCARDS for end in range(1, len(w) + 1)
    }
    stub = "|".join(map(pl.escape_regex, sorted(prefixes))) or "$^"
    masked = text.str.replace_all(pattern, "").str.replace(rf"(?i)[#$]?\b(?:{stub})…", "…")
    # The hashtag of "#RNA-seq" is "rna", which no pattern for the word would match.
    lost = markup.hashtags(text).list.set_difference(markup.hashtags(masked))
    kept = pl.col("hashtags").list.filter(~("#" + pl.element()).str.contains(pattern))
    return posts.with_columns(text=masked, hashtags=kept.list.set_difference(lost.fill_null([])))


def _any_of(words: Sequence[str]) -> str:
    """A pattern for any of the words, with or without a #, $ or @ before it."""
    longest_first = sorted(words, key=len, reverse=True)
    patterns = (
        _WILDCARDS.get(word) or f"[#$@]?{_whole_word(_bare(word))}" for word in longest_first
    )
    return f"(?i){'|'.join(patterns)}"


def _bare(word: str) -> str:
    return word.strip().lstrip("#$@")


def _whole_word(word: str) -> str:
    """A pattern for the whole word, in which "RNA-seq", "RNA seq" and "RNAseq" are the same."""
    if not re.search(r"[^\W_]", word):
        raise CommtopicError(f"a query or a word to mask is {word!r}; it needs a letter or a digit")
    word = word.strip()
    start, end = (r"\b" if c.isalnum() and c < _FIRST_UNSPACED else "" for c in (word[0], word[-1]))
    return start + "[-_ ]?".join(map(pl.escape_regex, re.split(r"[-_\s]+", word))) + end


def split_posts(posts: pl.DataFrame, labels: Ints, how: str = "auto") -> tuple[Bools, str]:
    """Whether each post is for training, and the split in words.

    "time" trains on the earliest 80% of the posts, and "label" on the earliest 80% of each
    label's. "auto" is "time", unless that would leave a label out of one side.
    """
    require_choice("split", how, SPLITS)
    order, ordering = _oldest_first(posts)
    overall = _earliest(order, np.zeros_like(labels))
    loses_a_label = set(labels[overall]) != set(labels[~overall])
    if how == "label" or (how == "auto" and loses_a_label):
        return _earliest(order, labels), f"{ordering} within each label"
    if loses_a_label:
        log.warning("Some labels are on one side of the split only; the split 'label' avoids that")
    return overall, ordering


def _oldest_first(posts: pl.DataFrame) -> tuple[Ints, str]:
    """The rows in order of time, and that order in words."""
    # Files are often sorted by label, so ties are broken at random and never by row order.
    by_content = posts.select(pl.arg_sort_by("id", "text", "author")).to_series().to_numpy()
    shuffled = np.random.default_rng(0).permutation(by_content)
    undated = posts["created_at"].null_count()
    if undated == len(posts):
        log.warning("The posts have no dates, so they are split at random")
        return shuffled, "at random"
    if undated:
        log.warning(f"{undated:,} posts have no date, and count as the earliest")
    times = posts["created_at"].gather(shuffled).to_frame().with_columns(row=shuffled)
    return times.sort("created_at", maintain_order=True)["row"].to_numpy(), "by time"


def _earliest(order: Ints, groups: Ints) -> Bools:
    """Whether each post is in the first 80% of its group."""
    # Rounding down leaves a test post to every group of two or more.
    early = pl.int_range(pl.len()) < (pl.len() * TRAINING_SHARE).floor().clip(lower_bound=1)
    training = np.zeros(len(order), dtype=bool)
    training[order] = pl.DataFrame({"group": groups[order]}).select(early.over("group"))[:, 0]
    return training
