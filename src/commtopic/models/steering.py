"""`CommunityTopic`'s methods that change the topics of a fitted model."""

from abc import abstractmethod
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl

from commtopic.arrays import Floats
from commtopic.cluster.refinement import FittedTexts
from commtopic.embedding.embedder import Embedder
from commtopic.errors import require_choice, require_count, require_one_each
from commtopic.execution.memory import bounded_memory
from commtopic.io.table import Tweets
from commtopic.models.base import TopicModel
from commtopic.models.representation import represented
from commtopic.models.settings import (
    check_settings,
    listed_topics,
    merge_sets,
)
from commtopic.progress import log, reporting
from commtopic.text.corpus import Corpus
from commtopic.text.words import WordCounts, count_with
from commtopic.topics.codebook import as_codebook
from commtopic.topics.codes import Codes
from commtopic.topics.ctfidf import describe
from commtopic.topics.editing import Editor
from commtopic.topics.fitted import (
    CommunityFit,
)
from commtopic.topics.learning import assign_rows, learn, nearest_topics
from commtopic.topics.matching import apply_codebook
from commtopic.topics.merging import Groups
from commtopic.topics.sampling import accuracy_table, draw_sample
from commtopic.topics.search import post_table

WORD_SETTINGS = (
    "top_n_words",
    "n_gram_range",
    "vectorizer_model",
    "language",
    "representation_model",
)


class Steering(TopicModel[CommunityFit]):
    """None of these refits, and a topic that you have edited or named stays as it is."""

    # The settings that they read.
    similarity_threshold_merging: float | None
    nr_topics: int | None
    embedding_model: Any
    device: str | None
    vectorizer_model: Any
    representation_model: Any
    top_n_words: int
    n_gram_range: tuple[int, int]
    verbose: bool

    @abstractmethod
    def to_bertopic(self) -> Any:
        """What a `representation_model` is shown."""

    def merge_similar_topics(self, threshold: float | None) -> Self:
        """Group the clusters again with another `threshold`, and return the model."""
        editor = self._editor
        self._change(similarity_threshold_merging=threshold)
        # Edits since `nr_topics` acted have changed the number, and are not to be undone.
        n_topics = self.nr_topics and (
            len(self._topics) if editor.groups.is_fixed.any() else self.nr_topics
        )
        if n_topics:
            log.warning(
                "nr_topics still sets the number; lift it with reduce_topics(nr_topics=None)"
            )
        return self._adopt(editor.regrouped(self._threshold_groups, n_topics))

    def reduce_topics(self, docs: Any = None, nr_topics: int | None = 20) -> Self:
        """Have `nr_topics` topics, fewer or more than now, and return the model.

        None gives those that the threshold leaves. `docs` is not needed.
        """
        editor = self._editor
        self._change(nr_topics=docs if isinstance(docs, Integral) else nr_topics)
        return self._adopt(editor.regrouped(self._fit.groups, self.nr_topics))

    def merge_topics(self, docs: Any = None, topics_to_merge: Any = None) -> Self:
        """Merge `topics_to_merge`, a list or several lists, and return the model.

        `docs` is not needed.
        """
        sets = merge_sets(self._topics, docs if topics_to_merge is None else topics_to_merge)
        return self._adopt(self._editor.merged(sets))

    @bounded_memory()
    def split_topic(
        self, topic: int, nr_topics: int | None = None, docs: Tweets | None = None
    ) -> Self:
        """Split `topic` into as many parts as it has, or into `nr_topics`, and return the model.

        The largest part keeps the number, and the others follow the last topic. A loaded model
        needs its `docs` only to split finer than its subclusters.
        """
        editor, [topic] = self._editor, listed_topics(self._topics, [topic], "topic")
        if nr_topics is not None:
            require_count("nr_topics", nr_topics, least=2)
        has_texts = docs is not None or self._fit.corpus is not None
        texts = self._texts(docs) if has_texts or editor.needs_texts(topic, nr_topics) else None
        groups, seed = self._threshold_groups, self.random_state
        return self._adopt(editor.split(topic, nr_topics, groups, texts, seed))

    def delete_topics(self, topics_to_delete: Iterable[int]) -> Self:
        """Put the posts of `topics_to_delete`, and new ones like them, in -1. Return the model.

        The later topics' numbers close up.
        """
        topics = listed_topics(self._topics, topics_to_delete, "topics_to_delete")
        return self._adopt(self._editor.deleted(topics))

    @bounded_memory()
    def update_topics(
        self, docs: Tweets | None = None, topics: Any = None, **settings: Any
    ) -> Self:
        """Give `docs` your own topics, or describe the same ones with other words.

        Args:
            topics: A topic for each post. A number past the last makes a new topic, and one that
                is left empty goes. A changed post takes the copies of its text along.
            settings: Any of `top_n_words`, `n_gram_range`, `vectorizer_model`, `language` and
                `representation_model`.
        """
        for name in settings:
            require_choice("a setting of update_topics", name, WORD_SETTINGS)
        changed, fit = copy(self)._change(**settings), self._fit
        if topics is not None:
            fit = assign_rows(self._editor, self._texts(docs), topics)
        if settings or topics is None:
            if not settings or settings.keys() - {"top_n_words", "representation_model"}:
                words, clustering = changed._texts(docs).custom_words, fit.clustering
                fit = replace(fit, clustering=clustering.described_by(words, clustering.of_text))
            described = describe(fit.topic_words, changed.top_n_words)
            fit = replace(fit, topics=replace(fit.topics, words=described))
        fit = changed._adopt(fit, anew=bool(settings)).fitted_
        self.set_params(**settings).fitted_ = fit
        return self

    def reduce_outliers(
        self, documents: Any = None, topics: Any = None, **options: Any
    ) -> list[int]:
        """`topics`, by default `topics_`, with each -1 replaced by the post's nearest topic.

        Pass the result to `update_topics`. Posts with no text, and those that you put in -1, stay
        there. `documents` is not needed. Of BERTopic's `options`, `threshold` is the least cosine
        to the topic, and the others have no effect.
        """
        of_post = self._topics.of_post if topics is None else topics
        require_one_each("topics", of_post, len(self._topics.subcluster_of_post), "post")
        return nearest_topics(self._fit, np.array(of_post), options.get("threshold", 0)).tolist()

    @bounded_memory()
    def apply_codebook(self, codebook: Any, docs: Tweets | None = None) -> Self:
        """Make a topic of `docs` for each entry of `codebook`, as `zeroshot_topic_list` does.

        Posts that you have coded or deleted stay where they are. Returns the model.
        """
        with reporting(self.verbose):
            entries, texts = as_codebook(codebook), self._texts(docs)
            return self._adopt(apply_codebook(self._editor, texts, entries, self._embed))

    @bounded_memory()
    def get_coding_sample(
        self, n: int = 200, docs: Tweets | None = None, *, random_state: int | None = None
    ) -> pd.DataFrame:
        """Row, Text, Topic and Label of `n` of `docs`, for you to code.

        No two have the same text, and none has been learnt from. Small topics get more than their
        share, which `get_coding_accuracy` allows for. Another `random_state` draws other posts.
        """
        require_count("n", n)
        seed = self.random_state if random_state is None else random_state
        require_count("random_state", seed, least=0)
        fit, texts = self._fit, self._texts(docs)
        return post_table(fit, texts.corpus, texts.rows[draw_sample(fit, n, seed)])

    def get_coding_accuracy(self, codes: Any) -> pd.DataFrame:
        """How well the topics agree with your `codes` for a sample, which are as for `learn`.

        Returns:
            Label, Coded (the number of posts), and Precision and Recall, each with the `_low` and
            `_high` end of a 95% interval. In the first row, "all", both are the accuracy. Posts
            that the model has learnt from are not scored.
        """
        return accuracy_table(self._fit, Codes.of(codes, self._fit))

    @bounded_memory()
    def learn(self, codes: Any, docs: Tweets | None = None) -> Self:
        """Give some of `docs` your labels, and let posts like them follow. Return the model.

        Args:
            codes: `{row: label}`, or a sample's table or file with a column `code`. A label may
                also be a topic's number, or "none" for none of the topics that you have named.
        """
        with reporting(self.verbose):
            return self._adopt(learn(self._editor, self._texts(docs), Codes.of(codes, self._fit)))

    @property
    def _editor(self) -> Editor:
        return Editor(self._fit, self.top_n_words)

    @property
    def _threshold_groups(self) -> Groups:
        subclusters = self._fit.clustering.subclusters
        return Groups.by_threshold(subclusters, self.similarity_threshold_merging)

    def _texts(self, docs: Tweets | None) -> FittedTexts:
        corpus = self._fitted_posts(docs)
        words, custom_words = super()._count_words, self._count_words
        return FittedTexts(corpus, self._fit.clustering.text_of_post, words, custom_words)

    def _embed(self, phrases: list[str]) -> Floats:
        return self._embedder.of_strings(pl.Series(phrases))(np.arange(len(phrases)))

    @property
    def _embedder(self) -> Embedder:
        fit = self._fit
        return Embedder(
            self.embedding_model,
            fit.default_encoder,
            self.device,
            n_texts=len(fit.clustering.of_text),
            dimensions=len(fit.clustering.mean),
            fingerprint=fit.encoder_fingerprint,
            estimator=fit.estimator,
        )

    def _adopt(self, fit: CommunityFit, anew: bool = False) -> Self:
        """Take on these topics. A `representation_model` sees those that are described anew."""
        if self.representation_model is not None:
            earlier, later = [] if anew else self._topics.words, copy(self)
            changed = [t for t, words in enumerate(fit.topics.words) if words not in earlier]
            later.fitted_ = fit
            topics = represented(
                fit.topics, later.to_bertopic(), self.representation_model, changed
            )
            fit = replace(fit, topics=topics)
        self.fitted_ = fit
        return self

    def _change(self, **settings: Any) -> Self:
        """Set these settings, unless one of them is wrong."""
        check_settings(self.get_params(deep=False) | settings)
        return self.set_params(**settings)

    def _count_words(self, corpus: Corpus) -> WordCounts:
        if self.vectorizer_model is not None:
            return count_with(self.vectorizer_model, corpus.texts.clean)
        return corpus.word_counts(corpus.languages(self.language), self.n_gram_range)
