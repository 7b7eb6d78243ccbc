import json

import numpy as np
import pandas as pd
import pytest
from plotly.graph_objects import Figure
from sklearn.exceptions import NotFittedError

from commtopic import CommtopicError, CommunityTopic, PooledLDA

WITHOUT_POSTS = ["topics", "barchart", "hierarchy", "heatmap"]
FROM_POSTS = ["documents", "topics_over_time", "communities", "topics_per_community"]


@pytest.fixture(scope="module")
def lda(tweets):
    return PooledLDA(nr_topics=4).fit(tweets)


@pytest.mark.parametrize("name", WITHOUT_POSTS + FROM_POSTS)
def test_lda_and_a_model_of_one_topic_have_every_figure(name, lda, fit, tweets):
    for model in (lda, fit(tweets[:150], n_clusters=1)):
        figure = getattr(model, f"visualize_{name}")(title="Mine", width=500)
        assert isinstance(figure, Figure)
        assert (figure.layout.title.text, figure.layout.width) == ("Mine", 500)


def test_a_loaded_model_draws_its_topics_without_its_posts(lda, tmp_path):
    lda.save(tmp_path / "model")
    loaded = PooledLDA.load(tmp_path / "model")
    for name in (f"visualize_{name}" for name in WITHOUT_POSTS):
        assert getattr(loaded, name)().to_json() == getattr(lda, name)().to_json()


def test_the_bars_are_the_topics_words(model):
    _, bars = model.visualize_barchart(topics=[0, 3], n_words=4).data
    assert list(zip(bars.y, bars.x, strict=True)) == model.get_topic(3)[:4]


def test_the_lines_and_columns_add_up_to_the_topics_posts(model):
    line = model.visualize_topics_over_time(model.topics_over_time(nr_bins=7), topics=[2]).data[0]
    originals, retweets, _ = model.visualize_course(2).data
    assert len(line.x) == 7
    assert sum(line.y) == sum(originals.y) + sum(retweets.y) == model.get_topic_freq(2)


def test_the_tree_has_each_topic_once_and_a_bracket_for_each_merge(model):
    figure, tree = model.visualize_hierarchy(), model.hierarchical_topics()
    leaves = [int(name.partition(":")[0]) for name in figure.layout.yaxis.ticktext]
    assert sorted(leaves) == tree["Topics"][0]
    assert [bracket.x[1] for bracket in figure.data] == tree["Distance"][::-1].tolist()


def test_the_grids_hold_cosines_and_the_communities_posts(model):
    cosines = np.array(model.visualize_heatmap().data[0].z)
    assert np.allclose(cosines.diagonal(), 1)
    assert np.allclose(cosines, cosines.T)
    counts = model.visualize_topics_per_community(topics=[1]).data[0].customdata[0]
    assert max(counts) == model.topics_per_community().loc[1, 0:].max()


@pytest.mark.slow
def test_the_comparisons_figures_hold_its_scores_and_texts(comparison):
    table, figure = comparison.table(), comparison.visualize_scores()
    assert list(figure.data[1].x) == table["nmi"].tolist()
    assert list(figure.data[1].error_x.array) == table["nmi_sd"].tolist()
    assert figure.layout.shapes[0].x0 == table["majority_share"][0]
    assert sum(comparison.visualize_flows().data[0].link.value) == len(comparison.trial.distinct)


@pytest.mark.slow
def test_no_figure_passes_on_markup(marked_up, comparison):
    names = [*WITHOUT_POSTS, *FROM_POSTS, "thresholds"]
    figures = [getattr(marked_up.model, f"visualize_{name}")() for name in names]
    figures += [comparison.visualize_scores(), comparison.visualize_flows()]
    everything = "".join(str(figure.to_plotly_json()) for figure in figures)
    assert "&lt;/script&gt;" in everything
    for markup in ("<script", "</script", "<img", "<a ", "<i>", "$A", "\\x1b"):
        assert markup not in everything


def test_a_figure_that_cannot_be_drawn_says_why(model, lda):
    with pytest.raises(CommtopicError, match="there is no topic 99"):
        model.visualize_barchart([99])
    with pytest.raises(CommtopicError, match="no topic to draw"):
        model.visualize_course(-1)
    with pytest.raises(CommtopicError, match="PooledLDA has no threshold"):
        lda.visualize_thresholds()
    with pytest.raises(NotFittedError):
        CommunityTopic().visualize_topics()


@pytest.mark.parametrize(
    "spans",
    [
        lambda times: times.dt.to_period("W"),
        lambda times: times.dt.to_period("W").tolist(),
        lambda times: times.dt.to_period("W").astype("category"),
        lambda times: pd.cut(times, pd.date_range("2000-01-03", "2040", freq="7D"), right=False),
    ],
    ids=["periods", "list", "categories", "intervals"],
)
def test_pandas_spans_of_time_are_drawn_at_their_starts(model, tweets, spans):
    times = tweets["created_at"].dt.tz_localize(None)
    table = model.topics_over_time(timestamps=spans(times))
    line = json.loads(model.visualize_topics_over_time(table, topics=[0]).to_json())["data"][0]
    assert pd.to_datetime(line["x"]).tolist() == sorted(set(times.dt.to_period("W").dt.start_time))
