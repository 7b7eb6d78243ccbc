"""The tokens of representatives, each with the part that it can play in a key phrase."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import cache

import polars as pl
import stopwordsiso

from commtopic.io.markup import USERNAME
from commtopic.text.stop_words import stop_words
from commtopic.text.words import NON_WORD, SHORT_NAME, UNSPACED, WORD, add_spaces
from commtopic.topics.ctfidf import stem


class Role(IntEnum):
    BREAK = 0
    """Punctuation, a handle or the end of a text: in no phrase."""
    STOP = 1
    """Only inside a phrase, as in "cost of living"."""
    OPENER = 2
    """Also at its start, as in "not working"."""
    CLOSER = 3
    """Also at its end, as in "top up" and "Section 230"."""
    CONTENT = 4


MAX_WORD_LENGTH = 30
# A handle is a word too, as "nasa" is, if this many accounts write it without the @.
MIN_WRITERS_OF_A_NAME = 3
# A language's stop words apply to a group if this share of its texts are in that language.
MIN_LANGUAGE_SHARE = 0.1

_OPENERS = "no not on new good great bad nice amazing awesome proud excited"
_CLOSERS = "up out off down you"
_MARKUP = "rt mt qt ht via amp http https htt www html"
# English stop words that names need, and words that are on no list but name nothing.
_CONTENT = "top call system first third amount name full empty front back side"
_FILLER = """
    dr lol omg wow yes yeah ok okay oh hey hi guys ur pls plz today tonight yesterday tomorrow
    wont didnt doesnt isnt thats youre gets getting know knew think want wants need needs come
    comes make makes making way thing things lot able actually basically literally
"""
_PROFANITY = r"fuck|^(?:bull)?shit(?:s|ty)?$|^(?:bitch(?:es)?|(?:cunt|faggot|nigg(?:a|er))[sz]?)$"
_ADDRESS = r"\S*\w\.(?:com|org|net|gov|edu|co|ly|io|me)(?-u:\b)\S*|\S*://\S*|\S*\w[?&]\w+=\S*"
_SPEAKER = r"(?-u:\b)[A-Z]{2}:"  # Initials, as in reports of a talk.
_TOKEN = rf"(?:[A-Z]\.){{2,}}|\d+(?:[.,:]\d+)+\w*|{WORD}|\S"
# `UNSPACED` again, as `re` does not know scripts by name.
_SCRIPTS = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff]"
_ADDED_SPACE = re.compile(f"(?<={_SCRIPTS}) (?={_SCRIPTS})")


def tokenise(texts: pl.DataFrame) -> pl.DataFrame:
    """A row for each token of some representatives, in order. Each text ends in a break.

    Columns:
        text, group, writer: numbers that tell these apart.
        written, key, stem: the token as it is, in lower case, and without its ending.
        role, is_tag, is_handle.
    """
    prose = texts["clean"].str.replace_all("’", "'").str.replace_all(f"{_ADDRESS}|{_SPEAKER}", ".")
    unspaced = prose.str.contains(UNSPACED).arg_true()
    prose = prose.scatter(unspaced, [add_spaces(text) for text in prose.gather(unspaced)])
    writer = pl.coalesce(pl.col("Author").cast(pl.String), "clean").hash()
    tokens = (
        texts.select("group", writer=writer, written=(prose + " .").str.extract_all(_TOKEN))
        .with_row_index("text")
        .explode("written")
    )
    tokens = tokens.join(_forms(tokens["written"].unique()), on="written", maintain_order="left")
    tokens = _with_names(_with_other_stop_words(tokens)).drop("is_upper", "is_capital")
    is_handle = pl.col("key").is_in(_handles(texts, tokens).implode())
    role = pl.when(is_handle).then(Role.BREAK).otherwise("role")
    return tokens.with_columns(role=role, is_handle=is_handle)


def written_together(words: Iterable[str]) -> str:
    """Tokens as a phrase: no `#` among other words, and no spaces in scripts that have none."""
    phrase = " ".join(words)
    if " " in phrase:
        phrase = _ADDED_SPACE.sub("", phrase.replace("#", ""))
    return re.sub("'[sS]$", "", phrase)


def _forms(spellings: pl.Series) -> pl.DataFrame:
    """The `key` and the `stem` of each `written` form, its `role` in English, and its case."""
    written, key = pl.col("written"), pl.col("key")
    is_tag = written.str.contains(r"^[#$]\d*\p{L}") & ~written.str.contains(r"^\$\d")
    is_word = key.str.contains(r"[\p{L}\p{N}]") & (key.str.len_chars() <= MAX_WORD_LENGTH)
    stopped = stop_words("en").union(_FILLER.split()).difference(_CONTENT.split())
    role = (
        pl.when(~is_word | key.is_in(_MARKUP.split()) | key.str.contains(_PROFANITY))
        .then(Role.BREAK)
        .when(is_tag | written.str.contains(SHORT_NAME))
        .then(Role.CONTENT)
        .when(key.is_in(_OPENERS.split()))
        .then(Role.OPENER)
        .when(key.is_in(_CLOSERS.split()) | key.str.contains(r"^\d+$"))
        .then(Role.CLOSER)
        .when(key.is_in(list(stopped)) | key.str.contains(NON_WORD))
        .then(Role.STOP)
        .otherwise(Role.CONTENT)
    )
    keys = spellings.str.to_lowercase().str.strip_prefix("#").str.strip_suffix("'s")
    stems = pl.Series([stem(word) for word in keys.to_list()], dtype=pl.String)
    forms = pl.DataFrame({"written": spellings, "key": keys, "stem": stems})
    return forms.with_columns(
        role=role,
        is_tag=is_tag,
        is_upper=written.str.contains(r"^\p{Lu}{2,}$"),
        is_capital=written.str.contains(r"^(?:\p{Lu}{2,3}|\p{Lu}\p{Ll}{4,})$"),
    )


@cache
def _stop_lists() -> pl.DataFrame:
    """A row for each stop word of each `language`."""
    codes = sorted(stopwordsiso.langs())
    lists = pl.DataFrame({"language": codes, "key": [list(stop_words(code)) for code in codes]})
    return lists.explode("key")


def _with_other_stop_words(tokens: pl.DataFrame) -> pl.DataFrame:
    """Stop the words of each group's languages. A text is in the one whose list has most of it."""
    is_plain = (pl.col("role") == Role.CONTENT) & ~pl.col("is_tag")
    listed = tokens.filter(is_plain)["group", "text", "key"].unique().join(_stop_lists(), on="key")
    languages = (
        listed.group_by("group", "text", "language")
        .len()
        .filter(pl.col("len") > 1)
        .sort("len", pl.col("len").sum().over("language"), "language", descending=True)
        .unique("text", keep="first")
        .group_by("group", "language")
        .len()
        .join(tokens.group_by("group").agg(size=pl.col("text").n_unique()), on="group")
        .filter(pl.col("len") >= MIN_LANGUAGE_SHARE * pl.col("size"), pl.col("language") != "en")
    )
    stopped = listed.join(languages, on=["group", "language"])
    return _with_role(tokens, stopped, Role.STOP, where=is_plain)


def _with_names(tokens: pl.DataFrame) -> pl.DataFrame:
    """A stop word that a group capitalises in mid-sentence is part of a name, as in "US Open"."""
    is_upper, is_stop = pl.col("is_upper"), pl.col("role") == Role.STOP
    is_shouted = is_upper.shift(1) | is_upper.shift(-1)
    is_telling = (pl.col("role").shift(1) != Role.BREAK) | is_upper
    uses = tokens.select("group", "key", is_name=pl.col("is_capital") & ~is_shouted).filter(
        tokens.select(is_stop & is_telling).to_series()
    )
    names = uses.group_by("group", "key").agg(pl.col("is_name").mean() > 0.5).filter("is_name")
    return _with_role(tokens, names, Role.CONTENT, where=is_stop)


def _with_role(
    tokens: pl.DataFrame, words: pl.DataFrame, role: Role, where: pl.Expr
) -> pl.DataFrame:
    """Give a role to some `words`, each a `key` in a `group`."""
    word = pl.struct("group", "key").hash()
    is_chosen = where & word.is_in(words.select(word).to_series().implode())
    return tokens.with_columns(role=pl.when(is_chosen).then(role).otherwise("role"))


def _handles(texts: pl.DataFrame, tokens: pl.DataFrame) -> pl.Series:
    """The accounts that write or are mentioned, as their handles also occur without the @."""
    mentioned = texts["Text"].str.extract_all(f"@{USERNAME}").explode().str.slice(1)
    handles = pl.concat([mentioned, texts["Author"].cast(pl.String)]).str.to_lowercase()
    uses = tokens.filter(pl.col("key").is_in(handles.implode()), role=Role.CONTENT)
    is_private = (pl.col("writer") < MIN_WRITERS_OF_A_NAME) | pl.col("key").str.contains("_")
    return uses.group_by("key").agg(pl.col("writer").n_unique()).filter(is_private)["key"]
