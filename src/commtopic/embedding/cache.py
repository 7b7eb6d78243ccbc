"""Embeddings kept on disk between runs, in files that only their owner can read."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from uuid import uuid4

import numpy as np

from commtopic.arrays import Floats
from commtopic.errors import CommtopicError
from commtopic.paths import cache_folder, ensure_cache_folder

MAX_CACHED_TEXTS = 250_000
_DEFAULT_LIMIT_MB = "2000"
_CHECKPOINT_DAYS = 7
_SECONDS_PER_DAY = 86_400
_SCHEMA = """
    PRAGMA auto_vacuum = FULL;
    CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, day INTEGER);
    CREATE INDEX IF NOT EXISTS by_day ON vectors (day);
"""
_BYTES_USED = """SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
_EVICT = "DELETE FROM vectors WHERE rowid IN (SELECT rowid FROM vectors ORDER BY day LIMIT 64)"

_run_checkpoints: ContextVar[list[Path]] = ContextVar("checkpoints")


@dataclass(frozen=True)
class EmbeddingStore:
    """Where one encoder's vectors are kept. This base class keeps nothing."""

    encoder_key: str | None

    def read(self, texts: Sequence[str]) -> dict[str, Floats]:
        """The vectors that were kept of this batch of texts."""
        return {}

    def write(self, vectors: dict[str, Floats]) -> None:
        """Keep the vectors that `read` lacked for a batch."""


def open_store(encoder_key: str | None, n_texts: int) -> EmbeddingStore:
    """The store for a run that embeds so many texts."""
    if not cache_limit() or not encoder_key:
        return EmbeddingStore(None)
    # A larger run would be slow to write row by row, and would evict its own rows.
    return _Cache(encoder_key) if n_texts <= MAX_CACHED_TEXTS else _Checkpoints(encoder_key)


class _Cache(EmbeddingStore):
    """An SQLite row for each text. When it is full, the least recently used are dropped."""

    def read(self, texts: Sequence[str]) -> dict[str, Floats]:
        vectors, today = {}, _today()
        with _database() as database:
            for text in texts:
                key = self._key(text)
                rows = database.execute("SELECT vector, day FROM vectors WHERE key = ?", [key])
                for vector, day in rows.fetchall():
                    vectors[text] = np.frombuffer(vector, dtype="<f2")
                    if day != today:
                        database.execute("UPDATE vectors SET day = ? WHERE key = ?", [today, key])
        return vectors

    def write(self, vectors: dict[str, Floats]) -> None:
        rows = [(self._key(t), v.astype("<f2").tobytes(), _today()) for t, v in vectors.items()]
        with _database() as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            while database.execute(_BYTES_USED).fetchone()[0] > cache_limit():
                database.execute(_EVICT)

    def _key(self, text: str) -> bytes:
        return blake2b(f"{self.encoder_key}\n{text}".encode(), digest_size=16).digest()


class _Checkpoints(EmbeddingStore):
    """A file for each batch, outside the cache's limit, until the `resumable` block succeeds."""

    def read(self, texts: Sequence[str]) -> dict[str, Floats]:
        path = self._path(texts)
        _run_checkpoints.get().append(path)
        try:
            return dict(zip(texts, np.load(path), strict=True))
        except (OSError, EOFError, ValueError):  # Never written, or cut short by a power failure.
            return {}

    def write(self, vectors: dict[str, Floats]) -> None:
        path = self._path(list(vectors))
        # Renamed when whole, since another run may be reading or writing the same batch.
        unfinished = path.with_stem(f"{path.stem}-{uuid4().hex}")
        try:
            ensure_cache_folder()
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

    def _path(self, texts: Sequence[str]) -> Path:
        digest = blake2b(repr([self.encoder_key, *texts]).encode(), digest_size=16)
        return cache_folder() / f"checkpoint-{digest.hexdigest()}.npy"


@contextmanager
def resumable() -> Iterator[None]:
    """When the outermost such block succeeds, delete its checkpoints and any expired ones."""
    if _run_checkpoints.get(None) is not None:
        yield
        return
    used: list[Path] = []
    token = _run_checkpoints.set(used)
    try:
        yield
    finally:
        _run_checkpoints.reset(token)
    expiry = time.time() - _CHECKPOINT_DAYS * _SECONDS_PER_DAY
    for path in used:
        path.unlink(missing_ok=True)
    for path in checkpoint_files():
        with suppress(FileNotFoundError):  # Another run has just ended.
            if path.stat().st_mtime < expiry:
                path.unlink()


def checkpoint_files() -> list[Path]:
    return list(cache_folder().glob("checkpoint-*.npy"))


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


def _files() -> list[Path]:
    return [cache_file(), Path(f"{cache_file()}-journal"), *checkpoint_files()]


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    path = cache_file()
    try:
        ensure_cache_folder()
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


def _today() -> int:
    return int(time.time() // _SECONDS_PER_DAY)
