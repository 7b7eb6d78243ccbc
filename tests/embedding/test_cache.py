import stat

import numpy as np
import polars as pl
import pytest

from commtopic import CommtopicError
from commtopic.embedding import cache
from commtopic.embedding.cache import cache_file, cache_size, clear_cache, open_store, resumable
from commtopic.embedding.embedder import embeddings_of


def embed(texts, encoder):
    return embeddings_of(pl.Series(texts), encoder)(np.arange(len(texts)))


class CountingEncoder:
    description = "a test's encoder"

    def __init__(self, cache_key="counting"):
        self.cache_key, self.seen = cache_key, []

    def fits(self, text):
        return True

    def encode(self, texts):
        self.seen += texts
        return np.array([np.random.default_rng(list(t.encode())).normal(size=384) for t in texts])


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COMMTOPIC_CACHE", str(tmp_path / "cache"))


def test_a_second_run_embeds_only_what_is_new_and_gets_the_same_vectors():
    first, second, other = CountingEncoder(), CountingEncoder(), CountingEncoder("other")
    vectors = embed(["a private remark", "two"], first)
    assert np.array_equal(embed(["a private remark", "two", "three"], second)[:2], vectors)
    assert second.seen == ["three"]
    embed(["two"], other)
    assert other.seen == ["two"]
    assert b"private remark" not in cache_file().read_bytes()
    assert stat.S_IMODE(cache_file().stat().st_mode) == 0o600
    assert stat.S_IMODE(cache_file().parent.stat().st_mode) == 0o700


def test_the_cache_stays_within_its_limit_and_keeps_the_latest(monkeypatch):
    monkeypatch.setenv("COMMTOPIC_CACHE_MB", "1")
    embed([f"old {n}" for n in range(3000)], CountingEncoder())
    embed(["latest"], CountingEncoder())
    assert 500_000 < cache_size() <= 1_000_000
    embed(["latest"], again := CountingEncoder())
    assert again.seen == []
    clear_cache()
    assert cache_size() == 0


def test_a_damaged_cache_names_the_remedy():
    embed(["one"], CountingEncoder())
    cache_file().write_bytes(b"not a database" * 100)
    with pytest.raises(CommtopicError, match="cache --clear"):
        embed(["one"], CountingEncoder())


@pytest.mark.parametrize(("n_texts", "outlives_the_run"), [(1, True), (10**7, False)])
def test_either_store_gives_back_what_it_was_given(n_texts, outlives_the_run):
    store, vector = open_store("encoder", n_texts), np.arange(4, dtype=np.float16)
    with resumable():
        assert store.read(["a post"]) == {}
        store.write({"a post": vector})
        assert np.array_equal(store.read(["a post"])["a post"], vector)
    with resumable():
        assert bool(store.read(["a post"])) == outlives_the_run


@pytest.mark.parametrize("n_texts", [1, cache.MAX_CACHED_TEXTS + 1])
def test_nothing_is_kept_with_a_limit_of_zero(n_texts, monkeypatch):
    monkeypatch.setenv("COMMTOPIC_CACHE_MB", "0")
    open_store("encoder", n_texts).write({"a post": np.ones(4)})
    assert cache_size() == 0
