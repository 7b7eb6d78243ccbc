import csv
import gzip
import io
import json
import shutil
import zipfile
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from commtopic import CommtopicError, read_posts
from commtopic.io.columns import MAX_COLUMNS, MAX_TEXT_CHARS
from commtopic.io.files import MAX_BLANK_CHARS, MAX_RECORD_CHARS
from commtopic.io.reading import read_table
from commtopic.io.table import as_posts

FIXTURES = Path(__file__).parent / "fixtures"
ROWS = [
    ["Tweet Id", "Username", "Text", "Date", "label"],
    ["1367414528709562369", "synth_a", 'Un café, "s\'il vous plaît";\nmerci', "2021-03-04", "x"],
    ["1367415787000766467", "synth_b", "¿Qué pasó…?", "2021-03-05 23:30", "y"],
    ["1367417045291970565", "synth_c", "Plain #Tag", "2021-03-06", "y"],
]
TEXTS = [row[2] for row in ROWS[1:]]


def as_csv(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def as_json_lines(*texts):
    return "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts)


SAVED_OTHERWISE = {
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "bars": as_csv(delimiter="|"),
    "old Mac line ends": as_csv(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "byte order mark": as_csv().encode("utf-8-sig"),
    "UTF-16": as_csv(delimiter="\t").encode("utf-16"),
    "Windows-1252": as_csv().encode("cp1252"),
    "gzip": gzip.compress(as_csv().encode()),
    "title": as_csv([["Tweets"], [], ["Saved on", "2021-04-01"], *ROWS]),
    "Excel's hint": "sep=;\n" + as_csv(delimiter=";"),
    "empty rows": as_csv([*ROWS[:2], [], [" "], *ROWS[2:], [""] * 5]),
    "capitals": as_csv([[f"{name.upper()} " for name in ROWS[0]], *ROWS[1:]]),
    "trailing separator": as_csv([[*row, ""] for row in ROWS]),
    "appended with its header": as_csv() * 2,
    "totals": as_csv([*ROWS, ["Total", "", "", "", "3"]]),
}


@pytest.mark.parametrize("way", SAVED_OTHERWISE)
def test_a_table_saved_another_way_gives_the_same_posts(way, save):
    posts = as_posts(save(SAVED_OTHERWISE[way], "other.dat"))
    assert posts["text"].to_list() == TEXTS
    assert posts.equals(as_posts(save(as_csv())))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_json_is_read_in_any_usual_encoding(encoding, save):
    path = save(as_json_lines(*TEXTS).encode(encoding), "posts.txt")
    assert read_table(path)["text"].to_list() == TEXTS


@pytest.mark.parametrize("orient", ["columns", "records", "index", "table"])
def test_json_from_pandas_is_read(orient, save):
    path = save(pd.DataFrame({"text": TEXTS, "label": 1}).to_json(orient=orient), "posts.json")
    assert read_table(path).select("text", "label").rows() == [(text, 1) for text in TEXTS]


def test_a_workbook_is_read_from_the_sheet_with_posts_and_its_long_numbers_are_no_ids(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "posts.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Synthetic posts")
        sheet = book.add_worksheet()
        sheet.write_row(2, 1, ROWS[0])
        sheet.write_row(3, 1, [int(ROWS[1][0]), "synth_a", "one", None, 7])
        sheet.write(3, 4, datetime(2021, 3, 4, 9), book.add_format({"num_format": "dd/mm/yy"}))
    posts = read_table(tmp_path / "posts.xlsx").select("id", "text", "created_at", "label")
    assert posts.rows() == [(None, "one", datetime(2021, 3, 4, 9, tzinfo=UTC), 7)]


@pytest.mark.parametrize(
    ("name", "header"), [("posts.txt", ""), ("posts", ""), ("posts.csv", "text\n")]
)
def test_a_post_on_each_line_keeps_its_commas(name, header, save):
    texts = ["[News] one, two", "tweet", "three; four, five, six"]
    assert read_table(save(header + "\n\n".join(texts), name))["text"].to_list() == texts


def test_tab_separated_posts_need_no_quoting(save):
    path = save('id\ttext\n1\t"Tea" he said\n2\t"open\n3\tplain\n', "posts.tsv")
    assert read_table(path)["text"].to_list() == ['"Tea" he said', '"open', "plain"]


def test_files_folders_and_zips_give_the_same_posts_with_their_source(tmp_path, save, caplog):
    (tmp_path / "in").mkdir()
    paths = [save(as_csv(), "in/a.csv"), save(as_json_lines("more"), "in/b.jsonl")]
    save("About these files", "in/README.txt")
    save("name,followers\nsynth_a,3\n", "in/users.csv")
    archive = shutil.make_archive(str(tmp_path / "all"), "zip", tmp_path / "in")
    for sources in (paths, [paths], [tmp_path / "in"], [archive]):
        posts = read_posts(*sources, source_column="file")
        assert posts["text"].tolist() == [*TEXTS, "more"]
        assert [Path(file).name for file in posts["file"]] == [*["a.csv"] * 3, "b.jsonl"]
    assert "users.csv: no column looks like the text" in caplog.text


def test_a_zipped_archive_names_its_owner(tmp_path):
    archive = shutil.make_archive(str(tmp_path / "x"), "zip", FIXTURES / "x_archive")
    assert set(read_table(archive)["author"]) == {"synth_owner"}


def test_repeated_ids_are_dropped_and_counted(save, caplog):
    assert len(read_posts(save(as_csv()), save(as_csv(), "again.csv"))) == 3
    assert "Left out 3 repeats" in caplog.text


def test_row_numbers_in_two_files_are_not_repeats(save):
    paths = save("id,text\n1,a\n2,b\n2,b again\n"), save("id,text\n1,c\n2,b\n", "more.csv")
    assert read_table(paths)["text"].to_list() == ["a", "b", "b again", "c"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["None", "NA", "Left", "", "-", "null"], ["None", "NA", "Left", None, "-", "null"]),
        (["None", "None"], ["None", "None"]),
        (["1.1", "1.10", "2"], ["1.1", "1.10", "2"]),
        (["1", "NA", ""], [1, None, None]),
        (["1", "1.0", "2.5", "nan"], [1.0, 1.0, 2.5, None]),
    ],
)
def test_a_label_stays_as_written_and_numbers_can_have_gaps(cells, values, save):
    path = save(as_csv([("text", "label"), *(("a", cell) for cell in cells)]))
    assert read_table(path)["label"].to_list() == values


def test_our_own_output_reads_back_unchanged(tmp_path):
    posts = read_posts(FIXTURES / "bluesky_feed.json", FIXTURES / "twitter_v1.jsonl")
    posts.to_parquet(tmp_path / "a.parquet")
    posts.to_csv(tmp_path / "a.csv", index=False)
    posts.to_json(tmp_path / "a.jsonl", orient="records", lines=True, date_format="iso")
    for path in tmp_path.iterdir():
        assert as_posts(path).equals(as_posts(posts)), path.name


def test_columns_can_be_named_even_within_records(save):
    path = save("Sample\nWords,Who,text\none,Synth_A,other\n")
    posts = read_table(path, columns={"text": "words", "author": "Who"})
    assert posts.select("text", "author", "text_in_file").rows() == [("one", "synth_a", "other")]
    nested = save('{"doc": {"words": "two"}}', "posts.json")
    assert read_table(nested, columns={"text": "doc.words"})["text"].to_list() == ["two"]


@pytest.mark.parametrize(
    ("options", "authors"),
    [
        ({"where": {"Label": "Y"}}, "bc"),
        ({"where": {"label": ["x", "y"], "author": "@Synth_A"}}, "a"),
        ({"where": {"hashtags": "#tag"}}, "c"),
        ({"since": "2021-03-05"}, "bc"),
        ({"until": date(2021, 3, 5)}, "ab"),
        ({"since": "2021-03-06T00:45+01:00"}, "c"),
    ],
)
def test_posts_are_selected_by_value_and_date(options, authors, save):
    assert "".join(name[-1] for name in read_table(save(as_csv()), **options)["author"]) == authors


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": {"labl": "x"}}, "no column 'labl'; the columns are .*label"),
        ({"where": {"label": "z"}}, "its values are y, x"),
        ({"since": "04/03/2021"}, "write it as 2024-03-01"),
        ({"since": "2022-01-01"}, "they run from 2021-03-04 to 2021-03-06"),
        ({"since": "2022-01-01", "until": "2021-01-01"}, "swap them"),
        ({"columns": {"txt": "Text"}}, "use one of id, author, text"),
        ({"columns": {"text": "Body"}}, "no column 'Body'"),
    ],
)
def test_a_bad_option_says_what_would_work(options, message, save):
    with pytest.raises(CommtopicError, match=message):
        read_posts(save(as_csv()), **options)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", as_json_lines("é", "b", "é").encode()[:-4], "line 3: the last record is half"),
        ("a.jsonl", '{"text": "é"}\n{"te\n{"text": "b"}', "line 2: not valid JSON"),
        ("a.jsonl", 'xt": "a"}\n{"text": "é"}\n{"text": "b"}', "line 1: not valid JSON"),
        ("a.json", '[{"text": "é"},\n{"text": "b"},\n{"text": "c', "line 3: the last record"),
        ("a.csv", 'id,text\n1,é\n2,b\n3,"c, d', "line 4: the last record is half"),
        ("a.csv", "id,text,n\n1,é,0\n2,x,y,0\n3,b,0\n", "line 3: more cells"),
        ("a.csv", "id,text,n\n1,é,0\n2,b,0\n3,c", "line 4: fewer cells"),
        ("a.jsonl.gz", gzip.compress(as_json_lines("é", "b").encode())[:-6], "is cut short"),
    ],
    ids=range(8),
)
def test_a_broken_record_costs_itself_alone_and_is_named(name, content, message, save, caplog):
    assert read_table(save(content, name))["text"].to_list() == ["é", "b"]
    assert name in caplog.text
    assert message in caplog.text


def test_half_an_emoji_and_nan_do_not_cost_a_post(save):
    path = save('{"text": "tea \\ud83d", "score": NaN}\n', "posts.jsonl")
    assert read_table(path)["text"].to_list() == ["tea ?"]


def zip_of(name, content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(name, content)
    return packed.getvalue()


BAD_FILES = [
    ("empty.csv", "", "there are no posts"),
    ("header.csv", "id,text\n", "there are no posts"),
    ("names.csv", "Who,Words\na,b\n", "among: Who, Words; name it with --column text=NAME"),
    ("quote.csv", 'id,text\n1,a\n2,"b\n3,c\n', "line 3 has a stray or unclosed quotation"),
    ("users.jsonl", '{"data": [{"id": "1", "username": "synth_a"}]}', "no column looks like"),
    ("broken.json", '[{"text": "a"},\n{"text" "b"},\n{"text": "c"}]', "line 2 is not valid"),
    ("other.ndjson", '{"source_platform": "tiktok.com", "data": {}}', "from 'tiktok.com'"),
    ("page.txt", "<!DOCTYPE html><p>Not found", "not CSV, JSON"),
    ("image.png", b"\x89PNG" + bytes(500), "not CSV, JSON"),
    ("cut.parquet", b"PAR1 and no more", "cannot be read"),
    ("cut.zip", zip_of("a.csv", "text\na")[:40], "cannot be read"),
    ("images.zip", zip_of("a.png", ""), "holds no CSV"),
    ("deep.jsonl", '{"a":' * 100_000 + "1" + "}" * 100_000, "line 1 is nested"),
    ("deep.json", '[{"a":' * 100_000 + "1" + "}]" * 100_000, "line 1 is nested"),
    ("wide.csv", "text" + ",a" * MAX_COLUMNS + "\na\n", "limit is 2,000 columns"),
    ("long.txt", "a" * (MAX_TEXT_CHARS + 1), "post 1 is over the limit"),
    ("blank.gz", gzip.compress(b"\n" * (MAX_BLANK_CHARS + 1)), "blank space is over the limit"),
    ("blank.json", "[" + "\n" * MAX_BLANK_CHARS + "]", "blank space is over the limit"),
    ("huge.gz", gzip.compress(b"a" * (MAX_RECORD_CHARS + 1), 1), "line 1 is over the limit"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD_FILES, ids=[f[0] for f in BAD_FILES])
def test_a_bad_file_is_named_with_its_cause(name, content, message, save):
    with pytest.raises(CommtopicError, match=f"{name}.*{message}"):
        read_posts(save(content, name))


def test_a_missing_file_is_named():
    with pytest.raises(CommtopicError, match="no file or folder 'nowhere'"):
        read_posts("nowhere")


@given(
    texts=st.lists(st.text("ab é😀,;|\t\"'\n\\", min_size=1).map("a{}".format), min_size=1),
    separator=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-16"]),
)
def test_any_text_survives_a_csv(texts, separator, encoding, tmp_path_factory):
    path = tmp_path_factory.mktemp("csv") / "posts.csv"
    path.write_bytes(
        as_csv([("id", "text"), *enumerate(texts)], delimiter=separator).encode(encoding)
    )
    assert read_table(path)["text"].to_list() == texts


@given(st.sampled_from(sorted(FIXTURES.glob("*.*"))), st.floats(0, 1), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused_with_our_own_error(tmp_path_factory, file, place, junk):
    content, path = file.read_bytes(), tmp_path_factory.mktemp("damaged") / file.name
    cut = int(place * len(content))
    path.write_bytes(content[:cut] + junk + content[cut + 9 :])
    with suppress(CommtopicError):
        read_posts(path)


def test_nesting_within_the_limit_is_read(save):
    path = save('{"text": "a", "more":' + '{"a":' * 500 + "1" + "}" * 501, "posts.jsonl")
    assert read_table(path)["text"].to_list() == ["a"]


@pytest.mark.parametrize("whole", ["el niño está aquí", "plain"])
@pytest.mark.parametrize(
    "form", [b"text\n%s\n%s\n", b'\n{"text": "%s"}\n{"text": "%s"}', b'[\n"%s",\n"%s"]']
)
def test_a_cut_character_names_its_line_and_garbles_no_other(whole, form, save, caplog):
    path = save(form % (whole.encode(), b"cut \xe2\x80 x"))
    assert read_table(path)["text"].to_list() == [whole, "cut ?? x"]
    assert "a character is cut or broken at line 3" in caplog.text


def test_a_control_character_does_not_change_the_encoding(save):
    assert read_table(save("text\n\x1b[31mniño\n"))["text"].to_list() == ["\x1b[31mniño"]


def test_a_long_cell_is_read_without_changing_the_limit_of_the_csv_module(save):
    limit = csv.field_size_limit()
    text = "a" * (limit + 1)
    assert read_table(save(f"id,text\n1,{text}\n"))["text"].to_list() == [text]
    assert csv.field_size_limit() == limit
