"""Posts as a report quotes them: text, author, date, link, and the post replied to."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from xml.sax.saxutils import unescape

import numpy as np
import polars as pl

from commtopic.arrays import Ints, look_up
from commtopic.execution.memory import gathered
from commtopic.io.dates import is_near_id_time, time_in_id
from commtopic.io.markup import RETWEET_PREFIX
from commtopic.io.schema import UNIQUE_ID
from commtopic.progress import printable
from commtopic.report.timeline import local_times
from commtopic.text.corpus import Corpus
from commtopic.text.writers import IS_RETWEET, WRITER

MAX_TEXT_LENGTH = 500
# A reply deep in a thread starts with many handles, which would push its words out of view.
_LEADING_HANDLES = re.compile(r"^(@\w+ @\w+ )(?:@\w+ ){2,}")
# Addresses of pictures and films say nothing as text. Several in a row are marked once.
_MEDIA = re.compile(
    r"(?:\s*(?:(?:https?://)?\b(?:pic\.(?:twitter|x)\.com|\w+\.twimg\.com|twitpic\.com)/[!-~]*…?"
    r"|https?://[!-~]+(?:/(?:photo|video)/\d|\.(?:jpe?g|png|gif|webp|mp4))\b(?:[?:][!-~]*)?))+"
)
_MAY_HAVE_MEDIA = re.compile(r"\.(?:com/|jp|png|gif|webp|mp4)|/photo/|/video/")  # Far quicker.

_BLUESKY = r"^at://(did:[a-z]+:[A-Za-z0-9.-]+)/app\.bsky\.feed\.post/([A-Za-z0-9]+)$"
_FIRST_SNOWFLAKE = datetime(2010, 11, 5, tzinfo=UTC)
"""Since this day, a tweet's id encodes its time."""


@dataclass(frozen=True)
class Post:
    """A post, ready to be shown."""

    text: str
    author: str | None
    """Who wrote the words; of a retweet, the original's author."""
    date: str | None
    retweet: bool
    """Only a retweet was collected, so `date` is the retweet's."""
    copies: int
    authors: int
    """How many accounts posted this text separately, not as a retweet."""
    link: str | None
    reply_to: str | None
    reply_link: str | None
    parent: int | None
    """The row of the post that this one answers, if that was collected."""


def quote_rows(corpus: Corpus, rows: Iterable[int], time_zone: str = "UTC") -> dict[int, Post]:
    """The posts in these rows and the posts that they answer, by row."""
    wanted = np.unique(np.fromiter(rows, dtype=np.int64))
    parents = _parents(corpus.posts, wanted)
    quoted = np.union1d(wanted, np.fromiter(parents.values(), dtype=np.int64))
    text = pl.col("text").fill_null("")
    table = gathered(corpus.posts, quoted).select(
        text=pl.when(IS_RETWEET)
        .then(text.str.replace(rf"{RETWEET_PREFIX}\s*", ""))
        .otherwise(text),
        author=WRITER,
        date=local_times(time_zone).dt.to_string("%-d %b %Y, %H:%M"),
        retweet=IS_RETWEET,
        copies=np.maximum(look_up(corpus.texts.copies, corpus.texts.of_post[quoted]), 1),
        authors=np.maximum(look_up(corpus.texts.author_counts, corpus.texts.of_post[quoted]), 1),
        link=_url(pl.coalesce("retweet_of_id", "id")),
        reply_to="reply_to_author",
        reply_link=_url(pl.col("reply_to_id")),
    )
    return {
        row: Post(text=readable(post.pop("text")), parent=parents.get(row), **post)
        for row, post in zip(quoted.tolist(), table.iter_rows(named=True), strict=True)
    }


def readable(text: str) -> str:
    """The text on one line, shortened, without pictures' addresses, and with `&amp;` decoded."""
    text = printable(unescape(text))
    text = _MEDIA.sub(" [media]", text) if _MAY_HAVE_MEDIA.search(text) else text
    return shortened(_LEADING_HANDLES.sub(r"\1… ", text.strip()), MAX_TEXT_LENGTH)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1].rstrip()}…"


def _parents(posts: pl.DataFrame, rows: Ints) -> dict[int, int]:
    """The row that each reply answers: the post itself, or else a retweet of it."""
    replies = posts.select(id="reply_to_id")[rows].with_columns(row=rows).drop_nulls()
    if replies.is_empty():
        return {}
    # Filtered first, as the ids of all the posts take long to compare with each other.
    is_asked = pl.any_horizontal(pl.col("id", "retweet_of_id").is_in(replies["id"].implode()))
    asked = posts.select(is_asked).to_series().arg_true().to_numpy().astype(np.int64)
    candidates = gathered(posts.select("id", "retweet_of_id"), asked).select(
        id=pl.coalesce("retweet_of_id", UNIQUE_ID),
        retweet=pl.col("retweet_of_id").is_not_null(),
        parent=asked,
    )
    matches = (
        replies.join(candidates, on="id").sort("retweet", "parent").unique("row", keep="first")
    )
    return dict(matches.select("row", "parent").iter_rows())


def _url(ids: pl.Expr) -> pl.Expr:
    """The URL of the post with each id, or null where its site is not certain.

    It is built from the id alone, so nothing that an author wrote can become a link.
    """
    return (
        pl.when(ids.str.contains(_BLUESKY))
        .then(ids.str.replace(_BLUESKY, "https://bsky.app/profile/$1/post/$2"))
        .when(_is_tweet() & ids.str.contains(r"^[0-9]+$"))
        .then("https://x.com/i/status/" + ids)
    )


def _is_tweet() -> pl.Expr:
    """Whether the row is from X. A row number or a Mastodon id would link to the wrong tweet."""
    post_id, date = pl.col("id"), pl.col("created_at")
    dates_agree = is_near_id_time(date, post_id).fill_null(True)
    early = (date < _FIRST_SNOWFLAKE) & post_id.str.contains(r"^[0-9]{8,11}$")
    has_server = pl.col("author").str.contains(r"@").fill_null(False)
    return ~has_server & (time_in_id(post_id).is_not_null() & dates_agree | early)
