"""A column's kind, and its cells as the values of that kind."""

import math
import warnings
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slashclust.core.errors import InputError
from slashclust.tables import parsers

KINDS = ("number", "category", "ordered", "date", "day-of-year", "tags", "text", "vector", "id")
SCALAR_KINDS = ("number", "ordered", "date", "day-of-year")


@dataclass(frozen=True)
class Column:
    """How one column is read."""

    name: str
    kind: str  # one of KINDS, or "other" for a column that was not looked at
    left_out: str = ""  # why it is no feature; empty if it is one
    spelling: str | None = None  # the decimal mark, the order of day and month, or what separates a list's items
    levels: tuple[str, ...] = ()  # of an ordered category, lowest first


def is_list(series: pl.Series) -> bool:
    return isinstance(series.dtype, pl.List | pl.Array)


def table_decimal_mark(frame: pl.DataFrame) -> str | None:
    """The mark that the table's other numbers prove it uses, for a column that could be read either way."""
    text = [column for column in frame if column.dtype == pl.String][:64]
    marks = {parsers.decimal_mark(parsers.words(column.head(1000))) for column in text} - {None}
    return marks.pop() if len(marks) == 1 else None


def plain_numbers(frame: pl.DataFrame, decimal: str | None) -> dict[str, pl.Series]:
    """The text columns that hold nothing but plainly written numbers, converted. This is the quick way for most."""
    text = frame.select(pl.selectors.string())
    cell = pl.all()
    if decimal == ",":
        cell = pl.when(~cell.str.contains(".", literal=True)).then(cell.str.replace(",", ".", literal=True))
    converted = text.select(cell.cast(pl.Float64, strict=False)) if text.width else text
    return {new.name: new for old, new in zip(text, converted, strict=True) if old.null_count() == new.null_count()}


def read_values(series: pl.Series, column: Column, missing: tuple[str, ...]) -> tuple[Column, pl.Series]:
    """Cells as values: numbers for a scalar kind, words for a category or text, lists for tags, arrays for vectors.

    The column comes back with the spelling that its cells proved to have.
    """
    if column.kind == "vector":
        return column, _vectors(series, column, missing)
    if column.kind == "tags" and is_list(series):
        tag = pl.element().cast(pl.String).str.normalize("NFKC").str.strip_chars().str.to_lowercase()
        return column, series.cast(pl.List(series.dtype.inner)).list.eval(tag.drop_nulls())  # type: ignore[attr-defined]
    if series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary):
        raise InputError(f"column {series.name!r} holds {series.dtype}, which cannot be read as {column.kind}")
    if column.kind == "number":
        return column, _numbers(series, column, missing)
    if column.kind in ("date", "day-of-year"):
        return _dates(series, column, missing)
    text = parsers.words(series, missing)
    if column.kind == "tags":
        return column, parsers.items(text, column.spelling or ",")
    if column.kind == "ordered":
        ranks = text.replace_strict(column.levels, range(len(column.levels)), default=None, return_dtype=pl.Float64)
        if (unknown := ranks.is_null() & text.is_not_null()).any():
            raise parsers.cell_error(series, unknown, f"is not in its order ({', '.join(column.levels)}); see --order")
        return column, ranks
    return column, text


def _numbers(series: pl.Series, column: Column, missing: tuple[str, ...]) -> pl.Series:
    if series.dtype == pl.Duration:
        values = series.dt.total_microseconds() / 1e6
    elif series.dtype.is_decimal() or series.dtype == pl.Null:
        values = series.cast(pl.Float64)
    elif series.dtype.is_numeric() or series.dtype == pl.Boolean:
        values = series
    else:
        text = parsers.words(series, missing)
        values = parsers.numbers(text, column.spelling)
        _refuse_unread(series, text, values, "a number")
    if missing and values.dtype != pl.Boolean:
        codes = pl.Series(missing).cast(pl.Float64, strict=False).drop_nulls().to_list()
        values = values.set(values.cast(pl.Float64).is_in(codes).fill_null(False), None)
    if values.dtype.is_float() and not math.isfinite(values.sum()):
        if values.is_infinite().any():
            raise parsers.cell_error(series, values.is_infinite(), "is infinite; correct it, or say --missing inf")
        values = values.fill_nan(None)
    return values


def _dates(series: pl.Series, column: Column, missing: tuple[str, ...]) -> tuple[Column, pl.Series]:
    if series.dtype == pl.Time:
        values = series.cast(pl.Int64) / 86_400e9
    elif series.dtype in (pl.Date, pl.Datetime):
        values = series.dt.epoch("ms") / 86_400e3
    elif series.dtype.is_numeric():
        values = _numbers(series, column, missing).cast(pl.Float64) - parsers.SERIAL_OF_1970
    else:
        text = parsers.words(series, missing)
        values, order = parsers.days(text, column.spelling)
        column = replace(column, spelling=order)
        _refuse_unread(series, text, values, "a date")
    if column.kind == "day-of-year":
        values = values.floor().cast(pl.Int32).cast(pl.Date).dt.ordinal_day()
    return column, values


def _refuse_unread(series: pl.Series, text: pl.Series, values: pl.Series, what: str) -> None:
    """A word such as "unknown" is a gap, but a cell with digits was meant as a value."""
    unread = values.is_null() & text.str.contains(r"[1-9]|^[-+]?inf(inity)?$")
    if unread.any():
        advice = f'correct it, name it with --missing, or say --kind "{series.name}=category"'
        raise parsers.cell_error(series, unread, f"is not {what} like the others; {advice}")
    if (words := values.is_null() & text.is_not_null()).any() and values.count():
        warnings.warn(str(parsers.cell_error(series, words, f"is not {what}, so it counts as missing")), stacklevel=2)


def _vectors(series: pl.Series, column: Column, missing: tuple[str, ...]) -> pl.Series:
    lists = series
    if not is_list(series):
        lists = parsers.items(parsers.words(series, missing), column.spelling or ",").cast(
            pl.List(pl.Float64), strict=False
        )
    if lists.has_nulls():
        raise InputError(f"column {series.name!r}, data row {lists.is_null().arg_true()[0] + 1}: the vector is missing")
    if isinstance(lists.dtype, pl.List):
        lengths = lists.list.len()
        if (ragged := (lengths != lengths[0]).arg_true()).len():
            row = ragged[0]
            raise InputError(
                f"column {series.name!r}, data row {row + 1}: {lengths[row]} values, but row 1 has {lengths[0]}"
            )
        lists = lists.list.to_array(lengths[0])
    lists = lists.rechunk()  # from now on the numbers can be viewed without a copy
    numbers = lists.to_numpy()
    if numbers.dtype.kind not in "fiub" or numbers.ndim != 2:
        raise InputError(f"column {series.name!r} holds {series.dtype}, which cannot be read as vector")
    if numbers.size and not np.isfinite([numbers.min(), numbers.max()]).all():
        row, place = np.argwhere(~np.isfinite(numbers))[0]
        raise InputError(f"column {series.name!r}, data row {row + 1}: value {place + 1} is {numbers[row, place]}")
    return lists
