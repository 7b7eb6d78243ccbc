"""Changes to topics. Each takes a fitted state and gives the next, with no refit.

A topic that the user has merged, split, filled or named is fixed: no threshold undoes that.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from commtopic.arrays import (
    Bools,
    Ints,
    group_sizes,
    largest_first,
    links,
    look_up,
    numbered,
    row_dots,
    unit_rows,
    vector_batches,
)
from commtopic.cluster.density import default_min_size
from commtopic.cluster.refinement import FittedTexts, refine
from commtopic.errors import CommtopicError
from commtopic.progress import log, printable
from commtopic.topics.ctfidf import describe
from commtopic.topics.fitted import CommunityFit, by_size, topics_of_groups
from commtopic.topics.merging import Groups, merge_sets_of, split_parts
from commtopic.topics.representatives import rank_representatives
from commtopic.topics.table import Topics
from commtopic.vectors import k_means

# The user's names live on in those of a merged topic and of a split's parts.
MERGED_NAMES, PART_OF_NAME = " + ", ": "
MAX_QUOTED_PER_SUBCLUSTER = 50
MIN_SHARE_TO_KEEP_LABEL = 0.7


@dataclass(frozen=True)
class Editor:
    fit: CommunityFit
    n_words: int

    def regrouped(self, groups: Groups, n_topics: int | None) -> CommunityFit:
        """With these groups in place of those that the user has not edited, and `n_topics`."""
        fit, fixed = self.fit, self.groups
        groups = groups.with_fixed(fixed.of_subcluster, fixed.is_fixed)
        of_subcluster = topics_of_groups(fit.clustering, groups, n_topics)
        of_subcluster = self._renumbered(of_subcluster)
        successors = _same_topics(fit.topics.of_subcluster, of_subcluster)
        if (successors >= 0).all():
            return replace(fit, groups=groups)
        topics = self._described(fit, of_subcluster, successors)
        if lost := [name for t, name in fit.topics.labels.items() if t >= 0 > successors[t]]:
            log.warning(
                f"These labels go, as their topics are merged: {printable(', '.join(lost))}"
            )
        heirs = links(fit.topics.of_subcluster, of_subcluster, (len(successors), len(topics)))
        whole = np.flatnonzero(heirs.sum(axis=1) == 1)
        pairs = zip(whole.tolist(), heirs[whole].indices.tolist(), strict=True)
        return self._inheriting(replace(fit, groups=groups, topics=topics), pairs)

    @property
    def groups(self) -> Groups:
        """The fit's groups, with the topics that the user has named fixed too."""
        topics = self.fit.topics
        is_named = np.isin(topics.of_subcluster, list(topics.labels))
        return self.fit.groups.with_fixed(topics.of_subcluster, is_named)

    def merged(self, sets: list[list[int]]) -> CommunityFit:
        fit, old = self.fit, self.fit.topics
        of_subcluster = self._renumbered(look_up(merge_sets_of(sets, len(old)), old.of_subcluster))
        of_topic = of_subcluster[[old.subclusters(topic)[0] for topic in range(len(old))]]
        merged = np.flatnonzero(np.bincount(of_topic) > 1).tolist()
        if not merged:
            return fit
        named = sorted(old.labels.keys() - {-1})
        names = {t: [old.labels[part] for part in named if of_topic[part] == t] for t in merged}
        labels = {t: MERGED_NAMES.join(dict.fromkeys(parts)) for t, parts in names.items() if parts}
        successors = np.where(np.isin(of_topic, merged), -1, of_topic)
        edited = self._edited(fit, of_subcluster, successors, merged, labels)
        return counted(self._inheriting(edited, enumerate(of_topic.tolist())), "merge")

    def deleted(self, topics: Collection[int]) -> CommunityFit:
        """Their subclusters stay, to catch new posts like theirs."""
        fit = self.fit
        successors = numbered(~np.isin(range(len(fit.topics)), list(topics)))
        if successors.max() < 0:
            raise CommtopicError("that would delete every topic; keep at least one")
        of_subcluster = look_up(successors, fit.topics.of_subcluster)
        edited = self._edited(fit, of_subcluster, successors, [])
        edited = self._inheriting(edited, [(topic, -1) for topic in topics])
        return counted(edited, "deletion", len(topics))

    def needs_texts(self, topic: int, n_parts: int | None) -> bool:
        return (n_parts or 2) > len(self.fit.topics.subclusters(topic))

    def split(
        self, topic: int, n_parts: int | None, groups: Groups, texts: FittedTexts | None, seed: int
    ) -> CommunityFit:
        """The largest part keeps the topic's number, and the others follow the last topic."""
        fit, clustering, n_topics = self.fit, self.fit.clustering, len(self.fit.topics)
        successors = np.where(np.arange(n_topics) == topic, -1, np.arange(n_topics))

        def numbers(parts: Ints, sizes: Ints) -> Ints:
            ranks = largest_first(parts, sizes)
            return np.where(ranks, n_topics + ranks - 1, topic)

        if texts and self.needs_texts(topic, n_parts):
            of_text = fit.topic_of_text
            members = np.flatnonzero(of_text == topic)
            parts = k_means(clustering.vectors[members], n_parts or 2, seed)
            if parts.max() + 1 < (n_parts or 2):
                raise CommtopicError(
                    f"topic {topic} has only {parts.max() + 1} different texts; split it in no more"
                )
            of_text[members] = numbers(parts, texts.copies[members])
            new = np.unique(of_text[members]).tolist()
            edited = self._moved(texts, of_text, successors, new, {})
        else:
            of_subcluster, rows = fit.topics.of_subcluster.copy(), fit.topics.subclusters(topic)
            parts = split_parts(clustering.subclusters, groups.of_subcluster, rows, n_parts)
            of_subcluster[rows] = numbers(parts, clustering.sizes[rows])
            new = np.unique(of_subcluster[rows]).tolist()
            edited = self._edited(fit, of_subcluster, successors, new)
            edited = _requoted(edited, texts, new) if texts else edited
        if name := fit.topics.labels.get(topic):
            topics = edited.topics
            labels = {part: f"{name}{PART_OF_NAME}{topics.label(part)}" for part in new}
            edited = replace(edited, topics=replace(topics, labels=topics.labels | labels))
        return counted(self._inheriting(edited, [(topic, part) for part in new]), "split")

    def reassigned(
        self,
        texts: FittedTexts,
        of_text: Ints,
        fixed: Collection[int],
        labels: Mapping[int, str] | None = None,
        order: Ints | None = None,
    ) -> CommunityFit:
        """With each text in the given topic. Those left with none go, and the numbers close up.

        Args:
            of_text: Each text's topic. A number past the last makes a new one.
            fixed: The topics that the user has chosen to fill.
            labels: Names for some of the topics.
            order: The order to number the topics in, if not that of their numbers.
        """
        if of_text.max() < 0:
            raise CommtopicError("that would leave every post in no topic; keep at least one")
        n_old = len(self.fit.topics)
        order = np.arange(of_text.max() + 1) if order is None else order
        order = order[np.isin(order, of_text)]
        numbers = np.full(max(of_text.max(), n_old - 1, *fixed, *(labels or ())) + 1, -1)
        numbers[order] = np.arange(len(order))
        if lost := [name for t, name in self.fit.topics.labels.items() if t >= 0 > numbers[t]]:
            log.warning(
                f"These topics go, as no post is left in them: {printable(', '.join(lost))}"
            )
        names = {int(numbers[t]): name for t, name in (labels or {}).items() if numbers[t] >= 0}
        fixed = [int(numbers[topic]) for topic in fixed if topic >= 0]
        edited = self._moved(texts, look_up(numbers, of_text), numbers[:n_old], fixed, names)
        pairs = [(old, new) for old, new in enumerate(numbers[:n_old].tolist()) if new >= 0]
        return self._inheriting(edited, pairs)

    def _inheriting(self, fit: CommunityFit, pairs: Iterable[tuple[int, int]]) -> CommunityFit:
        """With the names of some old topics, each as aliases of a new one."""
        aliases = dict(fit.topics.aliases)
        for old, new in pairs:
            names = [*aliases.get(new, []), *self.fit.topics.names_of(old)]
            aliases[new] = list(dict.fromkeys(names))
        return replace(fit, topics=replace(fit.topics, aliases=aliases))

    def without_remains(self, of_text: Ints, coded: Ints) -> Ints:
        """With -1 for the few texts that are left of an unedited topic, once most have moved."""
        fit, n = self.fit, len(self.fit.topics)
        before, after = group_sizes(fit.topic_of_text, n), group_sizes(of_text, n)[:n]
        is_remains = (after < before / 2) & (after < default_min_size(len(of_text)) / 2)
        is_remains[np.setdiff1d(fit.topics.of_subcluster[self.groups.is_fixed], -1)] = False
        is_lost = np.isin(of_text, np.setdiff1d(np.flatnonzero(is_remains), of_text[coded]))
        return np.where(is_lost, -1, of_text)

    def _renumbered(self, groups: Ints) -> Ints:
        """Each subcluster's topic: the codebook's entries in their order, then the rest by size."""
        fit = self.fit
        topics, old = by_size(groups, fit.clustering.sizes), fit.topics
        leading = [topics[old.subclusters(entry)[0]] for entry in fit.entry_topics]
        order = list(dict.fromkeys([*leading, *range(topics.max() + 1)]))
        return look_up(np.argsort(order), topics)

    def _moved(
        self,
        texts: FittedTexts,
        of_text: Ints,
        successors: Ints,
        fixed: Collection[int],
        labels: Mapping[int, str],
    ) -> CommunityFit:
        fit, old = self.fit, self.fit.topics
        # A topic with no successor has a number that no text has, so that all its texts move.
        before = np.where(successors >= 0, successors, of_text.max() + 1)
        earlier = look_up(before, fit.topic_of_text)
        homes = look_up(before, old.of_subcluster)
        clustering, of_subcluster, parents = refine(fit.clustering, texts, homes, of_text, fixed)
        fixed = {*fixed, *of_subcluster[of_subcluster != homes[parents]].tolist()}
        groups = self.groups
        groups = Groups(groups.of_subcluster[parents], groups.is_fixed[parents])

        is_moved = earlier != of_text
        touched = np.setdiff1d(np.append(earlier[is_moved], of_text[is_moved]), -1)
        refined = replace(fit, clustering=clustering, groups=groups)
        edited = self._edited(refined, of_subcluster, successors, fixed, labels, touched)
        edited = replace(edited, topics=_without_stale_labels(edited.topics, earlier, of_text))
        return _requoted(edited, texts, touched.tolist(), fit.topics, is_moved)

    def _edited(
        self,
        fit: CommunityFit,
        of_subcluster: Ints,
        successors: Ints,
        fixed: Collection[int],
        labels: Mapping[int, str] | None = None,
        touched: Ints | None = None,
    ) -> CommunityFit:
        """After an edit by hand, a topic whose posts are the same also keeps its words."""
        topics = self._described(fit, of_subcluster, successors)
        words, is_same = (
            list(topics.words),
            ~np.isin(successors, [-1] if touched is None else [-1, *touched]),
        )
        for old in np.flatnonzero(is_same):
            words[successors[old]] = self.fit.topics.words[old]
        topics = replace(topics, words=words, labels=topics.labels | dict(labels or {}))
        groups = fit.groups.with_fixed(of_subcluster, np.isin(of_subcluster, [-1, *fixed]))
        return replace(fit, topics=topics, groups=groups)

    def _described(self, fit: CommunityFit, of_subcluster: Ints, successors: Ints) -> Topics:
        """The new topics, with the labels of the old ones that they succeed."""
        old, clustering = self.fit.topics, fit.clustering
        numbers = {-1: -1} | {t: new for t, new in enumerate(successors.tolist()) if new >= 0}

        def carried(names: Mapping[int, Any]) -> dict[int, Any]:
            return {numbers[topic]: name for topic, name in names.items() if topic in numbers}

        words = clustering.words.summed(of_subcluster, of_subcluster.max() + 1)
        return Topics(
            subcluster_of_post=clustering.of_post,
            of_subcluster=of_subcluster,
            words=describe(words, self.n_words),
            representatives=old.representatives.moved(clustering.of_post, of_subcluster >= 0),
            labels=carried(old.labels),
            generated=carried(dict(enumerate(old.default_labels))),
            summaries=carried(old.summaries),
            aliases=carried(old.aliases),
        )


def counted(fit: CommunityFit, edit: str, n: int = 1) -> CommunityFit:
    """With a record of the edit, for a paper to own up to."""
    return replace(fit, edits=fit.edits | {edit: fit.edits.get(edit, 0) + n})


def _same_topics(old: Ints, new: Ints) -> Ints:
    """For each old topic, the new one that has the same subclusters, or -1."""
    shared = links(old, new, (old.max() + 1, new.max() + 1))
    firsts = shared.argmax(axis=1)
    return np.where((shared.sum(axis=1) == 1) & (shared.sum(axis=0)[firsts] == 1), firsts, -1)


def _without_stale_labels(topics: Topics, earlier: Ints, later: Ints) -> Topics:
    """A topic is labelled anew once a good part of its texts have come or gone."""
    n = max(earlier.max(), later.max()) + 1
    larger = np.maximum(group_sizes(earlier, n), group_sizes(later, n))
    is_alike = group_sizes(later[earlier == later], n) >= MIN_SHARE_TO_KEEP_LABEL * larger
    return replace(
        topics,
        generated={t: label for t, label in topics.generated.items() if is_alike[t]},
        summaries={t: summary for t, summary in topics.summaries.items() if is_alike[t]},
    )


def _requoted(
    fit: CommunityFit,
    texts: FittedTexts,
    changed: list[int],
    earlier: Topics | None = None,
    is_moved: Bools | None = None,
) -> CommunityFit:
    """With the representatives of some topics ranked anew, by closeness to each one's centre."""
    topics, clustering, of_text = fit.topics, fit.clustering, fit.topic_of_text
    members = np.flatnonzero(np.isin(of_text, changed) & texts.is_quoted)
    if not len(members):
        return fit
    centres, batches = unit_rows(fit.centroids), (members[b] for b in vector_batches(len(members)))
    closeness = np.concatenate(
        [row_dots(clustering.vectors[b], centres[of_text[b]]) for b in batches]
    )
    exemplars = (earlier or topics).representatives.table.filter("Exemplar")["Row"].to_numpy()
    table = pl.DataFrame(
        {
            "text": texts.of_corpus[members],
            "topic": of_text[members],
            "closeness": closeness,
            "exemplar": np.isin(members, clustering.text_of_post[exemplars]),
            "subcluster": clustering.of_text[members],
        }
    )
    close = pl.col("closeness")
    if is_moved is not None:  # Another cluster's exemplar may lie on the fringe of its new topic.
        is_stray = pl.Series(is_moved[members]) & (close < close.median().over("topic"))
        table = table.with_columns(pl.col("exemplar") & ~is_stray)
    is_near = close.rank("ordinal", descending=True).over("subcluster") <= MAX_QUOTED_PER_SUBCLUSTER
    columns = (column.to_numpy() for column in table.filter(is_near | pl.col("exemplar")))
    kept = topics.representatives.moved(clustering.of_post, ~np.isin(topics.of_subcluster, changed))
    representatives = kept.joined(rank_representatives(texts.corpus, *columns))
    return replace(fit, topics=replace(topics, representatives=representatives))
