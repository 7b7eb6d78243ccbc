import numpy as np
import pandas as pd
import pytest

from commtopic import CommtopicError
from commtopic.datasets import make_tweets
from commtopic.evaluation.trial import label_by_query, mask_words, prepare_trial, split_posts
from commtopic.io.table import as_posts
from commtopic.text.corpus import Corpus


def dated(days):
    times = pd.to_datetime("2024-01-01", utc=True) + pd.to_timedelta(days, "D")
    return as_posts(pd.DataFrame({"text": map(str, range(len(days))), "created_at": times}))


def trial(tweets, labels=None, queries=None, mask=None):
    return prepare_trial(tweets, labels, queries, mask, "auto")


def test_the_earliest_posts_train():
    training, used = split_posts(dated([9, 0, 1, 8, 2, 3, 4, 5, 6, 7]), np.arange(10) % 2)
    assert (np.flatnonzero(~training).tolist(), used) == ([0, 3], "by time")


def test_labels_from_different_periods_are_split_one_by_one(caplog):
    posts, labels = dated(range(10)), np.repeat([0, 1], 5)
    training, used = split_posts(posts, labels)
    assert (np.flatnonzero(~training).tolist(), used) == ([4, 9], "by time within each label")
    assert np.flatnonzero(~split_posts(posts, labels, "time")[0]).tolist() == [8, 9]
    assert "one side of the split only" in caplog.text


def test_undated_posts_are_split_at_random_and_not_by_row_order():
    posts, labels = as_posts([f"post {n}" for n in range(100)]), np.repeat([0, 1], 50)
    training, used = split_posts(posts, labels)
    assert (training.sum(), used) == (80, "at random")
    assert (split_posts(posts.reverse(), labels[::-1])[0][::-1] == training).all()


@pytest.mark.parametrize(
    ("text", "word", "left", "tags"),
    [
        ("#Tennis and TENNIS, not #tennisball", "tennis", "and , not #tennisball", ["tennisball"]),
        ("tennis #open", "#tennis", "#open", ["open"]),
        ("#RNA-seq or #RNAseq or RNA seq", "rna-seq", "or or", []),
        ("$AAPL and $BRK.A cost $100", "$*", "and cost $100", []),
        ("all #tags #go", "#*", "all", []),
        ("c++ beats cxx", "c++", "beats cxx", []),
        ("今日はテニスです", "テニス", "今日はです", []),
    ],
)
def test_masking_removes_a_word_in_every_form(text, word, left, tags):
    masked = mask_words(as_posts([text]), [word]).row(0, named=True)
    assert (" ".join(masked["text"].split()), masked["hashtags"]) == (left, tags)


def test_masking_reaches_a_hashtag_that_is_only_in_the_column():
    posts = as_posts(pd.DataFrame({"text": ["cut off…", None], "hashtags": [["tennis", "x"], []]}))
    assert mask_words(posts, ["tennis"])["hashtags"].to_list() == [["x"], []]


def test_a_retweet_cut_inside_a_masked_word_is_still_a_copy():
    start = "What a long and wonderful final that was on centre court"
    posts = as_posts([f"{start} #tennis today", f"RT @fan: {start} #tenn…"])
    masked = mask_words(posts, ["tennis"])
    assert masked["hashtags"].to_list() == [[], []]
    assert len(Corpus(masked).texts) == 1


def test_a_post_takes_the_one_query_that_finds_it():
    posts = as_posts(["#Golf!", "golf", "Tennis", "#tennis", "#golf tennis", "tennisball", None])
    labels = label_by_query(posts, ["#golf", "tennis"]).to_list()
    assert labels == ["#golf", None, "tennis", "tennis", None, None, None]


def test_queries_are_masked_by_default_and_other_labels_get_a_warning(caplog):
    tweets = pd.DataFrame({"label": ["golf", "tennis"] * 20})
    tweets["text"] = "#" + tweets["label"] + " game " + tweets.index.astype(str)
    assert trial(tweets, queries=["#golf", "#tennis"]).posts["hashtags"].list.len().sum() == 0
    assert not trial(tweets, "label").masked
    assert "100% of the posts spell out a label" in caplog.text


def test_the_unseen_track_has_each_new_test_text_once():
    texts = [f"old {n}" for n in range(32)] + ["RT @a: old 3", "new", "new", "", "newer"]
    posts = dated(range(40)).to_pandas().assign(text=[*texts, "old 4", "old 5", "RT @b: newer"])
    prepared = trial(posts, [0, 1] * 20)
    assert prepared.posts["text"].gather(prepared.unseen).to_list() == ["new", "newer"]


def test_unlabelled_posts_are_left_out_and_a_label_in_a_standard_column_is_hidden(caplog):
    tweets = make_tweets(60).assign(lang=["en", "fr", None] * 20)
    prepared = trial(tweets, "lang")
    assert len(prepared.posts) == prepared.posts["lang"].null_count() == 40
    assert "Left out 20 posts with no label" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": "topic"}, "no label column 'topic'; use one of label, community"),
        ({"labels": ["same"] * 100}, "every post has the label 'same'"),
        ({"labels": ["a", "b"]}, "there are 100 posts"),
        ({"labels": ["a", "b"] * 5 + [None] * 90}, "at least 30 labelled posts but has 10"),
        ({"labels": "id"}, "100 labels for 100 posts"),
        ({"labels": "hashtags"}, "as queries"),
        ({"labels": "label", "queries": ["a", "b"]}, "use one of them"),
        ({"queries": ["train", "zyzzyva"]}, "no post has the query 'zyzzyva'"),
        ({"queries": "train"}, "pass a list"),
        ({"labels": "label", "mask": ["#"]}, "needs a letter"),
        ({"queries": ["train"]}, "2 or more words"),
        ({"labels": "label", "mask": [3]}, "pass a list of words"),
        ({"mask": True}, "list the words"),
    ],
)
def test_bad_labels_are_explained(options, message):
    with pytest.raises(CommtopicError, match=message):
        trial(make_tweets(100), **options)
