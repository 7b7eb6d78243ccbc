from datetime import UTC, datetime

import polars as pl
import pytest

from commtopic.io.reading import read_table
from commtopic.io.repeats import post_keys
from commtopic.io.table import as_posts

TWEET, SENT = "1367414513464250369", "2021-03-04 10:00:00"


def test_two_numbered_exports_in_one_file_lose_nothing(save):
    rows = "1,a,tea\n2,b,milk\n1,a,rain\n2,c,milk\n2,b,milk\n"
    posts = read_table(save("id,author,text\n" + rows))
    assert posts.select("author", "text").rows() == (
        [("a", "tea"), ("b", "milk"), ("a", "rain"), ("c", "milk")]
    )


@pytest.mark.parametrize(
    "account", ["7", "synth_account", TWEET, "did:plc:synthetic", "https://example.org/@synth"]
)
def test_an_id_that_is_the_account_loses_nothing_and_overlap_still_counts_once(account, save):
    posts = [("hello", 4), ("hello again", 4), ("hello", 15), ("bye", 16)]
    rows = [f"{account},{text},2021-03-{day:02} 12:07:31\n" for text, day in posts]
    first = save("id,text,date\n" + "".join(rows[:3]))
    second = save("id,text,date\n" + "".join(rows[2:]), "more.csv")
    both = read_table(first, second)
    assert both["text"].to_list() == [text for text, _ in posts]
    assert post_keys(both).n_unique() == 4


def test_an_id_with_many_times_is_an_account_whatever_its_column_is_called(save):
    rows = "".join(f"{TWEET},post {day},2021-04-0{day}\n" for day in (1, 2, 3))
    assert len(read_table(save("id_str,text,created_at\n" + rows))) == 3


@pytest.mark.parametrize(
    "copy",
    [
        "id,text\n{},Tea &amp; cake  at https://t.co/a\n",
        "id,text\n{},Tea & ca… https://t.co/b\n",
        "id,username,text\n{},renamed,Tea & cake at https://t.co/a\n",
        "tweet_id,text\n{},Tea & cake at example.org\n",
        "id,text,date\n{},Tea & cake at example.org,2021-03-04 11:00\n",
    ],
)
def test_a_tweet_that_two_tools_saved_counts_once_and_is_whole(copy, save):
    whole = save(f"id,author,text\n{TWEET},synth_a,Tea & cake at https://t.co/a\n", "whole.csv")
    [text] = read_table(save(copy.format(TWEET)), whole)["text"]
    assert " at " in text


def test_a_repost_takes_no_text_from_a_stranger_with_the_same_number(save):
    header = "id,username,text,retweeted_id\n"
    pasted = save(header + "1,a,tea,\n2,c,RT @a: t…,1\n1,b,rain,\n2,d,RT @b: r…,1\n")
    other = save(header + "5,e,RT @a: m…,1\n", "other.csv")
    assert read_table(pasted, other)["text"].to_list() == [
        "tea",
        "tea",
        "rain",
        "rain",
        "RT @a: m…",
    ]


def keys(**columns):
    return post_keys(as_posts(pl.DataFrame(columns))).to_list()


@pytest.mark.parametrize(
    "id_", [TWEET, "at://did:plc:a/app.bsky.feed.post/1", "https://example.org/users/a/statuses/1"]
)
def test_the_key_of_a_post_is_the_id_that_its_site_gave_it(id_):
    dates = [SENT, "2021-03-04 15:30:00"]
    assert keys(id=id_, text=["tea…", "tea time"], author=["a", "b"], date=dates) == [id_, id_]


def test_a_post_with_no_id_has_a_key_only_if_its_time_tells_it_apart():
    day = datetime(2021, 3, 4, tzinfo=UTC)
    assert keys(text=["tea"]) == keys(text=["tea"], author="a") == [None]
    assert keys(text=["tea"], date=day) == [None]
    found = keys(text=["tea"] * 3, author=["a", "a", "b"], date=day) + keys(text=["tea"], date=SENT)
    assert None not in found
    assert found[0] == found[1]
    assert len(set(found)) == 3
