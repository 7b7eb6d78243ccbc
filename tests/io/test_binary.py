import bz2
import sqlite3
import tarfile
from contextlib import closing

import pandas as pd
import pytest
import rdata
from backports import zstd

from commtopic import CommtopicError
from commtopic.io.table import as_posts

TABLE = pd.DataFrame({"id_str": ["1", "2"], "user": ["synth_a", "b"], "text": ["Café 🌫", "tea"]})


def to_sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        TABLE[["user"]].to_sql("accounts", database)
        TABLE.to_sql("my posts", database)


WRITERS = {
    "sqlite": to_sqlite,
    "stata": lambda path: TABLE.to_stata(path, version=118),
    "arrow": TABLE.to_feather,
    "rds": lambda path: rdata.write_rds(path, TABLE.astype("string[python]")),
    "zstd": lambda path: path.write_bytes(zstd.compress(TABLE.to_csv().encode())),
    "bzip2": lambda path: path.write_bytes(bz2.compress(TABLE.to_csv().encode(), 1)),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_a_binary_file_is_known_by_its_content_and_its_damage_is_named(kind, tmp_path):
    path = tmp_path / "posts #1"
    WRITERS[kind](path)
    assert as_posts(path).equals(as_posts(TABLE))
    path.write_bytes(path.read_bytes()[:24] + bytes(20))
    with pytest.raises(CommtopicError, match="posts #1"):
        as_posts(path)


def test_a_file_that_is_not_read_is_named_with_a_remedy(tmp_path):
    TABLE.to_pickle(tmp_path / "a.pkl")
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "a.pkl")
    for name, remedy in (("a.pkl", "pandas.read_pickle"), ("a.tar.gz", "unpack it")):
        with pytest.raises(CommtopicError, match=remedy):
            as_posts(tmp_path / name)
