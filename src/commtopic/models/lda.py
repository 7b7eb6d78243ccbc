"""PooledLDA: LDA trained on pools of posts, and applied to each post alone."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse

from commtopic.arrays import Floats, Ints, grouping, look_up, rows_at
from commtopic.embedding.regression import shared_words
from commtopic.errors import CommtopicError, require_choice, require_count
from commtopic.io.table import Tweets
from commtopic.lda.inference import infer_mixtures
from commtopic.lda.training import STARTS, new_gensim_model, train_lda
from commtopic.models.base import TopicModel
from commtopic.models.settings import require_enough_texts
from commtopic.pooling.communities import Partition
from commtopic.pooling.schemes import check_scheme, pool_posts
from commtopic.progress import log, reporting
from commtopic.text.corpus import Corpus, as_corpus
from commtopic.text.distinct import KnownTexts
from commtopic.text.words import WordCounts, count_known_words
from commtopic.topics.ctfidf import top_words
from commtopic.topics.representatives import rank_quotes
from commtopic.topics.table import Topics

# With fewer distinct texts, most words are used only once and there are none to spare.
_TEXTS_TO_SPARE_WORDS = 1000


class PooledLDA(TopicModel):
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

    _SAVED = (
        "vocabulary_",
        "topic_words_",
        "prior_",
        "passes_",
        "_shares",
        "_known",
        "_text_of_post",
    )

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
        check_lda_settings(self.get_params(deep=False))

    def fit(self, tweets: Tweets | Corpus, y: Any = None) -> Self:
        """Find the topics of a file, a table or a list of posts. scikit-learn's `y` is ignored."""
        check_lda_settings(self.get_params(deep=False))
        seed = self.random_state
        with reporting(self.verbose):
            corpus = as_corpus(tweets)
            require_enough_texts(corpus)
            words = _without_rare_words(corpus.word_counts(corpus.languages(self.language)))
            pools = pool_posts(corpus.posts, self.pooling, seed=seed, communities=self.communities)
            self._describe_pools(pools)
            documents = pools @ grouping(corpus.texts.of_post, len(corpus.texts)).T @ words.counts
            trained = train_lda(
                documents.tocsr(), self.nr_topics, start=self.start, passes=self.passes, seed=seed
            )
            self.vocabulary_, self.prior_, self.passes_ = words.keys, trained.prior, trained.passes
            self._settle_topics(corpus, words, trained.topic_words)
            self._remember_texts(corpus)
            log.info(f"Found {len(self._topics):,} topics in {self.passes_} passes")
        return self

    def fit_transform(self, tweets: Tweets | Corpus, y: Any = None) -> tuple[list[int], Floats]:
        """`fit`, then return `topics_` and `probabilities_`."""
        self.fit(tweets)
        return self.topics_, self.probabilities_

    def transform(self, tweets: Tweets | Corpus) -> tuple[list[int], Floats]:
        """Each post's topic and its share of it. A text that `fit` saw keeps its topic."""
        shares = self.get_topic_vectors(tweets)
        return peak_topics(shares).tolist(), self._probabilities(shares)

    def get_topic_vectors(self, tweets: Tweets | Corpus, *, text_only: bool = False) -> Floats:
        _ = self._topics
        cleaned = as_corpus(tweets).cleaned
        known = np.full(len(cleaned), -1) if text_only else self._known.find(cleaned["key"])
        shares = rows_at(self._shares, known)
        counts = count_known_words(cleaned["clean"].filter(known < 0), self.vocabulary_)
        shares[known < 0] = infer_mixtures(counts, self.topic_words_, self.prior_).shares
        return shares

    @property
    def probabilities_(self) -> Floats:
        """Each fitted post's share of its topic; with `calculate_probabilities`, of all."""
        _ = self._topics
        return rows_at(self._probabilities(self._shares), self._text_of_post)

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

    def _describe_pools(self, pools: sparse.csr_array) -> None:
        n_pools = pools.shape[0]
        log.info(f"Training on {n_pools:,} documents ({self.pooling})")
        if self.pooling != "unpooled" and pools.nnz == n_pools:
            log.warning(f"No posts share a pool, so {self.pooling} pooling pooled nothing")
        if n_pools < self.nr_topics:
            log.warning(
                f"{self.pooling} pooling made {n_pools} documents, too few to tell "
                f"{self.nr_topics} topics apart; try pooling by author, or unpooled"
            )

    def _settle_topics(self, corpus: Corpus, words: WordCounts, topic_words: Floats) -> None:
        """Number the topics from the largest, give each text its own, and describe them."""
        texts = corpus.texts
        shares = infer_mixtures(words.counts, topic_words, self.prior_).shares
        while True:
            sizes = grouping(peak_topics(shares), len(topic_words)) @ texts.copies
            order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
            topic_words, shares = topic_words[order], shares[:, order]
            if sizes.all():
                break
            shares = infer_mixtures(words.counts, topic_words, self.prior_).shares
        self.topic_words_, self._shares = topic_words, shares

        of_text = peak_topics(shares)
        scores = sparse.csr_array(topic_words / topic_words.sum(axis=1, keepdims=True))
        described = top_words(scores, words.words, self.top_n_words)
        quotes = rank_quotes(
            corpus,
            np.arange(len(texts)),
            of_text,
            shares.max(axis=1),
            np.zeros(len(texts), dtype=bool),
        )
        self._set_topics(
            Topics(look_up(of_text, texts.of_post), np.arange(len(described)), described, quotes)
        )

    def _remember_texts(self, corpus: Corpus) -> None:
        """So that `transform` gives a cut retweet the topic of its whole text, as `fit` did."""
        self._corpus, self._text_of_post = corpus, corpus.texts.of_post
        self._known = KnownTexts.of(corpus.cleaned["key"], self._text_of_post)

    @property
    def _texts_seen(self) -> tuple[KnownTexts, Ints]:
        return self._known, self._text_of_post

    def _probabilities(self, shares: Floats) -> Floats:
        return shares if self.calculate_probabilities else shares.max(axis=1)


def check_lda_settings(settings: dict[str, Any]) -> None:
    check_scheme(settings["pooling"], settings["communities"])
    require_choice("start", settings["start"], STARTS)
    require_count("nr_topics", settings["nr_topics"])
    require_count("top_n_words", settings["top_n_words"])
    require_count("random_state", settings["random_state"], least=0)
    if settings["passes"] is not None:
        require_count("passes", settings["passes"])


def peak_topics(vectors: Floats) -> Ints:
    """The largest entry of each topic vector; -1 for a vector of zeros."""
    return np.where(vectors.any(axis=1), vectors.argmax(axis=1), -1)


def _without_rare_words(words: WordCounts) -> WordCounts:
    """Leave out the words of a single text, which tie it to no other."""
    if words.counts.shape[0] >= _TEXTS_TO_SPARE_WORDS:
        kept = shared_words(words.counts)
        keys, spellings = ([names[i] for i in kept] for names in (words.keys, words.words))
        words = WordCounts(keys, spellings, words.counts[:, kept])
    if not words.keys:
        raise CommtopicError(
            "the posts share no words but stop words and numbers, so LDA has nothing to count; "
            "check that the right column is read as the text"
        )
    return words
