"""Reposts, deletions and edits, whose parts may be in different files."""

import pandas as pd
import pytest

from commtopic.io.reading import read_table
from commtopic.io.table import as_posts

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
