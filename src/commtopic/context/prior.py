"""What crowds say about a text, and the score on held-out words that decides what they may do."""

import numpy as np
from scipy import sparse

from commtopic.arrays import Floats, Ints, group_sums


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
    memberships: Floats, lifts: Floats, strength: float = 0.09, max_lift: float = 8.0
) -> Floats:
    """Texts × groups, to be added to cosines. It is 0 for a text in no crowd.

    The lift is clipped, so context can never overturn a lead of `2 * strength * log(max_lift)`.
    That is what keeps a geneticist's post on tennis with tennis.
    """
    if not memberships.any():
        return np.zeros((len(memberships), 1), dtype=np.float32)
    prior = memberships @ lifts
    prior += 1
    np.log(prior.clip(1 / max_lift, max_lift, out=prior), out=prior)
    prior *= strength
    return prior


def softmax(scores: Floats) -> Floats:
    """Of each row. SciPy's module of special functions is slow to import."""
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def held_out_gain(counts: sparse.csr_array, groups: Ints, smoothing: float = 0.3) -> Floats:
    """Leave each row of counts out in turn, and predict its words from the rest of its group.

    A group's word distribution is mixed with a share `smoothing` of the whole collection's.

    Returns:
        Each row's log-likelihood gain over the collection's distribution. A word that no other row
        has is not scored.
    """
    cells = counts.tocoo()
    rows, words, own = cells.row, cells.col, cells.data.astype(np.float64)
    lengths = np.bincount(rows, own, counts.shape[0])
    in_group = group_sums(groups, counts)
    in_group.sort_indices()  # The look-up below is then a binary search.
    others_in_group = np.bincount(groups, lengths)[groups] - lengths
    group_share = (in_group[groups[rows], words] - own) / np.maximum(others_in_group, 1)[rows]
    overall_share = (np.bincount(words, own)[words] - own) / np.maximum(own.sum() - lengths, 1)[
        rows
    ]
    scored = own * (overall_share > 0)
    ratio = smoothing + (1 - smoothing) * group_share / np.maximum(overall_share, 1e-12)
    return np.bincount(rows, scored * np.log(ratio), counts.shape[0]).astype(np.float64)
