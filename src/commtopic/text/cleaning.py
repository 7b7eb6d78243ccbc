"""Clean posts' text: remove links, handles and emoji, and derive the key that copies share."""

from functools import cache, reduce

import polars as pl

from commtopic.arrays import slices
from commtopic.execution.executor import LOCAL, Executor
from commtopic.execution.memory import spilled
from commtopic.execution.threads import map_in_threads
from commtopic.io.markup import ELLIPSIS, ENTITIES, URL, USERNAME, is_ascii, normalised
from commtopic.text.writers import IS_RETWEET, WRITER

# Saved models hold hashes of the keys, so changing a pattern breaks their look-up of known texts.
# Removal is broader than extraction in `io.markup`: it takes any domain as a handle, and bare
# links. A link ends at the first non-ASCII character, as some scripts put no space after it.
HANDLE = rf"@{USERNAME}(?:[.-][A-Za-z0-9]+)*\.[a-z]{{2,}}\b|@{USERNAME}"
_TLD = "com|org|net|edu|gov|info|app|dev|news|social|jp|[a-ik-z][a-z]"  # Not node.js/react.
LINK = rf"(?i:https?://|\bwww\.)[!-~]*|\b(?:[A-Za-z0-9-]+\.)+(?:{_TLD})/[!-~]*"
_CREDIT = "RT|MT|HT|[hH]/[tT]|[vV]ia|cc"
_ATTRIBUTION = rf"(?:\b(?:{_CREDIT})\b:?\s*)?(?:{HANDLE})+(?:['’]s\b)?:?"
_CUT_END = rf"{ELLIPSIS}\s*(?:{URL}\s*)*$"
_CUT_LINK = rf"\s(?:h|ht|htt|https?:?/?)\s?{ELLIPSIS}\s*$"
# A half word at the end. "…" before a link is not one, as Twitter cuts between words there.
_CUT_WORD = rf"\s\S{{1,25}}(?:…|\.\.\.(?:\s*{URL})+)\s*$"
_EMOJI = r"[\p{So}\p{Sk}\p{Co}\p{Cc}\p{Extended_Pictographic}\u200b\ufe0e\ufe0f\u20e3]"
_MARKUP = rf"{LINK}|{_ATTRIBUTION}|^RT\b:?|{_EMOJI}|…"
# The places where a `\b` of the markup would be beside a letter that is not ASCII.
_OTHER_LETTER = r"[\w--\p{ASCII}]"
_AFTER_BOUNDARY = rf"(?i:www)\.|(?:[A-Za-z0-9-]+\.)+[a-z]+/|{_CREDIT}"
_BEFORE_BOUNDARY = r"\.[a-z]{2,}|['’]s|^RT"
_UNICODE_BOUNDARY = f"{_OTHER_LETTER}(?:{_AFTER_BOUNDARY})|(?:{_BEFORE_BOUNDARY}){_OTHER_LETTER}"
# Joiners belong inside Indic and Persian words; elsewhere they are what is left of an emoji.
_INVISIBLES = r"[\p{Cf}--[\u200c\u200d]]|(?:^|\s)[\u200c\u200d\p{M}]+"
# Punctuation tells posts apart only in a number, or in "C++".
_KEY_PARTS = r"[\p{L}\p{M}]+|[-+.,]?\p{N}+|\+\+"
# From this length on, a final ellipsis is taken for truncation, and not for the author's own.
_MIN_TRUNCATED_LENGTH = 100
# Whitespace other than a single space. To match every space would take three times as long.
_ODD_SPACES = r"\s{2,}|[^\S ]"
_BATCH = 10_000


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
    map_batches = executor.map if executor.is_remote else map_in_threads
    return pl.concat(spilled(map_batches(_clean_batch, batches)))


def _clean_batch(posts: pl.DataFrame) -> pl.DataFrame:
    cleaned = reduce(pl.DataFrame.with_columns, _steps(), posts)
    return cleaned[["cut", "clean", "key", "retweet", "writer"]]


@cache
def _steps() -> list[list[pl.Expr]]:
    """The columns that each step sets. To build them takes longer than to clean one post."""
    text, both = pl.col("text"), pl.col("text", "whole_words")
    unescaped = text.fill_null("").str.replace_all("&amp;", "&", literal=True)
    has_half_word = (text.str.len_chars() >= _MIN_TRUNCATED_LENGTH) & text.str.contains(_CUT_WORD)
    visible = _only(~is_ascii(both), both).str.replace_all(_INVISIBLES, " ")
    has_words = pl.col("clean").str.contains(r"\p{L}")
    return [
        [unescaped.str.replace_many(ENTITIES | {"&nbsp;": " "})],
        [
            text.str.contains(_CUT_END).alias("cut"),
            has_half_word.alias("has_half_word"),
            IS_RETWEET,
            WRITER,
        ],
        [_only(pl.col("has_half_word"), text).str.replace(_CUT_WORD, "").alias("whole_words")],
        [both.str.replace(_CUT_LINK, "")],
        [_without_markup(both)],
        [pl.when(is_ascii(both)).then(both).otherwise(visible)],
        [normalised(both)],
        [both.str.replace_all(_ODD_SPACES, " ").str.strip_chars(" .:,;-|")],
        [
            pl.when("has_half_word").then("whole_words").otherwise(text).alias("clean"),
            # It keeps a final half word, so as to be the longest possible prefix of the original's.
            text.str.to_lowercase().str.extract_all(_KEY_PARTS).list.join("").alias("key"),
        ],
        [pl.when(has_words).then(pl.col("clean", "key")).otherwise(pl.lit(""))],
    ]


def _without_markup(text: pl.Expr) -> pl.Expr:
    """A Unicode `\\b` is many times slower than ASCII's, so it is kept for where they differ."""
    differs = text.str.contains(_UNICODE_BOUNDARY)
    by_unicode = _only(differs, text).str.replace_all(_MARKUP, " ")
    by_ascii = text.str.replace_all(_MARKUP.replace(r"\b", r"(?-u:\b)"), " ")
    return pl.when(differs).then(by_unicode).otherwise(by_ascii)


def _only(is_wanted: pl.Expr, text: pl.Expr) -> pl.Expr:
    """The other texts become empty. As nulls, polars would still run a pattern over them."""
    return pl.when(is_wanted).then(text).otherwise(pl.lit(""))
