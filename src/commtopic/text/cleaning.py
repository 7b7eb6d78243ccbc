"""From a post as it was written to the words that carry its subject."""

import polars as pl

from commtopic.arrays import slices
from commtopic.execution.executor import LOCAL, Executor
from commtopic.execution.memory import spilled

_ESCAPES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'", "&nbsp;": " "}
# Handles and links are ASCII, which matters in scripts that put no space after them.
_HANDLE = r"@[A-Za-z0-9_]+(?:[.-][A-Za-z0-9]+)*\.[a-z]{2,}\b|@[A-Za-z0-9_]+"
_ENDING = "com|org|net|edu|gov|info|app|dev|news|social|jp|[a-ik-z][a-z]"  # Not node.js/react.
_LINK = rf"(?i:https?://|\bwww\.)[!-~]*|\b(?:[A-Za-z0-9-]+\.)+(?:{_ENDING})/[!-~]*"
_CREDIT = rf"(?:\b(?:RT|MT|HT|[hH]/[tT]|[vV]ia|cc)\b:?\s*)?(?:{_HANDLE})+(?:['’]s\b)?:?"
_ELLIPSIS = r"(?:…|\.\.\.)"
_CUT_END = rf"{_ELLIPSIS}\s*(?:https?://\S*\s*)*$"
_CUT_LINK = rf"\s(?:h|ht|htt|https?:?/?)\s?{_ELLIPSIS}\s*$"
# Before a link, "…" is Twitter's own cut, which falls between words.
_CUT_WORD = r"\s\S{1,25}(?:…|\.\.\.(?:\s*https?://\S*)+)\s*$"
_PICTURES = r"[\p{So}\p{Sk}\p{Co}\p{Cc}\p{Extended_Pictographic}\u200b\ufe0e\ufe0f\u20e3]"
# Joiners belong inside Indic and Persian words; elsewhere they are what is left of an emoji.
_INVISIBLES = r"[\p{Cf}--[\u200c\u200d]]|(?:^|\s)[\u200c\u200d\p{M}]+"
# Punctuation tells posts apart only in a number, or in "C++".
_MEANINGFUL = r"[\p{L}\p{M}]+|[-+.,]?\p{N}+|\+\+"
# A shorter post that ends in an ellipsis trails off; a longer one met a length limit.
_SHORTEST_CUT_POST = 100
_BATCH = 20_000


def clean_posts(posts: pl.DataFrame, executor: Executor = LOCAL) -> pl.DataFrame:
    """What each post says, and who said it. A row never depends on the other rows.

    Columns:
        clean: the text without links, handles, emoji and credits; empty if no word is left.
        key: its lower-case letters and numbers, which a post's copies share.
        cut: whether it ends in an ellipsis, and so may be the start of a longer post.
        retweet: whether it is one.
        writer: the author of the words; for a retweet, that of the original.
    """
    needed = posts[["text", "author", "retweet_of_author", "retweet_of_id"]]
    batches = (needed[part] for part in slices(len(posts), _BATCH))
    return pl.concat(spilled(executor.map(_clean_batch, batches)))


def _clean_batch(posts: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("text")
    cut_by_a_limit = text.str.len_chars() >= _SHORTEST_CUT_POST
    is_retweet = pl.col("retweet_of_author").is_not_null() | pl.col("retweet_of_id").is_not_null()
    posts = (
        posts.with_columns(
            text.fill_null("")
            .str.replace_all("&amp;", "&", literal=True)
            .str.replace_many(_ESCAPES)
        )
        .with_columns(
            cut=text.str.contains(_CUT_END),
            whole_words=pl.when(cut_by_a_limit & text.str.contains(_CUT_WORD)).then(
                text.str.replace(_CUT_WORD, "")
            ),
        )
        .with_columns(readable=_readable(text))
    )
    # The key keeps a half word, to be the longest possible start of its original's key.
    posts = posts.select(
        "cut",
        clean=_readable(pl.col("whole_words")).fill_null(pl.col("readable")),
        key=pl.col("readable").str.to_lowercase().str.extract_all(_MEANINGFUL).list.join(""),
        retweet=is_retweet,
        writer=pl.when(is_retweet).then("retweet_of_author").otherwise("author"),
    )
    has_words = pl.col("clean").str.contains(r"\p{L}")
    return posts.with_columns(pl.when(has_words).then(pl.col("clean", "key")).otherwise(pl.lit("")))


def _readable(text: pl.Expr) -> pl.Expr:
    return (
        text.str.replace(_CUT_LINK, "")
        .str.replace_all(f"{_LINK}|{_CREDIT}|^RT\\b:?|{_PICTURES}|…", " ")
        .str.replace_all(_INVISIBLES, " ")
        .str.normalize("NFKC")
        .str.replace_all(r"\s+", " ")
        .str.strip_chars(" .:,;-|")
    )
