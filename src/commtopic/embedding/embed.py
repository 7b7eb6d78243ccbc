"""Embedding texts of any length, each only once."""

from collections.abc import Sequence

import numpy as np

from commtopic.arrays import Floats, grouping, unit_rows
from commtopic.embedding.cache import read_cached, write_cached
from commtopic.embedding.encoders import Encoder
from commtopic.errors import CommtopicError, require_one_each
from commtopic.progress import log, stage

_BATCH = 2048


def embed(texts: Sequence[str], encoder: Encoder) -> Floats:
    """A unit vector for each of one or more texts, from the cache where it is there."""
    vectors = read_cached(encoder.cache_key, texts)
    missing = sorted({text for text in texts if text not in vectors}, key=lambda t: (-len(t), t))
    log.info(
        f"Embedding {len(missing):,} texts with {encoder.description}; "
        f"{len(vectors):,} more are cached"
    )
    with stage("Embedding", total=len(missing)) as advance:
        for start in range(0, len(missing), _BATCH):
            batch = missing[start : start + _BATCH]
            # Rounded as the cache rounds them, so that a second run gives the same topics.
            fresh = dict(zip(batch, _embed_whole(batch, encoder).astype(np.float16), strict=True))
            write_cached(encoder.cache_key, fresh)
            vectors |= fresh
            advance(len(batch))
    return np.stack([vectors[text] for text in texts], dtype=np.float32)


def checked_embeddings(embeddings: object, n_posts: int) -> Floats:
    """The user's embeddings as an array, if they are one finite row for each post."""
    try:
        vectors = np.asarray(embeddings, dtype=np.float32)
    except (TypeError, ValueError, RuntimeError) as error:
        raise CommtopicError(f"embeddings must be a NumPy array of numbers ({error})") from error
    if vectors.ndim != 2 or vectors.shape[1] < 2:
        raise CommtopicError(f"embeddings has shape {vectors.shape}; pass (posts, dimensions)")
    require_one_each("embeddings", vectors, n_posts, "post")
    if (broken := np.flatnonzero(~np.isfinite(vectors).all(axis=1))).size:
        raise CommtopicError(f"embeddings has NaN or infinity in row {broken[0]}; embed it again")
    return vectors


def _embed_whole(texts: list[str], encoder: Encoder) -> Floats:
    """A text too long for the encoder is the mean of its parts, weighted by their length."""
    parts, owners = [], []
    pending = list(enumerate(texts))
    while pending:
        fits = encoder.fits([text for _, text in pending])
        too_long = []
        for (owner, text), fitting in zip(pending, fits, strict=True):
            if fitting or len(text) < 2:
                parts.append(text)
                owners.append(owner)
            else:
                too_long += [(owner, half) for half in _halves(text)]
        pending = too_long
    lengths = np.array([len(part) for part in parts], dtype=np.float32)
    vectors = unit_rows(checked_embeddings(encoder.encode(parts), len(parts)))
    return unit_rows(grouping(np.array(owners), len(texts), lengths) @ vectors)


def _halves(text: str) -> tuple[str, str]:
    middle = len(text) // 2
    space = text.find(" ", middle, middle + min(40, middle // 2))
    split = space if space > 0 else middle
    return text[:split], text[split:]
