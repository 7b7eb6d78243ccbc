"""The counts that describe a table of posts."""

from typing import Any

import polars as pl

from commtopic.io.schema import IS_REPLY, IS_REPOST


def summarise(posts: pl.DataFrame) -> dict[str, Any]:
    """Counts, dates and the size of the retweet graph, from posts that still have their notes."""
    ends = pl.col("author"), pl.col("retweet_of_author")
    links = (
        posts.filter(ends[0] != ends[1])
        .select(first=pl.min_horizontal(ends), second=pl.max_horizontal(ends))
        .unique()
    )
    times = pl.col("created_at")
    counts = posts.select(
        posts=pl.len(),
        reposts=pl.col(IS_REPOST).sum(),
        replies=pl.col(IS_REPLY).sum(),
        authors=pl.col("author").drop_nulls().n_unique(),
        without_text=(pl.col("text").fill_null("").str.strip_chars() == "").sum(),
        first=times.min().dt.to_string("%FT%TZ"),
        last=times.max().dt.to_string("%FT%TZ"),
    )
    accounts = pl.concat([links["first"], links["second"]]).n_unique()
    return {**counts.row(0, named=True), "graph_accounts": accounts, "graph_links": len(links)}
