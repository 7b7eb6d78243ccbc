"""Moving single texts between topics, by cutting their subclusters in pieces.

Each piece is a subcluster like any other, so new posts that resemble it follow it.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from commtopic.arrays import (
    Bools,
    Floats,
    Ints,
    group_sizes,
    grouping,
    look_up,
    numbered,
    unit_rows,
    vector_batches,
    without_gaps,
)
from commtopic.cluster.assignment import nearest_centres
from commtopic.cluster.clustering import Clustering
from commtopic.cluster.subclusters import Subclusters
from commtopic.text.corpus import Corpus
from commtopic.text.words import WordCounts

# A piece with less than this share of an average subcluster's texts joins a neighbour.
MIN_PIECE_SHARE = 0.1
MIN_PIECE_SIZE = 3


@dataclass(frozen=True)
class FittedTexts:
    """The fitted posts, seen by the model's numbers for their texts.

    Those are the corpus's own numbers only until `update` appends more.
    """

    corpus: Corpus
    text_of_post: Ints
    count_words: Callable[[Corpus], WordCounts]
    count_custom_words: Callable[[Corpus], WordCounts]

    @cached_property
    def of_corpus(self) -> Ints:
        """Each text's number in the corpus."""
        numbers, posts = np.zeros(len(self.copies), dtype=np.int64), self.text_of_post >= 0
        numbers[self.text_of_post[posts]] = self.corpus.texts.of_post[posts]
        return numbers

    @cached_property
    def copies(self) -> Ints:
        return group_sizes(self.text_of_post)

    @cached_property
    def is_quoted(self) -> Bools:
        """False where another batch had a fuller version of the text, which is quoted instead."""
        rows = self.corpus.texts.rows[self.of_corpus]
        return self.text_of_post[rows] == np.arange(len(rows))

    @property
    def rows(self) -> Ints:
        """A post for each text."""
        posts = np.flatnonzero(self.text_of_post >= 0)
        rows = np.zeros(len(self.copies), dtype=np.int64)
        rows[self.text_of_post[posts]] = posts
        return np.where(self.is_quoted, self.corpus.texts.rows[self.of_corpus], rows)

    @cached_property
    def words(self) -> WordCounts:
        return self._of_texts(self.count_words(self.corpus))

    @property
    def custom_words(self) -> WordCounts:
        return self._of_texts(self.count_custom_words(self.corpus))

    def _of_texts(self, words: WordCounts) -> WordCounts:
        return replace(words, counts=words.counts[self.of_corpus])


def select(subclusters: Subclusters, rows: Ints) -> Subclusters:
    """Some of the subclusters, in this order."""
    names = [field.name for field in fields(subclusters) if field.name != "words"]
    words = replace(subclusters.words, counts=subclusters.words.counts[rows])
    return Subclusters(**{name: getattr(subclusters, name)[rows] for name in names}, words=words)


def nearest_subclusters(clustering: Clustering, texts: Ints, allowed: Bools) -> Ints:
    """The nearest of the `allowed` subclusters to each of some texts."""
    candidates = np.flatnonzero(allowed)
    return candidates[_nearest(clustering, texts, clustering.subclusters.sums[candidates])]


def refine(
    clustering: Clustering,
    texts: FittedTexts,
    of_subcluster: Ints,
    of_text: Ints,
    fixed: Collection[int],
) -> tuple[Clustering, Ints, Ints]:
    """Cut subclusters until each lies in one topic.

    Args:
        of_subcluster: Each subcluster's topic so far.
        of_text: The topic that each text is to have.
        fixed: The topics that may gain pieces. In any other, texts join its subclusters.

    Returns:
        The clustering, each of its subclusters' topic, and the subcluster that each came from.
    """
    old, source = clustering.subclusters, clustering.of_text.copy()
    is_moved = of_text != look_up(of_subcluster, source)
    rescued = np.flatnonzero(is_moved & (source < 0))
    source[rescued] = nearest_subclusters(clustering, rescued, np.ones(len(old), dtype=bool))

    # A piece is the texts of one subcluster that are to be in one topic.
    width = max(of_text.max(), of_subcluster.max()) + 2
    piece = without_gaps(np.where(source >= 0, source * width + of_text + 1, -1))
    firsts = np.unique(piece, return_index=True)[1][int((piece < 0).any()) :]
    parent, topic, sizes = source[firsts], of_text[firsts], group_sizes(piece)
    is_changed = np.isin(parent, source[is_moved])
    is_large = sizes >= max(MIN_PIECE_SHARE * len(source) / len(old), MIN_PIECE_SIZE)
    is_at_home = topic == of_subcluster[parent]
    is_kept = ~is_changed | (is_large & (is_at_home | np.isin(topic, [-1, *fixed])))
    for homeless in np.setdiff1d(topic[topic >= 0], topic[is_kept]):
        is_kept[np.lexsort((sizes, is_at_home, topic == homeless))[-1]] = True

    members = look_up(numbered(is_kept), piece)
    parent, topic, is_changed = parent[is_kept], topic[is_kept], is_changed[is_kept]
    directions = old.sums[parent]
    directions[is_changed] = _sums(clustering, texts, members, is_changed)
    strays = np.flatnonzero((members < 0) & (of_text >= 0))
    for number in np.unique(of_text[strays]):
        joining, hosts = strays[of_text[strays] == number], np.flatnonzero(topic == number)
        members[joining] = hosts[_nearest(clustering, joining, directions[hosts])]
    is_changed[members[strays]] = True

    refined = _recounted(clustering, texts, members, source, parent, is_changed)
    return refined, topic, parent


def _recounted(
    clustering: Clustering,
    texts: FittedTexts,
    members: Ints,
    source: Ints,
    parent: Ints,
    is_changed: Bools,
) -> Clustering:
    """With each changed subcluster summed anew. A text has its `source`'s crowds and neighbours."""
    old, n_changed = clustering.subclusters, int(is_changed.sum())
    changed = look_up(numbered(is_changed), members)
    weights = np.sqrt(texts.copies).astype(np.float32)
    from_sources = grouping(changed, n_changed, weights) @ grouping(source, len(old)).T
    totals = from_sources.sum(axis=1)
    # Only the texts' directions are kept. A few of the old sums give their usual length.
    is_probe = np.arange(len(old)) % (len(old) // 20 + 1) == 0
    probes = grouping(clustering.of_text, len(old))[is_probe] @ weights / old.weights[is_probe]
    length = np.linalg.norm(old.sums[is_probe] * probes[:, None]) / np.linalg.norm(
        _sums(clustering, texts, clustering.of_text, is_probe)
    )
    pieces = Subclusters(
        cluster=old.cluster[parent[is_changed]],
        weights=totals,
        sums=length * _sums(clustering, texts, members, is_changed),
        smoothed=from_sources @ old.smoothed / totals[:, None],
        crowd_sums=from_sources @ (old.crowd_sums / old.weights[:, None]),
        words=texts.words.summed(changed, n_changed),
    )
    rows = np.where(is_changed, numbered(is_changed, len(old)), parent)
    subclusters = select(old.appended(pieces), rows)
    custom_words = clustering.custom_words
    if custom_words is not None:
        custom_words = custom_words.stacked(texts.custom_words.summed(changed, n_changed))
        custom_words = replace(custom_words, counts=custom_words.counts[rows])
    subclusters = replace(subclusters, cluster=without_gaps(subclusters.cluster))
    return replace(clustering, of_text=members, subclusters=subclusters, custom_words=custom_words)


def _sums(clustering: Clustering, texts: FittedTexts, groups: Ints, wanted: Bools) -> Floats:
    """The weighted sum of the unit vectors in each of the `wanted` groups."""
    groups = look_up(numbered(wanted), groups)
    members = np.flatnonzero(groups >= 0)
    sums = np.zeros((wanted.sum(), len(clustering.mean)), dtype=np.float32)
    for batch in (members[part] for part in vector_batches(len(members))):
        weights = np.sqrt(texts.copies[batch])
        sums += grouping(groups[batch], len(sums), weights) @ clustering.vectors[batch]
    return sums


def _nearest(clustering: Clustering, texts: Ints, directions: Floats) -> Ints:
    centres, batches = unit_rows(directions), vector_batches(len(texts))
    return np.concatenate(
        [nearest_centres(clustering.vectors[texts[b]], centres)[0] for b in batches]
    )
