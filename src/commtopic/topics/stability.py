"""Whether another fit finds a topic again."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from commtopic.arrays import Bools, Ints, group_sizes

MIN_KAPPA = 0.5
"""Two sets of texts are the same topic from this Cohen's kappa up."""


def best_kappa(members: Bools, topics: Ints) -> float:
    """Cohen's kappa between these texts and their best match in `topics`.

    A match is one topic, or the union of all that lie mostly inside the texts. Kappa corrects for
    chance, so a topic gains nothing by being large.
    """
    sizes = group_sizes(topics)
    inside = group_sizes(topics[members], len(sizes))
    parts = inside > sizes / 2
    sizes, inside = np.append(sizes, sizes[parts].sum()), np.append(inside, inside[parts].sum())
    by_chance = sizes * members.mean()
    at_best = (sizes + members.sum()) / 2
    return float(((inside - by_chance) / np.maximum(at_best - by_chance, 1e-9)).max())


def stability_table(labels: Sequence[str], topics: Ints, refits: Sequence[Ints]) -> pd.DataFrame:
    """Topic, Label, Stability and Found, from each distinct text's topic in a fit and in others."""
    kappas = np.array(
        [[best_kappa(topics == topic, refit) for refit in refits] for topic in range(len(labels))]
    )
    return pd.DataFrame(
        {
            "Topic": range(len(labels)),
            "Label": labels,
            "Stability": kappas.mean(axis=1),
            "Found": (kappas >= MIN_KAPPA).sum(axis=1),
        }
    )
