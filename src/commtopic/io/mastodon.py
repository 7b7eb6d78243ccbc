"""Names for Mastodon's accounts and posts that hold whichever server was asked."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import polars as pl

from commtopic.io.ids import is_long
from commtopic.io.schema import AUTHOR_ID, FILE, IS_REPLY, LOCAL_ID

if TYPE_CHECKING:
    from commtopic.io.cells import FieldReader

_SERVER = r"^(?:https?://|tag:)([^/,]+)"


def full_account(account: Mapping[str, Any]) -> str | None:
    """`name@server`. A server leaves its own name off its own accounts."""
    name = account.get("acct")
    if not isinstance(name, str):
        return None
    server = re.match(_SERVER, str(account.get("url")))
    return f"{name}@{server[1]}" if server and "@" not in name else name


def with_full_accounts(posts: pl.DataFrame, read: "FieldReader") -> pl.DataFrame:
    """Give every account its server, and note the local ids by which replies name posts."""
    author, reposted = pl.col("author"), pl.col("retweet_of_author")
    on_web = _at_server(author, read.cells("profile"))
    posts = posts.with_columns(
        _if_full(author).fill_null(on_web).fill_null(author),
        _if_full(reposted)
        .fill_null(_at_server(reposted, read.cells("retweet_of_profile")))
        .fill_null(reposted),
        # An account's number is local too. This also joins the two names of a server whose
        # accounts are at example.org and whose pages are at social.example.org.
        on_web.fill_null(pl.col(AUTHOR_ID)).alias(AUTHOR_ID),
        read.ids("local_id").alias(LOCAL_ID),
    )
    numbered = posts.select("author", number=read.account_ids("author_id")).drop_nulls().unique()
    numbered = numbered.filter(pl.col("number").is_unique())
    named, number = pl.col("reply_to_author"), pl.lit(read.account_ids("reply_to_author_id"))
    # A mention in the text shows no server.
    mention = pl.col("mentions").list.first()
    addressed = pl.coalesce(
        _if_full(named),
        pl.when(number == pl.lit(read.account_ids("author_id"))).then(author),
        pl.when(mention.str.starts_with(named + "@")).then(mention),
        number.replace_strict(numbered["number"], numbered["author"], default=None),
        named,
    )
    return posts.with_columns(reply_to_author=pl.when(IS_REPLY).then(addressed))


def with_parent_uris(posts: pl.DataFrame) -> pl.DataFrame:
    """Have each reply name its parent by `uri`, if the parent is among the posts."""
    if LOCAL_ID not in posts:
        return posts
    statuses = posts.filter(pl.col(LOCAL_ID).is_not_null())
    parents = statuses.select(
        reply_to_id=LOCAL_ID,
        uri=pl.coalesce("retweet_of_id", "id"),
        writer=pl.coalesce("retweet_of_author", "author"),
        parent_file=FILE,
    ).unique()
    in_same_file = pl.col(FILE) == pl.col("parent_file")
    # Two servers can give one short number to different posts.
    is_by_addressee = _if_full(pl.col("reply_to_author")) == pl.col("writer")
    is_parent = is_long(pl.col("reply_to_id")) | is_by_addressee.fill_null(in_same_file)
    links = (
        statuses.select("id", "reply_to_id", "reply_to_author", FILE)
        .join(parents, on="reply_to_id")
        .filter(is_parent)
        .filter(in_same_file | ~in_same_file.any().over("id"))
        .unique(["id", "uri"])
        .filter(pl.col("id").is_unique())
    )
    found = posts.select(id=pl.when(pl.col(LOCAL_ID).is_not_null()).then("id")).join(
        links, on="id", how="left", maintain_order="left"
    )
    return posts.with_columns(
        reply_to_id=pl.coalesce(found["uri"], "reply_to_id"),
        reply_to_author=pl.coalesce(found["writer"], "reply_to_author"),
    )


def _if_full(accounts: pl.Expr) -> pl.Expr:
    return pl.when(accounts.str.contains("@", literal=True)).then(accounts)


def _at_server(accounts: pl.Expr, addresses: pl.Series) -> pl.Expr:
    server = addresses.str.extract(_SERVER).str.to_lowercase()
    return accounts.str.replace("@.*", "") + "@" + pl.lit(server)
