"""Synthetic posts, under the headers and in the spellings of tools that have no layout."""

import csv
import io
import random
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from commtopic.cli.inputs import summarise
from commtopic.io.reading import read_table, read_with_notes
from commtopic.io.schema import SCHEMA
from commtopic.io.table import as_posts

WORDS = ["ferry", "fog", "pier", "leeks", "beans", "rain", "tea", "bus", "slugs", "vote", "kite"]


def make_posts():
    """Of each five posts, the second is a reply and the fourth a retweet."""
    rng, posts = random.Random(0), []
    for n in range(30):
        time = datetime(2024, 5, 10, 9, tzinfo=UTC) + timedelta(minutes=283 * n)
        word = WORDS[n % len(WORDS)]
        post = {
            "n": n,
            "id": str((int(time.timestamp()) * 1000 - 1_288_834_974_657 << 22) + n + 1),
            "time": time,
            "local": time - timedelta(hours=7),
            "unix": int(time.timestamp()),
            "handle": f"synth_{word}",
            "name": f"Synth {word.title()}",
            "account": 1_200_000_000_000_000_001 + n % len(WORDS),
            "joined": datetime(2010 + n % len(WORDS), 1, 13),
            "bio": f"I write about {word} and little else",
            "text": " ".join(rng.sample(WORDS, 7)),
            "label": ("left", "right", "neither")[n % 3],
            **{"kind": "Tweet", "parent": "", "original": "", "writer": ""},
        }
        if n % 5 == 1:
            text = f"@{posts[-1]['handle']} {post['text']}"
            post |= {"kind": "Reply", "parent": posts[-1]["id"], "text": text}
        if n % 5 == 3:
            text = f"RT @{posts[-1]['handle']} {posts[-1]['text']}"
            post |= {"kind": "Retweet", "original": posts[-1]["id"], "text": text}
            post["writer"] = posts[-1]["handle"]
        posts.append(post | {"link": f"https://x.com/{post['handle']}/status/{post['id']}"})
    return posts


POSTS = make_posts()


def export(columns, header=True):
    """A CSV from `name=template` pairs, joined by bars."""
    names, templates = zip(*(column.split("=") for column in columns.split("|")), strict=True)
    text = io.StringIO()
    rows = [[template.format(**post) for template in templates] for post in POSTS]
    csv.writer(text).writerows([names] * header + rows)
    return text.getvalue()


def assert_read_rightly(posts):
    assert posts["id"].to_list() == [post["id"] for post in POSTS]
    assert posts["author"].to_list() == [post["handle"] for post in POSTS]
    assert posts["created_at"].to_list() == [post["time"] for post in POSTS]
    assert posts["retweet_of_author"].to_list() == [post["writer"] or None for post in POSTS]
    assert all(post["text"].endswith(t) for post, t in zip(POSTS, posts["text"], strict=True))


@pytest.mark.parametrize(
    "columns",
    [
        "id={id}|author={account}|user_username={handle}|text={text}|date={time}",
        "id={id}|thread_id={id}|author={handle}|body={text}|Posted={time}|retweeted_user={writer}",
        "Permalink={link}|Display={name}|Hit Sentence={text}",
        "User Name={name}|User Twitter Handle={handle}|Tweet Id={id}|Tweet Content={text}",
        "ID={n}|Imported ID=tweet_id:{id}|Influencer=@{handle}|Said={text}|When={time}",
        "tweet_id={id}|name={handle}|text={text}|user_created={joined}|tweet_created={time}",
        "id={id}|author={name}|text={text}|date={local:%d/%m/%Y %H:%M}|url={link}?s",
        "key={id}|userid={account}|akun={handle}|about_description={bio}|isi={text}|ts={unix}",
        "id={id}|user={handle}|text={text}|Datum={time:%d.%m.%Y}|Uhrzeit={time:%H:%M}",
    ],
)
def test_columns_are_known_by_their_values_with_no_doubt(columns, save, caplog):
    assert_read_rightly(read_table(save(export(columns))))
    assert "--column" not in caplog.text


@pytest.mark.parametrize("seed", range(6))
def test_columns_with_no_names_are_known_in_any_order(seed, save):
    fields = ["n", "id", "account", "handle", "name", "text", "time", "joined", "parent", "label"]
    random.Random(seed).shuffle(fields)
    columns = "|".join(
        f"{name}={{{field}}}" for name, field in zip("abcdefghij", fields, strict=True)
    )
    posts = read_table(save(export(columns, header=seed % 2)))
    assert_read_rightly(posts)
    assert posts["reply_to_id"].to_list() == [post["parent"] or None for post in POSTS]


@pytest.mark.parametrize(
    "columns",
    [
        "Engagement={kind}|Thread Id=0",
        "to_tweetid={parent}",
        "in_reply_to_status_id={parent:0>1}|retweet_id={original:0>1}",
    ],
)
def test_replies_and_reposts_are_known_however_they_are_marked(columns, save):
    counts = summarise(read_with_notes(save(export("id={id}|text={text}|" + columns))).posts)
    assert (counts["replies"], counts["reposts"]) == (6, 6)


@pytest.mark.parametrize(
    ("columns", "doubt"),
    [
        ("a={text}|b={bio} {n}", "could be in .*--column text=NAME"),
        ("text={text}|seen={time}|made={joined}", "could be in .*--column created_at=NAME"),
        ("text={text}|scraped_at={time}", "dates in scraped_at are not used.*--column created_at"),
        ("text={text}|who=x{handle}", "names in who are not used.*--column author=NAME"),
        ("text={text}|Author Display Name={name}", "are not used.*--column author=NAME"),
        ("a={n}|b={text}|c={account}", "none of a, c is clearly the author"),
    ],
)
def test_a_doubt_names_the_columns_and_the_option(columns, doubt, save):
    [file] = read_with_notes(save(export(columns))).files.values()
    assert pl.Series(file.doubts, dtype=pl.String).str.contains(doubt).any()


def test_a_named_column_holds_and_ends_the_doubt(save, caplog):
    path = save(export("id={id}|a={text}|b={bio} {n}|local={local:%F %T}|link={link}"))
    posts = read_table(path, columns={"text": "b", "created_at": "local", "author": "link"})
    first = POSTS[0]
    assert posts.row(0)[1:4] == (first["handle"], f"{first['bio']} 0", first["local"])
    assert not caplog.text


@pytest.mark.parametrize("name", ["label", "c", "author_party", "account_type", "stance"])
def test_a_label_is_never_taken_for_a_field(name, caplog):
    texts = {"text": [post["text"] for post in POSTS]}
    labelled = pl.DataFrame(texts | {name: [post["label"] for post in POSTS]})
    assert as_posts(labelled).equals(as_posts(pl.DataFrame(texts)))
    assert not caplog.text


def test_long_ids_of_another_site_give_no_dates(save):
    assert read_table(save(export("status_id={id}|text={text}")))["created_at"].count() == 0


@pytest.mark.parametrize("kept", [SCHEMA.names(), ["id", "author", "text", "created_at"]])
def test_a_result_reads_back_as_the_same_posts_with_no_doubt(kept, save, tmp_path, caplog):
    posts = read_table(save(export("url={link}|text={text}")))[kept]
    result = posts.with_columns(
        topic=pl.int_range(pl.len()),
        topic_label="Ferry, fog and pier " + pl.col("text"),
        topic_probability=0.5,
        community=pl.col("author"),
    )
    result.write_parquet(tmp_path / "result.parquet")
    result.with_columns(pl.col(pl.List(pl.String)).list.join(" ")).write_csv(
        tmp_path / "result.csv"
    )
    for name in ("result.parquet", "result.csv"):
        assert read_table(tmp_path / name)[kept].equals(posts)
    assert not caplog.text


def test_a_file_of_prose_beside_the_posts_is_passed_over(save, caplog):
    save(export("code={label}|meaning={bio}"), "in/codes.csv")
    assert len(read_table(save(export("Link={link}|Said={text}"), "in/a.csv").parent)) == len(POSTS)
    assert "codes.csv: it has prose, but no ids or dates" in caplog.text


@pytest.mark.parametrize("name", ["lines.csv", "lines.txt"])
def test_lines_of_prose_are_posts_whatever_the_extension(name, save):
    texts = [post["text"].replace(" ", ", ", post["n"] % 3) for post in POSTS]
    assert read_table(save("\n".join(texts), name))["text"].to_list() == texts


def test_a_quoted_post_is_kept_apart_from_its_quoter(save):
    text = "RT @synth_a so true #yes QT @Synth_B Tea with @synth_c\n#tea"
    posts = read_table(save([{"screen_name": "synth_d", "text": text}], "day.json"))
    assert posts.select("text", "retweet_of_author", "quoted_author", "quoted_text").row(0) == (
        ("RT @synth_a so true #yes", "synth_a", "synth_b", "Tea with @synth_c\n#tea")
    )
    listed = as_posts([text]).select("text", "retweet_of_author", "mentions", "hashtags")
    assert listed.row(0) == (text, "synth_a", ["synth_a"], ["yes"])


@pytest.mark.slow
def test_real_tables_with_their_names_removed_are_read_the_same_or_in_doubt(shared, save):
    for path in sorted((shared / "formats").glob("*.csv")):
        header, rows = path.read_bytes().split(b"\n", 1)
        names = b",".join(b"c%d" % number for number in range(header.count(b",") + 1))
        named, (unnamed, files, _) = read_table(path), read_with_notes(save(names + b"\n" + rows))
        doubts = " ".join(doubt for file in files.values() for doubt in file.doubts)
        for field in ("id", "author", "text", "created_at"):
            # twarc's rows of context are known only by their column's name.
            is_same = named[field].is_in(unnamed[field].implode(), nulls_equal=True).all()
            assert is_same or f"--column {field}=" in doubts, (path.name, field)
