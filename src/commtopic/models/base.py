"""The contract that every topic model meets. Evaluation and reports use nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, ClassVar, Self

import pandas as pd
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from commtopic.arrays import Floats, Ints
from commtopic.errors import CommtopicError, require_choice, require_count, require_one_each
from commtopic.io.table import Tweets
from commtopic.models.showing import Showing
from commtopic.paths import user_path
from commtopic.persistence import format as saving
from commtopic.persistence.documents import write_document
from commtopic.persistence.storage import read_unchanged
from commtopic.pooling.communities import Partition, communities_of
from commtopic.progress import log
from commtopic.report.gexf import gexf_of
from commtopic.text.corpus import Corpus, as_corpus
from commtopic.text.distinct import KnownTexts
from commtopic.text.words import WordCounts
from commtopic.topics.ctfidf import TopicWords
from commtopic.topics.table import Topics
from commtopic.topics.trends import periods, topics_by_group
from commtopic.topics.voices import Voices

_DEFAULT_BINS = 20


class NotFitted(CommtopicError, NotFittedError):
    """A model was asked for topics before `fit`."""


class TopicModel(Showing, BaseEstimator, ABC):
    """A model's `fit` ends in `_set_topics`; the ways to look at topics are written here, once.

    Where a method takes `docs`, they are the posts given to `fit`. Only a loaded model needs them.
    """

    topics_: list[int]
    """A topic for each post given to `fit`, in their order; -1 is none."""
    communities: Partition | None
    language: str | Sequence[str] | None
    random_state: int

    uses_embeddings: ClassVar[bool] = False
    """Whether `fit` and `get_topic_vectors` take the posts' embeddings as their second argument."""

    _SAVED: ClassVar[tuple[str, ...]]
    """The fitted attributes that `save` keeps, besides the topics."""
    _corpus: Corpus | None = None
    _partition: pl.DataFrame | None = None
    """The communities of `_corpus`, if `fit` has found them."""

    def check_settings(self) -> None:
        """Raise the error that `fit` would for a wrong setting, before any slow work."""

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
        return self._topics.words_of(self._topics.checked(topic))

    def get_topics(self) -> dict[int, TopicWords]:
        """Every topic's top words."""
        return {topic: self._topics.words_of(topic) for topic in self._topics.sizes}

    def get_topic_info(self, topic: int | None = None) -> pd.DataFrame:
        """Each topic's Count, Name, Representation and Representative_Docs, or one topic's."""
        found = self._topics
        return found.info_table(found.sizes if topic is None else [found.checked(topic)])

    def get_topic_freq(self, topic: int | None = None) -> pd.DataFrame | int:
        """Topic and Count, largest first; or the number of posts in one topic."""
        sizes = self._topics.sizes
        if topic is not None:
            return sizes.get(self._topics.checked(topic), 0)
        table = pd.DataFrame(sizes.items(), columns=["Topic", "Count"])
        return table.sort_values("Count", ascending=False, kind="stable")

    def get_representative_tweets(self, topic: int | None = None, n: int = 5) -> pd.DataFrame:
        """Up to `n` posts that stand for each topic, or for one; best first, no two alike.

        `Row` is the post's position in the input. `Id` and `Author` are the original's, also
        where only its retweets were collected, and `Copies` counts the posts with that text.
        `Author` is behind most of them, and `Author_count` accounts posted it as their own.
        """
        require_count("n", n)
        if n > saving.QUOTES_KEPT and self._topics and self._corpus is None:
            log.warning(f"A saved model keeps {saving.QUOTES_KEPT} representatives of each cluster")
        found = self._topics
        return found.quote_table(range(len(found)) if topic is None else [found.checked(topic)], n)

    def get_representative_docs(self, topic: int | None = None) -> dict[int, list[str]] | list[str]:
        """The texts of each topic's three best representatives, or of one topic's."""
        found = self._topics
        if topic is not None:
            return found.representative_texts(found.checked(topic))
        return {number: found.representative_texts(number) for number in found.sizes}

    def get_document_info(self, docs: Tweets | None = None) -> pd.DataFrame:
        """A row for each post: its Document, and its topic's number, name and words."""
        return self._topics.post_table(self._fitted_posts(docs).posts["text"].to_pandas())

    def set_topic_labels(self, topic_labels: Sequence[str] | Mapping[int, str]) -> None:
        """Name topics yourself: some by number, or all in the order of `get_topic_info`."""
        found = self._topics
        if not isinstance(topic_labels, Mapping):
            require_one_each("topic_labels", topic_labels, len(found.sizes), "topic")
            topic_labels = dict(zip(found.sizes, topic_labels, strict=True))
        labels = {found.checked(topic): str(label) for topic, label in topic_labels.items()}
        self._set_topics(replace(found, labels=found.labels | labels))

    @property
    def custom_labels_(self) -> list[str] | None:
        found = self._topics
        return [found.label(topic) for topic in found.sizes] if found.labels else None

    @property
    def topic_labels_(self) -> dict[int, str]:
        return {topic: self._topics.name(topic) for topic in self._topics.sizes}

    @property
    def topic_sizes_(self) -> dict[int, int]:
        return dict(self._topics.sizes)

    def topics_over_time(
        self,
        docs: Tweets | None = None,
        timestamps: Any = None,
        *,
        nr_bins: int | None = None,
        datetime_format: str | None = None,
        global_tuning: bool = True,
    ) -> pd.DataFrame:
        """Topic, Words, Frequency and Timestamp; by default over the posts' dates, in 20 bins."""
        corpus = self._fitted_posts(docs)
        if timestamps is None:
            timestamps = corpus.posts["created_at"].to_pandas()
            nr_bins = _DEFAULT_BINS if nr_bins is None else nr_bins
        require_one_each("timestamps", timestamps, len(corpus), "post")
        return self._by_group(corpus, periods(timestamps, nr_bins, datetime_format), global_tuning)

    def topics_per_class(
        self, docs: Tweets | None = None, classes: Any = None, global_tuning: bool = True
    ) -> pd.DataFrame:
        """Topic, Words, Frequency and Class, from a class for each post."""
        corpus = self._fitted_posts(docs)
        require_one_each("classes", classes, len(corpus), "post")
        return self._by_group(corpus, pd.Series(classes, name="Class"), global_tuning)

    def get_community_info(self, docs: Tweets | None = None) -> pd.DataFrame:
        """Each community's Size in accounts, Count of posts, Central_accounts and Main_topics."""
        return self._voices(docs).community_info()

    def topics_per_community(self, docs: Tweets | None = None) -> pd.DataFrame:
        """Topics × communities, in posts. Community -1 is the accounts that stand alone."""
        return self._voices(docs).topics_per_community()

    def get_topic_voices(self, docs: Tweets | None = None) -> pd.DataFrame:
        """Who writes each topic, who is retweeted, who only amplifies, and what carries it."""
        return self._voices(docs).topic_voices()

    def get_retweet_graph(self, docs: Tweets | None = None) -> Any:
        """The retweet graph for networkx, with each account's `community` and main `topic`."""
        return self._voices(docs).graph()

    def write_gexf(self, path: str | PathLike[str], docs: Tweets | None = None) -> None:
        """Write the retweet graph for Gephi. It replaces only an earlier, unedited one."""
        write_document(path, "retweet graph", gexf_of(self.get_retweet_graph(docs)))

    def save(self, path: str | PathLike[str]) -> None:
        """Save to a new folder, or over a saved model, in one step that cannot half happen."""
        fitted = {name: getattr(self, name) for name in ("_topics", *self._SAVED)}
        saving.save(user_path(path), type(self).__name__, self.get_params(deep=False), fitted)

    @classmethod
    def load(cls, path: str | PathLike[str], **settings: Any) -> Self:
        """Open a saved model; this runs none of its author's code.

        `settings` are those that are not saved, such as `embedding_model` and `device`.
        """
        for name in settings:
            require_choice("a setting of load", name, saving.SETTINGS_ON_LOADING)
        folder = user_path(path)
        model, fitted = read_unchanged(folder, lambda: saving.load(folder, cls, cls._SAVED))
        model._set_topics(fitted.pop("_topics"))
        vars(model).update(fitted)
        return model.set_params(**settings)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_found")

    def _set_topics(self, topics: Topics) -> None:
        self._found = topics
        self.topics_ = topics.of_post.tolist()

    @property
    def _topics(self) -> Topics:
        if not self.__sklearn_is_fitted__():
            raise NotFitted(f"this {type(self).__name__} has no topics yet; call fit first")
        return self._found

    @property
    @abstractmethod
    def _texts_seen(self) -> tuple[KnownTexts, Ints]:
        """The fitted texts, and each fitted post's."""

    def _fitted_posts(self, docs: Tweets | None) -> Corpus:
        _, kept = self._topics, self._corpus
        are_texts = isinstance(docs, list) and set(map(type, docs)) == {str}
        if kept and are_texts and docs == kept.posts["text"].to_list():
            return kept
        corpus = kept if docs is None else as_corpus(docs)
        if corpus is None:
            raise CommtopicError("a saved model keeps no posts; pass those that it was fitted on")
        if corpus is not kept:
            known, text_of_post = self._texts_seen
            known.require_same_posts(corpus.cleaned["key"], text_of_post)
        # BERTopic's users pass the bare texts again, and those in hand have authors and dates.
        return kept if kept and corpus.posts["author"].is_null().all() else corpus

    def _count_words(self, corpus: Corpus) -> WordCounts:
        return corpus.word_counts(corpus.languages(self.language))

    def _by_group(self, corpus: Corpus, groups: pd.Series, global_tuning: bool) -> pd.DataFrame:
        topics, words = self._topics.of_post, self._count_words(corpus)
        return topics_by_group(topics, groups, corpus.texts.of_post, words, global_tuning)

    def _voices(self, docs: Tweets | None) -> Voices:
        corpus = self._fitted_posts(docs)
        return Voices(corpus, self._topics.of_post, self._communities_of(corpus))

    def _communities_of(self, corpus: Corpus) -> pl.DataFrame:
        if corpus is self._corpus and self._partition is not None:
            return self._partition
        return communities_of(corpus.posts, self.communities, self.random_state)
