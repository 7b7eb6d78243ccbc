import pandas as pd
import pytest

from commtopic.io.reading import read_table
from commtopic.io.table import as_posts

ONE, TWO = "one.example", "two.example"
# The second server's pages are not at the address in its accounts' names.
PAGES = {ONE: ONE, TWO: f"social.{TWO}"}


def account(asked, home, number):
    acct = "news" if asked == home else f"news@{home}"
    return {"id": number, "acct": acct, "url": f"https://{PAGES[home]}/@news"}


def status(asked, id_, home, text, **more):
    """A post by the `news` of its home, as the server that was asked gives it."""
    return {
        "id": id_,
        "uri": f"https://{PAGES[home]}/users/news/statuses/{text}",
        "account": account(asked, home, "1" if asked == home else "2"),
        "content": f"<p>{text}</p>",
        "in_reply_to_id": None,
        "in_reply_to_account_id": None,
        "mentions": [],
        "edited_at": None,
        **more,
    }


def timeline(asked, tea_id, rain_id):
    tea_account = account(asked, ONE, "1" if asked == ONE else "2")
    reply = {"in_reply_to_id": tea_id, "in_reply_to_account_id": tea_account["id"]}
    reply["content"] = "<p>@news rain</p>"
    return [
        status(asked, tea_id, ONE, "tea", mentions=[account(asked, TWO, "9")]),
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
