"""Reconcile posts across files: repeats, edits, deletions, reposts and account names."""

from collections import Counter

import polars as pl

from commtopic.io.columns import if_has_server
from commtopic.io.dates import MAX_ID_TIME_GAP_HOURS, time_in_id
from commtopic.io.markup import ELLIPSIS, RETWEET_PREFIX, URL, plain_text
from commtopic.io.schema import ACCOUNTS, Note, has_site_id, is_long_id
from commtopic.progress import log

# The address of a post on Bluesky, X, or Mastodon and its relatives. Accounts have addresses too.
_POST_URI = r"^at://[^/]+/[^/]+/.|^tag:|^https?://.*/(status|statuses|notes|notice|objects)/."
_CUT_END = rf"{ELLIPSIS}(\s*{URL})?\s*$"
_SECONDS_BETWEEN_ZONES = 900  # Every UTC offset is a multiple of 15 minutes.
_CONTENT = ["text", "mentions", "hashtags"]


def reconcile(rows: pl.DataFrame, left_out: Counter[str]) -> pl.DataFrame:
    """Apply deletions and edits, and complete reposts. What one file says holds for all files."""
    rows = resolve_references(rows)
    rows = drop_rows(rows, is_deleted(rows), "deleted posts and reposts of them", left_out)
    rows = drop_rows(rows, _is_superseded(rows), "earlier versions of edited posts", left_out)
    rows = _with_original_texts(_with_latest_versions(rows))
    is_context = rows[Note.IS_CONTEXT].fill_null(False)
    rows = drop_rows(rows, is_context, "posts given only as context", left_out)
    if Note.NOTICE in rows:
        rows = drop_rows(rows, rows[Note.NOTICE].is_not_null(), "notices of a stream", left_out)
    return rows


def drop_repeats(posts: pl.DataFrame, left_out: Counter[str]) -> pl.DataFrame:
    """Keep one row for each post."""
    return drop_rows(posts, _is_repeat(posts), "repeats", left_out)


def drop_rows(
    posts: pl.DataFrame, is_left_out: pl.Series, reason: str, left_out: Counter[str]
) -> pl.DataFrame:
    """Drop some rows with a warning, and add them to the counts in `left_out`."""
    if not (count := int(is_left_out.sum())):
        return posts
    left_out[reason] += count
    log.warning("Left out %s %s", f"{count:,}", reason)
    return posts.filter(~is_left_out)


def resolve_references(posts: pl.DataFrame) -> pl.DataFrame:
    """Refer to accounts by handle and to Mastodon parents by `uri`, where the posts give them."""
    return _with_parent_uris(_with_handles(posts))


def _with_handles(posts: pl.DataFrame) -> pl.DataFrame:
    """Put an account's handle in place of its id, where any post gives both."""
    known = posts.filter(pl.col(Note.AUTHOR_ID) != pl.col("author"))
    if known.is_empty():
        return posts
    handles = known.group_by(Note.AUTHOR_ID).agg(pl.col("author").min())
    posts = posts.with_columns(ACCOUNTS.replace(handles[Note.AUTHOR_ID], handles["author"]))
    # Mastodon's mentions, too, can name a server by its web address.
    handles = handles.filter(pl.col(Note.AUTHOR_ID).str.contains("@", literal=True))
    if handles.is_empty():
        return posts
    mention = pl.element().replace(handles[Note.AUTHOR_ID], handles["author"])
    return posts.with_columns(pl.col("mentions").list.eval(mention))


def _with_parent_uris(posts: pl.DataFrame) -> pl.DataFrame:
    """Have each reply name its parent by `uri`, if the parent is among the posts."""
    if Note.LOCAL_ID not in posts:
        return posts
    statuses = posts.drop_nulls(Note.LOCAL_ID)
    parents = statuses.select(
        reply_to_id=Note.LOCAL_ID,
        uri=pl.coalesce("retweet_of_id", "id"),
        writer=pl.coalesce("retweet_of_author", "author"),
        parent_file=Note.FILE,
    ).unique()
    in_same_file = pl.col(Note.FILE) == pl.col("parent_file")
    # Two servers can give one short number to different posts.
    is_by_addressee = if_has_server(pl.col("reply_to_author")) == pl.col("writer")
    is_parent = is_long_id(pl.col("reply_to_id")) | is_by_addressee.fill_null(in_same_file)
    links = (
        statuses.select("id", "reply_to_id", "reply_to_author", Note.FILE)
        .join(parents, on="reply_to_id")
        .filter(is_parent)
        .filter(in_same_file | ~in_same_file.any().over("id"))
        .unique(["id", "uri"])
        .filter(pl.col("id").is_unique())
    )
    status_ids = posts.select(id=pl.when(pl.col(Note.LOCAL_ID).is_not_null()).then("id"))
    matched = status_ids.join(links, on="id", how="left", maintain_order="left")
    return posts.with_columns(
        reply_to_id=pl.coalesce(matched["uri"], "reply_to_id"),
        reply_to_author=pl.coalesce(matched["writer"], "reply_to_author"),
    )


def is_deleted(rows: pl.DataFrame) -> pl.Series:
    """Whether each row is a post that is gone, alone or with its account, or a repost of one."""
    if Note.NOTICE not in rows:
        return pl.repeat(False, len(rows), eager=True)
    rows = rows.with_columns(pl.col(Note.EVENT_TIME).cast(pl.Int64, strict=False))
    posts, accounts = _withdrawn(rows)
    is_gone = _is_among("id", posts) | _is_among(Note.AUTHOR_ID, accounts)

    handles = rows.select("author", id=Note.AUTHOR_ID).join(accounts, on="id", how="semi")["author"]
    original = pl.col("retweet_of_id")
    reposts_gone = original.is_in(posts["id"].implode())
    reposts_gone |= pl.col("retweet_of_author").is_in(handles.implode())
    if Note.RETWEET_OF_AUTHOR_ID in rows:
        reposts_gone |= pl.col(Note.RETWEET_OF_AUTHOR_ID).is_in(accounts["id"].implode())
    # On Bluesky, a post can be written again under the id of a deleted one.
    reposts_gone &= ~original.is_in(pl.col("id").filter(~is_gone).implode()).fill_null(False)
    return rows.select(((is_gone | reposts_gone) & has_site_id()).fill_null(False)).to_series()


def _withdrawn(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The `id` and `time` of the posts, and of the accounts, whose last notice withdraws them."""
    gone = (
        rows.select(Note.NOTICE, Note.IS_GONE, id=Note.NOTICE_ID, time=Note.EVENT_TIME)
        .drop_nulls(Note.NOTICE)
        .sort("time", maintain_order=True)
        .unique([Note.NOTICE, "id"], keep="last")
        .filter(Note.IS_GONE)
    )
    is_account = pl.col(Note.NOTICE).str.starts_with("account")
    posts, accounts = (gone.filter(kind)["id", "time"] for kind in (~is_account, is_account))
    # Deleting one version of a tweet deletes them all.
    edits = _versions(rows)
    others = posts.join(edits, on="id").drop("id").join(edits, on="first")
    return pl.concat([posts, others["id", "time"]]), accounts


def _is_among(column: str, gone: pl.DataFrame) -> pl.Expr:
    """Whether the column names one of these, in a record sent no later than the notice."""
    last = gone.group_by("id").agg(pl.col("time").max())
    time = pl.col(column).replace_strict(last["id"], last["time"], default=None)
    is_listed = pl.col(column).is_in(last["id"].implode()).fill_null(False)
    return is_listed & (pl.col(Note.EVENT_TIME) <= time).fill_null(True)


def _versions(posts: pl.DataFrame) -> pl.DataFrame:
    """The `id` of each known version of an edited tweet, and that of the `first`."""
    if Note.EDIT_IDS not in posts:
        return pl.DataFrame(schema={"id": pl.String, "first": pl.String})
    lists = posts.select(id=Note.EDIT_IDS).drop_nulls()
    return lists.with_columns(first=pl.col("id").list.first()).explode("id").unique("id")


def _is_superseded(posts: pl.DataFrame) -> pl.Series:
    """Whether the posts hold a later version of each row.

    On X each version has a new id, and lists the ids of the others. Mastodon and Bluesky keep the
    id, and give the time of the edit.
    """
    latest = _latest_ids(posts)
    superseded = pl.col("id").is_in(latest.filter(pl.col("id") != pl.col("latest"))["id"].implode())
    if Note.EDITED_AT in posts:
        time = pl.col(Note.EDITED_AT)
        last = time.max().over("id")
        superseded |= pl.col("id").is_not_null() & last.is_not_null() & time.ne_missing(last)
    return posts.select((superseded & has_site_id()).fill_null(False)).to_series()


def _with_latest_versions(posts: pl.DataFrame) -> pl.DataFrame:
    """Have replies and reposts refer to the latest version, and reposts show its text."""
    shown = pl.when(has_site_id()).then(pl.coalesce("retweet_of_id", "id")).alias("shown")
    if len(latest := _latest_ids(posts)):
        links = pl.col("retweet_of_id", "reply_to_id", "conversation_id")
        is_stale = pl.col("retweet_of_id").is_in(latest["id"].implode()).fill_null(False)
        posts = posts.with_columns(
            links.replace(latest["id"], latest["latest"]), pl.col(Note.IS_CUT) | is_stale
        )
    if Note.EDITED_AT in posts and posts[Note.EDITED_AT].count():
        # A boost carries its original, and may have been fetched before it or after it.
        edited = posts.drop_nulls(Note.EDITED_AT).sort(Note.EDITED_AT, maintain_order=True)
        content = edited.select(shown, *_CONTENT).unique("shown", keep="last")
        matched = posts.select(shown).join(content, on="shown", how="left", maintain_order="left")
        posts = _with_content(posts, matched)
    return posts


def _latest_ids(posts: pl.DataFrame) -> pl.DataFrame:
    """The `id` of each version of an edited tweet, and of the `latest` that is among the posts."""
    known = _versions(posts)
    if known.is_empty():
        return known.rename({"first": "latest"})
    is_post = ~pl.col(Note.IS_REPOST) & ~pl.col(Note.IS_CONTEXT).fill_null(False)
    present = known.filter(
        pl.col("id").is_in(posts.select(pl.col("id").filter(is_post))["id"].implode())
    )
    in_order = present.sort(pl.col("id").str.len_bytes(), "id")
    latest = in_order.unique("first", keep="last").rename({"id": "latest"})
    return known.join(latest, on="first").drop("first")


def _with_original_texts(posts: pl.DataFrame) -> pl.DataFrame:
    """Fill in a text that is cut or missing, where just one post can be the original."""
    link = ["retweet_of_id", "retweet_of_author", Note.FILE, Note.HAS_SITE_ID]
    wanted = posts.select(*link, Note.IS_CUT).filter(Note.IS_CUT).select(link).unique()
    if wanted.is_empty():
        return posts
    is_wanted = pl.col("id").is_in(wanted["retweet_of_id"].implode())
    originals = posts.filter(is_wanted, ~pl.col(Note.IS_REPOST), pl.col("text") != "")
    originals = originals.filter(~_is_repeat(originals))
    ids, in_same_file = pl.col("retweet_of_id"), pl.col(Note.FILE) == pl.col(f"{Note.FILE}_right")
    is_by_writer = pl.col("retweet_of_author") == pl.col("author")
    is_site_id = pl.col(Note.HAS_SITE_ID) & pl.col(f"{Note.HAS_SITE_ID}_right")
    # A row number means something in its own file, unless two exports were pasted together.
    is_original = is_long_id(ids) | ((in_same_file | is_site_id) & is_by_writer.fill_null(True))
    matches = (
        wanted.join(
            originals.select("id", "author", Note.FILE, Note.HAS_SITE_ID, *_CONTENT),
            left_on="retweet_of_id",
            right_on="id",
        )
        .filter(is_original)
        .filter(pl.struct(link).is_unique())
    )
    if matches.is_empty():
        return posts
    matched = posts.select(*link, Note.IS_CUT).join(
        matches.select(*link, *_CONTENT, pl.lit(True).alias(Note.IS_CUT)),
        on=[*link, Note.IS_CUT],
        how="left",
        nulls_equal=True,
        maintain_order="left",
    )
    return _with_content(posts, matched)


def _with_content(posts: pl.DataFrame, content: pl.DataFrame) -> pl.DataFrame:
    """Replace the posts' text, mentions and hashtags with those of `content`, where not null."""
    return posts.with_columns(pl.coalesce(content[name], name) for name in _CONTENT)


def post_keys(posts: pl.DataFrame) -> pl.Series:
    """For each row of the standard table, a string that the same post has in a later export.

    A key depends on its own row alone. It is null where a row holds too little to tell it from
    another post with the same words: it takes an id, a time of day, or a date and an author.
    """
    ids, time = pl.col("id"), pl.col("created_at")
    # An account's id holds a time too, so the two must agree to the second in some time zone.
    seconds = time.dt.epoch("s") - time_in_id(ids).dt.epoch("s")
    is_tweet = ((seconds + 1) % _SECONDS_BETWEEN_ZONES <= 2) & (
        seconds.abs() < MAX_ID_TIME_GAP_HOURS * 3600
    )
    is_dated = time.is_not_null() & (
        pl.col("author").is_not_null() | (time != time.dt.truncate("1d"))
    )
    fields = (ids, pl.col("author"), time.dt.epoch("s").cast(pl.String), pl.col("text"))
    return posts.select(
        key=pl.when(is_tweet | ids.str.contains(_POST_URI))
        .then(ids)
        .when(ids.is_not_null() | is_dated)
        .then(pl.concat_str([field.fill_null("") for field in fields], separator="\x1f"))
    ).to_series()


def _is_repeat(posts: pl.DataFrame) -> pl.Series:
    """Whether each row repeats another. Of a post's rows, the first with an uncut text is kept.

    Rows with one id are one post if the site gave that id, or else if nothing tells them apart.
    """
    ids = pl.col("id")
    fields = ("id", "author", "text", "created_at", "retweet_of_id", Note.HAS_SITE_ID)
    shared = (
        posts.select(fields).with_row_index("row").filter(ids.is_not_null(), ids.is_duplicated())
    )
    # Most repeats are exact, and are found without a sort.
    is_first = shared.select(pl.struct(fields).hash().is_first_distinct()).to_series()
    inexact = _inexact_copies(shared.filter(is_first).filter(ids.is_duplicated()))
    rows = pl.concat([shared["row"].filter(~is_first), inexact])
    return pl.repeat(False, len(posts), eager=True).scatter(rows, True)


def _inexact_copies(shared: pl.DataFrame) -> pl.Series:
    """The `row` of each further copy, among rows that share their ids."""
    ids, text = pl.col("id"), pl.col("text").fill_null("")
    is_site_id = (pl.col(Note.HAS_SITE_ID) & is_long_id(ids)) | ids.str.contains(_POST_URI)
    shared = shared.with_columns(
        is_site_id=is_site_id.any().over("id"), is_cut=text.str.contains(_CUT_END) | (text == "")
    )
    shared = shared.with_columns(_comparable_texts(shared))
    shared = shared.sort("id", "words", "created_at", "author")

    # A cut text sorts just before the whole.
    words, after_cut = pl.col("words"), pl.col("is_cut").shift()
    has_same_words = (words == words.shift()) | (after_cut & words.str.starts_with(words.shift()))
    # With a long id, another author is the same account under a new handle.
    has_other_author = _differs("author") & ~is_long_id(ids)
    is_other = (
        ~has_same_words | has_other_author | _differs("created_at") | _differs("retweet_of_id")
    )
    is_new = ids.ne_missing(ids.shift()) | (is_other & ~pl.col("is_site_id"))
    best_first = shared.with_columns(post=is_new.cum_sum()).sort("is_cut", "row")
    return best_first.filter(~pl.col("post").is_first_distinct())["row"]


def _comparable_texts(posts: pl.DataFrame) -> pl.Series:
    """The texts without entities, retweet prefix, cut ending or spaces, which vary by tool."""
    texts = posts["text"].set(posts["is_site_id"], None).fill_null("")
    texts = plain_text(texts, "entities").str.replace(RETWEET_PREFIX, "").str.replace(_CUT_END, "")
    return texts.str.replace_all(r"\s+", "").alias("words")


def _differs(name: str) -> pl.Expr:
    """Whether a row and the one before it both have this field, and differ in it."""
    return (pl.col(name) != pl.col(name).shift()).fill_null(False)
