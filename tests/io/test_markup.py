import polars as pl

from commtopic.io.markup import decode_r_escapes, plain_text


def test_the_escapes_of_r_become_characters():
    written = ["a<U+2026>", "<U+0001F602>", "<ed><U+00A0><U+00BD><ed><U+00B8><U+0082>", "<b>", None]
    assert decode_r_escapes(pl.Series(written)).to_list() == ["a…", "😂", "😂", "<b>", None]


def test_entities_are_unescaped_once():
    assert plain_text(pl.Series(["&amp;lt; &gt; R&D"]), "entities")[0] == "&lt; > R&D"
