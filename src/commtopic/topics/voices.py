"""Who carries which topic: accounts, their communities, and the retweet graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from commtopic.arrays import Ints, cells
from commtopic.errors import CommtopicError
from commtopic.pooling.communities import (
    RetweetGraph,
    community_of,
    positions,
    undirected,
    users_of,
)
from commtopic.text.corpus import Corpus
from commtopic.text.writers import IS_RETWEET

N_SHOWN = 5
MIN_POSTS = 2
"""An account with one post in a topic does not stand out from the rest."""
ONE_VOICE_SHARE = 0.5
# A few voices carry a topic where one has a quarter of it, or three have half.
LEADING_VOICE_SHARE = 0.25
N_FEW_VOICES = 3
ONE_COMMUNITY_SHARE = 2 / 3


@dataclass(frozen=True)
class Voices:
    """Posts counted by topic and account. Row 0 of each count is for no topic."""

    retweets: RetweetGraph
    communities: Ints
    """Each account's; -1 for one that stands alone."""
    sizes: Ints
    """The number of posts in each row, also of those with no author."""
    originals: sparse.csr_array
    """Topics × the accounts that posted their own words."""
    retweeting: sparse.csr_array
    retweeted: sparse.csr_array

    @classmethod
    def of(cls, corpus: Corpus, topics: Ints, communities: pl.DataFrame) -> Self:
        posts, users = corpus.posts, users_of(corpus.posts)
        if not len(users):
            raise CommtopicError("the posts have no authors; fit on a table with an author column")
        is_retweet, sizes = posts.select(IS_RETWEET).to_series().to_numpy(), np.bincount(topics + 1)
        authors, retweeted = (positions(posts[c], users) for c in ("author", "retweet_of_author"))
        weights, shape = undirected(authors, retweeted, len(users)), (len(sizes), len(users))
        retweets = RetweetGraph(users, weights.astype(np.float64))
        return cls(
            retweets,
            communities_in(retweets, communities),
            sizes,
            originals=_counts(topics + 1, np.where(is_retweet, -1, authors), shape),
            retweeting=_counts(topics + 1, np.where(is_retweet, authors, -1), shape),
            retweeted=_counts(topics + 1, retweeted, shape),
        )

    @cached_property
    def by_community(self) -> sparse.csr_array:
        """Topics × communities, in posts. Those of accounts that stand alone are left out."""
        shape = len(self.communities), self.communities.max() + 1
        members = _counts(np.arange(len(self.communities)), self.communities, shape)
        return (self.originals + self.retweeting) @ members

    def community_info(self) -> pd.DataFrame:
        members = pl.DataFrame(
            {
                "Community": self.communities,
                "user": self.retweets.users,
                "degree": self.retweets.weights.sum(axis=1),
            }
        )
        table = (
            members.filter(pl.col("Community") >= 0)
            .sort("degree", descending=True, maintain_order=True)
            .group_by("Community")
            .agg(Size=pl.len(), Central_accounts=pl.col("user").head(N_SHOWN))
            .sort("Community")
        )
        counts = self.by_community.T.tocsr()[table["Community"].to_numpy()]
        table.insert_column(2, pl.Series("Count", counts.sum(axis=1)))
        return _to_pandas(table.with_columns(Main_topics=_commonest(counts[:, 1:])["column"]))

    def topics_per_community(self) -> pd.DataFrame:
        counts = self.by_community
        numbers = np.flatnonzero(counts.sum(axis=0))
        table = pd.DataFrame(
            np.column_stack([self.sizes - counts.sum(axis=1), counts[:, numbers].toarray()]),
            pd.Index(np.arange(len(self.sizes)) - 1, name="Topic"),
            pd.Index(np.append(-1, numbers), name="Community"),
        )
        return table.loc[table.any(axis=1), table.any(axis=0)]

    def topic_voices(self) -> pd.DataFrame:
        written, users = self.originals + self.retweeted, self.retweets.users
        roles = {
            "Writers": self.originals,
            "Retweeted": self.retweeted,
            "Amplifiers": self.retweeting - self.retweeting * written.sign(),
        }
        top = {role: _commonest(counts, MIN_POSTS, users) for role, counts in roles.items()}
        writers, communities = (_commonest(each)["count"] for each in (written, self.by_community))
        table = pl.DataFrame(
            {"Topic": np.arange(len(self.sizes)) - 1, "Count": self.sizes}
            | {role: top[role]["column"] for role in roles}
            | {f"{role}_counts": top[role]["count"] for role in roles}
        ).with_columns(
            Writer_share=writers.list.head(1).list.sum() / pl.col("Count"),
            Few_writers_share=writers.list.head(N_FEW_VOICES).list.sum() / pl.col("Count"),
            Community_share=communities.list.head(1).list.sum() / pl.col("Count"),
        )
        table = table.filter(pl.col("Topic") >= 0, pl.col("Count") > 0)
        carried_by = (
            pl.when(pl.col("Writer_share") > ONE_VOICE_SHARE)
            .then(pl.lit("one voice"))
            .when(
                (pl.col("Writer_share") >= LEADING_VOICE_SHARE)
                | (pl.col("Few_writers_share") > ONE_VOICE_SHARE)
            )
            .then(pl.lit("a few voices"))
            .when(pl.col("Community_share") > ONE_COMMUNITY_SHARE)
            .then(pl.lit("one community"))
            .when(pl.col("Writer_share") > 0)
            .then(pl.lit("many"))
            .otherwise(pl.lit("unknown"))
        )
        return _to_pandas(table.with_columns(Carried_by=carried_by))

    def graph(self) -> Any:
        import networkx as nx

        # An account that was only ever retweeted has the topics of what it wrote.
        spoken = 2 * self.originals + self.retweeting + self.retweeted
        main = _commonest(spoken[1:].T.tocsr())["column"].list.first().fill_null(-1)
        nodes = zip(self.retweets.users, self.communities.tolist(), main, strict=True)
        graph = nx.Graph()
        for user, community, topic in nodes:
            graph.add_node(user, community=community, topic=topic)
        edges, users = sparse.triu(self.retweets.weights).tocoo(), self.retweets.users
        ends = users.gather(edges.row), users.gather(edges.col)
        graph.add_weighted_edges_from(zip(*ends, edges.data.astype(int).tolist(), strict=True))
        return graph


def shared_community_of(handles: pl.Series, communities: pl.DataFrame) -> Ints:
    """Each handle's community; -1 for one that has none, or is alone in it."""
    return community_of(handles, communities.filter(pl.len().over("community") > 1))


def communities_in(graph: RetweetGraph, communities: pl.DataFrame) -> Ints:
    """The community of each of the graph's users; -1 where it has no other of them."""
    present = communities.filter(pl.col("user").is_in(graph.users.implode()))
    return shared_community_of(graph.users, present)


def _counts(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    """How often each pair occurs, leaving out column -1."""
    known = columns >= 0
    return cells(np.ones(known.sum(), np.float32), rows[known], columns[known], shape).astype(int)


def _commonest(
    counts: sparse.csr_array, min_count: int = 1, names: pl.Series | None = None
) -> pl.DataFrame:
    """For each row, the lists `column` and `count` of its largest cells. Of equals, the first."""
    at = counts.tocoo()
    top = (
        pl.DataFrame({"row": at.row, "column": at.col, "count": at.data})
        .cast(pl.Int64)
        .filter(pl.col("count") >= min_count)
        .filter(pl.col("count") >= pl.col("count").top_k(N_SHOWN).min().over("row"))
        .sort(-pl.col("count"), "column")
    )
    top = top if names is None else top.with_columns(column=names.gather(top["column"]))
    lists = top.group_by("row").agg(pl.col("column", "count").head(N_SHOWN))
    rows = pl.select(row=pl.int_range(counts.shape[0]))
    lists = rows.join(lists, on="row", how="left", maintain_order="left")
    return lists.select(pl.col("column", "count").fill_null([]))


def _to_pandas(table: pl.DataFrame) -> pd.DataFrame:
    """With plain lists in its cells, not arrays."""
    return pd.DataFrame(table.to_dict(as_series=False))
