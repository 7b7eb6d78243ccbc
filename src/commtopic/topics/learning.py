"""Learning from the user's corrections: coded posts take their topics, and like posts follow."""

import math
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from commtopic.arrays import (
    Bools,
    Floats,
    Ints,
    cells,
    group_sums,
    look_up,
    unit_rows,
    vector_batches,
)
from commtopic.cluster.assignment import nearest_centres
from commtopic.cluster.refinement import FittedTexts
from commtopic.errors import CommtopicError, require_one_each
from commtopic.progress import log
from commtopic.topics.codes import Codes, whole_number
from commtopic.topics.editing import Editor, counted
from commtopic.topics.fitted import CommunityFit
from commtopic.topics.propagation import AnchorGraph, Rows, Scores

TEMPERATURE = 0.1
# The kernel: how fast it falls with the cosine of two texts, and with that of their surroundings.
SHARPNESS, SURROUNDINGS_SHARPNESS, SURROUNDINGS_WEIGHT = 2.0, 3.0, 1.0
NOISE = 0.5
# A small topic needs a little less evidence than a large one, or the large would take its edges.
SIZE_EXPONENT = 0.3
# A text may follow a correction only if it is this like the corrected one, by the kernel.
MIN_LIKENESS = 0.1
MAX_CODES = 5000
MAX_EARLIER_CODES = 2000


def assign_rows(editor: Editor, texts: FittedTexts, topics: Any) -> CommunityFit:
    """With the user's own topic for each row. A changed row takes the copies of its text along."""
    fit = editor.fit
    text_of_post = fit.clustering.text_of_post
    require_one_each("topics", topics if is_list_like(topics) else [], len(text_of_post), "post")
    given = np.asarray(topics)
    if given.dtype.kind not in "iu":
        given = np.array([-2 if (n := whole_number(value)) is None else n for value in topics])
    if (wrong := np.flatnonzero(given < -1)).size:
        raise CommtopicError(
            f"topics has {list(topics)[wrong[0]]!r} in row {wrong[0]}; use whole numbers from -1 up"
        )
    # New numbers may be any, such as 100.
    new = np.unique(given[given >= len(fit.topics)])
    given = np.where(np.isin(given, new), len(fit.topics) + np.searchsorted(new, given), given)
    given = given.astype(np.int64)
    changed = np.flatnonzero((given != fit.topics.of_post) & (text_of_post >= 0))
    of_text = fit.topic_of_text
    moved = np.unique(text_of_post[changed])
    if len(moved):
        shape = len(of_text), given.max() + 2
        votes = cells(np.ones(len(changed)), text_of_post[changed], given[changed] + 1, shape)
        of_text[moved] = votes[moved].argmax(axis=1) - 1
    if n_others := int((look_up(of_text, text_of_post) != given).sum()):
        log.warning(
            f"{n_others:,} rows do not get the topic that you gave them: copies of a text share "
            "the topic that most of its changed rows have, and a post with no text has none"
        )
    if not len(moved):
        return fit
    edited = editor.reassigned(texts, of_text, np.unique(of_text[moved]).tolist())
    return counted(edited.with_coded(moved), "reassigned text", len(moved))


def nearest_topics(fit: CommunityFit, topics: Ints, min_cosine: float) -> Ints:
    """Each post's topic, with the nearest for one that is in -1 because none fitted."""
    clustering = fit.clustering
    texts = np.setdiff1d(np.flatnonzero(clustering.of_text < 0), fit.coded_texts)
    of_text, centres = fit.topic_of_text, unit_rows(fit.centroids)
    for batch in (texts[part] for part in vector_batches(len(texts))):
        nearest, cosines = nearest_centres(clustering.vectors[batch], centres)
        of_text[batch] = np.where(cosines >= min_cosine, nearest, -1)
    return np.where(topics < 0, look_up(of_text, clustering.text_of_post), topics)


def learn(editor: Editor, texts: FittedTexts, codes: Codes) -> CommunityFit:
    """With each coded text in its topic, and the texts like it. Earlier codes teach again."""
    fit, current = editor.fit, editor.fit.topic_of_text
    if len(codes.texts) > MAX_CODES:
        raise CommtopicError(
            f"learning takes at most {MAX_CODES:,} coded texts, not {len(codes.texts):,}; "
            "to set every post's topic, use update_topics(topics=...)"
        )
    # Scores have a column for -1, and then one for each topic.
    columns, n_columns = current + 1, codes.topics.shape[1]
    is_named = np.isin(np.arange(-1, n_columns - 1), [*fit.topics.labels, *codes.new_labels])
    is_named[0] = False
    earlier = np.setdiff1d(fit.coded_texts, codes.texts)
    reused = earlier[:: len(earlier) // MAX_EARLIER_CODES + 1]
    own = codes.topics[codes.classes]
    admitted = np.vstack([own, np.eye(n_columns, dtype=bool)[columns[reused]]])
    graph = AnchorGraph.of(fit.clustering, texts.words.counts)
    prior = _prior(graph, current, is_named)

    chosen = _follow(graph, prior, columns, np.append(codes.texts, reused), admitted, is_named)
    chosen[earlier], chosen[fit.is_deleted] = columns[earlier], 0
    preferences = prior(codes.texts) + np.eye(n_columns)[columns[codes.texts]]
    chosen[codes.texts] = np.where(own, preferences, -1).argmax(axis=1)
    n_followed = np.delete(chosen != columns, codes.texts).sum()
    log.info(f"Learnt from {len(codes.texts):,} coded texts, and {n_followed:,} others followed")

    of_text = editor.without_remains(chosen - 1, np.append(codes.texts, earlier))
    fixed = np.flatnonzero(_is_taught(own, is_named)) - 1
    edited = editor.reassigned(texts, of_text, fixed.tolist(), codes.new_labels)
    return counted(edited.with_coded(codes.texts), "coded text", len(codes.texts))


def _prior(graph: AnchorGraph, topics: Ints, is_named: Bools) -> Scores:
    """Each text's shares in the topics as they are. The unnamed ones together weigh as one."""
    centres = unit_rows(group_sums(topics, graph.vectors))
    padding = (0, 0), (1, len(is_named) - 1 - len(centres))

    def shares(texts: Rows) -> Floats:
        odds = np.pad(np.exp(graph.vectors[texts] @ centres.T / TEMPERATURE), padding)
        unnamed = odds[:, ~is_named]
        odds[:, ~is_named] *= (unnamed.max(axis=1) / (unnamed.sum(axis=1) + 1e-12))[:, None]
        return odds / odds.sum(axis=1, keepdims=True)

    return graph.propagated(shares)


def _follow(
    graph: AnchorGraph, prior: Scores, columns: Ints, coded: Ints, admitted: Bools, is_named: Bools
) -> Ints:
    """Each text's column, once a Gaussian process on the errors at the `coded` corrects `prior`.

    `admitted` has the columns that each coded text's code admits. Only texts that are like a
    corrected one move, so codes that confirm the topics change nothing.
    """
    surroundings = graph.propagated(graph.vectors.__getitem__)
    own, around = graph.vectors[coded].T, unit_rows(surroundings(coded)).T

    def kernel(texts: Rows) -> Floats:
        near = _likeness(graph.vectors[texts] @ own, SHARPNESS)
        alike = _likeness(unit_rows(surroundings(texts)) @ around, SURROUNDINGS_SHARPNESS)
        return near + SURROUNDINGS_WEIGHT * alike

    expected = prior(coded)
    targets = admitted * (expected + 1e-9)
    targets /= targets.sum(axis=1, keepdims=True)
    # Each text of a common class says less, so that a rare class is heard.
    _, classes, counts = np.unique(admitted, axis=0, return_inverse=True, return_counts=True)
    noise = np.sqrt(counts[classes])
    covariance = kernel(coded) + np.diag(NOISE * noise / noise.mean())
    weights = np.linalg.solve(covariance, targets - expected).astype(np.float32)

    sample = np.arange(len(columns))[graph.sample]
    sample = sample[:: len(sample) // 5000 + 1]
    sizes = _pooled(prior(sample) + kernel(sample) @ weights, is_named).mean(axis=0)
    is_corrected = ~admitted[np.arange(len(coded)), columns[coded]]
    chosen, is_taught = columns.copy(), _is_taught(admitted, is_named)
    for batch in graph.batches():
        likeness, before, now = kernel(batch), prior(batch), columns[batch]
        best = _best(before + likeness @ weights, is_named, (sizes + 1e-3) ** -SIZE_EXPONENT)
        moves = likeness[:, is_corrected].max(axis=1, initial=0) > MIN_LIKENESS
        # Our own topics were not drawn around centres, so among them only the codes may decide.
        is_by_codes = (best != before.argmax(axis=1)) & (is_taught[best] | is_taught[now])
        moves &= is_named[best] | is_named[now] | is_by_codes
        chosen[batch] = np.where(moves, best, now)
    return chosen


def _is_taught(admitted: Bools, is_named: Bools) -> Bools:
    """The columns of the named topics, and those that a code picks out alone."""
    return admitted[admitted.sum(axis=1) == 1].any(axis=0) | is_named


def _likeness(cosines: Floats, sharpness: float) -> Floats:
    """0 for unrelated texts and 1 for equal ones."""
    return (np.exp(sharpness * cosines) - 1) / math.expm1(sharpness)


def _pooled(scores: Floats, is_named: Bools) -> Floats:
    """The named topics' scores, then the sum of the others'."""
    return np.column_stack([scores[:, is_named], scores[:, ~is_named].sum(axis=1)]).clip(0)


def _best(scores: Floats, is_named: Bools, scales: Floats) -> Ints:
    """Each row's column. The unnamed topics compete as one, since "none" is all of them."""
    unnamed = np.where(is_named, -np.inf, scores).argmax(axis=1)
    choice = (_pooled(scores, is_named) * scales).argmax(axis=1)
    return np.where(
        choice < is_named.sum(), np.append(np.flatnonzero(is_named), 0)[choice], unnamed
    )
