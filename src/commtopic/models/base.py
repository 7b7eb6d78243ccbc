"""The contract that every topic model meets. Evaluation and reports use nothing else."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from commtopic.arrays import Floats, Ints, look_up
from commtopic.errors import CommtopicError, require_count
from commtopic.posts.corpus import Corpus, as_corpus
from commtopic.posts.table import Tweets
from commtopic.topics.ctfidf import TopicWords, topic_name
from commtopic.topics.representatives import Quote, Quotes

NO_TOPIC = "-1_no_topic"
_QUOTE_COLUMNS = ["Topic", "Rank", "Row", "Id", "Author", "Text", "Copies", "Exemplar"]


class NotFitted(CommtopicError, NotFittedError):
    """A model was asked for topics before `fit`."""


@dataclass(frozen=True)
class Topics:
    """What a model found. A topic is one or more clusters; without merging, exactly one."""

    cluster_of_post: Ints
    of_cluster: Ints
    words: list[TopicWords]
    quotes: Quotes

    def __len__(self) -> int:
        return len(self.words)

    @property
    def of_post(self) -> Ints:
        return look_up(self.of_cluster, self.cluster_of_post)

    def clusters(self, topic: int) -> Ints:
        return np.flatnonzero(self.of_cluster == topic)

    def representatives(self, topic: int, n: int) -> list[Quote]:
        return list(islice(self.quotes.representatives(self.clusters(topic)), n))


class TopicModel(BaseEstimator, ABC):
    """A model's `fit` ends in `_set_topics`; the ways to look at topics are written here, once."""

    topics_: list[int]
    """A topic for each post given to `fit`, in their order; -1 is none."""

    @abstractmethod
    def fit(self, tweets: Tweets | Corpus) -> Self:
        """Find the topics of these posts."""

    @abstractmethod
    def transform(self, tweets: Tweets | Corpus) -> tuple[list[int], Floats]:
        """Each post's topic, and its probability. No post's result depends on the others."""

    @abstractmethod
    def get_topic_vectors(self, tweets: Tweets | Corpus, *, text_only: bool = False) -> Floats:
        """Posts × topics. A row peaks at the post's topic, and is all zeros where it has none.

        `text_only` ignores who wrote a post, and whether its text was seen in `fit`.
        """

    def get_topic(self, topic: int) -> TopicWords:
        """A topic's top words, each with its score. -1 has none."""
        return list(self._topics.words[topic]) if self._checked(topic) >= 0 else []

    def get_topic_info(self, topic: int | None = None) -> pd.DataFrame:
        """A row for each topic, or for one: Topic, Count, Name, Representation and
        Representative_Docs. The row of -1 comes first, where any post has no topic."""
        counts = np.bincount(self._topics.of_post + 1, minlength=len(self._topics) + 1)
        every = range(-1 if counts[0] else 0, len(self._topics))
        return pd.DataFrame(
            {
                "Topic": t,
                "Count": counts[t + 1],
                "Name": topic_name(t, self.get_topic(t)) if t >= 0 else NO_TOPIC,
                "Representation": [word for word, _ in self.get_topic(t)],
                "Representative_Docs": [q["Text"] for q in self._topics.representatives(t, 3)],
            }
            for t in (every if topic is None else [self._checked(topic)])
        )

    def get_representative_tweets(self, topic: int | None = None, n: int = 5) -> pd.DataFrame:
        """Up to `n` posts that stand for each topic, or for one; best first, no two alike.

        `Row` is the post's position in the input. `Id` and `Author` are the original's, also
        where only its retweets were collected, and `Copies` counts the posts with that text.
        """
        require_count("n", n)
        rows = [
            {"Topic": t, "Rank": rank, **quote}
            for t in (range(len(self._topics)) if topic is None else [self._checked(topic)])
            for rank, quote in enumerate(self._topics.representatives(t, n), start=1)
        ]
        return pd.DataFrame(rows, columns=_QUOTE_COLUMNS)

    def get_document_info(self, tweets: Tweets | None = None) -> pd.DataFrame:
        """A row for each post given to `fit`: its Document, and its topic's number and words."""
        n_posts = len(self._topics.cluster_of_post)
        corpus = self._fitted_posts(tweets)
        info = self.get_topic_info().drop(columns="Count")
        info["Top_n_words"] = info["Representation"].map(" - ".join)
        posts = pd.DataFrame({"Document": corpus.posts["text"].to_pandas(), "Topic": self.topics_})
        quoted = np.isin(np.arange(n_posts), self.get_representative_tweets(n=3)["Row"])
        return posts.merge(info, on="Topic", how="left").assign(Representative_document=quoted)

    def _set_topics(self, topics: Topics) -> None:
        self._found = topics
        self.topics_ = topics.of_post.tolist()

    @property
    def _topics(self) -> Topics:
        if not hasattr(self, "_found"):
            raise NotFitted(f"this {type(self).__name__} has no topics yet; call fit first")
        return self._found

    _corpus: Corpus | None = None
    """The posts given to `fit`. A saved model does not keep them."""

    def _fitted_posts(self, tweets: Tweets | None) -> Corpus:
        n_posts = len(self._topics.cluster_of_post)
        corpus = self._corpus if tweets is None else as_corpus(tweets)
        if corpus is None:
            raise CommtopicError("a saved model keeps no posts; pass those that it was fitted on")
        if len(corpus) != n_posts:
            raise CommtopicError(
                f"got {len(corpus):,} posts but the model was fitted on {n_posts:,}; "
                "pass the same posts, or use transform for new ones"
            )
        return corpus

    def _checked(self, topic: Any) -> int:
        if not isinstance(topic, Integral) or not -1 <= int(topic) < len(self._topics):
            raise CommtopicError(
                f"there is no topic {topic!r}; the topics are 0 to {len(self._topics) - 1}"
            )
        return int(topic)
