"""Cells that were text only because their file had no types, as numbers for a format that has."""

import math
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from slashclust.tables.files.source import Source
from slashclust.tables.frames import name_key
from slashclust.tables.kinds import guess
from slashclust.tables.notes import collecting
from slashclust.tables.spelling import Spellings
from slashclust.tables.values import Column
from slashclust.tables.views import ColumnView, TableView

# A leading zero or plus, more digits than a float has, or a code such as 2E3.
_WOULD_LOSE = r"^-?0\d|^\+|^-?\d{16}|\d{18}|^\d+[eE]\d+$"
_BARE = r"^[-+(\u2212]?[\d.,'\u2019\s]+([eE][-+]?\d{1,3})?[-)]?$"  # with no unit or currency


def numbers_in_text(source: Source, columns: Sequence[Column]) -> dict[str, pl.Series]:
    """For each untyped column, the numbers that its cells were read as, and null where a cell must stay text."""
    names = [series.name for series in source.frame if series.name in source.untyped and series.dtype == pl.String]
    spellings = Spellings(TableView(source.frame), likely_decimal=source.decimal)
    read = _as_read(source.frame.columns, columns, spellings)
    found = {}
    for name in names:
        cells = spellings.table[name]
        column = read.get(name) or guess(cells, spellings)
        if column.kind in ("number", "id", "date") and cells.holds == "numbers":
            values = _numbers(cells, column.spelling if column.kind == "number" else None, column.kind, spellings)
        else:  # 7 is a number whatever it stands for, but 1.10 and 1.1 can be two versions
            values = cells.series.cast(pl.Int64, strict=False).cast(pl.Float64)
        if values.count() and not cells.series.str.contains(_WOULD_LOSE).any():
            found[name] = values
    return found


def _as_read(names: list[str], columns: Sequence[Column], spellings: Spellings) -> dict[str, Column]:
    """The model's columns that this table has, under its names and with the spellings that `ColumnModel.read` took."""
    exact, loose = set(names), {name_key(name): name for name in reversed(names)}
    present = [
        replace(column, name=name, left_out="")
        for column in columns
        if column.kind != "other"
        and (name := column.name if column.name in exact else loose.get(name_key(column.name)))
    ]
    with collecting():  # these were told when the table was read
        return {column.name: column for column in spellings.for_later_table(present)}


def _numbers(cells: ColumnView, fitted_mark: str | None, kind: str, spellings: Spellings) -> pl.Series:
    text, mark = cells.series, fitted_mark or spellings.mark(cells)
    values = cells.numbers(mark, "")
    if kind != "number":  # the signs and spaces of a phone number are part of it
        return _where(values, text.str.contains(rf"^-?\d+([{mark or '.'}]\d+)?$"))
    if cells.plain:
        return values if math.isfinite(values.sum()) else _where(values, values.is_finite())
    is_settled = ~cells.numerals.unsettled() if mark is None else True
    return _where(values, text.str.contains(_BARE) & is_settled)


def _where(values: pl.Series, kept: pl.Series) -> pl.Series:
    return values if kept.all() else values.set(~kept.fill_null(False), None)


def with_numbers(frame: pl.DataFrame, numbers: dict[str, pl.Series]) -> pl.DataFrame:
    """The frame, with each column in which every cell is a number typed."""

    def typed(text: pl.Series) -> pl.Series:
        values = numbers.get(text.name)
        if values is None or values.count() < text.count():
            return text
        if (whole := text.cast(pl.Int64, strict=False)).count() == text.count():
            return whole
        if not (values == values.floor()).all() or (values.abs() >= 2**53).any():
            return values
        # 1.0 stays a float, and 1.000 that stands for a thousand is whole.
        digits = text.str.replace_all(r"\D", "").cast(pl.Float64, strict=False)
        return values.cast(pl.Int64) if (digits == values.abs()).all() else values

    return pl.DataFrame({column.name: typed(column) for column in frame})
