"""Posts as a reader sees them: who wrote what, when, and in reply to which other post."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from xml.sax.saxutils import unescape

import numpy as np
import polars as pl

from commtopic.arrays import Ints, look_up
from commtopic.execution.memory import gathered
from commtopic.io.schema import OWN_ID
from commtopic.progress import printable
from commtopic.report.links import link_to
from commtopic.report.timeline import local_times
from commtopic.text.corpus import Corpus

_LONGEST_TEXT = 500
# A reply deep in a thread starts with everyone above it, which would push its words from view.
_CROWD = re.compile(r"^(@\w+ @\w+ )(?:@\w+ ){2,}")
_RETWEET_PREFIX = r"^RT @[\w.@-]+:\s*"


@dataclass(frozen=True)
class Post:
    text: str
    author: str | None
    """Who wrote the words; of a retweet, the original's author."""
    date: str | None
    retweet: bool
    """Only a retweet was collected, so `date` is the retweet's."""
    copies: int
    authors: int
    """How many accounts posted this text as their own."""
    link: str | None
    reply_to: str | None
    reply_link: str | None
    parent: int | None
    """The row of the post that this one answers, if that was collected."""


def quote_rows(corpus: Corpus, rows: Iterable[int], time_zone: str = "UTC") -> dict[int, Post]:
    """The posts in these rows and the posts that they answer, by row."""
    wanted = np.unique(np.fromiter(rows, dtype=np.int64))
    parents = _parents(corpus.posts, wanted)
    every = np.union1d(wanted, np.fromiter(parents.values(), dtype=np.int64))
    cleaned, text = corpus.cleaned.select("retweet", "writer")[every], pl.col("text").fill_null("")
    table = gathered(corpus.posts, every).select(
        text=pl.when(cleaned["retweet"])
        .then(text.str.replace(_RETWEET_PREFIX, ""))
        .otherwise(text),
        author=cleaned["writer"],
        date=local_times(time_zone).dt.to_string("%-d %b %Y, %H:%M"),
        retweet=cleaned["retweet"],
        copies=np.maximum(look_up(corpus.texts.copies, corpus.texts.of_post[every]), 1),
        authors=np.maximum(look_up(corpus.texts.author_counts, corpus.texts.of_post[every]), 1),
        link=link_to(pl.coalesce("retweet_of_id", "id")),
        reply_to="reply_to_author",
        reply_link=link_to(pl.col("reply_to_id")),
    )
    return {
        row: Post(text=readable(post.pop("text")), parent=parents.get(row), **post)
        for row, post in zip(every.tolist(), table.iter_rows(named=True), strict=True)
    }


def readable(text: str) -> str:
    """On one line, of a length to quote, and with the `&amp;` of Twitter's API decoded."""
    return shortened(_CROWD.sub(r"\1… ", printable(unescape(text)).strip()), _LONGEST_TEXT)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1].rstrip()}…"


def _parents(posts: pl.DataFrame, rows: Ints) -> dict[int, int]:
    """The row that each reply answers: the post itself, or else a retweet of it."""
    replies = posts.select(id="reply_to_id")[rows].with_columns(row=rows).drop_nulls()
    candidates = posts.select(
        id=pl.coalesce("retweet_of_id", OWN_ID),
        retweet=pl.col("retweet_of_id").is_not_null(),
        parent=pl.int_range(pl.len()),
    )
    found = replies.join(candidates, on="id").sort("retweet", "parent").unique("row", keep="first")
    return dict(found.select("row", "parent").iter_rows())
