"""Embeddings kept between runs, in one SQLite file that only its owner can read."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import blake2b
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from commtopic.arrays import Floats
from commtopic.errors import CommtopicError
from commtopic.paths import user_path

_DEFAULT_LIMIT_MB = "2000"
_SCHEMA = """
    PRAGMA auto_vacuum = FULL;
    CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, day INTEGER);
    CREATE INDEX IF NOT EXISTS by_day ON vectors (day);
"""


def cache_file() -> Path:
    """Where the embeddings are: in `$COMMTOPIC_CACHE`, or else in the user's cache folder."""
    folder = os.environ.get("COMMTOPIC_CACHE") or user_cache_path("commtopic", appauthor=False)
    return user_path(folder) / "embeddings.sqlite"


def cache_limit() -> int:
    """The most bytes that the cache may take."""
    megabytes = os.environ.get("COMMTOPIC_CACHE_MB") or _DEFAULT_LIMIT_MB
    if not megabytes.isdecimal():
        raise CommtopicError(f"COMMTOPIC_CACHE_MB is {megabytes!r}; set it to a whole number")
    return int(megabytes) * 1_000_000


def cache_size() -> int:
    """The bytes that the cache takes now."""
    return cache_file().stat().st_size if cache_file().exists() else 0


def clear_cache() -> None:
    """Delete every cached embedding."""
    for suffix in ("", "-journal"):
        Path(f"{cache_file()}{suffix}").unlink(missing_ok=True)


def read_cached(encoder_key: str | None, texts: Sequence[str]) -> dict[str, Floats]:
    """The vectors that are cached for these texts."""
    if encoder_key is None or not cache_limit():
        return {}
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


def write_cached(encoder_key: str | None, vectors: dict[str, Floats]) -> None:
    """Keep these texts' vectors, dropping the longest unused where the cache is full."""
    if encoder_key is None or not cache_limit():
        return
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


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    path = cache_file()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            database.executescript(_SCHEMA)
            yield database
    except (OSError, sqlite3.Error) as error:
        raise CommtopicError(
            f"cannot use the embedding cache {path} ({error}); run `commtopic cache --clear`, "
            "set COMMTOPIC_CACHE to another folder, or turn it off with COMMTOPIC_CACHE_MB=0"
        ) from error


def _key(encoder_key: str, text: str) -> bytes:
    return blake2b(f"{encoder_key}\n{text}".encode(), digest_size=16).digest()


def _today() -> int:
    return int(time.time() // 86_400)
