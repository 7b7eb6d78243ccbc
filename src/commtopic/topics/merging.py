"""From subclusters to topics: by the threshold, by hand or to a number; and on to themes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components

from commtopic.arrays import Bools, Floats, Ints, group_sums, links, unit_rows, without_gaps
from commtopic.cluster.refinement import select
from commtopic.cluster.subclusters import Subclusters
from commtopic.context.prior import crowd_lifts, held_out_gain, log_prior
from commtopic.text.words import WordCounts
from commtopic.topics.ctfidf import c_tf_idf, describe, name_words, top_words, topic_name
from commtopic.vectors import group_means, ward_groups, ward_merges

MAX_THEMES = 20
MIN_PART_SHARE = 0.05
N_WORDS = 10
TREE_COLUMNS = [
    *("Parent_ID", "Parent_Name", "Topics"),
    *("Child_Left_ID", "Child_Left_Name", "Child_Right_ID", "Child_Right_Name", "Distance"),
]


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


def cluster_merger(subclusters: Subclusters, first: int = 0) -> Callable[[float | None], Ints]:
    """`word_merger` of the clusters that these subclusters make up."""
    return word_merger(group_sums(subclusters.cluster, subclusters.words.counts), first)


def merge_sets_of(sets: list[list[int]], n_groups: int) -> Ints:
    """Each group's number after those in each set are merged. Sets may overlap."""
    members = links(
        np.repeat(range(len(sets)), [*map(len, sets)]), np.concatenate(sets), (len(sets), n_groups)
    )
    return connected_components(members.T @ members, directed=False)[1]


@dataclass(frozen=True)
class Groups:
    """The topics before `nr_topics` acts: after the threshold, and the user's edits."""

    of_subcluster: Ints
    """-1 for a subcluster of a deleted topic."""
    is_fixed: Bools
    """Whether the user has edited each subcluster's group. A threshold leaves such a one alone."""

    @classmethod
    def by_threshold(cls, subclusters: Subclusters, threshold: float | None) -> Self:
        groups = cluster_merger(subclusters)(threshold)[subclusters.cluster]
        return cls(groups, np.zeros(len(groups), dtype=bool))

    def with_fixed(self, topics: Ints, is_edited: Bools) -> Self:
        """With a fixed group for each of the `topics` that the marked subclusters are in."""
        fixed = np.where(topics >= 0, self.of_subcluster.max() + 1 + topics, -1)
        groups = np.where(is_edited, fixed, self.of_subcluster)
        return type(self)(without_gaps(groups), self.is_fixed | is_edited)

    def appended(self, later: Ints) -> Self:
        groups = np.append(self.of_subcluster, self.of_subcluster.max() + 1 + later)
        return type(self)(groups, np.pad(self.is_fixed, (0, len(later))))


def group_to_count(
    subclusters: Subclusters,
    crowd_centres: Floats,
    groups: Groups,
    n_topics: int | None,
) -> Ints:
    """Each subcluster's topic, among `n_topics`, or among as many as there can be.

    Fixed groups stay as they are, unless they leave no room. Then whole groups are merged.
    """
    topics, is_free = groups.of_subcluster.copy(), ~groups.is_fixed
    if n_topics is None or n_topics == topics.max() + 1:
        return topics
    n_fixed = len(np.setdiff1d(topics[groups.is_fixed], -1))
    if n_topics > n_fixed and is_free.any():
        rows, n_topics = np.flatnonzero(is_free), n_topics - n_fixed
        units: Ints = np.arange(len(rows))
    else:
        rows = np.flatnonzero(topics >= 0)
        units = topics[rows]
    chosen, start = select(subclusters, rows), without_gaps(topics[rows])
    topics[rows] = topics.max() + 1 + _to_count(chosen, crowd_centres, start, units, n_topics)
    return without_gaps(topics)


def split_parts(subclusters: Subclusters, groups: Ints, rows: Ints, n_parts: int | None) -> Ints:
    """The part of each of a topic's subclusters, `rows`, among `n_parts` or as many as it has.

    Its own parts are the threshold's `groups` in it, or else its clusters, or else two halves.
    """
    chosen = select(subclusters, rows)
    for level in (groups, subclusters.cluster):
        units = without_gaps(level[rows])
        weights = group_sums(units, chosen.weights)
        # A codebook's topic has a few texts each from many clusters, which are no parts of it.
        wholes = group_sums(level, subclusters.weights)[np.unique(level[rows])]
        n_own = int(((weights >= MIN_PART_SHARE * weights.sum()) | (weights > wholes / 2)).sum())
        if n_own >= (n_parts or 2):
            return _by_subject(chosen, units, n_parts or n_own)
    return _by_subject(chosen, np.arange(len(rows)), n_parts or 2)


def _to_count(
    subclusters: Subclusters,
    crowd_centres: Floats,
    groups: Ints,
    units: Ints,
    n_topics: int,
    prior_weights: Sequence[float] = (1, 0.7, 0.5, 0.3),
    min_gain_share: float = 0.85,
) -> Ints:
    """Merge or split the groups by subject. A unit stays whole.

    Where there are crowds, fewer topics may instead follow them, with the first of
    `prior_weights` at which they predict held-out words at least `min_gain_share` as well.
    """
    if n_topics == groups.max() + 1:
        return groups
    if n_topics > groups.max():
        return _by_subject(subclusters, units, n_topics, within=groups)
    by_subject = _by_subject(subclusters, groups, n_topics)
    if n_topics >= len(crowd_centres):  # Each topic would be a part of a crowd, not a subject.
        return by_subject
    counts = subclusters.words.counts
    min_gain = min_gain_share * abs(held_out_gain(counts, by_subject).sum())
    for weight in prior_weights:
        by_context = _by_context(subclusters, crowd_centres, units, n_topics, weight)
        if held_out_gain(counts, by_context).sum() > min_gain:
            return by_context
    return by_subject


def _by_subject(
    subclusters: Subclusters, units: Ints, n_topics: int, within: Ints | None = None
) -> Ints:
    """Ward's method on the smoothed vectors. A unit stays whole."""
    points = group_means(units, subclusters.smoothed, subclusters.weights)
    if within is not None:
        within = within[np.unique(units, return_index=True)[1]]
    return ward_groups(points, group_sums(units, subclusters.weights), n_topics, within)[units]


def _by_context(
    subclusters: Subclusters,
    crowd_centres: Floats,
    units: Ints,
    n_topics: int,
    prior_weight: float,
    context_weight: float = 2.0,
    max_iter: int = 15,
) -> Ints:
    """Start from Ward's method on embeddings and contexts, then run EM with context as a prior.

    The prior is bounded, so a unit whose words name another topic's subject moves to it.
    """
    weights, sums, crowd_sums = (
        group_sums(units, rows)
        for rows in (subclusters.weights, subclusters.sums, subclusters.crowd_sums)
    )
    memberships = crowd_sums / weights[:, None]
    vectors = sums / weights[:, None]
    # What is in no crowd has its neighbours by meaning as its context.
    neighbours = group_means(units, subclusters.smoothed, subclusters.weights)
    neighbours *= 1 - memberships.sum(axis=1, keepdims=True)
    start = np.hstack([vectors / context_weight, memberships @ crowd_centres, neighbours])
    topics = ward_groups(start, weights, n_topics)
    for _ in range(max_iter):
        lifts = crowd_lifts(group_sums(topics, crowd_sums), group_sums(topics, weights))
        cosines = vectors @ unit_rows(group_sums(topics, sums)).T
        best = (cosines + prior_weight * log_prior(memberships, lifts)).argmax(axis=1)
        if (best == topics).all() or len(np.unique(best)) < n_topics:
            break
        topics = best
    return topics[units]


def theme_count(n_topics: int) -> int:
    return min(MAX_THEMES, n_topics, round(1.5 * n_topics**0.5))


def topic_tree(points: Floats, weights: Floats, words: WordCounts) -> pd.DataFrame:
    """Ward's tree over the topics in BERTopic's layout: a row for each merge, the root first."""
    n_topics = len(points)
    members = [[topic] for topic in range(n_topics)]
    node_of_group = list(range(n_topics))
    merges = []
    for stays, joins, cost in ward_merges(points, weights):
        left, right = node_of_group[stays], node_of_group[joins]
        node_of_group[stays] = len(members)
        merges.append((len(members), left, right, np.sqrt(max(2 * cost, 0) / weights.sum())))
        members.append(sorted(members[left] + members[right]))

    nodes = np.repeat(np.arange(len(members)), [len(topics) for topics in members])
    counts = links(nodes, np.concatenate(members), (len(members), n_topics)) @ words.counts
    described = top_words(c_tf_idf(counts, words.counts), words.words, N_WORDS)
    names = ["_".join(name_words(node)) for node in described]
    rows = [
        (str(node), names[node], members[node], str(a), names[a], str(b), names[b], distance)
        for node, a, b, distance in reversed(merges)
    ]
    return pd.DataFrame(rows, columns=TREE_COLUMNS)


def theme_table(themes: Ints, sizes: Ints, words: WordCounts) -> pd.DataFrame:
    """Theme, Count, Name, Representation and Topics, from each topic's theme, size and words."""
    merged = words.summed(themes, themes.max() + 1)
    return pd.DataFrame(
        {
            "Theme": theme,
            "Count": int(sizes[themes == theme].sum()),
            "Name": topic_name(theme, described),
            "Representation": [word for word, _ in described],
            "Topics": np.flatnonzero(themes == theme).tolist(),
        }
        for theme, described in enumerate(describe(merged, N_WORDS))
    )
