"""A BERTopic that goes on counting words as we do. Only public methods are overridden."""

from collections.abc import Iterable
from copy import copy
from typing import Any, Self

import numpy as np
import polars as pl
from bertopic import BERTopic
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from commtopic.io.schema import SCHEMA
from commtopic.text.cleaning import clean_posts
from commtopic.text.words import WordCounts, count_known_words, count_phrases_of

# BERTopic's safetensors files hold a plain CountVectorizer, for which this is nearest to ours.
_TOKEN_PATTERN = r"\$?\w+(?:['&-]\w+)*"


class PostVectorizer(CountVectorizer):
    """Cleans posts, and counts the words of `vocabulary` and the phrases that they form."""

    @classmethod
    def of(cls, words: WordCounts) -> Self:
        """Fitted, with the columns of these counts."""
        lengths = [key.count(" ") + 1 for key in words.keys]
        ngram_range = min(lengths), max(lengths)
        vectorizer = cls(
            vocabulary=words.keys, token_pattern=_TOKEN_PATTERN, ngram_range=ngram_range
        )
        vectorizer._set_columns(words)
        return vectorizer

    def fit_transform(self, raw_documents: Iterable[str], y: Any = None) -> sparse.csr_matrix:
        words = count_phrases_of(_cleaned(raw_documents), self.vocabulary, self.ngram_range)
        self._set_columns(words)
        return sparse.csr_matrix(words.counts, dtype=self.dtype)

    def transform(self, raw_documents: Iterable[str]) -> sparse.csr_matrix:
        keys = list(self.vocabulary_)
        counts = count_known_words(_cleaned(raw_documents), keys, self.ngram_range)
        return sparse.csr_matrix(counts, dtype=self.dtype)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Each word as it is most often written, such as `#Tennis` for `tennis`."""
        return np.array(self._spellings, dtype=object)

    def _set_columns(self, words: WordCounts) -> None:
        self.vocabulary_ = {key: column for column, key in enumerate(words.keys)}
        self._spellings = words.words


class ExportedBERTopic(BERTopic):
    """What `to_bertopic` returns."""

    default_vectorizer: PostVectorizer

    def update_topics(
        self,
        docs: list[str],
        images: list[str] | None = None,
        topics: list[int] | None = None,
        top_n_words: int = 10,
        n_gram_range: tuple[int, int] | None = None,
        vectorizer_model: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        """As BERTopic's, which with no `vectorizer_model` would count stop words and links."""
        if vectorizer_model is None:
            vectorizer_model = copy(self.default_vectorizer)
            vectorizer_model.ngram_range = n_gram_range or vectorizer_model.ngram_range
        super().update_topics(
            docs, images, topics, top_n_words, n_gram_range, vectorizer_model, *args, **kwargs
        )


def _cleaned(documents: Iterable[str]) -> pl.Series:
    texts = pl.Series(list(documents), dtype=pl.String)
    return clean_posts(SCHEMA.to_frame().clear(len(texts)).with_columns(text=texts))["clean"]
