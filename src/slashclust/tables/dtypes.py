"""The rarer types of a Polars column, as common ones with the same values. Parsers and writers share this."""

import json
import re
from typing import Any

import numpy as np
import polars as pl

from slashclust.core.errors import InputError

_PERIOD_UNITS = {"Y-DEC": "Y", "A-DEC": "Y", "M": "M", "D": "D", "h": "h", "min": "m", "s": "s"}
_LAST_DAY = 90_000_000  # from 1970. Databases write infinity as a later one, on which Polars panics.
_TICKS_A_DAY = {"ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}


def is_list(series: pl.Series) -> bool:
    return isinstance(series.dtype, pl.List | pl.Array)


def unwrapped(series: pl.Series) -> pl.Series:
    """The column in a type that Polars computes with, if there is one that loses nothing."""
    dtype = series.dtype
    if isinstance(dtype, pl.BaseExtension):
        return _from_extension(series, dtype)
    if isinstance(dtype, pl.Date | pl.Datetime):
        return _from_moments(series)
    return series


def unmodelled_type(series: pl.Series) -> str:
    """What an `unwrapped` column holds, if no kind of column can be made of it."""
    dtype: Any = series.dtype
    if isinstance(dtype, pl.BaseExtension):
        return f"values of type {dtype.ext_name()}"
    while isinstance(dtype, pl.Array) and isinstance(dtype.inner, pl.Array):
        dtype = dtype.inner
    inner: Any = dtype.inner if isinstance(dtype, pl.List | pl.Array) else dtype
    if inner.is_nested() or (inner is not dtype and (inner == pl.Duration or _is_awkward(inner))):
        return "nested values"
    return "binary values" if inner == pl.Binary else "Python objects" if inner == pl.Object else ""


def _from_extension(series: pl.Series, dtype: pl.BaseExtension) -> pl.Series:
    stored, name = series.ext.storage(), dtype.ext_name()
    if name == "arrow.fixed_shape_tensor":
        return stored
    if name == "arrow.bool8":
        return stored != 0
    if name == "pandas.interval":
        closed = json.loads(dtype.ext_metadata() or "{}").get("closed")
        left, right = (side.cast(pl.String) for side in stored.struct.unnest())
        text = "(["[closed in ("left", "both")] + left + ", " + right + ")]"[closed in ("right", "both")]
        return text.alias(series.name)
    if name == "pandas.period":
        frequency = json.loads(dtype.ext_metadata() or "{}").get("freq")
        if frequency == "Q-DEC":
            return (1970 + stored // 4).cast(pl.String) + "Q" + (1 + stored % 4).cast(pl.String)
        if frequency in _PERIOD_UNITS:
            moments = stored.fill_null(0).to_numpy().astype(f"M8[{_PERIOD_UNITS[frequency]}]")
            text = pl.Series(series.name, np.datetime_as_string(moments, "m" if frequency == "h" else None))
            return text.set(stored.is_null(), None)
    return series


def _offset_minutes(dtype: Any) -> int | None:
    """Of a time zone such as +05:30, which Polars can hold but not compute with."""
    offset = re.fullmatch(r"([-+])(\d\d):?(\d\d)", getattr(dtype, "time_zone", None) or "")
    return int(offset[1] + "1") * (60 * int(offset[2]) + int(offset[3])) if offset else None


def _from_moments(series: pl.Series) -> pl.Series:
    """Dates as they are, or as ISO text if some are infinite or their time zone is a bare offset."""
    dtype: Any = series.dtype
    ticks, minutes = series.to_physical(), _offset_minutes(dtype)
    last = min(_LAST_DAY * _TICKS_A_DAY.get(getattr(dtype, "time_unit", ""), 1), 9.223372e18)
    endless = (ticks.cast(pl.Float64).abs() > last).fill_null(False)
    if minutes is None and not endless.any():
        return series
    finite = ticks.set(endless, None)
    if minutes is None:
        text = finite.cast(dtype).dt.to_string("iso:strict")
    else:
        local = finite.cast(pl.Datetime(dtype.time_unit)).dt.offset_by(f"{minutes}m")
        text = local.dt.to_string("iso:strict") + dtype.time_zone
    return text.set(endless & (ticks > 0), "infinity").set(endless & (ticks < 0), "-infinity")


def _is_awkward(dtype: Any) -> bool:
    """Whether Polars cannot write values of this type as JSON."""
    match dtype:
        case pl.List() | pl.Array():
            return _is_awkward(dtype.inner)
        case pl.Struct():
            return any(_is_awkward(field.dtype) for field in dtype.fields)
        case pl.Map():
            return dtype.key != pl.String or _is_awkward(dtype.value)
    return isinstance(dtype, pl.Binary | pl.Object | pl.BaseExtension) or _offset_minutes(dtype) is not None


def for_json(series: pl.Series) -> pl.Series:
    """The column in a type that JSON has. Bytes become hexadecimal."""
    series = unwrapped(series)
    if isinstance(series.dtype, pl.BaseExtension):
        if series.dtype.ext_name() == "pandas.period":  # its stored numbers mean nothing without pandas
            raise InputError(f"column {series.name!r} holds pandas periods; write .parquet")
        series = unwrapped(series.ext.storage())
    if series.dtype == pl.Binary:
        return series.bin.encode("hex")
    if series.dtype == pl.Duration:
        return series.dt.to_string()
    if not _is_awkward(series.dtype):
        return series
    cells = [cell if cell is None else _json_ready(cell) for cell in series.to_list()]
    text = [cell if cell is None or isinstance(cell, str) else json.dumps(cell, ensure_ascii=False) for cell in cells]
    return pl.Series(series.name, text, pl.String)


def _json_ready(value: Any) -> Any:
    match value:
        case dict():
            return {str(_json_ready(key)): _json_ready(item) for key, item in value.items()}
        case list():
            return [_json_ready(item) for item in value]
        case None | int() | float() | str():
            return value
    return value.hex() if isinstance(value, bytes) else str(value)


def flattened(series: pl.Series) -> pl.Series:
    """The column with one value a cell: lists and objects become JSON text."""
    cells = for_json(series)
    if not cells.dtype.is_nested():
        return cells
    text = cells.alias("v").to_frame().to_struct().struct.json_encode().str.slice(5).str.head(-1)
    return text.set(cells.is_null(), None).alias(series.name)
