import numpy as np
import polars as pl
import pytest

from commtopic.text import cleaning
from commtopic.text.corpus import Corpus

LONG = (
    "The committee published its long report on river pollution this morning and it names "
    "eleven factories upstream of the reservoir as the main cause"
)


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("RT @user_1: Rain &amp; wind https://t.co/abc", "Rain & wind"),
        ("RT @user_1: RT @user_2: Rain 🌧️ today via @user_3", "Rain today"),
        ("@user.bsky.social look example.com/a/b?c=1 here", "look here"),
        ("@user@mastodon.example 𝐛𝐨𝐥𝐝 news", "bold news"),
        ("El niño y la élection #MeToo $AAPL", "El niño y la élection #MeToo $AAPL"),
        ("地震https://t.co/abcです", "地震 です"),
        ("RT @user_1: Read it here htt…", "Read it here"),
        ("node.js/react and/or not", "node.js/react and/or not"),
        (LONG + "...", LONG),
        ("I wonder…", "I wonder"),
        (LONG[:108] + "…", LONG[:101]),
        *((text, "") for text in ["", None, "https://t.co/a", "@user_1", "😀👍🏽", "👩‍🔬 1️⃣", "?!"]),
    ],
)
def test_cleaning_keeps_the_words_and_nothing_else(text, clean):
    assert Corpus([text]).cleaned["clean"].to_list() == [clean]


def test_the_quick_word_boundary_removes_the_same_markup():
    pieces = "é|日|\u0301|\ufe0f|…|😀| |-|.|:|/|’s|RT|via|cc|h/t|www.|WWW.|t.co/|.com|@ab|a|1"
    drawn = np.random.default_rng(0).choice(pieces.split("|"), (30_000, 6))
    texts = pl.DataFrame({"text": ["".join(row) for row in drawn]})
    quick = texts.select(cleaning._without_markup(pl.col("text"))).to_series()
    assert quick.to_list() == texts["text"].str.replace_all(cleaning._MARKUP, " ").to_list()
