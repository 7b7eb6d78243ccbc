"""The mean of the texts around each text: those of its pools, or of the people who posted it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import Floats, Ints, averaging, grouping, links
from commtopic.io.schema import UNIQUE_ID
from commtopic.pooling.communities import (
    Partition,
    communities_of,
    community_of,
    positions,
    undirected,
    users_of,
)
from commtopic.pooling.schemes import pool_posts
from commtopic.text.corpus import Corpus

# A pool counts as if it also held this many average texts, so a small one says little.
PRIOR_TEXTS = 3
PRIOR_NEIGHBOURS = 0.5


@dataclass(frozen=True)
class Pools:
    """Who and what a corpus's posts go with, under one pooling scheme."""

    scheme: str
    matrix: sparse.csr_array
    """Pools × posts."""
    communities: pl.DataFrame
    """Found under every scheme, since the sample and the report use them."""
    threads: sparse.csr_array
    """Threads × texts."""


def find_pools(corpus: Corpus, scheme: str, given: Partition | None, seed: int) -> Pools:
    """`given` is the user's own communities, if any."""
    communities, is_social = communities_of(corpus.posts, given, seed), scheme == "community"
    matrix = pool_posts(
        corpus.posts, scheme, seed=seed, communities=communities if is_social else None
    )
    if is_social and corpus.posts["reply_to_id"].is_not_null().any():
        return Pools(scheme, matrix, communities, self_reply_threads(corpus))
    return Pools(scheme, matrix, communities, sparse.csr_array((0, len(corpus.texts)), dtype="f4"))


@dataclass(frozen=True)
class Neighbourhoods:
    average: Callable[[Floats], Floats]
    """From a row for each text to the mean of the rows around each."""
    sources: Ints
    """Texts with one source are no evidence for each other: a bot's templates always agree."""


def pool_neighbourhoods(corpus: Corpus, pools: sparse.csr_array) -> Neighbourhoods:
    """The pools that each text was posted in."""
    shared = pools[np.diff(pools.indptr) > 1]
    posted = grouping(corpus.texts.of_post, len(corpus.texts)) @ shared.T
    into_pools, into_texts = averaging(posted.T.sign(), PRIOR_TEXTS), averaging(posted)
    return Neighbourhoods(lambda v: into_texts @ (into_pools @ v), np.arange(len(corpus.texts)))


def social_neighbourhoods(
    corpus: Corpus, communities: pl.DataFrame, week_share: float = 0.75
) -> Neighbourhoods:
    """Those who posted a text, their retweet neighbours and their communities.

    What they posted in the same week has `week_share` of the weight: the people who were at one
    conference are at another next year.
    """
    users = _People.of(corpus, communities)
    always = _three_scales(corpus, users)
    weekly = _three_scales(corpus, users.by_week(weeks_of(corpus.posts["created_at"])))
    writers = users.writers[corpus.texts.rows]
    sources = np.where(writers >= 0, writers, len(users.community) + np.arange(len(writers)))
    return Neighbourhoods(lambda v: (1 - week_share) * always(v) + week_share * weekly(v), sources)


def weeks_of(times: pl.Series) -> Ints:
    """The Monday of each time's week, as a number of days; 0 for no time."""
    days = times.dt.epoch("d")
    return (days - (days + 3) % 7).fill_null(0).to_numpy().astype(np.int64)


@dataclass(frozen=True)
class _People:
    """Users, or else each user in each week as a person apart."""

    authors: Ints
    """Who made each post, or -1."""
    writers: Ints
    """Who wrote its words."""
    community: Ints
    """Each person's, or -1."""

    @classmethod
    def of(cls, corpus: Corpus, communities: pl.DataFrame) -> Self:
        users = users_of(corpus.posts)
        authors, writers = corpus.posts["author"], corpus.cleaned["writer"]
        community = community_of(users, communities)
        return cls(positions(authors, users), positions(writers, users), community)

    def by_week(self, weeks: Ints) -> Self:
        """A community is then its members in one week. Posts with no date are a week of theirs."""
        week = np.unique(weeks, return_inverse=True)[1]
        people, firsts = _pairs(np.append(self.authors, self.writers), np.tile(week, 2))
        user = np.append(self.authors, self.writers)[firsts]
        community = _pairs(self.community[user], week[firsts % len(week)])[0]
        return type(self)(people[: len(week)], people[len(week) :], community)

    def neighbours(self) -> sparse.csr_array:
        """The matrix that averages over those whom each person retweets or is retweeted by."""
        retweets = undirected(self.authors, self.writers, len(self.community))
        return averaging(retweets.sqrt(), PRIOR_NEIGHBOURS)

    def members(self) -> sparse.csr_array:
        return grouping(self.community, self.community.max(initial=0) + 1)


def _three_scales(corpus: Corpus, people: _People) -> Callable[[Floats], Floats]:
    """The sum of three means, over those who posted a text: their own, neighbours', community's."""
    shape = len(people.community), len(corpus.texts)
    posters = np.append(people.authors, people.writers)
    posted = links(posters, np.tile(corpus.texts.of_post, 2), shape)
    members, neighbours = people.members(), people.neighbours()
    into_people, into_texts = averaging(posted, PRIOR_TEXTS), averaging(posted.T)
    into_communities = averaging((members @ posted).sign(), PRIOR_TEXTS)

    def average(vectors: Floats) -> Floats:
        own = into_people @ vectors
        return into_texts @ (own + neighbours @ own + members.T @ (into_communities @ vectors))

    return average


def _pairs(owners: Ints, weeks: Ints) -> tuple[Ints, Ints]:
    """A number for each distinct owner and week, or -1 for no owner; and where each first is."""
    known = np.flatnonzero(owners >= 0)
    codes = owners[known] * (weeks.max(initial=0) + 1) + weeks[known]
    _, firsts, numbers = np.unique(codes, return_index=True, return_inverse=True)
    pairs = np.full(len(owners), -1)
    pairs[known] = numbers
    return pairs, known[firsts]


def self_reply_threads(corpus: Corpus) -> sparse.csr_array:
    """Threads × texts: the threads of an author's replies to themselves."""
    posts = corpus.posts.select(UNIQUE_ID, "author", "reply_to_id", "reply_to_author")
    answered = pl.col("id").is_in(posts["reply_to_id"].drop_nulls().implode())
    parents = posts.filter(answered)
    replied_to = pl.col("reply_to_id").replace_strict(
        parents["id"], parents["author"], default=None
    )
    is_self_reply = replied_to.fill_null(pl.col("reply_to_author")) == pl.col("author")
    in_threads = (
        posts[corpus.texts.rows]
        .select(
            "id",
            text=pl.int_range(pl.len()),
            reply_to_id=pl.when(is_self_reply).then("reply_to_id"),
            conversation_id=pl.lit(None, pl.String),
        )
        .filter(pl.col("reply_to_id").is_not_null() | answered)
    )
    threads = pool_posts(in_threads, "conversation", seed=0)
    threads = threads[np.diff(threads.indptr) > 1]
    return threads @ grouping(in_threads["text"].to_numpy(), len(corpus.texts)).T
