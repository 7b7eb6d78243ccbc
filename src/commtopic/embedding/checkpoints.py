"""The finished batches of a run too large for the cache, kept on disk until that run has ended."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from hashlib import blake2b
from pathlib import Path
from uuid import uuid4

import numpy as np

from commtopic.arrays import Floats
from commtopic.errors import CommtopicError
from commtopic.paths import cache_folder, made_cache_folder

_SECONDS_KEPT = 7 * 86_400
_in_use: ContextVar[list[Path]] = ContextVar("checkpoints")


@contextmanager
def resumable() -> Iterator[None]:
    """Keep checkpoints until the outermost such block ends well; then delete them."""
    if _in_use.get(None) is not None:
        yield
        return
    used: list[Path] = []
    token = _in_use.set(used)
    try:
        yield
    finally:
        _in_use.reset(token)
    for path in [*used, *_abandoned()]:
        path.unlink(missing_ok=True)


def checkpoint_files() -> list[Path]:
    return list(cache_folder().glob("checkpoint-*.npy"))


def read_checkpoint(encoder_key: str, texts: Sequence[str]) -> dict[str, Floats]:
    """The vectors of just this batch of texts, if an earlier run finished it."""
    path = _file(encoder_key, texts)
    _in_use.get().append(path)
    try:
        return dict(zip(texts, np.load(path), strict=True))
    except (OSError, EOFError, ValueError):  # Never made, or cut by a power failure.
        return {}


def write_checkpoint(encoder_key: str, vectors: dict[str, Floats]) -> None:
    path = _file(encoder_key, list(vectors))
    # Renamed when whole, since another run may be reading or writing the same batch.
    unfinished = path.with_stem(f"{path.stem}-{uuid4().hex}")
    try:
        made_cache_folder()
        unfinished.touch(mode=0o600)
        np.save(unfinished, np.stack(list(vectors.values())))
        unfinished.replace(path)
    except OSError as error:
        with suppress(OSError):
            unfinished.unlink()
        raise CommtopicError(
            f"cannot keep embeddings in {path.parent} ({error}); make room and run again, "
            "or set COMMTOPIC_CACHE to a folder on another disk"
        ) from error


def _file(encoder_key: str, texts: Sequence[str]) -> Path:
    digest = blake2b(repr([encoder_key, *texts]).encode(), digest_size=16)
    return cache_folder() / f"checkpoint-{digest.hexdigest()}.npy"


def _abandoned() -> Iterator[Path]:
    for path in checkpoint_files():
        with suppress(FileNotFoundError):  # Another run has just ended.
            if path.stat().st_mtime < time.time() - _SECONDS_KEPT:
                yield path
