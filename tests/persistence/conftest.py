import copy
import os
import shutil

import pytest

from commtopic import PooledLDA
from commtopic.datasets import make_tweets


@pytest.fixture(scope="package")
def tweets():
    return make_tweets(150, n_topics=3)


@pytest.fixture(scope="package")
def _model(tweets):
    return PooledLDA(nr_topics=3, language="en").fit(tweets)


@pytest.fixture
def model(_model):
    return copy.copy(_model)


@pytest.fixture
def contents():
    """Every file under a folder, hidden or not, with its bytes."""

    def read(folder):
        files = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}

    return read


@pytest.fixture
def kills(monkeypatch, tmp_path_factory):
    """Run an action, and give copies of a folder as a kill before each rename would leave it."""

    def record(folder, action):
        copies, rename = [], os.replace

        def copy_and_rename(source, target):
            copies.append(shutil.copytree(folder, tmp_path_factory.mktemp("kill") / folder.name))
            rename(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", copy_and_rename)
            action()
        return copies

    return record


@pytest.fixture
def lock_file(monkeypatch):
    """As on Windows while a program has a file open: it can be neither renamed nor replaced."""

    def lock(path, times=float("inf")):
        rename, refused = os.replace, []

        def refuse(source, target):
            if len(refused) < times and str(path) in map(os.path.abspath, (source, target)):
                refused.append(source)
                raise PermissionError(13, "It is being used by another process", str(path))
            rename(source, target)

        monkeypatch.setattr(os, "replace", refuse)
        monkeypatch.setattr("time.sleep", lambda _: None)

    return lock
