"""What a large collection goes through, brought down to a small one by lowering the limits."""

import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import normalized_mutual_info_score
from typer.testing import CliRunner

from commtopic import CommtopicError, CommunityTopic
from commtopic import vectors as lowrank
from commtopic.cli import app
from commtopic.cluster.sample import choose_sample
from commtopic.datasets import make_tweets
from commtopic.embedding import cache, embedder
from commtopic.embedding.cache import checkpoint_files
from commtopic.embedding.embedder import PROBES
from commtopic.embedding.encoders import QuantizedEncoder
from commtopic.execution import memory
from commtopic.pooling.communities import find_communities
from commtopic.text import cleaning, distinct, words
from commtopic.text.corpus import Corpus

pytestmark = pytest.mark.slow


@pytest.fixture
def texts_read(tmp_path, monkeypatch):
    """The texts that reach the encoder, with an empty cache."""
    read, encode = [], QuantizedEncoder.encode
    monkeypatch.setenv("COMMTOPIC_CACHE", str(tmp_path / "cache"))

    def noted(encoder, texts):
        read.extend(text for text in texts if text not in PROBES)
        return encode(encoder, texts)

    monkeypatch.setattr(QuantizedEncoder, "encode", noted)
    return read


@pytest.fixture
def checkpointed(monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHED_TEXTS", 100)
    monkeypatch.setattr(embedder, "BATCH_SIZE", 200)


@contextmanager
def room_for(n_bytes):
    """As on a full disk, a write fails once a file is this large."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_small_batches_and_the_disk_change_nothing(synthetic_tweets, fitted_model, monkeypatch):
    for module in (cleaning, distinct, words):
        monkeypatch.setattr(module, "_BATCH", 97)
    monkeypatch.setattr(memory, "MAX_BYTES_IN_MEMORY", 10_000)
    model = CommunityTopic().fit(synthetic_tweets)
    assert model.topics_ == fitted_model.topics_
    assert model.get_topic_info().equals(fitted_model.get_topic_info())
    assert np.allclose(model.probabilities_, fitted_model.probabilities_, atol=1e-3)


def test_a_sampled_fit_assigns_and_counts_every_post(synthetic_tweets, tmp_path, monkeypatch):
    monkeypatch.setattr(lowrank, "MAX_FULL_RANK_ROWS", 100)
    model = CommunityTopic(sample_size=500, nr_topics=10, device="cpu").fit(synthetic_tweets)
    assert normalized_mutual_info_score(synthetic_tweets["label"], model.topics_) > 0.9
    assert model.topics_.count(-1) <= 4
    in_a_topic = model.fitted_.clustering.of_text >= 0
    every_word = Corpus(synthetic_tweets).word_counts({"en": 1}).counts[in_a_topic].sum()
    assert model.fitted_.clustering.words.counts.sum() == every_word
    assert model.fitted_.clustering.vectors.coordinates.shape[1] == 48

    model.save(tmp_path / "model")
    loaded, later = CommunityTopic.load(tmp_path / "model"), make_tweets(300, seed=1)
    assert loaded.transform(synthetic_tweets)[0] == model.topics_
    assert np.array_equal(loaded.probabilities_, model.probabilities_)
    assert normalized_mutual_info_score(later["label"], loaded.transform(later)[0]) > 0.85
    loaded.update(later)
    assert len(loaded.probabilities_) == 2300


def test_a_topic_that_arises_later_keeps_its_probabilities_in_few_dimensions(monkeypatch):
    monkeypatch.setattr(lowrank, "MAX_FULL_RANK_ROWS", 10)
    model, later = CommunityTopic().fit(make_tweets(1000, n_topics=4)), make_tweets(600, n_topics=5)
    new = model.update(later).query("Trend == 'new'")["Topic"].tolist()
    assert new
    assert model.probabilities_[np.isin(model.topics_, new)].mean() > 0.8


def test_a_tiny_sample_still_uses_the_context_of_the_other_texts(synthetic_tweets):
    rng, labels = np.random.default_rng(0), pd.factorize(synthetic_tweets["label"])[0]
    vague = rng.normal(size=(10, 384))[labels] + 4 * rng.normal(size=(len(labels), 384))
    model = CommunityTopic(sample_size=150, nr_topics=10).fit(synthetic_tweets, vague)
    assert normalized_mutual_info_score(labels, model.topics_) > 0.7


def test_an_encoders_own_error_is_not_blamed_on_the_disk(monkeypatch):
    def parts():
        yield np.zeros((1, 2))
        raise ConnectionError

    monkeypatch.setattr(memory, "MAX_BYTES_IN_MEMORY", 1)
    with pytest.raises(ConnectionError):
        memory.spilled_rows(parts(), 2)


def test_the_sample_ignores_the_order_of_the_rows(synthetic_tweets):
    forwards, backwards = (
        CommunityTopic(sample_size=500).fit(posts).topics_
        for posts in (synthetic_tweets, synthetic_tweets[::-1])
    )
    assert forwards == backwards[::-1]


def test_a_small_community_keeps_its_place_in_the_sample():
    small = make_tweets(300, seed=1, n_topics=1).assign(author="few", retweet_of_author=None)
    small["text"] = "Aside: " + small["text"].str.replace("RT @", "")
    corpus = Corpus(pd.concat([make_tweets(60_000, n_topics=2), small], ignore_index=True))
    communities = find_communities(corpus.posts, 0).with_columns(community=0)
    communities = communities.with_columns(community=communities["user"] == "few").cast(
        {"community": int}
    )
    sample = choose_sample(corpus, communities, 2000, seed=0)
    assert len(np.unique(sample)) == 2000
    assert (corpus.texts.rows[sample] >= 60_000).sum() >= 150  # By lot alone, about 12.


def test_a_quarter_of_a_real_corpus_finds_its_topics(shared):
    posts = pd.read_parquet(shared / "corpora" / "twitterchive.parquet")
    corpus = Corpus(posts)
    model = CommunityTopic(nr_topics=10, sample_size=len(corpus.texts) // 4).fit(corpus)
    assert normalized_mutual_info_score(posts["label"], model.topics_) > 0.82


@pytest.mark.usefixtures("checkpointed")
def test_a_killed_run_resumes_where_it_was(synthetic_tweets, fitted_model, texts_read):
    script = """
import os, signal
from commtopic import CommunityTopic
from commtopic.datasets import make_tweets
from commtopic.embedding import cache, embedder
cache.MAX_CACHED_TEXTS, embedder.BATCH_SIZE = 100, 200
whole, batches = embedder._embed_whole, iter(range(9))
def until_killed(texts, encoder):
    if next(batches) == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    return whole(texts, encoder)
embedder._embed_whole = until_killed
CommunityTopic(device="cpu").fit(make_tweets(2000))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert [path.stat().st_mode & 0o777 for path in checkpoint_files()] == [0o600] * 3
    assert CommunityTopic(device="cpu").fit(synthetic_tweets).topics_ == fitted_model.topics_
    assert len(texts_read) == len(Corpus(synthetic_tweets).texts) - 3 * 200
    assert checkpoint_files() == []


@pytest.mark.parametrize("max_cached", [100, 10_000])
@pytest.mark.usefixtures("texts_read", "checkpointed")
def test_two_runs_share_a_cache(max_cached, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHED_TEXTS", max_cached)
    texts, encoder = [f"post number {n}" for n in range(800)], QuantizedEncoder()
    with ThreadPoolExecutor(2) as runs:
        one, other = runs.map(embedder.embed_distinct, [pl.Series(texts)] * 2, [encoder] * 2)
    assert np.array_equal(one, other)
    assert np.allclose(one[::50], encoder.encode(texts[::50]), atol=1e-3)


@pytest.mark.parametrize("limit", ["MAX_CACHED_TEXTS", "MAX_BYTES_IN_MEMORY", None])
@pytest.mark.usefixtures("texts_read")
def test_a_full_cache_disk_is_named(limit, synthetic_tweets, monkeypatch):
    monkeypatch.setattr(embedder, "BATCH_SIZE", 200)
    if limit:
        monkeypatch.setattr(cache if hasattr(cache, limit) else memory, limit, 100)
    corpus = Corpus(synthetic_tweets)
    with room_for(100_000), pytest.raises(CommtopicError, match="make room"):
        CommunityTopic(language="en").fit(corpus)
    assert checkpoint_files() == []


@pytest.mark.parametrize("room", [100_000, 1_500_000])  # Too little for the posts; for the model.
@pytest.mark.usefixtures("fitted_model")
def test_a_full_disk_leaves_the_earlier_result_whole(room, synthetic_tweets, tmp_path):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    synthetic_tweets.to_parquet(tmp_path / "posts.parquet")
    command = ["fit", str(tmp_path / "posts.parquet"), "--out", str(tmp_path / "result")]
    command += ["--language", "en"]
    assert CliRunner().invoke(app, command).exit_code == 0
    earlier = files()
    with room_for(room):
        failure = CliRunner().invoke(app, [*command, "--topics", "3"]).exception
    assert isinstance(failure, CommtopicError)
    assert "make room" in str(failure)
    assert files() == earlier
