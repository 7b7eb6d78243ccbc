"""Adding new posts to a clustering: old clusters stay as they are, and new subjects follow them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from commtopic.arrays import Floats, Ints, grouping, look_up, numbered, unit_rows
from commtopic.posts.corpus import Corpus
from commtopic.posts.words import WordCounts
from commtopic.topics.assignment import nearest_centres
from commtopic.topics.clustering import NEAR_A_SUBJECT, Clustering, Totals
from commtopic.topics.clusters import Clusters, default_min_size, find_clusters, without_gaps
from commtopic.topics.layout import lay_out
from commtopic.topics.representatives import Quotes, rank_quotes
from commtopic.topics.sampling import SAMPLE_SIZE

# The fringe of an old subject also fits poorly and also clusters, but its centre stays close.
_SAME_SUBJECT = 0.5
_FEWEST_TEXTS = 10


def extend(
    old: Clustering,
    corpus: Corpus,
    centred: Floats,
    vectors: Floats,
    count_words: Callable[[], WordCounts],
    min_size: int | None,
    device: str | None,
    seed: int,
) -> tuple[Clustering, Quotes]:
    """The clustering with a corpus's posts added, and the quotes of the clusters that are new."""
    n_texts, n_clusters = len(old.of_text), len(old.sums)
    seen = old.known.find(corpus.cleaned["key"].gather(corpus.texts.rows))
    unseen = seen < 0
    min_size = min_size or max(default_min_size(len(centred)), _FEWEST_TEXTS)
    found = _new_subjects(old, unit_rows(centred), np.flatnonzero(unseen), min_size, device, seed)

    of_text = np.where(found.of_text >= 0, n_clusters + found.of_text, old.assign(centred, vectors))
    text_numbers = np.where(unseen, numbered(unseen, n_texts), seen)
    # As in `transform`, a post is recognised by its own key first, whatever it was folded into.
    text_of_post = old.known.find(corpus.cleaned["key"])
    new_posts = text_of_post < 0
    text_of_post[new_posts] = look_up(text_numbers, corpus.texts.of_post[new_posts])
    n_new = found.of_text.max() + 1
    new = Totals.of(found.of_text, n_new, corpus.texts.copies, centred, vectors)
    extended = replace(
        old,
        text_of_post=np.append(old.text_of_post, text_of_post),
        of_text=np.append(old.of_text, of_text[unseen]),
        vectors=old.vectors.with_room_for(new.sums).joined(vectors[unseen]),
        known=old.known.joined(old.known.of(corpus.cleaned["key"], text_of_post)),
    )
    if not n_new:
        return extended, Quotes.none()
    closeness = new.closeness(found.of_text, centred)
    quotes = rank_quotes(corpus, np.arange(len(centred)), found.of_text, closeness, found.exemplar)
    extended = replace(
        extended,
        sums=np.vstack([old.sums, new.sums]),
        weights=np.append(old.weights, new.weights),
        subjects=np.vstack([old.subjects, new.subjects]),
        words=old.words.stacked(count_words().summed(found.of_text, n_new)),
    )
    return extended, quotes.shifted(clusters=n_clusters, rows=len(old.text_of_post))


def _new_subjects(
    old: Clustering, own: Floats, unseen: Ints, min_size: int, device: str | None, seed: int
) -> Clusters:
    """Cluster the texts that fit poorly, by their words alone: a new subject has no context yet."""
    subjects = unit_rows(old.subjects)
    old_fit = nearest_centres(own[unseen], subjects)[1]
    poor = unseen[old_fit < old.poor_fit]
    poor = poor[:: len(poor) // SAMPLE_SIZE + 1]
    found = Clusters(np.full(len(own), -1), np.zeros(len(own), dtype=bool))
    if len(poor) < max(min_size, _FEWEST_TEXTS):
        return found

    layout, _ = lay_out(own[poor], None, device, seed)
    cores, _ = find_clusters(layout, min_size, None, seed, warn=False)
    centres = unit_rows(grouping(cores.of_text, cores.of_text.max() + 1) @ own[poor])
    novel = np.flatnonzero(nearest_centres(centres, subjects)[1] < _SAME_SUBJECT)
    if not len(novel):
        return found
    nearest, new_fit = nearest_centres(own[unseen], centres[novel])
    joins = new_fit > np.maximum(old_fit, NEAR_A_SUBJECT)
    joins &= np.bincount(nearest[joins], minlength=len(novel))[nearest] >= min_size
    found.of_text[unseen] = without_gaps(np.where(joins, nearest, -1))
    found.exemplar[poor] = cores.exemplar & np.isin(cores.of_text, novel)
    found.exemplar[found.of_text < 0] = False
    return found
