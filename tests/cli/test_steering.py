"""The commands that work on a result folder."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

from commtopic import CommtopicError, CommunityTopic, PooledLDA
from commtopic.cli import app
from commtopic.cli.project import changing
from commtopic.datasets import make_tweets


def run(line, *more):
    result = CliRunner().invoke(app, [*line.split(), *more], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def files():
    return {path: path.read_bytes() for path in Path("result").rglob("*") if path.is_file()}


def posts():
    return pd.read_parquet("result/posts.parquet")


@pytest.fixture(scope="module")
def tweets():
    return make_tweets(900, n_topics=6).drop(columns="community")


@pytest.fixture(scope="module")
def _project(tweets, tmp_path_factory):
    """Fitted with no posts on the last subject. The file that it was fitted on is gone."""
    folder = tmp_path_factory.mktemp("project")
    (folder / "codebook.csv").write_text(f"name\n{tweets['label'][0]}\n")
    first = tweets[:600][tweets["label"][:600] != late_subject(tweets)]
    first.to_parquet(folder / "first.parquet")
    codebook = f"--codebook={folder / 'codebook.csv'}"
    run(
        "fit --where lang=en --title Ours --no-estimate --out",
        *map(str, [folder / "result", folder / "first.parquet"]),
        codebook,
    )
    (folder / "first.parquet").unlink()
    return folder


def late_subject(tweets):
    return tweets["label"].unique()[-1]


@pytest.fixture(autouse=True)
def project(_project, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(_project, tmp_path / "work"))


def test_the_version_is_shown():
    assert run("--version").startswith("commtopic 0.")


def test_edits_go_by_the_numbers_before_the_command_and_reach_every_file():
    before = posts()["topic"]
    run("edit result --drop 1 --merge 2,3 --split 0=2 --rename", "4==SUM(A1) & <b>")
    after = posts()
    assert set(after["topic"][before == 1]) == {-1}
    assert after["topic"][before.isin([2, 3])].nunique() == 1
    assert after["topic"][before == 0].nunique() == 2
    assert ((after["topic_label"] == "=SUM(A1) & <b>") == (before == 4)).all()
    assert after["topic"].tolist() == CommunityTopic.load("result/model").topics_
    assert "'=SUM(A1) & <b>" in set(pd.read_csv("result/topics.csv")["Label"])
    assert "=SUM(A1) & \\u003cb>" in Path("result/report.html").read_text()
    assert Path("result/brief.md").read_text().startswith("# Ours")


def test_posts_can_be_moved_by_a_file():
    row = int((posts()["topic"] == 1).argmax())
    Path("moves.csv").write_text(f"Row;Topic\n{row};2\n")
    run("edit result --assign moves.csv --threshold 0.9")
    assert posts()["topic_label"].value_counts()[posts()["topic_label"][row]] > 20
    assert CommunityTopic.load("result/model").fitted_.edits["reassigned text"] == 1


def test_a_number_of_topics_is_reached_beside_the_edited_ones():
    run("edit result --rename 1=Mine --topics 3")
    assert posts()["topic"].max() == 2
    assert "Mine" in set(posts()["topic_label"])
    run("edit result --topics none")
    assert posts()["topic"].max() > 2


def test_a_sample_with_outdated_numbers_moves_no_post():
    run("sample result -n 20 --out check.csv")
    run("edit result --drop 1")
    with pytest.raises(CommtopicError, match="have changed since"):
        run("edit result --assign check.csv")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("edit result", "nothing to change"),
        ("edit result --rename 0=Fine --drop 99", "no topic 99"),
        ("edit result --rename Taxes", "3=Taxes"),
        ("edit result --merge 1", "two or more"),
        ("edit result --merge 1,2 --drop 2", "more than one"),
        ("edit result --split one", "needs a number"),
        ("edit result --drop 1 --threshold 7", "from 0 to 1"),
        ("edit . --drop 1", "not a result folder"),
        ("report result --name-with llama", "go together"),
        ("report result --time-zone Mars", "Mars"),
        ("sample result --out codebook.csv", "may hold your codes"),
        ("learn result codebook.csv", "no column 'row'"),
    ],
)
def test_a_wrong_command_changes_nothing(line, message):
    before = files()
    with pytest.raises(CommtopicError, match=message):
        run(line)
    assert files() == before


def test_a_sample_is_coded_in_a_spreadsheet_checked_and_learnt_from():
    run("sample result -n 40 --out check.csv")
    sample, name = pd.read_csv("check.csv"), posts()["topic_label"][0]
    sample["code"] = sample["label"].where(sample["label"] == name, "None").str.upper()
    taught = sample.index[sample["topic"] == 1]
    sample.loc[taught, "code"] = name
    sample.sort_values("text").to_excel("check.xlsx", index=False, engine="xlsxwriter")
    before = files()
    assert "from 40 posts" in run("learn result check.xlsx --check-only")
    assert files() == before
    run("learn result check.xlsx")
    assert set(posts()["topic_label"][sample["row"][taught]]) == {name}
    with pytest.raises(CommtopicError, match="learnt from all"):
        run("learn result check.xlsx --check-only")


def test_update_adds_files_once_and_says_what_is_new(tweets):
    n_before, is_late = len(posts()), tweets["label"] == late_subject(tweets)
    week = tweets[is_late | (tweets.index >= 500)]
    other = week[:1].assign(id="1", text="Hola a todos", lang="es")
    pd.concat([week, other]).to_parquet("week.parquet")
    assert run("update result week.parquet").splitlines()[1].startswith("new")
    run("update result week.parquet")
    assert sorted(posts()["id"]) == sorted(tweets["id"])
    assert posts()["label"].notna().all()
    new = pd.read_csv("result/changes.csv").query("Trend == 'new'")["Topic"]
    assert (posts()["topic"].isin(new) == (posts()["label"] == late_subject(tweets))).mean() > 0.97
    assert posts()["topic"][:n_before].max() < new.min()
    assert "the batch before\n\n- **New:**" in Path("result/brief.md").read_text()


def test_several_files_can_be_compared(tweets):
    for name, part in {"a.parquet": tweets[:200], "b.parquet": tweets[200:400]}.items():
        part.to_parquet(name)
    run("fit a.parquet b.parquet --model lda --by source_file --out other")
    assert set(pd.read_csv("other/groups.csv")["Group"]) == {"a.parquet", "b.parquet"}
    run("edit other --rename 0=Mine")
    assert "Mine" in set(pd.read_csv("other/groups.csv")["Label"])


def test_each_batch_is_a_source_and_an_anonymous_report_names_none(tweets):
    for folder, part in {"client_a": tweets[600:750], "client_b": tweets[750:]}.items():
        Path(folder).mkdir()
        part.to_parquet(f"{folder}/week.parquet")
        run(f"update result {folder}")
    assert set(posts()["source_file"]) == {"first.parquet", "week.parquet", "week.parquet (2)"}
    run("fit client_a client_b --model lda --by source_file --anonymous --out other")
    for name in ("report.html", "brief.md", "groups.csv", "groups.svg"):
        text = Path("other", name).read_text()
        assert "source 2" in text
        assert "client_" not in text.replace("\\", "")


def test_a_folder_for_each_topic_is_rewritten_without_a_cluster(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with changing(Path("result")) as project:
        project.options = replace(project.options, by_topic=True)
    run("edit result --drop 1")
    parts = pd.read_parquet("result/posts-by-topic").set_index("id")["topic"].astype(int)
    assert parts[posts()["id"]].tolist() == posts()["topic"].tolist()


def test_fit_does_not_replace_the_users_work(tweets):
    tweets.to_parquet("tweets.parquet")
    run("edit result --rename 1=Mine")
    run("report result")
    with pytest.raises(CommtopicError, match="may hold your labels"):
        run("fit tweets.parquet --out result")


def test_edits_made_in_python_reach_the_files():
    model = CommunityTopic.load("result/model")
    assert model.estimate_embeddings is False
    model.update_topics("result/posts.parquet", topics=posts()["topic"].replace(2, 1))
    model.save("result/model")
    run("report result")
    assert posts()["topic"].tolist() == model.topics_


def test_search_shows_topics_and_posts(tweets):
    assert tweets["label"][0] in run("search result", tweets["label"][0]).splitlines()[1]


def without_index():
    shutil.rmtree("result/posts-index")


def results():
    """Every file's bytes, but for those that hold checksums or are the index."""
    return {
        path: content
        for path, content in files().items()
        if path.suffix in (".csv", ".html", ".md") or path.name == "posts.parquet"
    }


@pytest.mark.parametrize(
    "line", ["edit result --merge 2,3 --split 0=2", "report result --by community:2 --anonymous"]
)
def test_a_command_writes_the_same_with_the_index_as_without(line):
    shutil.copytree("result", "earlier")
    run(line)
    with_index = results()
    shutil.rmtree("result")
    Path("earlier").rename("result")
    without_index()
    run(line)
    assert results() == with_index
    assert Path("result/posts-index/model.json").exists()


def test_an_indexed_result_is_not_cleaned_or_searched_for_communities_again(caplog):
    def stages(line):
        caplog.clear()
        with caplog.at_level("DEBUG", "commtopic"):
            run(line)
        return {record.args[0] for record in caplog.records if record.levelname == "DEBUG"}

    assert stages("edit result --rename 1=Mine --merge 2,3 --quiet") == {"Writing"}
    assert stages("sample result --out check.csv --quiet") == set()
    without_index()
    assert stages("report result --quiet") >= {"Cleaning", "Finding copies", "Finding communities"}
    assert stages("report result --quiet") == {"Writing"}


def test_an_index_does_not_vouch_for_other_posts_or_another_model(tweets):
    shutil.copytree("result", "other")
    reversed_posts = pl.read_parquet("other/posts.parquet").reverse()
    reversed_posts.write_parquet("other/posts.parquet")
    with pytest.raises(CommtopicError, match="is not of the posts"):
        run("sample other --out check.csv")
    PooledLDA(nr_topics=2, language="en").fit(reversed_posts).save("result/model")
    with pytest.raises(CommtopicError, match="is not of the posts"):
        run("report result")


def test_a_report_leaves_the_posts_alone_only_while_they_are_right():
    written = Path("result/posts.csv").stat().st_mtime_ns
    run("report result --title Other")
    assert Path("result/posts.csv").stat().st_mtime_ns == written
    run("edit result --rename 1=Mine")  # It would refuse files that the manifest had lost.
    expected = results()
    Path("result/posts.csv").unlink()
    run("report result")
    assert results() == expected


def test_a_folders_name_is_no_pattern():
    shutil.copytree("result", "run[1]")
    shutil.copytree("result", "run1")
    pl.read_parquet("run1/posts.parquet").with_columns(lang=pl.lit("xx")).write_parquet(
        "run1/posts.parquet"
    )
    run("edit run[1] --rename 1=Mine")
    with Path("run[1]/posts.parquet").open("rb") as file:
        assert set(pl.read_parquet(file)["lang"]) == {"en"}


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
@pytest.mark.parametrize(
    "step",
    ["cli.results.write_posts", "cli.results.write_report", "persistence.storage.save_file"],
)
def test_a_failure_in_any_thread_that_writes_changes_nothing(step, error, monkeypatch):
    def fail(*_):
        raise error

    before = files()
    monkeypatch.setattr(f"commtopic.{step}", fail)
    assert CliRunner().invoke(app, ["edit", "result", "--merge", "2,3"]).exit_code != 0
    assert files() == before
