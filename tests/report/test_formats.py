import re

import pandas as pd
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from commtopic.report.formats import markdown_table, write_csv

PIECES = ["|", "\\", "`", "**", "_", "<b>", "![a](b)", "&amp;", "~~", "http://a.b", "#x", "$A", "é"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join))
def test_a_cell_renders_as_the_text_that_it_holds(text):
    table = markdown_table(pd.DataFrame({"a": [text], "b": ["two\nlines"]}))
    cells = [token.children for token in MarkdownIt("js-default").parse(table) if token.children]
    rendered = [[(part.type, part.content) for part in cell] for cell in cells[2:]]
    assert rendered == [[("text", text)], [("text", "two lines")]]


def test_a_post_stays_text_in_a_spreadsheet(tmp_path):
    texts = ["=1+1", " @SUM(A1)", "-2", "a;=1", "\x1b[2J", "a = b"]
    write_csv(pl.DataFrame({"=name": texts, "n": [-1] * 6, "tags": [["+1"]] * 6}), tmp_path / "t")
    table = pd.read_csv(tmp_path / "t")
    assert table["'=name"].tolist() == ["'=1+1", " '@SUM(A1)", "'-2", "a;'=1", "\ufffd[2J", "a = b"]
    assert (table["n"][0], table["tags"][0]) == (-1, "'+1")


@given(st.lists(st.text(" \t\n\u00a0;=+-@＝a\x1b\x85'", max_size=5), min_size=1, max_size=20))
def test_no_cell_or_part_of_one_starts_like_a_formula(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    write_csv(pl.DataFrame({"text": texts, "n": 0}), path)
    printable = [re.sub("[\x1b\x85]", "\ufffd", text) for text in texts]
    expected = [re.sub(r"(^\s*|[;\t]\s*)([-=+@＝])", r"\1'\2", text) for text in printable]
    assert pl.read_csv(path, infer_schema=False)["text"].to_list() == expected
