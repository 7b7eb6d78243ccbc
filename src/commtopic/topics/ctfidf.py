"""Class-based TF-IDF: the words that set a topic apart, and the name made of them."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse

from commtopic.arrays import Floats
from commtopic.text.words import WordCounts

TopicWords = list[tuple[str, float]]

WORDS_IN_A_NAME = 4
# Not `\W`, which would take the vowel marks of Thai and Hindi.
_NOT_LETTERS = re.compile(r"['’]s$|[!-/:-@\[-`{-~\u2010-\u205e]|(?<=\D{3})\d+$")
_ENDING = re.compile(r"(?:(?<=(\w))\1)?(?<=\w{3})(?:ie[sd]|[ey]?(?:ings?|e[sd]|s)|[ey])?$")
# As in Porter's stemmer, one short syllable keeps its e: "plane" is no form of "plan".
_SILENT_E = re.compile(r"([b-df-hj-np-tv-z]+[aeiou][b-df-hj-np-tvz])(?:e[sd]?|ing)")


def describe(topics: WordCounts, n: int) -> list[TopicWords]:
    """The `n` best words of each topic, from its counts."""
    return top_words(c_tf_idf(topics.counts), topics.words, n)


def c_tf_idf(counts: sparse.csr_array, topics: sparse.csr_array | None = None) -> sparse.csr_array:
    """Each row's word scores, by BERTopic's formula. Give `topics` if the rows are not those."""
    weights = inverse_frequencies(counts if topics is None else topics)
    shares = sparse.diags_array(1 / np.maximum(counts.sum(axis=1, dtype=np.float64), 1)) @ counts
    return sparse.csr_array(shares @ sparse.diags_array(weights))


def inverse_frequencies(counts: sparse.csr_array) -> Floats:
    """Each word's weight: log(1 + the words in an average topic / the word's uses)."""
    average = max(int(counts.sum(dtype=np.float64) / counts.shape[0]), 1)
    return np.log1p(average / np.maximum(counts.sum(axis=0, dtype=np.float64), 1))


def top_words(scores: sparse.csr_array, words: Sequence[str], n: int) -> list[TopicWords]:
    """The `n` highest-scoring words of each row, with their scores."""
    ranked = []
    for start, end in zip(scores.indptr, scores.indptr[1:], strict=False):
        columns, values = scores.indices[start:end], scores.data[start:end]
        if len(values) > n:  # Only the highest need sorting.
            is_high = values >= np.partition(values, -n)[-n]
            columns, values = columns[is_high], values[is_high]
        best = np.lexsort((columns, -values))[:n]
        ranked.append([(words[columns[i]], float(values[i])) for i in best])
    return ranked


def topic_name(topic: int, words: TopicWords) -> str:
    """A name such as `3_genome_assembly_reads_nanopore`."""
    return "_".join([str(topic), *name_words(words)])


def name_words(words: TopicWords) -> list[str]:
    """The first few words, leaving out any that is a variant of an earlier one."""
    chosen: list[str] = []
    seen: set[str] = set()
    for word, _ in words:
        stems = set(map(stem, word.split()))
        if len(chosen) < WORDS_IN_A_NAME and not stems & seen:
            chosen.append(word)
            seen |= stems
    return chosen


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """What a word's variants share: `#Delays`, `delayed` and `delay` give one stem."""
    letters = _NOT_LETTERS.sub("", word.lower())
    short = _SILENT_E.fullmatch(letters)
    return f"{short[1]}e" if short else _ENDING.sub("", letters)
