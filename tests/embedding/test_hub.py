"""With a mock Hub on loopback that answers every request with an error."""

import os
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest
from huggingface_hub import constants

from commtopic.embedding.encoders import load_encoder
from commtopic.embedding.hub import ENGLISH_MODEL, REVISIONS, is_cached, load_model

pytestmark = pytest.mark.slow

PINNED = REVISIONS[ENGLISH_MODEL]
SCRIPT = """
import polars as pl
from commtopic.embedding.embedder import embeddings_of
from commtopic.embedding.encoders import load_encoder
from commtopic.embedding.hub import ENGLISH_MODEL
for name in [ENGLISH_MODEL, "all-MiniLM-L6-v2", "publisher/model"]:
    is_default = name == ENGLISH_MODEL
    embeddings_of(pl.Series(["a post"]), load_encoder(name, None, is_default=is_default))
"""


@pytest.fixture
def hub():
    """Its address, and the requests that it got."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def refuse(self):
            requests.append(self.requestline)
            self.send_error(404)

        do_GET = do_HEAD = do_POST = do_CONNECT = refuse

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


@pytest.fixture
def cached_as(tmp_path):
    """Puts the English model into a new cache, under any name and revision."""
    load_encoder(ENGLISH_MODEL, "cpu")
    load_encoder(ENGLISH_MODEL, "cpu", is_default=True)
    real = Path(constants.HF_HUB_CACHE)
    files = max((real / folder_of(ENGLISH_MODEL)).glob("snapshots/*/modules.json")).parent
    (cache := tmp_path / "hub").mkdir()
    quantized = folder_of("Xenova/all-MiniLM-L6-v2")
    (cache / quantized).symlink_to(real / quantized)

    def add(name, revision):
        folder = cache / folder_of(name)
        snapshot = folder / "snapshots" / revision
        shutil.copytree(files, snapshot, copy_function=lambda old, new: Path(new).symlink_to(old))
        (folder / "refs").mkdir()
        (folder / "refs" / "main").write_text(revision)
        return snapshot

    return add


def folder_of(name):
    return f"models--{name.replace('/', '--')}"


def test_cached_models_ask_no_host_and_write_only_commtopics_cache(hub, cached_as, tmp_path):
    address, requests = hub
    cached_as(ENGLISH_MODEL, PINNED)
    cached_as("publisher/model", "a" * 40)
    (home := tmp_path / "home").mkdir()
    environment = dict.fromkeys(("HF_ENDPOINT", "http_proxy", "https_proxy"), address) | {
        "HOME": str(home),
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "COMMTOPIC_CACHE": str(home / "commtopic"),
        "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
    }
    subprocess.run([sys.executable, "-c", SCRIPT], env=environment, check=True)
    assert requests == []
    assert [path.name for path in home.iterdir()] == ["commtopic"]


@pytest.fixture
def loads(tmp_path, monkeypatch):
    """Each load's revision, and whether it was local. One that would download is not made."""
    from sentence_transformers import SentenceTransformer

    calls = []

    def load(name, **options):
        calls.append((options["revision"], options["local_files_only"]))
        return SentenceTransformer(name, **options) if options["local_files_only"] else None

    def start():
        monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path / "hub"))
        monkeypatch.setattr("sentence_transformers.SentenceTransformer", load)
        return calls

    return start


def test_the_default_is_the_pinned_revision_and_a_named_model_is_the_cached_one(cached_as, loads):
    cached_as(ENGLISH_MODEL, "a" * 40)
    calls = loads()
    load_model(ENGLISH_MODEL, "cpu", is_default=True)
    load_model(ENGLISH_MODEL, "cpu", is_default=False)
    assert calls == [(PINNED, False), (None, True)]


@pytest.mark.parametrize("missing", ["modules.json", "model.safetensors", "1_Pooling/config.json"])
def test_a_download_that_was_cut_short_is_finished(missing, cached_as, loads):
    (cached_as("publisher/model", "a" * 40) / missing).unlink()
    calls = loads()
    load_model("publisher/model", "cpu", is_default=False)
    assert calls[-1] == (None, False)


def test_a_plain_transformer_counts_as_cached_once_it_is_known_to_be_plain(cached_as, loads):
    snapshot = cached_as("plain", "a" * 40)
    (snapshot / "modules.json").unlink()
    loads()
    assert not is_cached("plain", None)
    (absent := snapshot.parents[1] / ".no_exist" / snapshot.name).mkdir(parents=True)
    (absent / "modules.json").touch()
    assert is_cached("plain", None)
