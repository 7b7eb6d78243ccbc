"""Fitting, timing and scoring one model with one seed, on work that all the models share."""

import logging
import warnings
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from math import nan
from time import perf_counter
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl

from commtopic.arrays import Floats, Ints, numbered, rows_at, vector_batches
from commtopic.datasets import make_tweets
from commtopic.embedding.cache import open_store
from commtopic.embedding.embedder import Embedder, Embeddings, embeddings_of
from commtopic.embedding.encoders import Encoder
from commtopic.evaluation import metrics
from commtopic.evaluation.adapters import adapt, configured_copy, is_bertopic, meets_contract
from commtopic.evaluation.trial import Trial
from commtopic.execution.memory import spilled_rows
from commtopic.models.community import CommunityTopic
from commtopic.models.lda import PooledLDA
from commtopic.models.refits import peak_topics
from commtopic.pooling.schemes import SCHEMES, pool_posts
from commtopic.progress import log
from commtopic.text.corpus import Corpus
from commtopic.text.words import WordCounts

T = TypeVar("T")

METRICS = ("purity", "nmi", "classification", "retrieval")
STEPS = ("preparing", "embedding", "pooling", "fitting", "inference")

MAX_TIMED_TEXTS = 1000
"""How many texts are encoded again, to estimate the time of cached embeddings."""
WARM_UP_POSTS = 300
UMAP_APPROXIMATES_FROM = 4096


@dataclass(frozen=True)
class Timed(Generic[T]):
    value: T
    seconds: float


def timed(work: Callable[[], T]) -> Timed[T]:
    start = perf_counter()
    return Timed(work(), perf_counter() - start)


@dataclass(frozen=True)
class PostEmbeddings:
    vectors: Floats
    """A row for each post, the training posts first."""
    seconds: float
    estimated: bool
    """Whether the seconds come from a sample, because the cache held some of the vectors."""
    encoder: str


class SharedWork:
    """Cleaning, word counts and embeddings. Each is made once, and comes with its full time.

    The training and the test posts are separate corpora, so nothing leaks between them.
    """

    def __init__(self, trial: Trial) -> None:
        """Clean the posts now. The rest is made when a model first needs it."""
        self.train, self.test = Corpus(trial.train), Corpus(trial.test)
        self.cleaning_seconds = timed(lambda: (self.train.texts, self.test.cleaned)).seconds
        self._results: dict[Hashable, Timed[Any]] = {}

    def words(self, language: Any, n_gram_range: tuple[int, int] = (1, 1)) -> Timed[WordCounts]:
        """The training posts' word counts. `train` keeps them, so `fit` will not count again."""
        languages = self._once(repr(language), lambda: self.train.languages(language))
        key = (*languages.value, *n_gram_range)
        counts = self._once(key, lambda: self.train.word_counts(languages.value, n_gram_range))
        return Timed(counts.value, languages.seconds + counts.seconds)

    def embeddings(self, settings: dict[str, Any]) -> PostEmbeddings:
        """The posts' embeddings, by a model's `embedding_model`, `device` and `language`."""
        model, device, language = map(settings.get, ("embedding_model", "device", "language"))
        embedder = Embedder.for_corpus(self.train, model, language, device)
        key = (model if isinstance(model, str) else id(model), embedder.default, device)
        return self._once(key, lambda: self._embed(embedder.encoder)).value

    def _embed(self, encoder: Encoder) -> PostEmbeddings:
        train, test = self.train.texts, self.test.cleaned["clean"]
        has_text = (test != "").to_numpy()
        texts = pl.concat([train.clean, test.filter(has_text)])
        of_post = np.append(train.of_post, numbered(has_text, len(train)))

        distinct = texts.unique().sort()
        sample = distinct[:: len(distinct) // MAX_TIMED_TEXTS + 1].to_list()
        cached = bool(open_store(encoder.cache_key, len(sample)).read(sample))
        embeddings = timed(lambda: embeddings_of(texts, encoder))
        seconds = embeddings.seconds
        if cached:
            # A warm cache must not make a model look quick, so time the sample and scale it up.
            share = sum(map(len, sample)) / int(distinct.str.len_chars().sum())
            seconds = timed(lambda: encoder.encode(sample)).seconds / share
        parts = (_rows_of(embeddings.value, of_post[b]) for b in vector_batches(len(of_post)))
        vectors = spilled_rows(parts, len(of_post))
        return PostEmbeddings(vectors, seconds, cached, encoder.description)

    def _once(self, key: Hashable, work: Callable[[], T]) -> Timed[T]:
        if key not in self._results:
            self._results[key] = timed(work)
        return self._results[key]


def _rows_of(embeddings: Embeddings, texts: Ints) -> Floats:
    """These texts' vectors as float16; zeros for text -1, which is an empty post."""
    return rows_at(embeddings(texts[texts >= 0]), numbered(texts >= 0)).astype(np.float16)


@dataclass(frozen=True)
class Run:
    """The result of one model with one seed."""

    topics: metrics.FittedTopics
    scores: dict[str, float]
    """The numeric columns of the comparison's table."""
    device: str
    notes: list[str]


def run_model(original: Any, trial: Trial, shared: SharedWork, nr_topics: int, seed: int) -> Run:
    """Fit a copy of the model on the training posts, and score every post's topic vector."""
    _warm_up(original, trial.n_train)
    model = configured_copy(original, nr_topics, seed)
    # A copy has a copy of the encoder too, so only the original's shows which models share one.
    settings = adapt(original).get_params(deep=False)
    preparing_seconds = _preparing_seconds(original, settings, shared)
    embeddings = shared.embeddings(settings) if model.uses_embeddings else None
    train: list[Any] = [shared.train]
    test: list[Any] = [shared.test]
    if embeddings:
        train.append(embeddings.vectors[: trial.n_train])
        test.append(embeddings.vectors[trial.n_train :])

    def topic_vectors(text_only: bool = False) -> Floats:
        sides = [train, test] if len(shared.test) else [train]
        return np.vstack([model.get_topic_vectors(*side, text_only=text_only) for side in sides])

    fitting, vectors = timed(lambda: model.fit(*train)), timed(topic_vectors)
    pooling_seconds, pool_sizes, notes = _describe_pools(settings, shared, seed)
    seconds = {
        "preparing": preparing_seconds,
        "embedding": embeddings.seconds if embeddings else 0.0,
        "pooling": pooling_seconds,
        "fitting": max(fitting.seconds - pooling_seconds, 0.0),
        "inference": vectors.seconds,
    }
    of_post = peak_topics(vectors.value)
    topics = _describe_topics(model, of_post, trial.distinct)
    words = list(topics.words.values())
    has_text_only = model.uses_embeddings or hasattr(original, "get_topic_vectors")
    text_only = topic_vectors(True) if has_text_only and trial.labels is not None else None
    scores = {
        **_label_scores(trial, vectors.value, seed),
        "seconds": sum(seconds.values()),
        "topics": len(words),
        "no_topic": float((of_post < 0).mean()),
        "coherence": metrics.coherence(words, shared.train.texts.clean),
        "diversity": metrics.diversity(words),
        **_label_scores(trial, vectors.value, seed, "_unseen", trial.unseen),
        **_label_scores(trial, text_only, seed, "_text_only"),
        **{f"seconds_{step}": seconds[step] for step in STEPS},
        **pool_sizes,
    }
    if embeddings and embeddings.estimated:
        notes.append("embeddings were cached, so their time is estimated from a sample")
    if hasattr(model, "note_"):
        notes.append(model.note_)
    return Run(topics, scores, embeddings.encoder if embeddings else "cpu", notes)


def _preparing_seconds(model: Any, settings: dict[str, Any], shared: SharedWork) -> float:
    """The time of the shared cleaning and word counts, as far as this model reads them."""
    if meets_contract(model):
        words = shared.words(settings.get("language"), settings.get("n_gram_range", (1, 1)))
        return shared.cleaning_seconds + words.seconds
    return shared.cleaning_seconds if is_bertopic(model) else 0.0


def _describe_topics(model: Any, of_post: Ints, distinct: Ints) -> metrics.FittedTopics:
    words, representatives = {}, {}
    for topic in np.unique(of_post[of_post >= 0]).tolist():
        words[topic] = [word for word, _ in model.get_topic(topic) or []]
        best = model.get_representative_tweets(topic=topic, n=1)
        representatives[topic] = "".join(best["Text"][:1])
    return metrics.FittedTopics(of_post[distinct], words, representatives)


def _label_scores(
    trial: Trial, vectors: Floats | None, seed: int, suffix: str = "", rows: Ints | None = None
) -> dict[str, float]:
    """One track's `METRICS`; with `rows`, on just those test posts. NaN if it has no posts."""
    names, labels = [metric + suffix for metric in METRICS], trial.labels
    if labels is None:
        return {}
    if vectors is None or (rows is not None and not len(rows)):
        return dict.fromkeys(names, nan)
    scored, tested = (slice(None), slice(trial.n_train, None)) if rows is None else (rows, rows)
    train = vectors[: trial.n_train], labels[: trial.n_train]
    test = vectors[tested], labels[tested]
    groups = labels[scored], peak_topics(vectors[scored])
    scores = (
        metrics.purity(*groups),
        metrics.nmi(*groups),
        metrics.classification(*train, *test),
        metrics.retrieval(*train, *test, seed=seed),
    )
    return dict(zip(names, scores, strict=True))


def _describe_pools(
    settings: dict[str, Any], shared: SharedWork, seed: int
) -> tuple[float, dict[str, float], list[str]]:
    """Pool the training posts again as the model did. Returns the seconds, sizes and any note."""
    scheme, communities = settings.get("pooling", ""), settings.get("communities")
    if scheme not in SCHEMES:
        return 0.0, {}, []
    train = shared.train
    pooling = timed(lambda: pool_posts(train.posts, scheme, seed=seed, communities=communities))
    pools, counts = pooling.value, shared.words(settings.get("language")).value.counts
    lengths = pools @ rows_at(counts.sum(axis=1, dtype=np.float64), train.texts.of_post)
    sizes = {
        "documents": float(len(lengths)),
        "largest_words": float(lengths.max()),
        "mean_words": float(lengths.mean()),
    }
    notes = []
    if scheme != "unpooled" and pools.nnz == pools.shape[0]:
        notes.append("pooled nothing")
    elif scheme in ("network", "community") and communities is None:
        by_author = pool_posts(train.posts, "author", seed=seed)
        if (pools.shape, pools.nnz) == (by_author.shape, by_author.nnz):
            notes.append("linked no users, so it pooled by author")
    return pooling.seconds, sizes, notes


def _warm_up(model: Any, n_posts: int) -> None:
    """Get imports and compilation done, which would be charged to whichever model came first."""
    warm_up_lda()  # This also loads the word counter, which every model's scores need.
    if is_bertopic(model):
        _warm_up_umap(approximate=n_posts >= UMAP_APPROXIMATES_FROM)
    elif adapt(model).uses_embeddings:
        warm_up_clustering()


@cache
def warm_up_lda() -> None:
    _fit_silently(PooledLDA(nr_topics=2, passes=1))


@cache
def warm_up_clustering() -> None:
    _fit_silently(CommunityTopic(), _random_embeddings())


@cache
def _warm_up_umap(approximate: bool) -> None:
    from umap.umap_ import UMAP

    umap = UMAP(
        metric="cosine", force_approximation_algorithm=approximate, random_state=0, n_jobs=1
    )
    with warnings.catch_warnings(action="ignore"):
        umap.fit(_random_embeddings())


def _random_embeddings() -> Floats:
    return np.random.default_rng(0).normal(size=(WARM_UP_POSTS, 16)).astype(np.float32)


def _fit_silently(model: Any, *embeddings: Floats) -> None:
    def drop(_: logging.LogRecord) -> bool:
        return False

    log.addFilter(drop)
    try:
        model.fit(make_tweets(WARM_UP_POSTS), *embeddings)
    finally:
        log.removeFilter(drop)
