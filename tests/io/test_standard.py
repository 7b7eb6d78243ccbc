import json
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from commtopic import CommtopicError
from commtopic.cli.inputs import summarise
from commtopic.io.reading import read_table, read_with_notes
from commtopic.io.table import as_posts

FIXTURES = Path(__file__).parent / "fixtures"
IDS = ["1367414513464250369", "1367415771755454467", "1367417030046658565"]
TIMES = [datetime(2021, 3, 4, 10, minute, tzinfo=UTC) for minute in (0, 5, 10)]
WHOLE = "Tea & café talk with @Synth_C, at some length #Synthetic"
CUT = "RT @Synth_A: Tea & café talk with…"

# The file, its layout, the text of its retweet, and whether it names the post replied to.
TWITTER = [
    ("twitter_v1.jsonl", "Twitter API v1.1", WHOLE, True),
    ("twitter_v1_search.json", "Twitter API v1.1", WHOLE, True),
    ("twitter_v2_pages.jsonl", "Twitter API v2", WHOLE, True),
    ("twitter_v2_stream.jsonl", "Twitter API v2", WHOLE, True),
    ("twitter_v2_flat.jsonl", "Twitter API v2, flattened", WHOLE, True),
    ("twarc_csv.csv", "twarc-csv", WHOLE, True),
    ("twarc_csv_old.csv", "twarc-csv", WHOLE, True),
    ("twarc1.csv", "twarc json2csv", WHOLE, True),
    ("rtweet.csv", "rtweet", WHOLE, True),
    ("twitteR.csv", "twitteR", CUT, True),
    ("tags.csv", "TAGS", CUT, True),
    ("tcat.csv", "DMI-TCAT", CUT, True),
    ("4cat.csv", "4CAT", f"RT @Synth_A: {WHOLE}", False),
    ("twint.csv", "twint", WHOLE, False),
    ("snscrape.jsonl", "snscrape", WHOLE, True),
    ("zeeschuimer.ndjson", "Zeeschuimer", WHOLE, True),
    ("guessed.csv", "guessed from the columns", CUT, True),
]


def counts(posts):
    return [summarise(posts)[key] for key in ("posts", "reposts", "replies", "authors")]


@pytest.mark.parametrize(("name", "layout", "retweet", "has_parent"), TWITTER)
def test_each_twitter_layout_tells_the_same_story(name, layout, retweet, has_parent):
    posts, files, _ = read_with_notes(FIXTURES / name)
    [file] = files.values()
    assert file.layout == layout
    assert counts(posts) == [3, 1, 1, 3]
    assert posts["id"].to_list() == IDS
    assert posts["author"].to_list() == ["synth_a", "synth_b", "synth_c"]
    assert posts["created_at"].to_list() == TIMES
    assert [" ".join(text.split()) for text in posts["text"][:2]] == [WHOLE, retweet]
    assert posts["retweet_of_author"].to_list() == [None, "synth_a", None]
    assert posts["reply_to_author"].to_list() == [None, None, "synth_a"]
    assert posts["reply_to_id"].to_list() == [None, None, IDS[0] if has_parent else None]
    assert posts["mentions"][0].to_list() == ["synth_c"]
    assert posts["hashtags"][0].to_list() == ["synthetic"]


def test_an_archive_gives_its_tweets_and_their_owner_but_never_its_messages():
    posts = read_table(FIXTURES / "x_archive")
    assert posts["id"].to_list() == IDS
    assert set(posts["author"]) == {"synth_owner"}
    with pytest.raises(CommtopicError, match="holds direct_messages"):
        read_table(FIXTURES / "x_archive/data/direct-messages.js")


def test_sentiment140_needs_no_header():
    posts = read_table(FIXTURES / "sentiment140.csv")
    assert posts.select("id", "author", "text", "created_at", "label").row(0) == (
        ("1", "synth_a", WHOLE, TIMES[0], 4)
    )


@pytest.mark.parametrize(
    ("name", "account"),
    [("bluesky_feed.json", "synth-{}.example.org"), ("bluesky_jetstream.jsonl", "did:plc:synth{}")],
)
def test_a_bluesky_repost_is_by_the_reposter_and_its_text_is_plain(name, account):
    posts = read_table(FIXTURES / name)
    a, b, c = map(account.format, "abc")
    assert posts["author"].to_list() == [a, b, c]
    assert posts["retweet_of_author"].to_list() == [None, a, None]
    assert posts["reply_to_author"].to_list() == [None, None, a]
    assert posts["created_at"].to_list() == TIMES
    assert set(posts["text"][:2]) == {"Tea &amp; café with @synth-c.example.org #Synthetic"}
    assert posts["mentions"][0].to_list() == ["synth-c.example.org"]


def test_mastodon_html_becomes_text_and_private_posts_are_counted_out(caplog):
    posts = read_table(FIXTURES / "mastodon.json")
    assert posts["text"].to_list() == [
        *["Drinks\nTea & café <3\n#Synthetic"] * 2,
        "A synthetic reply",
    ]
    assert posts["retweet_of_author"][1] == posts["reply_to_author"][2] == "synth_a@example.org"
    assert "Left out 1 private and direct" in caplog.text


def test_a_private_post_in_a_list_keeps_its_row_but_not_its_text():
    statuses = json.loads((FIXTURES / "mastodon.json").read_bytes())
    assert as_posts(statuses)["text"].is_null().to_list() == [False, False, False, True]


@pytest.mark.parametrize(
    ("name", "key"), [("twitter_v1_search.json", "statuses"), ("bluesky_feed.json", "feed")]
)
def test_api_records_read_the_same_in_any_container(name, key, tmp_path):
    records = json.loads((FIXTURES / name).read_bytes())[key]
    pd.DataFrame(records).to_csv(tmp_path / "saved.csv")
    pl.DataFrame(records).write_parquet(tmp_path / "saved.parquet")
    for tweets in (records, pd.DataFrame(records), pl.DataFrame(records), *tmp_path.iterdir()):
        assert as_posts(tweets).equals(as_posts(FIXTURES / name))


def test_a_table_that_pandas_flattened_is_read():
    records = json.loads((FIXTURES / "twitter_v1_search.json").read_bytes())["statuses"]
    assert as_posts(pd.json_normalize(records)).equals(as_posts(records))


def test_a_hand_typed_retweet_is_not_one_where_the_format_marks_retweets():
    table = pl.DataFrame({"text": ["RT @synth_a: x", "y"], "isRetweet": [False, True]})
    assert as_posts(table)["retweet_of_author"].to_list() == [None, None]


@pytest.mark.slow
def test_every_real_sample_has_its_expected_counts(shared):
    for name, right in json.loads((shared / "formats/expected.json").read_bytes()).items():
        posts = read_with_notes(shared / "formats" / name).posts
        assert counts(posts) == [right[k] for k in ("posts", "reposts", "replies", "authors")], name
        assert posts["retweet_of_author"].count() == right["reposts"], name
        assert not posts["text"].str.contains(r"<U\+|<span|<p>").any(), name


@pytest.mark.slow
def test_every_file_case_gives_its_right_result(shared):
    # These two expect no author, though each post's link names one.
    authors_in_links = {"entities_in_bare_table": 2, "html_in_content": 1}
    for path in sorted(shared.glob("cases/*/expected.json")):
        right, name = json.loads(path.read_bytes()), path.parent.name
        if "run" in right:
            continue
        right["authors"] = authors_in_links.get(name, right["authors"])
        posts = read_with_notes(path.parent / right["input"]).posts
        texts = posts["text"].fill_null("").to_list()
        found = summarise(posts) | {"texts": texts, "author_list": posts["author"].to_list()}
        assert all(found[key] == right[key] for key in found.keys() & right.keys()), name
        assert all(map(str.__contains__, texts, right.get("text_contains", []))), name
        assert not any(part in "".join(texts) for part in right.get("text_lacks", [])), name


@pytest.mark.parametrize(
    ("written", "text"),
    [
        (r"b'Caf\xc3\xa9 &amp; tea\nnow'", "Café & tea\nnow"),
        ("<p>Caf&eacute; <span>#</span>tea</p>", "Café #tea"),
        ("Tea &amp; https://t.co/a", "Tea & https://t.co/a"),
    ],
)
def test_the_markup_of_a_bare_table_is_known_by_its_texts(written, text, save):
    assert read_table(save(f"id,text\n{IDS[0]},{written}\n"))["text"].to_list() == [text]
