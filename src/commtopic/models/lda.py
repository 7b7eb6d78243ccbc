"""PooledLDA: LDA trained on pools of posts, and applied to each post alone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from commtopic.arrays import Floats, Ints, group_sizes, grouping, rows_at, unit_rows
from commtopic.embedding.regression import shared_words
from commtopic.errors import CommtopicError, require_choice, require_count
from commtopic.execution.memory import bounded_memory
from commtopic.io.table import Tweets
from commtopic.lda.inference import infer_mixtures
from commtopic.lda.training import STARTS, new_gensim_model, train_lda
from commtopic.models.base import TopicModel
from commtopic.models.refits import peak_topics
from commtopic.models.settings import require_enough_texts
from commtopic.pooling.communities import Partition
from commtopic.pooling.schemes import check_scheme, pool_posts
from commtopic.progress import log, reporting
from commtopic.report.view import View
from commtopic.text.corpus import Corpus, as_corpus
from commtopic.text.distinct import KnownTexts
from commtopic.text.words import WordCounts, count_known_words
from commtopic.topics.ctfidf import top_words
from commtopic.topics.fitted import LDAFit
from commtopic.topics.merging import topic_tree
from commtopic.topics.table import Topics

# With fewer distinct texts, most words are used only once and there are none to spare.
MIN_TEXTS_TO_PRUNE = 1000


class PooledLDA(TopicModel[LDAFit]):
    """Find the topics of posts with LDA, trained on longer documents made by pooling them.

    >>> from commtopic.datasets import make_tweets
    >>> model = PooledLDA(pooling="community", nr_topics=5).fit(make_tweets(1000))
    >>> model.topic_words_.shape == (5, len(model.vocabulary_))
    True

    Args:
        pooling: What makes a document: "community", "author", "hashtag", "conversation",
            "network", or "unpooled" for each post alone.
        nr_topics: How many topics to look for. One that wins no post is dropped.
        communities: Your own `{handle: community}`, in place of the retweet graph's.
        language: The stop words' language: a name, an ISO code or a list. By default the
            corpus decides.
        passes: How many passes to train for. By default, until the topics stop changing.
        start: The first topics: "clusters" of the documents, or "random" as in gensim.
        top_n_words: How many words describe a topic.
        calculate_probabilities: Give each post's share of every topic, not only of its own.
        random_state: The seed. The same posts, in any order, give the same topics.
        verbose: Show the log and progress bars on standard error.
    """

    def __init__(
        self,
        *,
        pooling: str = "community",
        nr_topics: int = 10,
        communities: Partition | None = None,
        language: str | Sequence[str] | None = None,
        passes: int | None = None,
        start: str = "clusters",
        top_n_words: int = 10,
        calculate_probabilities: bool = False,
        random_state: int = 0,
        verbose: bool = False,
    ) -> None:
        self.pooling = pooling
        self.nr_topics = nr_topics
        self.communities = communities
        self.language = language
        self.passes = passes
        self.start = start
        self.top_n_words = top_n_words
        self.calculate_probabilities = calculate_probabilities
        self.random_state = random_state
        self.verbose = verbose

    def check_settings(self) -> None:
        """Raise the error that `fit` would for a wrong setting, before any slow work."""
        check_scheme(self.pooling, self.communities)
        require_choice("start", self.start, STARTS)
        require_count("nr_topics", self.nr_topics)
        require_count("top_n_words", self.top_n_words)
        require_count("random_state", self.random_state, least=0)
        if self.passes is not None:
            require_count("passes", self.passes)

    @bounded_memory()
    def fit(self, tweets: Tweets | Corpus, y: Any = None) -> Self:
        """Find the topics of `tweets`, a file, a table or a list, and return the model.

        scikit-learn's `y` is ignored.
        """
        self.check_settings()
        seed = self.random_state
        with reporting(self.verbose):
            corpus = as_corpus(tweets)
            require_enough_texts(corpus)
            texts, words = corpus.texts, _without_rare_words(self._count_words(corpus))
            pools = pool_posts(corpus.posts, self.pooling, seed=seed, communities=self.communities)
            self._log_pools(pools)
            documents = pools @ grouping(texts.of_post, len(texts)).T @ words.counts
            trained = train_lda(
                documents.tocsr(), self.nr_topics, start=self.start, passes=self.passes, seed=seed
            )
            topic_words, shares = _used_topics(
                words, texts.copies, trained.topic_words, trained.prior
            )
            self.fitted_ = LDAFit(
                topics=_describe(corpus, words, topic_words, shares, self.top_n_words),
                corpus=corpus,
                vocabulary=words.keys,
                topic_words=topic_words,
                prior=trained.prior,
                passes=trained.passes,
                shares=shares,
                known=KnownTexts.of(corpus.cleaned["key"], texts.of_post),
                text_of_post=texts.of_post,
            )
            log.info(f"Found {len(topic_words):,} topics in {trained.passes} passes")
        return self

    def fit_transform(self, tweets: Tweets | Corpus, y: Any = None) -> tuple[list[int], Floats]:
        """`fit` on `tweets`, ignoring `y`, then return `topics_` and `probabilities_`."""
        self.fit(tweets)
        return self.topics_, self.probabilities_

    def transform(self, tweets: Tweets | Corpus) -> tuple[list[int], Floats]:
        """The topic of each of `tweets`, and its share of it. A known text keeps its topic."""
        shares = self.get_topic_vectors(tweets)
        return peak_topics(shares).tolist(), self._probabilities(shares)

    @bounded_memory()
    def get_topic_vectors(self, tweets: Tweets | Corpus, *, text_only: bool = False) -> Floats:
        """`tweets` × topics, in shares. `text_only` ignores whether a text was seen in `fit`."""
        fit, cleaned = self._fit, as_corpus(tweets).cleaned
        known = np.full(len(cleaned), -1) if text_only else fit.known.find(cleaned["key"])
        shares = rows_at(fit.shares, known)
        counts = count_known_words(cleaned["clean"].filter(known < 0), fit.vocabulary)
        shares[known < 0] = infer_mixtures(counts, fit.topic_words, fit.prior).shares
        return shares

    def get_view(self, docs: Tweets | None = None) -> View:
        """The plain values that reports and figures on `docs` are made from."""
        fit = self._fit
        # The cosine of these roots is the Bhattacharyya coefficient of the word distributions.
        vectors = unit_rows(np.sqrt(np.maximum(fit.topic_words - fit.prior, 0)))

        def tree() -> pd.DataFrame:
            words = WordCounts(fit.vocabulary, fit.vocabulary, sparse.csr_array(fit.topic_words))
            sizes = group_sizes(fit.topics.of_post, len(vectors))
            return topic_tree(vectors, sizes.astype(float), words)

        return replace(super().get_view(docs), topic_vectors=vectors, get_tree=tree)

    @property
    def probabilities_(self) -> Floats:
        """Each fitted post's share of its topic; with `calculate_probabilities`, of all."""
        return rows_at(self._probabilities(self._fit.shares), self._fit.text_of_post)

    @property
    def vocabulary_(self) -> list[str]:
        """The words, in lower case."""
        return self._fit.vocabulary

    @property
    def topic_words_(self) -> Floats:
        """Topics × `vocabulary_`: the expected counts, plus `prior_`."""
        return self._fit.topic_words

    @property
    def prior_(self) -> float:
        """The Dirichlet prior, for topics and for words."""
        return self._fit.prior

    @property
    def passes_(self) -> int:
        """How many passes the training took."""
        return self._fit.passes

    def to_gensim(self) -> Any:
        """The fitted topics as a gensim `LdaModel`, whose word ids follow `vocabulary_`.

        Its `update` adds documents to the fitted posts, and each counts once.
        """
        n_topics, words = len(self._topics), dict(enumerate(self.vocabulary_))
        lda = new_gensim_model(n_topics, words, self.prior_, self.random_state)
        lda.state.sstats[:] = self.topic_words_ - self.prior_
        # gensim's learning rate is (1 + documents seen / new ones) ** -decay. With none seen the
        # new ones replace the topics, and with a lower decay a few of them count many times over.
        lda.state.numdocs = lda.num_updates = len(self.topics_)
        lda.decay = 1.0
        lda.sync_state()
        return lda

    def _log_pools(self, pools: sparse.csr_array) -> None:
        n_pools = pools.shape[0]
        log.info(f"Training on {n_pools:,} documents ({self.pooling})")
        if self.pooling != "unpooled" and pools.nnz == n_pools:
            log.warning(f"No posts share a pool, so {self.pooling} pooling pooled nothing")
        if n_pools < self.nr_topics:
            log.warning(
                f"{self.pooling} pooling made {n_pools} documents, too few to tell "
                f"{self.nr_topics} topics apart; try pooling by author, or unpooled"
            )

    def _probabilities(self, shares: Floats) -> Floats:
        return shares if self.calculate_probabilities else shares.max(axis=1)


def _used_topics(
    words: WordCounts, copies: Ints, topic_words: Floats, prior: float
) -> tuple[Floats, Floats]:
    """The topics that win some post, from the largest; and each text's shares of them."""
    while True:
        shares = infer_mixtures(words.counts, topic_words, prior).shares
        sizes = grouping(peak_topics(shares), len(topic_words)) @ copies
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        topic_words = topic_words[order]
        if sizes.all():
            return topic_words, shares[:, order]


def _describe(
    corpus: Corpus, words: WordCounts, topic_words: Floats, shares: Floats, n_words: int
) -> Topics:
    scores = sparse.csr_array(topic_words / topic_words.sum(axis=1, keepdims=True))
    return Topics.of(
        corpus, peak_topics(shares), top_words(scores, words.words, n_words), shares.max(axis=1)
    )


def _without_rare_words(words: WordCounts) -> WordCounts:
    """Leave out the words of a single text, which tie it to no other."""
    if words.counts.shape[0] >= MIN_TEXTS_TO_PRUNE:
        kept = shared_words(words.counts)
        keys, spellings = ([names[i] for i in kept] for names in (words.keys, words.words))
        words = WordCounts(keys, spellings, words.counts[:, kept])
    if not words.keys:
        raise CommtopicError(
            "the posts share no words but stop words and numbers, so LDA has nothing to count; "
            "check that the right column is read as the text"
        )
    return words
