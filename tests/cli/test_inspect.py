import json
from pathlib import Path

from typer.testing import CliRunner

from commtopic.cli import app

TWEETS = Path(__file__).parents[1] / "io/fixtures/twitter_v1.jsonl"


def inspect(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)])


def test_json_gives_the_counts_the_dates_and_the_graph():
    report = json.loads(inspect(TWEETS, "--json").stdout)
    assert [report[key] for key in ("posts", "reposts", "replies", "authors")] == [3, 1, 1, 3]
    assert (report["first"], report["last"]) == ("2021-03-04T10:00:00Z", "2021-03-04T10:10:00Z")
    assert (report["graph_accounts"], report["graph_links"]) == (2, 1)
    assert report["files"][0]["columns"]["author"] == ["user.screen_name"]


def test_the_reading_options_select_posts():
    authors = ["--where", "author=synth_a", "--where", "author=synth_c"]
    report = json.loads(inspect(TWEETS, *authors, "--since", "2021-03-04T10:01", "--json").stdout)
    assert [post["author"] for post in report["examples"]] == ["synth_c"]


def test_an_option_with_no_equals_sign_shows_an_example():
    assert "--column text=Body" in str(inspect(TWEETS, "--column", "Body").exception)


def test_a_post_cannot_style_the_terminal(tmp_path):
    (tmp_path / "posts.csv").write_text("Words,user\n\x1b[2J[bold]tea[/x] :smile:,synth_a\n")
    shown = inspect(tmp_path / "posts.csv", "--column", "text=Words").stdout
    assert "[bold]tea[/x] :smile:" in shown
    assert "\x1b[2J" not in shown
    assert "guessed from the columns" in shown


def test_like_files_have_one_summary_and_one_doubt(tmp_path, caplog):
    for day in range(13, 20):
        (tmp_path / f"{day}.csv").write_text(f"text,scraped_at\ntea {day},2024-05-{day}\n")
    shown = inspect(tmp_path).stdout
    assert shown.count(".csv") == shown.count("scraped_at") == 1
    assert "13.csv and 6 more like it" in shown
    assert caplog.text.count("scraped_at") == 1
    assert len(json.loads(inspect(tmp_path, "--json").stdout)["files"]) == 7
