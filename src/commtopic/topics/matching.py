"""Finding the texts that each entry of a codebook is about."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import softmax

from commtopic.arrays import (
    Bools,
    Floats,
    Ints,
    group_sizes,
    group_sums,
    look_up,
    row_dots,
    unit_rows,
)
from commtopic.cluster.assignment import nearest_centres
from commtopic.cluster.refinement import FittedTexts
from commtopic.embedding.embedder import PROBES
from commtopic.progress import log, printable
from commtopic.topics.codebook import Codebook
from commtopic.topics.codes import Vocabulary, keys_of
from commtopic.topics.editing import Editor
from commtopic.topics.fitted import CommunityFit
from commtopic.topics.propagation import AnchorGraph
from commtopic.topics.search import Embed, directions_of

TEMPERATURE = 0.06
# To be in an entry, a text must score this share of what the entry's best texts do. The share
# grows with the part of the collection that is outside, where a weak likeness means less.
MIN_SCORE_SHARE, SHARE_IF_ALL_OUTSIDE = 0.12, 0.62
N_BEST = 5
# The least cosine of an entry to its best texts, on a scale where unrelated sentences have 0.
MIN_LIKENESS = 0.3
N_READ_PER_ENTRY = 12


def apply_codebook(
    editor: Editor, texts: FittedTexts, codebook: Codebook, embed: Embed
) -> CommunityFit:
    """With a topic for each entry that matches, numbered first in the codebook's order.

    Earlier entries compete too, but texts move only into or out of one that is new or changed.
    """
    fit, vocabulary = editor.fit, Vocabulary(editor.fit)
    n_topics, entries = len(fit.topics), fit.codebook | codebook.entries
    names = list(entries)
    old_topics = [[t for t in vocabulary.topics_called(name) if t < n_topics] for name in names]
    is_changed = np.array(
        [
            fit.codebook.get(n) != entries[n] or not old
            for n, old in zip(names, old_topics, strict=True)
        ]
    )
    topics = [[t for t in old if t >= 0] or [n_topics + i] for i, old in enumerate(old_topics)]
    is_deleted = np.array([old == [-1] for old in old_topics]) & ~is_changed

    graph = AnchorGraph.of(fit.clustering, texts.words.counts)
    entry_of_text = _match(fit, texts, graph, entries, ~is_deleted, embed)
    of_text = fit.topic_of_text
    changed_topics = [t for entry in np.flatnonzero(is_changed) for t in topics[entry]]
    may_move = (look_up(is_changed, entry_of_text) > 0) | np.isin(of_text, changed_topics)
    may_move[fit.coded_texts] = may_move[fit.is_deleted] = False
    # An example that is one of the posts is a coded post.
    examples = [(i, text) for i in np.flatnonzero(is_changed) for text in entries[names[i]]]
    coded = fit.clustering.known.find(keys_of([text for _, text in examples] or [""]))[
        : len(examples)
    ]
    entry_of_text[coded[coded >= 0]] = np.array([i for i, _ in examples], dtype=int)[coded >= 0]
    may_move[coded[coded >= 0]] = True

    others = np.setdiff1d(range(n_topics), np.concatenate(topics)).tolist() or [-1]
    centres = unit_rows(group_sums(of_text, graph.vectors))
    for entry, allowed in enumerate([others, *topics], start=-1):
        moving = np.flatnonzero(may_move & (entry_of_text == entry) & ~np.isin(of_text, allowed))
        nearest = (
            nearest_centres(graph.vectors[moving], centres[allowed])[0] if len(allowed) > 1 else 0
        )
        of_text[moving] = np.array(allowed)[nearest]

    unmatched = [
        n
        for n, t, c in zip(names, topics, is_changed, strict=True)
        if c and not np.isin(t, of_text).any()
    ]
    _report(fit, of_text, unmatched, np.concatenate(topics))
    of_text = editor.without_remains(of_text, fit.coded_texts)
    sizes = np.bincount(of_text + 1, texts.copies, n_topics + 1)[1 : n_topics + 1]
    leading = [topic for own in topics for topic in own]
    order = np.array(list(dict.fromkeys([*leading, *np.argsort(-sizes, kind="stable").tolist()])))
    pairs = [(topic, name) for name, own in zip(names, topics, strict=True) for topic in own]
    labels = {topic: name for topic, name in pairs if topic not in fit.topics.labels}
    edited = editor.reassigned(texts, of_text, leading, labels, order).with_coded(coded[coded >= 0])
    # An entry that joined a topic of the same name is known by the codebook's spelling too.
    named, aliases = Vocabulary(edited), dict(edited.topics.aliases)
    for name in names:
        for topic in filter(lambda topic: topic < len(edited.topics), named.topics_called(name)):
            aliases[topic] = list(dict.fromkeys([*aliases.get(topic, []), name]))
    return replace(
        edited,
        topics=replace(edited.topics, aliases=aliases),
        codebook=entries,
        entry_codes=fit.entry_codes | codebook.codes,
    )


def _match(
    fit: CommunityFit,
    texts: FittedTexts,
    graph: AnchorGraph,
    entries: dict[str, list[str]],
    competes: Bools,
    embed: Embed,
) -> Ints:
    """Each text's entry, or -1. An entry that nothing resembles gets no text."""
    phrases = [[re.sub("_+", " ", name), *described] for name, described in entries.items()]
    entry_of_phrase = np.repeat(range(len(entries)), [*map(len, phrases)])
    vectors = embed([phrase for entry in phrases for phrase in entry])
    vectors = unit_rows(group_sums(entry_of_phrase, vectors))
    directions = directions_of(fit.clustering, vectors)

    def read(numbers: Ints) -> Floats:
        return embed(texts.corpus.texts.clean.gather(texts.of_corpus[numbers]).to_list())

    cosines, probes = _best_cosines(graph, directions, vectors, read), embed(list(PROBES))
    unrelated = (probes @ probes.T)[np.triu_indices(len(probes), 1)].mean()
    matched = np.flatnonzero(competes & ((cosines - unrelated) / (1 - unrelated) >= MIN_LIKENESS))
    return look_up(matched, _choose_entries(graph, directions[matched]))


def _report(fit: CommunityFit, of_text: Ints, unmatched: list[str], entry_topics: Ints) -> None:
    if unmatched:
        log.warning(
            "No posts match these entries of the codebook, so they have no topic: "
            f"{printable(', '.join(map(repr, unmatched)))}; if some should, add a description or "
            "examples"
        )
    before = fit.topic_of_text
    lost = group_sizes(before[before != of_text], len(fit.topics))
    for topic, name in fit.topics.labels.items():
        if topic >= 0 and lost[topic] and topic not in entry_topics:
            log.warning(
                f"The codebook took {lost[topic]:,} texts from your topic {printable(name)}"
            )


def _best_cosines(
    graph: AnchorGraph, directions: Floats, entries: Floats, read: Callable[[Ints], Floats]
) -> Floats:
    """Each entry's mean cosine to its three nearest texts, as the encoder itself reads them."""
    sample = graph.sample
    scores = graph.vectors[sample] @ directions.T
    n_read = min(N_READ_PER_ENTRY, len(sample))
    nearest = sample[np.argpartition(-scores.T, n_read - 1, axis=1)[:, :n_read]]
    cosines = row_dots(read(nearest.ravel()), entries.repeat(n_read, axis=0))
    return np.sort(cosines.reshape(nearest.shape), axis=1)[:, -3:].mean(axis=1)


def _choose_entries(graph: AnchorGraph, directions: Floats, n_rounds: int = 4) -> Ints:
    """Each text's entry, or -1. "None of them" competes with the entries, as one more class."""
    if not len(directions):
        return np.full(len(graph.vectors), -1)
    sample = graph.sample

    def cosines(texts: Ints) -> Floats:
        return graph.vectors[texts] @ directions.T

    peaks = np.sort(graph.propagated(cosines)(sample), axis=0)[-N_BEST:][0]

    def shares(outside: float, texts: Ints) -> Floats:
        scores = cosines(texts)
        least = np.interp(outside, (0, 1), (MIN_SCORE_SHARE, SHARE_IF_ALL_OUTSIDE)) * peaks
        scores = np.column_stack([least[scores.argmax(axis=1)].astype(np.float32), scores])
        return softmax(scores / TEMPERATURE, axis=1)

    outside = 0.0
    for _ in range(n_rounds):
        propagated = graph.propagated(partial(shares, outside))
        outside = float(np.mean(propagated(sample).argmax(axis=1) == 0))
    return np.concatenate([propagated(batch).argmax(axis=1) - 1 for batch in graph.batches()])
