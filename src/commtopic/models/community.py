"""CommunityTopic: BERTopic's pipeline on community-pooled embeddings."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from commtopic.arrays import Floats, Ints, grouping, look_up, rows_at, unit_rows
from commtopic.embedding.embed import checked_embeddings, embed
from commtopic.embedding.encoders import ENGLISH_MODEL, MULTILINGUAL_MODEL, Encoder, choose_encoder
from commtopic.errors import CommtopicError
from commtopic.models.base import TopicModel, Topics
from commtopic.models.settings import check_merging, check_settings, require_enough_texts
from commtopic.pooling.communities import Partition
from commtopic.posts.corpus import Corpus, as_corpus
from commtopic.posts.language import is_english
from commtopic.posts.table import Tweets
from commtopic.posts.words import count_with
from commtopic.progress import log, reporting
from commtopic.topics.assignment import topic_probabilities
from commtopic.topics.clustering import Clustering, gather_clusters
from commtopic.topics.clusters import default_min_size, find_clusters
from commtopic.topics.context import pool_embeddings
from commtopic.topics.ctfidf import c_tf_idf, top_words
from commtopic.topics.layout import lay_out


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
        calculate_probabilities: Give each post's probability for every topic, not only its own.
        random_state: The seed. The same posts, in any order, give the same topics.
        verbose: Show the log and progress bars on standard error.
    """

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
        self.calculate_probabilities = calculate_probabilities
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, tweets: Tweets | Corpus, embeddings: Any = None) -> Self:
        """Find the topics of a file, a table or a list of posts.

        `embeddings`, one row for each post, take the place of the encoder's.
        """
        check_settings(self.get_params(deep=False))
        seed = self.random_state
        with reporting(self.verbose):
            corpus = as_corpus(tweets)
            require_enough_texts(corpus)
            languages = corpus.languages(self.language)
            english = is_english(languages) and self.language != "multilingual"
            self._default_model = ENGLISH_MODEL if english else MULTILINGUAL_MODEL
            self._encoder: Encoder | None = None
            self._given_embeddings = embeddings is not None
            if embeddings is None:
                own = embed(corpus.texts.clean, self._loaded_encoder())
            else:
                given = checked_embeddings(embeddings, len(corpus))
                own = unit_rows(grouping(corpus.texts.of_post, len(corpus.texts)) @ given)
            if self.vectorizer_model is None:
                words = corpus.word_counts(languages, self.n_gram_range)
            else:
                words = count_with(self.vectorizer_model, corpus.texts.clean)
            pooled = pool_embeddings(corpus, own, self.pooling, self.communities, seed)
            layout, self.umap_model_ = lay_out(pooled.vectors, self.umap_model, seed)
            min_size = self.min_topic_size or default_min_size(len(layout))
            cores, self.hdbscan_model_ = find_clusters(layout, min_size, self.hdbscan_model, seed)
            self._clustering: Clustering = gather_clusters(corpus, pooled.vectors, cores, words)
            self._corpus, self._context = corpus, pooled.context
            self.pool_embeddings_ = pooled.pool_embeddings
            self._merge()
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
        vectors, topics, of_post = self._place(as_corpus(tweets), embeddings, text_only=False)
        probabilities = self._probabilities(vectors, topics, self.calculate_probabilities)
        return look_up(topics, of_post).tolist(), rows_at(probabilities, of_post)

    def get_topic_vectors(
        self, tweets: Tweets | Corpus, embeddings: Any = None, *, text_only: bool = False
    ) -> Floats:
        vectors, topics, of_post = self._place(as_corpus(tweets), embeddings, text_only)
        return rows_at(self._probabilities(vectors, topics, every_topic=True), of_post)

    @property
    def probabilities_(self) -> Floats:
        """Each fitted post's probability for its topic; with `calculate_probabilities`, for all."""
        topics = look_up(self._topics.of_cluster, self._clustering.of_text)
        shares = self._probabilities(self._clustering.vectors, topics, self.calculate_probabilities)
        return rows_at(shares, self._clustering.text_of_post)

    def merge_similar_topics(self, threshold: float | None) -> Self:
        """Start again from the clusters with another threshold, higher or lower."""
        _ = self._topics
        check_merging(threshold, self.nr_topics)
        self.similarity_threshold_merging = threshold
        self._merge()
        return self

    def get_most_relevant_documents(self, topic: int) -> Ints:
        """The row numbers of a topic's HDBSCAN exemplars, best first."""
        return self._topics.quotes.exemplar_rows(self._topics.clusters(self._checked(topic)))

    def get_document_info(self, tweets: Tweets | None = None) -> pd.DataFrame:
        info = super().get_document_info(tweets)
        shares = self.probabilities_
        return info.assign(Probability=shares.max(axis=1) if shares.ndim == 2 else shares)

    def _merge(self) -> None:
        found = self._clustering
        of_cluster = found.merge(self.similarity_threshold_merging, self.nr_topics)
        merged = grouping(of_cluster, of_cluster.max() + 1)
        self.c_tf_idf_ = c_tf_idf(merged @ found.counts)
        self.topic_embeddings_ = unit_rows(merged @ found.sums)
        words = top_words(self.c_tf_idf_, found.words, self.top_n_words)
        self._set_topics(Topics(found.of_post, of_cluster, words, found.quotes))

    def _loaded_encoder(self) -> Encoder:
        if self._encoder is None:
            ours = self.embedding_model is None
            model = self._default_model if ours else self.embedding_model
            self._encoder = choose_encoder(model, self.device, ours=ours)
        return self._encoder

    def _place(self, corpus: Corpus, embeddings: Any, text_only: bool) -> tuple[Floats, Ints, Ints]:
        """The readable posts' pooled vectors and topics, and each post's place among them."""
        of_cluster = self._topics.of_cluster
        readable = (corpus.cleaned["key"] != "").to_numpy()
        rows = np.flatnonzero(readable)
        if embeddings is not None:
            own = unit_rows(checked_embeddings(embeddings, len(corpus))[rows])
        elif self._given_embeddings and self.embedding_model is None:
            raise CommtopicError("this model was fitted on your embeddings; pass these posts' too")
        elif len(rows):
            with reporting(self.verbose):
                own = embed(corpus.cleaned["clean"].gather(rows).to_list(), self._loaded_encoder())
        else:
            own = np.zeros((0, len(self._context.mean)), dtype=np.float32)
        vectors = self._context.place(corpus, own, rows, text_only)
        keys = None if text_only else corpus.cleaned["key"].gather(rows)
        topics = look_up(of_cluster, self._clustering.assign(vectors, keys))
        return vectors, topics, np.where(readable, readable.cumsum() - 1, -1)

    def _probabilities(self, vectors: Floats, topics: Ints, every_topic: bool) -> Floats:
        shares = topic_probabilities(vectors, self.topic_embeddings_, topics)
        return shares if every_topic else shares.max(axis=1)
