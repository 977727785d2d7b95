"""No row is lost or invented, and the notes count whatever is skipped."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pytest
import xlsxwriter

from slashclust import InputError
from slashclust.core import memory
from slashclust.tables.files import unpacking


@pytest.mark.parametrize(
    "lines",
    [
        ["Hello, I lost my card", "Hi, where is my money", "Sorry, what is the rate"],
        ["I paid 5,000 for it", "It costs 1,200 a month", "Is 3,500 too much"],
        ["Smith, John", "Jones, Mary", "Lee, Ann"],
        ["first thought; second thought", "one more; and another"],
        ["Only one line"],
    ],
)
def test_punctuation_makes_no_table_of_prose(lines, opened):
    assert opened("a.txt", "\n".join(lines)).frame.to_dict(as_series=False) == {"text": lines}


@pytest.mark.parametrize("content", ["label,text\na,b c\nd,e f", "name, age\nAnn, 5\nBo, 7", "a\tb\nc d\te\nf\tg"])
def test_a_text_file_can_still_be_a_table(content, opened):
    assert opened("a.txt", content).frame.shape == (2, 2)


@pytest.mark.parametrize(
    ("rows", "has_header"),
    [
        (["red,small", "blue,large", "red,large", "blue,small", "red,small"], False),
        (["red,small", "blue,large"] * 5, False),
        (["ann,red,NA", "bob,red,1", "cy,blue,2", "di,red,3"], False),
        (["colour,size", "blue,large", "red,large", "blue,small", "red,small"], True),
        (["milk,bread", "milk,", ",bread", "milk,bread"], True),
        (["kind,size", *["kind,small", "other,large"] * 3], True),
    ],
)
def test_a_first_row_whose_words_recur_is_data(rows, has_header, opened):
    source = opened("a.csv", "\n".join(rows))
    assert len(source) == len(rows) - has_header
    assert source.notes == ([] if has_header else ["no header row was found (see --header-row)"])


@pytest.mark.parametrize(
    ("name", "content", "rows", "note"),
    [
        (
            "a.csv",
            "0,1\n0.5,0.7\n0.1,0.2\n",
            2,
            "row 1 (0, 1) is taken for the columns' names; if it is data, say --header-row 0",
        ),
        ("a.csv", "a,b\n1,2\n,\n3,4\n\n5,6\n\n\n", 3, "skipped 2 empty rows"),
        ("a.csv", "a,b,\n1,2,\n3,4,\n", 2, "skipped 1 column with no name and no values"),
        ("a.csv", "a,b\n1,2\n3,4\na,b\n5,6\n7,8\n9,9\n", 5, "skipped 1 repeat of the header"),
        ("a.txt", "one thing\n\nanother thing\n", 2, "skipped 1 empty line"),
    ],
)
def test_whatever_is_not_data_is_counted(name, content, rows, note, opened):
    source = opened(name, content)
    assert (len(source), source.notes[-1]) == (rows, note)


@pytest.mark.parametrize(
    "content",
    ["a,b,c,d,e", "Report\nfor May\n\na,b,c,d,e\n", "Report\nfor May\nby Ann\na,b,c,d,e\n", "By, Ann\n\na,b,c\n,,\n"],
)
def test_a_header_and_no_rows(content, opened):
    with pytest.raises(InputError, match="there are no rows"):
        opened("a.csv", content)


def test_a_hidden_sheet_is_passed_over(tmp_path, opened):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        lookup, shown = book.add_worksheet("lookup"), book.add_worksheet("data")
        lookup.write_column(0, 0, ["code", *range(500)])
        shown.write_column(0, 0, ["pay", 5, 7])
        shown.activate()
        lookup.hide()
    assert opened("a.xlsx").frame.to_dict(as_series=False) == {"pay": [5, 7]}
    assert len(opened("a.xlsx", sheet="lookup")) == 500


def test_each_cell_of_a_merge_has_its_value(tmp_path, opened, modelled):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range(0, 0, 0, 2, "Sales by region")
        sheet.merge_range(1, 0, 2, 0, "region")
        sheet.merge_range(1, 1, 1, 2, "amounts")
        sheet.write_row(2, 1, ["low", "high"])
        for place, region in enumerate(["north", "south"]):
            sheet.merge_range(3 + 4 * place, 0, 6 + 4 * place, 0, region)
        for row in range(3, 10):
            sheet.write_row(row, 1, [row, row * row])
        sheet.merge_range(10, 1, 10, 2, 6)
    source = opened("a.xlsx")
    assert source.frame["region"].to_list() == ["north"] * 4 + ["south"] * 4
    assert source.frame.row(-1, named=True) == {"region": "south", "low": 6, "high": 6}
    assert modelled(source).model.columns[0].kind == "category"


@pytest.mark.filterwarnings("ignore:column 'mass'")
def test_a_typed_number_among_text_keeps_its_value(tmp_path, opened, modelled):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["mass", 1.234, 2.345])
        sheet.write_formula(3, 0, "=1/0", None, "#DIV/0!")
        sheet.write_column(0, 1, ["length", "1,5", "2,5", "3,5"])
    source = opened("a.xlsx")
    assert source.frame["mass"][2] == "#DIV/0!"
    assert modelled(source).values["mass"].to_list() == [1.234, 2.345, None]


def test_arrays_that_are_not_read_are_named(tmp_path, opened):
    np.savez(tmp_path / "a.npz", X=np.ones((3, 2)), y=np.arange(3), names=np.arange(2))
    assert opened("a.npz").notes == ["not read, for lack of one plain value a row: 'names' (see --array)"]


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.bz2", "a.csv.xz", "a.zip", "a.xlsx"])
def test_a_file_that_unpacks_past_the_limit_is_refused(name, tmp_path, opened, monkeypatch):
    monkeypatch.setattr(unpacking, "ALWAYS_ALLOWED", 10**6)
    content = b"1,2\n" * 500_000
    if packer := {"a.csv.gz": gzip, "a.csv.bz2": bz2, "a.csv.xz": lzma}.get(name):
        (tmp_path / name).write_bytes(packer.compress(content))
    else:
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.csv", content)
    with pytest.raises(InputError, match="unpacks to more than 1 MB"):
        opened(name)


def test_the_stated_limit_stops_a_small_file_of_many_gigabytes(opened):
    with pytest.raises(InputError, match="unpacks to more than 200 MB"):
        opened("a.csv.gz", gzip.compress(b"0,0\n" * 2**22) * 40)


def test_cells_that_the_memory_cannot_hold_are_refused(opened, monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda: 5e7)
    with pytest.raises(InputError, match=r"needs at least 0\.08 GB of memory"):
        opened("a.csv", b"1,2\n" * 2**21)


def test_remarks_in_the_margin_are_left_out_and_named(opened, modelled):
    remarks = {3: "Spending is in euros a year", 4: "The source is our own survey"}
    source = opened("a.csv", "fresh,milk,\n" + "".join(f"{n % 7},{n % 9},{remarks.get(n, '')}\n" for n in range(60)))
    assert modelled(source).summary().row(2)[:3] == ("column_3", "text", "left out (nearly empty)")
