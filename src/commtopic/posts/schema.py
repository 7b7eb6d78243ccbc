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
