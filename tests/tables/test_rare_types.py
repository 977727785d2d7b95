"""A column of a type that we cannot model is left out, said so, and written back."""

import datetime
import decimal
import json
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from slashclust import InputError
from slashclust.tables import Table, files

LABELS = {"cluster": np.zeros(4, np.int32)}
X = [0.5, 1.5, 2.5, 9.0]
TENSORS = np.arange(16, dtype=np.float32).reshape(4, 2, 2)
# Each column, its kind, and its first cell as text.
ARROW = {
    "map": (pa.array([[("a", 1)]] * 4, pa.map_(pa.string(), pa.int64())), "other", '{"a":1}'),
    "odd map": (pa.array([[(1, b"x")]] * 4, pa.map_(pa.int8(), pa.binary())), "other", '{"1": "78"}'),
    "json": (pa.array(['{"a": 1}'] * 4, pa.json_()), "other", '{"a": 1}'),
    "lists of bytes": (pa.array([[b"\xff"]] * 4), "other", '["ff"]'),
    "tensor": (pa.FixedShapeTensorArray.from_numpy_ndarray(TENSORS), "vector", "[0.0,1.0,2.0,3.0]"),
    "bool8": (pa.ExtensionArray.from_storage(pa.bool8(), pa.array([1, 0, 0, 2], pa.int8())), "number", "true"),
    "month": (pa.array(pd.Series(pd.period_range("2020", periods=4, freq="M"))), "date", "2020-01"),
    "quarter": (pa.array(pd.Series(pd.PeriodIndex(["2020Q2", "2021Q1"] * 2, freq="Q"))), "category", "2020Q2"),
    "interval": (pa.array(pd.Series(pd.IntervalIndex.from_tuples([(0, 1), (1, 5)] * 2))), "category", "(0, 1]"),
    "offset": (pa.array([0, 1, 2, 3], pa.timestamp("ms", "+05:30")), "date", "1970-01-01T05:30:00.000+05:30"),
    "half": (pa.array(np.arange(4, dtype=np.float16)), "number", "0.0"),
    "decimals": (pa.array([[decimal.Decimal(n) / 2] for n in range(1, 5)]), "vector", '["0.5"]'),
}


def write_everywhere(source, tmp_path, opened):
    """The first cell of the first column, as CSV has it."""
    for name in "out.parquet", "out.csv", "out.json", "out.jsonl", "out.xlsx", "out.npz":
        files.write(source, LABELS, tmp_path / name)
    assert len(json.loads((tmp_path / "out.json").read_text())) == len(opened("out.xlsx")) == 4
    return opened("out.csv", header_row=1).frame[0, 0]


@pytest.mark.parametrize("name", ARROW)
def test_parquet_types(name, tmp_path, opened):
    cells, kind, text = ARROW[name]
    pq.write_table(pa.table({"a": cells, "x": X}), tmp_path / "a.parquet")
    source = opened("a.parquet")
    table = Table(source.frame)
    assert table.model.columns[0].kind == kind
    assert table.summary()["read_as"][0].startswith("left out") == (kind == "other")
    np.testing.assert_allclose(table.model.transform(source.frame), table.matrix, atol=1e-6)
    assert write_everywhere(source, tmp_path, opened) == text
    written = pq.read_table(tmp_path / "out.parquet")["a"]
    assert written.to_pylist() == pq.read_table(tmp_path / "a.parquet")["a"].to_pylist()
    assert isinstance(written.type, pa.BaseExtensionType) == isinstance(cells.type, pa.BaseExtensionType)


def test_tensors_are_embeddings():
    expected = TENSORS.reshape(4, 4)
    for frame in (
        pl.from_arrow(pa.table({"a": ARROW["tensor"][0]})),
        pl.DataFrame({"a": TENSORS}),
        pd.DataFrame({"a": list(TENSORS)}),
    ):
        np.testing.assert_array_equal(Table(frame).matrix, expected)


def test_pandas_periods_and_intervals_mean_what_they_do_in_parquet(tmp_path, opened):
    frame = pa.table({name: ARROW[name][0] for name in ("month", "quarter", "interval")}).to_pandas()
    frame.to_parquet(tmp_path / "a.parquet")
    assert Table(frame).values.equals(Table(opened("a.parquet").frame).values)


def test_periods_that_only_parquet_can_hold_are_refused_before_the_fit(tmp_path, opened):
    pd.DataFrame({"a": pd.period_range("2020", periods=4, freq="W"), "x": X}).to_parquet(tmp_path / "a.parquet")
    source = opened("a.parquet")
    assert Table(source.frame).summary()["read_as"][0] == "left out (values of type pandas.period)"
    with pytest.raises(InputError, match=r"column 'a' holds pandas periods; write \.parquet"):
        files.check_output(tmp_path / "out.csv", source, 1)


@pytest.mark.parametrize(("first", "kind"), [(5, "number"), (2**100, "id")])
def test_128_bit_integers(first, kind, tmp_path, opened):
    frame = pl.DataFrame({"a": pl.Series([first, first + 2, first + 5, first + 6], dtype=pl.Int128), "x": X})
    assert Table(frame).model.columns[0].kind == kind
    assert write_everywhere(files.Source(frame), tmp_path, opened) == str(first)
    assert int(np.load(tmp_path / "out.npz")["a"][0]) == first


@pytest.mark.filterwarnings("ignore:column 'a'")
@pytest.mark.parametrize(
    ("cell", "kind", "text"),
    [
        ("map {'k': i}", "other", '{"k":0}'),
        ("i::VARIANT", "other", "0"),
        ("(i * i)::BIGNUM", "number", "0"),
        ("170141183460469231731687303715884105727 - i", "id", "170141183460469231731687303715884105727"),
        ("'POINT (1 2)'::GEOMETRY", "other", "POINT (1 2)"),
        ("union_value(n := i)", "other", "0"),
        ("[union_value(n := i)]", "other", "[0]"),
        ("to_months(i::INT + 1)", "other", "1 month"),
        ("'01:00:00+02'::TIMETZ", "other", "01:00:00+02"),
        ("[1.5, i]::DECIMAL(4, 1)[]", "vector", '["1.5","0.0"]'),
        ("if(i = 0, 'infinity'::DATE, '2020-01-01'::DATE + i::INT)", "date", "infinity"),
        ("if(i = 0, '-infinity'::TIMESTAMP, make_timestamp(i * 1000000))", "date", "-infinity"),
    ],
)
def test_duckdb_types(cell, kind, text, tmp_path, opened):
    with duckdb.connect(tmp_path / "a.duckdb") as database:
        database.execute("CREATE TABLE t AS SELECT range AS i FROM range(4)")
    source = opened("a.duckdb", query=f"SELECT {cell} AS a, i / 3 AS x FROM t")
    assert Table(source.frame).model.columns[0].kind == kind
    assert write_everywhere(source, tmp_path, opened) == text


def test_duckdb_schemas_and_joins(tmp_path, opened):
    with duckdb.connect(tmp_path / "a.duckdb") as database:
        database.execute("CREATE SCHEMA sales; CREATE TABLE sales.t AS SELECT 1 AS a; CREATE TABLE t AS SELECT 2 AS a")
    assert [opened("a.duckdb", table=name).frame.item() for name in ("sales.t", "t", "MAIN.t")] == [1, 2, 2]
    with pytest.raises(InputError, match=r"the tables are .*'sales\.t'"):
        opened("a.duckdb")
    joined = opened("a.duckdb", query="SELECT * FROM sales.t AS p, main.t AS q").frame
    assert joined.to_dict(as_series=False) == {"a": [1], "a_2": [2]}


def test_sqlite_in_wal_mode_leaves_no_files_and_misses_no_rows(tmp_path, opened):
    with closing(sqlite3.connect(tmp_path / "a.db", autocommit=True)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (a); INSERT INTO t VALUES (1), (2)")
        assert len(opened("a.db")) == 2  # they are only in the log so far
    assert len(opened("a.db")) == 2
    assert [file.name for file in tmp_path.iterdir()] == ["a.db"]


def test_objects_of_any_shape_are_left_out_and_kept(tmp_path, opened):
    records = [{"a": a, "x": x} for a, x in zip([{"k": 1}, {"k": "one", "more": [1]}, {}, {"z": None}], X, strict=True)]
    source = opened("a.json", json.dumps(records))
    assert Table(source.frame).summary()["read_as"][0] == "left out (nested values)"
    files.write(source, LABELS, tmp_path / "out.csv")
    assert [json.loads(cell) for cell in opened("out.csv").frame["a"]] == [record["a"] for record in records]


def test_a_sheet_keeps_what_it_has_no_exact_form_for(tmp_path, opened):
    frame = pl.DataFrame(
        {
            "day": [datetime.date(1850, 5, 1), datetime.date(1900, 2, 28), datetime.date(1900, 3, 1), None],
            "fine": [datetime.datetime(2024, 1, 31, 1, 2, 3, 456789)] * 4,
            "zoned": pl.Series([datetime.datetime(2024, 1, 31)] * 4).dt.replace_time_zone("Asia/Tokyo"),
            "early": [datetime.timedelta(hours=-1)] * 4,
            "sum": [0.1 + 0.2] * 4,
            "far": [np.inf] * 4,
        }
    )
    files.write(files.Source(frame), LABELS, tmp_path / "a.xlsx")
    written = opened("a.xlsx", header_row=1).frame
    assert written["day"].to_list() == ["1850-05-01", "1900-02-28", "1900-03-01", None]
    assert written.row(0)[1:-1] == (
        "2024-01-31T01:02:03.456789",
        "2024-01-31T00:00:00.000000+09:00",
        "-PT1H",
        0.1 + 0.2,
        "inf",
    )


def test_npz_keeps_long_ids_gaps_and_any_name(tmp_path):
    frame = pl.DataFrame(
        {"file": ["a", None, "None", "b"], "allow_pickle": [2**62, 2**62 + 1, None, 3], "n": [1, None, 3, 4]}
    )
    files.write(files.Source(frame), LABELS, tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as arrays:
        assert arrays["file"].tolist() == ["a", "", "None", "b"]
        assert arrays["allow_pickle"].tolist() == [str(2**62), str(2**62 + 1), "", "3"]
        np.testing.assert_array_equal(arrays["n"], [1, np.nan, 3, 4])


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("a.xlsx", ["a", "\N{GRINNING FACE}" * 16_384], "data row 2 is longer"),
        ("a.xlsx", [[0.5], [0.123456789] * 3000], "data row 2 is longer"),
        ("a.jsonl", [1.0, np.inf], "data row 2: 'inf' cannot be written as JSON"),
        ("a.npz", ["a", "b\0"], "data row 2: .* ends in a NUL"),
    ],
    ids=["emoji", "list", "json", "npz"],
)
def test_what_a_format_cannot_hold_is_refused_before_the_fit(name, cells, message, tmp_path):
    with pytest.raises(InputError, match=message):
        files.check_output(tmp_path / name, files.Source(pl.DataFrame({"a": cells})), 1)


@pytest.mark.parametrize("name", ["", "*", "^a$"])
def test_names_that_polars_takes_for_patterns(name, tmp_path, opened):
    pq.write_table(pa.table({name: X, "b": ["p", "q"] * 2}), tmp_path / "a.parquet")
    source = opened("a.parquet")
    table = Table(source.frame, weights={name: 2})
    np.testing.assert_allclose(table.model.transform(source.frame), table.matrix, atol=1e-6)
    assert write_everywhere(source, tmp_path, opened) == "0.5"
    assert (
        pq.read_schema(tmp_path / "out.parquet").names == list(np.load(tmp_path / "out.npz")) == [name, "b", "cluster"]
    )
