"""Tell when two rows are the same post. An `id` may be a row number or an account."""

import polars as pl

from commtopic.io.ids import HOURS_OF_DOUBT, is_long, time_in_id
from commtopic.io.markup import plain_text
from commtopic.io.schema import HAS_SITE_ID

# The address of a post on Bluesky, X, or Mastodon and its relatives. Accounts have addresses too.
_POST_URI = r"^at://[^/]+/[^/]+/.|^tag:|^https?://.*/(status|statuses|notes|notice|objects)/."
_RETWEET_PREFIX = r"^\s*RT @[\w.@-]+:"
_CUT_END = r"(…|\.\.\.)(\s*https?://\S*)?\s*$"
_SECONDS_BETWEEN_ZONES = 900


def post_keys(posts: pl.DataFrame) -> pl.Series:
    """For each row of the standard table, a string that the same post has in a later export.

    A key depends on its own row alone. It is null where a row holds too little to tell it from
    another post with the same words: it takes an id, a time of day, or a date and an author.
    """
    ids, time = pl.col("id"), pl.col("created_at")
    # To the second, in any time zone, as an account's id also holds a time.
    seconds = time.dt.epoch("s") - time_in_id(ids).dt.epoch("s")
    is_tweet = ((seconds + 1) % _SECONDS_BETWEEN_ZONES <= 2) & (
        seconds.abs() < HOURS_OF_DOUBT * 3600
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


def is_repeat(posts: pl.DataFrame) -> pl.Series:
    """Whether each row is a further copy of a post. The first with an uncut text is none.

    Rows with one id are one post if the site gave that id, or else if nothing tells them apart.
    """
    ids = pl.col("id")
    fields = ("id", "author", "text", "created_at", "retweet_of_id", HAS_SITE_ID)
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
    is_site_id = (pl.col(HAS_SITE_ID) & is_long(ids)) | ids.str.contains(_POST_URI)
    shared = shared.with_columns(
        is_site_id=is_site_id.any().over("id"), is_cut=text.str.contains(_CUT_END) | (text == "")
    )
    shared = shared.with_columns(_words(shared)).sort("id", "words", "created_at", "author")

    # A cut text sorts just before the whole.
    words, after_cut = pl.col("words"), pl.col("is_cut").shift()
    has_same_words = (words == words.shift()) | (after_cut & words.str.starts_with(words.shift()))
    # A long id outlasts a change of handle.
    has_other_author = _differs("author") & ~is_long(ids)
    is_other = (
        ~has_same_words | has_other_author | _differs("created_at") | _differs("retweet_of_id")
    )
    is_new = ids.ne_missing(ids.shift()) | (is_other & ~pl.col("is_site_id"))
    best_first = shared.with_columns(post=is_new.cum_sum()).sort("is_cut", "row")
    return best_first.filter(~pl.col("post").is_first_distinct())["row"]


def _words(posts: pl.DataFrame) -> pl.Series:
    """The texts that have to be compared, without what tools do to them."""
    texts = posts["text"].set(posts["is_site_id"], None).fill_null("")
    texts = plain_text(texts, "entities").str.replace(_RETWEET_PREFIX, "").str.replace(_CUT_END, "")
    return texts.str.replace_all(r"\s+", "").alias("words")


def _differs(name: str) -> pl.Expr:
    """Whether a row and the one before it both have this field, and differ in it."""
    return (pl.col(name) != pl.col(name).shift()).fill_null(False)
