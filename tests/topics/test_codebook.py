import pandas as pd
import pytest

from commtopic.topics.codebook import as_codebook

CODEBOOK = {"Health, care": ["hospitals", "My GP is away"], "Courts": ["judges"], "Café": []}
ROWS = [["Health, care", "hospitals"], ["", "My GP is away"], ["Courts", "judges"], ["Café", ""]]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_gives_the_same_codebook_however_it_was_saved(tmp_path, separator, encoding):
    table = pd.DataFrame(ROWS, columns=["NAME", "Description "]).to_csv(index=False, sep=separator)
    (tmp_path / "codebook.csv").write_bytes(f"Our codebook\n\n{table}\n\n".encode(encoding))
    assert as_codebook(tmp_path / "codebook.csv").entries == CODEBOOK


def test_a_workbook_and_a_table_give_the_same(tmp_path):
    table = pd.DataFrame(ROWS, columns=["Label", "Example 1"]).assign(Code=range(4))
    table.to_excel(tmp_path / "codebook.xlsx", index=False, engine="xlsxwriter")
    assert as_codebook(str(tmp_path / "codebook.xlsx")) == as_codebook(table)
    assert as_codebook(table).entries == CODEBOOK


def test_a_file_may_be_a_bare_list_of_names(tmp_path):
    (tmp_path / "codebook.txt").write_text("health care\ncourts\n")
    assert as_codebook(tmp_path / "codebook.txt").entries == {"health care": [], "courts": []}


def test_spellings_of_a_name_are_one_entry_and_other_is_none():
    given = {"Courts": [], "courts ": [], "Other": "Anything else"}
    assert as_codebook(given).entries == {"Courts": []}


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("Issue,Meaning\nTaxes,money\nPost,mail", {}),
        ("ID,Code name,Definition\n1,Taxes,money\n2,Post,mail", {"1": "Taxes", "2": "Post"}),
        ("Code,Label,Description\nT,Taxes,money\nP,Post,mail", {"t": "Taxes", "p": "Post"}),
        ("Theme,Code,Definition\nState affairs,Taxes,money\n,Post,mail", {}),
        ("Categories,Examples,Examples to exclude\nTaxes,money,fines\nPost,mail,poles", {}),
        ("1,Taxes,money\n2,Post,mail", {"1": "Taxes", "2": "Post"}),
    ],
)
def test_the_columns_are_told_apart_under_the_headings_that_people_use(text, codes, tmp_path):
    (tmp_path / "codebook.csv").write_text(text)
    codebook = as_codebook(tmp_path / "codebook.csv")
    assert (codebook.entries, codebook.codes) == ({"Taxes": ["money"], "Post": ["mail"]}, codes)
