"""From a model's posts to their embeddings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from commtopic.arrays import Floats, Ints, grouping, unit_rows
from commtopic.batches.memory import trim_heap
from commtopic.batches.slicing import vector_batches
from commtopic.embedding.embed import Embeddings, checked_embeddings, embed_distinct, embeddings_of
from commtopic.embedding.encoders import Encoder, choose_encoder, forget_encoders, is_our_model
from commtopic.embedding.estimating import estimate_embeddings
from commtopic.errors import CommtopicError
from commtopic.posts.corpus import Corpus
from commtopic.posts.words import WordCounts

# From here on, loading the encoder again is nothing beside the fit, and its memory is wanted.
_TEXTS_WORTH_A_RELOAD = 10_000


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

    @property
    def source(self) -> Any:
        """The model to load, if any. A saved file could name anything as the default."""
        if self.model is None and is_our_model(self.default):
            return self.default
        return self.model

    def for_fit(self, corpus: Corpus, given: Any, sample: Ints, words: WordCounts) -> Embeddings:
        """As `of_texts`, but our own encoder on a CPU reads little more than the sample."""
        own = self._estimated(corpus, sample, words) or self.of_texts(corpus, given)
        if len(sample) >= _TEXTS_WORTH_A_RELOAD:
            forget_encoders()
            trim_heap()
        return own

    def of_texts(self, corpus: Corpus, given: Any) -> Embeddings:
        """The vectors of the distinct texts. Given ones are averaged over a text's copies."""
        if given is None:
            vectors = embed_distinct(corpus.texts.clean, self._encoder())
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
        return self._checked(embeddings_of(texts, self._encoder()))

    def _estimated(self, corpus: Corpus, sample: Ints, words: WordCounts) -> Embeddings | None:
        if not self.default or len(sample) == len(corpus.texts):
            return None
        if (encoder := self._encoder()).on_gpu:
            return None
        return estimate_embeddings(corpus.texts.clean, words.counts, sample, encoder)

    def _encoder(self) -> Encoder:
        if self.source is None:
            raise CommtopicError(
                "this model was fitted with your own embeddings or encoder; pass embeddings for "
                "these posts, or set embedding_model, as in load(path, embedding_model=...)"
            )
        return choose_encoder(self.source, self.device, ours=self.model is None)

    def _checked(self, embeddings: Embeddings) -> Embeddings:
        found = embeddings(np.arange(0)).shape[1]
        if self.dimensions not in (None, found):
            raise CommtopicError(
                f"the embeddings have {found} dimensions but the model was fitted on "
                f"{self.dimensions}; use the same encoder as for fit"
            )
        return embeddings
