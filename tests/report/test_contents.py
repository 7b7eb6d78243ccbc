import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from commtopic import CommtopicError, CommunityTopic
from commtopic.pooling.communities import find_communities
from commtopic.report.network import find_network
from commtopic.report.thresholds import try_thresholds
from commtopic.text.corpus import Corpus


def test_topics_and_themes_are_the_models_own(reported, model, tweets):
    data = reported(model)
    info = model.get_topic_info().query("Topic >= 0")
    assert [topic["posts"] for topic in data["topics"]] == info["Count"].tolist()
    assert [topic["words"] for topic in data["topics"]] == info["Representation"].tolist()
    assert [t["topics"] for t in data["themes"]] == model.get_theme_info()["Topics"].tolist()
    assert data["topics"][2]["quotes"] == model.get_representative_tweets(2, n=6)["Row"].tolist()
    assert data["collection"]["retweets"] == tweets["retweet_of_id"].count()
    assert data["collection"]["accounts"] == tweets["author"].nunique()


def test_a_few_topics_are_not_forced_into_themes(reported, model):
    themes = reported(copy.copy(model).reduce_topics(nr_topics=6))["themes"]
    assert [theme["topics"] for theme in themes] == [[topic] for topic in range(6)]


@pytest.mark.parametrize("nr_topics", [None, 6])
def test_each_stop_of_the_slider_is_what_that_threshold_gives(reported, model, nr_topics):
    model = copy.copy(model).merge_similar_topics(0.33).reduce_topics(nr_topics=nr_topics)
    merging = reported(model)["merging"]
    current = [stop["value"] for stop in merging["thresholds"] if stop["current"]]
    assert (0.33 in current) == (nr_topics is None)
    model.reduce_topics(nr_topics=None)
    assert any(stop["merged"] for stop in merging["thresholds"])
    for stop in merging["thresholds"]:
        info = model.merge_similar_topics(stop["value"]).get_topic_info().set_index("Topic")
        assert stop["n_topics"] == info.index.max() + 1
        for merged in stop["merged"]:
            count, words = info.loc[merged["topic"], ["Count", "Representation"]]
            assert sum(merging["clusters"][c][1] for c in merged["clusters"]) == count
            assert merged["title"].split(", ")[0] in words


def test_the_slider_takes_topics_that_were_deleted(model):
    fit = model.fitted_
    last = len(fit.topics) - 1
    of_subcluster = np.where(fit.topics.of_subcluster == last, -1, fit.topics.of_subcluster)
    topics = replace(fit.topics, of_subcluster=of_subcluster, words=fit.topics.words[:last])
    before, after = (try_thresholds(fit.clustering, t, 0.55) for t in (fit.topics, topics))
    assert [c[2] for c in after.clusters] == [-1 if c[2] == last else c[2] for c in before.clusters]
    assert after.thresholds == [replace(stop, current=False) for stop in before.thresholds]


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [([51], "One voice"), ([49], "A few"), ([20, 20, 20], "A few"), ([9, 2], "Many"), ([], "Many")],
)
def test_voices_are_counted_and_an_account_with_one_post_is_not_named(counts, verdict):
    authors = [f"z{n}" for n, count in enumerate(counts) for _ in range(count)]
    authors += [f"a{n}" for n in range(100 - len(authors))]
    corpus = Corpus(pd.DataFrame({"author": authors, "text": "Save the ferry"}))
    network = find_network(corpus, np.zeros(100, dtype=int), 1, find_communities(corpus.posts, 0))
    assert network.carriers[0].verdict.startswith(verdict)
    named = [(voice.account, voice.posts) for voice in network.carriers[0].voices]
    assert named == [(f"z{n}", count) for n, count in enumerate(counts)]


def test_communities_are_linked_by_the_retweets_between_them(reported, fit, tweets):
    planted = dict(zip(tweets["author"], tweets["community"], strict=True))
    model = fit(tweets, communities=planted)
    network = reported(model)["network"]
    of_place = [planted[community["accounts"][0]] for community in network["communities"]]
    retweets = pd.crosstab(tweets["community"], tweets["retweet_of_author"].map(planted))
    links = {frozenset((of_place[a], of_place[b])): n for a, b, n in network["links"]}
    between = (retweets + retweets.T).stack()
    assert links == {frozenset(ends): n for ends, n in between.items() if n and len(set(ends)) == 2}
    counts = pd.crosstab(pd.Series(model.topics_), tweets["community"]).drop(-1, errors="ignore")
    assert network["communities"][0]["counts"] == counts[of_place[0]].tolist()


def test_authors_who_never_retweet_have_voices_but_no_communities(reported, fit, tweets):
    model = fit(tweets[tweets["retweet_of_id"].isna()][:200].assign(author="alone"), n_clusters=3)
    network = reported(model)["network"]
    assert network["communities"] == []
    assert network["carriers"]["0"]["verdict"].startswith("One voice")
    with pytest.raises(CommtopicError, match="no account retweets another"):
        model.visualize_communities()


def test_a_large_collection_is_sampled_and_each_dot_is_in_its_topic(reported, model, monkeypatch):
    monkeypatch.setattr("commtopic.report.view.MAX_POSTS_ON_MAP", 300)
    data = reported(model)
    sample = data["sample"]
    assert len(set(sample["rows"])) == 300 < sample["out_of"]
    assert sample["topics"] == [model.topics_[row] for row in sample["rows"]]
    circles = np.array([topic["circle"] for topic in data["topics"]])[sample["topics"]]
    assert (np.hypot(*(sample["points"] - circles[:, :2]).T) <= circles[:, 2]).all()


def test_a_loaded_model_gives_the_same_report_once_it_has_the_posts(
    reported, model, tweets, tmp_path
):
    model.save(tmp_path / "model")
    parts = {"umap_model": model.umap_model, "hdbscan_model": model.hdbscan_model}
    loaded = CommunityTopic.load(tmp_path / "model", **parts)
    with pytest.raises(CommtopicError, match="keeps no posts"):
        reported(loaded)
    assert reported(loaded, tweets) == reported(model)
