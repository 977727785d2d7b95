"""A table or query in SQLite or DuckDB. Both are opened read-only."""

import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl

from slashclust.core.errors import InputError
from slashclust.core.extras import require
from slashclust.tables.files.source import ReadOptions, Source
from slashclust.tables.frames import distinct_names, from_cells


def read_database(file: Path | bytes, options: ReadOptions) -> Source:
    if isinstance(file, bytes):
        raise InputError("a database must be a file of its own, not compressed or piped")
    if options.table and options.query:
        raise InputError("give --table or --query, not both")
    with file.open("rb") as opened:
        is_duckdb = opened.read(12).endswith(b"DUCK")
    return _read_duckdb(file, options) if is_duckdb else _read_sqlite(file, options)


def _read_sqlite(file: Path, options: ReadOptions) -> Source:
    try:
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as database:
            tables = database.execute(
                "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
            )
            cursor = database.execute(_query(options, [name for (name,) in tables]))
            names = distinct_names(column[0] for column in cursor.description or ())
            rows = cursor.fetchall()
    except sqlite3.Error as error:
        raise InputError(f"SQLite says: {error}") from None
    return Source(pl.DataFrame([from_cells(name, [row[place] for row in rows]) for place, name in enumerate(names)]))


def _read_duckdb(file: Path, options: ReadOptions) -> Source:
    duckdb = require("duckdb", "duckdb", "a DuckDB file")
    try:
        with duckdb.connect(file, read_only=True) as database:
            result = database.sql(_query(options, [name for (name,) in database.sql("SHOW TABLES").fetchall()]))
            return Source(pl.DataFrame(result))
    except duckdb.Error as error:
        raise InputError(f"DuckDB says: {str(error).splitlines()[0]}") from None


def _query(options: ReadOptions, tables: list[str]) -> str:
    if options.query:
        return options.query
    matches = [name for name in tables if options.table is None or name.casefold() == options.table.casefold()]
    if len(matches) != 1:
        raise InputError(
            f"name a table with --table, or give --query; the tables are {', '.join(map(repr, tables)) or 'none'}"
        )
    return 'SELECT * FROM "{}"'.format(matches[0].replace('"', '""'))
