"""On a real cluster of two nodes, both on this machine."""

import ipaddress
import os
import signal
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
import ray
from ray import cloudpickle
from ray.cluster_utils import Cluster
from typer.testing import CliRunner

from commtopic import CommtopicError, CommunityTopic
from commtopic.cli import app
from commtopic.embedding import embedder
from commtopic.execution.executor import open_executor
from commtopic.execution.ray import _join, on_loopback

pytestmark = pytest.mark.integration


class Letters:
    """An encoder that notes where it runs, and can kill its own process once."""

    def __init__(self, folder, dies_at=None):
        self.folder, self.dies_at = folder, dies_at

    def encode(self, texts):
        calls = len(list(self.folder.glob("call-*")))
        (self.folder / f"call-{calls}-{os.getpid()}").touch()
        if self.dies_at is not None and calls >= self.dies_at and not self.has_died():
            (self.folder / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return np.array([[text.count(letter) for letter in "abcdefghilmnoprstu"] for text in texts])

    def has_died(self):
        return (self.folder / "died").exists()

    def processes(self):
        return {int(path.name.split("-")[2]) for path in self.folder.glob("call-*")}


def test_a_cluster_that_does_not_answer_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(CommtopicError, match="cannot reach Ray"):
            _join(f"127.0.0.1:{unused.getsockname()[1]}")


@pytest.fixture(scope="module")
def address():
    with on_loopback():
        cluster = Cluster(
            initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False}
        )
        cluster.add_node(num_cpus=1)
        ray.init(cluster.address, runtime_env={"env_vars": {"http_proxy": ""}})
    assert len(ray.nodes()) == 2
    yield cluster.address
    ray.shutdown()
    cluster.shutdown()


def test_two_nodes_give_the_topics_of_one_process_though_a_worker_is_killed(
    address, synthetic_tweets, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(embedder, "BATCH_SIZE", 200)
    cloudpickle.register_pickle_by_value(sys.modules[__name__])  # Workers cannot import it.
    (tmp_path / "here").mkdir()
    alone = CommunityTopic(embedding_model=Letters(tmp_path / "here")).fit(synthetic_tweets)
    encoder = Letters(tmp_path, dies_at=3)
    spread = CommunityTopic(embedding_model=encoder, ray_address=address).fit(synthetic_tweets)
    assert encoder.has_died()
    assert "ran its batch again" in caplog.text
    assert len(encoder.processes() - {os.getpid()}) >= 2
    assert os.getpid() not in encoder.processes()
    assert spread.topics_ == alone.topics_
    assert spread.get_topic_info().equals(alone.get_topic_info())


def test_the_command_reads_on_the_cluster_and_writes_a_folder_for_each_topic(
    address, synthetic_tweets, fitted_model, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COMMTOPIC_CACHE", str(tmp_path / "empty"))
    synthetic_tweets[:1200].to_parquet("first.parquet")
    with zipfile.ZipFile("second.zip", "w") as archive:
        archive.writestr("posts.parquet", synthetic_tweets[1100:].to_parquet())
    command = ["fit", "first.parquet", "second.zip", "--out", "result"]
    result = CliRunner().invoke(app, [*command, "--ray", address], catch_exceptions=False)
    assert "Read 2,100 rows from first.parquet and 1 more" in result.stderr
    posts = pd.read_parquet("result/posts.parquet")
    assert posts["topic"].tolist() == fitted_model.topics_
    parts = pd.read_parquet("result/posts-by-topic").set_index("id")["topic"].astype(int)
    assert parts[posts["id"]].tolist() == fitted_model.topics_

    CliRunner().invoke(app, [*command, "--topics", "3"], catch_exceptions=False)
    assert not Path("result/posts-by-topic").exists()


def test_a_workers_complaint_is_the_users_error(address, tmp_path):
    (tmp_path / "page.csv").write_text("<html></html>")
    with pytest.raises(CommtopicError, match=r"page\.csv: this .* is not CSV"):
        CommunityTopic(ray_address=address).fit(tmp_path / "page.csv")


@pytest.mark.parametrize("with_model", [True, False])
def test_a_batch_that_always_kills_its_worker_is_an_error(with_model, address, tmp_path):
    def die(folder):
        (folder / str(os.getpid())).touch()
        os.kill(os.getpid(), signal.SIGKILL)

    with (
        open_executor(address) as ray_executor,
        pytest.raises(CommtopicError, match="worker of one batch 4 times"),
    ):
        list(ray_executor.map(die, [tmp_path], with_model=with_model))
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize("with_model", [True, False])
def test_many_batches_come_back_in_order_and_can_be_changed_in_place(with_model, address):
    batches = (np.full(50_000, n) for n in range(20))
    with open_executor(address) as executor:
        results = list(executor.map(lambda b: np.add(b, 1, out=b), batches, with_model=with_model))
    assert [result[0] for result in results] == list(range(1, 21))
    assert all(result.flags.writeable for result in results)


def test_a_cluster_that_we_start_listens_on_loopback_and_does_not_report():
    script = """
import os, resource
import polars  # It sets a variable of its own.
import commtopic.execution.ray
from commtopic.execution.executor import open_executor
resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
environment = dict(os.environ)
with open_executor("local"):
    print("started", flush=True)
    input()
assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] == 1024
assert dict(os.environ) == environment, os.environ.items() ^ environment.items()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as driver:
        assert driver.stdout.readline() == "started\n"
        started = psutil.Process(driver.pid).children(recursive=True)
        sockets = [each for process in started for each in process.net_connections()]
        head = next(process for process in started if process.name() == "gcs_server").environ()
        driver.communicate("\n")
    hosts = {end.ip.removeprefix("::ffff:") for s in sockets for end in (s.laddr, s.raddr) if end}
    assert driver.returncode == 0
    assert hosts
    assert all(ipaddress.ip_address(host).is_loopback for host in hosts)
    assert head["RAY_USAGE_STATS_ENABLED"] == "0"
