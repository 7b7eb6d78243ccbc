"""Repeats, reposts, deletions, edits and Mastodon names, whose parts may be in different files."""

from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pytest

from commtopic.io.reading import read_table
from commtopic.io.reconciliation import post_keys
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


START = 1_700_000_000_000_000


def commit(second, who, operation, key, text=None, of=None):
    record = {"text": text} if text else {"subject": {"uri": of}}
    change = {"operation": operation, "rkey": key}
    change["collection"] = "app.bsky.feed." + ("repost" if key.startswith("r") else "post")
    change |= {} if operation == "delete" else {"record": record}
    event = {"did": f"did:plc:{who}", "time_us": START + second * 10**6}
    return event | {"kind": "commit", "commit": change}


def account(second, who, active, status=None):
    event = {"did": f"did:plc:{who}", "time_us": START + second * 10**6}
    return event | {"kind": "account", "account": {"active": active, "status": status}}


SKY = [
    commit(1, "a", "create", "p1", "tea"),
    commit(2, "b", "create", "r1", of="at://did:plc:a/app.bsky.feed.post/p1"),
    commit(3, "c", "create", "p2", "rain"),
]


def tweet(id_, who, text, **more):
    user = {"id_str": str(ord(who)), "screen_name": who}
    return {"id_str": id_, "created_at": "2023-01-01", "user": user, "text": text, **more}


TEA = tweet("11", "a", "tea")
TWEETS = [TEA, tweet("12", "b", "RT @a: t…", retweeted_status=TEA), tweet("13", "c", "rain")]


def v2_notice(kind, minute, **about):
    return {"data": {kind: {**about, "event_at": f"2023-01-02T00:0{minute}:00Z"}}}


@pytest.fixture(params=["one file", "a file each", "a file each, backwards"])
def read(request, save):
    def read_records(records):
        if request.param == "one file":
            return read_table(save(records, "all.jsonl"))
        paths = [save([record], f"{number}.jsonl") for number, record in enumerate(records)]
        return read_table(paths if request.param == "a file each" else paths[::-1])

    return read_records


@pytest.mark.parametrize(
    ("events", "texts"),
    [
        ([], "rain tea tea"),
        ([commit(4, "a", "delete", "p1")], "rain"),
        ([commit(4, "b", "delete", "r1")], "rain tea"),
        ([commit(4, "a", "delete", "p1"), commit(5, "a", "create", "p1", "new")], "new new rain"),
        ([commit(4, "a", "update", "p1", "x"), commit(5, "a", "update", "p1", "y")], "rain y y"),
        ([account(4, "a", False, "deleted")], "rain"),
        ([account(4, "a", False, "deactivated"), account(5, "a", True)], "rain tea tea"),
        ([account(4, "a", False, "throttled")], "rain tea tea"),
    ],
)
def test_bluesky_posts_are_as_the_stream_left_them(events, texts, read):
    assert sorted(read(SKY + events)["text"]) == texts.split()


@pytest.mark.parametrize(
    ("notices", "texts"),
    [
        ([{"delete": {"status": {"id": 11, "id_str": "11", "user_id": 97}}}], "rain"),
        (
            [
                {"delete": {"favorite": {"tweet_id": 11}}},
                v2_notice("delete", 1, tweet={"id": "12"}),
            ],
            "rain tea",
        ),
        ([{"user_suspend": {"id": 97, "timestamp_ms": "1700000000000"}}], "rain"),
        (
            [
                v2_notice("user_protect", 1, user={"id": "97"}),
                v2_notice("user_unprotect", 2, user={"id": "97"}),
            ],
            "rain tea tea",
        ),
    ],
)
def test_tweets_that_a_notice_withdraws_are_left_out(notices, texts, save):
    paths = save(notices, "notices.jsonl"), save(TWEETS, "tweets.jsonl")
    assert sorted(read_table(paths)["text"]) == texts.split()
    assert sorted(read_table(save(TWEETS + notices, "all.jsonl"))["text"]) == texts.split()


@pytest.mark.parametrize("time", [None, 1])
def test_events_that_their_times_do_not_order_follow_the_file(time, save):
    events = [*SKY, commit(4, "a", "update", "p1", "milk"), commit(5, "c", "delete", "p2")]
    path = save([event | {"time_us": time} for event in events], "all.jsonl")
    assert read_table(path)["text"].to_list() == ["milk", "milk"]


def test_a_retweet_goes_with_an_account_that_has_no_post_of_its_own_here(read):
    assert read([*TWEETS[1:], {"user_delete": {"id": 97}}])["text"].to_list() == ["rain"]


def test_a_notice_spares_a_row_that_only_has_the_same_number(save, caplog):
    stream = save([*TWEETS, {"delete": {"status": {"id_str": "13"}}}], "a.jsonl")
    assert sorted(read_table(stream, save("id,text\n13,mine\n"))["text"]) == ["mine", "tea", "tea"]
    assert "Left out 1 deleted posts" in caplog.text


@pytest.mark.parametrize("container", [list, pd.DataFrame])
@pytest.mark.parametrize(
    "records",
    [[*SKY, commit(4, "a", "delete", "p1")], [*TWEETS, {"delete": {"status": {"id_str": "11"}}}]],
)
def test_a_deleted_post_in_a_table_keeps_its_row_but_not_its_text(records, container):
    assert as_posts(container(records))["text"].to_list() == [None, None, "rain", None]


HISTORIES = {
    "v2": lambda ids: {"edit_history_tweet_ids": ids},
    "enterprise": lambda ids: {"edit_history": {"edit_tweet_ids": ids}},
    "v1.1": lambda ids: {
        "ext_edit_control": {"edit": {"edit_control_initial": {"edit_tweet_ids": ids}}}
    },
    "archive": lambda ids: {"edit_info": {"edit": {"editControlInitial": {"editTweetIds": ids}}}},
}


@pytest.mark.parametrize("kind", HISTORIES)
def test_an_edited_tweet_counts_once_and_keeps_its_retweets_and_replies(kind, read):
    edits = [
        tweet("20", "a", "coffee", **HISTORIES[kind](["11", "20"])),
        tweet("100", "a", "milk", **HISTORIES[kind](["11", "20", "100"])),
        tweet("101", "d", "yes", in_reply_to_status_id_str="20"),
    ]
    posts = read(TWEETS + edits).sort("author")
    assert posts.select("id", "text", "retweet_of_id", "reply_to_id").rows() == [
        ("100", "milk", None, None),
        ("12", "milk", "100", None),
        ("13", "rain", None, None),
        ("101", "yes", None, "100"),
    ]


def test_a_sheet_can_list_the_versions_of_a_tweet(save):
    path = save('id,text,edit_history_tweet_ids\n11,tea,"[""11""]"\n20,milk,"[""11"", ""20""]"\n')
    assert read_table(path)["text"].to_list() == ["milk"]


def test_deleting_one_version_of_a_tweet_deletes_them_all(read):
    edit = tweet("20", "a", "milk", edit_history_tweet_ids=["11", "20"])
    posts = read([*TWEETS, edit, {"delete": {"status": {"id_str": "20"}}}])
    assert posts["text"].to_list() == ["rain"]


def test_a_repost_has_its_text_when_its_original_is_not_selected(save):
    paths = save(SKY[:1], "a.jsonl"), save(SKY[1:], "b.jsonl")
    assert read_table(paths, where={"author": "did:plc:b"})["text"].to_list() == ["tea"]


ONE, TWO = "one.example", "two.example"
# The second server's pages are not at the address in its accounts' names.
PAGES = {ONE: ONE, TWO: f"social.{TWO}"}


def mastodon_account(asked, home, number):
    acct = "news" if asked == home else f"news@{home}"
    return {"id": number, "acct": acct, "url": f"https://{PAGES[home]}/@news"}


def status(asked, id_, home, text, **more):
    """A post by the `news` of its home, as the server that was asked gives it."""
    return {
        "id": id_,
        "uri": f"https://{PAGES[home]}/users/news/statuses/{text}",
        "account": mastodon_account(asked, home, "1" if asked == home else "2"),
        "content": f"<p>{text}</p>",
        "in_reply_to_id": None,
        "in_reply_to_account_id": None,
        "mentions": [],
        "edited_at": None,
        **more,
    }


def timeline(asked, tea_id, rain_id):
    tea_account = mastodon_account(asked, ONE, "1" if asked == ONE else "2")
    reply = {"in_reply_to_id": tea_id, "in_reply_to_account_id": tea_account["id"]}
    reply["content"] = "<p>@news rain</p>"
    return [
        status(asked, tea_id, ONE, "tea", mentions=[mastodon_account(asked, TWO, "9")]),
        status(asked, rain_id, TWO, "rain", mentions=[tea_account], **reply),
    ]


@pytest.mark.parametrize("way", ["two files", "one file", "flattened"])
def test_two_servers_give_each_post_and_each_account_one_name(way, save):
    first, second = timeline(TWO, "2", "1"), timeline(ONE, "1", "2")
    paths = {
        "two files": [save(first, "a.json"), save(second, "b.json")],
        "one file": [save(first + second, "all.json")],
        "flattened": [save(pd.json_normalize(first + second).to_csv())],
    }
    posts = read_table(paths[way])
    assert posts["id"].to_list() == [post["uri"] for post in first]
    assert posts["author"].to_list() == [f"news@{ONE}", f"news@{TWO}"]
    assert posts["mentions"].to_list() == [[f"news@{TWO}"], [f"news@{ONE}"]]
    assert posts.select("reply_to_id", "reply_to_author").row(1) == (first[0]["uri"], f"news@{ONE}")


def test_a_list_of_statuses_has_the_names_that_a_file_has(save):
    statuses = timeline(ONE, "1", "2")
    assert as_posts(statuses).equals(as_posts(save(statuses, "a.json")))


def test_a_reply_is_not_joined_to_another_servers_post_of_that_number(save):
    paths = (
        save([status(TWO, "1", TWO, "snow")], "a.json"),
        save(timeline(ONE, "1", "2")[1:], "b.json"),
    )
    assert read_table(paths)["reply_to_id"].to_list() == [None, "1"]


@pytest.mark.parametrize("step", [1, -1])
def test_an_edited_status_and_its_boost_have_the_latest_text(step, save):
    tea = status(ONE, "1", ONE, "tea")
    edits = [
        status(
            TWO, "7", ONE, "tea", content=f"<p>{text}</p>", edited_at=f"2024-01-0{day}T00:00:00Z"
        )
        for text, day in (("coffee", 1), ("milk", 2))
    ]
    boost = status(ONE, "2", TWO, "boost", content="", reblog=tea)
    posts = read_table(save([tea, *edits, boost][::step], "a.json")).sort("author")
    assert posts.select("text", "retweet_of_id", "retweet_of_author").rows() == [
        ("milk", None, None),
        ("milk", tea["uri"], f"news@{ONE}"),
    ]
