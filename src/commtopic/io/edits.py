"""Keep the latest version of an edited post.

On X each version has a new id, and lists the ids of the others. Mastodon and Bluesky keep the id,
and give the time of the edit.
"""

import polars as pl

from commtopic.io.ids import is_from_site
from commtopic.io.reposts import CONTENT, with_content
from commtopic.io.schema import EDIT_IDS, EDITED_AT, IS_CONTEXT, IS_CUT, IS_REPOST


def versions(posts: pl.DataFrame) -> pl.DataFrame:
    """The `id` of each known version of an edited tweet, and that of the `first`."""
    if EDIT_IDS not in posts:
        return pl.DataFrame(schema={"id": pl.String, "first": pl.String})
    lists = posts.select(id=EDIT_IDS).drop_nulls()
    return lists.with_columns(first=pl.col("id").list.first()).explode("id").unique("id")


def is_superseded(posts: pl.DataFrame) -> pl.Series:
    """Whether the posts hold a later version of each row."""
    latest = _latest_ids(posts)
    superseded = pl.col("id").is_in(latest.filter(pl.col("id") != pl.col("latest"))["id"].implode())
    if EDITED_AT in posts:
        time = pl.col(EDITED_AT)
        last = time.max().over("id")
        superseded |= pl.col("id").is_not_null() & last.is_not_null() & time.ne_missing(last)
    return posts.select((superseded & is_from_site()).fill_null(False)).to_series()


def with_latest_versions(posts: pl.DataFrame) -> pl.DataFrame:
    """Have replies and reposts refer to the latest version, and reposts show its text."""
    shown = pl.when(is_from_site()).then(pl.coalesce("retweet_of_id", "id")).alias("shown")
    if len(latest := _latest_ids(posts)):
        links = pl.col("retweet_of_id", "reply_to_id", "conversation_id")
        is_stale = pl.col("retweet_of_id").is_in(latest["id"].implode()).fill_null(False)
        posts = posts.with_columns(
            links.replace(latest["id"], latest["latest"]), pl.col(IS_CUT) | is_stale
        )
    if EDITED_AT in posts and posts[EDITED_AT].count():
        # A boost carries its original, and may have been fetched before it or after it.
        edited = posts.filter(pl.col(EDITED_AT).is_not_null()).sort(EDITED_AT, maintain_order=True)
        content = edited.select(shown, *CONTENT).unique("shown", keep="last")
        found = posts.select(shown).join(content, on="shown", how="left", maintain_order="left")
        posts = with_content(posts, found)
    return posts


def _latest_ids(posts: pl.DataFrame) -> pl.DataFrame:
    """The `id` of each version of an edited tweet, and of the `latest` that is among the posts."""
    known = versions(posts)
    if known.is_empty():
        return known.rename({"first": "latest"})
    is_post = ~pl.col(IS_REPOST) & ~pl.col(IS_CONTEXT).fill_null(False)
    present = known.filter(
        pl.col("id").is_in(posts.select(pl.col("id").filter(is_post))["id"].implode())
    )
    in_order = present.sort(pl.col("id").str.len_bytes(), "id")
    latest = in_order.unique("first", keep="last").rename({"id": "latest"})
    return known.join(latest, on="first").drop("first")
