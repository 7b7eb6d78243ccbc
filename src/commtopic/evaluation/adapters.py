"""Adapters that give other people's models the part of `TopicModel`'s contract that is compared.

A model that meets the contract itself, as `CommunityTopic` and `PooledLDA` do, needs none.
"""

import copy
import sys
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from commtopic.arrays import Floats, grouping, rows_at, unit_rows
from commtopic.cluster.assignment import topic_probabilities
from commtopic.errors import CommtopicError
from commtopic.text.corpus import Corpus

_REQUIRED = ("fit", "transform", "get_topic", "get_representative_tweets")
_CONTRACT = (*_REQUIRED, "uses_embeddings", "check_settings", "get_params", "get_topic_vectors")


def meets_contract(model: Any) -> bool:
    """Whether the model can be compared as it is, on a `Corpus` and its shared word counts."""
    return all(hasattr(model, name) for name in _CONTRACT)


def is_bertopic(model: Any) -> bool:
    # Importing bertopic takes many seconds, and whoever holds a BERTopic has already done it.
    return "bertopic" in sys.modules and isinstance(model, sys.modules["bertopic"].BERTopic)


def adapt(model: Any) -> Any:
    """The model itself if it meets the contract, or else in an adapter that does."""
    if is_bertopic(model):
        return BERTopicAdapter(model)
    if isinstance(model, type) or not all(hasattr(model, name) for name in _REQUIRED):
        raise CommtopicError(
            f"models has {model!r}; pass a PooledLDA(), a CommunityTopic(), a BERTopic(), "
            f"or an object with the methods {', '.join(_REQUIRED)}"
        )
    return model if meets_contract(model) else DuckTypedAdapter(model)


def configured_copy(model: Any, nr_topics: int, seed: int) -> Any:
    """An adapted copy with this number of topics and this seed, so the user's is never fitted."""
    if is_bertopic(model):
        model = copy.deepcopy(model)
        model.nr_topics = nr_topics + 1  # BERTopic counts its outliers as a topic.
        _set_if_present(model.umap_model, random_state=seed)
    else:
        model = clone(model, safe=False)
        _set_if_present(model, nr_topics=nr_topics, random_state=seed)
    return adapt(model)


def _set_if_present(model: Any, **settings: int) -> None:
    for name, value in settings.items():
        if hasattr(model, name):
            setattr(model, name, value)


class DuckTypedAdapter:
    """Any object with `fit`, `transform` and the two ways to describe a topic. It gets pandas."""

    uses_embeddings = False

    def __init__(self, model: Any) -> None:
        self.model = model
        self.get_topic = model.get_topic
        self.get_representative_tweets = model.get_representative_tweets

    def check_settings(self) -> None:
        """Its settings are unknown, so only its `fit` can check them."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        names = ("pooling", "communities", "language")
        return {name: getattr(self.model, name) for name in names if hasattr(self.model, name)}

    def fit(self, corpus: Corpus) -> None:
        self.model.fit(corpus.posts.to_pandas())

    def get_topic_vectors(self, corpus: Corpus, *, text_only: bool = False) -> Floats:
        posts = corpus.posts.to_pandas()
        if hasattr(self.model, "get_topic_vectors"):
            return np.asarray(self.model.get_topic_vectors(posts, text_only=text_only))
        topics, probabilities = self.model.transform(posts)
        topics = np.asarray(topics)
        if np.ndim(probabilities) == 2:
            return np.asarray(probabilities) * (topics >= 0)[:, None]
        self.note_ = "gives no topic vectors, so each is 1 at its topic"
        return rows_at(np.eye(max(*self.model.topics_, 0) + 1), topics)


class BERTopicAdapter:
    """A stock `BERTopic`, fitted on the cleaned texts and their embeddings.

    A topic vector is a softmax of the cosines to the topics' centroids, as in `CommunityTopic`.
    """

    uses_embeddings = True

    def __init__(self, model: Any) -> None:
        self.model = model
        self.get_topic = model.get_topic

    def check_settings(self) -> None:
        """BERTopic checks its settings in its constructor."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        language = None if self.model.language in ("english", None) else "multilingual"
        return {"embedding_model": self.model.embedding_model, "language": language}

    def fit(self, corpus: Corpus, embeddings: Floats) -> None:
        model, texts = self.model, corpus.texts
        rows = np.flatnonzero(texts.of_post >= 0)
        embeddings = embeddings[rows].astype(np.float32)
        documents = texts.clean.gather(texts.of_post[rows]).to_list()
        model.fit(documents, embeddings=embeddings)
        if min(model.topics_) == 0 and max(model.topics_) + 1 == model.nr_topics:
            # There are no outliers, so the topic that was added for them is one too many.
            model.reduce_topics(documents, model.nr_topics - 1)
        topics = np.array(model.topics_)
        if topics.max() < 0:
            raise CommtopicError("BERTopic found no topic; lower its min_topic_size, or add posts")
        self._mean = embeddings.mean(axis=0)
        centred = unit_rows(embeddings - self._mean)
        self._centroids = grouping(topics, topics.max() + 1) @ centred
        central_rows = rows[(centred @ self._centroids.T).argmax(axis=0)]
        self._central_texts = corpus.posts["text"].gather(central_rows)

    def get_topic_vectors(
        self, corpus: Corpus, embeddings: Floats, *, text_only: bool = False
    ) -> Floats:
        shares = topic_probabilities(unit_rows(embeddings - self._mean), self._centroids)
        return shares * embeddings.any(axis=1, keepdims=True)

    def get_representative_tweets(self, topic: int, n: int) -> pd.DataFrame:
        """Only the post nearest to the topic's centroid, whatever `n` is."""
        return pd.DataFrame({"Text": [self._central_texts[topic]]})
