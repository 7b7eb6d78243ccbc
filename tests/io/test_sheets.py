import pytest
import xlsxwriter

from commtopic import CommtopicError
from commtopic.io.reading import read_sheet, read_table

NAMES = ["topic", "label"]
ROWS = [["My codebook"], [], ["Topic", " LABEL", "note"], ["0", "Café"], [""] * 3, ["1", "NA", "x"]]
SHEET = {"topic": ["0", "1"], "label": ["Café", "NA"], "note": ["", "x"]}


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_sheet_is_read_as_people_save_it(save, caplog, separator, encoding):
    path = save("\r\n".join(map(separator.join, ROWS)).encode(encoding))
    assert read_sheet(path, NAMES).to_dict(as_series=False) == SHEET
    assert "line 1: above the header" in caplog.text


def test_a_sheet_is_found_in_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "codes.xlsx", {"strings_to_numbers": True}) as book:
        book.add_worksheet().write(0, 0, "Notes")
        sheet = book.add_worksheet()
        for number, row in enumerate(ROWS):
            sheet.write_row(number, 0, row)
    assert read_sheet(tmp_path / "codes.xlsx", NAMES).to_dict(as_series=False) == SHEET


def test_a_sheet_with_no_header_keeps_every_row(save):
    sheet = read_sheet(save("Tea;cups, pots\nMilk;cows, goats;more\n"), NAMES)
    assert sheet.columns == ["0", "1", "2"]
    assert sheet.rows() == [("Tea", "cups, pots", ""), ("Milk", "cows, goats", "more")]


def test_an_error_in_a_sheet_names_the_file(save):
    with pytest.raises(CommtopicError, match=r"codes\.csv: the row at line 2"):
        read_sheet(save('topic,label\n0,"Tea\n1,Milk\n', "codes.csv"), NAMES)


def test_quotes_within_a_cell_need_not_be_doubled(save):
    path = save('id;text;n\n1;"I said "tea", twice";0\n2;""Tea" it is";0\n')
    assert read_table(path)["text"].to_list() == ['I said "tea", twice', '"Tea" it is']
