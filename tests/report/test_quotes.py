import pandas as pd
import pytest

from commtopic.report.quotes import quote_rows, readable
from commtopic.text.corpus import Corpus

# An id that holds the time 2024-03-01 12:00 UTC.
TWEET = str((1_709_294_400_000 - 1_288_834_974_657) * 2**22 + 17)
NOON = "2024-03-01 12:00"


def quoted(rows, wanted=(0,), time_zone="UTC"):
    return quote_rows(Corpus(pd.DataFrame(rows)), wanted, time_zone)


@pytest.mark.parametrize(
    ("post", "link"),
    [
        ({"id": TWEET, "created_at": NOON}, f"https://x.com/i/status/{TWEET}"),
        ({"id": TWEET}, f"https://x.com/i/status/{TWEET}"),
        ({"id": TWEET, "retweet_of_id": "123"}, "https://x.com/i/status/123"),
        ({"id": "1467810001", "created_at": "2009-04-06"}, "https://x.com/i/status/1467810001"),
        (
            {"id": "at://did:plc:ab/app.bsky.feed.post/3k"},
            "https://bsky.app/profile/did:plc:ab/post/3k",
        ),
        ({"id": "20", "created_at": NOON}, None),
        ({"id": "112020317798400001", "created_at": NOON}, None),
        ({"id": TWEET, "author": "user@example.org"}, None),
        ({"id": TWEET, "retweet_of_id": "1) [a](javascript:"}, None),
        ({"id": "javascript:alert(1)"}, None),
        ({}, None),
    ],
)
def test_a_post_is_linked_only_where_its_site_is_certain(post, link):
    assert quoted([{"text": "Some words", **post}])[0].link == link


def test_a_reply_brings_the_post_that_it_answers():
    posts = quoted(
        [
            {"id": "3", "text": "@asker Yes", "reply_to_id": "1"},
            {"id": "2", "text": "RT @asker: Is it?", "retweet_of_id": "1"},
            {"id": "1", "text": "Is it?", "author": "asker"},
        ]
    )
    assert (posts[0].parent, posts[2].text, posts[2].copies) == (2, "Is it?", 2)


def test_a_retweet_is_credited_to_its_writer_and_dated_in_the_time_zone():
    retweet = {"text": "RT @writer: Salt &amp; pepper", "author": "fan", "created_at": NOON}
    post = quoted([retweet], time_zone="Asia/Tokyo")[0]
    assert (post.text, post.author, post.retweet) == ("Salt & pepper", "writer", True)
    assert post.date == "1 Mar 2024, 21:00"


def test_a_crowd_of_handles_and_a_very_long_text_are_cut_short():
    assert readable("@a @b @c @d @e Thanks, @f") == "@a @b … Thanks, @f"
    assert readable("long " * 500).endswith("long…")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Look pic.twitter.com/AbC https://pbs.twimg.com/media/x.jpg", "Look [media]"),
        ("http://a.org/b.png?w=2 is it https://x.com/a/status/1/photo/1", "[media] is it [media]"),
        ("Read https://a.org/png-files and/or me", "Read https://a.org/png-files and/or me"),
    ],
)
def test_the_addresses_of_pictures_are_left_out_and_others_stay(text, shown):
    assert readable(text) == shown
