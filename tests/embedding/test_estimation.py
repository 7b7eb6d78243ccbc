"""Estimated embeddings, brought down to a small collection by lowering the encoder's budget."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import normalized_mutual_info_score

from commtopic import CommunityTopic
from commtopic.arrays import row_dots, unit_rows
from commtopic.datasets import make_tweets
from commtopic.embedding import embedder, estimation, regression
from commtopic.embedding.embedder import PROBES
from commtopic.embedding.encoders import QuantizedEncoder
from commtopic.embedding.hub import ENGLISH_MODEL, QUANTIZED_MODEL, QUANTIZED_WEIGHTS, model_file
from commtopic.embedding.pieces import word_pieces
from commtopic.text.corpus import Corpus

N_EXAMPLES = 500
ODD = ["Zebras, giraffes, okapis", "Quantum chromodynamics lecture", "Sourdough brioche recipe"]


@pytest.fixture(scope="module", autouse=True)
def small_budget():
    with pytest.MonkeyPatch.context() as patch:
        for module in (embedder, estimation):
            patch.setattr(module, "MIN_EXAMPLES", N_EXAMPLES)
        patch.setattr(estimation, "MIN_BUDGET", 1000)
        patch.setattr(estimation, "BUDGET_PER_ROOT_OF_TEXTS", 0)
        yield


@pytest.fixture(scope="module")
def model(small_budget, synthetic_tweets):
    return CommunityTopic(device="cpu").fit(synthetic_tweets)


@pytest.fixture
def texts_read(monkeypatch):
    """The texts that are asked of the encoder or its cache."""
    read, embed = [], embedder.embed_distinct

    def noted(texts, *arguments):
        read.extend(texts)
        return embed(texts, *arguments)

    monkeypatch.setattr(embedder, "embed_distinct", noted)
    return read


def nmi_by_majority(posts, topics):
    majority = posts.groupby(np.array(topics))["label"].transform(lambda labels: labels.mode()[0])
    return normalized_mutual_info_score(posts["label"], majority)


def test_the_encoder_reads_the_examples_the_unknown_and_the_candidates(
    synthetic_tweets, texts_read
):
    texts = [*synthetic_tweets["text"], *ODD]
    model = CommunityTopic(device="cpu", nr_topics=10).fit(texts)
    assert N_EXAMPLES < len(set(texts_read)) < 0.6 * len(Corpus(texts).texts)
    assert set(ODD) <= set(texts_read)
    quotes = Corpus(model.get_representative_tweets(n=1)["Text"].tolist()).texts.clean
    assert quotes.is_in(texts_read).mean() >= 0.9
    assert normalized_mutual_info_score(synthetic_tweets["label"], model.topics_[:-3]) > 0.9


def test_one_argument_makes_the_encoder_read_everything(synthetic_tweets, texts_read):
    model = CommunityTopic(device="cpu", estimate_embeddings=False).fit(synthetic_tweets)
    assert texts_read == Corpus(synthetic_tweets).texts.clean.to_list()
    assert model.fitted_.estimator is None


@pytest.mark.parametrize(("good_cosine", "n_read"), [(0.3, N_EXAMPLES), (1, 2 * N_EXAMPLES)])
def test_more_is_read_only_while_estimates_are_poor(good_cosine, n_read, monkeypatch):
    texts, vocabulary = Corpus(make_tweets(6000)).texts.clean, word_pieces(ENGLISH_MODEL)
    pieces, rows = vocabulary.split(texts), np.arange(len(texts))
    monkeypatch.setattr(estimation, "MIN_BUDGET", len(pieces.pieces) / len(texts) * 2 * N_EXAMPLES)
    monkeypatch.setattr(estimation, "GOOD_COSINE", good_cosine)

    def read(texts):
        split = vocabulary.split(texts).matrix(np.arange(len(texts)))
        return unit_rows(split @ vocabulary.vectors(np.arange(len(vocabulary))))

    assert len(estimation.teach(texts, rows, vocabulary, read)[1].examples) == n_read


def test_neither_row_order_nor_the_cache_changes_a_topic(model, synthetic_tweets, monkeypatch):
    monkeypatch.setenv("COMMTOPIC_CACHE_MB", "0")
    assert CommunityTopic(device="cpu").fit(synthetic_tweets[::-1]).topics_[::-1] == model.topics_


def test_a_saved_model_estimates_new_posts_alike_in_any_batch(model, texts_read, tmp_path):
    model.save(tmp_path)
    later, loaded = make_tweets(400, seed=1), CommunityTopic.load(tmp_path, device="cpu")
    topics = loaded.transform(later)[0]
    assert len(texts_read) < 100
    assert nmi_by_majority(later, topics) > 0.9
    assert topics == model.transform(later)[0]
    assert [loaded.transform(later[row : row + 1])[0][0] for row in range(20)] == topics[:20]


def test_foreign_posts_are_read_and_left_out_as_if_every_text_had_been(
    model, synthetic_tweets, texts_read
):
    foreign = [*ODD, "xqz vbnm kkjh wrtp", "My cat sleeps on the sofa and snores"]
    left_out = [topic < 0 for topic in model.transform(foreign)[0]]
    assert sorted(texts_read) == sorted(foreign)
    exact = CommunityTopic(device="cpu", estimate_embeddings=False).fit(synthetic_tweets)
    assert left_out == [topic < 0 for topic in exact.transform(foreign)[0]]
    assert sum(left_out) >= 3


def test_update_finds_a_subject_in_new_words():
    model = CommunityTopic(device="cpu").fit(make_tweets(2000, n_topics=4))
    later = make_tweets(600, n_topics=5, seed=1)
    new = model.update(later).query("Trend == 'new'")["Topic"]
    unseen = ~later["label"].isin(make_tweets(200, n_topics=4)["label"])
    assert model.fitted_.estimator
    assert (np.isin(model.topics_[2000:], new) == unseen).mean() > 0.95


def test_a_phrase_is_read_and_is_in_the_space_of_the_estimates(model):
    corpus, rows = Corpus(make_tweets(100, seed=2)), np.arange(50)
    read = model._embedder.of_strings(corpus.texts.clean)(rows)
    assert np.allclose(read, QuantizedEncoder().encode(corpus.texts.clean[:50]), atol=1e-3)
    estimates = model._embedder.of_texts(corpus, None)(rows)
    assert 0.8 < row_dots(read, unit_rows(estimates)).mean() < 0.99


@given(st.lists(st.text("ab é#'!中7", max_size=20), min_size=1, max_size=5))
def test_splitting_by_word_gives_the_tokenizers_pieces(texts):
    vocabulary = word_pieces(ENGLISH_MODEL)
    split = vocabulary.split(pl.Series([*texts, *PROBES]))
    for row, text in enumerate(texts):
        pieces = vocabulary.tokenizer.encode(text, add_special_tokens=False).ids
        assert split[np.array([row])].pieces.tolist() == sorted(set(pieces))


def test_the_corrections_are_the_ridge_regressions(monkeypatch):
    monkeypatch.setattr(regression, "_STEPS", 60)
    features = sparse.random_array((80, 30), density=0.2, format="csr", rng=0)
    targets = np.random.default_rng(0).normal(size=(80, 3))
    theirs = Ridge(regression._PIECE_RIDGE, fit_intercept=False).fit(features.toarray(), targets)
    assert np.allclose(regression._ridge(features, targets), theirs.coef_.T, atol=1e-3)


def test_the_table_of_pieces_is_the_one_in_the_onnx_file():
    import onnx

    tensors = onnx.load(model_file(QUANTIZED_MODEL, QUANTIZED_WEIGHTS)).graph.initializer
    parts = {
        tensor.name.rpartition("weight_")[2]: onnx.numpy_helper.to_array(tensor).astype(np.float32)
        for tensor in tensors
        if "word_embeddings" in tensor.name
    }
    table = (parts["quantized"] - parts["zero_point"]) * parts["scale"]
    assert np.array_equal(word_pieces(ENGLISH_MODEL).vectors(np.arange(len(table))), table)
