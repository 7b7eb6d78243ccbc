"""Finding the texts that each entry of a codebook is about."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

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
from commtopic.context.prior import softmax
from commtopic.embedding.embedder import PROBES
from commtopic.progress import log, printable
from commtopic.topics.codebook import Codebook
from commtopic.topics.codes import Vocabulary, code_key, keys_of
from commtopic.topics.editing import Editor
from commtopic.topics.fitted import CommunityFit
from commtopic.topics.propagation import AnchorGraph, Rows
from commtopic.topics.search import Embed, directions_of

TEMPERATURE = 0.06
# To be in an entry, a text must score this share of what the entry's best texts do. The share
# grows with the part of the collection that is outside, where a weak likeness means less.
MIN_SCORE_SHARE, SHARE_IF_ALL_OUTSIDE = 0.12, 0.62
N_BEST = 5
# The least cosine of an entry to its best texts, on a scale where unrelated sentences have 0.
MIN_LIKENESS = 0.3
N_READ_PER_ENTRY = 12


@dataclass(frozen=True)
class Entry:
    name: str
    texts: list[str]
    """Its descriptions and examples."""
    topics: list[int]
    """Those that stand for it now, or else the number for a new one."""
    is_changed: bool
    """Whether it is new, or described anew. Texts move only into or out of such an entry."""
    is_deleted: bool


def apply_codebook(
    editor: Editor, texts: FittedTexts, codebook: Codebook, embed: Embed
) -> CommunityFit:
    """With a topic for each entry that matches, numbered first. Earlier entries compete too."""
    fit, entries = editor.fit, _all_entries(editor.fit, codebook)
    graph = AnchorGraph.of(fit.clustering, texts.words.counts)
    entry_of_text = _match(fit, texts, graph, entries, embed)
    changed = [number for number, entry in enumerate(entries) if entry.is_changed]
    in_changed = np.isin(
        fit.topic_of_text, [t for number in changed for t in entries[number].topics]
    )
    may_move = np.isin(entry_of_text, changed) | in_changed
    may_move[fit.coded_texts] = may_move[fit.is_deleted] = False
    examples, of_example = _examples_among_posts(fit, entries, changed)
    entry_of_text[examples], may_move[examples] = of_example, True

    of_text = _topics_of_entries(fit, graph, entries, entry_of_text, may_move)
    _report(fit, of_text, entries)
    of_text = editor.without_remains(of_text, fit.coded_texts)
    leading = [topic for entry in entries for topic in entry.topics]
    sizes = np.bincount(of_text + 1, texts.copies, len(fit.topics) + 1)[1:]
    order = np.array(list(dict.fromkeys([*leading, *np.argsort(-sizes, kind="stable").tolist()])))
    labels = {
        topic: entry.name
        for entry in entries
        for topic in entry.topics
        if code_key(fit.topics.labels.get(topic, entry.name)) == code_key(entry.name)
    }
    return replace(
        editor.reassigned(texts, of_text, leading, labels, order).with_coded(examples),
        codebook={entry.name: entry.texts for entry in entries},
        entry_codes=fit.entry_codes | codebook.codes,
    )


def _all_entries(fit: CommunityFit, codebook: Codebook) -> list[Entry]:
    """The model's entries so far, and then the new ones."""
    vocabulary, n_topics = Vocabulary(fit), len(fit.topics)
    spellings = {code_key(name): name for name in fit.codebook}
    given = {spellings.get(code_key(name), name): texts for name, texts in codebook.entries.items()}
    entries: list[Entry] = []
    for name, texts in (fit.codebook | given).items():
        old = [topic for topic in vocabulary.topics_called(name) if topic < n_topics]
        is_changed = fit.codebook.get(name) != texts or not old
        topics = [topic for topic in old if topic >= 0] or [n_topics + len(entries)]
        entries.append(Entry(name, texts, topics, is_changed, old == [-1] and not is_changed))
    return entries


def _match(
    fit: CommunityFit, texts: FittedTexts, graph: AnchorGraph, entries: list[Entry], embed: Embed
) -> Ints:
    """Each text's entry, or -1. An entry that nothing resembles gets no text."""
    phrases = [[re.sub("_+", " ", entry.name), *entry.texts] for entry in entries]
    entry_of_phrase = np.repeat(range(len(entries)), [*map(len, phrases)])
    vectors = embed([phrase for of_entry in phrases for phrase in of_entry])
    vectors = unit_rows(group_sums(entry_of_phrase, vectors))
    directions = directions_of(fit.clustering, vectors)

    def read(numbers: Ints) -> Floats:
        return embed(texts.corpus.texts.clean.gather(texts.of_corpus[numbers]).to_list())

    cosines, probes = _best_cosines(graph, directions, vectors, read), embed(list(PROBES))
    unrelated = (probes @ probes.T)[np.triu_indices(len(probes), 1)].mean()
    is_alike = (cosines - unrelated) / (1 - unrelated) >= MIN_LIKENESS
    matched = np.flatnonzero(is_alike & [not entry.is_deleted for entry in entries])
    return look_up(matched, _choose_entries(graph, directions[matched]))


def _examples_among_posts(
    fit: CommunityFit, entries: list[Entry], numbers: list[int]
) -> tuple[Ints, Ints]:
    """The texts that some entries have as examples, which are thus coded, and each one's entry."""
    examples = {text: number for number in numbers for text in entries[number].texts}
    of_example = np.array(list(examples.values()), dtype=np.int64)
    found = fit.clustering.known.find(keys_of(list(examples))) if examples else of_example
    return found[found >= 0], of_example[found >= 0]


def _topics_of_entries(
    fit: CommunityFit,
    graph: AnchorGraph,
    entries: list[Entry],
    entry_of_text: Ints,
    may_move: Bools,
) -> Ints:
    """Each text's topic: the nearest of its entry's, or with no entry, of all the other topics."""
    of_text, of_entries = fit.topic_of_text, [entry.topics for entry in entries]
    others = np.setdiff1d(range(len(fit.topics)), np.concatenate(of_entries)).tolist() or [-1]
    centres = unit_rows(group_sums(of_text, graph.vectors))
    for entry, topics in enumerate([others, *of_entries], start=-1):
        moving = np.flatnonzero(may_move & (entry_of_text == entry) & ~np.isin(of_text, topics))
        if len(topics) == 1:
            of_text[moving] = topics[0]
        else:
            nearest, _ = nearest_centres(graph.vectors[moving], centres[topics])
            of_text[moving] = np.array(topics)[nearest]
    return of_text


def _report(fit: CommunityFit, of_text: Ints, entries: list[Entry]) -> None:
    empty = [e.name for e in entries if e.is_changed and not np.isin(e.topics, of_text).any()]
    if empty:
        log.warning(
            "No posts match these entries of the codebook, so they have no topic: "
            f"{printable(', '.join(map(repr, empty)))}; if some should, add a description or "
            "examples"
        )
    before, of_entries = fit.topic_of_text, {t for entry in entries for t in entry.topics}
    lost = group_sizes(before[before != of_text], len(fit.topics))
    for topic, name in fit.topics.labels.items():
        if topic >= 0 and lost[topic] and topic not in of_entries:
            log.warning(
                f"The codebook took {lost[topic]:,} texts from your topic {printable(name)}"
            )


def _best_cosines(
    graph: AnchorGraph, directions: Floats, entries: Floats, read: Callable[[Ints], Floats]
) -> Floats:
    """Each entry's mean cosine to its three nearest texts, as the encoder itself reads them."""
    sample = np.arange(len(graph.vectors))[graph.sample]
    scores = graph.vectors[graph.sample] @ directions.T
    n_read = min(N_READ_PER_ENTRY, len(sample))
    nearest = sample[np.argpartition(-scores.T, n_read - 1, axis=1)[:, :n_read]]
    cosines = row_dots(read(nearest.ravel()), entries.repeat(n_read, axis=0))
    return np.sort(cosines.reshape(nearest.shape), axis=1)[:, -3:].mean(axis=1)


def _choose_entries(graph: AnchorGraph, directions: Floats, n_rounds: int = 4) -> Ints:
    """Each text's entry, or -1. "None of them" competes with the entries, as one more class."""
    if not len(directions):
        return np.full(len(graph.vectors), -1)
    sample = graph.sample
    of_sample = graph.vectors[sample] @ directions.T

    def cosines(texts: Rows) -> Floats:
        is_sample = isinstance(texts, slice) and texts == sample
        return of_sample if is_sample else graph.vectors[texts] @ directions.T

    peaks = np.sort(graph.propagated(cosines)(sample), axis=0)[-N_BEST:][0]

    def shares(outside: float, texts: Rows) -> Floats:
        scores = cosines(texts)
        least = np.interp(outside, (0, 1), (MIN_SCORE_SHARE, SHARE_IF_ALL_OUTSIDE)) * peaks
        scores = np.column_stack([least[scores.argmax(axis=1)].astype(np.float32), scores])
        return softmax(scores / TEMPERATURE)

    outside = 0.0
    for _ in range(n_rounds):
        propagated = graph.propagated(partial(shares, outside))
        outside = float(np.mean(propagated(sample).argmax(axis=1) == 0))
    return np.concatenate([propagated(batch).argmax(axis=1) - 1 for batch in graph.batches()])
