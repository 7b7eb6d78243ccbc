import mmap
import sys
import threading
import time
from datetime import UTC, datetime
from unittest.mock import patch

import numpy as np
import polars as pl
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from commtopic import read_posts
from commtopic.arrays import slices
from commtopic.execution import memory
from commtopic.paths import cache_folder


@pytest.fixture
def files_mapped(monkeypatch):
    mapped, real = [], memory._memory_map
    monkeypatch.setattr(memory, "MAX_BYTES_IN_MEMORY", 1)
    monkeypatch.setattr(memory, "_memory_map", lambda file: mapped.append(file) or real(file))
    return mapped


@given(st.integers(0, 50), st.integers(1, 20))
def test_slices_cover_every_item_once(n, size):
    assert [item for part in slices(n, size) for item in range(n)[part]] == list(range(n))
    assert all(part.stop - part.start <= size for part in slices(n, size))


def test_a_table_on_disk_is_the_same_and_has_no_name(files_mapped):
    table = pl.DataFrame(
        {
            "text": ["a text that is longer than twelve bytes", None, "é"],
            "tags": [["one", "two"], [], None],
            "time": [datetime(2024, 3, 1, tzinfo=UTC), None, None],
            "kind": pl.Series(["x", "y", "x"], dtype=pl.Categorical),
            "rank": pl.Series(["low", None, "high"], dtype=pl.Enum(["low", "high"])),
            "record": [{"n": 1}, {"n": 2}, None],
            "nothing": [None] * 3,
        }
    )
    before = set(cache_folder().glob("*"))
    moved = memory.spilled([table, table[1:], table[:0]])
    for one, other in zip(moved, [table, table[1:], table[:0]], strict=True):
        assert_frame_equal(one, other)
    assert len(files_mapped) == 2
    assert set(cache_folder().glob("*")) == before


@given(st.lists(st.integers(0, 19)))
def test_rows_gathered_by_the_chunk_come_in_the_order_asked(rows):
    table, rows = pl.DataFrame({"n": range(20)}), np.array(rows, dtype=int)
    with patch.object(memory, "_GATHER_CHUNK_ROWS", 3):
        assert memory.gathered(table, rows)["n"].to_list() == rows.tolist()


@pytest.mark.usefixtures("files_mapped")
def test_rows_on_disk_are_the_same():
    rows = np.random.default_rng(0).normal(size=(7, 3)).astype(np.float16)
    moved = memory.spilled_rows(iter([rows[:4], rows[4:]]), 7)
    assert np.array_equal(moved, rows)
    assert isinstance(moved.base.base.obj, mmap.mmap)


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's count of resident pages")
@pytest.mark.usefixtures("files_mapped")
def test_pages_that_were_read_are_released_by_a_thread_that_ends_with_the_block():
    def resident():
        maps = psutil.Process().memory_maps()
        return sum(each.rss for each in maps if each.path.startswith(str(cache_folder())))

    threads = set(threading.enumerate())
    rows = memory.spilled_rows(iter([np.ones((1000, 1000))]), 1000)
    rows.sum()
    assert resident() >= rows.nbytes
    with memory.bounded_memory(), memory.bounded_memory():
        assert len(set(threading.enumerate()) - threads) == 1
        deadline = time.monotonic() + 10
        while resident() and time.monotonic() < deadline:
            time.sleep(0.05)
        assert resident() == 0
    assert set(threading.enumerate()) <= threads


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_file_read_through_the_disk_gives_the_same_posts(
    suffix, synthetic_tweets, tmp_path, request
):
    table, path = pl.from_pandas(synthetic_tweets).drop("mentions", "hashtags"), tmp_path / "posts"
    getattr(table, f"write_{suffix.replace('jsonl', 'ndjson')}")(path)
    in_memory = read_posts(path)
    mapped = request.getfixturevalue("files_mapped")
    assert read_posts(path).equals(in_memory)
    assert mapped
