"""Embeddings kept between runs, in one SQLite file that only its owner can read."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from hashlib import blake2b
from pathlib import Path
from uuid import uuid4

import numpy as np

from commtopic.arrays import Floats
from commtopic.embedding.encoders import Encoder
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


_DEFAULT_LIMIT_MB = "2000"
_SCHEMA = """
    PRAGMA auto_vacuum = FULL;
    CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, day INTEGER);
    CREATE INDEX IF NOT EXISTS by_day ON vectors (day);
"""


def cache_file() -> Path:
    return cache_folder() / "embeddings.sqlite"


def cache_limit() -> int:
    """The most bytes that the cache may take."""
    megabytes = os.environ.get("COMMTOPIC_CACHE_MB") or _DEFAULT_LIMIT_MB
    if not megabytes.isdecimal():
        raise CommtopicError(f"COMMTOPIC_CACHE_MB is {megabytes!r}; set it to a whole number")
    return int(megabytes) * 1_000_000


def cache_size() -> int:
    """The bytes that the cache takes now, with the checkpoints of unfinished runs."""
    return sum(path.stat().st_size for path in _files() if path.exists())


def clear_cache() -> None:
    """Delete every cached embedding."""
    for path in _files():
        path.unlink(missing_ok=True)


def read_cached(encoder_key: str, texts: Sequence[str]) -> dict[str, Floats]:
    """The vectors that are cached for these texts."""
    found = {}
    with _database() as database:
        today = _today()
        for text in texts:
            key = _key(encoder_key, text)
            row = database.execute("SELECT vector, day FROM vectors WHERE key = ?", [key])
            for vector, day in row.fetchall():
                found[text] = np.frombuffer(vector, dtype="<f2")
                if day != today:
                    database.execute("UPDATE vectors SET day = ? WHERE key = ?", [today, key])
    return found


def write_cached(encoder_key: str, vectors: dict[str, Floats]) -> None:
    """Keep these texts' vectors, dropping the longest unused where the cache is full."""
    rows = [
        (_key(encoder_key, text), vector.astype("<f2").tobytes(), _today())
        for text, vector in vectors.items()
    ]
    with _database() as database:
        database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
        in_use = """SELECT (page_count - freelist_count) * page_size
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        evict = (
            "DELETE FROM vectors WHERE rowid IN (SELECT rowid FROM vectors ORDER BY day LIMIT 64)"
        )
        while database.execute(in_use).fetchone()[0] > cache_limit():
            database.execute(evict)


def cache_key_of(encoder: Encoder) -> str | None:
    """What the encoder's vectors are kept under; None if they are not kept."""
    return encoder.cache_key if cache_limit() else None


def _files() -> list[Path]:
    return [cache_file(), Path(f"{cache_file()}-journal"), *checkpoint_files()]


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    path = cache_file()
    try:
        made_cache_folder()
        path.touch(mode=0o600)
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            database.executescript(_SCHEMA)
            yield database
    except (OSError, sqlite3.Error) as error:
        raise CommtopicError(
            f"cannot use the embedding cache {path} ({error}); make room, run "
            "`commtopic cache --clear`, set COMMTOPIC_CACHE to another folder, "
            "or turn it off with COMMTOPIC_CACHE_MB=0"
        ) from error


def _key(encoder_key: str, text: str) -> bytes:
    return blake2b(f"{encoder_key}\n{text}".encode(), digest_size=16).digest()


def _today() -> int:
    return int(time.time() // 86_400)
