import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from commtopic import CommtopicError
from commtopic.cli import app
from commtopic.cli.commands import _read_by_file
from commtopic.datasets import make_tweets


@pytest.fixture(scope="module")
def tweets():
    return make_tweets(400, n_topics=3)


@pytest.fixture
def file(tweets, tmp_path):
    tweets.to_parquet(tmp_path / "tweets.parquet")
    return tmp_path / "tweets.parquet"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_compare_prints_its_table_and_writes_it_as_csv_and_markdown(file, tmp_path):
    out = tmp_path / "out"
    shown = run("compare", file, "--label=label", "--model=lda", "--topics=3", "--out", out)
    table = pd.read_csv(out / "comparison.csv")
    assert len(table) == 6
    assert table["nmi"].min() > 0.8
    page = (out / "comparison.md").read_text()
    assert f"| PooledLDA | hashtag | {table['purity'][2]:.3f} | {table['nmi'][2]:.3f} |" in page
    assert "| PooledLDA | hashtag |" in page.partition("## Seconds")[2].partition("## Pools")[0]
    assert "In matching the labels, the LDA model PooledLDA (" in page
    assert "80 test posts, split by time" in shown


@pytest.mark.slow
def test_without_labels_compare_matches_topic_against_topic(file, tmp_path):
    models = ["--model=lda:author", "--model=bert:unpooled"]
    shown = run("compare", file, *models, "--topics=3", "--out", tmp_path / "out")
    assert "Coherence" in shown
    assert "both find it" in shown
    matches = pd.read_csv(tmp_path / "out" / "topic_matches.csv")
    assert len(matches.drop_duplicates(["model", "topic"])) == 6


def test_files_can_be_the_labels_and_a_post_in_two_is_left_out(tweets, tmp_path):
    for label, posts in tweets.groupby("label"):
        pd.concat([posts, tweets[:10]]).drop_duplicates("id").to_parquet(
            tmp_path / f"{label}.parquet"
        )
    files = sorted(tmp_path.iterdir())
    shown = run("compare", *files, "--label-by-file", "--mask", "--model=lda:author", "--topics=3")
    assert "390 posts" in shown
    assert "; masked" in shown


def test_labels_by_file_follow_the_deletions_and_edits_in_other_files(tmp_path, caplog):
    def tweet(number, text, **fields):
        author = {"user": {"id_str": "1", "screen_name": "a"}, "created_at": "2023-01-01"}
        return {"id_str": str(number), "text": text, **author, **fields}

    edit = tweet(20, "edited", edit_history_tweet_ids=["12", "20"])
    files = {
        "tea": [tweet(10, "kept"), tweet(11, "deleted"), tweet(12, "draft"), tweet(13, "shared")],
        "rain": [tweet(13, "shared"), edit],
        "notices": [{"delete": {"status": {"id_str": "11"}}}],
    }
    for name, records in files.items():
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))
    posts = _read_by_file([tmp_path / f"{name}.jsonl" for name in files])
    labels = dict(posts.select("text", "source file").iter_rows())
    assert labels == {"kept": "tea", "shared": None, "edited": "rain"}
    assert caplog.text.count("Left out 1 deleted posts") == 1


def test_queries_can_be_the_labels(file, tweets):
    shown = run("compare", file, "--query=#baking", "--query=#football", "--model=lda:hashtag")
    matched = tweets["hashtags"].map(lambda tags: bool({"baking", "football"} & set(tags))).sum()
    assert f"{matched} posts" in shown


def test_fit_runs_lda(file, tmp_path):
    run("fit", file, "--model=lda", "--pooling=hashtag", "--topics=3", "--out", tmp_path / "out")
    posts = pd.read_parquet(tmp_path / "out" / "posts.parquet")
    assert pd.crosstab(posts["topic"], posts["label"]).max(axis=1).sum() > 0.95 * len(posts)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare", "--label=nope"], "no label column 'nope'"),
        (["compare", "--label=label", "--label-by-file"], "only one of"),
        (["compare", "--label-by-file"], "every post has the label 'tweets'"),
        (["compare", "--model=nmf"], "--model is 'nmf'"),
        (["compare", "--model=lda:user"], "pooling is 'user'"),
        (["compare", "--no-mask", "--mask-word=x"], "contradict"),
        (["fit", "--model=lda", "--threshold=0.3"], "LDA takes no --threshold"),
    ],
)
def test_bad_options_are_explained(file, tmp_path, arguments, message):
    with pytest.raises(CommtopicError, match=message):
        run(*arguments, file, "--out", tmp_path / "out")
