"""Work that the models of a comparison share. It is done once, and each is charged in full."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl

from commtopic.arrays import Floats, Ints, numbered, rows_at, vector_batches
from commtopic.embedding.cache import cache_key_of, read_cached
from commtopic.embedding.embed import Embeddings, embeddings_of
from commtopic.embedding.encoders import Encoder, choose_encoder, default_model
from commtopic.evaluation.trial import Trial
from commtopic.execution.memory import spilled_rows
from commtopic.text.corpus import Corpus
from commtopic.text.words import WordCounts

T = TypeVar("T")

_TIMED_SAMPLE = 1000


@dataclass(frozen=True)
class Timed(Generic[T]):
    value: T
    seconds: float


def timed(work: Callable[[], T]) -> Timed[T]:
    start = perf_counter()
    return Timed(work(), perf_counter() - start)


@dataclass(frozen=True)
class Embedded:
    vectors: Floats
    """A row for each post, the training posts first."""
    seconds: float
    estimated: bool
    """Whether the seconds come from a sample, because the cache held some of the vectors."""
    encoder: str


class SharedWork:
    """The training and the test posts are separate corpora, so nothing passes between them."""

    def __init__(self, trial: Trial) -> None:
        self.train, self.test = Corpus(trial.train), Corpus(trial.test)
        self.cleaning_seconds = timed(lambda: (self.train.texts, self.test.cleaned)).seconds
        self._done: dict[Hashable, Any] = {}

    def words(self, language: Any, n_gram_range: tuple[int, int] = (1, 1)) -> Timed[WordCounts]:
        """The training words, which the corpus now keeps, and the time to find and count them."""
        found = self._once(repr(language), lambda: timed(lambda: self.train.languages(language)))
        counted = self._once(
            (*found.value, *n_gram_range),
            lambda: timed(lambda: self.train.word_counts(found.value, n_gram_range)),
        )
        return Timed(counted.value, found.seconds + counted.seconds)

    def embeddings(self, model: Any, device: str | None, language: Any) -> Embedded:
        """The posts' embeddings by `model`, or by the default for the training posts' language."""
        ours = model is None
        if ours:
            model = default_model(language, self.train.languages(language))
        key = (model if isinstance(model, str) else id(model), device, ours)
        return self._once(key, lambda: self._embed(choose_encoder(model, device, ours=ours)))

    def _embed(self, encoder: Encoder) -> Embedded:
        known, new = self.train.texts, self.test.cleaned["clean"]
        readable = (new != "").to_numpy()
        texts = pl.concat([known.clean, new.filter(readable)])
        of_post = np.append(known.of_post, numbered(readable, len(known)))

        key, sample = cache_key_of(encoder), _even_sample(texts.unique().sort())
        cached = bool(key and read_cached(key, sample))
        embeddings = timed(lambda: embeddings_of(texts, encoder))
        seconds = embeddings.seconds
        if cached:
            # A warm cache must not make a model look quick, so time the sample and scale it up.
            share = sum(map(len, sample)) / int(texts.unique().str.len_chars().sum())
            seconds = timed(lambda: encoder.encode(sample)).seconds / share
        parts = (_rows_of(embeddings.value, of_post[b]) for b in vector_batches(len(of_post)))
        return Embedded(spilled_rows(parts, len(of_post)), seconds, cached, encoder.description)

    def _once(self, key: Hashable, work: Callable[[], T]) -> T:
        if key not in self._done:
            self._done[key] = work()
        return self._done[key]


def _even_sample(texts: pl.Series) -> list[str]:
    return texts[:: len(texts) // _TIMED_SAMPLE + 1].to_list()


def _rows_of(embeddings: Embeddings, texts: Ints) -> Floats:
    """These texts' vectors, in the half precision that they are kept in; zeros for no text."""
    return rows_at(embeddings(texts[texts >= 0]), numbered(texts >= 0)).astype(np.float16)
