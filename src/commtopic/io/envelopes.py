"""Unwrap the posts from each site's pages, feeds, timelines and events."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from commtopic.errors import CommtopicError
from commtopic.io.columns import full_account, names_in
from commtopic.io.schema import (
    API_V2,
    ARCHIVE,
    BLUESKY,
    JETSTREAM,
    WEB,
    ZEESCHUIMER,
    Note,
    match_fields,
)

Record = dict[str, Any]

LISTS_OF_POSTS = (
    *("statuses", "feed", "posts", "tweets"),
    *("results", "items", "records", "orderedItems"),
)
_PUBLIC = {"https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public"}
_FEED_COLLECTIONS = ("app.bsky.feed.post", "app.bsky.feed.repost")

# X's compliance notices: the kind of each, and whether it removes or restores its subject.
_X_NOTICES = {
    "delete": ("post deleted", True),
    "drop": ("post dropped", True),
    "undrop": ("post dropped", False),
    "user_delete": ("account deleted", True),
    "user_undelete": ("account deleted", False),
    "user_protect": ("account protected", True),
    "user_unprotect": ("account protected", False),
    "user_suspend": ("account suspended", True),
    "user_unsuspend": ("account suspended", False),
}
# A Bluesky account that is inactive for these reasons keeps its posts.
_HOSTING_FAULTS = ("desynchronized", "throttled")


def unwrap(value: Any) -> Iterator[Record]:
    """Yield the posts in a JSON value. Anything else comes out as a record with no known field."""
    if isinstance(value, list):
        for item in value:
            yield from unwrap(item)
    elif not isinstance(value, dict):
        yield {"text": value} if isinstance(value, str) else {}
    elif "source_platform" in value and "data" in value:
        yield _from_zeeschuimer(value)
    elif isinstance(value.get("text") or value.get("full_text"), str):
        yield value
    elif isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        rows = (row for row in value["data"] if isinstance(row, list))  # pandas' "split".
        yield from (dict(zip(map(str, value["columns"]), row, strict=False)) for row in rows)
    elif isinstance(value.get("data"), list | dict):
        yield from _from_page(value)
    elif isinstance(value.get("tweet"), dict):
        yield {**value, "tweet": None, **value["tweet"], Note.LAYOUT: ARCHIVE.name}
    elif isinstance(value.get("post"), dict):
        layout = {Note.LAYOUT: BLUESKY.name} if "record" in value["post"] else {}
        yield {key: part for key, part in value.items() if key != "post"} | value["post"] | layout
    elif isinstance(value.get("legacy"), dict):
        yield _from_web_tweet(value)
    elif "actor" in value and value.get("type") in ("Create", "Announce") and "object" in value:
        yield _from_activity(value)
    elif value.get("$type") == "message" and "payload" in value:
        yield from unwrap(value["payload"])
    elif "did" in value and ("kind" in value or "seq" in value):
        record = _from_jetstream(value)
        yield record and record | {Note.LAYOUT: JETSTREAM.name}
    elif "in_reply_to_account_id" in value:
        mentioned = _by_id(value.get("mentions")).get(str(value["in_reply_to_account_id"]))
        yield {**value, "in_reply_to_acct": mentioned and full_account(mentioned)}
    elif notice := _from_x_notice(value):
        yield notice
    elif key := next((key for key in LISTS_OF_POSTS if isinstance(value.get(key), list)), None):
        # Mastodon's lists of likes and bookmarks hold only links.
        is_links = key == "orderedItems"
        yield from unwrap([item for item in value[key] if not (is_links and isinstance(item, str))])
    elif value and all(isinstance(column, dict) and "0" in column for column in value.values()):
        # pandas saves JSON column by column, unless told otherwise.
        for row in next(iter(value.values())):
            yield {name: column.get(row) for name, column in value.items()}
    elif value and all(str(key).isdigit() for key in value):
        yield from unwrap(list(value.values()))  # Posts by their id or row number.
    elif posts := _only_list(value):
        yield from unwrap(posts)
    else:
        yield value


def _only_list(value: Record) -> list[Any]:
    """The longest list of records in an object that has no id or prose, and so is no post."""
    if value.keys() & {"id", "uri", "url"} or any(
        isinstance(part, str) and part.count(" ") > 2 for part in value.values()
    ):
        return []
    lists = [part for part in value.values() if isinstance(part, list) and len(part) > 1]
    longest = max(lists, key=len, default=[])
    is_post = "text" in match_fields(tuple(map(str, value)))
    return longest if longest and isinstance(longest[0], dict) and not is_post else []


def _from_page(page: Record) -> Iterator[Record]:
    """Join an API v2 page's `includes`, its users and referenced tweets, onto its posts."""
    users = _by_id(_get(page, "includes", "users"))
    tweets = _by_id(_get(page, "includes", "tweets") or _get(page, "includes", "posts"))

    def with_author(tweet: Record) -> Record:
        return {"author": users.get(str(tweet.get("author_id"))), **tweet}

    for tweet in unwrap(page["data"]):
        if "text" not in tweet and (timeline := list(_timeline_tweets(tweet))):
            yield from timeline
            continue
        if "text" not in tweet or not ("includes" in page or "meta" in page or "id" in tweet):
            yield tweet
            continue
        key = "referenced_posts" if "referenced_posts" in tweet else "referenced_tweets"
        referenced = _by_id(tweet.get(key))
        yield {
            **with_author(tweet),
            "in_reply_to_user": users.get(str(tweet.get("in_reply_to_user_id"))),
            key: [with_author(tweets.get(id_, {}) | link) for id_, link in referenced.items()],
            Note.LAYOUT: API_V2.name,
        }


def _timeline_tweets(value: Any) -> Iterator[Record]:
    """The tweets, but not the adverts, at any depth of a response to X's web site."""
    if isinstance(value, dict) and _get(value, "legacy", "full_text") is not None:
        yield _from_web_tweet(value)
    elif isinstance(value, list) or (isinstance(value, dict) and "promotedMetadata" not in value):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _timeline_tweets(part)


def _from_zeeschuimer(item: Record) -> Record:
    if item["source_platform"] not in ("twitter.com", "x.com"):
        raise CommtopicError(
            f"these Zeeschuimer items are from {str(item['source_platform'])[:40]!r}, and only "
            "those from X are read; export the others as CSV with 4CAT"
        )
    return {**_from_web_tweet(item["data"]), Note.LAYOUT: ZEESCHUIMER.name}


def _from_web_tweet(result: Any) -> Record:
    """X's web site keeps a v1.1 tweet under `legacy`, with its author and long text apart."""
    result = _get(result, "tweet") or result
    tweet = _get(result, "legacy")
    if not isinstance(tweet, dict):
        return {}
    user = _get(result, "core", "user_results", "result") or result.get("user")
    names = (_get(user, *keys, "screen_name") for keys in (["legacy"], ["core"], []))
    note = _get(result, "note_tweet", "note_tweet_results", "result")
    return {
        "id_str": result.get("rest_id"),
        **tweet,
        "edit_control": result.get("edit_control"),
        "user": {"screen_name": next(filter(None, names), None)},
        "extended_tweet": {"full_text": _get(note, "text"), "entities": _get(note, "entity_set")},
        "retweeted_status": _from_web_tweet(_get(tweet, "retweeted_status_result", "result")),
        Note.LAYOUT: WEB.name,
    }


def _from_activity(activity: Record) -> Record:
    """An item of a Mastodon account's `outbox.json`, as the status that the API would give."""
    post = activity["object"]
    is_public = not _PUBLIC.isdisjoint(names_in(activity.get("to")) + names_in(activity.get("cc")))
    status = {
        "account": _account_at(activity["actor"]),
        "created_at": activity.get("published"),
        "visibility": "public" if is_public else "private",
    }
    if activity.get("type") == "Announce":
        uri = _get(post, "id") or post
        content = _get(post, "content")
        boosted = {"uri": uri, "account": _account_at(uri), "content": content}
        return status | {"uri": activity.get("id"), "content": None, "reblog": boosted}
    if not isinstance(post, dict):
        return {}
    languages = post.get("contentMap")
    return status | {
        "uri": post.get("id"),
        "content": post.get("content"),
        "spoiler_text": post.get("summary"),
        "language": next(iter(languages), None) if isinstance(languages, dict) else None,
        "in_reply_to_id": post.get("inReplyTo"),
        "in_reply_to_acct": _account_at(post.get("inReplyTo")).get("acct"),
    }


def _account_at(address: Any) -> Record:
    """The account in the address of a Mastodon profile or status."""
    match = re.match(r"https?://([^/]+)/(?:ap/)?(?:users/|@)([^/]+)", str(address))
    return {"acct": f"{match[2]}@{match[1]}", "url": match[0]} if match else {}


def _from_jetstream(event: Record) -> Record:
    """Version 1 has `commit` and `time_us`. Version 2 has the commit's fields beside `time`."""
    commit = event.get("commit", event)
    time = _microseconds(event.get("time_us") or event.get("time"), 1)
    active = _get(event, "account", "active")
    if isinstance(active, bool):
        is_gone = not active and _get(event, "account", "status") not in _HOSTING_FAULTS
        return _notice("account inactive", event["did"], is_gone, time)
    collection, operation = _get(commit, "collection"), _get(commit, "operation")
    if collection not in _FEED_COLLECTIONS:
        return {}
    uri = f"at://{event['did']}/{collection}/{_get(commit, 'rkey')}"
    if operation == "delete":
        return _notice("post deleted", uri, True, time)
    post = {
        "uri": uri,
        "author": {"did": event["did"]},
        "record": _get(commit, "record"),
        "text": None,  # A stream of nothing but reposts has no text of its own.
        Note.EVENT_TIME: time,
    }
    return post | {Note.EDITED_AT: time or 0} if operation == "update" else post


def _from_x_notice(record: Record) -> Record | None:
    """A notice of API v1.1's streams, or of the compliance streams."""
    for key in _X_NOTICES.keys() & record.keys():
        notice, (kind, is_gone) = record[key], _X_NOTICES[key]
        subject = _get(notice, "status") or _get(notice, "tweet") or _get(notice, "user") or notice
        if id_ := _get(subject, "id_str") or _get(subject, "id"):
            time = _microseconds(notice.get("timestamp_ms") or notice.get("event_at"), 1000)
            return _notice(kind, id_, is_gone, time)
    return None


def _notice(kind: str, id_: Any, is_gone: bool, time: int | None) -> Record:
    notes = {
        Note.NOTICE: kind,
        Note.NOTICE_ID: str(id_),
        Note.IS_GONE: is_gone,
        Note.EVENT_TIME: time,
    }
    return {"text": None, **notes}  # A file may hold nothing but notices.


def _microseconds(time: Any, unit: int) -> int | None:
    """The time of an event, from ISO 8601 or from a count of `unit` microseconds."""
    try:
        if isinstance(time, str) and not time.isdigit():
            return round(datetime.fromisoformat(time).timestamp() * 1e6)
        return int(time) * unit
    except (TypeError, ValueError, OverflowError):
        return None


def _get(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _by_id(records: Any) -> dict[str, Record]:
    records = records if isinstance(records, list) else []
    return {str(record.get("id")): record for record in records if isinstance(record, dict)}
