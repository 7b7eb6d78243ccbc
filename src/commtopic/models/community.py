"""CommunityTopic: BERTopic's pipeline on community-pooled embeddings."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from commtopic.arrays import Floats, Ints, group_sizes, grouping, look_up, rows_at, unit_rows
from commtopic.batches.memory import trim_heap
from commtopic.batches.running import running_on
from commtopic.batches.slicing import vector_batches
from commtopic.embedding.checkpoints import resumable
from commtopic.embedding.encoders import default_model
from commtopic.errors import CommtopicError, require_choice, require_count
from commtopic.models.base import TopicModel
from commtopic.models.digest import append_topics, digest, warn_of_repeats
from commtopic.models.embedder import Embedder
from commtopic.models.export import as_bertopic
from commtopic.models.found import Topics
from commtopic.models.placing import place_posts
from commtopic.models.settings import (
    check_settings,
    merge_sets,
    require_enough_texts,
    require_words,
)
from commtopic.pooling.communities import Partition, communities_of
from commtopic.posts.corpus import Corpus, as_corpus
from commtopic.posts.known import KnownTexts
from commtopic.posts.table import Tweets
from commtopic.posts.words import WordCounts, count_with
from commtopic.progress import log, reporting
from commtopic.topics.assignment import Centres, find_centres, topic_probabilities
from commtopic.topics.clustering import gather_clusters
from commtopic.topics.clusters import Clusters, find_clusters, min_size_in_sample
from commtopic.topics.ctfidf import c_tf_idf, describe
from commtopic.topics.hierarchy import theme_count, theme_table, topic_tree
from commtopic.topics.layout import lay_out
from commtopic.topics.merging import merge_by_words, merge_sets_of
from commtopic.topics.pooled import Pooled
from commtopic.topics.representatives import Quotes
from commtopic.topics.sampling import SAMPLE_SIZE, choose_sample
from commtopic.topics.updating import extend

_WORD_SETTINGS = ("top_n_words", "n_gram_range", "vectorizer_model", "language")


class CommunityTopic(TopicModel):
    """Find the topics of posts, with the retweet graph as context.

    >>> from commtopic.datasets import make_tweets
    >>> model = CommunityTopic(nr_topics=5).fit(make_tweets(1000))
    >>> len(model.get_representative_tweets(n=2))
    10

    Args:
        similarity_threshold_merging: Merge topics whose words (c-TF-IDF) have a cosine above
            this. None is off.
        nr_topics: Then merge down to this many topics, not counting -1.
        pooling: Where a post's context comes from: "community", "author", "hashtag",
            "conversation", "network", or "unpooled" for the text alone.
        communities: Your own `{handle: community}`, in place of the retweet graph's.
        language: A language's name or ISO code, a list of them, or "multilingual". It chooses
            the default encoder and the stop words. By default the corpus decides.
        embedding_model: A sentence-transformers model or its name, or any object with `encode`.
        device: "cpu", "cuda", "cuda:1", "mps" and so on. By default a GPU, where there is one.
        umap_model: Your own reducer. A copy is fitted on the distinct texts: `umap_model_`.
        hdbscan_model: Your own clusterer, likewise: `hdbscan_model_`.
        vectorizer_model: Your own word counter. A copy is fitted on the cleaned distinct texts.
        top_n_words: How many words describe a topic.
        n_gram_range: The shortest and the longest phrase that counts as a word.
        min_topic_size: The fewest distinct texts in a cluster. By default it suits the corpus.
        sample_size: With more distinct texts than this, topics are found on a sample of as many,
            and the other texts are assigned to them.
        ray_address: A Ray cluster for `fit` to run on, or "local" to start one.
        calculate_probabilities: Give each post's probability for every topic, not only its own.
        random_state: The seed. The same posts, in any order, give the same topics.
        verbose: Show the log and progress bars on standard error.
    """

    _SAVED = ("_clustering", "_context", "_groups", "_default_model", "_latest", "pool_embeddings_")
    _groups: Ints
    """Each cluster's group after the threshold and any merges by hand, before `nr_topics`."""

    def __init__(
        self,
        *,
        similarity_threshold_merging: float | None = 0.5,
        nr_topics: int | None = None,
        pooling: str = "community",
        communities: Partition | None = None,
        language: str | Sequence[str] | None = None,
        embedding_model: Any = None,
        device: str | None = None,
        umap_model: Any = None,
        hdbscan_model: Any = None,
        vectorizer_model: Any = None,
        top_n_words: int = 10,
        n_gram_range: tuple[int, int] = (1, 1),
        min_topic_size: int | None = None,
        sample_size: int = SAMPLE_SIZE,
        ray_address: str | None = None,
        calculate_probabilities: bool = False,
        random_state: int = 0,
        verbose: bool = False,
    ) -> None:
        self.similarity_threshold_merging = similarity_threshold_merging
        self.nr_topics = nr_topics
        self.pooling = pooling
        self.communities = communities
        self.language = language
        self.embedding_model = embedding_model
        self.device = device
        self.umap_model = umap_model
        self.hdbscan_model = hdbscan_model
        self.vectorizer_model = vectorizer_model
        self.top_n_words = top_n_words
        self.n_gram_range = n_gram_range
        self.min_topic_size = min_topic_size
        self.sample_size = sample_size
        self.ray_address = ray_address
        self.calculate_probabilities = calculate_probabilities
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, tweets: Tweets | Corpus, embeddings: Any = None) -> Self:
        """Find the topics of a file, a table or a list of posts.

        `embeddings`, one row for each post, take the place of the encoder's.
        """
        check_settings(self.get_params(deep=False))
        seed = self.random_state
        with reporting(self.verbose), running_on(self.ray_address), resumable():
            corpus = as_corpus(tweets)
            require_enough_texts(corpus)
            words = require_words(self._count_words(corpus))
            languages = corpus.languages(self.language)
            plain_words = corpus.word_counts(languages)
            communities = communities_of(corpus.posts, self.communities, seed)
            sample = choose_sample(corpus, communities, self.sample_size, seed)

            ours = embeddings is None and self.embedding_model is None
            default = default_model(self.language, languages) if ours else None
            embedder = Embedder(self.embedding_model, default, self.device)
            own = embedder.for_fit(corpus, embeddings, sample, plain_words)
            pooled = Pooled(corpus, own, sample, plain_words, self.pooling, communities)
            cores, centres = self._cluster(pooled.vectors(sample), corpus, sample)
            self._clustering, quotes = gather_clusters(
                corpus, pooled, sample, cores, centres, words
            )

            self.pool_embeddings_, self._context = pooled.pool_embeddings, pooled.context
            self._corpus, self._partition = corpus, communities
            self._default_model, self._latest = default, 0
            self._set_topics(self._describe(self._merge(), quotes))
            log.info(f"Found {len(self._topics):,} topics")
        return self

    def fit_transform(
        self, tweets: Tweets | Corpus, embeddings: Any = None
    ) -> tuple[list[int], Floats]:
        """`fit`, then return `topics_` and `probabilities_`."""
        self.fit(tweets, embeddings)
        return self.topics_, self.probabilities_

    def transform(
        self, tweets: Tweets | Corpus, embeddings: Any = None
    ) -> tuple[list[int], Floats]:
        """Each post's topic and probability. A text that `fit` saw keeps its topic."""
        topics, shares = self._place(tweets, embeddings, self.calculate_probabilities)
        return topics.tolist(), shares

    def get_topic_vectors(
        self, tweets: Tweets | Corpus, embeddings: Any = None, *, text_only: bool = False
    ) -> Floats:
        return self._place(tweets, embeddings, every_topic=True, text_only=text_only)[1]

    def update(self, tweets: Tweets | Corpus, embeddings: Any = None) -> pd.DataFrame:
        """Add new posts, and new topics for those that fit none. Old topics keep their numbers.

        Returns each topic's Trend against the batch before: new, rising, fading or steady.
        """
        earlier, corpus = self._topics, as_corpus(tweets)
        require_enough_texts(corpus, fewest=1)
        warn_of_repeats(self._corpus, corpus)
        with reporting(self.verbose):
            own = self._embedder.of_texts(corpus, embeddings)(np.arange(len(corpus.texts)))
            centred = own - self._context.mean
            vectors = self._context.place(corpus, corpus.texts.rows, centred, text_only=False)
            words = partial(self._count_words, corpus)
            settings = self.min_topic_size, self.device, self.random_state
            self._clustering, quotes = extend(
                self._clustering, corpus, centred, vectors, words, *settings
            )
        threshold, n_words = self.similarity_threshold_merging, self.top_n_words
        self._set_topics(append_topics(earlier, self._clustering, quotes, threshold, n_words))
        self._corpus, self._partition = self._corpus and self._corpus.joined(corpus), None
        appended = self._topics.of_cluster[len(self._groups) :] - len(earlier)
        self._groups = np.append(self._groups, self._groups.max() + 1 + appended)
        previous, self._latest = self._latest, len(earlier.cluster_of_post)
        return digest(self._topics, self._clustering, previous, self._latest, len(earlier))

    def merge_similar_topics(self, threshold: float | None) -> Self:
        """Start again from the clusters with another threshold, higher or lower."""
        self._change(similarity_threshold_merging=threshold)
        self._regroup(self._merge())
        return self

    def reduce_topics(self, docs: Any = None, nr_topics: int | None = 20) -> Self:
        """Have this many topics, fewer or more than now; None for all. `docs` is not needed."""
        self._change(nr_topics=docs if isinstance(docs, Integral) else nr_topics)
        self._regroup(self._clustering.reduce(self._groups, self.nr_topics))
        if self.nr_topics and len(self._topics) < self.nr_topics:
            log.warning(f"The threshold and your merges leave only {len(self._topics)} topics")
        return self

    def merge_topics(self, docs: Any = None, topics_to_merge: Any = None) -> Self:
        """Merge the topics in a list, or in each of several lists. `docs` is not needed."""
        found = self._topics
        sets = merge_sets(found, docs if topics_to_merge is None else topics_to_merge)
        self._groups = merge_sets_of(sets, len(found))[found.of_cluster]
        self._regroup(self._clustering.reduce(self._groups, None))
        return self

    def update_topics(self, docs: Tweets | None = None, **settings: Any) -> Self:
        """Describe the same topics with another `top_n_words`, `n_gram_range`, `vectorizer_model`
        or `language`."""
        for name in settings:
            require_choice("a setting of update_topics", name, _WORD_SETTINGS)
        if settings.keys() != {"top_n_words"}:
            corpus, found = self._fitted_posts(docs), self._clustering
            words = copy(self)._change(**settings)._count_words(corpus)
            words = words.summed(found.of_post[corpus.texts.rows], len(found.sums))
            self._clustering = replace(found, words=words)
        self._change(**settings)
        self._set_topics(replace(self._topics, words=describe(self._topic_words, self.top_n_words)))
        return self

    def get_most_relevant_documents(self, topic: int) -> Ints:
        """The row numbers of a topic's HDBSCAN exemplars, best first.

        A clusterer such as KMeans has no exemplars; those of the ten nearest its centre stand in.
        """
        found = self._topics
        rows = found.quotes.exemplar_rows(found.clusters(found.checked(topic)))
        nearest = found.representatives(topic, 10) if not len(rows) else []
        return np.append(rows, [quote["Row"] for quote in nearest]).astype(np.int64)

    def get_document_info(self, docs: Tweets | None = None) -> pd.DataFrame:
        info, shares = super().get_document_info(docs), self.probabilities_
        return info.assign(Probability=shares.max(axis=1) if shares.ndim == 2 else shares)

    def get_theme_info(self) -> pd.DataFrame:
        """At most 20 broader themes: Theme, Count, Name, Representation, and the Topics in each."""
        found = self._topics
        themes = np.zeros(len(found), dtype=np.int64)
        themes[found.of_cluster] = self._clustering.reduce(
            found.of_cluster, theme_count(len(found))
        )
        sizes = group_sizes(found.of_post, len(found))
        return theme_table(themes, sizes, self._topic_words)

    def hierarchical_topics(self, docs: Any = None) -> pd.DataFrame:
        """The tree of the topics, by Ward's method, in BERTopic's layout. `docs` is not needed."""
        merged, found = self._merged, self._clustering
        return topic_tree(merged @ found.sums, merged @ found.weights, self._topic_words)

    def find_topics(self, search_term: str, top_n: int = 5) -> tuple[list[int], list[float]]:
        """The topics nearest in meaning to a word or phrase, and their cosines to it."""
        require_count("top_n", top_n)
        if not isinstance(search_term, str) or not search_term.strip():
            raise CommtopicError(f"search_term is {search_term!r}; pass one word or phrase")
        (term,) = self._embedder.of_strings(pl.Series([search_term]))(np.arange(1))
        cosines = unit_rows(self.topic_embeddings_) @ term
        best = np.argsort(-cosines, kind="stable")[:top_n]
        return best.tolist(), cosines[best].tolist()

    def to_bertopic(self) -> Any:
        """A fitted `BERTopic` with the same topics and words."""
        return as_bertopic(
            self._topics,
            self._topic_words,
            self.c_tf_idf_,
            self.topic_embeddings_,
            embedding_model=self._embedder.source,
            top_n_words=self.top_n_words,
        )

    @property
    def probabilities_(self) -> Floats:
        """Each fitted post's probability for its topic; with `calculate_probabilities`, for all."""
        _, found = self._topics, self._clustering
        batches = ((found.vectors[b], found.of_text[b]) for b in vector_batches(len(found.of_text)))
        return rows_at(self._scored(batches, self.calculate_probabilities)[1], found.text_of_post)

    @property
    def context_weight_(self) -> float:
        """How far the data let the model rely on context, from 0 (the text alone) to 1."""
        return self._context.weight

    @property
    def c_tf_idf_(self) -> sparse.csr_array:
        """Topics × words. There is no row for -1."""
        return c_tf_idf(self._topic_words.counts)

    @property
    def topic_embeddings_(self) -> Floats:
        """The mean of each topic's own embeddings, with no context. There is no row for -1."""
        merged, found = self._merged, self._clustering
        return self._context.mean + (merged @ found.subjects) / (merged @ found.weights)[:, None]

    @property
    def _texts_seen(self) -> tuple[KnownTexts, Ints]:
        return self._clustering.known, self._clustering.text_of_post

    @property
    def _merged(self) -> sparse.csr_array:
        return grouping(self._topics.of_cluster, len(self._topics))

    @property
    def _topic_words(self) -> WordCounts:
        found = self._topics
        return self._clustering.words.summed(found.of_cluster, len(found))

    @property
    def _embedder(self) -> Embedder:
        dimensions = len(self._context.mean)
        return Embedder(self.embedding_model, self._default_model, self.device, dimensions)

    def _change(self, **settings: Any) -> Self:
        """Set a fitted model's settings, unless one of them is wrong."""
        _ = self._topics
        check_settings(self.get_params(deep=False) | settings)
        return self.set_params(**settings)

    def _count_words(self, corpus: Corpus) -> WordCounts:
        if self.vectorizer_model is not None:
            return count_with(self.vectorizer_model, corpus.texts.clean)
        return corpus.word_counts(corpus.languages(self.language), self.n_gram_range)

    def _cluster(self, vectors: Floats, corpus: Corpus, sample: Ints) -> tuple[Clusters, Centres]:
        seed = self.random_state
        trim_heap()
        layout, self.umap_model_ = lay_out(vectors, self.umap_model, self.device, seed)
        min_size = min_size_in_sample(self.min_topic_size, len(corpus.texts), len(sample))
        cores, self.hdbscan_model_ = find_clusters(layout, min_size, self.hdbscan_model, seed)
        return cores, find_centres(vectors, cores.of_text, corpus.texts.copies[sample])

    def _merge(self) -> Ints:
        found = self._clustering
        self._groups = merge_by_words(found.words.counts, self.similarity_threshold_merging)
        return found.reduce(self._groups, self.nr_topics)

    def _describe(self, of_cluster: Ints, quotes: Quotes) -> Topics:
        found = self._clustering
        words = describe(found.words.summed(of_cluster, of_cluster.max() + 1), self.top_n_words)
        return Topics(found.of_post, of_cluster, words, quotes)

    def _regroup(self, of_cluster: Ints) -> None:
        earlier = self._topics
        self._set_topics(earlier.succeeded_by(self._describe(of_cluster, earlier.quotes)))

    def _place(
        self, tweets: Tweets | Corpus, embeddings: Any, every_topic: bool, text_only: bool = False
    ) -> tuple[Ints, Floats]:
        _, corpus = self._topics, as_corpus(tweets)
        with reporting(self.verbose):
            batches = place_posts(
                corpus, embeddings, self._embedder, self._context, self._clustering, text_only
            )
            return self._scored(batches, every_topic)

    def _scored(
        self, batches: Iterable[tuple[Floats, Ints]], every_topic: bool
    ) -> tuple[Ints, Floats]:
        """The topics and the probabilities of batches of vectors, each with its cluster."""
        centroids, topics, shares = self._merged @ self._clustering.sums, [], []
        for vectors, clusters in batches:
            topics.append(look_up(self._topics.of_cluster, clusters))
            of_all = topic_probabilities(vectors, centroids, topics[-1])
            shares.append(of_all if every_topic else of_all.max(axis=1))
        return np.concatenate(topics), np.concatenate(shares)
