"""From posts to embeddings, and from those to a place among a fitted model's clusters."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from commtopic.arrays import Floats, Ints, grouping, look_up, unit_rows
from commtopic.embedding.embed import checked_embeddings, embed
from commtopic.embedding.encoders import choose_encoder, is_our_model
from commtopic.errors import CommtopicError
from commtopic.posts.corpus import Corpus
from commtopic.topics.clustering import Clustering
from commtopic.topics.context import Context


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

    def of_texts(self, corpus: Corpus, given: Any) -> Floats:
        """A vector for each distinct text. Given ones are averaged over its copies."""
        if given is None:
            return self.encode(corpus.texts.clean)
        copies = grouping(corpus.texts.of_post, len(corpus.texts))
        return unit_rows(copies @ self._checked(checked_embeddings(given, len(corpus))))

    def of_rows(self, corpus: Corpus, rows: Ints, given: Any) -> Floats:
        if given is None:
            return self.encode(corpus.cleaned["clean"].gather(rows).to_list())
        return unit_rows(self._checked(checked_embeddings(given, len(corpus)))[rows])

    def encode(self, texts: list[str]) -> Floats:
        if not texts:
            return np.zeros((0, self.dimensions or 0), dtype=np.float32)
        if self.source is None:
            raise CommtopicError(
                "this model was fitted with your own embeddings or encoder; pass embeddings for "
                "these posts, or set embedding_model, as in load(path, embedding_model=...)"
            )
        encoder = choose_encoder(self.source, self.device, ours=self.model is None)
        return self._checked(embed(texts, encoder))

    def _checked(self, vectors: Floats) -> Floats:
        if self.dimensions not in (None, vectors.shape[1]):
            raise CommtopicError(
                f"the embeddings have {vectors.shape[1]} dimensions but the model was fitted on "
                f"{self.dimensions}; use the same encoder as for fit"
            )
        return vectors


def place_posts(
    corpus: Corpus,
    embeddings: Any,
    embedder: Embedder,
    context: Context,
    clustering: Clustering,
    text_only: bool = False,
) -> tuple[Floats, Ints]:
    """Each post's pooled vector and cluster: a known text's own, or else the nearest."""
    keys = corpus.cleaned["key"]
    known = np.full(len(keys), -1) if text_only else clustering.known.find(keys)
    new = np.flatnonzero((known < 0) & (keys != "").to_numpy())
    own = embedder.of_rows(corpus, new, embeddings)
    placed = context.place(corpus, new, own, text_only)

    vectors = np.zeros((len(keys), len(context.mean)), dtype=np.float32)
    vectors[known >= 0], vectors[new] = clustering.vectors[known[known >= 0]], placed
    clusters = look_up(clustering.of_text, known)
    clusters[new] = clustering.assign(own - context.mean, placed)
    return vectors, clusters
