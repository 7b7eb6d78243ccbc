"""The layouts that we know by name, and what is particular to each."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from commtopic.io.fields import loose


@dataclass(frozen=True)
class Layout:
    """A way of saving posts, recognised by having all of its `markers` among its columns."""

    name: str
    markers: str = ""
    site: Literal["twitter", "bluesky", "mastodon", "unknown"] = "twitter"
    markup: Literal["none", "entities", "backslashes", "html"] = "entities"
    # Names that would mean something else in another table.
    special: Mapping[str, str] = field(default_factory=dict)


OWN = Layout("commtopic's own columns", site="unknown", markup="none")
GUESSED = Layout("guessed from the column names", site="unknown")
ARCHIVE = Layout("X archive")
PAGES = Layout("Twitter API v2")
ZEESCHUIMER = Layout("Zeeschuimer")
JETSTREAM = Layout("Bluesky Jetstream", site="bluesky", markup="none")
BLUESKY = Layout("Bluesky", "uri record.text", site="bluesky", markup="none")

SENTIMENT140 = "label id date query user text"

# A status's `id` holds only on the server that was asked, and its `uri` everywhere.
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
    "visibility": "visibility",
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
    PAGES,
    ZEESCHUIMER,
    JETSTREAM,
    BLUESKY,
    Layout("Mastodon", "content account.acct", "mastodon", "html", _MASTODON),
    Layout("Mastodon", "content visibility in_reply_to_id", "mastodon", "html", _MASTODON),
    Layout(
        "twarc-csv",
        "text author.username author.public_metrics.followers_count",
        markup="backslashes",
        special={"context": "type"},
    ),
    Layout("Twitter API v2, flattened", "text author_id author.username"),
    Layout("twarc json2csv", "tweet_url parsed_created_at tweet_type"),
    Layout("rtweet", "status_id screen_name text", special=_RTWEET),
    Layout("twitteR", "screenName statusSource"),
    Layout("TAGS", "id_str from_user text"),
    Layout("twint", "tweet username conversation_id timezone", special=_TWINT),
    Layout("snscrape", "date renderedContent"),
    Layout("DMI-TCAT", "from_user_name text filter_level"),
    Layout("4CAT", "thread_id body author", site="unknown"),
    Layout("Sentiment140", SENTIMENT140, site="unknown"),
    Layout("Twitter API v1.1", "id_str created_at"),
)


def recognise(names: Iterable[str], noted: str | None) -> Layout | None:
    """The layout that was `noted` while unwrapping the records, or that has these columns."""
    present = set(map(loose, names))
    for layout in LAYOUTS:
        markers = set(map(loose, layout.markers.split()))
        if (layout.name == noted) if noted else (markers and markers <= present):
            return layout
    return None
