"""From a model's posts to their embeddings."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import finalize

import numpy as np
import polars as pl

from commtopic.arrays import Floats, Ints, grouping, unit_rows, vector_batches
from commtopic.embedding.embed import Embeddings, checked_embeddings, embed_distinct, embeddings_of
from commtopic.embedding.encoders import Encoder, choose_encoder, forget_encoders, is_our_model
from commtopic.embedding.estimating import estimate_embeddings
from commtopic.embedding.fingerprint import fingerprint_of, same_encoder
from commtopic.errors import CommtopicError
from commtopic.execution.executor import LOCAL, Executor
from commtopic.execution.memory import trim_heap
from commtopic.progress import log
from commtopic.text.corpus import Corpus
from commtopic.text.words import WordCounts

# From here on, loading the encoder again is nothing beside the fit, and its memory is wanted.
_TEXTS_WORTH_A_RELOAD = 10_000

# By the encoder's cache key, or the id of the user's object, so that each is probed once.
_fingerprints: dict[Hashable, Floats] = {}


@dataclass(frozen=True)
class Embedder:
    """Where a model's embeddings come from, when the caller gives none."""

    model: Any
    """The user's `embedding_model`."""
    default: str | None
    """Our own model, if that is what `fit` used."""
    device: str | None
    dimensions: int | None = None
    """Those of the fitted model."""
    fingerprint: Floats | None = None
    """That of the fitted model's encoder, if known. Any other encoder is refused."""
    executor: Executor = LOCAL

    @property
    def source(self) -> Any:
        """The model to load, if any. A saved file could name anything as the default."""
        if self.model is None and is_our_model(self.default):
            return self.default
        return self.model

    def take_fingerprint(self, given: Any) -> Floats | None:
        """What `fit` keeps to know its encoder again; None if it is `given` embeddings."""
        found = self._probe(self._encoder) if given is None else None
        if isinstance(found, str):
            log.warning(
                f"The encoder failed on a test sentence ({found}), so this model cannot tell it "
                "from another; take care to use the same one for new posts"
            )
            return None
        return found

    def for_bertopic(self) -> Any:
        """The encoder as BERTopic's `embedding_model`. From a name, it would ask the Hub."""
        if not isinstance(self.source, str):
            return self.source
        from bertopic.backend._sentencetransformers import SentenceTransformerBackend

        from commtopic.embedding.transformer import load_model

        model = load_model(self.source, self.device, ours=self.model is None)
        backend = SentenceTransformerBackend(model)
        backend._hf_model = self.source  # BERTopic's `save` records this name.
        return backend

    def for_fit(self, corpus: Corpus, given: Any, sample: Ints, words: WordCounts) -> Embeddings:
        """As `of_texts`, but our own encoder on a CPU reads little more than the sample."""
        own = self._estimated(corpus, sample, words) or self.of_texts(corpus, given)
        if len(sample) >= _TEXTS_WORTH_A_RELOAD:
            vars(self).pop("_encoder", None)
            forget_encoders()
            trim_heap()
        return own

    def of_texts(self, corpus: Corpus, given: Any) -> Embeddings:
        """The vectors of the distinct texts. Given ones are averaged over a text's copies."""
        if given is None:
            vectors = embed_distinct(corpus.texts.clean, self._encoder, self.executor)
            return self._checked(lambda texts: vectors[texts].astype(np.float32))
        of_posts = checked_embeddings(given, len(corpus))
        copies = grouping(corpus.texts.of_post, len(corpus.texts))

        def averaged(texts: Ints) -> Floats:
            means = np.zeros((len(texts), of_posts.shape[1]), dtype=np.float32)
            for part in vector_batches(len(texts)):
                posts = copies[texts[part]].tocoo()
                sums = grouping(posts.row, len(part)) @ of_posts[posts.col].astype(np.float32)
                means[part] = unit_rows(sums)
            return means

        return self._checked(averaged)

    def of_posts(self, corpus: Corpus, rows: Ints, given: Any) -> Embeddings:
        """The vectors of these rows, by their position among them."""
        if given is None:
            return self.of_strings(corpus.cleaned["clean"].gather(rows))
        vectors = checked_embeddings(given, len(corpus))
        return self._checked(lambda places: unit_rows(vectors[rows[places]].astype(np.float32)))

    def of_strings(self, texts: pl.Series) -> Embeddings:
        if texts.is_empty():
            return lambda _: np.zeros((0, self.dimensions or 0), dtype=np.float32)
        return self._checked(embeddings_of(texts, self._encoder))

    def _estimated(self, corpus: Corpus, sample: Ints, words: WordCounts) -> Embeddings | None:
        if not self.default or len(sample) == len(corpus.texts) or self._encoder.on_gpu:
            return None
        return estimate_embeddings(
            corpus.texts.clean, words.counts, sample, self._encoder, self.executor
        )

    @cached_property
    def _encoder(self) -> Encoder:
        if self.source is None:
            raise CommtopicError(
                "this model was fitted with your own embeddings or encoder; pass embeddings for "
                "these posts, or set embedding_model, as in load(path, embedding_model=...)"
            )
        encoder = choose_encoder(
            self.source, self.device, ours=self.model is None, executor=self.executor
        )
        if self.fingerprint is not None:
            self._require_same_encoder(encoder, self.fingerprint)
        return encoder

    def _require_same_encoder(self, encoder: Encoder, fitted: Floats) -> None:
        found: Floats | str | None = _fingerprints.get(encoder.cache_key or id(self.source))
        if found is None:
            found = self._probe(encoder)
        if isinstance(found, str):
            raise CommtopicError(
                f"{encoder.description} failed on a test sentence that the encoder used for fit "
                f"could embed ({found}); set embedding_model to that encoder"
            )
        self._require_dimensions(found.shape[1])
        if not same_encoder(fitted, found):
            raise CommtopicError(
                f"this model was fitted with another encoder than {encoder.description}, whose "
                "vectors would give wrong topics; set embedding_model to the one used for fit"
                f"{f' ({self.default})' if is_our_model(self.default) else ''}, or fit again"
            )

    def _probe(self, encoder: Encoder) -> Floats | str:
        (found,) = self.executor.map(fingerprint_of, [encoder], with_model=True)
        if isinstance(found, str):
            return found
        if encoder.cache_key:
            _fingerprints[encoder.cache_key] = found
        else:
            with suppress(TypeError):  # With no weak reference, its id could pass to another.
                finalize(self.source, _fingerprints.pop, id(self.source), None)
                _fingerprints[id(self.source)] = found
        return found

    def _checked(self, embeddings: Embeddings) -> Embeddings:
        self._require_dimensions(embeddings(np.arange(0)).shape[1])
        return embeddings

    def _require_dimensions(self, found: int) -> None:
        if self.dimensions not in (None, found):
            raise CommtopicError(
                f"the embeddings have {found} dimensions but the model was fitted on "
                f"{self.dimensions}; use the same encoder as for fit"
            )
