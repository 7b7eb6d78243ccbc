from hashlib import sha256

from commtopic.io.provenance import Inputs
from commtopic.io.reading import read_inputs


def test_every_row_is_a_post_or_is_counted_as_left_out(save):
    rows = "1,en,2024-03-02,tea\n" * 3 + "2,es,2024-03-02,té\n3,en,2023-01-01,old\n4,en,,when\n5\n"
    path = save("id,lang,date,text\n" + rows)
    posts, inputs = read_inputs(path.parent, where={"lang": "en"}, since="2024-01-01")
    assert posts["text"].to_list() == ["tea"]
    assert inputs.files == [("posts.csv", sha256(path.read_bytes()).hexdigest())]
    assert inputs.left_out == {
        "lines that hold no whole post": 1,
        "not in lang=en": 1,
        "posts that have no date": 1,
        "outside the period": 1,
        "repeats": 2,
    }


def test_joined_inputs_list_a_file_once_and_add_their_counts():
    first = Inputs([("a.csv", "1")], {"repeats": 2})
    later = Inputs([("a.csv", "1"), ("a.csv", "2")], {"repeats": 1, "outside the period": 4})
    assert first.joined(later) == Inputs(later.files, {"repeats": 3, "outside the period": 4})
