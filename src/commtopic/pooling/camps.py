"""Retweet communities merged into as few as the user wants, such as two camps."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from commtopic.arrays import Floats, Ints, group_sizes, grouping, largest_first, look_up, numbered
from commtopic.errors import CommtopicError

MAX_MERGED = 400
"""The communities with most retweets are merged. The others' accounts then follow their links."""


def merge_communities(weights: sparse.csr_array, communities: Ints, n_camps: int) -> Ints:
    """Each account's camp, from the largest; -1 if no chain of retweets leads from it to one.

    Communities merge by average linkage, which is like lowering the resolution of modularity.
    The camps are the `n_camps` with most modularity at any one step. Merging until only so many
    are left would instead give one giant and some islands.

    Args:
        weights: The retweet graph, accounts × accounts.
        communities: Each account's community, or -1.
    """
    degrees = grouping(communities, communities.max() + 1) @ weights.sum(axis=1)
    is_merged = np.isin(np.arange(len(degrees)), np.argsort(-degrees, kind="stable")[:MAX_MERGED])
    is_merged &= degrees > 0
    if is_merged.sum() < n_camps:
        raise CommtopicError(
            f"the retweet graph has only {is_merged.sum()} communities, not {n_camps}; "
            "ask for fewer, or group by a column"
        )
    communities = look_up(numbered(is_merged), communities)
    members = grouping(communities, is_merged.sum())
    between = (members @ weights @ members.T).toarray() / weights.sum()
    steps = _steps(between, degrees[is_merged] / weights.sum(), n_camps)
    _, of_community = max(steps, key=lambda step: step[0])
    camps = _spread(weights, look_up(of_community, communities), n_camps)
    placed = camps >= 0
    camps[placed] = largest_first(camps[placed], np.ones(placed.sum(), dtype=np.int64))
    return camps


def _steps(between: Floats, degrees: Floats, n_camps: int) -> Iterator[tuple[float, Ints]]:
    """At each step of merging, the best camps' modularity, and each community's camp or -1."""
    groups = np.arange(len(degrees))
    for _ in range(len(degrees) - n_camps + 1):
        is_left = group_sizes(groups, len(groups)) > 0
        modularity = np.where(is_left, between.diagonal() - degrees**2, -np.inf)
        best = np.argsort(-modularity, kind="stable")[:n_camps]
        yield modularity[best].sum(), numbered(np.isin(np.arange(len(groups)), best))[groups]
        closeness = np.triu(between / np.outer(degrees, degrees), 1)
        if not closeness.any():
            return
        stays, joins = np.unravel_index(closeness.argmax(), closeness.shape)
        between[stays] += between[joins]
        between[:, stays] += between[:, joins]
        between[joins] = between[:, joins] = 0
        degrees[stays] += degrees[joins]
        groups[groups == joins] = stays


def _spread(weights: sparse.csr_array, camps: Ints, n_camps: int) -> Ints:
    """Put each account that has no camp in the one that it shares most retweets with, in rounds."""
    while True:
        unplaced = np.flatnonzero(camps < 0)
        votes = weights[unplaced] @ grouping(camps, n_camps).T
        reached = np.flatnonzero(votes.sum(axis=1))
        if not len(reached):
            return camps
        camps[unplaced[reached]] = votes[reached].argmax(axis=1)
