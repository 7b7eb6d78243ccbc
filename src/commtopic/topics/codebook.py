"""The user's codebook: reading its entries, and finding the texts that each is about."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy.special import softmax

from commtopic.arrays import Bools, Floats, Ints, group_sums, look_up, row_dots, unit_rows
from commtopic.cluster.refinement import FittedTexts
from commtopic.embedding.embedder import PROBES
from commtopic.errors import CommtopicError
from commtopic.io.reading import read_sheet
from commtopic.io.schema import normalise_name
from commtopic.paths import user_path
from commtopic.progress import log, printable
from commtopic.topics.codes import OUTSIDE_CODES, code_key, keys_of
from commtopic.topics.editing import Editor
from commtopic.topics.fitted import CommunityFit
from commtopic.topics.propagation import AnchorGraph
from commtopic.topics.search import Embed, directions_of

Codebook = dict[str, list[str]]
"""Each entry's descriptions and example posts, by its name."""

NAME_COLUMNS = ("name", "label", "category", "topic", "theme", "code")
TEXT_COLUMNS = ("description", "definition", "example", "examples", "keywords", "text", "post")
MAX_ENTRIES = 1000

TEMPERATURE = 0.06
# To be in an entry, a text must score this share of what the entry's best texts do. The share
# grows with the part of the collection that is outside, where a weak likeness means less.
MIN_SCORE_SHARE, SHARE_IF_ALL_OUTSIDE = 0.12, 0.62
N_BEST = 5
# The least cosine of an entry to its best texts, on a scale where unrelated sentences have 0.
MIN_LIKENESS = 0.3
N_READ_PER_ENTRY = 12


def as_codebook(entries: Any) -> Codebook:
    """From a list of names, `{name: a description or example posts}`, a table or a file."""
    if isinstance(entries, str | PathLike):
        pairs = _pairs_of(read_sheet(user_path(entries), NAME_COLUMNS + TEXT_COLUMNS).to_pandas())
    elif isinstance(entries, pd.DataFrame | pl.DataFrame):
        pairs = _pairs_of(entries if isinstance(entries, pd.DataFrame) else entries.to_pandas())
    elif isinstance(entries, Mapping):
        pairs = [(name, _as_list(texts)) for name, texts in entries.items()]
    else:
        pairs = [(name, []) for name in _as_list(entries)]
    codebook: Codebook = {}
    spellings: dict[str, str] = {}
    for name, texts in pairs:
        if (
            not isinstance(name, str)
            or not code_key(name)
            or not all(isinstance(t, str) for t in texts)
        ):
            raise CommtopicError(
                f"the codebook has the entry {name!r}; each needs a name, and any description "
                "or examples as text"
            )
        if code_key(name) in OUTSIDE_CODES and not any(texts):
            log.info(
                f"The entry {name!r} is left out: posts that fit no entry form their own topics"
            )
            continue
        name = spellings.setdefault(code_key(name), name.strip())
        codebook.setdefault(name, []).extend(filter(None, map(str.strip, texts)))
    if not 0 < len(codebook) <= MAX_ENTRIES:
        raise CommtopicError(
            f"the codebook has {len(codebook):,} entries; give from 1 to {MAX_ENTRIES:,}"
        )
    return codebook


def seeds_as_codebook(seed_topic_list: Any) -> Codebook:
    """BERTopic's lists of seed words, each named by its first three."""
    lists = [_as_list(words) for words in _as_list(seed_topic_list)]
    return as_codebook({", ".join(map(str, words[:3])): words[3:] for words in lists})


def _as_list(values: Any) -> list[Any]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]


def _pairs_of(table: pd.DataFrame) -> list[tuple[Any, list[Any]]]:
    """A row with no name goes on with the entry above, as under a merged cell."""
    table = table.rename(columns=lambda name: normalise_name(str(name))).fillna("").astype(str)
    if table.empty:
        return []
    name = next((column for column in NAME_COLUMNS if column in table), table.columns[0])
    has_header = not table.columns[0].isdigit()
    texts = [c for c in table if c != name and (c.startswith(TEXT_COLUMNS) or not has_header)]
    if unused := [column for column in table if column not in (name, *texts)]:
        log.warning(
            f"The codebook's columns {printable(', '.join(unused))} are not used; "
            "call one description or example to have it read"
        )
    names = table[name].str.strip().replace("", None).ffill()
    return list(zip(names, table[texts].to_numpy().tolist(), strict=True))


def apply_codebook(
    editor: Editor, texts: FittedTexts, codebook: Codebook, embed: Embed
) -> CommunityFit:
    """With a topic for each entry that matches, numbered first in the codebook's order."""
    fit, names, n_topics = editor.fit, list(codebook), len(editor.fit.topics)
    phrases = [[re.sub("_+", " ", name), *described] for name, described in codebook.items()]
    entry_of_phrase = np.repeat(range(len(names)), [*map(len, phrases)])
    vectors = embed([phrase for entry in phrases for phrase in entry])
    entries = unit_rows(group_sums(entry_of_phrase, vectors))
    graph = AnchorGraph.of(fit.clustering, texts.words.counts)
    directions = directions_of(fit.clustering, entries)

    def read(numbers: Ints) -> Floats:
        return embed(texts.corpus.texts.clean.gather(texts.of_corpus[numbers]).to_list())

    cosines = _best_cosines(graph, directions, entries, read)
    probes = embed(list(PROBES))
    unrelated = (probes @ probes.T)[np.triu_indices(len(probes), 1)].mean()
    matched = np.flatnonzero((cosines - unrelated) / (1 - unrelated) >= MIN_LIKENESS)
    entry_of_text = look_up(matched, _choose_entries(graph, directions[matched]))

    # An example that is one of the posts is a coded post.
    is_example = np.diff(entry_of_phrase, prepend=-1) == 0
    examples = fit.clustering.known.find(keys_of([p for entry in phrases for p in entry]))
    is_example &= examples >= 0
    of_text = fit.topic_of_text
    entry_of_text[fit.coded_texts] = -1
    entry_of_text[(of_text < 0) & (fit.clustering.of_text >= 0)] = -1  # Deleted.
    entry_of_text[examples[is_example]] = entry_of_phrase[is_example]

    named = {code_key(label): topic for topic, label in fit.topics.labels.items() if topic >= 0}
    topics = np.array([named.get(code_key(name), n_topics + i) for i, name in enumerate(names)])
    of_text = np.where(entry_of_text >= 0, topics[entry_of_text], of_text)
    is_empty: Bools = ~np.isin(topics, of_text)
    if is_empty.any():
        unmatched = ", ".join(repr(names[entry]) for entry in np.flatnonzero(is_empty))
        log.warning(
            f"No posts match these entries of the codebook, so they have no topic: "
            f"{printable(unmatched)}; if some should, add a description or examples"
        )
    of_text = editor.without_remains(of_text, fit.coded_texts)
    sizes = np.bincount(of_text + 1, texts.copies, n_topics + 1)[1 : n_topics + 1]
    others = np.argsort(-sizes, kind="stable")
    order = np.append(topics, others[~np.isin(others, topics)])
    labels = dict(zip(topics.tolist(), names, strict=True))
    edited = editor.reassigned(texts, of_text, topics.tolist(), labels, order)
    return replace(edited.with_coded(examples[is_example]), codebook=fit.codebook | codebook)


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
