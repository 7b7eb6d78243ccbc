"""The standard columns of a table of posts, and the names that each tool gives them."""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Literal

import polars as pl

from commtopic.errors import CommtopicError, require_choice
from commtopic.io.markup import Markup

SCHEMA = pl.Schema(
    {
        "id": pl.String(),
        "author": pl.String(),
        "text": pl.String(),
        "created_at": pl.Datetime("us", "UTC"),
        "lang": pl.String(),
        "retweet_of_author": pl.String(),
        "retweet_of_id": pl.String(),
        "reply_to_id": pl.String(),
        "reply_to_author": pl.String(),
        "conversation_id": pl.String(),
        "mentions": pl.List(pl.String),
        "hashtags": pl.List(pl.String),
    }
)

ACCOUNTS = pl.col("author", "retweet_of_author", "reply_to_author")
# Null where several posts share an id: it is then a row number or an account, not a post's id.
UNIQUE_ID = pl.when(pl.col("id").is_unique()).then("id")

# Shorter ids may be row numbers, which start again in each export.
_MIN_LONG_ID = 10


class Note:
    """Internal columns that one step of reading adds for a later one. Users never see them."""

    ALL = "^__note_.*$"
    LINE = "__note_line"
    LAYOUT = "__note_layout"
    FILE = "__note_file"
    AUTHOR_ID = "__note_author_id"
    IS_REPOST = "__note_is_repost"
    IS_REPLY = "__note_is_reply"
    IS_CONTEXT = "__note_is_context"  # Only there because a collected post refers to it.
    IS_PRIVATE = "__note_is_private"
    IS_CUT = "__note_is_cut"  # A repost's text is missing, or may be truncated.
    HAS_SITE_ID = "__note_has_site_id"  # `id` is the site's, not a row number or an account.
    # The remaining notes are present only if some file has them.
    RETWEET_OF_AUTHOR_ID = "__note_retweet_of_author_id"
    LOCAL_ID = "__note_local_id"  # One Mastodon server's id for the post, or the post boosted.
    EDIT_IDS = "__note_edit_ids"  # The ids of all versions of an edited tweet.
    EDITED_AT = "__note_edited_at"  # In microseconds since 1970.
    EVENT_TIME = "__note_event_time"  # When a stream sent the record, in the same unit.
    # For a deletion notice: its kind, the post or account it names, and whether that is now gone.
    NOTICE = "__note_notice"
    NOTICE_ID = "__note_notice_id"
    IS_GONE = "__note_is_gone"


def _in_fullest_tweet(v1_path: str, v2_path: str) -> str:
    """The nested places of a field that the top level truncates, in retweets and long tweets."""
    v1_places = ("retweeted_status.extended_tweet.", "retweeted_status.", "extended_tweet.")
    v2_original = "referenced_tweets.retweeted."
    v2_places = (f"{v2_original}note_tweet.", v2_original, "note_tweet.")
    paths = [place + v1_path for place in v1_places] + [place + v2_path for place in v2_places]
    return " ".join(paths)


# The column names that can hold each field. Commas separate alternatives, and the first that a
# table has is used. The names within one alternative are coalesced, row by row. A dot goes down
# into a nested record.
FIELDS = {
    "id": "tweet_id, id_str status_id rest_id id uri, post_id, message_id",
    "author": """author, user.screen_name author.username user.username author.handle account.acct
        author.screen_name user.handle author_user.username, screen_name, from_user,
        from_user_name, author_handle, handle, username, acct, twitter_handle, user_handle, user,
        author_name, account""",
    "text": f"""retweet_text rt_text retweeted_tweet.raw_content retweeted_tweet.content
        reblog.content retweeted_tweet.text retweeted_status.extended_tweet.full_text
        retweeted_status.full_text {_in_fullest_tweet("text", "text")} extended_tweet.full_text
        full_text text record.text raw_content, tweet_text, post_text, content, tweet, body,
        message, post, tweets, original_tweet, rendered_content, texto, texte, comment, caption""",
    "created_at": """created_at record.created_at indexed_at, created, datetime, timestamp, date,
        created_utc, created_time, created_date, date_created, posted_at, published_at,
        unix_timestamp, utc, time, fecha, datum""",
    "lang": "lang record.langs, language, language_guess, langs, user_langs",
    "retweet_of_author": """retweet_of_author, retweeted_status.user.screen_name
        referenced_tweets.retweeted.author.username retweeted_tweet.user.username
        reblog.account.acct referenced_tweets.retweeted.author_user.username
        retweeted_tweet.author.username retweet.author.username, retweet_screen_name,
        retweeted_username, retweeted_screen_name, retweeted_user, retweet_or_quote_screen_name,
        retweeted_author""",
    "retweet_of_id": """retweet_of_id, retweeted_status.id_str retweeted_status.id
        referenced_tweets.retweeted.id retweeted_tweet.id reblog.id record.subject.uri,
        retweet_status_id, retweet_or_quote_id, retweeted_id, retweet_tweetid,
        retweeted_tweet_id""",
    "reply_to_id": """reply_to_id, in_reply_to_status_id_str in_reply_to_status_id
        referenced_tweets.replied_to.id in_reply_to_tweet_id in_reply_to_id
        record.reply.parent.uri, reply_to_status_id, reply_to_sid, in_response_to_tweet_id,
        parent_id, replied_tweet_id""",
    "reply_to_author": """reply_to_author, in_reply_to_screen_name in_reply_to_user.username
        referenced_tweets.replied_to.author.username in_reply_to_acct
        in_reply_to_user.screen_name reply.parent.author.handle, reply_to_screen_name,
        reply_to_sn, to_user_name, replied_user""",
    "conversation_id": "conversation_id_str conversation_id record.reply.root.uri, thread_id",
    "mentions": f"""reblog.mentions mentions,
        {_in_fullest_tweet("entities.user_mentions", "entities.mentions")}
        entities.user_mentions entities.mentions entities_str.user_mentions,
        retweeted_tweet.mentioned_users mentioned_users, mentions_screen_name, user_mentions""",
    "hashtags": f"""retweeted_tweet.hashtags hashtags,
        {_in_fullest_tweet("entities.hashtags", "entities.hashtags")}
        entities.hashtags entities_str.hashtags""",
    # The rest are not standard columns, but are used to derive them.
    "author_id": """user.id_str author_id user.id author.did account.id, from_user_id_str,
        from_user_id""",
    "retweet_of_author_id": """retweeted_user_id referenced_tweets.retweeted.author_id
        retweeted_status.user.id_str retweet_user_id""",
    "reply_to_author_id": """in_reply_to_user_id_str in_reply_to_user_id in_reply_to_account_id
        reply_to_user_id""",
    # In a feed, a repost is the original post, with the reposter beside it.
    "reposter": "reason.by.handle, repost_by_user_handle, reposted_by_handle",
    "reposter_id": "reason.by.did, repost_by_user_did",
    "repost_id": "reason.uri",
    "reposted_at": "reason.indexed_at, repost_timestamp_utc, repost_created_at, reposted_at",
    "visibility": "visibility",
    "is_retweet": "is_retweet, is_repost, tweet_type, retweeted_tweet",
    "is_reply": "is_reply",
    "edit_ids": """edit_history_tweet_ids edit_history.edit_tweet_ids
        edit_info.edit.edit_control_initial.edit_tweet_ids edit_info.initial.edit_tweet_ids
        ext_edit_control.edit.edit_control_initial.edit_tweet_ids
        ext_edit_control.initial.edit_tweet_ids
        edit_control.edit_control_initial.edit_tweet_ids edit_control.edit_tweet_ids""",
    "link": "status_url, tweet_url, permalink, link, url",
    "day": "date",
    "clock": "time",
}

# In a table that was flattened, the post's fields may still carry the name of their wrapper.
_WRAPPERS = ("", "tweet", "post", "data", "status")


@dataclasses.dataclass(frozen=True)
class Layout:
    """How one tool saves posts. A table has this layout if it has all the `markers` columns."""

    name: str
    markers: str = ""
    site: Literal["twitter", "bluesky", "mastodon", "unknown"] = "twitter"
    markup: Markup = "entities"
    # Entries like those of `FIELDS`, for names that would mean something else in another layout.
    extra_fields: Mapping[str, str] = dataclasses.field(default_factory=dict)


STANDARD = Layout("commtopic's own columns", site="unknown", markup="none")
GUESSED = Layout("guessed from the columns", site="unknown")
ARCHIVE = Layout("X archive")
API_V2 = Layout("Twitter API v2")
ZEESCHUIMER = Layout("Zeeschuimer")
WEB = Layout("X's web site, or 4CAT's NDJSON")
JETSTREAM = Layout("Bluesky Jetstream", site="bluesky", markup="none")
BLUESKY = Layout("Bluesky", "uri record.text", site="bluesky", markup="none")

SENTIMENT140 = "label id date query user text"

# A status's `id` is local to the server that returned it. Its `uri` is the same everywhere.
_MASTODON = {
    "id": "uri",
    "retweet_of_id": "reblog.uri",
    "local_id": "reblog.id id",
    "profile": "account.url account.uri uri url",
    "retweet_of_profile": "reblog.account.url reblog.account.uri reblog.uri",
    "edited_at": "reblog.edited_at edited_at",
    "text": "reblog.content content",
    "hashtags": "reblog.tags tags",
    "warning": "reblog.spoiler_text spoiler_text",
}
# The first account that a retweet mentions is the one in its `RT @name:`.
_RTWEET = {"retweet_mentions": "mentions_screen_name"}
_TWINT = {
    "is_retweet": "retweet",
    "retweet_of_id": "retweet_id",
    "retweet_of_author_id": "user_rt_id",
    "reply_to_author": "reply_to",
    "author_id": "user_id",
    "zone": "timezone",
}

LAYOUTS = (
    ARCHIVE,
    API_V2,
    ZEESCHUIMER,
    WEB,
    JETSTREAM,
    BLUESKY,
    Layout("Mastodon", "content account.acct", "mastodon", "html", _MASTODON),
    Layout("Mastodon", "content visibility in_reply_to_id", "mastodon", "html", _MASTODON),
    Layout(
        "twarc-csv",
        "text author.username author.public_metrics.followers_count",
        markup="backslashes",
        extra_fields={"context": "type"},
    ),
    Layout("Twitter API v2, flattened", "text author_id author.username"),
    Layout("twarc json2csv", "tweet_url parsed_created_at tweet_type"),
    Layout("rtweet", "status_id screen_name text", extra_fields=_RTWEET),
    Layout("twitteR", "screenName statusSource"),
    Layout("TAGS", "id_str from_user text"),
    Layout("twint", "tweet username conversation_id timezone", extra_fields=_TWINT),
    Layout("snscrape", "date renderedContent"),
    Layout("DMI-TCAT", "from_user_name text filter_level"),
    Layout("4CAT", "thread_id body author", site="unknown"),
    Layout("Sentiment140", SENTIMENT140, site="unknown"),
    Layout("Twitter API v1.1", "id_str created_at user.screen_name"),
)


def detect_layout(names: Iterable[str], noted_name: str | None) -> Layout | None:
    """The layout that was noted while unwrapping the records, or that has these columns."""
    present = set(map(normalise_name, names))
    for layout in LAYOUTS:
        markers = set(map(normalise_name, layout.markers.split()))
        if (layout.name == noted_name) if noted_name else (markers and markers <= present):
            return layout
    return None


@lru_cache(maxsize=10_000)
def normalise_name(name: str) -> str:
    """A name without its case, spaces and punctuation: `Tweet Id` is `tweet_id`."""
    name = re.sub(r"[\W_]+", "", name.casefold())
    # X's API has renamed `referenced_tweets`, `note_tweet` and `edit_history_tweet_ids`.
    return re.sub(r"(referenced|note|edithistory)post", r"\1tweet", name)


@lru_cache(maxsize=256)
def match_fields(
    names: tuple[str, ...], extra_fields: tuple[tuple[str, str], ...] = ()
) -> dict[str, list[str]]:
    """The columns that hold each field. A layout's `extra_fields` are tried before `FIELDS`."""
    if set(SCHEMA) <= set(names):
        return {field: [field] for field in SCHEMA}
    lookup = {normalise_name(name): name for name in reversed(names)}
    lookup |= {normalise_name(name): name for name in names if name in SCHEMA}
    matched: dict[str, list[str]] = {}
    for wrapper in _WRAPPERS:
        for field, alternatives in (*extra_fields, *FIELDS.items()):
            for alternative in alternatives.split(","):
                keys = dict.fromkeys(wrapper + normalise_name(path) for path in alternative.split())
                if present := [lookup[key] for key in keys if key in lookup]:
                    matched.setdefault(field, present)
    return matched


def match_overrides(names: list[str], overrides: Mapping[str, str]) -> dict[str, list[str]]:
    """The columns that the user named for some fields."""
    for field in overrides:
        require_choice("the field to set a column for", field, SCHEMA.names())
    return {field: [find_column(names, name)] for field, name in overrides.items()}


def find_column(names: list[str], wanted: str) -> str:
    """The column called `wanted`, ignoring case and punctuation."""
    matches = [name for name in names if normalise_name(name) == normalise_name(wanted)]
    if not matches:
        raise CommtopicError(
            f"there is no column {wanted!r}; the columns are {abbreviated_list(names)}"
        )
    return wanted if wanted in matches else matches[0]


def abbreviated_list(values: Iterable[object], limit: int = 30) -> str:
    """The first values, joined with commas for a message."""
    shown = [str(value)[:40] for value in values if not str(value).startswith("__note_")]
    more = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more


def without_notes(posts: pl.DataFrame) -> pl.DataFrame:
    """The table as users see it."""
    return posts.select(pl.exclude(Note.ALL))


def is_long_id(ids: pl.Expr) -> pl.Expr:
    """Whether each id is too long to be a row number."""
    return ids.str.len_bytes() >= _MIN_LONG_ID


def has_site_id() -> pl.Expr:
    """Whether a row's `id` is the site's, so that edits and deletions of that id apply to it."""
    return pl.col(Note.HAS_SITE_ID) | is_long_id(pl.col("id"))


def id_as_number(ids: pl.Expr) -> pl.Expr:
    """Ids as floats, including those that a spreadsheet wrote as `8,28854E+17`."""
    return ids.str.strip_prefix("x").str.replace(",", ".").cast(pl.Float64, strict=False)
