"""What goes wrong with other tools, as their users report it."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import stopwordsiso
import torch
from sklearn.metrics import normalized_mutual_info_score

from commtopic import CommtopicError, CommunityTopic, read_posts
from commtopic.datasets import make_tweets
from commtopic.text.corpus import Corpus

JUNK = {"the", "to", "and", "of", "a", "in", "is", "rt", "amp", "http", "https", "co", "t"}


@pytest.fixture(scope="module", params=["synthetic", pytest.param("real", marks=pytest.mark.slow)])
def ordinary(request):
    """2,000 ordinary tweets, and their model."""
    if request.param == "synthetic":
        tweets = request.getfixturevalue("synthetic_tweets")
    else:
        file = request.getfixturevalue("shared") / "corpora" / "twitterchive.parquet"
        tweets = read_posts(file).sample(2000, random_state=0).reset_index(drop=True)
    return tweets, CommunityTopic().fit(tweets)


def name_words(model):
    return {
        word
        for name in model.get_topic_info().query("Topic >= 0")["Name"]
        for word in name.split("_")[1:]
    }


def test_few_tweets_are_in_no_topic(ordinary):
    _, model = ordinary
    assert model.topics_.count(-1) <= 100
    assert max(model.topics_) >= 4


def test_copies_of_a_tweet_share_its_topic_and_form_none_of_their_own(ordinary):
    tweets, _ = ordinary
    row = tweets["text"].str.len()[tweets["retweet_of_author"].isna()].idxmax()
    author, text = tweets.loc[row, ["author", "text"]]
    texts = [f"RT @{author}: {text if n % 3 else text[: 70 + n % 20] + '…'}" for n in range(500)]
    copies = pd.DataFrame(
        {"author": [f"fan_{n}" for n in range(500)], "text": texts, "retweet_of_author": author}
    )
    topics = np.array(CommunityTopic().fit(pd.concat([tweets, copies])).topics_)
    assert set(topics[2000:]) == {topics[row]} != {-1}
    assert tweets["text"][topics[:2000] == topics[row]].nunique() >= 10


def test_row_order_does_not_matter(ordinary):
    tweets, model = ordinary
    shuffled = tweets.sample(frac=1, random_state=1)
    again = CommunityTopic().fit(shuffled)
    assert again.topics_ == np.array(model.topics_)[shuffled.index].tolist()
    quotes = [m.get_representative_tweets().drop(columns="Row") for m in (model, again)]
    pd.testing.assert_frame_equal(*quotes)


def test_transform_agrees_with_fit_and_with_itself(ordinary):
    tweets, model = ordinary
    topics, probabilities = model.transform(tweets)
    assert topics == model.topics_
    assert np.allclose(probabilities, model.probabilities_, atol=1e-5)
    new = make_tweets(300, seed=5)
    together = model.transform(new)[0]
    assert [model.transform(new[n : n + 1])[0][0] for n in range(0, 300, 10)] == together[::10]


@pytest.mark.parametrize("texts", [[], ["one tweet"], list("abcde"), ["the same again"] * 100])
def test_too_few_texts_get_the_number_needed(texts):
    with pytest.raises(CommtopicError, match="at least 10 distinct texts"):
        CommunityTopic().fit(texts)


@pytest.mark.parametrize("n", [10, 11, 16, 30])
def test_a_handful_of_tweets_get_the_few_topics_there_are(n, synthetic_tweets):
    model = CommunityTopic().fit(Corpus(synthetic_tweets).texts.clean[::40][:n])
    assert 0 <= max(model.topics_) < n / 3
    assert set(model.get_representative_tweets()["Topic"]) == set(model.topics_) - {-1}


def test_posts_with_nothing_to_read_keep_their_place_in_no_topic(synthetic_tweets):
    good, empty = synthetic_tweets["text"].tolist()[:300], ["", None, "https://t.co/x", "@a", "🎉"]
    model = CommunityTopic().fit(good[:100] + empty + good[100:])
    assert model.topics_[100:105] == model.transform(empty)[0] == [-1] * 5
    assert model.topics_[:100] + model.topics_[105:] == CommunityTopic().fit(good).topics_


def test_names_hold_no_stop_word_or_link(ordinary):
    assert not name_words(ordinary[1]) & JUNK


def test_spanish_gets_its_own_encoder_and_stop_words(shared, caplog):
    tweets = read_posts(shared / "corpora" / "spanish.parquet").sample(3000, random_state=0)
    model = CommunityTopic(verbose=True).fit(tweets)
    assert "multilingual" in caplog.text
    assert "es (" in caplog.text
    assert not name_words(model) & (stopwordsiso.stopwords("es") | JUNK)
    model.reduce_topics(nr_topics=5)
    assert normalized_mutual_info_score(tweets["label"], model.topics_) >= 0.7


def test_a_long_post_goes_to_the_subject_that_comes_late(fitted_model, synthetic_tweets):
    about = synthetic_tweets.dropna(subset="conversation_id").groupby("label")["text"].agg(list)
    early, late = " ".join(about.iloc[0][:15]), " ".join(about.iloc[1][:90])
    whole, first, second = fitted_model.transform([f"{early} {late}", early, late])[0]
    assert whole == second != first


def test_ten_representatives_after_a_merge_are_distinct_and_of_their_topic(ordinary):
    tweets, _ = ordinary
    model = CommunityTopic(nr_topics=4).fit(tweets).merge_similar_topics(0.3)
    for topic, quotes in model.get_representative_tweets(n=10).groupby("Topic"):
        assert quotes["Rank"].tolist() == list(range(1, 11))
        assert len(Corpus(quotes["Text"]).texts) == 10
        assert quotes["Text"].tolist() == tweets["text"][quotes["Row"]].tolist()
        assert {model.topics_[row] for row in quotes["Row"]} == {topic}


def test_import_and_help_load_nothing_heavy():
    script = (
        "import sys, commtopic.cli\n"
        "commtopic.cli.app(['fit', '--help'], standalone_mode=False)\n"
        "assert not {'numpy', 'polars', 'pandas', 'sklearn', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_a_misspelt_model_is_named(synthetic_tweets):
    with pytest.raises(CommtopicError, match="all-MiniLM-L6-v22"):
        CommunityTopic(embedding_model="all-MiniLM-L6-v22").fit(synthetic_tweets)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_a_missing_gpu_is_named(synthetic_tweets):
    with pytest.raises(CommtopicError, match="'cuda' is not available"):
        CommunityTopic(device="cuda").fit(synthetic_tweets)
