"""Random tables of every kind of column, in every format. Files are written and checked by other code than ours."""

import csv
import datetime
import json
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

import slashclust as sc
from slashclust.tables import files

ROWS = 90
WORDS = [
    ["refund", "broken", "late", "angry"],
    ["great", "quick", "lovely", "thanks"],
    ["price", "offer", "cheap", "deal"],
]


def draw(seed):
    """Columns of Python values for three groups of rows, and the kind of each."""
    random = np.random.default_rng(seed)
    group = random.permutation(ROWS) % 3

    def near(*centres, spread):
        return random.normal(random.permutation(centres)[group], spread)

    def mostly(*levels):
        return [levels[g if random.random() < 0.9 else random.integers(3)] for g in group]

    start = datetime.datetime(2021, 1, 1)
    drawn = {
        "length": ("number", near(-3, 4, 11, spread=1).tolist()),
        "weight": ("number", near(2, 8, 15, spread=0.3).round(3).tolist()),  # each looks like thousands
        "pay": ("number", near(900, 12_000, 40_000, spread=200).astype(int).tolist()),
        "member": ("number", mostly(True, False, True)),
        "wait": ("number", [datetime.timedelta(seconds=int(s)) for s in near(4000, 50_000, 80_000, spread=900)]),
        "town": ("category", mostly("Köln", "Paris, TX", 'the "Big" one')),
        "allele": ("category", mostly("AA", "Aa", "aa")),
        "branch": ("category", mostly("007", "012", "300")),
        "area code": ("category", mostly(7, 12, 950)),
        "size": ("ordered", mostly("small", "large", "medium")),
        "joined": ("date", [start.date() + datetime.timedelta(int(d)) for d in near(0, 400, 900, spread=40)]),
        "seen": ("date", [start + datetime.timedelta(seconds=int(s)) for s in near(0, 3e7, 9e7, spread=2e6)]),
        "likes": ("tags", [random.choice(WORDS[g], random.integers(1, 4), replace=False).tolist() for g in group]),
        "note": ("text", ["=the order, it was\n" + " ".join(random.choice(WORDS[g], 5)) for g in group]),
        "point": ("vector", np.c_[near(0, 5, 9, spread=1), near(0, 5, 9, spread=1)].round(5).tolist()),
        "bits": ("vector", (random.random((ROWS, 6)) < 0.1 + 0.8 * (np.arange(6) % 3 == group[:, None])).tolist()),
        "user_id": ("id", (2**62 + random.permutation(ROWS)).tolist()),
    }
    # The first seed has every column. The others have some, in any order, with gaps.
    names = list(drawn) if seed == 0 else random.permutation(["length", *random.choice(list(drawn)[1:], 6, False)])
    for name in names if seed else ():
        for row in random.choice(ROWS, 0 if drawn[name][0] == "vector" else random.integers(3)):
            drawn[name][1][row] = None
    return {str(name): drawn[name][1] for name in names}, {str(name): drawn[name][0] for name in names}


def as_text(value):
    match value:
        case None:
            return ""
        case list():
            return json.dumps(value)
        case datetime.timedelta():
            return str(pd.Timedelta(value))
    return str(value)


def in_german(value):
    match value:
        case bool() | str():
            return str(value).upper() if isinstance(value, bool) else value
        case datetime.date():
            return f"{value:%d.%m.%Y %H:%M:%S}".removesuffix(" 00:00:00")
        case int() | float() if abs(value) < 1e15:
            return f"{value:,}".translate(str.maketrans(",.", ".,"))
    return as_text(value)


def delimited(separator, spell):
    def save(columns, path):
        spelled = {name: [spell(value) for value in values] for name, values in columns.items()}
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=separator).writerows([list(columns), *zip(*spelled.values(), strict=True)])
        return spelled

    return save


def keeping(columns, *types):
    """The columns, with text for each value that is none of the types."""
    return {
        name: [value if value is None or type(value) in types else as_text(value) for value in values]
        for name, values in columns.items()
    }


def save_json(columns, path):
    cells = keeping(columns, bool, int, float, list)
    records = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
    path.write_text(json.dumps(records) if path.suffix == ".json" else "\n".join(map(json.dumps, records)))
    return cells


def save_sheet(columns, path):
    cells = keeping(columns, bool, int, float, datetime.date, datetime.datetime)
    cells |= keeping({name: columns[name] for name in {"user_id", "length"} & set(columns)})  # too many digits
    options = {"default_date_format": "yyyy-mm-dd hh:mm:ss", "strings_to_formulas": False}
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        for place, name in enumerate(cells):
            sheet.write_column(0, place, [name, *cells[name]])
    return cells


def save_sqlite(columns, path):
    cells = keeping(columns, int, float)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE t ({', '.join(map(json.dumps, cells))})")
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(cells))})", zip(*cells.values(), strict=True))
    return cells


def save_parquet(columns, path):
    pl.DataFrame(columns).write_parquet(path)
    return columns


def save_duckdb(columns, path):
    cells = columns | keeping({name: columns[name] for name in {"wait"} & set(columns)})
    with duckdb.connect(path) as database:
        database.from_arrow(pl.DataFrame(cells).to_arrow()).create("t")
    return cells


def save_npz(columns, path):
    def array(values):
        if {type(value) for value in values} in ({float}, {int}, {bool}):
            return np.array(values)
        return np.array([as_text(value) for value in values])

    arrays = {name: array(values) for name, values in columns.items()}
    np.savez(path, **arrays)
    return {name: values.tolist() for name, values in arrays.items()}


SAVERS = {
    "a.csv": delimited(",", as_text),
    "german.csv": delimited(";", in_german),
    "a.tsv": delimited("\t", as_text),
    "a.jsonl": save_json,
    "a.json": save_json,
    "a.xlsx": save_sheet,
    "a.sqlite": save_sqlite,
    "a.duckdb": save_duckdb,
    "a.parquet": save_parquet,
    "a.npz": save_npz,
}


def load(path):
    match path.suffix:
        case ".csv":
            with path.open(newline="", encoding="utf-8") as file:
                rows = list(csv.reader(file))
        case ".xlsx":
            rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
        case ".jsonl":
            records = [json.loads(line) for line in path.read_bytes().splitlines()]
            return {name: [record[name] for record in records] for name in records[0]}
        case ".parquet":
            return pq.read_table(path).to_pydict()
        case ".npz":
            with np.load(path) as arrays:
                return {name: arrays[name].tolist() for name in arrays}
    return {name: cells for name, *cells in zip(*rows, strict=True)}


def is_same(written, saved, value):
    """Whether a cell is still as it was saved, or is the value that it stood for."""
    if value is None:
        return written in (None, "") or written != written
    if written in (saved, value) or not isinstance(written, str):
        is_midnight = type(value) is datetime.datetime and value.time() == datetime.time()
        return written in (saved, value) or (is_midnight and written == value.date())
    parsers = {datetime.date: lambda text: pd.Timestamp(text).date(), datetime.datetime: pd.Timestamp}
    parse = (parsers | {datetime.timedelta: pd.Timedelta, str: str}).get(type(value), json.loads)
    return parse(written) == value


@pytest.mark.parametrize("seed", range(4))
def test_every_format_gives_the_same_labels_and_keeps_every_cell(seed, tmp_path, opened, modelled):
    columns, kinds = draw(seed)
    expected = sc.AutoCluster().fit(pl.DataFrame(columns))
    assert {column.name: column.kind for column in expected.columns_.columns} == kinds
    assert expected.n_clusters_ > 1
    labels, predicted = expected.labels_, expected.predict(pl.DataFrame(columns))
    np.testing.assert_array_equal(sc.AutoCluster().fit_predict(pd.DataFrame(columns)), labels)

    def some(formats):  # the first seed tries every pair
        return random.choice(formats, 2, replace=False).tolist() if seed else formats

    random = np.random.default_rng(seed)
    saved = {name: save(columns, tmp_path / name) for name, save in SAVERS.items()}
    sources = {name: opened(name) for name in SAVERS}
    for name, source in sources.items():
        model = sc.AutoCluster().fit(modelled(source))
        np.testing.assert_array_equal(model.labels_, labels, name)
        for ending in some([".csv", ".jsonl", ".parquet", ".xlsx", ".npz"]):
            files.write(source, {"cluster": labels}, tmp_path / f"out{ending}", columns=model.columns_.columns)
            written = load(tmp_path / f"out{ending}")
            assert list(written) == [*columns, "cluster"]
            for column, values in columns.items():
                cells = zip(written[column], saved[name][column], values, strict=True)
                assert not [cell for cell in cells if not is_same(*cell)], (name, ending, column)
        fitted = model.columns_
        for other in some(list(sources)):
            later = sources[other]
            model.columns_ = fitted.respelled(None, likely_decimal=later.decimal)
            np.testing.assert_array_equal(model.predict(later.frame), predicted, f"{name}, then {other}")
