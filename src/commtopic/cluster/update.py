"""Adding new posts to a clustering: old clusters stay as they are, and new subjects follow them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from commtopic.arrays import (
    Bools,
    Floats,
    Ints,
    group_sums,
    grouping,
    look_up,
    numbered,
    row_dots,
    unit_rows,
    without_gaps,
)
from commtopic.cluster.assignment import nearest_centres
from commtopic.cluster.clustering import Clustering, Members
from commtopic.cluster.density import Clusters, default_min_size, find_clusters
from commtopic.cluster.reduction import knn_graph, reduce_dimensions
from commtopic.cluster.sample import SAMPLE_SIZE
from commtopic.cluster.subclusters import Subclusters
from commtopic.text.corpus import Corpus
from commtopic.text.words import WordCounts

# The fringe of an old subject also fits poorly and also clusters, but its centre stays this close.
SAME_SUBJECT = 0.5
MIN_COSINE_TO_JOIN = 0.3
# Unrelated leftovers cluster too. A subject has a word that many of its texts use, and few before.
MIN_WORD_SHARE = 0.3
MIN_WORD_LIFT = 5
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
    new = _new_subjects(old, vectors, words, np.flatnonzero(unseen), min_size, device, seed)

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
    words: WordCounts,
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

    points, _ = reduce_dimensions(
        vectors[poor], knn_graph(vectors[poor], device), None, device, seed
    )
    cores, _ = find_clusters(points, min_size, None, seed, warn=False)
    centres = unit_rows(group_sums(cores.of_text, vectors[poor]))
    novel = np.flatnonzero(nearest_centres(centres, subjects)[1] < SAME_SUBJECT)
    if not len(novel):
        return new
    nearest, new_fit = nearest_centres(vectors[unseen], centres[novel])
    joins = new_fit > np.maximum(old_fit, MIN_COSINE_TO_JOIN)
    members = grouping(np.where(joins, nearest, -1), len(novel))
    sizes, counts = members.sum(axis=1), members @ words.counts[unseen].sign()
    joins &= ((sizes >= min_size) & _has_new_word(old, replace(words, counts=counts), sizes))[
        nearest
    ]
    new.of_text[unseen] = without_gaps(np.where(joins, nearest, -1))
    new.exemplar[poor] = cores.exemplar & np.isin(cores.of_text, novel)
    new.exemplar[new.of_text < 0] = False
    return new


def _has_new_word(old: Clustering, words: WordCounts, sizes: Floats) -> Bools:
    """For each cluster, from its size and the number of its texts that have each word."""
    before = old.subclusters.words.summed(np.zeros(len(old.subclusters), dtype=np.int64), 1)
    counts = before.stacked(words).counts.toarray()
    old_shares, shares = counts[0] / len(old.of_text), counts[1:] / np.maximum(sizes, 1)[:, None]
    return (shares >= np.maximum(MIN_WORD_SHARE, MIN_WORD_LIFT * old_shares)).any(axis=1)
