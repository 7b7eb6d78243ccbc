import numpy as np
import pandas as pd
import pytest

from commtopic import CommtopicError
from commtopic.report.timeline import Timeline, find_changes
from commtopic.text.corpus import Corpus


def corpus_of(times, texts=None, **columns):
    texts = texts or [f"post number {n}" for n in range(len(times))]
    return Corpus(
        pd.DataFrame({"text": texts, "created_at": pd.to_datetime(times, utc=True), **columns})
    )


def course_of(corpus, time_zone="UTC"):
    return Timeline(corpus, time_zone).course(np.arange(len(corpus)))


def test_the_time_zone_decides_the_day():
    corpus = corpus_of(["2024-03-01 02:00", "2024-03-01 12:00", "2024-03-10 12:00"])
    utc, new_york = course_of(corpus), course_of(corpus, "America/New_York")
    assert (utc.starts[0], utc.originals[:2]) == ("2024-03-01", [2, 0])
    assert (new_york.starts[0], new_york.originals[:2]) == ("2024-02-29", [1, 1])


@pytest.mark.parametrize("time_zone", ["Mars/Olympus", "", None, "*"])
def test_an_unknown_time_zone_is_refused(time_zone):
    with pytest.raises(CommtopicError, match="time zone"):
        course_of(corpus_of(["2024-03-01"]), time_zone)


def test_weeks_run_from_monday_to_sunday():
    course = course_of(corpus_of(["2024-03-03 23:59", "2024-03-04 00:00", "2024-12-01 00:00"]))
    assert (course.unit, course.starts[:2]) == ("week", ["2024-02-26", "2024-03-04"])
    assert course.originals[:2] == [1, 1]


def test_a_stray_date_is_counted_apart_and_does_not_stretch_the_axis():
    hours = pd.date_range("2024-03-01", periods=200, freq="15min").tolist()
    course = course_of(corpus_of([*hours, pd.Timestamp("2009-01-01"), None]))
    assert (course.unit, course.originals, course.left_out) == ("hour", [4] * 50, 2)
    assert course.spikes == []


def test_a_few_stray_dates_do_not_flatten_a_week_but_a_second_event_is_drawn():
    week = pd.date_range("2024-03-01", periods=42, freq="4h").tolist()
    strays = pd.to_datetime(["2019-01-01", "2022-06-01", "2023-12-01", "2025-01-01"]).tolist()
    course = course_of(corpus_of(week + strays))
    assert (course.unit, course.originals, course.left_out) == ("day", [6] * 7, 4)
    assert course_of(corpus_of(week * 10 + strays[-1:] * 30)).left_out == 0


def test_a_spike_names_the_post_behind_it_and_retweets_are_counted_apart():
    days = pd.date_range("2024-03-01", periods=20).tolist()
    texts = [f"post number {n}" for n in range(20)] + ["RT @someone: post number 7"] * 40
    course = course_of(corpus_of(days + [days[9]] * 40, texts))
    assert (course.originals[9], course.retweets[9]) == (1, 40)
    [spike] = course.spikes
    assert (spike.period, spike.posts, spike.texts, spike.row, spike.copies) == (9, 41, 2, 7, 40)


def trends(*days, copies_of=None):
    """Each day is its number of posts in each topic. Those of `copies_of` all have one text."""
    topics = np.concatenate([np.repeat(range(len(day)), day) for day in days])
    times = np.repeat(pd.date_range("2024-03-01", periods=len(days)), [sum(day) for day in days])
    texts = [f"post {0 if topic == copies_of else n + 1}" for n, topic in enumerate(topics)]
    corpus = corpus_of(times, texts)
    changes = find_changes(Timeline(corpus, "UTC"), topics, corpus.texts.of_post)
    return {step.period: {c.topic: c.trend for c in step.changes} for step in changes.steps}


def test_topics_are_new_rising_and_fading():
    assert trends([100, 60, 10, 0], [100, 5, 50, 20]) == {
        "Saturday 2 Mar 2024": {1: "fading", 2: "rising", 3: "new"}
    }


def test_a_topic_that_returns_is_not_new():
    assert trends([99, 30], [99, 0], [99, 30])["Sunday 3 Mar 2024"] == {1: "rising"}


def test_a_steady_topic_does_not_fade_because_another_bursts():
    assert trends([50, 10], [50, 500]) == {"Saturday 2 Mar 2024": {1: "rising"}}


def test_nothing_is_claimed_from_a_handful_of_posts_or_from_copies():
    assert trends([100, 0], [100, 6]) == {}
    assert trends([12, 0], [0, 12]) == {}
    assert trends([100, 0], [100, 300], copies_of=1) == {}
