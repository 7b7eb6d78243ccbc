"""A model's folder, with more than one process, or damaged."""

import subprocess
import sys

import pytest

from commtopic import CommtopicError, PooledLDA
from commtopic.persistence import storage


@pytest.mark.slow
def test_two_processes_save_to_one_folder_while_a_third_loads(tmp_path, contents):
    script = """
import sys
from pathlib import Path
import numpy as np
from commtopic.persistence.storage import write_model
print(flush=True)
input()
for turn in range(40):
    number = int(sys.argv[2]) + turn
    write_model(Path(sys.argv[1]), "Test", {"number": number, "array": np.full(9, number)})
"""
    storage.write_model(tmp_path, "Test", {"number": 0, "array": [0]})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    command = [sys.executable, "-c", script, tmp_path]
    with (
        subprocess.Popen([*command, "100"], **pipes) as first,
        subprocess.Popen([*command, "200"], **pipes) as second,
    ):
        for saver in (first, second):
            saver.stdout.readline()
        for saver in (first, second):
            saver.stdin.write(b"\n")
        while None in (first.poll(), second.poll()):
            state = storage.read_unchanged(tmp_path, lambda: storage.read_model(tmp_path, {}))
            assert set(state["array"]) == {state["number"]}
    assert (first.returncode, second.returncode) == (0, 0)
    assert storage.read_model(tmp_path, {})["number"] in (139, 239)
    assert len(contents(tmp_path)) == 3


def test_a_load_that_a_save_overtakes_gives_the_later_model(model, tweets, tmp_path, monkeypatch):
    model.save(tmp_path)
    later, load_file = PooledLDA(nr_topics=2, language="en").fit(tweets), storage.load_file

    def save_meanwhile(path):
        monkeypatch.undo()
        later.save(tmp_path)
        return load_file(path)

    monkeypatch.setattr(storage, "load_file", save_meanwhile)
    assert PooledLDA.load(tmp_path).topics_ == later.topics_


def test_loading_writes_nothing_so_a_read_only_folder_loads(model, tmp_path):
    model.save(tmp_path)
    changed = tmp_path.stat().st_mtime_ns
    tmp_path.chmod(0o555)
    assert PooledLDA.load(tmp_path).topics_ == model.topics_
    assert tmp_path.stat().st_mtime_ns == changed
    tmp_path.chmod(0o755)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:99], lambda b: bytes(len(b))])
def test_a_model_with_a_damaged_index_can_be_saved_again(damage, model, tmp_path):
    model.save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "model.json").write_bytes(damage((tmp_path / "model.json").read_bytes()))
    with pytest.raises(CommtopicError, match="save it again"):
        PooledLDA.load(tmp_path)
    model.save(tmp_path)
    assert PooledLDA.load(tmp_path).topics_ == model.topics_
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("text", ['{"of": "another tool"}', '{"of": "anoth'])
def test_another_tools_index_is_no_model_to_load_or_to_replace(text, model, tmp_path):
    (tmp_path / "model.json").write_text(text)
    for action in (PooledLDA.load, model.save):
        with pytest.raises(CommtopicError, match="not a saved model"):
            action(tmp_path)
    assert (tmp_path / "model.json").read_text() == text


def test_a_killed_first_save_can_be_repeated(model, tmp_path, kills, contents):
    killed = kills(tmp_path, lambda: model.save(tmp_path))
    assert len(killed) > 6
    for folder in killed:
        model.save(folder)
        assert contents(folder) == contents(tmp_path)
