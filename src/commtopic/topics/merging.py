"""Merging clusters by their words, or by hand."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage

from commtopic.arrays import Ints, without_gaps
from commtopic.topics.ctfidf import c_tf_idf


def word_merger(counts: sparse.csr_array, first: int = 0) -> Callable[[float | None], Ints]:
    """From a threshold to each cluster's group, by complete linkage on the c-TF-IDF cosines.

    Every two clusters in a group are more alike than the threshold. Comparing merged topics
    instead would chain: the more a topic holds, the more it resembles everything.
    The rows before `first` count towards the words' weights, and are left out of the result.
    """
    scores = c_tf_idf(counts)[first:]
    products = (scores @ scores.T).toarray()
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-24))
    distances = (1 - products / np.outer(lengths, lengths))[np.triu_indices(len(lengths), 1)]
    tree = linkage(distances.clip(0), "complete") if len(distances) else None

    def merge_above(threshold: float | None) -> Ints:
        if threshold is None or tree is None:
            return np.arange(len(lengths))
        return without_gaps(fcluster(tree, np.nextafter(1 - threshold, -1), "distance"))

    return merge_above


def merge_sets_of(sets: list[list[int]], n_groups: int) -> Ints:
    """Each group's number after those in each set are merged. Sets may overlap."""
    groups = np.arange(n_groups)
    for members in sets:
        groups[np.isin(groups, groups[members])] = groups[members].min()
    return without_gaps(groups)


def largest_first(groups: Ints, sizes: Ints) -> Ints:
    """Renumber the groups so that 0 has the most posts. Of equals, the first to occur leads."""
    _, first = np.unique(groups, return_index=True)
    return np.argsort(np.lexsort((first, -np.bincount(groups, sizes))))[groups]
