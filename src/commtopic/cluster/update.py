"""Adding new posts to a clustering: old clusters stay as they are, and new subjects follow them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import bdtrc

from commtopic.arrays import (
    Bools,
    Floats,
    Ints,
    group_sizes,
    group_sums,
    grouping,
    look_up,
    numbered,
    row_dots,
    unit_rows,
    vector_batches,
)
from commtopic.cluster.assignment import nearest_centres
from commtopic.cluster.clustering import Clustering, Members
from commtopic.cluster.density import Clusters, default_min_size, find_clusters
from commtopic.cluster.reduction import knn_graph, reduce_dimensions, reducer_input
from commtopic.cluster.sample import SAMPLE_SIZE
from commtopic.cluster.subclusters import Subclusters
from commtopic.text.corpus import Corpus
from commtopic.text.words import WordCounts

# The fringe of an old subject also fits poorly and also clusters, but its centre stays this close.
SAME_SUBJECT = 0.5
MIN_COSINE_TO_JOIN = 0.3
N_ROUNDS = 3
# A new subject is at least this many times as common as before, and beyond chance.
MIN_LIFT, MAX_CHANCE = 4, 0.01
# Or it is surely this much commoner: a large story takes in older texts on its wider theme.
MIN_SURE_LIFT = 2
MIN_TEXTS = 10


def extend(
    old: Clustering,
    corpus: Corpus,
    centred: Floats,
    words: WordCounts,
    count_custom_words: Callable[[], WordCounts],
    min_size: int | None,
    device: str | None,
    seed: int,
) -> tuple[Clustering, Members | None]:
    """The clustering with a corpus's posts added, and the members of any new clusters.

    Each new cluster is one subcluster, and is in no crowd.
    """
    texts, vectors, n_old = corpus.texts, unit_rows(centred), len(old.subclusters)
    # As in `transform`, a post is recognised by its own key first, whatever it was folded into.
    text_of_post, seen = old.known.find(corpus.cleaned["key"]), np.full(len(texts), -1)
    np.maximum.at(seen, texts.of_post[text_of_post >= 0], text_of_post[text_of_post >= 0])
    unseen = seen < 0
    min_size = min_size or max(default_min_size(len(texts)), MIN_TEXTS)
    new = _new_subjects(old, vectors, np.flatnonzero(unseen), min_size, device, seed)

    assigned = old.assign(corpus, texts.rows, centred)
    of_text = np.where(new.of_text >= 0, n_old + new.of_text, assigned)
    text_numbers = np.where(unseen, numbered(unseen, len(old.of_text)), seen)
    new_posts = text_of_post < 0
    text_of_post[new_posts] = look_up(text_numbers, texts.of_post[new_posts])
    weights = np.sqrt(texts.copies)
    sums = group_sums(new.of_text, centred, weights)
    extended = replace(
        old,
        text_of_post=np.append(old.text_of_post, text_of_post),
        of_text=np.append(old.of_text, of_text[unseen]),
        vectors=old.vectors.with_axes_for(sums).appended(vectors[unseen]),
        known=old.known.joined(old.known.of(corpus.cleaned["key"], text_of_post)),
    )
    if not (n_new := len(sums)):
        return extended, None

    first_cluster = old.subclusters.cluster.max() + 1
    added = Subclusters(
        cluster=first_cluster + np.arange(n_new),
        weights=group_sums(new.of_text, weights.astype(np.float32)),
        sums=sums,
        smoothed=unit_rows(sums),
        crowd_sums=np.zeros((n_new, len(old.crowd_centres)), dtype=np.float32),
        words=words.summed(new.of_text, n_new),
    )
    extended = replace(extended, subclusters=old.subclusters.appended(added))
    if (custom_words := count_custom_words()) is not words or old.custom_words:
        described = old.words.stacked(custom_words.summed(new.of_text, n_new))
        extended = replace(extended, custom_words=described)
    closeness = row_dots(vectors, added.smoothed[new.of_text])
    clusters = look_up(added.cluster, new.of_text)
    return extended, Members(np.arange(len(texts)), clusters, closeness, new.exemplar, of_text)


def _new_subjects(
    old: Clustering,
    vectors: Floats,
    unseen: Ints,
    min_size: int,
    device: str | None,
    seed: int,
) -> Clusters:
    """Cluster the texts that fit poorly, and keep the clusters that are unlike every old one."""
    subjects = old.subclusters.cluster_centres
    old_fit = nearest_centres(vectors[unseen], subjects)[1]
    poor = unseen[old_fit < old.poor_fit]
    poor = poor[:: len(poor) // SAMPLE_SIZE + 1]
    new = Clusters(np.full(len(vectors), -1), np.zeros(len(vectors), dtype=bool))
    if len(poor) < max(min_size, MIN_TEXTS):
        return new

    graph = knn_graph(vectors[poor], device)
    points, _ = reduce_dimensions(reducer_input(vectors[poor]), graph, None, seed)
    cores, _ = find_clusters(points, min_size, None, seed, warn=False)
    centres = unit_rows(group_sums(cores.of_text, vectors[poor]))
    novel = np.flatnonzero(nearest_centres(centres, subjects)[1] < SAME_SUBJECT)
    if not len(novel):
        return new
    # The poor fits are a subject's core. Its centre moves as the rest of its texts join.
    members, centres = np.full(len(unseen), -1), centres[novel]
    for _ in range(N_ROUNDS):
        nearest, new_fit = nearest_centres(vectors[unseen], centres)
        members = np.where(new_fit > np.maximum(old_fit, MIN_COSINE_TO_JOIN), nearest, -1)
        centres = unit_rows(grouping(members, len(novel)) @ vectors[unseen])
    is_new = group_sizes(members, len(novel)) >= min_size
    if is_new.any():
        is_new[is_new] = _were_rare(old, vectors[unseen], look_up(numbered(is_new), members))
    new.of_text[unseen] = look_up(numbered(is_new), members)
    new.exemplar[poor] = cores.exemplar & np.isin(cores.of_text, novel[is_new])
    new.exemplar[new.of_text < 0] = False
    return new


def _were_rare(old: Clustering, vectors: Floats, clusters: Ints) -> Bools:
    """Whether texts near each cluster are far more common among `vectors` than they were before.

    Any batch has a few like texts that the fit left scattered, and they are no news.
    """
    sums, members = group_sums(clusters, vectors), np.flatnonzero(clusters >= 0)
    centres, own = unit_rows(sums), clusters[members]
    # A text is compared with the others of its cluster, as an earlier one would be.
    cosines = row_dots(vectors[members], unit_rows(sums[own] - vectors[members]))
    radii = np.array([np.quantile(cosines[own == number], 0.25) for number in range(len(sums))])
    now = group_sizes(own[cosines >= radii[own]], len(sums))
    earlier = np.arange(0, len(old.of_text), len(old.of_text) // SAMPLE_SIZE + 1)
    before = sum(
        (old.vectors[earlier[b]] @ centres.T >= radii).sum(axis=0)
        for b in vector_batches(len(earlier))
    )

    def is_surely_above(lift: float) -> Bools:
        share = lift * len(vectors) / (lift * len(vectors) + len(earlier))
        return bdtrc(now - 1, now + before, share) < MAX_CHANCE

    has_lift = now / len(vectors) >= MIN_LIFT * before / len(earlier)
    return (has_lift & is_surely_above(1)) | is_surely_above(MIN_SURE_LIFT)
