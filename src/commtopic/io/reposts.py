"""Give reposts the text of their originals."""

import polars as pl

from commtopic.io.ids import is_long
from commtopic.io.repeats import is_repeat
from commtopic.io.schema import FILE, HAS_SITE_ID, IS_CUT, IS_REPOST

CONTENT = ["text", "mentions", "hashtags"]


def with_original_texts(posts: pl.DataFrame) -> pl.DataFrame:
    """Fill in a text that is cut or missing, where just one post can be the original."""
    link = ["retweet_of_id", "retweet_of_author", FILE, HAS_SITE_ID]
    wanted = posts.select(*link, IS_CUT).filter(IS_CUT).select(link).unique()
    if wanted.is_empty():
        return posts
    is_wanted = pl.col("id").is_in(wanted["retweet_of_id"].implode())
    originals = posts.filter(is_wanted, ~pl.col(IS_REPOST), pl.col("text") != "")
    originals = originals.filter(~is_repeat(originals))
    ids, in_same_file = pl.col("retweet_of_id"), pl.col(FILE) == pl.col(f"{FILE}_right")
    is_by_writer = pl.col("retweet_of_author") == pl.col("author")
    is_site_id = pl.col(HAS_SITE_ID) & pl.col(f"{HAS_SITE_ID}_right")
    # A row number means something in its own file, unless two exports were pasted together.
    is_original = is_long(ids) | ((in_same_file | is_site_id) & is_by_writer.fill_null(True))
    matches = (
        wanted.join(
            originals.select("id", "author", FILE, HAS_SITE_ID, *CONTENT),
            left_on="retweet_of_id",
            right_on="id",
        )
        .filter(is_original)
        .filter(pl.struct(link).is_unique())
    )
    if matches.is_empty():
        return posts
    found = posts.select(*link, IS_CUT).join(
        matches.select(*link, *CONTENT, pl.lit(True).alias(IS_CUT)),
        on=[*link, IS_CUT],
        how="left",
        nulls_equal=True,
        maintain_order="left",
    )
    return with_content(posts, found)


def with_content(posts: pl.DataFrame, content: pl.DataFrame) -> pl.DataFrame:
    """The posts with the text, mentions and hashtags of each row of `content` that has any."""
    return posts.with_columns(pl.coalesce(content[name], name) for name in CONTENT)
