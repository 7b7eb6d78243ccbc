"""Result folders, as the commands write them."""

import shutil
import signal
from hashlib import sha256
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

from commtopic import CommtopicError, CommunityTopic, PooledLDA
from commtopic.cli import app, results
from commtopic.cli.output import OutputFolder
from commtopic.datasets import make_tweets
from commtopic.persistence.transaction import transaction
from commtopic.report.formats import write_csv


@pytest.fixture
def out(tmp_path):
    return tmp_path / "result"


@pytest.fixture
def run(tweets, model, out, tmp_path):
    file = tmp_path / "tweets.parquet"
    tweets.to_parquet(file)
    model.save(tmp_path / "saved")

    def run(command, topics=3, out=out):
        options = {
            "fit": ["--model=lda", f"--topics={topics}", "--language=en"],
            "compare": ["--model=lda:author", "--label=label", "--language=en"],
            "transform": [tmp_path / "saved"],
        }
        arguments = [command, *options[command], file, "--out", out]
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0

    return run


def hidden(folder):
    return [path.name for path in folder.rglob(".*")]


def test_the_manifest_lists_just_what_was_last_written(run, out):
    run("fit")
    run("fit", topics=2)
    listed = [line.split(" ") for line in (out / ".commtopic").read_text().splitlines()]
    assert sorted(name.strip("/") for _, name in listed) == sorted(
        p.name for p in out.glob("[!.]*")
    )
    assert [sha256((out / "posts.csv").read_bytes()).hexdigest(), "posts.csv"] in listed
    assert hidden(out) == [".commtopic"]


def label(folder):
    model = PooledLDA.load(folder)
    model.set_topic_labels({0: "Mine"})
    model.save(folder)


def test_fit_keeps_a_model_that_the_user_saved_there(run, out, contents):
    run("fit")
    label(out / "model")
    earlier = contents(out)
    with pytest.raises(CommtopicError, match="may hold your labels"):
        run("fit")
    assert contents(out) == earlier
    (out / "model").rename(out / "labelled")
    run("fit")
    assert PooledLDA.load(out / "model").custom_labels_ is None


def test_fit_keeps_a_model_in_a_folder_that_it_never_wrote_to(run, out, model):
    model.save(out / "model")
    with pytest.raises(CommtopicError, match="may hold your labels"):
        run("fit")


@pytest.mark.parametrize("edited", ["model", "topics.csv"])
def test_what_the_user_changes_during_a_fit_is_kept(run, out, edited, contents, monkeypatch):
    run("fit")
    write_report, changed = results.write_report, {}

    def edit_meanwhile(*arguments):
        label(out / edited) if edited == "model" else (out / edited).write_text("mine")
        changed.update({k: v for k, v in contents(out).items() if ".commtopic-" not in k})
        write_report(*arguments)

    monkeypatch.setattr(results, "write_report", edit_meanwhile)
    with pytest.raises(CommtopicError, match="move it"):
        run("fit", topics=2)
    assert contents(out) == changed


def test_fit_replaces_its_damaged_model_and_keeps_notes_beside_it(run, out):
    run("fit")
    (out / "model" / "notes.txt").write_text("mine")
    (out / "model" / "model.json").write_text('{\n  "libr')
    run("fit", topics=2)
    assert len(PooledLDA.load(out / "model").get_topics()) == 2
    assert (out / "model" / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("first", "second"),
    [("fit", "compare"), ("compare", "fit"), ("fit", "transform"), ("transform", "fit")],
)
def test_a_command_does_not_replace_the_results_of_another(run, out, first, second, contents):
    run(first)
    earlier = contents(out)
    with pytest.raises(CommtopicError, match=f"holds the results of {first}"):
        run(second)
    assert contents(out) == earlier
    for path in out.glob("[!.]*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    run(second)
    run(second)


def test_commands_whose_files_differ_can_share_a_folder(run, out):
    for command in ["compare", "transform"] * 2:
        run(command)
    assert len((out / ".commtopic").read_text().splitlines()) == 7


@pytest.mark.parametrize("name", ["posts.csv", "model/model.json"])
def test_a_locked_file_leaves_the_earlier_result_whole(run, out, name, contents, lock_file):
    run("fit")
    earlier = contents(out)
    lock_file(out / name)
    with pytest.raises(CommtopicError, match=f"{name}.*close any program"):
        run("fit", topics=2)
    assert contents(out) == earlier


def test_a_file_that_is_locked_for_a_moment_is_replaced(run, out, lock_file):
    run("fit")
    lock_file(out / "posts.csv", times=2)
    run("fit", topics=2)
    assert pd.read_csv(out / "posts.csv")["topic"].max() == 1


@pytest.mark.parametrize("is_first", [False, True])
def test_a_kill_at_any_step_leaves_one_run_and_the_next_command_clears_up(
    run, out, is_first, kills, contents
):
    def shown(folder):
        return {k: v for k, v in contents(folder).items() if not k.startswith((".", "model/"))}

    def saved(folder):
        return PooledLDA.load(folder / "model").topics_ if (folder / "model").exists() else None

    out.mkdir() if is_first else run("fit")
    runs = [(shown(out), saved(out))]
    killed = kills(out, lambda: run("fit", topics=2))
    runs.append((shown(out), saved(out)))
    outcomes = []
    for folder in killed:
        left = shown(folder), saved(folder)
        OutputFolder.prepare(folder, "fit")
        outcomes.append(runs.index((shown(folder), saved(folder))))
        files, topics = runs[outcomes[-1]]
        assert left[0].items() <= files.items()
        assert left[1] == topics or (is_first and left[1] is None)
        assert set(hidden(folder)) <= {".commtopic", ".commtopic-lock"}
    assert outcomes == sorted(outcomes)
    assert min(outcomes.count(0), outcomes.count(1)) >= 6


def test_clearing_up_survives_a_kill_and_keeps_what_the_user_wrote_since(tmp_path, kills, contents):
    def write(folder, text=None):
        with transaction(folder) as change:
            if text:
                for name in ("index", "a", "b"):
                    (change.staging / name).write_text(text)
                change.commit("index", ["a", "b"])

    write(tmp_path, "old")
    for folder in kills(tmp_path, lambda: write(tmp_path, "new")):
        expected = dict.fromkeys(["index", "a", "b"], (folder / "index").read_bytes())
        for again in kills(folder, lambda folder=folder: write(folder)):
            (again / "b").write_text("mine")
            write(again)
            assert contents(again) == expected | {"b": b"mine"}
        assert contents(folder) == expected


def test_a_command_that_is_told_to_stop_leaves_no_copy_of_the_posts(run, out, contents):
    run("fit")
    earlier, handler = contents(out), signal.getsignal(signal.SIGTERM)

    def write():
        with OutputFolder.prepare(out, "fit").writing() as staging:
            (staging / "posts.csv").write_text("all posts")
            assert signal.getsignal(signal.SIGTERM) != handler  # Or the tests would end here.
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(SystemExit, match="143"):
        write()
    assert contents(out) == earlier
    assert signal.getsignal(signal.SIGTERM) == handler


def test_a_full_disk_names_the_result_folder(run, out, monkeypatch, contents):
    run("fit")
    earlier = contents(out)

    def fail(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pl.DataFrame, "write_parquet", fail)
    with pytest.raises(CommtopicError, match=r"to \S+result \(.*make room"):
        run("fit", topics=2)
    assert contents(out) == earlier


@pytest.fixture
def _result_of_0_2(out):
    """Its manifest does not list the model."""
    shutil.copytree(Path(__file__).parents[1] / "models/format_2/CommunityTopic", out / "model")
    table = CommunityTopic.load(out / "model").get_topic_info()
    write_csv(
        pl.from_pandas(table[["Topic", "Count", "Name", "Representation"]]), out / "topics.csv"
    )
    digest = sha256((out / "topics.csv").read_bytes()).hexdigest()
    (out / ".commtopic").write_text(f"{'0' * 64} topics.csv\n{digest} topics.csv\n")


@pytest.mark.usefixtures("_result_of_0_2")
def test_a_result_of_0_2_is_replaced_with_what_its_killed_run_left(run, out):
    for name, file in {".writing-k3x_9abc": "posts.csv", ".writing-projects": "novel.md"}.items():
        (out / name).mkdir()
        (out / name / file).write_text("text")
    run("fit", topics=2)
    assert len(PooledLDA.load(out / "model").get_topics()) == 2
    assert sorted(hidden(out)) == [".commtopic", ".writing-projects"]


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.set_topic_labels({0: "Mine"}),
        lambda model: model.reduce_topics(nr_topics=1),
        lambda model: model.update_topics(top_n_words=3),
        lambda model: model.update(make_tweets(20, seed=1)),
    ],
    ids=["labels", "merge", "words", "update"],
)
@pytest.mark.usefixtures("_result_of_0_2")
def test_a_model_that_was_changed_in_a_result_of_0_2_is_kept(run, out, change):
    model = CommunityTopic.load(out / "model")
    change(model)
    model.save(out / "model")
    with pytest.raises(CommtopicError, match="may hold your labels"):
        run("fit")
