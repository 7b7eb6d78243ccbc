"""HDBSCAN's clusters, and their exemplars."""

from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from commtopic.arrays import Bools, Floats, Ints, group_sizes, without_gaps
from commtopic.cluster.reduction import explained, seeded_copy
from commtopic.progress import log, stage

MIN_SAMPLES = 5
# A cluster is too large if it exceeds both this many times the least size, and one such part.
MAX_MIN_SIZES = 10
MIN_PARTS = 10
MIN_SIZE_IN_A_SAMPLE = 50


@dataclass(frozen=True)
class Clusters:
    of_text: Ints
    """Each text's cluster, from 0 up; -1 is noise."""
    exemplar: Bools
    """Whether each text is an exemplar of its cluster."""


def default_min_size(n_texts: int) -> int:
    """A size that gives a dozen or two topics for one event, and a hundred for years of posts."""
    return max(round(n_texts**0.5 / 2.2), min(n_texts // 40, 15), 3)


def min_size_in_sample(wanted: int | None, n_texts: int, n_sampled: int) -> int:
    """The size in the sample of a cluster that has the wanted or the default size in the whole."""
    share = n_sampled / n_texts
    if wanted:
        return max(round(wanted * share), 2)
    # A tiny share of millions would break the sample into more clusters than anyone could read.
    min_size = min(default_min_size(n_sampled), MIN_SIZE_IN_A_SAMPLE)
    return max(round(default_min_size(n_texts) * share), min_size)


def find_clusters(
    points: Floats, min_size: int, hdbscan_model: Any, seed: int, warn: bool = True
) -> tuple[Clusters, Any]:
    """The clusters, and the fitted clusterer: a copy of the user's, or else our HDBSCAN."""
    with stage("Clustering"), explained("hdbscan_model", points):
        if hdbscan_model is None:
            clusterer = _our_hdbscan(points, min_size)
        else:
            clusterer = seeded_copy(hdbscan_model, seed).fit(points)
        labels = np.asarray(clusterer.labels_)

    exemplar = np.zeros(len(labels), dtype=bool)
    if (labels < 0).all():  # No part is denser than the rest, so the whole is one cluster.
        if warn:
            log.warning("No cluster was found, so all posts are one topic; lower min_topic_size")
        return Clusters(np.zeros(len(labels), dtype=np.int64), exemplar), clusterer
    if hasattr(clusterer, "condensed_tree_"):
        exemplar[_leaf_cores(clusterer.condensed_tree_.to_numpy())] = True
    return Clusters(without_gaps(labels), exemplar & (labels >= 0)), clusterer


def _our_hdbscan(points: Floats, min_size: int) -> Any:
    from hdbscan import HDBSCAN

    # With a `memory`, the second fit reuses the first one's tree.
    with TemporaryDirectory() as memory:
        clusterer = HDBSCAN(
            min_size,
            min(MIN_SAMPLES, min_size),
            memory=memory,
            core_dist_n_jobs=1,  # More would be processes, which cost more to start than they save.
            # With larger leaves the exact tree is as quick as the approximate one.
            approx_min_span_tree=False,
            leaf_size=64,
        )
        limit = _max_size(clusterer.fit(points).condensed_tree_.to_numpy(), min_size, len(points))
        if group_sizes(clusterer.labels_).max(initial=0) > limit:
            clusterer.set_params(max_cluster_size=limit).fit(points)
    return clusterer.set_params(memory=HDBSCAN().memory)


def _max_size(tree: Any, min_size: int, n_points: int) -> int:
    """HDBSCAN may keep a whole branch of subjects as one cluster, on one seed and not the next.

    A limit splits it, but would turn a large leaf into noise, so it never falls below one.
    """
    nodes = tree[tree["child_size"] > 1]
    leaves = nodes["child_size"][~np.isin(nodes["child"], nodes["parent"])]
    return int(max(MAX_MIN_SIZES * min_size, leaves.max(initial=0), n_points // MIN_PARTS))


def _leaf_cores(tree: Any) -> Ints:
    """The points that persist to the largest lambda of a leaf of the condensed tree."""
    branches = tree["parent"][tree["child_size"] > 1]
    points = tree[~np.isin(tree["parent"], branches)]
    largest = np.zeros(tree["parent"].max() + 1)
    np.maximum.at(largest, points["parent"], points["lambda_val"])
    return points["child"][points["lambda_val"] == largest[points["parent"]]]
