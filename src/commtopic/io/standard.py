"""Work out the standard columns from the columns that a table has."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from commtopic.arrays import slices
from commtopic.errors import CommtopicError
from commtopic.io import markup
from commtopic.io.cells import FieldReader
from commtopic.io.columns import stack
from commtopic.io.dates import at_time_of_day, parse_times
from commtopic.io.fields import listed, loose, match_chosen, match_fields
from commtopic.io.ids import HOURS_OF_DOUBT, id_in_link, is_long, time_in_id
from commtopic.io.layouts import GUESSED, OWN, Layout, recognise
from commtopic.io.limits import require_short_texts
from commtopic.io.mastodon import with_full_accounts
from commtopic.io.nesting import unnest
from commtopic.io.schema import (
    AUTHOR_ID,
    EDIT_IDS,
    EDITED_AT,
    HAS_SITE_ID,
    IS_CONTEXT,
    IS_CUT,
    IS_PRIVATE,
    IS_REPLY,
    IS_REPOST,
    LAYOUT,
    RETWEET_OF_AUTHOR_ID,
    SCHEMA,
)
from commtopic.progress import log

_BATCH = 20_000


class NoPostsError(CommtopicError):
    """The file or table is of something else."""


@dataclass(frozen=True)
class Standardised:
    """A row for each row given: the standard columns, the other columns, and notes."""

    table: pl.DataFrame
    layout: Layout
    columns: dict[str, list[str]]  # Those that became each standard column.


def standardise(table: pl.DataFrame, name: str, chosen: Mapping[str, str]) -> Standardised:
    """Recognise the table's layout, and read each field from its columns."""
    table = unnest(table, chosen.values())
    layout, matched = _match(table, chosen)
    read = FieldReader(table, matched)

    require_short_texts(read.text(verbatim=True))
    # What is left needs whole columns, but this is the bulk, and no row depends on another.
    parts = (FieldReader(table[part], matched) for part in slices(len(table), _BATCH))
    wording = stack(_wording(part, layout) for part in parts)
    author_id = read.account_ids("author_id")
    fields = {
        "id": _ids(read, name),
        "author": read.name("author").fill_null(author_id),
        "created_at": _times(read, layout, name),
        "lang": read.name("lang"),
        "conversation_id": read.ids("conversation_id"),
        AUTHOR_ID: author_id,
        IS_CONTEXT: read.cells("context").is_in(["retweeted", "quoted", "replied_to"]),
        IS_PRIVATE: read.name("visibility").is_in(["private", "direct"]),
    }
    posts = (
        wording.with_columns(**fields)
        .with_columns(**_repost_columns(read))
        .with_columns(**_reply_columns(read, layout))
    )
    posts = posts.with_columns(**_notes(posts, read, layout, matched, name))
    if layout.site == "mastodon":
        posts = with_full_accounts(posts, read)
    shown = {"author": matched.get("author_id", [])} | matched
    used = {field: shown[field] for field in SCHEMA if shown.get(field)}
    others = _other_columns(table, matched)
    return Standardised(posts.select(*SCHEMA, pl.exclude(*SCHEMA)).hstack(others), layout, used)


def _match(table: pl.DataFrame, chosen: Mapping[str, str]) -> tuple[Layout, dict[str, list[str]]]:
    noted = table[LAYOUT].drop_nulls()[0] if LAYOUT in table else None
    is_standard = set(SCHEMA) <= set(table.columns)
    layout = None if is_standard else recognise(table.columns, noted)
    special = tuple(layout.special.items()) if layout else ()
    matched = match_fields(tuple(table.columns), special) | match_chosen(table.columns, chosen)
    if "created_at" in chosen:
        matched.pop("zone", None)  # It goes with the layout's own column of dates.
    if "text" not in matched:
        raise NoPostsError(
            f"no column looks like the text of a post among: {listed(table.columns)}; name it with "
            '--column text=NAME or read_posts(..., columns={"text": NAME}), or rename it to text'
        )
    is_own = all(list(map(loose, matched[f])) == [loose(f)] for f in SCHEMA if f in matched)
    return layout or (OWN if is_own else GUESSED), matched


def _wording(read: FieldReader, layout: Layout) -> pl.DataFrame:
    """`text`, `mentions` and `hashtags`. Names that the table does not list come from the text."""
    text = markup.plain_text(read.text(verbatim=layout is OWN), layout.markup)
    if read.has("warning"):
        text = (read.cells("warning") + "\n" + text).fill_null(text)
    found = {
        "mentions": markup.mentions(pl.col("text"), layout.site),
        "hashtags": markup.hashtags(pl.col("text")),
    }
    wording = pl.DataFrame({"text": text} | {name: read.names(name) for name in found})
    lacking = (name for name in found if wording[name].has_nulls())
    return wording.with_columns(pl.col(name).fill_null(found[name]) for name in lacking)


def _ids(read: FieldReader, name: str) -> pl.Series:
    ids, written = read.ids("id"), read.cells("id")
    if ids.null_count() > written.null_count():
        linked = id_in_link(pl.lit(read.cells("link")), pl.lit(written))
        ids = ids.fill_null(pl.select(linked).to_series())
    if rounded := ids.null_count() - written.null_count():
        example = written.filter(ids.is_null()).drop_nulls()[0]
        log.warning("%s: %d ids are rounded, as in %s, and are not used", name, rounded, example)
    return ids


def _times(read: FieldReader, layout: Layout, name: str) -> pl.Series:
    # twint's `created_at` ends in a zone's name, which is no use, but it also gives the offset.
    has_offset = read.has("zone") and read.cells("zone").str.contains(r"^[+-]?\d").any()
    is_split = read.has("day") and (has_offset or read.same("day", "created_at"))
    times = parse_times(read.times("day" if is_split else "created_at"), read.cells("id"), name)
    if is_split and read.has("clock"):
        times = at_time_of_day(times, read.cells("clock"), read.cells("zone"))
    if layout.site == "twitter" and times.has_nulls():
        times = times.fill_null(pl.select(time_in_id(pl.lit(read.ids("id")))).to_series())
    return times


def _repost_columns(read: FieldReader) -> dict[str, pl.Expr]:
    """A repost is known by the table's own fields, and by `RT @name:` only if it has none."""
    original, named = read.ids("retweet_of_id"), markup.retweeted_author(pl.col("text"))
    evidence = ("retweet_of_id", "retweet_of_author", "retweet_of_author_id")
    marked = read.any_filled(evidence) if any(map(read.has, evidence)) else named.is_not_null()
    is_repost = pl.lit(read.flag("is_retweet")).fill_null(marked)
    author = pl.coalesce(
        read.name("retweet_of_author"),
        read.names("retweet_mentions").list.first(),
        named,
        read.account_ids("retweet_of_author_id"),
        _owner(original),
    )
    return {
        IS_REPOST: is_repost,
        "retweet_of_id": pl.when(is_repost).then(original),
        "retweet_of_author": pl.when(is_repost).then(author),
    }


def _reply_columns(read: FieldReader, layout: Layout) -> dict[str, pl.Expr]:
    """A reply has a parent. A post that only opens with a handle is not one."""
    parent, author = read.ids("reply_to_id"), read.name("reply_to_author")
    if layout is OWN:
        is_reply = read.any_filled(["reply_to_id", "reply_to_author"])
        return {
            IS_REPLY: is_reply,
            "reply_to_id": pl.lit(parent),
            "reply_to_author": pl.lit(author),
        }
    if read.has("reply_to_id"):
        is_reply = read.any_filled(["reply_to_id"])
    else:
        in_thread = pl.col("conversation_id") != pl.col("id")
        is_reply = pl.coalesce(read.flag("is_reply"), in_thread, author.is_not_null())
    is_reply &= ~pl.col(IS_REPOST)
    author_id = pl.lit(read.account_ids("reply_to_author_id"))
    addressed = pl.coalesce(
        author,
        pl.when(author_id == pl.col(AUTHOR_ID)).then("author"),
        _owner(parent),
        markup.addressee(pl.col("text")),
        author_id,
    )
    return {
        IS_REPLY: is_reply,
        "reply_to_id": pl.when(is_reply).then(parent),
        "reply_to_author": pl.when(is_reply).then(addressed),
    }


def _notes(
    posts: pl.DataFrame,
    read: FieldReader,
    layout: Layout,
    matched: Mapping[str, list[str]],
    name: str,
) -> dict[str, pl.Expr]:
    """What it takes to match these posts with their copies, versions and originals."""
    text = pl.col("text").fill_null("")
    is_cut = (text == "") | (text.str.starts_with("RT @") & (layout is not OWN))
    notes = {
        IS_CUT: pl.col("retweet_of_id").is_not_null() & is_cut,
        HAS_SITE_ID: pl.lit(_has_site_ids(posts, layout, matched)),
    }
    if read.has("retweet_of_author_id") or layout.site == "bluesky":
        writer = read.account_ids("retweet_of_author_id").fill_null(_owner(posts["retweet_of_id"]))
        notes[RETWEET_OF_AUTHOR_ID] = pl.when(IS_REPOST).then(writer)
    if read.has("edited_at"):
        edited_at = parse_times(read.times("edited_at"), posts["id"], name)
        notes[EDITED_AT] = pl.lit(edited_at.dt.epoch("us"))
    if read.has("edit_ids"):
        ids = pl.lit(read.id_lists("edit_ids"))
        notes[EDIT_IDS] = pl.when(ids.list.len() > 1, ids.list.contains(pl.col("id"))).then(ids)
    return notes


def _has_site_ids(posts: pl.DataFrame, layout: Layout, matched: Mapping[str, list[str]]) -> bool:
    """Whether the layout, the column's name or the times in the ids show them to be posts'."""
    dated = posts.select("id", "created_at").drop_nulls()
    if dated.hash_rows().n_unique() > 1.1 * dated["id"].n_unique():
        return False  # A post has one time, and an account has many.
    if layout.site != "unknown" or "edit_ids" in matched:
        return True
    ids = pl.col("id").drop_nulls()
    hours = (time_in_id(pl.col("id")) - pl.col("created_at")).dt.total_hours().abs()
    is_dated_alike = (hours < HOURS_OF_DOUBT).mean() > 0.9
    is_named = any(
        loose(name) in ("tweetid", "statusid", "idstr") for name in matched.get("id", [])
    )
    return bool(posts.select(is_dated_alike | (is_long(ids).all() & is_named)).item())


def _owner(post_ids: pl.Series) -> pl.Series:
    """A Bluesky post's id begins with its author's."""
    return post_ids.str.extract(r"^at://([^/]+)/")


def _other_columns(table: pl.DataFrame, matched: Mapping[str, list[str]]) -> list[pl.Series]:
    used = {name for field in SCHEMA for name in matched.get(field, [])}
    return [
        column.alias(f"{column.name}_in_file") if column.name in SCHEMA else column
        for column in table
        if column.name not in used
    ]


def name_accounts(posts: pl.DataFrame) -> pl.DataFrame:
    """Put an account's handle in place of its id, where any post gives both."""
    known = posts.filter(pl.col(AUTHOR_ID) != pl.col("author"))
    if known.is_empty():
        return posts
    handles = known.group_by(AUTHOR_ID).agg(pl.col("author").min())
    accounts = pl.col("author", "retweet_of_author", "reply_to_author")
    posts = posts.with_columns(accounts.replace(handles[AUTHOR_ID], handles["author"]))
    # Mastodon's mentions, too, can name a server by its web address.
    handles = handles.filter(pl.col(AUTHOR_ID).str.contains("@", literal=True))
    if handles.is_empty():
        return posts
    mention = pl.element().replace(handles[AUTHOR_ID], handles["author"])
    return posts.with_columns(pl.col("mentions").list.eval(mention))
