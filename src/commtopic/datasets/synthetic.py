"""A seeded generator of tweets with planted topics and communities."""

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from commtopic.arrays import Ints
from commtopic.datasets.phrases import REACTION, REPLY, SUBJECTS, WHEN
from commtopic.errors import CommtopicError
from commtopic.execution.process import require_polars_threads
from commtopic.io.schema import SCHEMA

if TYPE_CHECKING:
    import pandas as pd

_RETWEETS, _REPLIES = 0.3, 0.08  # Shares of all posts.
_ON_FAVOURITE_SUBJECT = 0.85
_WITHIN_COMMUNITY = 0.92
_TAGGED = 0.4
_POSTS_PER_USER = 12
_MAX_LENGTH = 140
_START = np.datetime64("2024-03-04T00:00:00", "us")
_HOUR = 3600
_SPAN = 6 * 7 * 24 * _HOUR


def make_tweets(n: int = 3000, *, seed: int = 0, n_topics: int = len(SUBJECTS)) -> "pd.DataFrame":
    """`n` synthetic tweets from six weeks, oldest first, in the columns of `read_posts`.

    There is one community for each topic; its users mostly write on that topic, and mostly retweet
    and answer each other. A retweet is cut at 140 characters.

    Args:
        n: The number of tweets.
        seed: The same seed gives the same tweets.
        n_topics: The number of planted topics, from 1 to 10.

    Returns:
        A row for each tweet, with two more columns: `label`, its planted topic, and `community`,
        its author's planted community.

    >>> make_tweets(500, n_topics=3)["label"].nunique()
    3
    """
    if not isinstance(n, Integral) or n < 1:
        raise CommtopicError(f"n is {n!r}; ask for a whole number of tweets, 1 or more")
    if n_topics not in range(1, len(SUBJECTS) + 1):
        raise CommtopicError(f"n_topics is {n_topics!r}; use 1 to {len(SUBJECTS)}")
    require_polars_threads()
    generator = _Generator(np.random.default_rng(seed), n, n_topics)
    n_retweets, n_replies = int(n * _RETWEETS), int(n * _REPLIES)

    originals = generator.originals(n - n_retweets - n_replies)
    replies = generator.replies(originals, n_replies - n_replies // 3)
    answers = generator.replies(replies, n_replies // 3)
    retweets = generator.retweets(originals, n_retweets)

    posts = pl.concat([originals, replies, answers, retweets], how="diagonal")
    return _in_standard_columns(posts.sort("second", "number")).to_pandas()


class _Generator:
    """Draws posts in bulk. Topics, post ids and times are still plain numbers here."""

    def __init__(self, rng: np.random.Generator, n_posts: int, n_topics: int) -> None:
        self.rng = rng
        self.n_topics = n_topics
        self.community_size = max(3, n_posts // (_POSTS_PER_USER * n_topics))
        self.n_written = 0

    def originals(self, n: int) -> pl.DataFrame:
        communities = self.rng.integers(self.n_topics, size=n)
        topics = self._mostly(communities, _ON_FAVOURITE_SUBJECT)
        # Each topic has a busy few days of its own, on top of steady chatter.
        peak = self.rng.normal((topics + 0.5) / self.n_topics, 0.03) % 1
        seconds = _SPAN * np.where(self.rng.random(n) < 0.3, peak, self.rng.random(n))
        posts = self._posts(communities, topics, seconds.astype(np.int64))
        return posts.with_columns(text=self._texts(topics), conversation_id="number")

    def replies(self, earlier: pl.DataFrame, n: int) -> pl.DataFrame:
        parents, posts = self._reactions(earlier, n)
        greeting = self._pick([REPLY], np.zeros(n, int))
        text = self._texts(posts["topic"].to_numpy())
        return posts.with_columns(
            text=pl.format("@{} {} {}", parents["author"], greeting, text),
            reply_to_id=parents["number"],
            reply_to_author=parents["author"],
            conversation_id=parents["conversation_id"],
        )

    def retweets(self, earlier: pl.DataFrame, n: int) -> pl.DataFrame:
        parents, posts = self._reactions(earlier, n)
        whole = pl.format("RT @{}: {}", parents["author"], parents["text"])
        cut = whole.str.head(_MAX_LENGTH - 1) + "…"
        return posts.with_columns(
            text=pl.when(whole.str.len_chars() > _MAX_LENGTH).then(cut).otherwise(whole),
            retweet_of_id=parents["number"],
            retweet_of_author=parents["author"],
        )

    def _reactions(self, earlier: pl.DataFrame, n: int) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The posts that are reacted to, and the reactions, as yet without a text."""
        parents = earlier[self._long_tailed(len(earlier), n)]
        communities = self._mostly(parents["community"].to_numpy(), _WITHIN_COMMUNITY)
        delays = 1 + self.rng.exponential(3 * _HOUR, n).astype(np.int64)
        seconds = parents["second"].to_numpy() + delays
        return parents, self._posts(communities, parents["topic"].to_numpy(), seconds)

    def _posts(self, communities: Ints, topics: Ints, seconds: Ints) -> pl.DataFrame:
        n = len(topics)
        users = self._long_tailed(self.community_size, n) * self.n_topics + communities
        self.n_written += n
        return pl.DataFrame(
            {
                "number": np.arange(self.n_written - n, self.n_written) + 1,
                "author": "user_" + pl.Series(users).cast(pl.String).str.zfill(4),
                "community": communities,
                "topic": topics,
                "second": seconds,
            }
        )

    def _texts(self, topics: Ints) -> pl.Expr:
        fields = zip(*SUBJECTS.values(), strict=True)
        *phrases, hashtag = (self._pick(field, topics) for field in fields)
        when, reaction = (self._pick([words], np.zeros_like(topics)) for words in (WHEN, REACTION))
        text = pl.format("{} {} {} {}. {} {}. {}", when, *phrases, reaction).str.strip_chars_end()
        tagged = pl.Series(self.rng.random(len(topics)) < _TAGGED)
        return pl.when(tagged).then(pl.format("{} #{}", text, hashtag)).otherwise(text)

    def _pick(self, choices_by_topic: Sequence[str], topics: Ints) -> pl.Series:
        choices = np.array([choices.split("|") for choices in choices_by_topic])
        width = choices.shape[1]
        picked = topics * width + self.rng.integers(width, size=len(topics))
        return pl.Series(choices.ravel()).gather(picked)

    def _mostly(self, usual: Ints, share: float) -> Ints:
        """Keep this share of the values, and draw the others at random."""
        others = self.rng.integers(self.n_topics, size=len(usual))
        return np.where(self.rng.random(len(usual)) < share, usual, others)

    def _long_tailed(self, n_choices: int, n: int) -> Ints:
        """Draws with a long tail: a few users write much, and a few posts travel far."""
        return (n_choices * self.rng.random(n) ** 2).astype(np.int64)


def _in_standard_columns(posts: pl.DataFrame) -> pl.DataFrame:
    def marked_by(sign: str) -> pl.Expr:
        whole_words = pl.col("text").str.replace(r"\S*…$", "")
        return whole_words.str.extract_all(rf"{sign}\w+").list.eval(pl.element().str.slice(1))

    return posts.with_columns(
        id="number",
        created_at=pl.Series(_START + posts["second"].to_numpy().astype("timedelta64[s]")),
        lang=pl.lit("en"),
        mentions=marked_by("@"),
        hashtags=marked_by("#"),
        label=pl.Series(list(SUBJECTS)).gather(posts["topic"]),
    ).select(*(pl.col(name).cast(kind) for name, kind in SCHEMA.items()), "label", "community")
