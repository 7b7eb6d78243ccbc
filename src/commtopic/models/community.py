"""CommunityTopic: BERTopic's pipeline, with the retweet graph as a prior."""

from collections.abc import Sequence
from copy import copy
from dataclasses import fields, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_float, is_list_like, is_scalar
from scipy import sparse

from commtopic.arrays import Bools, Floats, Ints, rows_at
from commtopic.cluster.clustering import Clustering
from commtopic.cluster.sample import SAMPLE_SIZE
from commtopic.cluster.update import extend
from commtopic.embedding.cache import resumable
from commtopic.embedding.embedder import checked_embeddings
from commtopic.errors import require_count
from commtopic.execution.executor import open_executor
from commtopic.execution.memory import bounded_memory
from commtopic.io.provenance import Inputs
from commtopic.io.table import Tweets
from commtopic.models.bertopic_only import BERTopicOnly
from commtopic.models.methods import part_names
from commtopic.models.pipeline import Settings, run_pipeline
from commtopic.models.settings import (
    check_settings,
    checked_codebook,
    require_enough_texts,
    require_words,
)
from commtopic.models.steering import Steering
from commtopic.pooling.communities import Partition
from commtopic.progress import log, reporting
from commtopic.report.thresholds import try_thresholds
from commtopic.report.view import View
from commtopic.text.corpus import Corpus, as_corpus
from commtopic.topics.ctfidf import c_tf_idf
from commtopic.topics.fitted import (
    is_known_post,
)
from commtopic.topics.representatives import Representatives, rank_representatives
from commtopic.topics.sampling import stratified
from commtopic.topics.search import nearest_posts, topic_scores


class CommunityTopic(Steering, BERTopicOnly):
    """Find the topics of posts, with the retweet graph as context.

    >>> from commtopic.datasets import make_tweets
    >>> model = CommunityTopic(nr_topics=5).fit(make_tweets(1000))
    >>> len(model.get_representative_tweets(n=2))
    10

    Args:
        similarity_threshold_merging: Merge clusters whose words (c-TF-IDF) all have a cosine
            above this with each other. None is off.
        nr_topics: Then merge or split to this many topics, not counting -1.
        zeroshot_topic_list: Your codebook: a list of names, `{name: a description, or example
            posts}`, or a table or file of those. Each entry becomes a topic with its name, and
            posts that fit none form topics of their own.
        seed_topic_list: As in BERTopic, a list of words for each topic. It is read as a codebook.
        pooling: Where a post's context comes from: "community", "author", "hashtag",
            "conversation", "network", or "unpooled" for the text alone.
        communities: Your own `{handle: community}`, in place of the retweet graph's.
        language: A language's name or ISO code, a list of them, or "multilingual". It chooses
            the default encoder and the stop words. By default the corpus decides.
        embedding_model: A sentence-transformers model or its name, or any object with `encode`.
        estimate_embeddings: Our default encoders read some thousands of the texts, and teach a
            linear model to embed the others. With False they read every text.
        device: "cpu", "cuda", "cuda:1", "mps" and so on. By default a CUDA GPU, if one works
            and the collection is large enough to repay starting it.
        umap_model: Your own reducer. A copy is fitted on the distinct texts: `umap_model_`.
        hdbscan_model: Your own clusterer, likewise: `hdbscan_model_`.
        vectorizer_model: Your own word counter. A copy is fitted on the cleaned distinct texts.
        representation_model: An object from `bertopic.representation`, or a list of them. It
            chooses each topic's words, or, if it generates text, writes its label.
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

    uses_embeddings = True

    def __init__(
        self,
        *,
        similarity_threshold_merging: float | None = 0.5,
        nr_topics: int | None = None,
        zeroshot_topic_list: Any = None,
        seed_topic_list: Sequence[Sequence[str]] | None = None,
        pooling: str = "community",
        communities: Partition | None = None,
        language: str | Sequence[str] | None = None,
        embedding_model: Any = None,
        estimate_embeddings: bool = True,
        device: str | None = None,
        umap_model: Any = None,
        hdbscan_model: Any = None,
        vectorizer_model: Any = None,
        representation_model: Any = None,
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
        self.zeroshot_topic_list = zeroshot_topic_list
        self.seed_topic_list = seed_topic_list
        self.pooling = pooling
        self.communities = communities
        self.language = language
        self.embedding_model = embedding_model
        self.estimate_embeddings = estimate_embeddings
        self.device = device
        self.umap_model = umap_model
        self.hdbscan_model = hdbscan_model
        self.vectorizer_model = vectorizer_model
        self.representation_model = representation_model
        self.top_n_words = top_n_words
        self.n_gram_range = n_gram_range
        self.min_topic_size = min_topic_size
        self.sample_size = sample_size
        self.ray_address = ray_address
        self.calculate_probabilities = calculate_probabilities
        self.random_state = random_state
        self.verbose = verbose

    def check_settings(self) -> None:
        """Raise the error that `fit` would for a wrong setting, before any slow work."""
        check_settings(self.get_params(deep=False))

    def fit(self, tweets: Tweets | Corpus, embeddings: Any = None, y: Any = None) -> Self:
        """Find the topics of some posts, and return the model.

        Args:
            tweets: A file or folder, a table, or a list of posts or texts.
            embeddings: A row for each post, in place of the encoder's.
            y: Ignored. So are labels in second place, where scikit-learn passes them.
        """
        self.check_settings()
        given = None if _are_labels(embeddings) else embeddings
        codebook = checked_codebook(self.get_params(deep=False), has_embeddings=given is not None)
        with reporting(self.verbose), open_executor(self.ray_address) as executor, resumable():
            corpus = as_corpus(tweets, executor)
            require_enough_texts(corpus)
            words = require_words(self._count_words(corpus))
            settings = Settings(*(getattr(self, field.name) for field in fields(Settings)))
            # On a copy, so that a failure leaves this model as it was.
            fitted = copy(self).set_params(representation_model=None)
            fitted.fitted_ = run_pipeline(corpus, given, words, settings, executor)
            if codebook:
                fitted.apply_codebook(codebook).reduce_topics(nr_topics=self.nr_topics)
            parts = part_names(self.get_params(deep=False))
            fit = replace(fitted.fitted_, inputs=corpus.inputs, parts=parts)
            self._adopt(stratified(fit), anew=True)
            log.info(f"Found {len(self._topics):,} topics")
        return self

    def fit_transform(
        self, tweets: Tweets | Corpus, embeddings: Any = None, y: Any = None
    ) -> tuple[list[int], Floats]:
        """`fit` on `tweets`, `embeddings` and `y`, then return `topics_` and `probabilities_`."""
        self.fit(tweets, embeddings)
        return self.topics_, self.probabilities_

    def transform(
        self, tweets: Tweets | Corpus, embeddings: Any = None
    ) -> tuple[list[int], Floats]:
        """The topic and the probability of each of `tweets`; -1 and 0 where no topic fits.

        A text that `fit` saw keeps its topic. `embeddings` are as for `fit`.
        """
        topics, probabilities = self._place(tweets, embeddings, self.calculate_probabilities)
        return topics.tolist(), probabilities

    def get_topic_vectors(
        self, tweets: Tweets | Corpus, embeddings: Any = None, *, text_only: bool = False
    ) -> Floats:
        """`tweets` × topics, in probabilities. `embeddings` are as for `fit`.

        `text_only` ignores who wrote a post, and whether its text was seen in `fit`.
        """
        return self._place(tweets, embeddings, every_topic=True, text_only=text_only)[1]

    @bounded_memory()
    def update(self, tweets: Tweets | Corpus, embeddings: Any = None) -> pd.DataFrame:
        """Add `tweets`, and new topics for those that fit none. Old topics keep their numbers.

        Posts that the model already has are skipped. `embeddings` are as for `fit`.

        Returns:
            Topic, Name, Label, Trend against the batch before (new, rising, fading or steady),
            Count, and Share, Previous_share, Texts and Previous_texts, which count distinct texts.
        """
        earlier, corpus = self._fit, as_corpus(tweets)
        require_enough_texts(corpus, min_texts=1)
        is_new = self._is_new_post(corpus)
        if is_new.any():
            if not is_new.all():
                repeats = Inputs(left_out={"posts of an earlier batch": int(np.sum(~is_new))})
                if embeddings is not None:
                    embeddings = checked_embeddings(embeddings, len(corpus))[is_new]
                corpus = Corpus(corpus.table.filter(is_new), inputs=corpus.inputs.joined(repeats))
            with reporting(self.verbose):
                clustering, representatives = self._extended(corpus, embeddings)
            threshold = self.similarity_threshold_merging
            fit = earlier.extended(corpus, clustering, representatives, threshold, self.top_n_words)
            self._adopt(stratified(fit))
        return self._fit.digest(earlier.latest_batch, len(earlier.topics.subcluster_of_post))

    # Reading the topics

    def get_most_relevant_documents(self, topic: int) -> Ints:
        """The row numbers of the HDBSCAN exemplars of `topic`, best first.

        Where it has none, as with KMeans, those of its ten best representatives stand in.
        """
        topics = self._topics
        rows = topics.representatives.exemplar_rows(topics.subclusters(topics.checked(topic)))
        nearest = topics.top_representatives(topic, 10) if not len(rows) else []
        return np.append(rows, [post["Row"] for post in nearest]).astype(np.int64)

    def get_document_info(self, docs: Tweets | None = None) -> pd.DataFrame:
        """A row for each of the fitted `docs`: Document, Probability, and its topic's columns."""
        info, shares = super().get_document_info(docs), self.probabilities_
        return info.assign(Probability=shares.max(axis=1) if shares.ndim == 2 else shares)

    def get_theme_info(self) -> pd.DataFrame:
        """At most 20 broader themes: Theme, Count, Name, Label, Representation, and its Topics."""
        return self._fit.themes()

    def hierarchical_topics(self, docs: Any = None) -> pd.DataFrame:
        """Ward's tree of the topics, a row for each merge as in BERTopic. `docs` is not needed."""
        return self._fit.tree()

    def find_topics(self, search_term: str, top_n: int = 5) -> tuple[list[int], list[float]]:
        """The `top_n` topics nearest to `search_term` in meaning and words, and their scores."""
        require_count("top_n", top_n)
        scores = topic_scores(self._fit, search_term, self._embed)
        best = np.argsort(-scores, kind="stable")[:top_n]
        return best.tolist(), scores[best].tolist()

    @bounded_memory()
    def find_posts(
        self, search_term: str, top_n: int = 10, docs: Tweets | None = None
    ) -> pd.DataFrame:
        """The `top_n` texts of `docs` nearest in meaning to `search_term`, a post for each.

        Returns:
            Row, Text, Topic, Label, Copies, and Similarity, which is the cosine.
        """
        require_count("top_n", top_n)
        fit = self._fit
        return nearest_posts(fit, self._texts(docs), search_term, top_n, self._embed)

    def get_view(self, docs: Tweets | None = None) -> View:
        """The plain values that reports and figures on `docs` are made from."""
        fit, threshold = self._fit, self.similarity_threshold_merging
        clustering = fit.clustering
        return replace(
            super().get_view(docs),
            get_post_vectors=lambda rows: clustering.vectors[clustering.text_of_post[rows]],
            topic_vectors=fit.centroids,
            get_digest=fit.latest_digest if fit.latest_batch else None,
            get_tree=fit.tree,
            get_themes=fit.themes,
            get_merging=partial(
                try_thresholds, clustering, fit.topics, threshold, bool(fit.groups.is_fixed.any())
            ),
        )

    def to_bertopic(self) -> Any:
        """A fitted `BERTopic` with the same topics and words."""
        from commtopic.models.export import as_bertopic

        return as_bertopic(
            self._topics,
            self._fit.topic_words,
            self.c_tf_idf_,
            self.topic_embeddings_,
            embedding_model=self._embedder.for_bertopic(),
            top_n_words=self.top_n_words,
        )

    @property
    def probabilities_(self) -> Floats:
        """Each fitted post's probability for its topic; with `calculate_probabilities`, for all."""
        fit = self._fit
        of_text = fit.text_probabilities() if self.calculate_probabilities else fit.certainties
        return rows_at(of_text, fit.clustering.text_of_post)

    @property
    def context_weight_(self) -> float:
        """The share of the texts whose context passed the test; 0 is the text alone."""
        return self._fit.context_weight

    @property
    def pool_embeddings_(self) -> pd.DataFrame:
        """The mean embedding of each pool of several texts, indexed by the pool's id."""
        return self._fit.pool_means.to_pandas()

    @property
    def c_tf_idf_(self) -> sparse.csr_array:
        """Topics × words. There is no row for -1."""
        return c_tf_idf(self._fit.topic_words.counts)

    @property
    def topic_embeddings_(self) -> Floats:
        """The mean of each topic's embeddings. There is no row for -1."""
        fit = self._fit
        weights = fit.by_topic @ fit.clustering.subclusters.weights
        return fit.clustering.mean + fit.centroids / weights[:, None]

    @property
    def umap_model_(self) -> Any:
        """The fitted copy of your `umap_model`; None without one, and after `load`."""
        return self._fit.umap_model

    @property
    def hdbscan_model_(self) -> Any:
        """The fitted clusterer; None after `load`."""
        return self._fit.hdbscan_model

    def _is_new_post(self, corpus: Corpus) -> Bools:
        """Weekly exports often overlap."""
        if not self._fit.has_all_hashes:
            log.warning(
                "This model was fitted by version 0.2.0 or earlier, which kept no record of its "
                "posts, so any of those that is given again counts twice; to avoid that, fit again"
            )
        is_known = is_known_post(corpus.posts, self._fit.post_hashes)
        if is_known.any():
            log.warning(f"Skipped {is_known.sum():,} posts that the model already has")
        return ~is_known

    def _extended(self, corpus: Corpus, given: Any) -> tuple[Clustering, Representatives]:
        old = self._fit.clustering
        if not len(corpus.texts):
            text_of_post = np.append(old.text_of_post, corpus.texts.of_post)
            return replace(old, text_of_post=text_of_post), Representatives.none()
        centred = self._embedder.for_update(corpus, given)(np.arange(len(corpus.texts))) - old.mean
        words = corpus.word_counts(corpus.languages(self.language))
        custom_words = partial(self._count_words, corpus)
        settings = self.min_topic_size, self.device, self.random_state
        clustering, members = extend(old, corpus, centred, words, custom_words, *settings)
        if members is None:
            return clustering, Representatives.none()
        return clustering, rank_representatives(corpus, *members).shifted(len(old.text_of_post))

    @bounded_memory()
    def _place(
        self, tweets: Tweets | Corpus, given: Any, every_topic: bool, text_only: bool = False
    ) -> tuple[Ints, Floats]:
        fit, corpus, embedder = self._fit, as_corpus(tweets), self._embedder
        with reporting(self.verbose):
            batches = fit.clustering.place(
                corpus, lambda rows: embedder.of_posts(corpus, rows, given), text_only
            )
            return fit.probabilities(batches, every_topic)


def _are_labels(values: Any) -> bool:
    """One class for each post. Fractions are no classes, but a vector given by mistake."""
    if not is_list_like(values) or getattr(values, "ndim", 1) != 1:
        return False
    return all(is_scalar(v) and not (is_float(v) and v % 1 > 0) for v in values)
