"""Clean posts' text: remove links, handles and emoji, and derive the key that copies share."""

import polars as pl

from commtopic.arrays import slices
from commtopic.execution.executor import LOCAL, Executor
from commtopic.execution.memory import spilled
from commtopic.io.markup import ELLIPSIS, ENTITIES, URL, USERNAME

# Saved models hold hashes of the keys, so changing a pattern breaks their look-up of known texts.
# Removal is broader than extraction in `io.markup`: it takes any domain as a handle, and bare
# links. A link ends at the first non-ASCII character, as some scripts put no space after it.
HANDLE = rf"@{USERNAME}(?:[.-][A-Za-z0-9]+)*\.[a-z]{{2,}}\b|@{USERNAME}"
_TLD = "com|org|net|edu|gov|info|app|dev|news|social|jp|[a-ik-z][a-z]"  # Not node.js/react.
LINK = rf"(?i:https?://|\bwww\.)[!-~]*|\b(?:[A-Za-z0-9-]+\.)+(?:{_TLD})/[!-~]*"
_ATTRIBUTION = rf"(?:\b(?:RT|MT|HT|[hH]/[tT]|[vV]ia|cc)\b:?\s*)?(?:{HANDLE})+(?:['’]s\b)?:?"
_CUT_END = rf"{ELLIPSIS}\s*(?:{URL}\s*)*$"
_CUT_LINK = rf"\s(?:h|ht|htt|https?:?/?)\s?{ELLIPSIS}\s*$"
# A half word at the end. "…" before a link is not one, as Twitter cuts between words there.
_CUT_WORD = rf"\s\S{{1,25}}(?:…|\.\.\.(?:\s*{URL})+)\s*$"
_EMOJI = r"[\p{So}\p{Sk}\p{Co}\p{Cc}\p{Extended_Pictographic}\u200b\ufe0e\ufe0f\u20e3]"
# Joiners belong inside Indic and Persian words; elsewhere they are what is left of an emoji.
_INVISIBLES = r"[\p{Cf}--[\u200c\u200d]]|(?:^|\s)[\u200c\u200d\p{M}]+"
# Punctuation tells posts apart only in a number, or in "C++".
_KEY_PARTS = r"[\p{L}\p{M}]+|[-+.,]?\p{N}+|\+\+"
# From this length on, a final ellipsis is taken for truncation, and not for the author's own.
_MIN_TRUNCATED_LENGTH = 100
_BATCH = 20_000


def clean_posts(posts: pl.DataFrame, executor: Executor = LOCAL) -> pl.DataFrame:
    """Clean each post's text. Rows are independent, so batches can run on any executor.

    Columns:
        clean: the text without links, handles, emoji, "RT" and "via"; empty if no word is left.
        key: its lower-case letters and numbers, which a post's copies share.
        cut: whether it ends in an ellipsis, and so may be the start of a longer post.
        retweet: whether it is a retweet.
        writer: the author of the words; for a retweet, that of the original.
    """
    needed = posts[["text", "author", "retweet_of_author", "retweet_of_id"]]
    batches = (needed[part] for part in slices(len(posts), _BATCH))
    return pl.concat(spilled(executor.map(_clean_batch, batches)))


def _clean_batch(posts: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("text")
    is_long = text.str.len_chars() >= _MIN_TRUNCATED_LENGTH
    is_retweet = pl.col("retweet_of_author").is_not_null() | pl.col("retweet_of_id").is_not_null()
    posts = (
        posts.with_columns(
            text.fill_null("")
            .str.replace_all("&amp;", "&", literal=True)
            .str.replace_many(ENTITIES | {"&nbsp;": " "})
        )
        .with_columns(
            cut=text.str.contains(_CUT_END),
            whole_words=pl.when(is_long & text.str.contains(_CUT_WORD)).then(
                text.str.replace(_CUT_WORD, "")
            ),
        )
        .with_columns(readable=_strip_markup(text))
    )
    # The key keeps a final half word, so as to be the longest possible prefix of the original's.
    posts = posts.select(
        "cut",
        clean=_strip_markup(pl.col("whole_words")).fill_null(pl.col("readable")),
        key=pl.col("readable").str.to_lowercase().str.extract_all(_KEY_PARTS).list.join(""),
        retweet=is_retweet,
        writer=pl.when(is_retweet).then("retweet_of_author").otherwise("author"),
    )
    has_words = pl.col("clean").str.contains(r"\p{L}")
    return posts.with_columns(pl.when(has_words).then(pl.col("clean", "key")).otherwise(pl.lit("")))


def _strip_markup(text: pl.Expr) -> pl.Expr:
    return (
        text.str.replace(_CUT_LINK, "")
        .str.replace_all(f"{LINK}|{_ATTRIBUTION}|^RT\\b:?|{_EMOJI}|…", " ")
        .str.replace_all(_INVISIBLES, " ")
        .str.normalize("NFKC")
        .str.replace_all(r"\s+", " ")
        .str.strip_chars(" .:,;-|")
    )
