"""Whose words a post has, as expressions on the standard table."""

import polars as pl

IS_RETWEET = (
    pl.col("retweet_of_author").is_not_null() | pl.col("retweet_of_id").is_not_null()
).alias("retweet")
WRITER = pl.when(IS_RETWEET).then("retweet_of_author").otherwise("author").alias("writer")
"""The author of the words; for a retweet, that of the original."""
