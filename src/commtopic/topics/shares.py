"""Each group's share of each topic, with intervals that take an account as the unit.

An account's posts are alike, so they are worth fewer independent ones. The intervals are Wilson's
on that effective number, as for a clustered survey, and Newcombe's for a difference.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from commtopic.arrays import Bools, Floats, Ints, cells

ALPHA = 0.05
"""The chance that any one of a table's intervals misses, by Bonferroni's correction."""
PRIOR_ACCOUNTS = 30
"""With this many of its accounts in a topic, a group's own evidence weighs as much as all's."""
_TINY = 1e-12


@dataclass(frozen=True)
class Estimate:
    """An entry for each topic."""

    value: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Tally:
    """One group's posts, by account."""

    counts: sparse.csr_array
    """Accounts × topics."""
    posts: Floats
    """Each account's posts, with those in no topic."""

    @classmethod
    def of(cls, accounts: Ints, topics: Ints, chosen: Bools, n_topics: int) -> Self:
        """From each post's account and topic, for the `chosen` posts."""
        n_accounts, placed = accounts.max() + 1, chosen & (topics >= 0)
        ones = np.ones(np.count_nonzero(placed))
        counts = cells(ones, accounts[placed], topics[placed], (n_accounts, n_topics))
        posts = np.bincount(accounts[chosen], minlength=n_accounts)
        return cls(counts.astype(np.float64), posts.astype(np.float64))

    @property
    def total(self) -> float:
        return float(self.posts.sum())

    @property
    def shares(self) -> Floats:
        return self.counts.sum(axis=0) / self.total

    @property
    def account_size(self) -> float:
        """The number of posts by the account of an average post."""
        return float(self.posts @ self.posts) / self.total

    @property
    def design_effect(self) -> Floats:
        """How many times the variance is that of independent posts."""
        independent = self.shares * (1 - self.shares) / self.total
        return self.covariance(self) / np.maximum(independent, _TINY)

    def covariance(self, other: Self) -> Floats:
        """The covariance of two groups' shares, by the jackknife over accounts."""
        # Leaving out an account moves a share by (count - share * posts) / (total - posts).
        # The product is multiplied out, as accounts × topics is too large to be dense.
        weights = 1 / np.maximum((self.total - self.posts) * (other.total - other.posts), 1)
        return (
            weights @ (self.counts * other.counts)
            - other.shares * ((weights * other.posts) @ self.counts)
            - self.shares * ((weights * self.posts) @ other.counts)
            + self.shares * other.shares * ((weights * self.posts) @ other.posts)
        )


def intraclass_correlation(groups: list[Tally]) -> Floats:
    """For each topic, how far the posts of one account agree, pooled over the groups."""
    excess, possible = np.zeros((2, groups[0].counts.shape[1]))
    for group in groups:
        weight = group.total * group.shares * (1 - group.shares)
        excess += weight * (group.design_effect - 1)
        possible += weight * (group.account_size - 1)
    return np.clip(excess / np.maximum(possible, _TINY), 0, 1)


def share_of(group: Tally, correlation: Floats, n_intervals: int) -> Estimate:
    """Intervals that hold together with `n_intervals` in all. One account gets 0 to 1."""
    share, n_accounts = group.shares, np.count_nonzero(group.posts)
    if n_accounts < 2:
        return Estimate(share, np.zeros_like(share), np.ones_like(share))
    # A few accounts cannot show how a topic's posts bunch, so the other groups' evidence counts.
    own, pooled = group.design_effect, 1 + (group.account_size - 1) * correlation
    borrowed = PRIOR_ACCOUNTS / (PRIOR_ACCOUNTS + (group.counts > 0).sum(axis=0))
    effect = np.maximum(own + borrowed * np.maximum(pooled - own, 0), 1)
    freedom = max(group.total / group.account_size - 1, 1)
    spread = stdtrit(freedom, 1 - ALPHA / n_intervals / 2) ** 2 * effect / group.total
    half = np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    low, high = ((share + spread / 2 + sign * half) / (1 + spread) for sign in (-1, 1))
    return Estimate(share, low.clip(0, share), high.clip(share, 1))


def difference_of(one: Tally, other: Tally, correlation: Floats, n_intervals: int) -> Estimate:
    """One group's shares less another's. An account may post in both."""
    first, second = (share_of(group, correlation, n_intervals) for group in (one, other))
    scale = np.sqrt(np.maximum(one.covariance(one) * other.covariance(other), _TINY**2))
    # Accounts that lean the same way in both groups would narrow the interval; that is not claimed.
    opposition = np.clip(-one.covariance(other) / scale, 0, 1)

    def combined(a: Floats, b: Floats) -> Floats:
        return np.sqrt(a**2 + b**2 + 2 * opposition * a * b)

    value = first.value - second.value
    below = combined(first.value - first.low, second.high - second.value)
    above = combined(first.high - first.value, second.value - second.low)
    return Estimate(value, value - below, value + above)
