import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from commtopic.evaluation.matching import likeness, match_topics
from commtopic.evaluation.runs import Run

BLOCKS = np.repeat([0, 1, 2, 3], 20)


def run(topics):
    found = range(topics.max() + 1)
    return Run(topics, {t: [f"w{t}"] for t in found}, {t: f"q{t}" for t in found}, {}, "cpu", [])


def test_likeness_is_cohens_kappa_with_the_best_topic():
    other = np.roll(BLOCKS, 5)
    assert likeness(BLOCKS == 1, other) == pytest.approx(cohen_kappa_score(BLOCKS == 1, other == 1))


def test_a_topic_is_found_in_parts_but_not_by_being_huge():
    assert likeness(BLOCKS <= 1, np.arange(80) // 10) == 1
    assert likeness(BLOCKS <= 2, np.arange(80) % 2) == 0
    assert likeness(BLOCKS == 0, np.full(80, -1)) == 0


def test_each_topic_gets_its_partners_and_a_verdict():
    scattered = 10 + np.arange(80) % 10
    reseeded = np.where(BLOCKS == 2, scattered, np.where(BLOCKS == 3, scattered, BLOCKS))
    rival = np.where(BLOCKS == 0, 5, 6 + np.arange(80) % 4)
    rows = pd.DataFrame(match_topics("A", [run(BLOCKS), run(reseeded)], "B", [run(rival)] * 2))
    assert rows.groupby("topic")["verdict"].first().tolist() == [
        "both find it",
        "only A finds it",
        "too unstable to say",
        "too unstable to say",
    ]
    partners = rows[["topic", "other_topic", "shared", "other_words", "other_tweet"]]
    assert partners[:2].to_numpy().tolist() == [[0, 5, 1.0, "w5", "q5"], [1, 6, 0.25, "w6", "q6"]]


def test_a_topic_that_only_one_seed_of_the_rival_finds_is_undecided():
    rivals = [run(BLOCKS), run(np.arange(80) % 4)]
    verdicts = {row["verdict"] for row in match_topics("A", [run(BLOCKS)] * 2, "B", rivals)}
    assert verdicts == {"too unstable to say"}
