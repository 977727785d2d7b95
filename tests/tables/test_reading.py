import bz2
import datetime
import gzip
import json
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import duckdb
import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
import xlsxwriter

from slashclust import InputError
from slashclust.cli.inputs import prepare
from slashclust.cli.settings import Settings
from slashclust.tables.files import ReadOptions, read

HEADER = ["name", "town", "height", "pay", "born"]
ROWS = [
    [
        f"p{n}",
        ("Köln", "Paris, TX", "Oslo")[n % 3],
        1.5 + n * 7 % 40 / 100,
        900 + 137 * (n * 11 % 30),
        datetime.date(1990, 1 + n % 12, 1 + n % 28),
    ]
    for n in range(30)
]


def text(separator=",", cell=str, end="\n", rows=(HEADER, *ROWS)):
    def quoted(value):
        return f'"{cell(value)}"' if separator.strip(" ") in cell(value) else cell(value)

    return "".join(separator.join(map(quoted, row)) + end for row in rows)


def german(value):
    if isinstance(value, datetime.date):
        return f"{value:%d.%m.%Y}"
    return value if isinstance(value, str) else f"{value:,}".translate(str.maketrans(",.", ".,"))


def saved(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def matrix(path, **options):
    return prepare(path.name, read(path, ReadOptions(**options)), Settings()).data.matrix


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return matrix(saved(tmp_path_factory.mktemp("clean") / "a.csv", text()))


TOTALS = ["Total", "", "", sum(row[3] for row in ROWS), ""]
SAVED_AGAIN = {
    "german.csv": text(";", german, "\r\n"),
    "mark.csv": "\ufeff" + text(),
    "unicode.txt": text("\t", end="\r\n").encode("utf-16"),
    "mac.CSV": text(end="\r"),
    "spaced.csv": text(", "),
    "title.csv": "Staff list, 2024\n\n" + text(),
    "padded title.csv": "Staff;;;;\n;;;;\n" + text(";", german),
    "separator line.csv": "sep=|\n" + text("|"),
    "groups.csv": "Who,,Measures,,When\n" + text(),
    "units.csv": text(rows=[HEADER, ["", "", "m", "EUR", ""], *ROWS]),
    "gaps.csv": text(rows=[HEADER, [], *ROWS[:5], ["  "], [""] * 5, *ROWS[5:], [], [""] * 5]),
    "trailing.csv": text(end=",\n"),
    "totals.csv": text(rows=[HEADER, *ROWS, TOTALS]),
    "packed.tsv.gz": gzip.compress(text("\t").encode()),
    "packed.csv.bz2": bz2.compress(text().encode()),
    "no ending": text(),
    "lines.jsonl": "\r\n".join(json.dumps(dict(zip(HEADER, row, strict=True)), default=str) for row in ROWS),
    "array.json": json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS], default=str, indent=1),
}


@pytest.mark.parametrize("name", SAVED_AGAIN)
def test_a_table_saved_another_way_gives_the_same_matrix(name, tmp_path, clean):
    np.testing.assert_array_equal(matrix(saved(tmp_path / name, SAVED_AGAIN[name])), clean)


def test_another_encoding_is_named(tmp_path, clean):
    path = saved(tmp_path / "a.csv", text().encode("cp1252"))
    with pytest.raises(InputError, match=r"line 2 is not utf-8 .* --encoding"):
        matrix(path)
    np.testing.assert_array_equal(matrix(path, encoding="cp1252"), clean)


def test_a_workbook_with_a_cover_and_a_title(tmp_path, clean):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "dd/mm/yyyy"}) as workbook:
        workbook.add_worksheet("Cover").write(0, 0, "Confidential")
        sheet = workbook.add_worksheet("Staff")
        for place, row in enumerate([["Staff list"], [], HEADER, *ROWS, TOTALS]):
            sheet.write_row(place + 1, 1, row)
    np.testing.assert_array_equal(matrix(tmp_path / "a.xlsx"), clean)
    np.testing.assert_array_equal(matrix(tmp_path / "a.xlsx", sheet="staff", header_row=4), clean)
    with pytest.raises(InputError, match="the sheets are 'Cover', 'Staff'"):
        matrix(tmp_path / "a.xlsx", sheet="Data")


def test_parquet_and_zip(tmp_path, clean):
    pl.DataFrame(ROWS, HEADER, orient="row").write_parquet(tmp_path / "a[1].parquet")
    np.testing.assert_array_equal(matrix(tmp_path / "a[1].parquet"), clean)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", text())
    np.testing.assert_array_equal(matrix(tmp_path / "a.zip"), clean)


@pytest.mark.parametrize("library", [sqlite3, duckdb])
def test_databases_are_read_and_never_changed(library, tmp_path, clean):
    path = tmp_path / "a.db"
    with closing(library.connect(path)) as database:
        database.execute('CREATE TABLE "the ""staff""" (name TEXT, town TEXT, height DOUBLE, pay INTEGER, born DATE)')
        database.executemany(
            'INSERT INTO "the ""staff""" VALUES (?, ?, ?, ?, ?)', [[*row[:4], str(row[4])] for row in ROWS]
        )
        database.execute("CREATE TABLE other (a INTEGER)")
        database.commit()
    np.testing.assert_array_equal(matrix(path, table='the "staff"'), clean)
    assert len(read(path, ReadOptions(query='SELECT pay FROM "the ""staff""" LIMIT 4'))) == 4
    with pytest.raises(InputError, match="--table"):
        matrix(path)
    with pytest.raises(InputError, match=r"read-?only"):
        matrix(path, query="DROP TABLE other")


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("1,2\n3,4\n5,6\n", ["column_1", "column_2"], 3),
        ("1.5 2.5\n3.5   4.5\n", ["column_1", "column_2"], 2),
        ("1,5;2,5\n3,5;4,5\n", ["column_1", "column_2"], 2),
        ("5.1,NA,setosa\n4.9,3.0,setosa\n4.1,3.2,other\n", ["column_1", "column_2", "column_3"], 3),
        ("0,1\n0.5,0.7\n0.1,0.2\n", ["0", "1"], 2),
        ("land,2019,2020\nfr,3,4\nde,5,1\n", ["land", "2019", "2020"], 2),
        (",text\n0,a b\n1,c d\n", ["column_1", "text"], 2),
        ("a,,c\nx,y,z\nx,w,z\n", ["a", "column_2", "c"], 2),
        ("a,a,a_2\n1,2,3\n", ["a", "a_3", "a_2"], 1),
        ("firm,staff\nShell,5\nBP,4\nTotal,7\n", ["firm", "staff"], 3),
        ("x\n1\n2\n", ["x"], 2),
        ('item,n\n5" pipe,1\n6" pipe,2\n"two\nlines",3\n', ["item", "n"], 3),
    ],
)
def test_no_row_is_mistaken_for_a_header_or_a_total(content, names, rows, tmp_path):
    frame = read(saved(tmp_path / "a.csv", content), ReadOptions()).frame
    assert (frame.columns, len(frame)) == (names, rows)


def test_each_line_of_prose_is_a_row(tmp_path):
    lines = ["Hello, is it me?", 'She said "no', "a, b, and c", "Plain"]
    assert read(saved(tmp_path / "a.txt", "\r\n".join(lines)), ReadOptions()).frame["text"].to_list() == lines


def test_arrays(tmp_path):
    X = np.arange(24.0).reshape(6, 4)
    sparse = sp.csr_array(X)
    np.save(tmp_path / "images.npy", X.reshape(6, 2, 2))
    np.savez(tmp_path / "dense.npz", X=X, y=np.arange(6), notes=np.array([{}], object))
    sp.save_npz(tmp_path / "scipy.npz", sparse.tocsc())
    np.savez(
        tmp_path / "parts.npz",
        data=sparse.data,
        indices=sparse.indices,
        indptr=sparse.indptr,
        shape=X.shape,
        y=np.arange(6),
    )
    for name, columns in {"images.npy": [], "dense.npz": ["y"], "scipy.npz": [], "parts.npz": ["y"]}.items():
        source = read(tmp_path / name, ReadOptions())
        np.testing.assert_array_equal(sp.csr_array(source.matrix).toarray(), X)
        assert source.frame.columns == columns
    np.savez(tmp_path / "two.npz", a=X, b=2 * X)
    with pytest.raises(InputError, match="--array; the file holds 'a', 'b'"):
        read(tmp_path / "two.npz", ReadOptions())
    np.testing.assert_array_equal(read(tmp_path / "two.npz", ReadOptions(array="b")).matrix, 2 * X)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "the file is empty"),
        ("a.csv", "\n\n", "nothing in it"),
        ("a.csv", "a,b\n", "no rows"),
        ("a.csv", "a,b,c\n1,2,3\n4,5\n7,8,9\n", "line 3 has 2 value.s., but the table has 3"),
        ("a.csv", "a,b\n1,2\n3,4\n5,6,7\n", "line 4 has 3 value.s., but the table has 2"),
        ("a.csv", "1,2\n1,2,3\n4,5,6\n", "line 2 has 3 value.s., but the table has 2"),
        ("a.csv", 'a,b\n1,x\n2,"y\n3,z\n4,w\n', "line 3 opens a quote"),
        ("a.csv.gz", gzip.compress(b"a,b\n" * 99)[:-9], "cannot unpack"),
        ("a.jsonl", '{"a": 1}\n{"a": }\n', "line 2, column 7 is not JSON"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.parquet", "PAR1 and no more", "parquet"),
        ("a.xlsx", "a,b\n1,2\n", "not a workbook"),
        ("a.npy", "a,b\n1,2\n", "not an array"),
        ("a.npz", "PK\x03\x04", "not an array"),
        ("a.h5ad", "a,b\n1,2\n", "not an AnnData file"),
        ("a.db", "a,b\n1,2\n" * 50, "not a database"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files(name, content, message, tmp_path):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read(saved(tmp_path / name, content), ReadOptions())


def test_files_are_read_without_the_heavy_libraries():
    code = "import sys, slashclust.tables.files; print(*{'numba', 'sklearn', 'scipy', 'pandas'} & set(sys.modules))"
    assert not subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.split()
