"""What cleaning says of posts, for steps that need too little of it to clean every text."""

import polars as pl

from commtopic.arrays import Ints
from commtopic.execution.memory import gathered
from commtopic.text.cleaning import clean_posts
from commtopic.text.corpus import Corpus

IS_RETWEET = (
    pl.col("retweet_of_author").is_not_null() | pl.col("retweet_of_id").is_not_null()
).alias("retweet")
WRITER = pl.when(IS_RETWEET).then("retweet_of_author").otherwise("author").alias("writer")
"""The author of the words; for a retweet, that of the original."""


def cleaned_rows(corpus: Corpus, rows: Ints) -> pl.DataFrame:
    """`corpus.cleaned[rows]`. If the corpus has not been cleaned yet, only these rows are."""
    if "cleaned" in vars(corpus):
        return gathered(corpus.cleaned, rows)
    return clean_posts(gathered(corpus.posts, rows))
