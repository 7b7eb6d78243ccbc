"""Embedding texts of any length, each only once."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

from commtopic.arrays import Floats, Ints, grouping, slices, unit_rows
from commtopic.embedding.cache import (
    cache_key_of,
    read_cached,
    read_checkpoint,
    resumable,
    write_cached,
    write_checkpoint,
)
from commtopic.embedding.encoders import Encoder
from commtopic.embedding.matrix import as_matrix
from commtopic.errors import CommtopicError, require_one_each
from commtopic.execution.executor import LOCAL, Executor
from commtopic.execution.memory import spilled_rows
from commtopic.progress import log, stage

Embeddings = Callable[[Ints], Floats]
"""Gives the vectors of the texts with these numbers. There may be too many to hold at once."""

Vectors = dict[str, Floats]

BATCH = 2048
# More texts would flush the cache, and slowly. They are kept by the batch, until the run ends.
MOST_TEXTS_CACHED = 250_000


def embeddings_of(texts: pl.Series, encoder: Encoder) -> Embeddings:
    """Embed texts among which there may be copies."""
    vectors = embed_distinct(texts.unique().sort(), encoder)
    place = texts.rank("dense").to_numpy() - 1
    return lambda rows: vectors[place[rows]].astype(np.float32)


def embed_distinct(texts: pl.Series, encoder: Encoder, executor: Executor = LOCAL) -> Floats:
    """A unit vector for each text, in half precision, and on disk if they are many."""
    log.info(f"Embedding {len(texts):,} texts with {encoder.description}")
    with resumable():
        return spilled_rows(_embed_batches(texts, encoder, executor), len(texts))


def checked_embeddings(embeddings: object, n_posts: int) -> Floats:
    """The user's embeddings as an array, if they are one finite row for each post."""
    vectors = as_matrix(embeddings)
    if vectors.ndim != 2 or vectors.shape[1] < 2:
        raise CommtopicError(f"embeddings has shape {vectors.shape}; pass (posts, dimensions)")
    require_one_each("embeddings", vectors, n_posts, "post")
    finite = [np.isfinite(vectors[part]).all(axis=1) for part in slices(n_posts, BATCH)]
    if (broken := np.flatnonzero(~np.concatenate(finite))).size:
        raise CommtopicError(f"embeddings has NaN or infinity in row {broken[0]}; embed it again")
    return vectors


def unit_vectors(texts: list[str], encoder: Encoder) -> Floats:
    """The encoder's vectors of texts that fit it, checked and of length 1."""
    return unit_rows(checked_embeddings(encoder.encode(texts), len(texts)).astype(np.float32))


def _embed_batches(texts: pl.Series, encoder: Encoder, executor: Executor) -> Iterator[Floats]:
    key, many = cache_key_of(encoder), len(texts) > MOST_TEXTS_CACHED
    read, write = (read_checkpoint, write_checkpoint) if many else (read_cached, write_cached)
    batches = (texts[part].to_list() for part in slices(len(texts), BATCH))
    begun = ((batch, read(key, batch) if key else {}) for batch in batches)
    n_kept = len(texts)
    with stage("Embedding", total=len(texts)) as advance:
        for vectors, fresh in executor.map(partial(_complete, encoder), begun, with_model=True):
            if key and fresh:
                write(key, {text: vectors[place] for text, place in fresh.items()})
            n_kept -= len(fresh)
            advance(len(vectors))
            yield vectors
    if n_kept:
        log.info(f"{n_kept:,} of them were embedded by an earlier run")


def _complete(encoder: Encoder, begun: tuple[list[str], Vectors]) -> tuple[Floats, dict[str, int]]:
    """A batch's vectors, from those that were kept; and where the new ones are among them."""
    texts, vectors = begun
    fresh = {text: place for place, text in enumerate(texts) if text not in vectors}
    if fresh:
        vectors = vectors | dict(zip(fresh, _embed_whole(list(fresh), encoder), strict=True))
    # Rounded as the cache rounds them, so that a second run gives the same topics.
    return np.stack([vectors[text] for text in texts], dtype=np.float16), fresh


def _embed_whole(texts: list[str], encoder: Encoder) -> Floats:
    """A text too long for the encoder is the mean of its parts, weighted by their length."""
    parts, owners = [], []
    pending = list(enumerate(texts))
    while pending:
        too_long = []
        for owner, text in pending:
            if len(text) < 2 or encoder.fits(text):
                parts.append(text)
                owners.append(owner)
            else:
                too_long += [(owner, half) for half in _halves(text)]
        pending = too_long
    lengths = np.array([len(part) for part in parts], dtype=np.float32)
    vectors = unit_vectors(parts, encoder)
    return unit_rows(grouping(np.array(owners), len(texts), lengths) @ vectors)


def _halves(text: str) -> tuple[str, str]:
    middle = len(text) // 2
    space = text.find(" ", middle, middle + min(40, middle // 2))
    split = space if space > 0 else middle
    return text[:split], text[split:]
