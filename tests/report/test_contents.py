import copy
import re

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from scipy.spatial.distance import pdist

from commtopic import CommtopicError, CommunityTopic, PooledLDA
from commtopic.report.arranging import spread_posts, topic_circles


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
    found = {frozenset((of_place[a], of_place[b])): n for a, b, n in network["links"]}
    between = (retweets + retweets.T).stack()
    assert found == {frozenset(ends): n for ends, n in between.items() if n and len(set(ends)) == 2}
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
    monkeypatch.setattr("commtopic.report.view._POSTS_ON_THE_MAP", 300)
    data = reported(model)
    sample = data["sample"]
    assert len(set(sample["rows"])) == 300 < sample["out_of"]
    assert sample["topics"] == [model.topics_[row] for row in sample["rows"]]
    circles = np.array([topic["circle"] for topic in data["topics"]])[sample["topics"]]
    assert (np.hypot(*(sample["spots"] - circles[:, :2]).T) <= circles[:, 2]).all()


@pytest.mark.parametrize("n_themes", [1, 12, 150])
def test_topics_on_the_map_do_not_overlap(n_themes):
    rng = np.random.default_rng(0)
    sizes = (20 * rng.pareto(1, 150)).astype(int) + 10
    circles = topic_circles(rng.normal(size=(150, 8)), sizes, np.arange(150) % n_themes)
    assert (pdist(circles[:, :2]) >= pdist(circles[:, 2:], lambda a, b: a[0] + b[0])).all()
    assert np.allclose(circles[:, 2] ** 2 / sizes, circles[0, 2] ** 2 / sizes[0])


def test_like_posts_are_neighbours_on_the_map():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(300, 2)) @ np.eye(2, 20) + rng.normal(0, 0.05, (300, 20))
    spots = spread_posts(vectors, np.zeros(300, dtype=int), np.array([[0.0, 0.0, 1.0]]))
    assert np.corrcoef(pdist(vectors), pdist(spots))[0, 1] > 0.8


def test_a_loaded_model_gives_the_same_report_once_it_has_the_posts(
    reported, model, tweets, tmp_path
):
    model.save(tmp_path / "model")
    loaded = CommunityTopic.load(tmp_path / "model")
    with pytest.raises(CommtopicError, match="keeps no posts"):
        reported(loaded)
    assert reported(loaded, tweets) == reported(model)


def test_a_report_replaces_an_earlier_one_and_nothing_else(model, tmp_path):
    path = model.report(tmp_path / "report.html")
    assert "<title>Second</title>" in model.report(path, title="Second").read_text("utf-8")
    brief = model.brief(tmp_path / "brief.md")
    edited = brief.read_text("utf-8").replace("Main subjects", "My subjects")
    brief.write_text(edited, "utf-8")
    with pytest.raises(CommtopicError, match="has been edited"):
        model.brief(brief)
    assert brief.read_text("utf-8") == edited
    with pytest.raises(CommtopicError, match="is a folder"):
        model.report(tmp_path)


def test_the_brief_has_three_linked_quotes_for_each_subject(model, tmp_path):
    brief = model.brief(tmp_path / "brief.md").read_text("utf-8")
    subjects = brief.partition("## Main subjects")[2].partition("## What changed")[0]
    ids = model.get_representative_tweets(n=3).query("Topic < 10")["Id"].tolist()
    assert re.findall(r"\[link]\(https://x.com/i/status/(\d+)\)", subjects) == ids
    assert subjects.count("**Who drives it.**") == len(ids) / 3
    assert "**Rising:**" in brief


def test_markup_stays_text_in_the_brief(marked_up, tmp_path):
    brief = marked_up.model.brief(tmp_path / "brief.md").read_text("utf-8")
    parts = [part for block in MarkdownIt().parse(brief) for part in block.children or []]
    assert {part.type for part in parts} == {"text", "strong_open", "strong_close"}
    assert marked_up.text in [part.content for part in parts]
    assert "\x1b" not in brief


def test_the_notebook_summary_escapes_and_needs_a_fitted_model(marked_up):
    summary = marked_up.model._repr_html_()
    assert "16 topics (the 10 largest below) in 400 posts" in summary
    assert "&lt;/script&gt;" in summary
    assert not re.search("<(script|img|a)", summary)
    assert PooledLDA()._repr_html_() is None


def test_the_comparison_has_the_tables_figures_and_every_text_flows_once(reported, comparison):
    data, table = reported(comparison), comparison.table()
    purity, *others = data["metrics"]
    assert [m["title"] for m in others] == ["NMI", "Classification", "Retrieval", "Seconds"]
    assert purity["values"] == table["purity"].tolist()
    assert purity["spreads"] == table["purity_sd"].tolist()
    assert purity["baseline"]["value"] == table["majority_share"][0]
    sides, flows = data["rivalry"]["sides"], data["rivalry"]["flows"]
    assert sum(flow["texts"] for flow in flows) == len(comparison.trial.distinct)
    shared = {
        tuple(side["topics"][end]["title"] for side, end in zip(sides, f["ends"], strict=True)): f
        for f in flows
    }
    for match in comparison.topic_matches().query("model != 'LDA'").itertuples():
        flow = shared[match.words, match.other_words or "no topic"]
        assert flow["texts"] == round(match.texts * match.shared)
