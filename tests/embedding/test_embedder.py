import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import HashingVectorizer

from commtopic import CommtopicError
from commtopic.embedding.embedder import Embedder
from commtopic.embedding.hub import ENGLISH_MODEL, MULTILINGUAL_MODEL, load_model
from commtopic.text.corpus import Corpus


class Projection:
    """A random projection of word counts. A large `offset` puts all texts close together."""

    def __init__(self, seed, offset=0, width=384):
        self.matrix = np.random.default_rng(seed).normal(size=(256, width))
        self.offset, self.seen = offset, []

    def encode(self, texts):
        self.seen += texts
        return HashingVectorizer(n_features=256).transform(texts) @ self.matrix + self.offset


class Table:
    def encode(self, texts):
        return [{"a new post": np.ones(384)}[text] for text in texts]


def fitted_with(model, default=None):
    return Embedder(model, default, "cpu").take_fingerprint(None)


def embed(model, fingerprint):
    embedder = Embedder(model, None, "cpu", 384, fingerprint)
    return embedder.of_strings(pl.Series(["a new post"]))(np.arange(1))


@pytest.mark.parametrize(
    ("model", "language", "given", "default"),
    [
        (None, "en", None, ENGLISH_MODEL),
        (None, "es", None, MULTILINGUAL_MODEL),
        (None, "multilingual", None, MULTILINGUAL_MODEL),
        (None, "en", np.eye(2), None),
        ("publisher/model", "en", None, None),
    ],
)
def test_the_default_model_follows_the_language(model, language, given, default):
    corpus = Corpus(["the rain closed the school today", "our team won the game again"])
    embedder = Embedder.for_corpus(corpus, model, language, "cpu", given)
    assert (embedder.default, embedder.source) == (default, model or default)


@pytest.mark.parametrize("offset", [0, 10])
def test_another_encoder_of_the_same_width_is_refused(offset):
    fingerprint = fitted_with(Projection(0, offset))
    assert embed(Projection(0, offset), fingerprint).shape == (1, 384)
    with pytest.raises(CommtopicError, match="fitted with another encoder than your Projection"):
        embed(Projection(1, offset), fingerprint)
    with pytest.raises(CommtopicError, match="have 5 dimensions"):
        embed(Projection(0, width=5), fingerprint)


@pytest.mark.slow
def test_the_same_model_is_accepted_in_any_precision():
    int8 = fitted_with(None, ENGLISH_MODEL)
    for model in (ENGLISH_MODEL, load_model(ENGLISH_MODEL, "cpu", is_default=False).half()):
        assert embed(model, int8).shape == (1, 384)
    with pytest.raises(CommtopicError, match="another encoder than all-MiniLM-L6-v2"):
        Embedder(None, ENGLISH_MODEL, "cpu", 384, int8[::-1]).of_strings(pl.Series(["a post"]))


@pytest.mark.slow
def test_the_multilingual_int8_copy_agrees_with_its_original():
    original = fitted_with(MULTILINGUAL_MODEL)
    int8 = Embedder(None, MULTILINGUAL_MODEL, "cpu", 384, original)
    assert int8.encoder.description.endswith("L12-v2 (int8) on cpu")
    assert (int8.take_fingerprint(None) * original).sum(axis=1).min() > 0.98


def test_an_encoder_is_probed_once():
    fingerprint, encoder = fitted_with(Projection(0)), Projection(0)
    embed(encoder, fingerprint)
    encoder.seen.clear()
    embed(encoder, fingerprint)
    assert encoder.seen == ["a new post"]


def test_given_embeddings_have_no_fingerprint_and_accept_any_encoder():
    assert Embedder(Projection(0), None, "cpu").take_fingerprint(np.eye(3)) is None
    assert embed(Projection(1), None).shape == (1, 384)


def test_an_encoder_that_knows_only_its_own_texts_still_works(caplog):
    assert fitted_with(Table()) is None
    assert "cannot tell it from another" in caplog.text
    with pytest.raises(CommtopicError, match="failed on a test sentence"):
        embed(Table(), fitted_with(Projection(0)))
