import multiprocessing
import os
import subprocess
import sys

import pytest

from commtopic import CommtopicError, CommunityTopic, PooledLDA, compare, read_posts
from commtopic.datasets import make_tweets
from commtopic.execution.process import override_environment

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default"),
    pytest.mark.filterwarnings("ignore:.*fork"),
]


def in_a_fork(call):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe()

    def work():
        try:
            sender.send(call())
        except CommtopicError as error:
            sender.send(str(error))

    process = context.Process(target=work)
    process.start()
    answer = receiver.recv() if receiver.poll(60) else "no answer"
    process.kill()
    process.join()
    return answer


def test_an_override_of_the_environment_is_undone(monkeypatch):
    monkeypatch.setenv("WAS_SET", "before")
    before = dict(os.environ)
    with override_environment({"WAS_SET": "during", "WAS_UNSET": "during"}):
        assert os.environ["WAS_SET"] == os.environ["WAS_UNSET"] == "during"
    assert dict(os.environ) == before


@pytest.mark.slow
def test_what_would_hang_in_a_fork_says_to_use_spawn(fitted_model, synthetic_tweets, tmp_path):
    posts, file = synthetic_tweets[:300], tmp_path / "posts.csv"
    posts.to_csv(file)
    lda = PooledLDA(nr_topics=3).fit(posts)
    fitted_model.save(tmp_path / "model")
    calls = {
        "fit": lambda: CommunityTopic().fit(posts),
        "transform": lambda: fitted_model.transform(["a post"]),
        "update": lambda: fitted_model.update(posts),
        "topics": fitted_model.get_topics,
        "communities": fitted_model.get_community_info,
        "figure": fitted_model.visualize_documents,
        "report": lambda: fitted_model.report(tmp_path / "report.html"),
        "save": lambda: fitted_model.save(tmp_path / "again"),
        "load": lambda: CommunityTopic.load(tmp_path / "model"),
        "LDA's fit": lambda: PooledLDA().fit(posts),
        "LDA's transform": lambda: lda.transform(["a post"]),
        "read_posts": lambda: read_posts(file),
        "compare": lambda: compare(posts),
        "make_tweets": lambda: make_tweets(100),
    }
    for name, call in calls.items():
        assert 'get_context("spawn")' in in_a_fork(call), name


@pytest.mark.slow
def test_a_fork_works_until_polars_has_started():
    script = """
import multiprocessing
import polars as pl
import commtopic

def work():
    try:
        return len(commtopic.datasets.make_tweets(100))
    except commtopic.CommtopicError:
        return "refused"

for _ in range(2):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(pool.apply_async(work).get(60))
    pl.DataFrame({"n": [2, 1]}).lazy().group_by("n").len().collect()
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert printed.split() == ["100", "refused"]
