"""Find the posts that a stream's notices withdraw."""

import polars as pl

from commtopic.io.edits import versions
from commtopic.io.ids import is_from_site
from commtopic.io.schema import (
    AUTHOR_ID,
    EVENT_TIME,
    IS_GONE,
    NOTICE,
    NOTICE_ID,
    RETWEET_OF_AUTHOR_ID,
)


def is_deleted(rows: pl.DataFrame) -> pl.Series:
    """Whether each row is a post that is gone, alone or with its account, or a repost of one."""
    if NOTICE not in rows:
        return pl.repeat(False, len(rows), eager=True)
    rows = rows.with_columns(pl.col(EVENT_TIME).cast(pl.Int64, strict=False))
    posts, accounts = _gone(rows)
    is_gone = _is_among("id", posts) | _is_among(AUTHOR_ID, accounts)

    handles = rows.select("author", id=AUTHOR_ID).join(accounts, on="id", how="semi")["author"]
    original = pl.col("retweet_of_id")
    reposts_gone = original.is_in(posts["id"].implode())
    reposts_gone |= pl.col("retweet_of_author").is_in(handles.implode())
    if RETWEET_OF_AUTHOR_ID in rows:
        reposts_gone |= pl.col(RETWEET_OF_AUTHOR_ID).is_in(accounts["id"].implode())
    # On Bluesky, a post can be written again under the id of a deleted one.
    reposts_gone &= ~original.is_in(pl.col("id").filter(~is_gone).implode()).fill_null(False)
    return rows.select(((is_gone | reposts_gone) & is_from_site()).fill_null(False)).to_series()


def _gone(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The `id` and `time` of the posts, and of the accounts, whose last notice withdraws them."""
    gone = (
        rows.select(NOTICE, IS_GONE, id=NOTICE_ID, time=EVENT_TIME)
        .drop_nulls(NOTICE)
        .sort("time", maintain_order=True)
        .unique([NOTICE, "id"], keep="last")
        .filter(IS_GONE)
    )
    is_account = pl.col(NOTICE).str.starts_with("account")
    posts, accounts = (gone.filter(kind)["id", "time"] for kind in (~is_account, is_account))
    # Deleting one version of a tweet deletes them all.
    edits = versions(rows)
    others = posts.join(edits, on="id").drop("id").join(edits, on="first")
    return pl.concat([posts, others["id", "time"]]), accounts


def _is_among(column: str, gone: pl.DataFrame) -> pl.Expr:
    """Whether the column names one of these, in a record sent no later than the notice."""
    last = gone.group_by("id").agg(pl.col("time").max())
    time = pl.col(column).replace_strict(last["id"], last["time"], default=None)
    is_listed = pl.col(column).is_in(last["id"].implode()).fill_null(False)
    return is_listed & (pl.col(EVENT_TIME) <= time).fill_null(True)
