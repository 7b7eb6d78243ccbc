import io
import sys

import pandas as pd
import pytest

from commtopic import CommunityTopic
from commtopic.cli import main
from commtopic.embedding.cache import cache_size


@pytest.fixture
def run(monkeypatch, capsys, tmp_path, synthetic_tweets):
    """Run the command in a folder that has tweets.parquet; give its exit, output and log."""
    monkeypatch.chdir(tmp_path)
    synthetic_tweets[:600].to_parquet("tweets.parquet")

    def command(line):
        monkeypatch.setattr(sys, "argv", ["commtopic", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return command


@pytest.mark.slow
def test_fit_writes_what_python_gives(run):
    code, out, log = run("fit tweets.parquet --out result --topics 4")
    model = CommunityTopic(nr_topics=4).fit("tweets.parquet")
    assert code == 0
    assert "4 topics" in out
    assert "all-MiniLM-L6-v2" in log
    assert pd.read_csv("result/posts.csv")["topic"].tolist() == model.topics_
    assert pd.read_parquet("result/posts.parquet")["label"].nunique() == 10
    assert pd.read_csv("result/topics.csv")["Name"].equals(model.get_topic_info()["Name"])
    assert pd.read_csv("result/representatives.csv")["Row"].equals(
        model.get_representative_tweets()["Row"]
    )


@pytest.mark.parametrize("model", [pytest.param("bert", marks=pytest.mark.slow), "lda"])
def test_transform_labels_posts_with_the_saved_model(run, model):
    run(f"fit tweets.parquet --out result --model {model}")
    assert run("transform result/model tweets.parquet --out again")[0] == 0
    assert pd.read_csv("again/posts.csv").equals(pd.read_csv("result/posts.csv"))
    assert "another folder" in run("transform result/model tweets.parquet --out result")[0]


@pytest.mark.slow
def test_the_demo_finds_its_subjects(run):
    code, out, _ = run("demo --posts 600")
    assert code == 0
    assert "football" in out


@pytest.mark.slow
def test_a_result_is_replaced_but_never_an_input_or_anothers_file(run, tmp_path):
    assert run("fit tweets.parquet --out result")[0] == 0
    (tmp_path / "result" / "notes.txt").write_text("mine")
    assert run("fit tweets.parquet --out result --topics 2")[0] == 0
    assert pd.read_csv("result/topics.csv")["Topic"].max() == 1
    assert (tmp_path / "result" / "notes.txt").read_text() == "mine"
    assert "is an input" in run("fit result/posts.parquet --out result")[0]

    (tmp_path / "result" / "topics.csv").write_text("with my notes")
    assert "has been edited" in run("fit tweets.parquet --out result")[0]

    (tmp_path / "topics.csv").write_text("mine")
    assert "not written by commtopic" in run("fit tweets.parquet --out .")[0]
    assert (tmp_path / "topics.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit missing.csv --out result", "missing.csv"),
        ("fit tweets.parquet --out tweets.parquet", "is a file"),
        ("fit tweets.parquet --out result --threshold high", "--threshold"),
        ("fit tweets.parquet --out result --pooling thread", "use one of"),
        ("transform . tweets.parquet --out result", "not a saved model"),
    ],
)
def test_a_problem_is_one_line_and_writes_nothing(run, line, message, tmp_path):
    assert message in run(line)[0]
    assert not (tmp_path / "result").exists()


@pytest.mark.slow
def test_a_post_stays_text_in_the_terminal(run, synthetic_tweets):
    posts = synthetic_tweets[:300].dropna(subset="conversation_id")
    posts.assign(text="[/bold]\x1b[2J " + posts["text"], topic="mine").to_parquet("odd.parquet")
    code, out, _ = run("fit odd.parquet --out result")
    assert code == 0
    assert "[/bold]" in out
    assert "\x1b" not in out
    assert set(pd.read_csv("result/posts.csv")["input_topic"]) == {"mine"}


@pytest.mark.parametrize("command", ["inspect", "fit --model lda --out result"])
@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_output_escapes_what_its_encoding_lacks(
    run, command, encoding, synthetic_tweets, monkeypatch
):
    posts = synthetic_tweets[:100].dropna(subset="conversation_id")
    posts.assign(text="😀 " + posts["text"]).to_parquet("emoji.parquet")
    redirected = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    monkeypatch.setattr(sys, "stdout", redirected)
    assert run(f"{command} emoji.parquet")[0] == 0
    assert rb"\U0001f600" in redirected.buffer.getvalue()


@pytest.mark.slow
def test_the_cache_is_cleared_on_request(run, monkeypatch, tmp_path):
    monkeypatch.setenv("COMMTOPIC_CACHE", str(tmp_path / "cache"))
    run("demo --posts 100")
    assert run("cache")[0] == 0
    assert cache_size() > 0
    run("cache --clear")
    assert cache_size() == 0


@pytest.mark.slow
def test_results_inside_the_input_folder_are_not_read_as_posts(run):
    for _ in range(2):
        assert run("fit . --out result")[0] == 0
        assert len(pd.read_csv("result/posts.csv")) == 600
