"""Threads of an author's replies to themselves."""

import numpy as np
import polars as pl
from scipy import sparse

from commtopic.arrays import grouping
from commtopic.pooling.schemes import pool_posts
from commtopic.posts.corpus import Corpus
from commtopic.posts.schema import OWN_ID


def self_reply_threads(corpus: Corpus) -> sparse.csr_array:
    """Threads × texts: the threads of an author's replies to themselves."""
    posts = corpus.posts.select(OWN_ID, "author", "reply_to_id", "reply_to_author")
    if posts["reply_to_id"].is_null().all():
        return sparse.csr_array((0, len(corpus.texts)), dtype=np.float32)
    answered = pl.col("id").is_in(posts["reply_to_id"].drop_nulls().implode())
    parents = posts.filter(answered)
    replied_to = pl.col("reply_to_id").replace_strict(
        parents["id"], parents["author"], default=None
    )
    is_self_reply = replied_to.fill_null(pl.col("reply_to_author")) == pl.col("author")
    in_threads = (
        posts[corpus.texts.rows]
        .select(
            "id",
            text=pl.int_range(pl.len()),
            reply_to_id=pl.when(is_self_reply).then("reply_to_id"),
            conversation_id=pl.lit(None, pl.String),
        )
        .filter(pl.col("reply_to_id").is_not_null() | answered)
    )
    threads = pool_posts(in_threads, "conversation", seed=0)
    threads = threads[np.diff(threads.indptr) > 1]
    return threads @ grouping(in_threads["text"].to_numpy(), len(corpus.texts)).T
