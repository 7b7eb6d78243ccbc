"""What the people and pools around each text talk about, and how much that tells."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import Floats, Ints, averaging, grouping, links, row_dots
from commtopic.pooling.communities import community_of
from commtopic.pooling.graph import positions, undirected, users_of
from commtopic.pooling.schemes import pool_posts
from commtopic.posts.corpus import Corpus
from commtopic.topics.compact import Compact

Mix = Callable[[Floats], Floats]
"""From the texts' own vectors, or any columns of them, to their contexts."""

# A pool counts as if it also held this many average texts, so a small one says little.
_PRIOR_TEXTS = 3
_PRIOR_NEIGHBOURS = 0.5
# The context's weight rises from 0 to 1 as what other users write explains
# more of a text's variance. Bots and chance reach the lower share; real communities the upper.
EXPLAINED = (0.006, 0.018)
# What people talk about in the same week, beside what they always do.
THIS_WEEK = 3.0
# The context of the contexts, which reaches people who posted too little to have much of one.
SECOND_STEP = 0.3


@dataclass(frozen=True)
class Surroundings:
    mix: Mix
    weight: float
    """How far to rely on the context, from 0 to 1."""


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
        return averaging(retweets.sqrt(), _PRIOR_NEIGHBOURS)

    def members(self) -> sparse.csr_array:
        return grouping(self.community, self.community.max(initial=0) + 1)


def pool_surroundings(corpus: Corpus, pools: sparse.csr_array) -> Surroundings:
    """The mean of the pools that each text was posted in."""
    shared = pools[np.diff(pools.indptr) > 1]
    posted = grouping(corpus.texts.of_post, len(corpus.texts)) @ shared.T
    into_pools, into_texts = averaging(posted.T.sign(), _PRIOR_TEXTS), averaging(posted)
    return Surroundings(lambda own: into_texts @ (into_pools @ own), 1.0 if shared.nnz else 0.0)


def social_surroundings(
    corpus: Corpus, centred: Compact, communities: pl.DataFrame
) -> Surroundings:
    """What those who posted a text, and those around them, talk about: always, and that week."""
    users = _People.of(corpus, communities)
    weight = float(np.interp(_explained(corpus, users, centred), EXPLAINED, (0, 1)))
    if not weight:
        return Surroundings(np.zeros_like, 0.0)
    always = _three_scales(corpus, users)
    this_week = _three_scales(corpus, users.by_week(weeks_of(corpus.posts["created_at"])))
    # A mean of the two, so that posts from a single week have just the one context.
    share = THIS_WEEK / (1 + THIS_WEEK)
    return Surroundings(lambda own: (1 - share) * always(own) + share * this_week(own), weight)


def weeks_of(times: pl.Series) -> Ints:
    """The Monday of each time's week, as a number of days; 0 for no time."""
    days = times.dt.epoch("d")
    return (days - (days + 3) % 7).fill_null(0).to_numpy().astype(np.int64)


def self_reply_threads(corpus: Corpus) -> sparse.csr_array:
    """Threads × texts: the threads of an author's replies to themselves."""
    posts = corpus.posts.select("id", "author", "reply_to_id", "reply_to_author")
    answered = pl.col("id").is_in(posts["reply_to_id"].drop_nulls().implode())
    parents = posts.filter(answered).unique("id", keep="first")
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


def _three_scales(corpus: Corpus, people: _People) -> Mix:
    """The sum of three means, over those who posted a text: their own, neighbours', community's."""
    shape = len(people.community), len(corpus.texts)
    posters = np.append(people.authors, people.writers)
    posted = links(posters, np.tile(corpus.texts.of_post, 2), shape)
    members, neighbours = people.members(), people.neighbours()
    into_people, into_texts = averaging(posted, _PRIOR_TEXTS), averaging(posted.T)
    into_communities = averaging((members @ posted).sign(), _PRIOR_TEXTS)

    def step(vectors: Floats) -> Floats:
        own = into_people @ vectors
        return into_texts @ (own + neighbours @ own + members.T @ (into_communities @ vectors))

    def mix(vectors: Floats) -> Floats:
        near = step(vectors)
        return near + SECOND_STEP * step(near)

    return mix


def _explained(corpus: Corpus, users: _People, centred: Compact) -> float:
    """The share of the texts' variance that other users' texts explain, at their best scale.

    A user's own always predict the next one, if only because bots use templates, and so say
    nothing of whether the context is a subject.
    """
    written = grouping(users.writers[corpus.texts.rows], len(users.community))
    neighbours, members, counts = users.neighbours(), users.members(), written.sum(axis=1)
    rest = np.maximum(members.T @ (members @ counts) - counts, 0)
    agreement = spread = 0.0
    for block in centred.blocks():
        sums = written @ centred.columns(block)
        if neighbours.nnz:
            guesses = neighbours @ (sums / (counts + _PRIOR_TEXTS)[:, None])
        else:  # A partition that comes without retweets has only itself to go by.
            guesses = members.T @ (members @ sums) - sums
            guesses *= ((rest > 0) / (rest + _PRIOR_TEXTS))[:, None]
        agreement += row_dots(guesses, sums).sum(dtype=np.float64)
        spread += row_dots(guesses, guesses) @ counts
    variance = sum(np.square(centred.columns(b)).sum(dtype=np.float64) for b in centred.blocks())
    return float(max(agreement, 0) ** 2 / (spread * variance)) if spread else 0.0


def _pairs(owners: Ints, weeks: Ints) -> tuple[Ints, Ints]:
    """A number for each distinct owner and week, or -1 for no owner; and where each first is."""
    known = np.flatnonzero(owners >= 0)
    codes = owners[known] * (weeks.max(initial=0) + 1) + weeks[known]
    _, firsts, numbers = np.unique(codes, return_index=True, return_inverse=True)
    pairs = np.full(len(owners), -1)
    pairs[known] = numbers
    return pairs, known[firsts]
