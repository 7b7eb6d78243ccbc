import tracemalloc
from math import log

import numpy as np
import polars as pl
import pytest
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import cosine_similarity

from commtopic.evaluation.coherence import coherence, diversity
from commtopic.evaluation.metrics import author_guess, classification, majority_share, nmi, purity
from commtopic.evaluation.retrieval import retrieval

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
def test_ties_are_broken_by_lot_and_never_by_row_order(train, query):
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
    theirs = CoherenceModel(
        topics=topics, texts=texts, dictionary=Dictionary(texts), coherence="c_npmi", processes=1
    )
    assert coherence(topics, [*map(" ".join, texts)]) == pytest.approx(theirs.get_coherence())


def test_diversity_is_the_share_of_distinct_top_words():
    assert diversity([["#Tennis", "ball"], ["tennis", "net"]]) == 0.75
