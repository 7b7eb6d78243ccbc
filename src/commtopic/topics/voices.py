"""Who carries which topic: accounts, their communities, and the retweet graph."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from commtopic.arrays import Ints
from commtopic.errors import CommtopicError
from commtopic.pooling.communities import RetweetGraph, retweet_graph
from commtopic.text.corpus import Corpus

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
    """Posts with their topics and communities. Accounts that stand alone are community -1."""

    retweets: RetweetGraph
    users: pl.DataFrame
    posts: pl.DataFrame

    @classmethod
    def of(cls, corpus: Corpus, topics: Ints, communities: pl.DataFrame) -> Self:
        retweets = retweet_graph(corpus.posts)
        if not len(retweets.users):
            raise CommtopicError("the posts have no authors; fit on a table with an author column")
        community = pl.when(pl.len().over("community") > 1).then("community")
        users = (
            pl.DataFrame([retweets.users, pl.Series("degree", retweets.weights.sum(axis=1))])
            .join(communities, on="user", how="left", maintain_order="left")
            .with_columns(community=community.fill_null(-1))
        )
        posts = (
            corpus.cleaned.select("writer", "retweet", user=corpus.posts["author"], topic=topics)
            .join(users, on="user", how="left")
            .with_columns(pl.col("community").fill_null(-1))
        )
        return cls(retweets, users, posts)

    def community_info(self) -> pd.DataFrame:
        members = self.users.filter(pl.col("community") >= 0).sort(-pl.col("degree"), "user")
        table = members.group_by("community").agg(
            Size=pl.len(), Central_accounts=pl.col("user").head(N_SHOWN)
        )
        posts = self.posts.group_by("community").agg(
            Count=pl.len(), Main_topics=_commonest(pl.col("topic").filter(pl.col("topic") >= 0))
        )
        table = table.join(posts, on="community", how="left").sort("community")
        columns = "Size", pl.col("Count").fill_null(0), "Central_accounts", "Main_topics"
        return _to_pandas(table.select(pl.col("community").alias("Community"), *columns))

    def topics_per_community(self) -> pd.DataFrame:
        counts = self.posts.group_by(Topic="topic", Community="community").len().to_pandas()
        table = counts.set_index(["Topic", "Community"])["len"].unstack(fill_value=0)
        return table.sort_index().sort_index(axis=1).astype(np.int64)

    def topic_voices(self) -> pd.DataFrame:
        retweet, writer, user = pl.col("retweet"), pl.col("writer"), pl.col("user")
        only_amplifies = retweet & ~user.is_in(writer.drop_nulls().implode())
        linked = pl.col("community").filter(pl.col("community") >= 0)
        roles = {
            "Writers": user.filter(~retweet),
            "Retweeted": writer.filter(retweet),
            "Amplifiers": user.filter(only_amplifies),
        }
        table = (
            self.posts.filter(pl.col("topic") >= 0)
            .group_by(Topic="topic")
            .agg(
                Count=pl.len(),
                **{role: _commonest(accounts, MIN_POSTS) for role, accounts in roles.items()},
                **{f"{role}_counts": _top_counts(accounts) for role, accounts in roles.items()},
                Writer_share=_largest_share(writer),
                Few_writers_share=_largest_share(writer, N_FEW_VOICES),
                Community_share=_largest_share(linked),
            )
        )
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
        return _to_pandas(table.with_columns(Carried_by=carried_by).sort("Topic"))

    def graph(self) -> Any:
        import networkx as nx

        # An account that was only ever retweeted has the topics of what it wrote.
        spoken = self.posts.filter(pl.col("topic") >= 0).unpivot(["user", "writer"], index="topic")
        main = spoken.group_by(user="value").agg(topic=_commonest(pl.col("topic")).first())
        nodes = self.users.join(main, on="user", how="left", maintain_order="left")
        graph = nx.Graph()
        for user, community, topic in nodes.select("user", "community", "topic").iter_rows():
            graph.add_node(user, community=community, topic=-1 if topic is None else topic)
        edges, users = sparse.triu(self.retweets.weights).tocoo(), self.retweets.users
        ends = users.gather(edges.row), users.gather(edges.col)
        graph.add_weighted_edges_from(zip(*ends, edges.data.astype(int).tolist(), strict=True))
        return graph


def _commonest(values: pl.Expr, min_count: int = 1) -> pl.Expr:
    ordered = values.drop_nulls().sort()
    distinct, counts = ordered.unique(maintain_order=True), ordered.unique_counts()
    ranked = distinct.sort_by(counts, descending=True, maintain_order=True)
    return ranked.filter(counts.sort(descending=True) >= min_count).head(N_SHOWN)


def _top_counts(values: pl.Expr) -> pl.Expr:
    counts = values.drop_nulls().unique_counts().sort(descending=True).cast(pl.Int64)
    return counts.filter(counts >= MIN_POSTS).head(N_SHOWN)


def _largest_share(values: pl.Expr, n: int = 1) -> pl.Expr:
    return values.drop_nulls().unique_counts().top_k(n).sum() / pl.len()


def _to_pandas(table: pl.DataFrame) -> pd.DataFrame:
    """With plain lists in its cells, not arrays."""
    lists = pl.col(pl.List(pl.String), pl.List(pl.Int64))
    return pd.DataFrame(table.with_columns(lists.fill_null([])).to_dict(as_series=False))
