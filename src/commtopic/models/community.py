"""CommunityTopic: BERTopic's pipeline on community-pooled embeddings."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from numbers import Integral
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
import polars as pl
from pandas.api.types import is_float, is_list_like, is_scalar
from scipy import sparse

from commtopic.arrays import (
    Bools,
    Floats,
    Ints,
    group_sizes,
    grouping,
    look_up,
    numbered,
    rows_at,
    unit_rows,
    vector_batches,
)
from commtopic.cluster.assignment import topic_probabilities
from commtopic.cluster.clustering import Clustering, assign_texts
from commtopic.cluster.density import Clusters, find_clusters, min_size_in_sample
from commtopic.cluster.features import (
    CentredEmbeddings,
    centre,
    smooth_over_neighbours,
    smooth_over_words,
)
from commtopic.cluster.reduction import knn_graph, reduce_dimensions
from commtopic.cluster.sample import SAMPLE_SIZE, choose_sample, has_structure
from commtopic.cluster.subclusters import assign_noise, split_clusters
from commtopic.cluster.update import extend
from commtopic.context.crowds import Crowds, Cues, pooled_crowds
from commtopic.context.neighbourhoods import self_reply_threads
from commtopic.context.prior import crowd_lifts, log_prior
from commtopic.embedding.cache import resumable
from commtopic.embedding.embed import checked_embeddings
from commtopic.embedding.embedder import Embedder
from commtopic.embedding.encoders import default_model
from commtopic.errors import CommtopicError, require_choice, require_count
from commtopic.execution.connect import open_executor
from commtopic.execution.memory import trim_heap
from commtopic.io.table import Tweets
from commtopic.models.base import TopicModel
from commtopic.models.export import as_bertopic
from commtopic.models.settings import (
    check_settings,
    merge_sets,
    require_enough_texts,
    require_words,
)
from commtopic.pooling.communities import Partition, communities_of
from commtopic.pooling.schemes import pool_means, pool_posts
from commtopic.progress import log, reporting, stage
from commtopic.text.corpus import Corpus, as_corpus
from commtopic.text.distinct import KnownTexts
from commtopic.text.words import WordCounts, count_with
from commtopic.topics.ctfidf import c_tf_idf, describe
from commtopic.topics.hierarchy import theme_count, theme_table, topic_tree
from commtopic.topics.merging import Groups, group_to_count, largest_first, merge_sets_of
from commtopic.topics.representatives import Quotes
from commtopic.topics.table import Topics
from commtopic.topics.update import append_topics, digest, is_known_post, post_hashes
from commtopic.vectors import group_means

_WORD_SETTINGS = ("top_n_words", "n_gram_range", "vectorizer_model", "language")


class _Missing:
    """Unlike `__getattr__`, this also answers on the class, where `merge_models` is called."""

    def __init__(self, remedy: str = "call it on model.to_bertopic()") -> None:
        self._remedy = remedy

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> NoReturn:
        raise AttributeError(f"{owner.__name__} has no {self._name}; {self._remedy}")


class BERTopicOnly:
    approximate_distribution = _Missing()
    delete_topics = _Missing()
    generate_topic_labels = _Missing()
    get_topic_tree = _Missing()
    push_to_hf_hub = _Missing()
    reduce_outliers = _Missing()
    visualize_approximate_distribution = _Missing()
    visualize_distribution = _Missing()
    visualize_document_datamap = _Missing()
    visualize_hierarchical_documents = _Missing()
    visualize_term_rank = _Missing()
    visualize_topics_per_class = _Missing()
    merge_models = _Missing("give BERTopic.merge_models each model's to_bertopic()")
    partial_fit = _Missing("add posts with update; to_bertopic() cannot learn online either")


def _are_labels(values: Any) -> bool:
    """One class for each post. Fractions are no classes, but a vector given by mistake."""
    if not is_list_like(values) or getattr(values, "ndim", 1) != 1:
        return False
    return all(is_scalar(v) and not (is_float(v) and v % 1 > 0) for v in values)


class CommunityTopic(TopicModel, BERTopicOnly):
    """Find the topics of posts, with the retweet graph as context.

    >>> from commtopic.datasets import make_tweets
    >>> model = CommunityTopic(nr_topics=5).fit(make_tweets(1000))
    >>> len(model.get_representative_tweets(n=2))
    10

    Args:
        similarity_threshold_merging: Merge clusters whose words (c-TF-IDF) all have a cosine
            above this with each other. None is off.
        nr_topics: Then merge or split to this many topics, not counting -1.
        pooling: Where a post's context comes from: "community", "author", "hashtag",
            "conversation", "network", or "unpooled" for the text alone.
        communities: Your own `{handle: community}`, in place of the retweet graph's.
        language: A language's name or ISO code, a list of them, or "multilingual". It chooses
            the default encoder and the stop words. By default the corpus decides.
        embedding_model: A sentence-transformers model or its name, or any object with `encode`.
        device: "cpu", "cuda", "cuda:1", "mps" and so on. By default a CUDA GPU, if one works.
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

    _SAVED = (
        "_clustering",
        "_groups",
        "_context_weight",
        "_default_model",
        "_fingerprint",
        "_latest",
        "_pool_means",
        "_post_hashes",
    )
    uses_embeddings = True
    _groups: Groups
    _post_hashes: Ints | None
    """None in a model from before format 3."""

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

    def check_settings(self) -> None:
        check_settings(self.get_params(deep=False))

    def fit(self, tweets: Tweets | Corpus, embeddings: Any = None, y: Any = None) -> Self:
        """Find the topics of a file, a table or a list of posts.

        `embeddings`, one row for each post, take the place of the encoder's. Labels are ignored,
        whether as `y` or in second place, where scikit-learn passes them.
        """
        embeddings = None if _are_labels(embeddings) else embeddings
        check_settings(self.get_params(deep=False))
        seed, scheme = self.random_state, self.pooling
        with reporting(self.verbose), open_executor(self.ray_address) as executor, resumable():
            corpus = as_corpus(tweets, executor)
            require_enough_texts(corpus)
            custom_words = require_words(self._count_words(corpus))
            languages = corpus.languages(self.language)
            words = corpus.word_counts(languages)
            communities = communities_of(corpus.posts, self.communities, seed)
            given = communities if scheme == "community" else None
            pools = pool_posts(corpus.posts, scheme, seed=seed, communities=given)
            sample = choose_sample(corpus, communities, self.sample_size, seed)

            ours = embeddings is None and self.embedding_model is None
            default = default_model(self.language, languages) if ours else None
            embedder = Embedder(self.embedding_model, default, self.device, executor=executor)
            fingerprint = embedder.take_fingerprint(embeddings)
            embedded = embedder.for_fit(corpus, embeddings, sample, words)
            no_threads = sparse.csr_array((0, len(corpus.texts)), dtype=np.float32)
            threads = self_reply_threads(corpus) if scheme == "community" else no_threads
            centred = centre(embedded, sample, threads)
            crowds = pooled_crowds(
                corpus, scheme, pools, communities, centred, sample, words.counts, seed
            )
            cues = Cues.of(corpus, crowds.memberships, scheme)
            found = self._cluster(centred, words, crowds, sample)
            clustering, quotes = assign_texts(
                corpus, centred, words, crowds, cues, sample, *found, executor
            )
            if custom_words is not words:
                described = custom_words.summed(clustering.of_text, len(clustering.subclusters))
                clustering = replace(clustering, custom_words=described)

            self._clustering, self._post_hashes = clustering, post_hashes(corpus.posts)
            self._pool_means = pool_means(corpus, scheme, pools, communities, sample, embedded)
            self._context_weight = round(crowds.coverage(sample), 3)
            self._corpus, self._partition = corpus, communities
            self._default_model, self._fingerprint, self._latest = default, fingerprint, 0
            self._set_topics(self._describe(self._merge(), quotes))
            log.info(f"Found {len(self._topics):,} topics")
        return self

    def fit_transform(
        self, tweets: Tweets | Corpus, embeddings: Any = None, y: Any = None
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

        Posts that the model already has are skipped.
        Returns each topic's Trend against the batch before: new, rising, fading or steady.
        """
        earlier, corpus = self._topics, as_corpus(tweets)
        require_enough_texts(corpus, fewest=1)
        n_posts, is_new = len(earlier.subcluster_of_post), self._is_new_post(corpus)
        if not is_new.any():
            return digest(earlier, self._clustering, self._latest, n_posts, len(earlier))
        if not is_new.all():
            if embeddings is not None:
                embeddings = checked_embeddings(embeddings, len(corpus))[is_new]
            corpus = Corpus(corpus.posts.filter(is_new))
        with reporting(self.verbose):
            self._clustering, quotes = self._extended(corpus, embeddings)
        threshold, n_words = self.similarity_threshold_merging, self.top_n_words
        self._set_topics(append_topics(earlier, self._clustering, quotes, threshold, n_words))
        self._corpus, self._partition = self._corpus and self._corpus.joined(corpus), None
        hashes = post_hashes(corpus.posts)
        if self._post_hashes is not None:
            hashes = np.sort(np.append(self._post_hashes, hashes))
        self._post_hashes = hashes
        appended = self._topics.of_subcluster[len(earlier.of_subcluster) :] - len(earlier)
        self._groups = self._groups.appended(appended)
        previous, self._latest = self._latest, n_posts
        return digest(self._topics, self._clustering, previous, self._latest, len(earlier))

    def merge_similar_topics(self, threshold: float | None) -> Self:
        """Start again from the clusters with another threshold, higher or lower."""
        self._change(similarity_threshold_merging=threshold)
        self._regroup(self._merge())
        return self

    def reduce_topics(self, docs: Any = None, nr_topics: int | None = 20) -> Self:
        """Have this many topics, fewer or more than now. `docs` is not needed.

        None gives those that the threshold leaves. A topic that you merged stays whole.
        """
        self._change(nr_topics=docs if isinstance(docs, Integral) else nr_topics)
        self._regroup(self._to_count())
        return self

    def merge_topics(self, docs: Any = None, topics_to_merge: Any = None) -> Self:
        """Merge the topics in a list, or in each of several lists. `docs` is not needed."""
        topics = self._topics
        sets = merge_sets(topics, docs if topics_to_merge is None else topics_to_merge)
        of_topic = merge_sets_of(sets, len(topics))
        merged = of_topic[topics.of_subcluster]
        self._groups = self._groups.with_fixed(merged, np.bincount(of_topic)[merged] > 1)
        self._regroup(merged)
        return self

    def update_topics(self, docs: Tweets | None = None, **settings: Any) -> Self:
        """Describe the same topics with another `top_n_words`, `n_gram_range`, `vectorizer_model`
        or `language`."""
        for name in settings:
            require_choice("a setting of update_topics", name, _WORD_SETTINGS)
        if settings.keys() != {"top_n_words"}:
            corpus, found = self._fitted_posts(docs), self._clustering
            words = copy(self)._change(**settings)._count_words(corpus)
            words = words.summed(found.of_post[corpus.texts.rows], len(found.subclusters))
            self._clustering = replace(found, custom_words=words)
        self._change(**settings)
        self._set_topics(replace(self._topics, words=describe(self._topic_words, self.top_n_words)))
        return self

    def get_most_relevant_documents(self, topic: int) -> Ints:
        """The row numbers of a topic's HDBSCAN exemplars, best first.

        A clusterer such as KMeans has no exemplars; those of the ten nearest its centre stand in.
        """
        found = self._topics
        rows = found.quotes.exemplar_rows(found.subclusters(found.checked(topic)))
        nearest = found.representatives(topic, 10) if not len(rows) else []
        return np.append(rows, [quote["Row"] for quote in nearest]).astype(np.int64)

    def get_document_info(self, docs: Tweets | None = None) -> pd.DataFrame:
        info, shares = super().get_document_info(docs), self.probabilities_
        return info.assign(Probability=shares.max(axis=1) if shares.ndim == 2 else shares)

    def get_theme_info(self) -> pd.DataFrame:
        """At most 20 broader themes: Theme, Count, Name, Representation, and the Topics in each."""
        found = self._topics
        whole = Groups(found.of_subcluster, np.ones(len(found.of_subcluster), dtype=bool))
        clustering, themes = self._clustering, np.zeros(len(found), dtype=np.int64)
        of_subcluster = group_to_count(
            clustering.subclusters, clustering.crowd_centres, whole, theme_count(len(found))
        )
        themes[found.of_subcluster] = largest_first(of_subcluster, clustering.sizes)
        sizes = group_sizes(found.of_post, len(found))
        return theme_table(themes, sizes, self._topic_words)

    def hierarchical_topics(self, docs: Any = None) -> pd.DataFrame:
        """The tree of the topics, by Ward's method, in BERTopic's layout. `docs` is not needed."""
        topics, subclusters = self._topics.of_subcluster, self._clustering.subclusters
        points = group_means(topics, subclusters.smoothed, subclusters.weights)
        return topic_tree(points, self._merged @ subclusters.weights, self._topic_words)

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
            embedding_model=self._embedder.for_bertopic(),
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
        """The share of the texts whose context passed the test; 0 is the text alone."""
        _ = self._topics
        return self._context_weight

    @property
    def pool_embeddings_(self) -> pd.DataFrame:
        """The mean embedding of each pool of several texts, indexed by the pool's id."""
        _ = self._topics
        return self._pool_means.to_pandas()

    @property
    def c_tf_idf_(self) -> sparse.csr_array:
        """Topics × words. There is no row for -1."""
        return c_tf_idf(self._topic_words.counts)

    @property
    def topic_embeddings_(self) -> Floats:
        """The mean of each topic's own embeddings, with no context. There is no row for -1."""
        merged, parts = self._merged, self._clustering.subclusters
        return self._clustering.mean + (merged @ parts.sums) / (merged @ parts.weights)[:, None]

    @property
    def _texts_seen(self) -> tuple[KnownTexts, Ints]:
        return self._clustering.known, self._clustering.text_of_post

    @property
    def _merged(self) -> sparse.csr_array:
        return grouping(self._topics.of_subcluster, len(self._topics))

    @property
    def _topic_words(self) -> WordCounts:
        found = self._topics
        return self._clustering.words.summed(found.of_subcluster, len(found))

    @property
    def _embedder(self) -> Embedder:
        dimensions = len(self._clustering.mean)
        return Embedder(
            self.embedding_model, self._default_model, self.device, dimensions, self._fingerprint
        )

    def _change(self, **settings: Any) -> Self:
        """Set a fitted model's settings, unless one of them is wrong."""
        _ = self._topics
        check_settings(self.get_params(deep=False) | settings)
        return self.set_params(**settings)

    def _count_words(self, corpus: Corpus) -> WordCounts:
        if self.vectorizer_model is not None:
            return count_with(self.vectorizer_model, corpus.texts.clean)
        return corpus.word_counts(corpus.languages(self.language), self.n_gram_range)

    def _cluster(
        self, embeddings: CentredEmbeddings, words: WordCounts, crowds: Crowds, sample: Ints
    ) -> tuple[Clusters, Ints, Floats]:
        """The sample's clusters, its subclusters, and its smoothed vectors."""
        seed, counts = self.random_state, words.counts[sample]
        if not has_structure(counts, seed):
            log.warning(
                "Found no real structure: these posts share no more words than by chance, so their "
                "topics may mean nothing; add posts, or check that the right column is the text"
            )
        trim_heap()
        vectors = smooth_over_words(embeddings.with_threads(sample, embeddings(sample)), counts)
        graph = knn_graph(vectors, self.device)
        points, self.umap_model_ = reduce_dimensions(
            vectors, graph, self.umap_model, self.device, seed
        )
        min_size = min_size_in_sample(self.min_topic_size, words.counts.shape[0], len(sample))
        clusters, self.hdbscan_model_ = find_clusters(points, min_size, self.hdbscan_model, seed)
        with stage("Splitting clusters"):
            vectors = smooth_over_neighbours(vectors, graph)
            memberships = crowds.memberships[sample].astype(np.float32)
            of_text = assign_noise(clusters.of_text, vectors, memberships)
            subclusters = split_clusters(
                of_text, vectors, memberships, crowds.centres, self.nr_topics or 1, seed
            )
        return replace(clusters, of_text=of_text), subclusters, vectors

    def _merge(self) -> Ints:
        threshold = self.similarity_threshold_merging
        self._groups = Groups.by_threshold(self._clustering.subclusters, threshold)
        return self._to_count()

    def _to_count(self) -> Ints:
        clustering, wanted = self._clustering, self.nr_topics
        topics = group_to_count(
            clustering.subclusters, clustering.crowd_centres, self._groups, wanted
        )
        if wanted and topics.max() + 1 < wanted:
            log.warning(
                f"This model can be split into only {topics.max() + 1} topics; "
                f"for more, fit again with nr_topics={wanted}, on enough distinct texts"
            )
        return topics

    def _describe(self, groups: Ints, quotes: Quotes) -> Topics:
        clustering = self._clustering
        topics = largest_first(groups, clustering.sizes)
        words = describe(clustering.words.summed(topics, topics.max() + 1), self.top_n_words)
        return Topics(clustering.of_post, topics, words, quotes)

    def _regroup(self, groups: Ints) -> None:
        earlier = self._topics
        self._set_topics(earlier.succeeded_by(self._describe(groups, earlier.quotes)))

    def _is_new_post(self, corpus: Corpus) -> Bools:
        """Weekly exports often overlap."""
        if self._post_hashes is None:
            log.warning(
                "This model was saved before version 0.3 and has no record of its posts, so any of "
                "them that is given again counts twice; to avoid that, fit again"
            )
            return np.ones(len(corpus), dtype=bool)
        is_known = is_known_post(corpus.posts, self._post_hashes)
        if is_known.any():
            log.warning(f"Skipped {is_known.sum():,} posts that the model already has")
        return ~is_known

    def _extended(self, corpus: Corpus, embeddings: Any) -> tuple[Clustering, Quotes]:
        old = self._clustering
        if not len(corpus.texts):
            text_of_post = np.append(old.text_of_post, corpus.texts.of_post)
            return replace(old, text_of_post=text_of_post), Quotes.none()
        embedded = self._embedder.of_texts(corpus, embeddings)(np.arange(len(corpus.texts)))
        words = corpus.word_counts(corpus.languages(self.language))
        settings = self.min_topic_size, self.device, self.random_state
        return extend(old, corpus, embedded - old.mean, words, self._count_words(corpus), *settings)

    def _place(
        self, tweets: Tweets | Corpus, embeddings: Any, every_topic: bool, text_only: bool = False
    ) -> tuple[Ints, Floats]:
        _, corpus = self._topics, as_corpus(tweets)
        with reporting(self.verbose):
            batches = place_posts(corpus, embeddings, self._embedder, self._clustering, text_only)
            return self._scored(batches, every_topic)

    def _scored(
        self, batches: Iterable[tuple[Floats, Ints]], every_topic: bool
    ) -> tuple[Ints, Floats]:
        """The topics and the probabilities of batches of vectors, each with its subcluster."""
        merged, parts = self._merged, self._clustering.subclusters
        lifts = crowd_lifts(merged @ parts.crowd_sums, merged @ parts.weights)
        centroids, memberships = merged @ parts.sums, parts.crowd_sums / parts.weights[:, None]
        topics, shares = [], []
        for vectors, subclusters in batches:
            topics.append(look_up(self._topics.of_subcluster, subclusters))
            prior = log_prior(memberships[subclusters], lifts)
            of_all = topic_probabilities(vectors, centroids, topics[-1], prior)
            shares.append(of_all if every_topic else of_all.max(axis=1))
        return np.concatenate(topics), np.concatenate(shares)


def place_posts(
    corpus: Corpus, embeddings: Any, embedder: Embedder, clustering: Clustering, text_only: bool
) -> Iterator[tuple[Floats, Ints]]:
    """Batches of posts' unit vectors and subclusters. A known text keeps its own."""
    keys = corpus.cleaned["key"]
    known = np.full(len(keys), -1) if text_only else clustering.known.find(keys)
    is_new = (known < 0) & (keys != "").to_numpy()
    embedded = embedder.of_posts(corpus, np.flatnonzero(is_new), embeddings)
    position = numbered(is_new)

    for rows in vector_batches(len(keys)):
        texts, new = known[rows], is_new[rows]
        vectors = np.zeros((len(rows), len(clustering.mean)), dtype=np.float32)
        vectors[texts >= 0] = clustering.vectors[texts[texts >= 0]]
        subclusters = look_up(clustering.of_text, texts)
        if new.any():
            centred = embedded(position[rows[new]]) - clustering.mean
            vectors[new] = unit_rows(centred)
            subclusters[new] = clustering.assign(corpus, rows[new], centred, text_only)
        yield vectors, subclusters
