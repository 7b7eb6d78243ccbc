"""The standard table of posts, from whatever the user passes."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from commtopic.errors import CommtopicError

Tweets: TypeAlias = str | PathLike[str] | pl.DataFrame | Iterable[Any]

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


def as_posts(tweets: Tweets) -> pl.DataFrame:
    """The standard columns and no others."""
    return as_table(tweets).select(SCHEMA.names())


def as_table(tweets: Tweets) -> pl.DataFrame:
    """The standard columns, followed by the table's others."""
    if isinstance(tweets, str | PathLike):
        path = Path(tweets)
        readers: Any = {".parquet": pl.read_parquet, ".jsonl": pl.read_ndjson}
        table = readers.get(path.suffix, lambda p: pl.read_csv(p, infer_schema=False))(path)
    elif isinstance(tweets, pl.DataFrame):
        table = tweets
    elif hasattr(tweets, "columns"):
        table = pl.DataFrame(tweets)
    else:
        texts = [text if isinstance(text, str) else None for text in tweets]
        table = pl.DataFrame({"text": texts}, schema={"text": pl.String})
    if "text" not in table.columns:
        raise CommtopicError(f"no text column among {', '.join(table.columns)}")
    if table.schema.get("created_at") == pl.String:
        table = table.with_columns(pl.col("created_at").str.to_datetime(time_zone="UTC"))
    text = pl.col("text").cast(pl.String).fill_null("").str.to_lowercase()
    from_text = {
        "retweet_of_author": text.str.extract(r"^rt @(\w+):"),
        "mentions": text.str.extract_all(r"\B@\w+").list.eval(pl.element().str.slice(1)),
        "hashtags": text.str.extract_all(r"\B#\w+").list.eval(pl.element().str.slice(1)),
    }
    standard = [
        (pl.col(name) if name in table.columns else from_text.get(name, pl.lit(None)))
        .cast(kind)
        .alias(name)
        for name, kind in SCHEMA.items()
    ]
    return table.with_columns(standard).select(*SCHEMA, pl.exclude(SCHEMA.names()))
