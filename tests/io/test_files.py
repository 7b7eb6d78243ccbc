import shutil
from hashlib import sha256
from pathlib import Path

import pytest

from commtopic import CommtopicError
from commtopic.io.reading import read_table
from commtopic.paths import RESULT_MARK

FIXTURES = Path(__file__).parent / "fixtures"
RESULTS = {
    "posts.csv": "\ufefftext,topic\nours,0\n",
    "representatives.csv": "\ufeffTopic,Text\n0,ours\n",
    "scores.txt": "ours\n",
}


def texts(place):
    return sorted(read_table(place)["text"])


@pytest.mark.parametrize("zipped", [False, True])
def test_an_archive_hides_its_own_parts_and_no_other_file(zipped, tmp_path, save):
    shutil.copytree(FIXTURES / "x_archive", tmp_path / "in/x")
    mine = ["in/a.csv", "in/more/b.csv", "in/x/c.csv", "in/x/data/d.csv"]
    for name in mine:
        save(f"text\n{name}\n", name)
    for name in ("Your archive.html", "assets/a.txt", "data/direct_messages_media/a.txt"):
        save("private", f"in/x/{name}")
    place = tmp_path / "in"
    place = shutil.make_archive(str(tmp_path / "all"), "zip", place) if zipped else place
    assert texts(place) == sorted([*mine, *texts(FIXTURES / "x_archive")])


@pytest.fixture
def result(tmp_path, save):
    for name, content in RESULTS.items():
        save(content, f"data/jan/{name}")
    save("text\nours\n", "data/jan/posts-by-topic/topic=0/a.csv")
    for name in ("model.json", f"part-{'0' * 32}.json"):
        save('{"text": "ours"}', f"data/jan/model/{name}")
    lines = [f"{sha256(text.encode()).hexdigest()} {name}\n" for name, text in RESULTS.items()]
    save("".join([*lines, "0 posts-by-topic/\n"]), f"data/jan/{RESULT_MARK}")
    return tmp_path / "data/jan"


def test_a_result_hides_what_was_written_and_no_other_file(result, save, tmp_path):
    save("text\njan\n", "data/jan/a.csv")
    save("text\nlate\n", "data/jan/late/b.csv")
    zipped = shutil.make_archive(str(tmp_path / "all"), "zip", result.parent)
    assert texts(result) == texts(result.parent) == texts(zipped) == ["jan", "late"]


def test_a_result_that_was_edited_is_not_read_but_a_file_in_its_place_is(result, save):
    save("Topic;Text;checked\r\n0;ours;yes\r\n", "data/jan/representatives.csv")
    save("text\nmine\n", "data/jan/posts.csv")
    assert texts(result) == ["mine"]


def test_a_result_is_read_when_it_is_named(result):
    assert texts(result / "posts.csv") == texts(result / "posts-by-topic") == ["ours"]
    with pytest.raises(CommtopicError, match="holds only results; name a file"):
        read_table(result)
