"""A table or query in SQLite or DuckDB. Both are opened read-only."""

import re
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import polars as pl

from slashclust.core.errors import InputError
from slashclust.core.extras import require
from slashclust.tables.files.source import ReadOptions, Source
from slashclust.tables.frames import distinct_names, from_cells

# DuckDB's types that Polars lacks or would alter. They are carried as DuckDB's own text.
_FOREIGN = re.compile(r"\b(VARIANT|GEOMETRY|UNION|INTERVAL|BIT|TIME WITH TIME ZONE|BIGNUM)\b")
_LONG_NUMBERS = ("BIGNUM", "HUGEINT", "UHUGEINT")


def read_database(file: Path | bytes, options: ReadOptions) -> Source:
    if isinstance(file, bytes):
        raise InputError("a database must be a file of its own, not compressed or piped")
    if options.table and options.query:
        raise InputError("give --table or --query, not both")
    with file.open("rb") as opened:
        header = opened.read(20)
    if header[8:12] == b"DUCK":
        return _read_duckdb(file, options)
    return _read_sqlite(file.resolve(), options, has_log=header[18:19] == b"\x02")


def _read_sqlite(file: Path, options: ReadOptions, has_log: bool) -> Source:
    # In WAL mode a reader makes two files that it may not remove. If they are absent, no one has the database open.
    is_at_rest = has_log and not file.with_name(file.name + "-wal").exists()
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro&immutable={int(is_at_rest)}", uri=True)) as database:
            tables = database.execute(
                "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
            )
            cursor = database.execute(_query(options, {name: ("main", name) for (name,) in tables}))
            names = distinct_names(column[0] for column in cursor.description or ())
            rows = cursor.fetchall()
    except sqlite3.Error as error:
        raise InputError(f"SQLite says: {error}") from None
    return Source(pl.DataFrame([from_cells(name, [row[place] for row in rows]) for place, name in enumerate(names)]))


def _read_duckdb(file: Path, options: ReadOptions) -> Source:
    duckdb = require("duckdb", "duckdb", "a DuckDB file")
    try:
        with duckdb.connect(file, read_only=True) as database:
            listing = "SELECT table_catalog, table_schema, table_name FROM information_schema.tables"
            tables = {
                name if schema == "main" else f"{schema}.{name}": (catalog, schema, name)
                for catalog, schema, name in database.sql(listing).fetchall()
            }
            result = database.sql(_query(options, tables))
            if result is None:
                raise InputError("the query gives no table")
            return Source(_frame_of(result))
    except duckdb.Error as error:
        raise InputError(f"DuckDB says: {str(error).splitlines()[0]}") from None


def _frame_of(result: Any) -> pl.DataFrame:
    types = [str(kind) for kind in result.types]
    foreign = [_FOREIGN.search(re.sub(r"'[^']*'|\"[^\"]*\"", "", kind)) for kind in types]
    # By position, since a join can repeat a name.
    cells = [
        f"#{place}{'::VARCHAR' if found or kind in _LONG_NUMBERS else ''} AS c{place}"
        for place, (kind, found) in enumerate(zip(types, foreign, strict=True), 1)
    ]
    frame = pl.DataFrame(result.project(", ".join(cells)))
    columns = [column.alias(name) for column, name in zip(frame, distinct_names(result.columns), strict=True)]
    return pl.DataFrame(
        [
            column.ext.to(pl.Extension(f"duckdb.{found[1].lower()}", pl.String))
            if found and kind not in _LONG_NUMBERS
            else column
            for column, kind, found in zip(columns, types, foreign, strict=True)
        ]
    )


def _query(options: ReadOptions, tables: Mapping[str, tuple[str, ...]]) -> str:
    """`tables` gives the parts of each table's full name, by the name that it is shown with."""
    if options.query:
        return options.query
    wanted = (options.table or "").casefold()
    matches = [parts for shown, parts in tables.items() if wanted in ("", shown.casefold())] or [
        parts for parts in tables.values() if wanted in (parts[-1].casefold(), ".".join(parts[-2:]).casefold())
    ]
    if len(matches) != 1:
        raise InputError(
            f"name a table with --table, or give --query; the tables are {', '.join(map(repr, tables)) or 'none'}"
        )
    return "SELECT * FROM " + ".".join('"{}"'.format(part.replace('"', '""')) for part in matches[0])
