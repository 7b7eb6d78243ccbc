"""Which group each post is in: by a column, by the user's values, or by retweet community."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from pandas.api.types import is_list_like

from commtopic.arrays import Ints, group_sizes, look_up, numbered
from commtopic.errors import CommtopicError, require_one_each
from commtopic.io.schema import ACCOUNTS
from commtopic.pooling.camps import merge_communities
from commtopic.pooling.communities import community_of, retweet_graph
from commtopic.text.corpus import Corpus
from commtopic.topics.voices import communities_in

MAX_GROUPS = 50
N_COMMUNITIES = 20
"""How many of the model's own communities are compared: those that post most."""
N_CENTRAL_ACCOUNTS = 2

_COMMUNITIES = re.compile(r"community(?::(\d+))?")


@dataclass(frozen=True)
class Grouping:
    by: str
    """What the groups are, such as "party"."""
    names: list[str]
    """The group with most posts first."""
    of_post: Ints
    """-1 for a post in no group."""


def group_posts(corpus: Corpus, by: Any, get_communities: Callable[[], pl.DataFrame]) -> Grouping:
    """`by` is a column, a value for each post, "community", or "community:N" for N of them."""
    if not isinstance(by, str):
        require_one_each("by", by, len(corpus), "post")
        name = getattr(by, "name", None)
        return _by_values(str(name or "group"), list(by))
    check_grouping(corpus.table, by)
    if by in corpus.table.columns:
        # With an @, every handle is known for one, and an anonymous report hides it.
        values = corpus.table.with_columns(ACCOUNTS.str.replace("^", "@")).get_column(by)
        return _by_values(by, values.to_list())
    return _by_community(corpus, get_communities(), int(by.partition(":")[2] or 0))


def check_grouping(posts: pl.DataFrame, by: str) -> None:
    """Refuse a `by` that cannot group these posts. A command calls this before it fits."""
    if by in posts.columns:
        _by_values(by, posts[by].unique().to_list())
    elif not (match := _COMMUNITIES.fullmatch(by)):
        raise CommtopicError(
            f"there is no column {by!r} to group by; use one of {', '.join(posts.columns)}, "
            "or community, or community:2 for two camps"
        )
    elif match[1] and not 2 <= int(match[1]) <= MAX_GROUPS:
        raise CommtopicError(f"by is {by!r}; ask for 2 to {MAX_GROUPS} communities")
    elif posts.select("author", "retweet_of_author").drop_nulls().is_empty():
        raise CommtopicError(
            "no account retweets another, so there are no communities; group by a column"
        )


def _by_values(by: str, values: list[Any]) -> Grouping:
    if any(map(is_list_like, values)):
        raise CommtopicError(f"{by} has several values for a post; give each post one group")
    codes, distinct = pd.factorize(pd.Series(values, dtype=object))
    written = pd.Series([_written(value) or None for value in distinct], dtype=object)
    of_code, names = pd.factorize(written, sort=True)
    if len(names) > MAX_GROUPS:
        raise CommtopicError(
            f"{by} has {len(names):,} values; combine them into at most {MAX_GROUPS} groups"
        )
    return _largest_first(by, without_folders(list(names)), look_up(of_code, codes))


def _written(value: object) -> str:
    """pandas holds whole numbers as floats where one is missing."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def without_folders(names: list[str]) -> list[str]:
    """Source files, by as little of their paths as tells them apart. A report is sent to others."""
    paths = [PureWindowsPath(name) for name in names]  # It takes either kind of slash.
    if paths and all(path.root for path in paths):
        for depth in range(1, max(len(path.parts) for path in paths)):
            endings = ["/".join(path.parts[1:][-depth:]) for path in paths]
            if len(set(endings)) == len(names):
                return endings
    return names


def _by_community(corpus: Corpus, communities: pl.DataFrame, n_wanted: int) -> Grouping:
    """With `n_wanted` 0, the communities as they are."""
    graph = retweet_graph(corpus.posts)
    of_user = communities_in(graph, communities)
    if n_wanted:
        of_user = merge_communities(graph.weights, of_user, n_wanted)
    users = pl.DataFrame({"user": graph.users, "community": of_user})
    of_post = community_of(corpus.posts["author"], users)
    sizes = group_sizes(of_post)
    chosen = np.sort(np.argsort(-sizes, kind="stable")[: n_wanted or N_COMMUNITIES])
    by_degree = np.argsort(-graph.weights.sum(axis=1), kind="stable")

    def name(community: int) -> str:
        central = by_degree[of_user[by_degree] == community][:N_CENTRAL_ACCOUNTS]
        handles = ", ".join(f"@{user}" for user in graph.users.gather(central))
        return f"community {community} ({handles})"

    position = numbered(np.isin(np.arange(len(sizes)), chosen))
    return _largest_first("retweet community", [*map(name, chosen)], look_up(position, of_post))


def _largest_first(by: str, names: list[str], of_post: Ints) -> Grouping:
    sizes = group_sizes(of_post, len(names))
    order = np.argsort(-sizes, kind="stable")
    used = [names[group] for group in order if sizes[group]]
    if len(used) < 2:
        found = f"only the group {used[0]!r}" if used else "no group"
        raise CommtopicError(f"{by} gives {found}; comparing needs two or more")
    return Grouping(by, used, look_up(np.argsort(order), of_post))
