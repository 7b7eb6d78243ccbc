"""Context as a prior: how much likelier a group of texts is, given a text's crowds."""

import numpy as np

from commtopic.arrays import Floats


def crowd_lifts(crowd_sums: Floats, weights: Floats) -> Floats:
    """Crowds × groups: how much more of a crowd's texts is in a group than of all, less 1.

    Args:
        crowd_sums: Groups × crowds, the weighted sum of each group's memberships.
        weights: Each group's total weight. The part of it that is in no crowd is neutral.
    """
    shares = crowd_sums.astype(np.float64) / weights[:, None]
    totals = crowd_sums.sum(axis=0, dtype=np.float64)
    return (shares * totals.sum() / np.maximum(totals, 1e-9)).T - shares.sum(axis=1)


def log_prior(
    memberships: Floats, lifts: Floats, strength: float = 0.11, max_lift: float = 8.0
) -> Floats:
    """Texts × groups, to be added to cosines. It is 0 for a text in no crowd.

    The lift is clipped, so context can never overturn a lead of `2 * strength * log(max_lift)`.
    That is what keeps a geneticist's post on tennis with tennis.
    """
    if not memberships.any():
        return np.zeros((len(memberships), 1))
    return strength * np.log(np.clip(1 + memberships @ lifts, 1 / max_lift, max_lift))
