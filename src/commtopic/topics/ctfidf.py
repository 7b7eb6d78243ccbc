"""Class-based TF-IDF: the words that set a topic apart, and the name made of them."""

import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from commtopic.arrays import Floats

TopicWords = list[tuple[str, float]]

_WORDS_IN_A_NAME = 4
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ing|es|ed|[sey])$")


def c_tf_idf(counts: sparse.csr_array) -> sparse.csr_array:
    """Topics × words, by BERTopic's formula."""
    shares = sparse.diags_array(1 / np.maximum(counts.sum(axis=1), 1)) @ counts
    return sparse.csr_array(shares @ sparse.diags_array(inverse_frequencies(counts)))


def inverse_frequencies(counts: sparse.csr_array) -> Floats:
    """Each word's weight: log(1 + the words in an average topic / the word's uses)."""
    average = max(int(counts.sum(dtype=np.float64) / counts.shape[0]), 1)
    return np.log1p(average / np.maximum(counts.sum(axis=0, dtype=np.float64), 1))


def top_words(scores: sparse.csr_array, words: Sequence[str], n: int) -> list[TopicWords]:
    """The `n` highest-scoring words of each row, with their scores."""
    ranked = []
    for start, end in zip(scores.indptr, scores.indptr[1:], strict=False):
        columns, values = scores.indices[start:end], scores.data[start:end]
        best = np.lexsort((columns, -values))[:n]
        ranked.append([(words[columns[i]], float(values[i])) for i in best])
    return ranked


def topic_name(topic: int, words: TopicWords) -> str:
    """A name such as `3_genome_assembly_reads_nanopore`, with no word in it twice."""
    chosen: list[str] = []
    seen: set[str] = set()
    for word, _ in words:
        stems = {_ENDING.sub("", re.sub(r"[\W_]", "", part)) for part in word.lower().split()}
        if len(chosen) < _WORDS_IN_A_NAME and not stems & seen:
            chosen.append(word)
            seen |= stems
    return "_".join([str(topic), *chosen])
