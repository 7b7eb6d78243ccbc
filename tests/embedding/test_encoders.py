import os
from copy import deepcopy

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from scipy import sparse

from commtopic import CommtopicError
from commtopic.embedding import encoders
from commtopic.embedding.embedder import checked_embeddings, embeddings_of
from commtopic.embedding.encoders import QuantizedEncoder, load_encoder
from commtopic.embedding.hub import ENGLISH_MODEL
from commtopic.text.corpus import Corpus


def embed(texts, encoder):
    return embeddings_of(pl.Series(texts), encoder)(np.arange(len(texts)))


@pytest.fixture(scope="module")
def quantized():
    return load_encoder(ENGLISH_MODEL, "cpu", is_default=True)


@pytest.fixture(scope="module")
def original():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(ENGLISH_MODEL, device="cpu")


@pytest.mark.slow
def test_int8_is_close_to_the_original_on_real_tweets(quantized, original, shared):
    texts = Corpus(shared / "corpora" / "twitterchive.parquet").texts.clean[::200].to_list()
    assert (quantized.encode(texts) * original.encode(texts)).sum(axis=1).mean() >= 0.985


@pytest.mark.slow
def test_int8_is_close_to_the_original_and_ignores_its_batch(quantized, original, synthetic_tweets):
    texts = synthetic_tweets["text"].tolist()[:50]
    vectors = quantized.encode(texts)
    assert (vectors * original.encode(texts)).sum(axis=1).mean() >= 0.985
    assert np.array_equal(quantized.encode(texts[7:8])[0], vectors[7])


@pytest.mark.parametrize("is_default", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_the_end_of_a_long_post_counts(is_default):
    opening = "I have been meaning to write this down for a while now. " * 30
    subject = "The volcano erupted and lava covered the valley. " * 200
    encoder = load_encoder(ENGLISH_MODEL, "cpu", is_default=is_default)
    post, early, late = embed([opening + subject, opening, subject], encoder)
    assert post @ late > 0.9 > 0.5 > post @ early


@pytest.mark.slow
def test_a_model_that_was_trained_further_does_not_get_the_old_vectors(original):
    model = deepcopy(original)
    before = load_encoder(model, None).cache_key
    assert before == load_encoder(ENGLISH_MODEL, "cpu").cache_key
    with torch.no_grad():
        next(model.parameters())[5, 5] += 1
    assert load_encoder(model, None).cache_key != before


@pytest.mark.parametrize(("prompt", "limit"), [(None, 256), ("a post: ", 30)])
@pytest.mark.slow
def test_a_sentence_transformers_vector_ignores_its_batch(
    prompt, limit, original, synthetic_tweets, monkeypatch
):
    monkeypatch.setattr(original, "prompts", {"post": prompt})
    monkeypatch.setattr(original, "default_prompt_name", prompt and "post")
    monkeypatch.setattr(original[0], "max_seq_length", limit)
    texts = ["hi", "so true", "rain " * 60, *synthetic_tweets["text"][:30]]
    encoder = load_encoder(original, None)
    vectors = encoder.encode(texts)
    assert np.allclose(vectors, original.encode(texts), atol=1e-5)
    for part in (slice(1), slice(1), slice(2, 3), slice(None, None, -4)):
        assert np.array_equal(encoder.encode(texts[part]), vectors[part])


@pytest.mark.slow
@pytest.mark.parametrize("rounding", [0, 1e-6])
def test_a_single_text_skips_the_full_batch_only_if_that_changes_nothing(
    rounding, original, monkeypatch
):
    def encode(texts, **_):
        sizes.append(len(texts))
        return torch.ones(len(texts), 4) + rounding * len(texts)

    sizes, encoder = [], load_encoder(original, None)
    monkeypatch.setattr(encoders, "_is_exact_alone", {})
    monkeypatch.setattr(original, "encode", encode)
    assert np.array_equal(encoder.encode(["hi"]), encoder.encode(["hi"]))
    assert sizes == [64, 1, 64 if rounding else 1]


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
    assert np.array_equal(load_encoder(backend(), None).encode(list("abc")), rows)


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


def test_loading_the_int8_encoder_leaves_the_environment_alone(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    QuantizedEncoder()
    assert "ORT_DISABLE_TELEMETRY" not in os.environ


@pytest.mark.gpu
def test_a_gpu_is_used_in_half_precision(original, synthetic_tweets):
    encoder, texts = (
        load_encoder(ENGLISH_MODEL, None, is_default=True),
        list(synthetic_tweets["text"]),
    )
    assert "(float16) on cuda" in encoder.description
    assert (embed(texts, encoder) * original.encode(texts)).sum(axis=1).min() > 0.999
