import re
import runpy
import shlex
import shutil
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from commtopic import CommunityTopic
from commtopic.cli import app
from commtopic.datasets import make_tweets

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    """Those that can be typed as they stand: a word in capitals is a blank to fill in."""
    lines = re.findall(r"^commtopic (.+?)(?:  .*)?$", page.read_text(), re.MULTILINE)
    return [line for line in lines if not re.search(r"\b[A-Z]{3,}\b", line)]


@pytest.fixture(scope="module")
def tweets():
    posts = make_tweets(400, n_topics=6)
    return posts.assign(text=posts["text"] + [" #tennis", " #golf"] * 200)


@pytest.fixture(scope="module")
def _files(tweets, tmp_path_factory):
    folder, flat = tmp_path_factory.mktemp("files"), tweets.drop(columns=["mentions", "hashtags"])
    (folder / "exports").mkdir()
    for name in ("tweets.jsonl", "tweets.jsonl.gz", "exports/tweets.jsonl"):
        flat.to_json(folder / name, orient="records", lines=True, date_format="iso")
    tables = {"tweets": flat, "2023": flat[:200], "tennis": flat[::2], "golf": flat[1::2]}
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    flat.to_parquet(folder / "tweets.parquet")
    with zipfile.ZipFile(folder / "2024.zip", "w") as archive:
        archive.writestr("2024.csv", flat[200:].to_csv(index=False))
    return folder


@pytest.fixture
def readers_folder(_files, tmp_path, monkeypatch):
    """The files that the pages name, as a reader would have them."""
    monkeypatch.chdir(shutil.copytree(_files, tmp_path / "work"))


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
@pytest.mark.usefixtures("readers_folder")
@pytest.mark.slow
def test_the_examples_of_a_page_run_in_order(page, tweets):
    names = {}
    if page.name == "report.md":  # It goes on from a fit.
        names = {"tweets": tweets, "model": CommunityTopic().fit(tweets)}
        names["model"].save("result/model")
    exec("\n".join(examples(page)), names)
    if model := names.get("model") or names.get("lda"):
        assert max(model.topics_) >= 3
    else:
        assert names["tweets"]["id"].tolist() == tweets["id"].tolist()


# The tests of the batches run this option on a cluster.
@pytest.mark.parametrize("command", [c for p in PAGES for c in commands(p) if "--ray" not in c])
@pytest.mark.usefixtures("readers_folder")
@pytest.mark.slow
def test_a_command_of_the_docs_runs(command):
    result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == 0
    assert result.stdout.strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_is_up_to_date():
    page = runpy.run_path(str(ROOT / "docs" / "make_api.py"))["reference"]()
    assert page == (ROOT / "docs" / "api.md").read_text(), "run python docs/make_api.py"
