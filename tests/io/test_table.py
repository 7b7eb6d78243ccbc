from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from commtopic import CommtopicError
from commtopic.io.schema import SCHEMA
from commtopic.io.table import as_posts, as_table

TEXTS = ["RT @Synth_A: tea &amp; #Café", None, "", "posts.csv", "posts.csv"]


@pytest.mark.parametrize(
    "container",
    [
        *(list, tuple, iter, np.array, pd.Series, pl.Series, pa.array),
        lambda texts: pd.DataFrame({"text": texts}, index=[5, 5, 3, 2, 1]),
        lambda texts: pl.DataFrame({"text": texts}),
        lambda texts: pa.table({"text": texts}),
        lambda texts: [{"text": text} for text in texts],
    ],
)
def test_every_row_keeps_its_place_and_its_text(container):
    posts = as_posts(container(TEXTS))
    assert posts.schema == SCHEMA
    assert posts["text"].to_list() == TEXTS
    assert posts["retweet_of_author"].to_list() == ["synth_a", None, None, None, None]
    assert posts["hashtags"].to_list() == [["café"], [], [], [], []]


@pytest.mark.parametrize("nothing", [[], pd.DataFrame({"text": []}), pl.DataFrame(schema=SCHEMA)])
def test_no_posts_give_an_empty_table(nothing):
    assert as_posts(nothing).equals(pl.DataFrame(schema=SCHEMA))


@pytest.mark.parametrize(
    ("text", "mentions", "hashtags"),
    [
        ("@Synth_A. Mail a@example.org", ["synth_a"], []),
        ("@synth.bsky.social @synth@example.org", ["synth.bsky.social", "synth@example.org"], []),
        ("#1 C# https://example.org/#top #2020vision", [], ["2020vision"]),
        ("#हिन्दी ＃日本語 @synth_aさん", ["synth_a"], ["हिन्दी", "日本語"]),
    ],
)
def test_mentions_and_hashtags_are_found_in_the_text(text, mentions, hashtags):
    assert as_posts([text]).select("mentions", "hashtags").row(0) == (mentions, hashtags)


def test_a_stray_at_sign_is_no_part_of_an_account():
    assert as_posts(pl.DataFrame({"text": ["a"], "author": ["@"]}))["author"].to_list() == [None]
    assert as_posts(["RT @@synth_a: tea"])["retweet_of_author"].to_list() == ["synth_a"]


def test_other_columns_follow_whatever_they_hold_and_never_reach_a_model():
    odd = {"odd": [object(), {"a": 1}], "mixed": [1, "a"], "big": [10**30, 1], "z": [1j, 2j]}
    months = pd.period_range("2021-01", periods=2, freq="M")
    table = pd.DataFrame({"label": ["x", "y"], "text": ["a", "b"], **odd, 0: months})
    assert as_table(table).columns == [*SCHEMA, "label", *odd, "0"]
    assert as_posts(table).columns == SCHEMA.names()


def test_fields_are_made_standard():
    table = pd.DataFrame(
        {
            "id": [2**60 + 1, 2**60 + 1],
            "author": pd.Categorical(["@Synth_A", None]),
            "text": ["a", "b"],
            "created_at": pd.to_datetime(["2021-03-04 11:00", None]).tz_localize("Europe/Paris"),
            "reply_to_id": [3, None],
            "hashtags": [["#Tea"], None],
        }
    )
    assert as_posts(table).select(*table.columns).rows() == [
        (str(2**60 + 1), "synth_a", "a", datetime(2021, 3, 4, 10, tzinfo=UTC), "3", ["tea"]),
        (str(2**60 + 1), None, "b", None, None, []),
    ]


@pytest.mark.parametrize(
    ("tweets", "message"),
    [
        (None, "of type NoneType; pass a path"),
        (["a", 3], "item 1 of tweets is of type int"),
        ([Path("a.csv")], "read several files with read_posts"),
        ("a tweet " * 100, "a post's text goes in a list"),
        (pd.DataFrame({"words": ["a"]}), "among: words"),
    ],
    ids=range(5),
)
def test_what_is_not_posts_is_refused(tweets, message):
    with pytest.raises(CommtopicError, match=message):
        as_posts(tweets)


KEYS = "text full_text id id_str user screen_name created_at entities hashtags retweeted_status"
KEYS += " referenced_tweets type content account acct is_retweet lang mentions author_id date time"
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("aA@#1 ,[{", max_size=6),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=6,
)
RECORDS = st.dictionaries(st.sampled_from(KEYS.split()), VALUES).map(lambda r: r | {"text": "a"})


@given(st.lists(RECORDS, min_size=1, max_size=3))
def test_any_records_give_a_standard_row_each_and_again_the_same(records):
    posts = as_posts(records)
    assert (len(posts), posts.schema) == (len(records), SCHEMA)
    assert as_posts(posts).equals(posts)
