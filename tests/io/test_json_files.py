import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from commtopic import CommtopicError
from commtopic.io import json_files
from commtopic.io.envelopes import unwrap
from commtopic.io.files import HALF_WRITTEN, SkippedLines
from commtopic.io.json_files import document_values

POSTS = [{"text": f"😀 tea {n}", "n": n * 1.5, "seen": True} for n in range(100)]


@pytest.fixture(autouse=True, scope="module")
def small_window():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_files, "WINDOW", 100)
        yield


def read(document, skipped=None):
    values = document_values(io.StringIO(document), 0, skipped or SkippedLines())
    return [post for _, value in values for post in unwrap(value)]


@pytest.mark.parametrize(
    "document", [POSTS, {"query": {"q": "tea"}, "statuses": POSTS, "next": [1], "cursor": "a"}]
)
def test_posts_come_before_the_rest_of_the_document_is_read(document):
    text = json.dumps(document, indent=1, ensure_ascii=False)
    stream = io.StringIO(text)
    assert next(document_values(stream, 0, SkippedLines()))[1] == POSTS[0]
    assert stream.tell() <= 300
    assert read(text * 2) == POSTS * 2


@given(
    st.lists(st.text('a😀"\\\n}],', max_size=300)),
    st.sampled_from([None, 2]),
    st.sampled_from(["", "feed", "data"]),
)
def test_the_end_of_the_window_can_fall_anywhere(texts, indent, key):
    posts = [{"text": text, "seen": False, "n": -1.5e-7} for text in texts]
    assert read(json.dumps({key: posts} if key else posts, indent=indent)) == posts


def test_a_fault_far_into_a_document_is_named_by_its_line():
    lines = "[" + "".join(json.dumps(post) + ",\n" for post in POSTS)
    skipped = SkippedLines()
    assert read(lines + '{"text": "c', skipped) == POSTS
    assert skipped.lines == {HALF_WRITTEN: [101]}
    with pytest.raises(CommtopicError, match="line 101 is not valid JSON"):
        read(lines + '{"text" "c"},\n{}]')
