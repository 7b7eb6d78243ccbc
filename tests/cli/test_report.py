import pytest
from typer.testing import CliRunner

from commtopic import CommtopicError
from commtopic.cli import app
from commtopic.datasets import make_tweets


@pytest.fixture
def run(tmp_path):
    make_tweets(300, n_topics=3).to_parquet(tmp_path / "tweets.parquet")

    def run(command, *options):
        files = [str(tmp_path / "tweets.parquet"), "--out", str(tmp_path / "out")]
        CliRunner().invoke(app, [command, *files, "--topics=3", *options], catch_exceptions=False)
        return tmp_path / "out"

    return run


def test_fit_writes_a_report_and_a_brief_with_the_title_and_time_zone(run):
    out = run("fit", "--model=lda", "--where=lang=en", "--time-zone=Asia/Tokyo")
    page = (out / "report.html").read_text("utf-8")
    assert "<title>Topics in tweets.parquet, lang=en</title>" in page
    run("fit", "--model=lda", "--title=This week", "--time-zone=Asia/Tokyo")
    brief = (out / "brief.md").read_text("utf-8")
    assert brief.startswith("# This week\n\n300 posts")
    assert "(Asia/Tokyo)" in brief


def test_by_writes_the_groups_and_anonymous_hides_their_handles(run):
    out = run("fit", "--model=lda", "--by=community:2", "--anonymous")
    for name in ("report.html", "brief.md", "groups.csv", "groups.svg"):
        text = (out / name).read_text("utf-8")
        assert "community 1 (" in text
        assert "user_0" not in text.replace("\\", "")
    assert not (run("fit", "--model=lda", "--by=none") / "groups.csv").exists()
    with pytest.raises(CommtopicError, match="no column 'party'"):
        run("fit", "--by=party")


def test_fit_keeps_a_brief_that_was_edited(run):
    brief = run("fit", "--model=lda") / "brief.md"
    brief.write_text("My own opening.\n" + brief.read_text("utf-8"), "utf-8")
    with pytest.raises(CommtopicError, match=r"brief\.md has been edited"):
        run("fit", "--model=lda")
    assert brief.read_text("utf-8").startswith("My own opening.")


def test_an_unknown_time_zone_is_refused_before_any_work(run, tmp_path):
    with pytest.raises(CommtopicError, match="'Paris' is unknown"):
        run("fit", "--time-zone=Paris")
    assert not (tmp_path / "out").exists()


def test_compare_writes_a_report_without_labels_or_a_rival(run):
    page = (run("compare", "--model=lda:author") / "report.html").read_text("utf-8")
    assert '"title":"Coherence"' in page
    assert '"rivalry":null' in page
