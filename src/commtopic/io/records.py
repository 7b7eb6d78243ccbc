"""Nested API records: unwrap the posts from pages, feeds and events, and flatten them to rows."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from itertools import accumulate
from typing import Any

import polars as pl

from commtopic.errors import CommtopicError
from commtopic.io.columns import (
    as_column,
    batches,
    check_column_count,
    full_account,
    names_in,
    parse_cell,
    stack,
)
from commtopic.io.schema import (
    API_V2,
    ARCHIVE,
    BLUESKY,
    FIELDS,
    JETSTREAM,
    LAYOUTS,
    ZEESCHUIMER,
    Note,
    normalise_name,
)

Record = dict[str, Any]

LISTS_OF_POSTS = ("statuses", "feed", "posts", "tweets", "results", "items", "records")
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

# The keys under which `unwrap` finds a single post and what belongs to it.
_ENVELOPE_KEYS = "tweet post reason reply data includes source_platform commit delete"

# Every dotted path that can hold a field, in any layout.
_EXTRA_FIELDS = [choices for layout in LAYOUTS for choices in layout.extra_fields.values()]
_PATHS = " ".join([*FIELDS.values(), *_EXTRA_FIELDS]).replace(",", " ").split()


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
    elif isinstance(value.get("data"), list | dict):
        yield from _from_page(value)
    elif isinstance(value.get("tweet"), dict):
        yield {**value, "tweet": None, **value["tweet"], Note.LAYOUT: ARCHIVE.name}
    elif isinstance(value.get("post"), dict):
        yield _from_feed(value)
    elif "did" in value and "kind" in value:
        record = _from_jetstream(value)
        yield record and record | {Note.LAYOUT: JETSTREAM.name}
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
    """Join an API v2 page's `includes`, its users and referenced tweets, onto its posts."""
    users = _by_id(_get(page, "includes", "users"))
    tweets = _by_id(_get(page, "includes", "tweets"))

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
            Note.LAYOUT: API_V2.name,
        }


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
    }


def _from_feed(item: Record) -> Record:
    """In a Bluesky feed, a repost is the original post with the reposter as its `reason`."""
    post, reason = item["post"], item.get("reason")
    if not str(_get(reason, "$type") or _get(reason, "py_type")).endswith("#reasonRepost"):
        parent_author = _get(item, "reply", "parent", "author", "handle")
        return {**post, "in_reply_to_screen_name": parent_author}
    reposter = _get(reason, "by")
    return {
        # Older feeds give a repost no id, but an account can repost a post only once.
        "uri": _get(reason, "uri") or f"{post.get('uri')}#repost-by-{_get(reposter, 'did')}",
        "author": reposter,
        "indexedAt": _get(reason, "indexedAt") or _get(reason, "indexed_at"),
        "record": {"langs": _get(post, "record", "langs")},
        "repost_of": post,
        Note.LAYOUT: BLUESKY.name,
    }


def _from_jetstream(event: Record) -> Record:
    commit, time = event.get("commit"), _microseconds(event.get("time_us"), 1)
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
        "repost_of": _get(commit, "record", "subject"),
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


class _PathNode(dict[str, "_PathNode | None"]):
    """A trie of key paths, built as keys are met. A key that leads to no field maps to None."""

    def __init__(self, wanted: frozenset[str], name: str = "") -> None:
        self.wanted = wanted
        self.name = name

    def __missing__(self, key: str) -> "_PathNode | None":
        name = f"{self.name}.{key}" if self.name else str(key)
        # Every top-level key is kept, as it may be the user's label.
        is_wanted = not self.name or (
            normalise_name(str(key)) and f".{_normalise_path(name)}" in self.wanted
        )
        self[key] = _PathNode(self.wanted, name) if is_wanted else None
        return self[key]

    def flatten(self, record: Record, row: Record) -> Record:
        """Add the record's wanted values to `row`."""
        for key, value in record.items():
            node = self[key]
            if node is None:
                continue
            if type(value) is dict:
                if value:
                    node.flatten(value, row)
            elif type(value) is not list:
                row[node.name] = value
            elif normalise_name(node.name) == "referencedtweets":
                kinds = {str(link.get("type")): link for link in value if isinstance(link, dict)}
                node.flatten(kinds, row)
            else:
                row[node.name] = names_in(value)
        return row


def _normalise_path(path: str) -> str:
    return ".".join(map(normalise_name, path.split(".")))


@lru_cache(maxsize=16)
def _wanted_prefixes(overrides: tuple[str, ...]) -> frozenset[str]:
    steps = (
        [f".{step}" for step in _normalise_path(path).split(".")] for path in (*_PATHS, *overrides)
    )
    return frozenset(start for path in steps for start in accumulate(path))


def table_of_records(records: Iterable[Record], overrides: Iterable[str] = ()) -> pl.DataFrame:
    """A row for each record, with a dotted column for each known path and each override."""
    top = _PathNode(_wanted_prefixes(tuple(overrides)))

    def table_of(rows: list[Record]) -> pl.DataFrame:
        names = dict.fromkeys(name for keys in dict.fromkeys(map(tuple, rows)) for name in keys)
        check_column_count(len(top))
        columns = [as_column(name, [row.get(name) for row in rows]) for name in names]
        return pl.DataFrame(columns or [as_column("text", [None] * len(rows))])

    return stack(map(table_of, batches(top.flatten(record, {}) for record in records)))


def unnest(table: pl.DataFrame, overrides: Iterable[str] = ()) -> pl.DataFrame:
    """Flatten the columns that hold records, whether as structs, JSON or Python literals."""
    if "reason.by.did" in table:
        raise CommtopicError("this flattened feed hides who reposted; pass the feed's own records")
    overrides = tuple(overrides)
    roots = _root_keys(overrides)
    nested = [
        name
        for name in table.columns
        if normalise_name(name) in roots and _has_records(table[name])
    ]
    if not nested:
        return table
    context = [name for name in ("did", "kind", "time_us", "source_platform") if name in table]
    rows = table.select(*nested, *context).iter_rows(named=True)
    flattened = table_of_records(map(_post_of_row, rows), overrides)
    rest = table.drop(nested)
    return rest.with_columns(column for column in flattened if column.name not in rest)


def _post_of_row(row: Record) -> Record:
    posts = list(unwrap({name: parse_cell(cell) for name, cell in row.items()}))
    if len(posts) > 1:
        raise CommtopicError("a row holds a whole page of posts; pass the pages' own records")
    return posts[0] if posts else {}


@lru_cache(maxsize=16)
def _root_keys(overrides: tuple[str, ...]) -> set[str]:
    dotted = [path for path in (*_PATHS, *overrides) if "." in path]
    return {normalise_name(path.split(".")[0]) for path in (*dotted, *_ENVELOPE_KEYS.split())}


def _has_records(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return pl.Struct in (column.dtype, getattr(column.dtype, "inner", None))
    # Most of the cells, so that one post which quotes some JSON is still a text.
    cells = column.filter(~column.is_in(["", "NA", "[]"]))
    return cells.str.contains(r"""^\s*\[?\{\s*u?["']""").sum() * 2 > len(cells)
