"""The words that were searched for: as labels, and masked so that no model can read them."""

import re
from collections.abc import Sequence

import polars as pl

from commtopic.errors import CommtopicError
from commtopic.io import markup

_ANY_TAG = {"#*": r"\B#\w+", "$*": r"\$[a-z]+(?:[._-][a-z]{1,2})?\b"}
# From Thai onwards, scripts have no spaces between words, or none before a particle.
_UNSPACED_FROM = "\u0e00"


def label_by_query(posts: pl.DataFrame, queries: Sequence[str]) -> pl.Series:
    """The one query that finds each post; null where none does, or several do.

    Case is ignored. `#tag` and `$TAG` find only that tag, and a plain word also finds its tags.
    """
    tags = pl.col("hashtags").list.eval("#" + pl.element()).list.join(" ")
    searched = posts.select(pl.concat_str("text", tags, separator=" ", ignore_nulls=True))[:, 0]
    found = {query: searched.str.contains(f"(?i){_exactly(query)}") for query in queries}
    for query, finds in found.items():
        if not finds.any():
            raise CommtopicError(f"no post has the query {query!r}; check it, or leave it out")
    label = pl.coalesce(pl.when(finds).then(pl.lit(query)) for query, finds in found.items())
    return pl.select(pl.when(pl.sum_horizontal(*found.values()) == 1).then(label)).to_series()


def mask_words(posts: pl.DataFrame, words: Sequence[str]) -> pl.DataFrame:
    """Remove words from the texts and the `hashtags`, in any case and with any sign before them.

    `#*` stands for every hashtag, and `$*` for every cashtag.
    """
    pattern, text = _any_of(words), pl.col("text")
    # A retweet that is cut inside a masked word must still be the start of its original.
    starts = {_bare(w)[:end] for w in words if w not in _ANY_TAG for end in range(1, len(w) + 1)}
    cut_short = "|".join(map(pl.escape_regex, sorted(starts))) or "$^"
    masked = text.str.replace_all(pattern, "").str.replace(rf"(?i)[#$]?\b(?:{cut_short})…", "…")
    # The hashtag of "#RNA-seq" is "rna", which no pattern for the word would match.
    lost = markup.hashtags(text).list.set_difference(markup.hashtags(masked))
    spared = pl.col("hashtags").list.filter(~("#" + pl.element()).str.contains(pattern))
    return posts.with_columns(text=masked, hashtags=spared.list.set_difference(lost.fill_null([])))


def share_with_words(posts: pl.DataFrame, words: Sequence[str]) -> float:
    """The share of the posts from which `mask_words` would remove something."""
    return float(posts["text"].str.contains(_any_of(words)).sum()) / len(posts)


def _any_of(words: Sequence[str]) -> str:
    longest_first = sorted(words, key=len, reverse=True)
    patterns = (_ANY_TAG.get(word) or f"[#$@]?{_exactly(_bare(word))}" for word in longest_first)
    return f"(?i){'|'.join(patterns)}"


def _bare(word: str) -> str:
    return word.strip().lstrip("#$@")


def _exactly(word: str) -> str:
    """A pattern for the whole word, in which "RNA-seq", "RNA seq" and "RNAseq" are the same."""
    if not re.search(r"[^\W_]", word):
        raise CommtopicError(f"a query or a word to mask is {word!r}; it needs a letter or a digit")
    word = word.strip()
    start, end = (r"\b" if c.isalnum() and c < _UNSPACED_FROM else "" for c in (word[0], word[-1]))
    return start + "[-_ ]?".join(map(pl.escape_regex, re.split(r"[-_\s]+", word))) + end
