"""The standard columns of a table of posts."""

import polars as pl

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

# An id that several posts share is a row number or an account, and no reply can mean it.
OWN_ID = pl.when(pl.col("id").is_unique()).then("id")

# Notes that one step of reading leaves for another. They never reach the user.
NOTES = "^__note_.*$"
LINE = "__note_line"
LAYOUT = "__note_layout"
FILE = "__note_file"
AUTHOR_ID = "__note_author_id"
IS_REPOST = "__note_is_repost"
IS_REPLY = "__note_is_reply"
IS_CONTEXT = "__note_is_context"
IS_PRIVATE = "__note_is_private"
IS_CUT = "__note_is_cut"  # A repost's text is missing, or may be shorter than its original's.
HAS_SITE_ID = "__note_has_site_id"  # Not a row number or an account, as `id` can be.
# These are there only if some file has them.
RETWEET_OF_AUTHOR_ID = "__note_retweet_of_author_id"
LOCAL_ID = "__note_local_id"  # What one Mastodon server calls the post, or the post boosted.
EDIT_IDS = "__note_edit_ids"  # The ids of all versions of an edited tweet.
EDITED_AT = "__note_edited_at"  # In microseconds since 1970.
EVENT_TIME = "__note_event_time"  # When a stream sent the record, likewise.
# Of a row that is a stream's notice: its kind, its post or account, and whether that is now gone.
NOTICE = "__note_notice"
NOTICE_ID = "__note_notice_id"
IS_GONE = "__note_is_gone"
