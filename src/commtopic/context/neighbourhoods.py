"""The mean of the texts around each text: those of its pools, or of the people who posted it."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import Ints, averaging, grouping, links
from commtopic.execution.threads import map_in_threads
from commtopic.pooling.communities import (
    Partition,
    communities_of,
    community_of,
    numbering,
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
    """The mean of the rows around each text is `into_texts @ (mixing @ (posted.T @ rows))`.

    A poster is a person, with their neighbours and community; under other schemes, just a pool.
    """

    posted: sparse.csr_array
    """Texts × pools: 1 where the text is in the pool."""
    mixing: sparse.csr_array
    """Posters × pools: from the pools' sums to what each poster says about a text."""
    into_texts: sparse.csr_array
    """Texts × posters."""
    sources: Ints
    """Texts with one source are no evidence for each other: a bot's templates always agree."""


def pool_neighbourhoods(corpus: Corpus, pools: sparse.csr_array) -> Neighbourhoods:
    """The pools that each text was posted in."""
    shared = pools[np.diff(pools.indptr) > 1]
    times_posted = grouping(corpus.texts.of_post, len(corpus.texts)) @ shared.T
    posted, sources = times_posted.sign(), np.arange(len(corpus.texts))
    return Neighbourhoods(posted, _into_means(posted), averaging(times_posted), sources)


def social_neighbourhoods(
    corpus: Corpus, communities: pl.DataFrame, week_share: float = 0.75
) -> Neighbourhoods:
    """Those who posted a text, their retweet neighbours and their communities.

    What they posted in the same week has `week_share` of the weight: the people who were at one
    conference are at another next year.
    """
    users = _People.of(corpus, communities)
    writers = users.writers[corpus.texts.rows]
    sources = np.where(writers >= 0, writers, len(users.community) + np.arange(len(writers)))
    weekly = users.by_week(weeks_of(corpus.posts["created_at"]))
    posted, mixing, into_texts = zip(
        *map_in_threads(partial(_three_scales, corpus), [users, weekly]), strict=True
    )
    for matrix, share in zip(into_texts, (1 - week_share, week_share), strict=True):
        matrix.data *= share
    return Neighbourhoods(
        sparse.hstack(posted, format="csr"),
        sparse.block_diag(mixing, format="csr"),
        sparse.hstack(into_texts, format="csr"),
        sources,
    )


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
        weeks = weeks - weeks.min()
        people, user, week = _pairs(np.append(self.authors, self.writers), np.tile(weeks, 2))
        community = _pairs(self.community[user], week)[0]
        return type(self)(people[: len(weeks)], people[len(weeks) :], community)

    def neighbours(self) -> sparse.csr_array:
        """The matrix that averages over those whom each person retweets or is retweeted by."""
        retweets = undirected(self.authors, self.writers, len(self.community))
        return averaging(retweets.sqrt(), PRIOR_NEIGHBOURS)

    def communities(self) -> sparse.csr_array:
        """People × communities."""
        return grouping(self.community, self.community.max(initial=0) + 1).T.tocsr()


def _three_scales(corpus: Corpus, people: _People) -> tuple[sparse.csr_array, ...]:
    """The matrices that add three means for each poster: their own, neighbours', community's."""
    texts, n_people = corpus.texts.of_post, len(people.community)
    retweets = np.flatnonzero(people.authors != people.writers)
    posters = np.append(people.authors, people.writers[retweets])
    by_person = links(np.append(texts, texts[retweets]), posters, (len(corpus.texts), n_people))
    communities = people.communities()
    by_community = (by_person @ communities).sign()
    with_neighbours = sparse.eye_array(n_people, dtype=np.float32) + people.neighbours()
    mixing = [with_neighbours @ _into_means(by_person), communities @ _into_means(by_community)]
    posted = sparse.hstack([by_person, by_community], format="csr")
    return posted, sparse.hstack(mixing, format="csr"), averaging(by_person)


def _into_means(posted: sparse.csr_array) -> sparse.csr_array:
    """The diagonal matrix that turns the pools' sums into their means."""
    n_texts = np.bincount(posted.indices, minlength=posted.shape[1])
    return sparse.diags_array(1 / (n_texts + PRIOR_TEXTS), format="csr", dtype=np.float32)


def _pairs(owners: Ints, weeks: Ints) -> tuple[Ints, Ints, Ints]:
    """A number for each distinct owner and week, or -1 for no owner; and each one's two parts."""
    n_weeks = weeks.max(initial=0) + 1
    pairs = pl.Series(owners * n_weeks + weeks).set(pl.Series(owners < 0), None)
    numbers, distinct = numbering(pairs)
    return numbers, *np.divmod(distinct.to_numpy(), n_weeks)


def self_reply_threads(corpus: Corpus) -> sparse.csr_array:
    """Threads × texts: the threads of an author's replies to themselves."""
    posts = corpus.posts[["id", "author", "reply_to_id", "reply_to_author"]]
    answered = pl.col("id").is_in(posts["reply_to_id"].drop_nulls().implode())
    parents = posts.with_row_index().filter(answered).filter(pl.col("id").is_unique())
    is_linked = posts["reply_to_id"].is_not_null().scatter(parents["index"], True).to_numpy()
    texts = np.flatnonzero(is_linked[corpus.texts.rows])
    replied_to = pl.col("reply_to_id").replace_strict(
        parents["id"], parents["author"], default=None
    )
    is_self_reply = replied_to.fill_null(pl.col("reply_to_author")) == pl.col("author")
    in_threads = (
        posts[corpus.texts.rows[texts]]
        .select(
            id=pl.when(pl.col("id").is_in(parents["id"].implode())).then("id"),
            text=texts,
            reply_to_id=pl.when(is_self_reply).then("reply_to_id"),
            conversation_id=pl.lit(None, pl.String),
        )
        .filter(pl.col("reply_to_id").is_not_null() | pl.col("id").is_not_null())
    )
    threads = pool_posts(in_threads, "conversation", seed=0)
    threads = threads[np.diff(threads.indptr) > 1]
    return threads @ grouping(in_threads["text"].to_numpy(), len(corpus.texts)).T
