"""How good topics' top words are, for which no labels are needed."""

from collections.abc import Sequence
from math import nan

import numpy as np
import polars as pl

from commtopic.text.words import count_known_words

TOP_WORDS = 10
_EPSILON = 1e-12  # gensim's, so that the figures can be set beside its `c_npmi`.


def coherence(topics: Sequence[Sequence[str]], texts: Sequence[str] | pl.Series) -> float:
    """The mean NPMI of pairs of a topic's top words, by the texts that have both.

    It is 1 for words that always come together, and 0 for independent ones. A word that is in
    none of the texts is passed over.
    """
    tops = [_keys(words) for words in topics]
    keys = sorted({key for top in tops for key in top})
    column_of = {key: column for column, key in enumerate(keys)}
    longest = max((len(key.split()) for key in keys), default=1)
    present = count_known_words(texts, keys, (1, longest)).sign().astype(np.float64)
    together = (present.T @ present / len(texts)).tocsr()
    occurs = together.diagonal() > 0

    means = []
    for top in tops:
        columns = [column_of[key] for key in top if occurs[column_of[key]]]
        if len(columns) > 1:
            joint = together[columns][:, columns].toarray()
            chance = np.outer(joint.diagonal(), joint.diagonal())
            npmi = np.log((joint + _EPSILON) / chance) / -np.log(joint + _EPSILON)
            means.append(np.where(joint == 1, 1, npmi)[np.triu_indices(len(columns), 1)].mean())
    return float(np.mean(means)) if means else nan


def diversity(topics: Sequence[Sequence[str]]) -> float:
    """The distinct words among all the topics' top words, as a share of them."""
    keys = [key for words in topics for key in _keys(words)]
    return len(set(keys)) / len(keys) if keys else nan


def _keys(words: Sequence[str]) -> list[str]:
    return [word.lower().replace("#", "") for word in words[:TOP_WORDS] if word]
