import copy

import numpy as np
import pandas as pd
import pytest

from commtopic import CommtopicError, CommunityTopic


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
            count, name = info.loc[merged["topic"], ["Count", "Name"]]
            assert sum(merging["clusters"][c][1] for c in merged["clusters"]) == count
            assert f"{merged['topic']}_{merged['title'].replace(', ', '_')}" == name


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
    loaded = CommunityTopic.load(tmp_path / "model")
    with pytest.raises(CommtopicError, match="keeps no posts"):
        reported(loaded)
    assert reported(loaded, tweets) == reported(model)
