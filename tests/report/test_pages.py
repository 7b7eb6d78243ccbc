import re

import pytest
from markdown_it import MarkdownIt

from commtopic import CommtopicError, PooledLDA


def test_a_report_replaces_an_earlier_one_and_nothing_else(model, tmp_path):
    path = model.report(tmp_path / "report.html")
    assert "<title>Second</title>" in model.report(path, title="Second").read_text("utf-8")
    brief = model.brief(tmp_path / "brief.md")
    edited = brief.read_text("utf-8").replace("Main subjects", "My subjects")
    brief.write_text(edited, "utf-8")
    with pytest.raises(CommtopicError, match="has been edited"):
        model.brief(brief)
    assert brief.read_text("utf-8") == edited
    with pytest.raises(CommtopicError, match="is a folder"):
        model.report(tmp_path)


def test_the_brief_has_three_linked_quotes_for_each_subject(model, tmp_path):
    brief = model.brief(tmp_path / "brief.md").read_text("utf-8")
    subjects = brief.partition("## Main subjects")[2].partition("## What changed")[0]
    ids = model.get_representative_tweets(n=3).query("Topic < 10")["Id"].tolist()
    assert re.findall(r"\[link]\(https://x.com/i/status/(\d+)\)", subjects) == ids
    assert subjects.count("**Who drives it.**") == len(ids) / 3
    assert "**Rising:**" in brief


def test_markup_stays_text_in_the_brief(marked_up, tmp_path):
    brief = marked_up.model.brief(tmp_path / "brief.md").read_text("utf-8")
    parts = [part for block in MarkdownIt().parse(brief) for part in block.children or []]
    assert {part.type for part in parts} == {"text", "strong_open", "strong_close"}
    assert marked_up.text in [part.content for part in parts]
    assert "\x1b" not in brief


def test_the_notebook_summary_escapes_and_needs_a_fitted_model(marked_up):
    summary = marked_up.model._repr_html_()
    assert "16 topics (the 10 largest below) in 400 posts" in summary
    assert "&lt;/script&gt;" in summary
    assert not re.search("<(script|img|a)", summary)
    assert PooledLDA()._repr_html_() is None
