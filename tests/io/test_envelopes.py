import json
from pathlib import Path

import pytest

from commtopic import CommtopicError
from commtopic.io.reading import read_table
from commtopic.io.table import as_posts

FIXTURES = Path(__file__).parent / "fixtures"


def records(name):
    return [json.loads(line) for line in (FIXTURES / name).read_bytes().splitlines() if line]


@pytest.mark.parametrize(
    "name", ["twitter_v2_pages.jsonl", "twitter_v2_flat.jsonl", "twarc_csv.csv"]
)
def test_api_v2_is_the_same_under_its_new_names(name, save):
    text = (FIXTURES / name).read_text(encoding="utf-8").replace('"tweets"', '"posts"')
    renamed = text.replace("referenced_tweets", "referenced_posts")
    assert renamed != text
    assert as_posts(save(renamed, name)).equals(as_posts(FIXTURES / name))


def test_a_long_post_is_whole_under_its_new_name():
    page = {"data": [{"id": "1", "text": "Tea…", "note_post": {"text": "Tea at length"}}]}
    assert as_posts([page])["text"].to_list() == ["Tea at length"]


def test_jetstream_is_the_same_in_version_2(save):
    def frame(event):
        kind = f"network.bsky.jetstream.subscribeEvents#{event['kind']}"
        payload = {"$type": kind, "seq": 1, "did": event["did"], "time": "2024-05-14T09:00:00Z"}
        return {"$type": "message", "payload": payload | event.get("commit", {})}

    frames = list(map(frame, records("bluesky_jetstream.jsonl")))
    posts = as_posts(FIXTURES / "bluesky_jetstream.jsonl")
    assert as_posts(save(frames, "a.jsonl")).equals(posts)
    deletion = frames[0] | {"payload": frames[0]["payload"] | {"operation": "delete"}}
    assert as_posts(save([*frames, deletion], "a.jsonl")).equals(posts[2:])


def test_tweets_of_the_web_site_are_the_same_from_4cat_and_in_a_timeline(save):
    tweets = [item["data"] for item in records("zeeschuimer.ndjson")]
    from_4cat = [tweet | {"__import_meta": {"source_platform": "x.com"}} for tweet in tweets]
    entries = [{"tweet_results": {"result": tweet}} for tweet in tweets]
    advert = json.loads(json.dumps(entries[0]).replace("1367414", "1")) | {"promotedMetadata": {}}
    timeline = {"data": {"home": {"instructions": [{"entries": [advert, *entries]}]}}}
    for content in (from_4cat, [timeline]):
        assert as_posts(save(content, "a.ndjson")).equals(as_posts(FIXTURES / "zeeschuimer.ndjson"))


def test_4cat_gives_its_parents_and_languages(save):
    header = "id,thread_id,body,author,language_guess,replied_tweet_id\n"
    posts = read_table(save(header + "2,1,a,x,en-US,1\n3,3,b,y,eng,\n"), where={"lang": "EN"})
    assert posts.select("id", "lang", "reply_to_id").rows() == [("2", "en-us", "1")]


def test_an_archive_gives_its_long_posts_and_those_in_communities(save):
    def part(name, items):
        content = f"window.YTD.{name.replace('-', '_')}.part0 = {json.dumps(items)}"
        return save(content, f"x/data/{name}.js")

    def tweet(id_, text):
        time = "Tue May 14 09:00:00 +0000 2024"
        return {"tweet": {"id_str": id_, "full_text": text, "created_at": time}}

    def note(text, day):
        return {"noteTweet": {"createdAt": f"2024-05-{day}T09:00:01.000Z", "core": {"text": text}}}

    start = "Tea & more tea. " * 17
    part("tweets", [tweet("1", f"@synth_b {start}… https://t.co/a".replace("&", "&amp;"))])
    part("community-tweet", [tweet("2", "In a community")])
    notes = part("note-tweet", [note(start + "Earlier", 13), note(start + "The #end", 14)])
    posts = read_table(notes.parents[1]).sort("id")
    assert posts["text"].to_list() == [f"@synth_b {start}The #end", "In a community"]
    assert posts["hashtags"][0].to_list() == ["end"]


@pytest.mark.parametrize(
    "audience", ["https://example.org/users/a/followers", "https://b.org/Public"]
)
def test_an_outbox_keeps_its_private_posts_out(audience, save):
    def activity(number, to):
        note = {"id": f"https://example.org/users/a/statuses/{number}", "content": f"<p>{number}"}
        return {
            "type": "Create",
            "actor": "https://example.org/users/a",
            "to": [to],
            "object": note,
        }

    items = [activity(1, "https://www.w3.org/ns/activitystreams#Public"), activity(2, audience)]
    save([{"orderedItems": ["https://b.org/users/b/statuses/3"]}], "in/likes.json")
    posts = read_table(save([{"orderedItems": items}], "in/outbox.json").parent)
    assert posts.select("author", "text").rows() == [("a@example.org", "1")]


def test_the_includes_of_academictwitter_are_no_posts(save):
    page = records("twitter_v2_pages.jsonl")[0]
    save(json.dumps(page["data"]), "in/data_1.json")
    includes = save(json.dumps(page["includes"]), "in/users_1.json")
    assert as_posts(includes.parent).equals(as_posts([page]))
    with pytest.raises(CommtopicError, match="give their folder"):
        read_table(includes)


@pytest.mark.parametrize(
    "document",
    [
        {
            "n": 2,
            "messages": [{"doc": {"words": "Tea at the pier"}, "by": {"nick": "synth_a"}}] * 2,
        },
        {"columns": ["text", "user"], "data": [["Tea at the pier", "synth_a"]] * 2},
    ],
)
def test_posts_are_found_in_json_of_an_unknown_shape(document, save):
    posts = read_table(save([document], "a.json"))
    assert posts.select("author", "text").rows() == [("synth_a", "Tea at the pier")] * 2
