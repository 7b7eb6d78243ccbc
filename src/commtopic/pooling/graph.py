"""The retweet graph: users, joined by the number of retweets between them."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import Ints


@dataclass(frozen=True)
class RetweetGraph:
    users: pl.Series
    """Everyone who posted or was retweeted, sorted, so that row order cannot matter."""
    weights: sparse.csr_array
    """Users × users, symmetric."""


def retweet_graph(posts: pl.DataFrame) -> RetweetGraph:
    """The undirected, weighted graph. Retweeting oneself joins nobody, so it makes no edge."""
    users = pl.concat([posts["author"], posts["retweet_of_author"]]).drop_nulls().unique().sort()
    retweets = posts.select("author", "retweet_of_author").filter(
        pl.col("author") != pl.col("retweet_of_author")
    )
    ends = tuple(positions(handles, users) for handles in retweets)
    directed = sparse.csr_array((np.ones(len(retweets)), ends), shape=(len(users), len(users)))
    return RetweetGraph(users.rename("user"), directed + directed.T)


def positions(values: pl.Series, known: pl.Series) -> Ints:
    """Where each value stands among the distinct `known` ones; -1 for any other, or a null."""
    numbered = known.to_frame("value").with_row_index("position")
    found = values.to_frame("value").join(numbered, on="value", how="left", maintain_order="left")
    return found["position"].cast(pl.Int64).fill_null(-1).to_numpy()
