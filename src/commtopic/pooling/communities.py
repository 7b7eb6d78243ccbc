"""The retweet graph and its communities: detected by Leiden, or given by the user."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import Ints, cells, largest_first, look_up, without_gaps
from commtopic.errors import CommtopicError
from commtopic.progress import stage


@dataclass(frozen=True)
class RetweetGraph:
    users: pl.Series
    """Sorted, so that the order of the posts cannot matter."""
    weights: sparse.csr_array
    """Users × users, symmetric."""


def retweet_graph(posts: pl.DataFrame) -> RetweetGraph:
    """The graph whose edges count the retweets between two users, in either direction."""
    users = users_of(posts)
    retweets = posts.select("author", "retweet_of_author").drop_nulls()
    one, other = (positions(handles, users) for handles in retweets)
    return RetweetGraph(users, undirected(one, other, len(users)).astype(np.float64))


def users_of(posts: pl.DataFrame) -> pl.Series:
    """Everyone who posted or was retweeted, sorted."""
    handles = [posts[name].unique() for name in ("author", "retweet_of_author")]
    return pl.concat(handles).drop_nulls().unique().sort().rename("user")


def undirected(one: Ints, other: Ints, n: int) -> sparse.csr_array:
    """The symmetric `n` × `n` matrix that counts these edges, without self-loops or node -1."""
    edge = (one >= 0) & (other >= 0) & (one != other)
    directed = cells(np.ones(np.count_nonzero(edge)), one[edge], other[edge], (n, n))
    return directed + directed.T


def positions(values: pl.Series, known: pl.Series) -> Ints:
    """Each value's index in `known`, whose values are distinct; -1 if it is absent or null."""
    numbered = known.to_frame("value").with_row_index("position")
    joined = values.to_frame("value").join(numbered, on="value", how="left", maintain_order="left")
    return joined["position"].cast(pl.Int64).fill_null(-1).to_numpy()


def numbering(values: pl.Series) -> tuple[Ints, pl.Series]:
    """Each value's index among the sorted distinct ones, or -1 for a null; and those."""
    distinct = values.unique().drop_nulls().sort()
    return positions(values, distinct), distinct


Partition = Mapping[str, Any] | pl.DataFrame
"""Who is in which community: `{handle: community}`, or a table of `user` and `community`."""

# Leiden needs a second iteration to reach python-louvain's modularity.
_LEIDEN_ITERATIONS = 2


def communities_of(posts: pl.DataFrame, given: Partition | None, seed: int) -> pl.DataFrame:
    """`user` and `community`: the user's partition, or else the retweet graph's."""
    return find_communities(posts, seed) if given is None else as_communities(given)


def community_of(handles: pl.Series, communities: pl.DataFrame) -> Ints:
    """Each handle's community; -1 for one that has none."""
    return look_up(communities["community"].to_numpy(), positions(handles, communities["user"]))


def find_communities(posts: pl.DataFrame, seed: int) -> pl.DataFrame:
    """A row for each user who posted or was retweeted: `user`, and `community` from 0 up.

    Communities maximise modularity, by Leiden's refinement of the Louvain method, and are
    numbered from the largest. A user with no retweet edge is a community of one.
    """
    with stage("Finding communities"):
        graph = retweet_graph(posts)
        return pl.DataFrame({"user": graph.users, "community": _by_size(_leiden(graph, seed))})


def _leiden(graph: RetweetGraph, seed: int) -> Ints:
    from graspologic_native import leiden_csr

    n_users = len(graph.users)
    communities = n_users + np.arange(n_users)
    linked = np.flatnonzero(np.diff(graph.weights.indptr))
    if len(linked):
        edges = graph.weights[linked][:, linked].sorted_indices()
        _, labels = leiden_csr(
            edges.indptr.astype(np.int64),
            edges.indices.astype(np.int32),
            edges.data,
            len(linked),
            iterations=_LEIDEN_ITERATIONS,
            seed=seed,
        )
        communities[linked[list(labels)]] = list(labels.values())
    return communities


def _by_size(communities: Ints) -> Ints:
    return largest_first(without_gaps(communities), np.ones_like(communities))


def as_communities(partition: Partition) -> pl.DataFrame:
    """The user's partition, checked, in the form that `find_communities` gives.

    Handles may be in any case, with or without `@`. A community may be named by any value.
    """
    named: dict[str, Hashable] = {}
    for handle, community in _pairs(partition):
        if not isinstance(handle, str):
            raise CommtopicError(
                f"communities has the key {handle!r}; its keys must be handles, as strings"
            )
        if community is None or not isinstance(community, Hashable) or community != community:
            raise CommtopicError(
                f"communities gives {handle!r} the value {community!r}; "
                "give each handle one number or name, or leave the handle out"
            )
        user = handle.strip().removeprefix("@").lower()
        if named.setdefault(user, community) != community:
            raise CommtopicError(
                f"communities puts {user!r} in both {named[user]!r} and {community!r}; "
                "give each handle one community"
            )
    users = sorted(named)
    numbers: dict[Hashable, int] = {}
    numbered = [numbers.setdefault(named[user], len(numbers)) for user in users]
    return pl.DataFrame(
        {"user": pl.Series(users, dtype=pl.String), "community": _by_size(np.array(numbered, int))}
    )


def _pairs(partition: Partition) -> list[tuple[Any, ...]]:
    if isinstance(partition, Mapping):
        return list(partition.items())
    if isinstance(partition, pl.DataFrame) and {"user", "community"} <= set(partition.columns):
        return partition.select("user", "community").rows()
    raise CommtopicError(
        f"communities is a {type(partition).__name__}; pass a dict of {{handle: community}}, "
        "or a polars table with the columns user and community"
    )
