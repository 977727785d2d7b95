"""Writing an .xlsx workbook. Text stays text, and a value that a sheet would alter is written as text."""

import datetime
import math
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from slashclust.core.errors import InputError
from slashclust.tables.dtypes import flattened, unwrapped

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 1_048_575, 16_384, 32_767
EXACT_DIGITS = 15  # a spreadsheet rounds longer whole numbers
_DATE_LOOKS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}
_WIDE = re.compile("[\u2e80-\uffef]")  # characters that are taller, and as wide as two
_FIRST_DAY, _LAST_DAY = datetime.date(1900, 3, 1), datetime.date(9999, 12, 31)  # that all spreadsheets agree on


@dataclass(frozen=True)
class Sheet:
    """A frame and how to show it. Each mapping is by column name, and a sequence has an entry for each row."""

    name: str
    frame: pl.DataFrame
    formats: Mapping[str, str | Sequence[str]] = field(default_factory=dict)  # such as "0.0%"
    widths: Mapping[str, int] = field(default_factory=dict)  # in characters; these columns wrap their text
    fills: Mapping[str, Sequence[str | None]] = field(default_factory=dict)  # colours, such as "#ffe0c0"
    frozen_columns: int = 0


class _Exact(float):
    """XlsxWriter prints 16 digits, and a float can need 17."""

    def __format__(self, _: str) -> str:
        return repr(self).removesuffix(".0").upper()


def check_fits(frame: pl.DataFrame, rows: int, more_columns: int) -> None:
    """Refuse rows that a sheet cannot hold."""
    if rows > MOST_ROWS or frame.width + more_columns > MOST_COLUMNS:
        raise InputError(f"a sheet holds {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns; write .parquet")
    for column in (pl.Series("names", frame.columns, pl.String), *frame):
        if column.dtype.is_numeric():
            continue
        text = flattened(column).cast(pl.String)
        if (text.str.len_bytes() > MOST_CHARACTERS).any():
            units = text.str.len_chars() + text.str.count_matches(r"[\u{10000}-\u{10FFFF}]")  # as UTF-16 counts
            if len(too_long := (units > MOST_CHARACTERS).arg_true()):
                place = f"column {column.name!r}, data row {too_long[0] + 1}"
                raise InputError(f"{place} is longer than a spreadsheet's cell can be; write .csv or .parquet")


def write_workbook(path: Path, rows: pl.DataFrame, numbers: Mapping[str, pl.Series], more: Sequence[Sheet]) -> None:
    """Write the rows, and `more` sheets. `numbers` holds, for some columns of text, the cells that are numbers."""
    import xlsxwriter

    try:
        with xlsxwriter.Workbook(path, {"constant_memory": True, "use_zip64": rows.estimated_size() > 2**28}) as book:
            style = cache(lambda **look: book.add_format({key: value for key, value in look.items() if value}))
            _write_sheet(book, style, Sheet("clusters", rows), numbers)
            for sheet in more:
                _write_sheet(book, style, sheet, {})
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


def _write_sheet(book: Any, style: Callable[..., Any], sheet: Sheet, numbers: Mapping[str, pl.Series]) -> None:
    page, names = book.add_worksheet(sheet.name), sheet.frame.columns
    columns = [_cells(column.alias("cells"), numbers.get(column.name)) for column in sheet.frame]
    align = "top" if sheet.widths else None

    def write(row: int, place: int, value: Any, look: Any) -> None:
        # Typed writes only: the library's own guessing would turn text into formulas and links.
        kind = type(value)
        if kind is float:
            page.write_number(row, place, _Exact(value), look)
        elif kind is str and value.startswith("<r>") and value.endswith("</r>"):  # it would pass as XML
            page.write_rich_string(row, place, value[:1], style(), value[1:])
        elif kind is str:
            page.write_string(row, place, value, look)
        elif kind is bool:
            page.write_boolean(row, place, value, look)
        elif kind in _DATE_LOOKS:
            page.write_datetime(row, place, value, look or style(num_format=_DATE_LOOKS[kind]))
        else:
            page.write_number(row, place, value, look)

    def look_of(name: str, row: int, value: Any) -> Any:
        form = sheet.formats.get(name) or _DATE_LOOKS.get(type(value))
        return style(
            num_format=form if form is None or isinstance(form, str) else form[row],
            bg_color=sheet.fills[name][row] if name in sheet.fills else None,
            text_wrap=name in sheet.widths,
            valign=align,
        )

    widths = [sheet.widths.get(name) for name in names]
    if sheet.widths:
        page.set_row(0, _height(names, widths))
    for place, name in enumerate(names):
        shown = [f"{value:.4f}" if name in sheet.formats and type(value) is float else value
                 for value in columns[place][:200]]  # fmt: skip
        page.set_column(place, place, sheet.widths.get(name) or min(50, 3 + max(map(len, map(str, [name, *shown])))))
        write(0, place, name, style(bold=True, text_wrap=bool(sheet.widths), valign=align))
    page.freeze_panes(1, sheet.frozen_columns)
    if names:
        page.autofilter(0, 0, len(sheet.frame), len(names) - 1)
    is_styled = sheet.formats or sheet.widths or sheet.fills
    for row, values in enumerate(zip(*columns, strict=True)):
        if sheet.widths:
            page.set_row(row + 1, _height(values, widths))
        for place, value in enumerate(values):
            if value is not None:
                write(row + 1, place, value, look_of(names[place], row, value) if is_styled else None)


def _height(values: Sequence[Any], widths: Sequence[int | None]) -> float:
    """In points, for the most lines that a cell wraps to. Not every program works this out."""
    heights = (
        sum(len(textwrap.wrap(_WIDE.sub("xx", line), max(1, width - 2))) or 1 for line in value.split("\n"))
        * (18 if _WIDE.search(value) else 15)
        for value, width in zip(values, widths, strict=True)
        if width and isinstance(value, str)
    )
    return min(409, max(heights, default=15) + 2)


def _cells(column: pl.Series, numbers: pl.Series | None) -> list[Any]:
    """A column's Python values, with text for those that a sheet has no exact form for."""
    if numbers is not None:
        return [text if number is None else number for text, number in zip(column, numbers, strict=True)]
    column = unwrapped(column)
    if column.dtype.is_temporal():
        return _moments(column)
    column = flattened(column)
    if column.dtype.is_float():
        values = column.fill_nan(None).cast(pl.String).cast(pl.Float64)  # single precision keeps its short form
        return [str(value) if value and math.isinf(value) else value for value in values.to_list()]
    if column.dtype.is_numeric():
        digits = column.cast(pl.String).str.replace(r"(\.\d*?)0+$", "$1").str.count_matches(r"\d")
        return (column.cast(pl.String) if (digits > EXACT_DIGITS).any() else column).to_list()
    return column.to_list()


def _moments(column: pl.Series) -> list[Any]:
    """A sheet has no time zones, nothing finer than a millisecond, no early dates and no negative durations."""
    text = flattened(column) if column.dtype == pl.Duration else column.dt.to_string("iso:strict")
    millisecond = {"ms": 1, "us": 1000, "ns": 10**6}[getattr(column.dtype, "time_unit", "ns")]
    is_finer = column.dtype != pl.Date and (column.to_physical() % millisecond != 0).any()
    is_negative = column.dtype == pl.Duration and (column.to_physical() < 0).any()
    if is_finer or is_negative or getattr(column.dtype, "time_zone", None):
        return text.to_list()
    if column.dtype not in (pl.Date, pl.Datetime):
        return column.to_list()
    fits = column.cast(pl.Date).is_between(_FIRST_DAY, _LAST_DAY)
    kept = pl.select(pl.when(fits).then(column)).to_series()
    return [spelled if value is None else value for value, spelled in zip(kept.to_list(), text, strict=True)]
