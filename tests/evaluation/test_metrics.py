import tracemalloc
from math import log

import numpy as np
import pandas as pd
import polars as pl
import pytest
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score
from sklearn.metrics.pairwise import cosine_similarity

from commtopic.evaluation.metrics import (
    FittedTopics,
    author_guess,
    classification,
    coherence,
    diversity,
    majority_share,
    match_topics,
    nmi,
    purity,
    retrieval,
)
from commtopic.topics.stability import best_kappa

A = np.array


def test_purity_counts_posts_in_no_topic_as_one_more_group():
    assert purity(A([0, 0, 1, 1, 1, 0, 2]), A([0, 0, 0, 1, 1, -1, -1])) == pytest.approx(5 / 7)


def test_nmi_is_twice_the_information_over_the_sum_of_entropies():
    information = log(4 / 3) / 2 + log(2 / 3) / 4 + log(2) / 4
    entropies = log(2) - (3 / 4 * log(3 / 4) + log(1 / 4) / 4)
    assert nmi(A([0, 0, 1, 1]), A([0, 0, 0, 1])) == pytest.approx(2 * information / entropies)


def test_classification_weighs_each_labels_f1_by_its_test_posts():
    train, test = A([[0.0], [0.2], [0.8], [1.0]]), A([[0.1], [0.1], [0.9], [0.9]])
    score = classification(train, A([0, 0, 1, 1]), test, A([0, 0, 0, 1]))
    assert score == pytest.approx(3 / 4 * 0.8 + 1 / 4 * 2 / 3)


def test_vectors_that_are_all_alike_classify_as_the_commonest_label():
    score = classification(np.ones((3, 2)), A([0, 1, 1]), np.ones((2, 2)), A([0, 1]))
    assert score == pytest.approx(1 / 3)


def test_the_baselines_need_no_topics():
    assert majority_share(A([2, 0, 2, 2])) == 0.75
    train, test = pl.Series(["a", "a", "a", "b", "b"]), pl.Series(["a", "b", "new", None])
    assert author_guess(train, A([0, 0, 1, 1, 1]), test, A([0, 1, 1, 1])) == 1
    assert author_guess(train, A([0, 0, 1, 1, 1]), test, A([1, 0, 0, 0])) == 0


def test_retrieval_is_the_share_of_the_nearest_by_cosine_with_the_same_label():
    train = A([[9.0, 0], [1, 0.1], [1, 0.5], [0.1, 1], [0, 1]])
    score = retrieval(train, A([0, 0, 1, 1, 1]), A([[1.0, 0], [0, 1]]), A([0, 1]), seed=0, k=3)
    assert score == pytest.approx((2 / 3 + 1) / 2)


@given(seed=st.integers(0, 1000), n_topics=st.sampled_from([3, 20]), n_train=st.integers(4, 60))
def test_retrieval_equals_a_search_of_the_whole_matrix(seed, n_topics, n_train):
    rng = np.random.default_rng(seed)
    train, test = rng.random((n_train, n_topics)), rng.random((15, n_topics))
    labels, wanted = rng.integers(3, size=n_train), rng.integers(4, size=15)
    nearest = np.argsort(-cosine_similarity(test, train), axis=1)[:, :10]
    expected = (labels[nearest] == wanted[:, None]).mean()
    assert retrieval(train, labels, test, wanted, seed=0) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("train", "query"),
    [
        (np.ones((40, 2)), [1.0, 1.0]),
        (np.eye(41)[:40], np.eye(41)[40]),
        (np.random.default_rng(0).random((40, 2)), [0.0, 0.0]),
    ],
    ids=["copies", "equally far", "no topic"],
)
def test_ties_are_broken_at_random_and_never_by_row_order(train, query):
    labels, test, wanted = A([0] * 10 + [1] * 30), np.tile(query, (2000, 1)), np.zeros(2000, int)
    score = retrieval(train, labels, test, wanted, seed=0)
    assert score == pytest.approx(0.25, abs=0.01)
    assert retrieval(train[::-1], labels[::-1], test, wanted, seed=0) == score
    assert retrieval(train, labels, test, wanted, seed=1) != score


def test_retrieval_never_holds_the_whole_matrix():
    n, rng = 10_000, np.random.default_rng(0)
    labels = rng.integers(3, size=n)
    tracemalloc.start()
    retrieval(rng.random((n, 3)), labels, rng.random((n, 3)), labels, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * n / 4


def test_coherence_is_the_mean_npmi_of_pairs_of_words():
    texts = ["#Tennis racket", "tennis racket", "tennis oven", "flour oven"]
    npmi = log(0.5 / (0.75 * 0.5)) / -log(0.5)
    assert coherence([["#tennis", "racket", "absent"]], texts) == pytest.approx(npmi)
    assert coherence([["tennis racket", "racket"]], texts) == pytest.approx(1)
    assert np.isnan(coherence([["tennis"], []], texts))


def test_coherence_equals_gensims():
    rng = np.random.default_rng(0)
    words = [f"word{letter}" for letter in "abcdefghijkl"]
    texts = [rng.choice(words, 3).tolist() for _ in range(50)]
    topics = [words[:5], words[4:9]]
    reference = CoherenceModel(
        topics=topics, texts=texts, dictionary=Dictionary(texts), coherence="c_npmi", processes=1
    )
    assert coherence(topics, [*map(" ".join, texts)]) == pytest.approx(reference.get_coherence())


def test_diversity_is_the_share_of_distinct_top_words():
    assert diversity([["#Tennis", "ball"], ["tennis", "net"]]) == 0.75


BLOCKS = np.repeat([0, 1, 2, 3], 20)


def fit(topics):
    numbers = range(topics.max() + 1)
    return FittedTopics(topics, {t: [f"w{t}"] for t in numbers}, {t: f"q{t}" for t in numbers})


def test_the_match_is_cohens_kappa_with_the_best_topic():
    other = np.roll(BLOCKS, 5)
    assert best_kappa(BLOCKS == 1, other) == pytest.approx(
        cohen_kappa_score(BLOCKS == 1, other == 1)
    )


def test_a_topic_is_found_in_parts_but_not_by_being_huge():
    assert best_kappa(BLOCKS <= 1, np.arange(80) // 10) == 1
    assert best_kappa(BLOCKS <= 2, np.arange(80) % 2) == 0
    assert best_kappa(BLOCKS == 0, np.full(80, -1)) == 0


def test_each_topic_gets_its_partners_and_a_verdict():
    scattered = 10 + np.arange(80) % 10
    reseeded = np.where(BLOCKS == 2, scattered, np.where(BLOCKS == 3, scattered, BLOCKS))
    rival = np.where(BLOCKS == 0, 5, 6 + np.arange(80) % 4)
    rows = pd.DataFrame(match_topics("A", [fit(BLOCKS), fit(reseeded)], "B", [fit(rival)] * 2))
    assert rows.groupby("topic")["verdict"].first().tolist() == [
        "both find it",
        "only A finds it",
        "too unstable to say",
        "too unstable to say",
    ]
    partners = rows[["topic", "other_topic", "shared", "other_words", "other_tweet"]]
    assert partners[:2].to_numpy().tolist() == [[0, 5, 1.0, "w5", "q5"], [1, 6, 0.25, "w6", "q6"]]


def test_a_topic_that_only_one_seed_of_the_rival_finds_is_undecided():
    rivals = [fit(BLOCKS), fit(np.arange(80) % 4)]
    verdicts = {row["verdict"] for row in match_topics("A", [fit(BLOCKS)] * 2, "B", rivals)}
    assert verdicts == {"too unstable to say"}


def test_a_topic_that_one_model_has_whole_and_the_other_in_parts_is_found_on_both_sides():
    whole, parts = [fit(np.arange(160) // 80)] * 2, [fit(np.arange(160) // 10)] * 2
    assert {row["verdict"] for row in match_topics("A", whole, "B", parts)} == {"both find it"}
    verdicts = {row["verdict"] for row in match_topics("B", parts, "A", whole)}
    assert verdicts == {"both find it, A within a larger topic"}
