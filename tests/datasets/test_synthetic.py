import pandas as pd
import pytest
from sklearn.metrics import normalized_mutual_info_score

from commtopic import CommtopicError
from commtopic.datasets import make_tweets
from commtopic.io.schema import SCHEMA
from commtopic.io.table import as_posts
from commtopic.pooling.communities import find_communities


@pytest.fixture(scope="module")
def tweets():
    return make_tweets(5000)


@pytest.mark.parametrize("n", [1, 2, 13, 38, 400])
def test_any_number_of_tweets_comes_in_the_standard_columns(n):
    made = make_tweets(n)
    assert list(made.columns) == [*SCHEMA, "label", "community"]
    assert made["id"].nunique() == len(made) == n


def test_the_seed_decides_the_tweets():
    pd.testing.assert_frame_equal(make_tweets(200, seed=1), make_tweets(200, seed=1))
    assert not make_tweets(200, seed=1)["text"].equals(make_tweets(200, seed=2)["text"])


@pytest.mark.parametrize("kind", ["retweet_of", "reply_to"])
def test_a_reaction_follows_its_post_and_keeps_its_topic(tweets, kind):
    reactions = tweets.dropna(subset=f"{kind}_id")
    parents = tweets.set_index("id").loc[reactions[f"{kind}_id"]].set_index(reactions.index)
    assert len(reactions) == {"retweet_of": 1500, "reply_to": 400}[kind]
    assert (reactions[f"{kind}_author"] == parents["author"]).all()
    assert (reactions["label"] == parents["label"]).all()
    assert (reactions["created_at"] > parents["created_at"]).all()


def test_some_retweets_are_cut_at_140_characters(tweets):
    retweets = tweets.dropna(subset="retweet_of_id")["text"]
    assert retweets.str.len().max() == 140
    assert 0.05 < retweets.str.endswith("…").mean() < 0.8


def test_the_retweet_graph_reveals_the_planted_communities(tweets):
    detected = tweets["author"].map(dict(find_communities(as_posts(tweets), seed=0).rows()))
    assert normalized_mutual_info_score(tweets["community"], detected) > 0.8


def test_most_tweets_differ_in_their_words():
    words = make_tweets(100_000)["text"].str.replace(r"RT |[@#]\w+:? ?", "", regex=True)
    assert words[~words.str.endswith("…")].nunique() > 60_000


@pytest.mark.parametrize("settings", [{"n": 0}, {"n": 2.5}, {"n_topics": 0}, {"n_topics": 11}])
def test_impossible_sizes_are_refused(settings):
    with pytest.raises(CommtopicError, match=f"{next(iter(settings))} is"):
        make_tweets(**settings)
