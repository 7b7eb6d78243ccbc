"""The retweet graph: users, joined by the number of retweets between them."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import Ints, cells


@dataclass(frozen=True)
class RetweetGraph:
    users: pl.Series
    """Everyone who posted or was retweeted, sorted, so that row order cannot matter."""
    weights: sparse.csr_array
    """Users × users, symmetric."""


def retweet_graph(posts: pl.DataFrame) -> RetweetGraph:
    users = users_of(posts)
    retweets = posts.select("author", "retweet_of_author").drop_nulls()
    one, other = (positions(handles, users) for handles in retweets)
    return RetweetGraph(users, undirected(one, other, len(users)).astype(np.float64))


def users_of(posts: pl.DataFrame) -> pl.Series:
    handles = [posts[name].unique() for name in ("author", "retweet_of_author")]
    return pl.concat(handles).drop_nulls().unique().sort().rename("user")


def undirected(one: Ints, other: Ints, n: int) -> sparse.csr_array:
    """How often each two of `n` people are paired. Retweeting oneself joins nobody."""
    edge = (one >= 0) & (other >= 0) & (one != other)
    directed = cells(np.ones(np.count_nonzero(edge)), one[edge], other[edge], (n, n))
    return directed + directed.T


def positions(values: pl.Series, known: pl.Series) -> Ints:
    """Where each value stands among the distinct `known` ones; -1 for any other, or a null."""
    numbered = known.to_frame("value").with_row_index("position")
    found = values.to_frame("value").join(numbered, on="value", how="left", maintain_order="left")
    return found["position"].cast(pl.Int64).fill_null(-1).to_numpy()
