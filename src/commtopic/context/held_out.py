"""Score a partition with no labels: how well do its groups predict words that they did not see?"""

import numpy as np
from scipy import sparse

from commtopic.arrays import Floats, Ints, group_sums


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
