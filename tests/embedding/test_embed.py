import stat

import numpy as np
import polars as pl
import pytest
import torch
from sentence_transformers import SentenceTransformer

from commtopic import CommtopicError
from commtopic.embedding.cache import cache_file, cache_size, clear_cache
from commtopic.embedding.embed import embeddings_of
from commtopic.embedding.encoders import ENGLISH_MODEL, choose_encoder
from commtopic.posts.corpus import Corpus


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


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COMMTOPIC_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def quantized():
    return choose_encoder(ENGLISH_MODEL, "cpu", ours=True)


@pytest.fixture(scope="module")
def original():
    return SentenceTransformer(ENGLISH_MODEL, device="cpu")


def test_int8_is_close_to_the_original_on_real_tweets(quantized, original, shared):
    texts = Corpus(shared / "corpora" / "twitterchive.parquet").texts.clean[::200].to_list()
    assert (quantized.encode(texts) * original.encode(texts)).sum(axis=1).mean() >= 0.985


def test_int8_is_close_to_the_original_and_ignores_its_batch(quantized, original, synthetic_tweets):
    texts = synthetic_tweets["text"].tolist()[:50]
    vectors = quantized.encode(texts)
    assert (vectors * original.encode(texts)).sum(axis=1).mean() >= 0.985
    assert np.array_equal(quantized.encode(texts[7:8])[0], vectors[7])


@pytest.mark.parametrize("ours", [True, False])
def test_the_end_of_a_long_post_counts(ours):
    opening = "I have been meaning to write this down for a while now. " * 30
    subject = "The volcano erupted and lava covered the valley. " * 200
    encoder = choose_encoder(ENGLISH_MODEL, "cpu", ours=ours)
    post, early, late = embed([opening + subject, opening, subject], encoder)
    assert post @ late > 0.9 > 0.5 > post @ early


@pytest.mark.usefixtures("empty_cache")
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


@pytest.mark.usefixtures("empty_cache")
def test_the_cache_stays_within_its_limit_and_keeps_the_latest(monkeypatch):
    monkeypatch.setenv("COMMTOPIC_CACHE_MB", "1")
    embed([f"old {n}" for n in range(3000)], CountingEncoder())
    embed(["latest"], CountingEncoder())
    assert 500_000 < cache_size() <= 1_000_000
    embed(["latest"], again := CountingEncoder())
    assert again.seen == []
    clear_cache()
    assert cache_size() == 0


@pytest.mark.usefixtures("empty_cache")
def test_a_damaged_cache_names_the_remedy():
    embed(["one"], CountingEncoder())
    cache_file().write_bytes(b"not a database" * 100)
    with pytest.raises(CommtopicError, match="cache --clear"):
        embed(["one"], CountingEncoder())


def test_a_model_that_was_trained_further_does_not_get_the_old_vectors():
    model = SentenceTransformer(ENGLISH_MODEL, device="cpu")
    before = choose_encoder(model, None, ours=False).cache_key
    assert before == choose_encoder(ENGLISH_MODEL, "cpu", ours=False).cache_key
    with torch.no_grad():
        next(model.parameters())[5, 5] += 1
    assert choose_encoder(model, None, ours=False).cache_key != before


@pytest.mark.gpu
def test_a_gpu_is_used_in_half_precision(original, synthetic_tweets):
    encoder, texts = choose_encoder(ENGLISH_MODEL, None, ours=True), list(synthetic_tweets["text"])
    assert "(float16) on cuda" in encoder.description
    assert (embed(texts, encoder) * original.encode(texts)).sum(axis=1).min() > 0.999
