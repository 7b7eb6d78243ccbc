"""The contract that every topic model meets. Evaluation and reports use nothing else."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pandas as pd
import polars as pl

from commtopic.arrays import Floats
from commtopic.errors import CommtopicError, require_choice, require_count, require_one_each
from commtopic.execution.memory import bounded_memory
from commtopic.execution.process import require_polars_threads
from commtopic.io.reconciliation import post_keys
from commtopic.io.table import Tweets
from commtopic.models.chat import DEFAULT_TIMEOUT, named_by_server
from commtopic.models.methods import Record, methods_of, part_names
from commtopic.models.parameters import Parameters
from commtopic.models.refits import refit_topics, topics_by_words
from commtopic.models.visualizations import Visualizations
from commtopic.paths import user_path
from commtopic.persistence.documents import write_document
from commtopic.persistence.format import (
    MAX_REPRESENTATIVES,
    SETTINGS_ON_LOADING,
    load_model,
    save_model,
)
from commtopic.pooling.communities import Partition, communities_of
from commtopic.progress import log
from commtopic.report.brief import brief_of
from commtopic.report.formats import gexf_of
from commtopic.report.pages import topic_page
from commtopic.report.view import View
from commtopic.text.corpus import Corpus, as_corpus
from commtopic.text.words import WordCounts
from commtopic.topics.ctfidf import TopicWords
from commtopic.topics.fitted import Fit
from commtopic.topics.grouping import Grouping, group_posts
from commtopic.topics.groups import GroupComparison, compare_groups
from commtopic.topics.stability import stability_table
from commtopic.topics.table import Topics
from commtopic.topics.trends import periods, topics_by_group
from commtopic.topics.voices import Voices

FitType = TypeVar("FitType", bound=Fit)

DEFAULT_TITLE = "What these posts are about"
DEFAULT_BINS = 20


class TopicModel(Parameters, Visualizations, Generic[FitType]):
    """A model's `fit` sets `fitted_`. The ways to look at its topics are written here, once.

    Where a method takes `docs`, they are the posts given to `fit`. Only a loaded model needs them.
    """

    uses_embeddings: ClassVar[bool] = False
    """Whether `fit` and `get_topic_vectors` take the posts' embeddings as their second argument."""
    fitted_: FitType

    # For a model that has no such settings.
    communities: Partition | None = None
    language: str | Sequence[str] | None = None
    random_state: int = 0

    def check_settings(self) -> None:
        """Raise the error that `fit` would for a wrong setting, before any slow work."""

    @abstractmethod
    def fit(self, tweets: Tweets | Corpus) -> Self:
        """Find the topics of `tweets`, and return the model."""

    @abstractmethod
    def transform(self, tweets: Tweets | Corpus) -> tuple[list[int], Floats]:
        """The topic and the probability of each of `tweets`. None depends on the others."""

    @abstractmethod
    def get_topic_vectors(self, tweets: Tweets | Corpus, *, text_only: bool = False) -> Floats:
        """`tweets` × topics. A row peaks at the post's topic, and is zeros where it has none.

        `text_only` ignores who wrote a post, and whether its text was seen in `fit`.
        """

    # Topics and their posts

    @property
    def topics_(self) -> list[int]:
        """A topic for each post given to `fit`, in their order; -1 is none."""
        return self._topics.as_list

    @property
    def topic_labels_(self) -> dict[int, str]:
        """Each topic's name, made of its words."""
        return {topic: self._topics.name(topic) for topic in self._topics.sizes}

    @property
    def custom_labels_(self) -> list[str] | None:
        """The names from `set_topic_labels`, in the order of `get_topic_info`; None if none."""
        topics = self._topics
        return [topics.custom_name(topic) for topic in topics.sizes] if topics.labels else None

    @property
    def topic_sizes_(self) -> dict[int, int]:
        """The number of posts in each topic."""
        return dict(self._topics.sizes)

    def get_topic(self, topic: int) -> TopicWords:
        """The top words of `topic`, as (word, score) pairs. -1 has none."""
        return self._topics.words_of(self._topics.checked(topic))

    def get_topics(self) -> dict[int, TopicWords]:
        """Every topic's (word, score) pairs, by its number."""
        return {topic: self._topics.words_of(topic) for topic in self._topics.sizes}

    def get_topic_info(self, topic: int | None = None) -> pd.DataFrame:
        """Topic, Count, Name, Label, Representation and Representative_Docs of a `topic` or all."""
        topics = self._topics
        return topics.info_table(topics.sizes if topic is None else [topics.checked(topic)])

    def get_topic_freq(self, topic: int | None = None) -> pd.DataFrame | int:
        """Topic and Count, largest first; or the number of posts in one `topic`."""
        sizes = self._topics.sizes
        if topic is not None:
            return sizes.get(self._topics.checked(topic), 0)
        table = pd.DataFrame(sizes.items(), columns=["Topic", "Count"])
        return table.sort_values("Count", ascending=False, kind="stable")

    def get_representative_tweets(self, topic: int | None = None, n: int = 5) -> pd.DataFrame:
        """Up to `n` posts that stand for one `topic`, or for each; best first, no two alike.

        Returns:
            Topic, Rank, Row (in the input), Id, Author, Text, Copies, Exemplar and Author_count.
            Author is the writer behind most copies, also where only retweets were collected, and
            Author_count accounts posted the text as their own.
        """
        require_count("n", n)
        topics = self._topics
        if n > MAX_REPRESENTATIVES and self._fit.corpus is None:
            log.warning(
                f"A saved model keeps {MAX_REPRESENTATIVES} representatives of each cluster"
            )
        chosen = range(len(topics)) if topic is None else [topics.checked(topic)]
        return topics.representative_table(chosen, n)

    def get_representative_docs(self, topic: int | None = None) -> dict[int, list[str]] | list[str]:
        """The texts of the three best representatives of one `topic`, or of each by its number."""
        topics = self._topics
        if topic is not None:
            return topics.representative_texts(topics.checked(topic))
        return {number: topics.representative_texts(number) for number in topics.sizes}

    @bounded_memory()
    def get_document_info(self, docs: Tweets | None = None) -> pd.DataFrame:
        """A row for each of the fitted `docs`: Document, and its topic's number, name and words."""
        return self._topics.post_table(self._fitted_posts(docs).posts["text"].to_pandas())

    def set_topic_labels(self, topic_labels: Sequence[str] | Mapping[int, str]) -> None:
        """Name topics: `topic_labels` has some by number, or all in `get_topic_info`'s order."""
        topics = self._topics
        if not isinstance(topic_labels, Mapping):
            require_one_each("topic_labels", topic_labels, len(topics.sizes), "topic")
            topic_labels = dict(zip(topics.sizes, topic_labels, strict=True))
        labels = {topics.checked(topic): str(label) for topic, label in topic_labels.items()}
        self.fitted_ = replace(self._fit, topics=topics.renamed(labels))

    def name_topics(
        self, model: str, *, base_url: str, timeout: float = DEFAULT_TIMEOUT, **options: Any
    ) -> Self:
        """Have a language model write each topic's Label and Summary, and return this model.

        Each topic's words and six of its posts are sent, without handles or links. Your own labels
        stay. A key is read from OPENAI_API_KEY, if that is set.

        Args:
            model: The language model's name on the server.
            base_url: An OpenAI-compatible server, such as "http://localhost:11434/v1".
            timeout: Seconds to wait for each reply.
            options: Further arguments of each chat completion, such as `temperature`.
        """
        named = named_by_server(self._topics, model, base_url, timeout, options)
        self.fitted_ = replace(self._fit, topics=named)
        return self

    # Time, classes and communities

    @bounded_memory()
    def topics_over_time(
        self,
        docs: Tweets | None = None,
        timestamps: Any = None,
        *,
        nr_bins: int | None = None,
        datetime_format: str | None = None,
        global_tuning: bool = True,
    ) -> pd.DataFrame:
        """Topic, Words, Frequency and Timestamp, for each topic in each period of `docs`.

        Args:
            timestamps: One for each post. By default the posts' own dates, in 20 bins.
            nr_bins: Divide the time into this many equal periods.
            datetime_format: How timestamps given as text are written, if not as ISO dates.
            global_tuning: Favour the words that also describe the topic as a whole.
        """
        corpus = self._fitted_posts(docs)
        if timestamps is None:
            timestamps = corpus.posts["created_at"].to_pandas()
            nr_bins = DEFAULT_BINS if nr_bins is None else nr_bins
        require_one_each("timestamps", timestamps, len(corpus), "post")
        return self._by_group(corpus, periods(timestamps, nr_bins, datetime_format), global_tuning)

    @bounded_memory()
    def topics_per_class(
        self, docs: Tweets | None = None, classes: Any = None, global_tuning: bool = True
    ) -> pd.DataFrame:
        """Topic, Words, Frequency and Class, from `classes`, which has one for each of `docs`.

        `global_tuning` favours the words that also describe the topic as a whole.
        """
        corpus = self._fitted_posts(docs)
        require_one_each("classes", classes, len(corpus), "post")
        return self._by_group(corpus, pd.Series(classes, name="Class"), global_tuning)

    @bounded_memory()
    def get_community_info(self, docs: Tweets | None = None) -> pd.DataFrame:
        """Each Community of `docs`: Size in accounts, Count, Central_accounts and Main_topics."""
        return self._voices(docs).community_info()

    @bounded_memory()
    def topics_per_community(self, docs: Tweets | None = None) -> pd.DataFrame:
        """Topics × communities, counting `docs`. Community -1 is the accounts that stand alone."""
        return self._voices(docs).topics_per_community()

    @bounded_memory()
    def get_topic_voices(self, docs: Tweets | None = None) -> pd.DataFrame:
        """Each Topic's Count in `docs`, Writers, Retweeted accounts, Amplifiers and Carried_by.

        An account is listed from two posts up. Writers_counts and its like give the numbers.
        """
        return self._voices(docs).topic_voices()

    @bounded_memory()
    def get_retweet_graph(self, docs: Tweets | None = None) -> Any:
        """The networkx retweet graph of `docs`, with each account's `community` and `topic`."""
        return self._voices(docs).graph()

    # Groups and trust

    @bounded_memory()
    def compare_groups(self, by: Any, docs: Tweets | None = None) -> pd.DataFrame:
        """Each group's share of each topic in `docs`, where a post counts by its words alone.

        The 95% intervals take an account as the unit, and allow for the number of comparisons.

        Args:
            by: A column, a value for each post, "community" for the retweet communities, or
                "community:2" for those merged into two. A post with no value is left out.

        Returns:
            A row for each Topic, with its Label, and each Group: its Count of posts and their
            Accounts; the Share of the group's posts that they are, with Low and High; the
            Difference from the other groups' share, with Difference_low and Difference_high;
            whether it Differs; and the Words that set the group apart within the topic.
        """
        return self._compare(self._fitted_posts(docs), by).table(self._labels)

    @bounded_memory()
    def get_groups(self, by: Any, docs: Tweets | None = None) -> list[str | None]:
        """The group that `compare_groups` with this `by` gives each of `docs`; None if none."""
        grouping = self._grouping(self._fitted_posts(docs), by)
        names = [*grouping.names, None]
        return [names[group] for group in grouping.of_post]

    def get_topic_stability(self, docs: Tweets | None = None, *, seeds: int = 3) -> pd.DataFrame:
        """Which topics are found again when `docs` are fitted with as many other `seeds`.

        Returns:
            Topic; Label; Stability, the mean Cohen's kappa of its distinct texts with their best
            match in another fit; and how many of the fits Found it, with a kappa of 0.5 or more.
        """
        require_count("seeds", seeds)
        corpus, first = self._fitted_posts(docs), self.random_state + 1
        rows = corpus.texts.rows
        refits = [refit_topics(self, corpus, seed)[rows] for seed in range(first, first + seeds)]
        return stability_table(self._labels, self._topics.of_post[rows], refits)

    @bounded_memory()
    def get_methods(self, docs: Tweets | None = None, *, by: Any = None) -> str:
        """A paragraph for a paper. With `by`, it also tells how groups of `docs` are compared."""
        groups = None if by is None else self._compare(self._fitted_posts(docs), by)
        return methods_of(self._record, groups).paragraph

    # Files

    def write_gexf(self, path: str | PathLike[str], docs: Tweets | None = None) -> None:
        """Write the retweet graph of `docs` to `path`, for Gephi. An edited one is not replaced."""
        write_document(path, "retweet graph", gexf_of(self.get_retweet_graph(docs)))

    @bounded_memory()
    def report(
        self,
        path: str | PathLike[str],
        docs: Tweets | None = None,
        *,
        title: str = DEFAULT_TITLE,
        time_zone: str = "UTC",
        by: Any = None,
        anonymous: bool = False,
    ) -> Path:
        """Write the report on `docs`, one HTML file that opens offline, and return its `path`.

        It has this `title` and dates in `time_zone`, and replaces only an earlier report.
        `by` adds groups as in `compare_groups`, and `anonymous` leaves out handles and links.
        """
        contents = self.get_view(docs).contents(title, time_zone, by=by, anonymous=anonymous)
        return write_document(path, "topic report", topic_page(contents))

    @bounded_memory()
    def brief(
        self,
        path: str | PathLike[str],
        docs: Tweets | None = None,
        *,
        title: str = DEFAULT_TITLE,
        time_zone: str = "UTC",
        by: Any = None,
        anonymous: bool = False,
    ) -> Path:
        """Write the main subjects of `docs` and what changed as Markdown, and return its `path`.

        `title`, `time_zone`, `by` and `anonymous` are as for `report`. An edited brief is not
        replaced.
        """
        contents = self.get_view(docs).contents(title, time_zone, by=by, anonymous=anonymous)
        return write_document(path, "brief", brief_of(contents))

    def save(self, path: str | PathLike[str]) -> None:
        """Save to `path`, a new folder or a saved model, in one step that cannot half happen."""
        save_model(user_path(path), type(self).__name__, self.get_params(deep=False), self._fit)

    @classmethod
    def load(cls, path: str | PathLike[str], **settings: Any) -> Self:
        """The model saved at `path`. Opening it runs none of its author's code.

        `settings` are those that are not saved, such as `embedding_model` and `device`.
        """
        for name in settings:
            require_choice("a setting of load", name, SETTINGS_ON_LOADING)
        return load_model(user_path(path), cls).set_params(**settings)

    def get_view(self, docs: Tweets | None = None) -> View:
        """The plain values that reports and figures on `docs` are made from.

        A model may override this, to say better than their top words where its topics lie.
        """
        topics, pooling = self._topics, self.get_params(deep=False).get("pooling")
        corpus = cache(lambda: self._fitted_posts(docs))
        return View(
            method=type(self).__name__ + (f" ({pooling})" if pooling else ""),
            topics=topics,
            file_names=[name for name, _ in self._fit.inputs.files],
            get_corpus=corpus,
            get_groups=lambda by: self._compare(corpus(), by),
            get_methods=partial(methods_of, self._record),
            get_communities=lambda: self._communities_of(corpus()),
            get_post_vectors=lambda rows: np.sqrt(self.get_topic_vectors(corpus().posts[rows])),
        )

    def _repr_html_(self) -> str | None:
        return self.get_view().summary() if hasattr(self, "fitted_") else None

    @property
    def _fit(self) -> FitType:
        require_polars_threads()
        if not hasattr(self, "fitted_"):
            from commtopic.models.not_fitted import NotFitted

            raise NotFitted(f"this {type(self).__name__} has no topics yet; call fit first")
        return self.fitted_

    @property
    def _topics(self) -> Topics:
        return self._fit.topics

    @property
    def _labels(self) -> list[str]:
        return [self._topics.label(topic) for topic in range(len(self._topics))]

    @property
    def _record(self) -> Record:
        settings = self.get_params(deep=False)
        settings |= part_names(settings) | self._fit.parts
        return Record(type(self).__name__, settings, self._fit)

    def _fitted_posts(self, docs: Tweets | None) -> Corpus:
        kept = self._fit.corpus
        are_texts = isinstance(docs, list) and set(map(type, docs)) == {str}
        if kept and are_texts and docs == kept.posts["text"].to_list():
            return kept
        corpus = kept if docs is None else as_corpus(docs)
        if corpus is None:
            raise CommtopicError("a saved model keeps no posts; pass those that it was fitted on")
        if corpus is not kept:
            known, text_of_post = self._fit.known_texts()
            if len(corpus) > len(text_of_post):  # `update` skipped the posts that it had.
                keys = post_keys(corpus.posts)
                is_first = keys.is_first_distinct() | keys.is_null()
                if is_first.sum() == len(text_of_post):
                    corpus = Corpus(corpus.table.filter(is_first))
            known.require_same_posts(corpus.cleaned["key"], text_of_post)
        # BERTopic's users pass the bare texts again, and those in hand have authors and dates.
        if kept and corpus is not kept and corpus.posts["author"].is_null().all():
            return _with_columns_of(kept, corpus)
        return corpus

    def _count_words(self, corpus: Corpus) -> WordCounts:
        return corpus.word_counts(corpus.languages(self.language))

    def _by_group(self, corpus: Corpus, groups: pd.Series, global_tuning: bool) -> pd.DataFrame:
        topics, words = self._topics.of_post, self._count_words(corpus)
        return topics_by_group(topics, groups, corpus.texts.of_post, words, global_tuning)

    def _grouping(self, corpus: Corpus, by: Any) -> Grouping:
        return group_posts(corpus, by, lambda: self._communities_of(corpus))

    def _compare(self, corpus: Corpus, by: Any) -> GroupComparison:
        grouping, topics = self._grouping(corpus, by), topics_by_words(self, corpus)
        words = self._count_words(corpus)
        return compare_groups(corpus, grouping, topics, len(self._topics), words)

    def _voices(self, docs: Tweets | None) -> Voices:
        corpus = self._fitted_posts(docs)
        return Voices.of(corpus, self._topics.of_post, self._communities_of(corpus))

    def _communities_of(self, corpus: Corpus) -> pl.DataFrame:
        if corpus is self._fit.corpus and self._fit.communities is not None:
            return self._fit.communities
        return communities_of(corpus.posts, self.communities, self.random_state)


def _with_columns_of(kept: Corpus, given: Corpus) -> Corpus:
    """The same posts, with any other columns that were given, to group them by."""
    if not given.others.width:
        return kept
    corpus = copy(kept)
    corpus.others = given.others
    return corpus
