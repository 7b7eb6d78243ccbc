import numpy as np
import pandas as pd
import pytest

from commtopic import CommunityTopic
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


def test_a_few_posts_or_old_ones_change_no_topic(fitted_model, synthetic_tweets):
    before = fitted_model.topics_
    digest = fitted_model.update(pd.concat([synthetic_tweets[:3], pd.DataFrame({"text": [""]})]))
    assert fitted_model.topics_ == [*before, *before[:3], -1]
    assert set(digest["Trend"]) == {"steady"}
    assert len(fitted_model.get_document_info()) == 2004


def test_an_update_does_not_make_a_reduction_permanent(fitted_model, caplog, synthetic_tweets):
    fitted_model.reduce_topics(nr_topics=3).update(synthetic_tweets[:50])
    assert "already has 50 of these posts" in caplog.text
    assert max(fitted_model.reduce_topics(nr_topics=8).topics_) == 7
