import datetime
import errno
import json
import zipfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from slashclust import InputError
from slashclust.core.atomic import replacing
from slashclust.tables.files import ReadOptions, Sheet, Source, read, write

CSV = '''zip,card,price,cluster,note
00501,12345678901234567890,1.50,a,=1+1
10001,2,2,b," <r>x</r>, ""y"""
,3,3.25,a,<r><t>x</t></r>
'''
LABELS = {"cluster": np.array([0, -1, 0], np.int32)}


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in.csv").write_text(CSV)
    return read(tmp_path / "in.csv", ReadOptions())


def test_csv_cells_come_back_as_they_were(source, tmp_path):
    write(source, LABELS, tmp_path / "out.csv")
    lines = CSV.replace("cluster", "cluster_previous").splitlines()
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        f"{line},{end}" for line, end in zip(lines, ["cluster", 0, -1, 0], strict=True)
    ]


@pytest.mark.parametrize("name", ["out.xlsx", "out.parquet", "out.jsonl.gz", "out.json"])
def test_typed_formats_get_numbers_but_keep_zeros_and_long_ids(source, name, tmp_path):
    write(source, LABELS, tmp_path / name)
    frame = read(tmp_path / name, ReadOptions()).frame
    assert frame["zip"].to_list() == ["00501", "10001", None]
    assert frame["card"][0] == "12345678901234567890"
    assert frame["price"].to_list() == [1.5, 2, 3.25]
    assert frame["note"].to_list() == source.frame["note"].to_list()
    assert frame["cluster"].to_list() == [0, -1, 0]


def test_a_formula_stays_text_in_a_sheet(source, tmp_path):
    write(source, LABELS, tmp_path / "out.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert "=1+1" in sheet
    assert "<f>" not in sheet


def test_typed_columns_in_every_format(tmp_path):
    frame = pl.DataFrame(
        {
            "big": [2**62 + 1, 2, 3],
            "day": [datetime.date(2024, 1, 31)] * 3,
            "took": [datetime.timedelta(hours=1)] * 3,
            "vector": [[0.5, 1.0], None, []],
            "object": [{"a": "x"}] * 3,
            "raw": [b"\xff"] * 3,
        }
    )
    for name in ("a.parquet", "a.csv", "a.xlsx", "a.jsonl", "a.npz"):
        write(Source(frame), LABELS, tmp_path / name)
    assert_frame_equal(pl.read_parquet(tmp_path / "a.parquet").drop("cluster"), frame)
    assert read(tmp_path / "a.csv", ReadOptions()).frame.row(0) == (
        str(2**62 + 1),
        "2024-01-31",
        "PT1H",
        "[0.5,1.0]",
        '{"a":"x"}',
        "ff",
        "0",
    )
    assert read(tmp_path / "a.xlsx", ReadOptions()).frame.row(0)[:4] == (
        str(2**62 + 1),
        *frame.row(0)[1:3],
        "[0.5,1.0]",
    )
    assert (
        read(tmp_path / "a.jsonl", ReadOptions()).frame["big"][0] == np.load(tmp_path / "a.npz")["big"][0] == 2**62 + 1
    )


def test_a_cell_too_long_for_a_sheet_is_refused_not_cut(tmp_path):
    with pytest.raises(InputError, match="column 'text', data row 2"):
        write(Source(pl.DataFrame({"text": ["a", "b" * 40_000, "c"]})), LABELS, tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failed_write_leaves_the_old_file(fault, tmp_path):
    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(type(fault)), replacing(path) as scratch:
        scratch.write_text("half")
        raise fault
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_replacing_keeps_links_and_permissions(tmp_path):
    (real := tmp_path / "real").write_text("old")
    real.chmod(0o600)
    (link := tmp_path / "link").symlink_to(real)
    with replacing(link) as scratch:
        scratch.write_text("new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_json_records_come_back_as_they_were(tmp_path):
    records = [{"a": 1, "b": {"x": 1}}, {"a": "1", "b": {"y": "z"}, "c": "half \ud83d"}, {"a": 10**30}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    write(read(tmp_path / "in.jsonl", ReadOptions()), LABELS, tmp_path / "out.json")
    expected = [record | {"cluster": label} for record, label in zip(records, [0, -1, 0], strict=True)]
    assert json.loads((tmp_path / "out.json").read_text()) == expected


def test_a_workbook_takes_more_sheets(source, tmp_path):
    frame = pl.DataFrame({"name": ["=1+1\nsecond line"], "share": [0.25]})
    sheet = Sheet("Summary", frame, formats={"share": "0.0%"}, widths={"name": 30}, fills={"share": ["#FFE0C0"]})
    write(source, LABELS, tmp_path / "out.xlsx", sheets=[sheet])
    assert_frame_equal(read(tmp_path / "out.xlsx", ReadOptions(sheet="Summary")).frame, frame)
    with zipfile.ZipFile(tmp_path / "out.xlsx") as parts:
        styles, cells = (parts.read(f"xl/{name}.xml").decode() for name in ("styles", "worksheets/sheet2"))
    assert all(look in styles for look in ("0.0%", "FFE0C0", "wrapText"))
    assert 'ht="32' in cells
    assert "<f>" not in cells
