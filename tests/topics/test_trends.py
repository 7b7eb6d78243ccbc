from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from commtopic import CommtopicError
from commtopic.report.timeline import Timeline, find_changes
from commtopic.text.corpus import Corpus
from commtopic.topics.fitted import CommunityFit
from commtopic.topics.table import Topics
from commtopic.topics.trends import periods


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ([100, 60, 10], [100, 5, 50], {1: "fading", 2: "rising"}),
        ([50, 50, 50, 10], [50, 50, 50, 500], {3: "rising"}),
        ([50, 50, 50, 500], [50, 50, 50, 10], {3: "fading"}),
        ([50, 10, 10], [50, 500, 500], {1: "rising", 2: "rising"}),
        ([400] * 6, [200, 40, 40, 40, 40, 4], {0: "rising", 5: "fading"}),
        ([40] * 6, [1200, 400, 400, 400, 400, 100], {0: "rising", 5: "fading"}),
        ([100, 100], [20, 0], {}),
    ],
    ids=["plain", "burst", "burst ends", "two bursts", "shorter", "longer", "too few"],
)
def test_update_and_the_report_see_the_same_trends(before, now, expected):
    numbers = np.arange(len(now))
    topics = np.append(numbers.repeat(before), numbers.repeat(now))
    days = pd.date_range("2024-03-01", periods=2).repeat([sum(before), sum(now)])
    corpus = Corpus(pd.DataFrame({"text": [f"post {n}" for n in range(len(days))], "date": days}))

    steps = find_changes(Timeline(corpus, "UTC"), topics, corpus.texts.of_post).steps
    assert {change.topic: change.trend for step in steps for change in step.changes} == expected

    words, labels = [[("word", 1.0)]] * len(now), {n: str(n) for n in range(len(now))}
    fit = SimpleNamespace(
        topics=Topics(topics, numbers, words, None, labels),
        clustering=SimpleNamespace(text_of_post=corpus.texts.of_post),
    )
    table = CommunityFit.digest(fit, 0, sum(before)).query("Trend != 'steady'")
    assert dict(zip(table["Topic"], table["Trend"], strict=True)) == expected


MIXED = ["2024-03-31T12:00:00+02:00", None, "2024-03-30T12:00:00+01:00", "2024-03-31T10:00:00.0Z"]


@pytest.mark.parametrize(
    ("times", "datetime_format"),
    [
        (MIXED, None),
        ([time and pd.Timestamp(time).to_pydatetime() for time in MIXED], None),
        ([time and f"{pd.Timestamp(time):%d/%m/%Y %H%z}" for time in MIXED], "%d/%m/%Y %H%z"),
    ],
)
def test_times_with_several_offsets_are_instants_in_the_earliest_ones_zone(times, datetime_format):
    found = periods(times, None, datetime_format)
    assert found.isna().tolist() == [False, True, False, False]
    assert [time.isoformat() for time in found.dropna()] == [
        "2024-03-31T11:00:00+01:00",
        "2024-03-30T12:00:00+01:00",
        "2024-03-31T11:00:00+01:00",
    ]
    assert periods(times, 2, datetime_format).nunique() == 2


@pytest.mark.parametrize("time", ["1851-03-30T12:00:00", "2024-03-30T12:00:00-05:00"])
def test_times_with_one_offset_or_none_stay_as_they_are(time):
    assert periods([time], None, None)[0].isoformat() == time


def test_a_time_that_cannot_be_read_is_refused():
    with pytest.raises(CommtopicError, match="datetime_format"):
        periods([*MIXED, "yesterday"], None, None)


def test_pandas_periods_are_kept_and_can_be_binned():
    months = pd.period_range("2024-01", periods=4, freq="M")
    assert periods(months, None, None).tolist() == months.tolist()
    assert periods(months, 2, None).value_counts().tolist() == [2, 2]
