"""Take posts out of the pages, feeds and events in which they are delivered."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from commtopic.errors import CommtopicError
from commtopic.io.layouts import ARCHIVE, BLUESKY, JETSTREAM, PAGES, ZEESCHUIMER
from commtopic.io.mastodon import full_account
from commtopic.io.schema import EDITED_AT, EVENT_TIME, IS_GONE, LAYOUT, NOTICE, NOTICE_ID

Record = dict[str, Any]

LISTS_OF_POSTS = ("statuses", "feed", "posts", "tweets", "results", "items", "records")
_FEED_COLLECTIONS = ("app.bsky.feed.post", "app.bsky.feed.repost")

# X's notices: what each is about, and whether that is then gone. Most can be undone.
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
# A Bluesky account that is inactive for these reasons has withdrawn nothing.
_HOSTING_FAULTS = ("desynchronized", "throttled")

# The keys that show a record to be an envelope of one post.
ENVELOPE_KEYS = (
    "tweet",
    "post",
    "reason",
    "reply",
    "data",
    "includes",
    "source_platform",
    "commit",
    "delete",
)


def unwrap(value: Any) -> Iterator[Record]:
    """The posts in a JSON value. What is not a post comes out as a record with no known field."""
    if isinstance(value, list):
        for item in value:
            yield from unwrap(item)
    elif not isinstance(value, dict):
        yield {"text": value} if isinstance(value, str) else {}
    elif "source_platform" in value and "data" in value:
        yield _from_zeeschuimer(value)
    elif isinstance(value.get("text") or value.get("full_text"), str):
        yield value
    elif isinstance(value.get("data"), list | dict):
        yield from _from_page(value)
    elif isinstance(value.get("tweet"), dict):
        yield {**value, "tweet": None, **value["tweet"], LAYOUT: ARCHIVE.name}
    elif isinstance(value.get("post"), dict):
        yield _from_feed(value)
    elif "did" in value and "kind" in value:
        yield _from_jetstream(value)
    elif "in_reply_to_account_id" in value:
        mentioned = _by_id(value.get("mentions")).get(str(value["in_reply_to_account_id"]))
        yield {**value, "in_reply_to_acct": mentioned and full_account(mentioned)}
    elif notice := _from_x_notice(value):
        yield notice
    elif key := next((key for key in LISTS_OF_POSTS if isinstance(value.get(key), list)), None):
        yield from unwrap(value[key])
    elif value and all(isinstance(column, dict) and "0" in column for column in value.values()):
        # pandas saves JSON column by column, unless told otherwise.
        for row in next(iter(value.values())):
            yield {name: column.get(row) for name, column in value.items()}
    elif value and all(str(key).isdigit() for key in value):
        yield from unwrap(list(value.values()))  # Posts by their id or row number.
    else:
        yield value


def _from_page(page: Record) -> Iterator[Record]:
    """API v2 gives the users and the tweets referred to once, beside the posts."""
    users = _by_id(_dig(page, "includes", "users"))
    tweets = _by_id(_dig(page, "includes", "tweets"))

    def with_author(tweet: Record) -> Record:
        return {"author": users.get(str(tweet.get("author_id"))), **tweet}

    for tweet in unwrap(page["data"]):
        if "text" not in tweet or not ("includes" in page or "meta" in page or "id" in tweet):
            yield tweet
            continue
        referenced = _by_id(tweet.get("referenced_tweets"))
        yield {
            **with_author(tweet),
            "in_reply_to_user": users.get(str(tweet.get("in_reply_to_user_id"))),
            "referenced_tweets": [
                with_author(tweets.get(id_, {}) | link) for id_, link in referenced.items()
            ],
            LAYOUT: PAGES.name,
        }


def _from_zeeschuimer(item: Record) -> Record:
    if item["source_platform"] not in ("twitter.com", "x.com"):
        raise CommtopicError(
            f"these Zeeschuimer items are from {str(item['source_platform'])[:40]!r}, and only "
            "those from X are read; export the others as CSV with 4CAT"
        )
    return {**_from_web_tweet(item["data"]), LAYOUT: ZEESCHUIMER.name}


def _from_web_tweet(result: Any) -> Record:
    """X's web site keeps a v1.1 tweet under `legacy`, with its author and long text apart."""
    result = _dig(result, "tweet") or result
    tweet = _dig(result, "legacy")
    if not isinstance(tweet, dict):
        return {}
    user = _dig(result, "core", "user_results", "result") or result.get("user")
    names = (_dig(user, *place, "screen_name") for place in (["legacy"], ["core"], []))
    note = _dig(result, "note_tweet", "note_tweet_results", "result")
    return {
        "id_str": result.get("rest_id"),
        **tweet,
        "edit_control": result.get("edit_control"),
        "user": {"screen_name": next(filter(None, names), None)},
        "extended_tweet": {"full_text": _dig(note, "text"), "entities": _dig(note, "entity_set")},
        "retweeted_status": _from_web_tweet(_dig(tweet, "retweeted_status_result", "result")),
    }


def _from_feed(item: Record) -> Record:
    """In a Bluesky feed, a repost is the original post with the reposter as its `reason`."""
    post, reason = item["post"], item.get("reason")
    if not str(_dig(reason, "$type") or _dig(reason, "py_type")).endswith("#reasonRepost"):
        parent_author = _dig(item, "reply", "parent", "author", "handle")
        return {**post, "in_reply_to_screen_name": parent_author}
    reposter = _dig(reason, "by")
    return {
        # Older feeds give a repost no id, but an account can repost a post only once.
        "uri": _dig(reason, "uri") or f"{post.get('uri')}#repost-by-{_dig(reposter, 'did')}",
        "author": reposter,
        "indexedAt": _dig(reason, "indexedAt") or _dig(reason, "indexed_at"),
        "record": {"langs": _dig(post, "record", "langs")},
        "repost_of": post,
        LAYOUT: BLUESKY.name,
    }


def _from_jetstream(event: Record) -> Record:
    commit, time = event.get("commit"), _microseconds(event.get("time_us"), 1)
    active = _dig(event, "account", "active")
    if isinstance(active, bool):
        is_gone = not active and _dig(event, "account", "status") not in _HOSTING_FAULTS
        return _notice("account inactive", event["did"], is_gone, time) | {LAYOUT: JETSTREAM.name}
    collection, operation = _dig(commit, "collection"), _dig(commit, "operation")
    if collection not in _FEED_COLLECTIONS:
        return {}
    uri = f"at://{event['did']}/{collection}/{_dig(commit, 'rkey')}"
    if operation == "delete":
        return _notice("post deleted", uri, True, time) | {LAYOUT: JETSTREAM.name}
    post = {
        "uri": uri,
        "author": {"did": event["did"]},
        "record": _dig(commit, "record"),
        "repost_of": _dig(commit, "record", "subject"),
        "text": None,  # A stream of nothing but reposts has no text of its own.
        EVENT_TIME: time,
        LAYOUT: JETSTREAM.name,
    }
    return post | {EDITED_AT: time or 0} if operation == "update" else post


def _from_x_notice(record: Record) -> Record | None:
    """A notice of API v1.1's streams, or of the compliance streams."""
    for key in _X_NOTICES.keys() & record.keys():
        notice, (kind, is_gone) = record[key], _X_NOTICES[key]
        about = _dig(notice, "status") or _dig(notice, "tweet") or _dig(notice, "user") or notice
        if id_ := _dig(about, "id_str") or _dig(about, "id"):
            time = _microseconds(notice.get("timestamp_ms") or notice.get("event_at"), 1000)
            return _notice(kind, id_, is_gone, time)
    return None


def _notice(kind: str, id_: Any, is_gone: bool, time: int | None) -> Record:
    notes = {NOTICE: kind, NOTICE_ID: str(id_), IS_GONE: is_gone, EVENT_TIME: time}
    return {"text": None, **notes}  # A file may hold nothing but notices.


def _microseconds(time: Any, unit: int) -> int | None:
    """The time of an event, from ISO 8601 or from a count of `unit` microseconds."""
    try:
        if isinstance(time, str) and not time.isdigit():
            return round(datetime.fromisoformat(time).timestamp() * 1e6)
        return int(time) * unit
    except (TypeError, ValueError, OverflowError):
        return None


def _dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _by_id(records: Any) -> dict[str, Record]:
    records = records if isinstance(records, list) else []
    return {str(record.get("id")): record for record in records if isinstance(record, dict)}
