from copy import copy
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from commtopic import CommunityTopic
from commtopic.cluster.update import _were_rare
from commtopic.datasets import make_tweets


def week(number, n_topics):
    return make_tweets(900, seed=number, n_topics=n_topics)


@pytest.mark.parametrize("reloaded", [False, True])
def test_a_subject_planted_in_week_3_is_new_in_week_3(reloaded, tmp_path):
    first, third = week(1, 6), week(3, 7)
    model = CommunityTopic().fit(first)
    topics, words = model.topics_, model.get_topics()
    if reloaded:
        model.save(tmp_path)
        model = CommunityTopic.load(tmp_path)

    assert "new" not in set(model.update(week(2, 6))["Trend"])
    new = model.update(third).query("Trend == 'new'")["Topic"].tolist()
    assert new == [max(topics) + 1]
    planted = ~third["label"].isin(first["label"])
    assert np.mean((np.array(model.topics_[1800:]) == new[0]) == planted) > 0.98
    assert model.topics_[:900] == topics
    assert {topic: model.get_topic(topic) for topic in words} == words
    assert model.transform(third)[0] == model.topics_[1800:]
    quotes = model.get_representative_tweets(new[0])
    assert quotes["Text"].tolist() == third["text"][quotes["Row"] - 1800].tolist()

    fourth = week(4, 7)
    assert "new" not in set(model.update(fourth)["Trend"])
    again = np.array(model.topics_[2700:])[~fourth["label"].isin(first["label"])]
    assert np.mean(again == new[0]) > 0.85


def test_the_digest_says_what_rises_and_fades():
    first, second = week(1, 6), make_tweets(3000, seed=2, n_topics=6)
    model = CommunityTopic().fit(first)
    subject = first["label"].groupby(model.topics_).agg(lambda labels: labels.mode()[0])
    shares = second["label"].map({subject[0]: 1, subject[1]: 0.03}).fillna(0.3)
    digest = model.update(second[np.random.default_rng(0).random(3000) < shares])
    assert digest.set_index("Topic")["Trend"][[0, 1]].tolist() == ["rising", "fading"]


def test_a_few_posts_or_old_texts_change_no_topic(fitted_model, synthetic_tweets):
    before = fitted_model.topics_
    digest = fitted_model.update([*synthetic_tweets["text"][:3], ""])
    assert fitted_model.topics_ == [*before, *before[:3], -1]
    assert set(digest["Trend"]) == {"steady"}
    assert len(fitted_model.get_document_info()) == 2004


@pytest.mark.parametrize("reloaded", [False, True])
def test_posts_that_the_model_has_are_skipped_and_counted(reloaded, tmp_path, caplog):
    posts = make_tweets(1500)
    vectors = np.random.default_rng(0).normal(size=(1500, 16), scale=0.1)
    vectors += np.eye(16)[pd.factorize(posts["label"])[0]]
    model = CommunityTopic().fit(posts[:1000], vectors[:1000])
    exact = copy(model)
    if reloaded:
        model.save(tmp_path)
        model = CommunityTopic.load(tmp_path)
    digest = model.update(posts[700:], vectors[700:])
    assert "Skipped 300 posts" in caplog.text
    pd.testing.assert_frame_equal(digest, exact.update(posts[1000:], vectors[1000:]))
    assert model.update(posts, vectors)["Count"].sum() == 0
    assert "Skipped 1,500 posts" in caplog.text
    assert model.topics_ == exact.topics_


def test_a_new_post_with_nothing_to_read_keeps_its_row(fitted_model, synthetic_tweets):
    empty = synthetic_tweets[:1].assign(id="1", text="https://example.org")
    fitted_model.update(pd.concat([synthetic_tweets[:50], empty]))
    assert fitted_model.topics_[2000:] == [-1]


def test_an_update_does_not_make_a_reduction_permanent(fitted_model):
    fitted_model.reduce_topics(nr_topics=3).update(make_tweets(50, seed=1))
    assert max(fitted_model.reduce_topics(nr_topics=8).topics_) == 7


def test_overlapping_exports_in_one_batch_count_once(fitted_model):
    later = make_tweets(300, seed=1)
    fitted_model.update(pd.concat([later[:200], later[100:]]))
    assert len(fitted_model.topics_) == 2300


def test_a_small_batch_is_not_given_to_the_users_vectorizer(synthetic_tweets):
    model = CommunityTopic(vectorizer_model=CountVectorizer(min_df=20)).fit(synthetic_tweets[:500])
    assert model.update(synthetic_tweets[500:510])["Count"].sum() == 10


def test_the_stories_that_were_left_out_lead_the_few_new_topics(shared):
    posts = pd.read_parquet(shared / "subjects" / "congress.parquet").sample(9000, random_state=0)
    is_later = posts["label"].isin(["census", "big tech"]) | (np.arange(9000) >= 6000)
    model = CommunityTopic().fit(posts[~is_later])
    names = model.update(posts[is_later]).query("Trend == 'new'")["Name"]
    assert "census" in names.iloc[0]
    assert "tech" in names.iloc[1]
    assert len(names) <= 4


@pytest.mark.parametrize(
    ("before", "now", "is_new"),
    [(0, 12, True), (90, 300, True), (180, 300, False), (4, 14, False), (0, 4, False)],
)
def test_a_subject_is_new_if_it_is_far_or_surely_commoner_than_before(before, now, is_new):
    def texts(n_on_subject):
        return np.eye(2)[(np.arange(2000) < n_on_subject).astype(int)]

    old = SimpleNamespace(of_text=np.zeros(2000), vectors=texts(before))
    clusters = np.where(np.arange(2000) < now, 0, -1)
    assert _were_rare(old, texts(now), clusters).tolist() == [is_new]
