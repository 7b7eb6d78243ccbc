import os
import resource
import stat
from hashlib import sha256

import networkx as nx
import pandas as pd
import pytest

from commtopic import CommtopicError, Comparison, PooledLDA

each_writer = pytest.mark.parametrize("writer", ["report", "brief", "write_gexf", "comparison"])


@pytest.fixture(scope="module")
def comparison(tweets):
    return Comparison(tweets, "label", models=[PooledLDA(language="en")], nr_topics=3)


@pytest.fixture
def write(writer, model, comparison):
    return comparison.report if writer == "comparison" else getattr(model, writer)


@each_writer
def test_a_failed_write_keeps_the_earlier_file_and_can_be_retried(write, tmp_path, contents):
    write(tmp_path / "file")
    earlier, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        with pytest.raises(CommtopicError, match="make room"):
            write(tmp_path / "file")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == earlier
    write(tmp_path / "file")
    assert list(tmp_path.iterdir()) == [tmp_path / "file"]


@each_writer
def test_an_edited_file_or_anothers_is_kept(write, tmp_path, contents):
    write(tmp_path / "edited")
    with (tmp_path / "edited").open("a") as file:
        file.write("My note\n")
    for name in ("tweets.csv", "tweets.gz"):
        (tmp_path / name).write_text("text\nmine\n")
    earlier = contents(tmp_path)
    for name in earlier:
        with pytest.raises(CommtopicError, match="has been edited, or was not written"):
            write(tmp_path / name)
    assert contents(tmp_path) == earlier


@pytest.mark.parametrize("signed_by", ["this release", "0.2.0", "0.2.0 on Windows"])
def test_a_document_replaces_only_its_own_kind(signed_by, model, comparison, tmp_path):
    writers = [model.report, model.brief, comparison.report]
    for number, write in enumerate(writers):
        path = write(tmp_path / str(number))
        if signed_by != "this release":
            body = path.read_text("utf-8").rpartition("<!--")[0]
            text = f"{body}<!-- Written by commtopic {sha256(body.encode()).hexdigest()[:12]} -->\n"
            path.write_text(text, "utf-8", newline="\r\n" if "Windows" in signed_by else "\n")
        for other in [*writers[:number], *writers[number + 1 :], model.write_gexf]:
            with pytest.raises(CommtopicError, match="holds a"):
                other(path)
        assert "Second" in write(path, title="Second").read_text("utf-8")


def test_a_kill_leaves_the_earlier_file_and_the_next_write_clears_up(model, tmp_path, kills):
    earlier = model.brief(tmp_path / "brief.md").read_bytes()
    killed = kills(tmp_path, lambda: model.brief(tmp_path / "brief.md", title="Second"))
    later = (tmp_path / "brief.md").read_bytes()
    assert {(folder / "brief.md").read_bytes() for folder in killed} == {earlier, later}
    for folder in killed:
        assert [model.brief(folder / "brief.md")] == list(folder.iterdir())


def test_an_empty_private_file_is_written_through_its_link(model, tmp_path):
    (tmp_path / "private.md").touch(mode=0o600)
    (tmp_path / "link.md").symlink_to("private.md")
    assert model.brief(tmp_path / "link.md").is_symlink()
    assert (tmp_path / "private.md").read_text("utf-8").startswith("# What these posts")
    assert stat.S_IMODE((tmp_path / "private.md").stat().st_mode) == 0o600


def test_a_pipe_is_not_replaced(model, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(CommtopicError, match="not a regular file"):
        model.brief(tmp_path / "pipe")


@pytest.mark.parametrize("name", ["graph.gexf", "graph.gexf.gz", "graph.gexf.bz2"])
def test_a_graph_replaces_an_earlier_one_and_reads_back(name, model, tmp_path):
    for _ in range(2):
        model.write_gexf(tmp_path / name)
    assert nx.read_gexf(tmp_path / name).size("weight") == model.get_retweet_graph().size("weight")


def test_any_handle_gives_a_valid_graph_and_no_two_merge(tweets, tmp_path):
    odd = ["a\x01b", "a\x02b", "a\\x01b", "a\uffffb", "a\x00b", '<a&"b>', "a\nb", "é😀"]
    retweeted = tweets["retweet_of_author"].dropna().unique()
    names = dict(zip(retweeted, odd, strict=False))
    posts = pd.DataFrame(tweets).replace({"author": names, "retweet_of_author": names})
    model = PooledLDA(nr_topics=3, language="en").fit(posts)
    model.write_gexf(tmp_path / "graph.gexf")
    written, graph = nx.read_gexf(tmp_path / "graph.gexf"), model.get_retweet_graph()
    assert set(odd) <= set(graph)
    assert [d for _, d in written.degree] == [d for _, d in graph.degree]
    assert set(written) - set(graph) == {"a\\x01b_", "a\\x02b", "a\\uffffb", "a\\x00b"}
