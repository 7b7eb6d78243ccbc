"""Our topics as a real, fitted BERTopic that goes on counting words as we do."""

from collections import Counter
from collections.abc import Iterable
from copy import copy
from typing import Any, Self

import numpy as np
import polars as pl
from bertopic import BERTopic
from bertopic.cluster import BaseCluster
from bertopic.dimensionality import BaseDimensionalityReduction
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from commtopic.arrays import Floats, links
from commtopic.io.schema import SCHEMA
from commtopic.text.cleaning import clean_posts
from commtopic.text.words import WordCounts, count_known_words, count_phrases_of
from commtopic.topics.table import Topics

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
    """What `to_bertopic` returns. Only a public method is overridden."""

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


def as_bertopic(
    topics: Topics, words: WordCounts, scores: sparse.csr_array, embeddings: Floats, **settings: Any
) -> Any:
    """`words`, `scores` and `embeddings` have a row for each topic; `settings` are BERTopic's."""
    of_post = topics.of_post
    outliers = int((of_post < 0).any())
    numbers = list(range(-outliers, len(topics)))
    model = ExportedBERTopic(
        umap_model=BaseDimensionalityReduction(),
        hdbscan_model=BaseCluster(),
        nr_topics=len(numbers) + 1,  # More than there are, which keeps it from renumbering them.
        **settings,
    )
    # Its row for -1 is a direction that no text is nearest to, as -1 is no subject.
    embeddings = np.vstack([np.zeros_like(embeddings[:outliers]), embeddings])
    # One stand-in document for each topic sets up its inner state; the public state is then ours.
    # BERTopic fails on a vocabulary of one word.
    with np.errstate(divide="ignore"):
        model.fit(["two words"] * len(numbers), embeddings, y=numbers)
    model.nr_topics, model.language = None, None
    model.vectorizer_model = model.default_vectorizer = PostVectorizer.of(words)
    model.ctfidf_model.fit(sparse.csr_matrix(words.counts + _unused(words.counts)))
    model.c_tf_idf_ = sparse.csr_matrix(
        sparse.vstack([scores[:outliers] * 0, scores])
    ).sorted_indices()
    model.topics_ = of_post.tolist()
    model.topic_sizes_ = Counter(model.topics_)
    model.topic_embeddings_ = embeddings
    model.topic_representations_ = {t: list(topics.words[t]) for t in range(len(topics))}
    model.representative_docs_ = {t: topics.representative_texts(t) for t in numbers}
    if outliers:
        model.topic_representations_ = {-1: [("no_topic", 0.0)], **model.topic_representations_}
    if topics.labels:
        model.set_topic_labels([topics.label(topic) for topic in numbers])
    return model


def _unused(counts: sparse.csr_array) -> sparse.csr_array:
    """One use of each word that only posts in no topic have, as BERTopic divides by the uses."""
    columns = np.flatnonzero(counts.sum(axis=0) == 0)
    return links(np.zeros_like(columns), columns, counts.shape)
