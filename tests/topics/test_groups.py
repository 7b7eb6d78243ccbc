import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from commtopic import CommtopicError, CommunityTopic, PooledLDA
from commtopic.models.refits import peak_topics, topics_by_words
from commtopic.text.corpus import Corpus
from commtopic.topics.grouping import group_posts
from commtopic.topics.groups import compare_groups
from commtopic.topics.shares import Tally, difference_of, intraclass_correlation, share_of


def compared(rows):
    """Each row is a post's author, group, topic and text."""
    posts = pl.DataFrame(rows, ["author", "side", "subject", "text"], orient="row")
    corpus, topics = Corpus(posts), posts["subject"].to_numpy()
    grouping, words = group_posts(corpus, "side", None), corpus.word_counts({"en": 1})
    comparison = compare_groups(corpus, grouping, topics, topics.max() + 1, words)
    return comparison.table(["label"] * (topics.max() + 1)).set_index(["Topic", "Group"])


def posts_of(group, topics, text="post", author=None):
    return [
        (author or f"{group}{topic}_{n}", group, topic, f"{text} {group.lower()}x{topic}x{n}")
        for n, topic in enumerate(topics)
    ]


def test_with_one_post_for_each_account_the_interval_is_wilsons():
    table = compared(posts_of("a", [0] * 300 + [1] * 500 + [-1] * 200) + posts_of("b", [0, 1] * 99))
    row = table.loc[0, "a"]
    wilson = stats.binomtest(300, 1000).proportion_ci(1 - 0.05 / 4, method="wilson")
    assert (row["Count"], row["Accounts"], row["Share"]) == (300, 300, 0.3)
    assert (row["Low"], row["High"]) == pytest.approx(wilson, abs=2e-4)
    assert row["Difference"] == pytest.approx(-0.2) == -table.loc[0, "b"]["Difference"]
    assert table["Differs"].tolist() == [True, True, False, False]


def test_one_busy_account_makes_no_difference_where_as_many_accounts_would():
    both = posts_of("a", [0] * 10 + [1] * 90) + posts_of("b", [0] * 10 + [1] * 90)
    crowd = [(f"fan{n}", "a", 0, f"more {n}") for n in range(100)]
    assert compared(both + crowd).loc[0, "a"]["Differs"]
    assert not compared(both + [("bot", *post[1:]) for post in crowd])["Differs"].any()


def test_a_group_of_one_account_is_said_to_show_nothing():
    table = compared(posts_of("a", [0] * 50, author="alone") + posts_of("b", [1] * 50))
    assert table.loc[0, "a"][["Share", "Low", "High"]].tolist() == [1, 0, 1]
    assert not table["Differs"].any()


def test_the_variance_is_the_jackknifes_over_accounts():
    rng = np.random.default_rng(0)
    accounts, topics = rng.geometric(0.1, 500) - 1, rng.integers(-1, 3, 500)
    tally = Tally.of(accounts, topics, np.ones(500, dtype=bool), 3)
    without = np.array([(topics[accounts != account] == 1).mean() for account in set(accounts)])
    assert tally.covariance(tally)[1] == pytest.approx(((without - tally.shares[1]) ** 2).sum())


def test_groups_that_differ_only_by_chance_seldom_get_a_difference():
    rng = np.random.default_rng(0)
    habits = rng.dirichlet(np.full(20, 0.3), 300)
    posts = [rng.choice(20, rng.geometric(0.05), p=habit) for habit in habits]
    accounts, topics = np.repeat(range(300), [*map(len, posts)]), np.concatenate(posts)
    false_alarms = 0
    for _ in range(100):
        in_first = (rng.random(300) < 0.3)[accounts]
        groups = [Tally.of(accounts, topics, chosen, 20) for chosen in (in_first, ~in_first)]
        difference = difference_of(*groups, intraclass_correlation(groups), 20)
        false_alarms += ((difference.low > 0) | (difference.high < 0)).any()
    assert false_alarms <= 10


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(-1, 2), st.booleans()), max_size=40))
def test_every_interval_holds_its_estimate(posts):
    accounts, topics, in_first = np.array([(0, 0, 0), (0, 0, 1), *posts]).T
    groups = [Tally.of(accounts, topics, in_first == side, 3) for side in (0, 1)]
    correlation = intraclass_correlation(groups)
    estimates = {0: share_of(groups[0], correlation, 6), -1: difference_of(*groups, correlation, 3)}
    for least, estimate in estimates.items():
        ordered = [np.full(3, least), estimate.low, estimate.value, estimate.high, np.ones(3)]
        assert (np.diff(ordered, axis=0) >= -1e-9).all()


def test_a_groups_words_are_its_habits_within_the_topic():
    rows = posts_of("a", [0] * 30, "judge qualified") + posts_of("b", [0] * 30, "judge rushed")
    rows += posts_of("a", [1] * 30, "taxes") + posts_of("b", [1] * 9, "taxes")
    rows += [("bot", "a", 1, f"taxes slogan {n}") for n in range(40)]
    rows += [(f"fan{n}", "b", 1, "taxes viral") for n in range(40)]
    assert compared(rows)["Words"].tolist() == ["qualified", "rushed", "", ""]


def test_a_column_and_its_values_give_one_table_of_the_models_shares(synthetic_tweets):
    tweets = synthetic_tweets.assign(side=(synthetic_tweets["community"] % 2).astype(float))
    tweets.loc[:99, "side"] = None
    model = PooledLDA().fit(tweets)
    table = model.compare_groups("side")
    pd.testing.assert_frame_equal(table, model.compare_groups(tweets["side"].tolist()))
    texts = tweets[["text", "side"]].rename(columns={"side": "later"})
    pd.testing.assert_frame_equal(table, model.compare_groups("later", texts))
    expected = pd.crosstab(pd.Series(model.topics_), tweets["side"], normalize="columns")
    shares = table.pivot(index="Topic", columns="Group", values="Share")
    assert np.allclose(shares[["0", "1"]], expected.drop(-1, errors="ignore"))
    assert table["Differs"].mean() > 0.5
    assert model.get_groups("side")[99:101] == [None, str(int(tweets["side"][100]))]


def test_a_loaded_model_compares_the_same_groups_without_an_encoder(
    fitted_model, synthetic_tweets, tmp_path
):
    fitted_model.save(tmp_path / "model")
    loaded = CommunityTopic.load(tmp_path / "model", embedding_model=object())
    table = loaded.compare_groups("label", synthetic_tweets)
    pd.testing.assert_frame_equal(table, fitted_model.compare_groups("label"))


def test_a_post_counts_by_its_words_unless_the_user_coded_it(fitted_model):
    fit = fitted_model.fitted_
    by_words = peak_topics(fitted_model.get_topic_vectors(fit.corpus, text_only=True))
    # As if context had put every text in one topic.
    of_post = np.zeros_like(fit.topics.subcluster_of_post)
    model, coded = copy.copy(fitted_model), fit.clustering.text_of_post[by_words.argmax()]
    model.fitted_ = replace(
        fit,
        topics=replace(fit.topics, subcluster_of_post=of_post),
        context_weight=1,
        coded_texts=np.array([coded]),
    )
    topics, is_coded = topics_by_words(model, fit.corpus), fit.clustering.text_of_post == coded
    assert (topics == by_words)[~is_coded].mean() > 0.99
    assert set(topics[is_coded]) == {fit.topics.of_subcluster[0]} != {by_words.max()}


def test_communities_merge_into_camps_and_an_island_is_no_camp():
    rng = np.random.default_rng(0)
    retweets = [("island1", "island2")] * 3
    for account in np.arange(120).repeat(12):
        reach = rng.choice([20, 60, 120], p=[0.8, 0.19, 0.01])  # Its circle, its camp, or anyone.
        retweets.append((f"u{account}", f"u{account // reach * reach + rng.integers(reach)}"))
    posts = pd.DataFrame(retweets, columns=["author", "retweet_of_author"])
    model = PooledLDA(nr_topics=1).fit(posts.assign(text="ferry news " + posts.index.astype(str)))
    assert len(set(model.get_groups("community"))) == 7
    camps = model.get_groups("community:2")
    assert camps[:3] == [None] * 3
    assert len(set(camps[3:723])) == len(set(camps[723:])) == 1 < len(set(camps[3:]))
    with pytest.raises(CommtopicError, match="only 7 communities, not 9"):
        model.compare_groups("community:9")


def test_source_files_are_named_without_their_folders():
    corpus = Corpus(["one", "two"])
    assert group_posts(corpus, ["/home/me/a.csv", r"C:\me\b.csv"], None).names == ["a.csv", "b.csv"]
    assert group_posts(corpus, ["/me/x/a.csv", "/me/y/a.csv"], None).names == ["x/a.csv", "y/a.csv"]


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("party", "no column 'party' to group by; use one of id, author"),
        ("text", "text has 60 values"),
        ("hashtags", "several values for a post"),
        (["a", "b"], "by has 2 rows but there are 60 posts"),
        (["a"] + [None] * 59, "only the group 'a'"),
        ("community", "no account retweets another"),
        ("community:1", "2 to 50 communities"),
    ],
)
def test_groups_that_cannot_be_compared_are_refused(by, message):
    with pytest.raises(CommtopicError, match=message):
        group_posts(Corpus([f"post {n} #tag" for n in range(60)]), by, None)
