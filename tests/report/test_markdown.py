import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from commtopic.report.markdown import markdown_table

PIECES = ["|", "\\", "`", "**", "_", "<b>", "![a](b)", "&amp;", "~~", "http://a.b", "#x", "$A", "é"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join))
def test_a_cell_renders_as_the_text_that_it_holds(text):
    table = markdown_table(pd.DataFrame({"a": [text], "b": ["two\nlines"]}))
    cells = [token.children for token in MarkdownIt("js-default").parse(table) if token.children]
    rendered = [[(part.type, part.content) for part in cell] for cell in cells[2:]]
    assert rendered == [[("text", text)], [("text", "two lines")]]
