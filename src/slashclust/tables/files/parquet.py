"""One Parquet file."""

import os
from pathlib import Path
from typing import Any

import polars as pl

from slashclust.tables.files.source import ReadOptions, Source
from slashclust.tables.files.unpacking import check_memory


def _allow_offsets() -> None:
    """Polars' own switch for time zones such as +05:30, on which it otherwise panics. See `dtypes.unwrapped`."""
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


def from_arrow(table: Any) -> pl.DataFrame:
    _allow_offsets()
    return pl.DataFrame(table)


def scan_parquet(file: Any) -> pl.LazyFrame:
    _allow_offsets()
    return pl.scan_parquet(file, glob=False, hive_partitioning=False)


def read_parquet(file: Path | bytes, options: ReadOptions) -> Source:
    table = scan_parquet(file)
    check_memory(table.select(pl.len()).collect().item() * sum(map(_least_bytes, table.collect_schema().dtypes())))
    return Source(table.collect())


def _least_bytes(dtype: Any) -> int:
    """For one cell."""
    if isinstance(dtype, pl.Array):
        return dtype.size * _least_bytes(dtype.inner)
    return 16 if dtype == pl.String else 8 if dtype in (pl.Int64, pl.Float64, pl.Datetime, pl.List) else 1
