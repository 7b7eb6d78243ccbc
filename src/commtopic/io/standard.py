"""The standard columns of one table, derived from whatever columns it has."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from commtopic.arrays import slices
from commtopic.execution.threads import map_in_threads
from commtopic.io.columns import (
    MASTODON_SERVER,
    FieldReader,
    check_text_lengths,
    if_has_server,
    stack,
)
from commtopic.io.dates import at_time_of_day, is_near_id_time, parse_times, time_in_id
from commtopic.io.markup import (
    QUOTED_POST,
    addressee,
    names_in_texts,
    plain_text,
    retweeted_author,
)
from commtopic.io.recognition import Recognition, recognise
from commtopic.io.records import unnest
from commtopic.io.schema import (
    ACCOUNTS,
    GUESSED,
    SCHEMA,
    STANDARD,
    Layout,
    Note,
    id_as_number,
    is_long_id,
    normalise_name,
)
from commtopic.progress import log

_BATCH = 20_000
_MIN_ZONE_MINUTES = 15
_SITE_ID_COLUMNS = {"tweetid", "statusid", "idstr"}


@dataclass(frozen=True)
class Standardised:
    """A row for each row given: the standard columns, the other columns, and notes."""

    table: pl.DataFrame
    layout: Layout
    columns: dict[str, list[str]]  # The source columns of each standard column.
    doubts: list[str]


def standardise(table: pl.DataFrame, name: str, overrides: Mapping[str, str]) -> Standardised:
    """Recognise the table's layout, and read each field from its columns."""
    table = unnest(table, overrides.values())
    found = recognise(table, overrides)
    layout, matched = found.layout, found.matched
    reader = FieldReader(table, matched)

    check_text_lengths(reader.text(verbatim=True))
    # Text is most of the memory, so it is read in batches. The other fields need whole columns.
    parts = (FieldReader(table[part], matched) for part in slices(len(table), _BATCH))
    # Decoding bytes changes the filters of warnings, which all threads share.
    map_parts = map if found.markup == "bytes" else map_in_threads
    content = stack(map_parts(partial(_content_columns, found=found), parts))
    ids = _ids(reader, name)
    author_id = reader.account_ids("author_id").fill_null(_bluesky_author(ids))
    fields = {
        "id": ids,
        "author": reader.name("author").fill_null(author_id),
        "created_at": _times(reader, layout, name, "created_at" in overrides),
        "lang": reader.name("lang"),
        "conversation_id": reader.ids("conversation_id"),
        Note.AUTHOR_ID: author_id,
        Note.IS_CONTEXT: reader.cells("context").is_in(["retweeted", "quoted", "replied_to"]),
        Note.IS_PRIVATE: reader.name("visibility").is_in(["private", "direct"]),
    }
    posts = (
        content.with_columns(**fields)
        .with_columns(**_repost_columns(reader, layout))
        .with_columns(**_reply_columns(reader, layout))
    )
    if reader.has("reposter"):
        posts = _with_reposters(posts, reader, name)
    posts = posts.with_columns(**_notes(posts, reader, layout, name))
    if layout is GUESSED:
        posts = _with_quotes_apart(posts, table.columns)
    if layout.site == "mastodon":
        posts = _with_mastodon_accounts(posts, reader)
    posts = posts.with_columns(ACCOUNTS.replace("", None))  # A cell held just an `@`.
    sources = {"author": matched.get("author_id", [])} | matched
    used = {field: sources[field] for field in SCHEMA if sources.get(field)}
    others = _other_columns(table, matched)
    posts = posts.select(*SCHEMA, pl.exclude(*SCHEMA)).hstack(others)
    return Standardised(posts, layout, used, found.doubts)


def _content_columns(reader: FieldReader, found: Recognition) -> pl.DataFrame:
    """`text`, `mentions` and `hashtags`. Names that the table does not list come from the text."""
    layout = found.layout
    text = plain_text(reader.text(verbatim=layout is STANDARD), found.markup)
    if reader.has("warning"):
        text = (reader.cells("warning") + "\n" + text).fill_null(text)
    names = [reader.names(field).alias(field) for field in ("mentions", "hashtags")]
    if any(listed.has_nulls() for listed in names):
        extracted = names_in_texts(text, layout.site)
        names = [listed.fill_null(extracted[listed.name]) for listed in names]
    return pl.DataFrame([text.alias("text"), *names])


def _with_quotes_apart(posts: pl.DataFrame, taken: list[str]) -> pl.DataFrame:
    """Move what follows `QT @name` to columns of its own, as a text is its author's words."""
    text = pl.col("text")
    if not posts["text"].str.contains("QT @", literal=True).any() or "quoted_text" in taken:
        return posts
    quoted = text.str.extract_groups(QUOTED_POST).struct
    author = quoted.field("quoted_author").str.to_lowercase()
    return posts.with_columns(
        text.str.replace(QUOTED_POST, ""),
        *([] if "quoted_author" in taken else [author]),
        quoted.field("quoted_text"),
    )


def _ids(reader: FieldReader, name: str) -> pl.Series:
    """The posts' exact ids. A rounded one is recovered from the post's link, or else is null."""
    ids, written = reader.ids("id"), reader.cells("id")
    if ids.null_count() > written.null_count():
        linked = _id_in_link(pl.lit(reader.cells("link")), pl.lit(written))
        ids = ids.fill_null(pl.select(linked).to_series())
    if rounded := ids.null_count() - written.null_count():
        example = written.filter(ids.is_null()).drop_nulls()[0]
        log.warning("%s: %d ids are rounded, as in %s, and are not used", name, rounded, example)
    return ids


def _times(reader: FieldReader, layout: Layout, name: str, is_chosen: bool) -> pl.Series:
    # twint's `created_at` ends in an ambiguous zone name, so use its date, time and offset columns.
    has_offset = reader.has("zone") and reader.cells("zone").str.contains(r"^[+-]?\d").any()
    is_day_only = reader.matched.get("day") == reader.matched.get("created_at")
    is_split = reader.has("day") and (has_offset or is_day_only)
    ids = reader.dating_ids("id")
    times = parse_times(reader.times("day" if is_split else "created_at"), ids, name)
    if is_split and reader.has("clock"):
        times = at_time_of_day(times, reader.cells("clock"), reader.cells("zone"))
    if not (reader.has("tweet_id") or (layout.site == "twitter" and times.has_nulls())):
        return times
    in_ids = time_in_id(pl.lit(reader.ids("id")))
    # Other tools write the collector's local time with no zone, or only the day.
    is_off = is_near_id_time(pl.lit(times), pl.lit(reader.ids("id"))) & (
        (in_ids - times).dt.total_minutes().abs() >= _MIN_ZONE_MINUTES
    )
    if layout is GUESSED and not is_chosen and (pl.select(is_off.mean()).item() or 0) > 0.5:
        return pl.select(in_ids.dt.truncate("1s").fill_null(times)).to_series()
    return times.fill_null(pl.select(in_ids).to_series())


def _repost_columns(reader: FieldReader, layout: Layout) -> dict[str, pl.Expr]:
    """A repost is known by the table's own fields, and by `RT @name` only if it has none."""
    original, named = reader.ids("retweet_of_id"), retweeted_author(pl.col("text"))
    evidence = ("retweet_of_id", "retweet_of_author", "retweet_of_author_id")
    marked = reader.any_filled(evidence) if any(map(reader.has, evidence)) else named.is_not_null()
    if layout is GUESSED:  # An unknown tool may have such a column and leave it empty.
        marked |= named.is_not_null()
    elif layout is not STANDARD and not any(map(reader.has, evidence)):
        # These tools keep Twitter's own text, in which a retweet always has the colon.
        marked &= pl.col("text").str.contains(r"^\s*RT @[\w.@-]+:").fill_null(False)
    is_repost = pl.lit(reader.flag("is_retweet")).fill_null(marked)
    author = pl.coalesce(
        reader.name("retweet_of_author"),
        reader.names("retweet_mentions").list.first(),
        named,
        reader.account_ids("retweet_of_author_id"),
        _bluesky_author(original),
    )
    return {
        Note.IS_REPOST: is_repost,
        "retweet_of_id": pl.when(is_repost).then(original),
        "retweet_of_author": pl.when(is_repost).then(author),
    }


def _with_reposters(posts: pl.DataFrame, reader: FieldReader, name: str) -> pl.DataFrame:
    """Turn each row that is an original post, with a reposter beside it, into the repost."""
    reposter_id = reader.account_ids("reposter_id")
    reposter = reader.name("reposter").fill_null(reposter_id)
    # Older feeds give a repost no id, but an account can repost a post only once.
    made_id = pl.col("id") + "#repost-by-" + pl.lit(reposter_id.fill_null(reposter))
    repost: dict[str, Any] = {
        "id": pl.coalesce(reader.ids("repost_id"), made_id),
        "author": reposter,
        "created_at": parse_times(reader.times("reposted_at"), posts["id"], name),
        "retweet_of_id": "id",
        "retweet_of_author": "author",
        **dict.fromkeys(["reply_to_id", "reply_to_author", "conversation_id"]),
        Note.AUTHOR_ID: reposter_id,
        Note.IS_REPOST: True,
        Note.IS_REPLY: False,
    }
    return posts.with_columns(
        pl.when(reposter.is_not_null()).then(value).otherwise(column).alias(column)
        for column, value in repost.items()
    )


def _reply_columns(reader: FieldReader, layout: Layout) -> dict[str, pl.Expr]:
    """A reply has a parent. A post that only opens with a handle is not one."""
    parent, author = reader.ids("reply_to_id"), reader.name("reply_to_author")
    # A column that marks reposts may give each post's kind, and so mark replies too.
    by_kind = pl.when(reader.name("is_retweet").str.starts_with("repl")).then(True)
    marked = pl.coalesce(reader.flag("is_reply"), by_kind)
    if layout is STANDARD:
        is_reply = reader.any_filled(["reply_to_id", "reply_to_author"]) | marked.fill_null(False)
        return {
            Note.IS_REPLY: is_reply,
            "reply_to_id": pl.lit(parent),
            "reply_to_author": pl.lit(author),
        }
    if reader.has("reply_to_id"):
        is_reply = reader.any_filled(["reply_to_id"])
    else:
        in_thread = pl.col("conversation_id") != pl.col("id")
        is_reply = pl.coalesce(marked, in_thread, author.is_not_null())
    is_reply &= ~pl.col(Note.IS_REPOST)
    author_id = pl.lit(reader.account_ids("reply_to_author_id"))
    addressed = pl.coalesce(
        author,
        pl.when(author_id == pl.col(Note.AUTHOR_ID)).then("author"),
        _bluesky_author(parent),
        addressee(pl.col("text")),
        author_id,
    )
    return {
        Note.IS_REPLY: is_reply,
        "reply_to_id": pl.when(is_reply).then(parent),
        "reply_to_author": pl.when(is_reply).then(addressed),
    }


def _notes(
    posts: pl.DataFrame, reader: FieldReader, layout: Layout, name: str
) -> dict[str, pl.Expr]:
    """The notes by which posts are later matched with their repeats, versions and originals."""
    text = pl.col("text").fill_null("")
    is_cut = (text == "") | (text.str.starts_with("RT @") & (layout is not STANDARD))
    notes = {
        Note.IS_CUT: pl.col("retweet_of_id").is_not_null() & is_cut,
        Note.HAS_SITE_ID: pl.lit(_has_site_ids(posts, reader, layout)),
    }
    if reader.has("retweet_of_author_id") or layout.site == "bluesky":
        in_uri = _bluesky_author(posts["retweet_of_id"])
        writer = reader.account_ids("retweet_of_author_id").fill_null(in_uri)
        notes[Note.RETWEET_OF_AUTHOR_ID] = pl.when(Note.IS_REPOST).then(writer)
    if reader.has("edited_at"):
        edited_at = parse_times(reader.times("edited_at"), posts["id"], name)
        notes[Note.EDITED_AT] = pl.lit(edited_at.dt.epoch("us"))
    if reader.has("edit_ids"):
        ids = pl.lit(reader.id_lists("edit_ids"))
        is_edited = (ids.list.len() > 1) & ids.list.contains(pl.col("id"))
        notes[Note.EDIT_IDS] = pl.when(is_edited).then(ids)
    return notes


def _has_site_ids(posts: pl.DataFrame, reader: FieldReader, layout: Layout) -> bool:
    """Whether the ids are posts' ids, by the layout, the column's name or the times in them."""
    dated = posts.select("id", "created_at").drop_nulls()
    if dated.hash_rows().n_unique() > 1.1 * dated["id"].n_unique():
        return False  # A post has one time, and an account has many.
    if layout.site != "unknown" or reader.has("edit_ids"):
        return True
    ids = pl.col("id").drop_nulls()
    is_dated_alike = is_near_id_time(pl.col("created_at"), pl.col("id")).mean() > 0.9
    is_named = not _SITE_ID_COLUMNS.isdisjoint(map(normalise_name, reader.matched.get("id", [])))
    return bool(posts.select(is_dated_alike | (is_long_id(ids).all() & is_named)).item())


def _bluesky_author(post_ids: pl.Series) -> pl.Series:
    """The account id with which a Bluesky post's id begins."""
    return post_ids.str.extract(r"^at://([^/]+)/")


def _other_columns(table: pl.DataFrame, matched: Mapping[str, list[str]]) -> list[pl.Series]:
    used = {name for field in SCHEMA for name in matched.get(field, [])}
    used -= set(matched.get("link", []))  # An id or an author is only a part of it.
    return [
        column.alias(f"{column.name}_in_file") if column.name in SCHEMA else column
        for column in table
        if column.name not in used
    ]


def _id_in_link(link: pl.Expr, rounded: pl.Expr) -> pl.Expr:
    """The exact id that ends a post's link, if it is the one that was rounded."""
    exact = link.str.extract(r"/status(?:es)?/(\d+)")
    ratio = id_as_number(exact) / id_as_number(rounded)
    return pl.when((ratio - 1).abs() < 0.01).then(exact)


def _with_mastodon_accounts(posts: pl.DataFrame, reader: FieldReader) -> pl.DataFrame:
    """Name every account as `name@server`, and note the local ids that replies refer to."""
    author, reposted = pl.col("author"), pl.col("retweet_of_author")
    on_web = _at_server(author, reader.cells("profile"))
    posts = posts.with_columns(
        if_has_server(author).fill_null(on_web).fill_null(author),
        if_has_server(reposted)
        .fill_null(_at_server(reposted, reader.cells("retweet_of_profile")))
        .fill_null(reposted),
        # An account's number is local too. This also joins the two names of a server whose
        # accounts are at example.org and whose pages are at social.example.org.
        on_web.fill_null(pl.col(Note.AUTHOR_ID)).alias(Note.AUTHOR_ID),
        reader.ids("local_id").alias(Note.LOCAL_ID),
    )
    numbered = posts.select("author", number=reader.account_ids("author_id")).drop_nulls().unique()
    numbered = numbered.filter(pl.col("number").is_unique())
    named, number = pl.col("reply_to_author"), pl.lit(reader.account_ids("reply_to_author_id"))
    # A mention in the text shows no server.
    mention = pl.col("mentions").list.first()
    addressed = pl.coalesce(
        if_has_server(named),
        pl.when(number == pl.lit(reader.account_ids("author_id"))).then(author),
        pl.when(mention.str.starts_with(named + "@")).then(mention),
        number.replace_strict(numbered["number"], numbered["author"], default=None),
        named,
    )
    return posts.with_columns(reply_to_author=pl.when(Note.IS_REPLY).then(addressed))


def _at_server(accounts: pl.Expr, addresses: pl.Series) -> pl.Expr:
    server = addresses.str.extract(MASTODON_SERVER).str.to_lowercase()
    return accounts.str.replace("@.*", "") + "@" + pl.lit(server)
