"""Topic against topic: which topics of one model the other finds too."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from commtopic.arrays import Bools, Ints, group_sizes
from commtopic.evaluation.runs import Run

BOTH = "both find it"
UNSTABLE = "too unstable to say"

_FOUND = 0.5
"""The least Cohen's kappa, between two sets of texts, at which they are the same topic."""
_LEAST_SHARE = 0.1
_MOST_PARTNERS = 3
_WORDS = 6


def match_topics(
    name: str, runs: Sequence[Run], other_name: str, other_runs: Sequence[Run]
) -> Iterator[dict[str, Any]]:
    """A row for each topic of the first run and each of the other model's that shares its texts.

    Both models come with two or more seeds, since a difference between models means nothing
    where one differs as much from itself.
    """
    ours, theirs = runs[0], other_runs[0]
    for topic in np.unique(ours.topics[ours.topics >= 0]).tolist():
        members = ours.topics == topic
        stability = min(likeness(members, run.topics) for run in runs[1:])
        likenesses = [likeness(members, run.topics) for run in other_runs]
        for partner, shared in _partners(theirs.topics[members]):
            yield {
                "model": name,
                "topic": topic,
                "texts": int(members.sum()),
                "verdict": _verdict(name, stability, likenesses),
                "stability": stability,
                "likeness": float(np.mean(likenesses)),
                "words": ", ".join(ours.words[topic][:_WORDS]),
                "tweet": ours.quotes[topic],
                "other_model": other_name,
                "other_topic": partner,
                "shared": shared,
                "other_words": ", ".join(theirs.words.get(partner, [])[:_WORDS]),
                "other_tweet": theirs.quotes.get(partner, ""),
            }


def likeness(members: Bools, topics: Ints) -> float:
    """How well `topics` picks out these texts: by one topic, or by all that lie mostly inside.

    This is Cohen's kappa, so that a topic gains nothing by merely being large.
    """
    sizes = group_sizes(topics)
    inside = group_sizes(topics[members], len(sizes))
    parts = inside > sizes / 2
    sizes, inside = np.append(sizes, sizes[parts].sum()), np.append(inside, inside[parts].sum())
    by_chance = sizes * members.mean()
    at_best = (sizes + members.sum()) / 2
    return float(((inside - by_chance) / np.maximum(at_best - by_chance, 1e-9)).max())


def _verdict(name: str, stability: float, likenesses: list[float]) -> str:
    if stability >= _FOUND and min(likenesses) >= _FOUND:
        return BOTH
    if stability >= _FOUND and max(likenesses) < _FOUND:
        return f"only {name} finds it"
    return UNSTABLE


def _partners(topics: Ints) -> list[tuple[int, float]]:
    """The commonest of these topics, each with its share."""
    found, counts = np.unique(topics, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_PARTNERS]
    first, *others = [(int(found[i]), float(counts[i] / len(topics))) for i in commonest]
    return [first, *(other for other in others if other[1] >= _LEAST_SHARE)]
