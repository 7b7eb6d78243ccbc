import stat

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from scipy import sparse
from sentence_transformers import SentenceTransformer

from commtopic import CommtopicError
from commtopic.embedding.cache import cache_file, cache_size, clear_cache
from commtopic.embedding.embed import checked_embeddings, embeddings_of
from commtopic.embedding.encoders import ENGLISH_MODEL, choose_encoder
from commtopic.text.corpus import Corpus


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


@pytest.mark.parametrize(("prompt", "limit"), [(None, 256), ("a post: ", 30)])
def test_a_sentence_transformers_vector_ignores_its_batch(
    prompt, limit, original, synthetic_tweets, monkeypatch
):
    monkeypatch.setattr(original, "prompts", {"post": prompt})
    monkeypatch.setattr(original, "default_prompt_name", prompt and "post")
    monkeypatch.setattr(original[0], "max_seq_length", limit)
    texts = ["hi", "so true", "rain " * 60, *synthetic_tweets["text"][:30]]
    encoder = choose_encoder(original, None, ours=False)
    vectors = encoder.encode(texts)
    assert np.allclose(vectors, original.encode(texts), atol=1e-5)
    for part in (slice(1), slice(2, 3), slice(None, None, -4)):
        assert np.array_equal(encoder.encode(texts[part]), vectors[part])


@pytest.mark.parametrize(
    "container",
    [
        sparse.csr_matrix,
        sparse.coo_array,
        pd.DataFrame,
        lambda rows: pd.Series(list(rows), index=[7, 3, 5]),
        lambda rows: pd.DataFrame({"vector": rows.tolist()}),
        lambda rows: pl.Series(rows.tolist()),
        lambda rows: pl.DataFrame({"vector": rows.tolist()}),
        lambda rows: pl.Series(rows.tolist()).to_arrow(),
        lambda rows: list(sparse.csr_matrix(rows)),
        lambda rows: torch.tensor(rows, dtype=torch.bfloat16, requires_grad=True),
    ],
)
def test_vectors_are_taken_from_any_container(container):
    rows = np.arange(12.0).reshape(3, 4)
    assert np.array_equal(checked_embeddings(container(rows), 3), rows)
    backend = type("Backend", (), {"encode": lambda *_: container(rows)})
    assert np.array_equal(choose_encoder(backend(), None, ours=False).encode(list("abc")), rows)


@pytest.mark.parametrize(
    ("vectors", "remedy"),
    [
        (sparse.csr_array((2, 50_000)), "50,000 columns.*TruncatedSVD"),
        (pd.Series([[1.0, 2.0], None]), "missing"),
        (pd.Series(["[1, 2]", "[3, 4]"]), "stored as text"),
        ([[1, 2], [1, 2, 3]], "same length"),
    ],
)
def test_unusable_vectors_get_their_remedy(vectors, remedy):
    with pytest.raises(CommtopicError, match=remedy):
        checked_embeddings(vectors, 2)


@pytest.mark.gpu
def test_a_gpu_is_used_in_half_precision(original, synthetic_tweets):
    encoder, texts = choose_encoder(ENGLISH_MODEL, None, ours=True), list(synthetic_tweets["text"])
    assert "(float16) on cuda" in encoder.description
    assert (embed(texts, encoder) * original.encode(texts)).sum(axis=1).min() > 0.999
