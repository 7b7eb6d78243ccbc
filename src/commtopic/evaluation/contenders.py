"""The kinds of model that can be compared, each behind the same three steps."""

import copy
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from commtopic.arrays import Floats, grouping, rows_at, unit_rows
from commtopic.cluster.assignment import topic_probabilities
from commtopic.errors import CommtopicError
from commtopic.evaluation import warm_up
from commtopic.evaluation.sharing import Embedded, SharedWork
from commtopic.models.community import CommunityTopic
from commtopic.models.lda import PooledLDA, check_lda_settings
from commtopic.models.settings import check_settings
from commtopic.pooling.schemes import SCHEMES
from commtopic.text.corpus import Corpus

Models = Sequence[Any] | Mapping[str, Any] | None

BERT_POOLINGS = ("unpooled", "community")
_CONTRACT = ("fit", "transform", "get_topic", "get_representative_tweets")


class Contender:
    """One fit of any model that meets the contract. It gets tables, and shares no work."""

    embedded: Embedded | None = None
    has_text_only = False
    note = ""

    def __init__(self, model: Any, shared: SharedWork, nr_topics: int, seed: int) -> None:
        self.shared = shared
        self.model = self.configured(model, nr_topics, seed)
        self.preparing_seconds = self.prepare(model)

    def configured(self, model: Any, nr_topics: int, seed: int) -> Any:
        """A copy of the model with the comparison's settings. The user's own is left alone."""
        model = clone(model, safe=False)
        for name, value in {"nr_topics": nr_topics, "random_state": seed}.items():
            if hasattr(model, name):
                setattr(model, name, value)
        return model

    def prepare(self, model: Any) -> float:
        """Get the shared work ready, and return its seconds, those of embedding apart."""
        self.has_text_only = hasattr(model, "get_topic_vectors")
        return 0.0

    def fit(self) -> None:
        self.model.fit(self.shared.train.posts.to_pandas())

    def vectors(self, text_only: bool = False) -> Floats:
        """A topic vector for each post, the training posts first."""
        n_train = len(self.shared.train)
        sides = [(self.shared.train, slice(n_train)), (self.shared.test, slice(n_train, None))]
        return np.vstack([self.infer(side, rows, text_only) for side, rows in sides if len(side)])

    def infer(self, corpus: Corpus, rows: slice, text_only: bool) -> Floats:
        posts = corpus.posts.to_pandas()
        if self.has_text_only:
            return np.asarray(self.model.get_topic_vectors(posts, text_only=text_only))
        topics, probabilities = self.model.transform(posts)
        topics = np.asarray(topics)
        if np.ndim(probabilities) == 2:
            return np.asarray(probabilities) * (topics >= 0)[:, None]
        self.note = "gives no topic vectors, so each is 1 at its topic"
        return rows_at(np.eye(max(*self.model.topics_, 0) + 1), topics)

    def words(self, topic: int) -> list[str]:
        return [word for word, _ in self.model.get_topic(topic) or []]

    def quote(self, topic: int) -> str:
        return "".join(self.model.get_representative_tweets(topic=topic, n=1)["Text"][:1])


class _LDA(Contender):
    has_text_only = True

    def prepare(self, model: PooledLDA) -> float:
        return self.shared.cleaning_seconds + self.shared.words(model.language).seconds

    def fit(self) -> None:
        self.model.fit(self.shared.train)

    def infer(self, corpus: Corpus, rows: slice, text_only: bool) -> Floats:
        return self.model.get_topic_vectors(corpus, text_only=text_only)


class _Embedding(Contender):
    embedded: Embedded
    has_text_only = True

    def prepare(self, model: CommunityTopic) -> float:
        counting = self.shared.words(model.language, model.n_gram_range).seconds
        self.embedded = self.shared.embeddings(model.embedding_model, model.device, model.language)
        warm_up.clustering()
        return self.shared.cleaning_seconds + counting

    def fit(self) -> None:
        self.model.fit(self.shared.train, self.embedded.vectors[: len(self.shared.train)])

    def infer(self, corpus: Corpus, rows: slice, text_only: bool) -> Floats:
        embeddings = self.embedded.vectors[rows]
        return self.model.get_topic_vectors(corpus, embeddings, text_only=text_only)


class _StockBERTopic(Contender):
    """It gets the cleaned texts and their embeddings, and `CommunityTopic`'s recipe for vectors."""

    embedded: Embedded
    has_text_only = True

    def configured(self, model: Any, nr_topics: int, seed: int) -> Any:
        model = copy.deepcopy(model)
        model.nr_topics = nr_topics + 1  # It counts its outliers as a topic.
        if hasattr(model.umap_model, "random_state"):
            model.umap_model.random_state = seed
        return model

    def prepare(self, model: Any) -> float:
        language = "multilingual" if model.language not in ("english", None) else None
        self.embedded = self.shared.embeddings(model.embedding_model, None, language)
        warm_up.stock_umap(len(self.shared.train))
        return self.shared.cleaning_seconds

    def fit(self) -> None:
        texts = self.shared.train.texts
        self._rows = np.flatnonzero(texts.of_post >= 0)
        embeddings = self.embedded.vectors[self._rows].astype(np.float32)
        documents = texts.clean.gather(texts.of_post[self._rows]).to_list()
        self.model.fit(documents, embeddings=embeddings)
        if min(self.model.topics_) == 0 and max(self.model.topics_) + 1 == self.model.nr_topics:
            # It found no outliers after all.
            self.model.reduce_topics(documents, self.model.nr_topics - 1)
        topics = np.array(self.model.topics_)
        if topics.max() < 0:
            raise CommtopicError("BERTopic found no topic; lower its min_topic_size, or add posts")
        self._mean = embeddings.mean(axis=0)
        centred = unit_rows(embeddings - self._mean)
        self._centroids = grouping(topics, topics.max() + 1) @ centred
        self._central_rows = self._rows[(centred @ self._centroids.T).argmax(axis=0)]

    def infer(self, corpus: Corpus, rows: slice, text_only: bool) -> Floats:
        embeddings = self.embedded.vectors[rows]
        shares = topic_probabilities(unit_rows(embeddings - self._mean), self._centroids)
        return shares * embeddings.any(axis=1, keepdims=True)

    def quote(self, topic: int) -> str:
        return self.shared.train.posts["text"][int(self._central_rows[topic])]


def default_models() -> list[Any]:
    """LDA with each pooling, then `CommunityTopic` on the text alone and with communities."""
    embedding = [CommunityTopic(pooling=scheme) for scheme in BERT_POOLINGS]
    return [*(PooledLDA(pooling=scheme) for scheme in SCHEMES), *embedding]


def contender_for(model: Any) -> type[Contender]:
    """How to run a model. Anything that cannot be run is refused."""
    # Nobody holds a BERTopic without having imported it, and the import takes many seconds.
    if "bertopic" in sys.modules and isinstance(model, sys.modules["bertopic"].BERTopic):
        return _StockBERTopic
    if isinstance(model, CommunityTopic | PooledLDA):
        return _LDA if isinstance(model, PooledLDA) else _Embedding
    if isinstance(model, type) or not all(hasattr(model, name) for name in _CONTRACT):
        raise CommtopicError(
            f"models has {model!r}; pass a PooledLDA(), a CommunityTopic(), a BERTopic(), "
            f"or an object with the methods {', '.join(_CONTRACT)}"
        )
    return Contender


def check_model(model: Any) -> None:
    """Refuse a model or its settings now, rather than after those before it have been fitted."""
    if contender_for(model) is _Embedding:
        check_settings(model.get_params(deep=False))
    elif is_lda(model):
        check_lda_settings(model.get_params(deep=False))


def is_lda(model: Any) -> bool:
    return contender_for(model) is _LDA


def is_embedding_model(model: Any) -> bool:
    return contender_for(model) in (_Embedding, _StockBERTopic)
