"""A column's kind and spelling, and its cells as the values of that kind."""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slashclust.core.errors import InputError
from slashclust.core.stored import Expect, stored
from slashclust.tables import parsers
from slashclust.tables.dates import DAY, SERIAL_OF_1970
from slashclust.tables.dtypes import is_list
from slashclust.tables.levels import as_levels, find_levels
from slashclust.tables.notes import listed, note
from slashclust.tables.parsers import cell_error
from slashclust.tables.views import ColumnView

KINDS = ("number", "category", "ordered", "date", "day-of-year", "tags", "text", "vector", "id")
SCALAR_KINDS = ("number", "ordered", "date", "day-of-year")
DATE_KINDS = ("date", "day-of-year")
VERBATIM = "verbatim"  # the spelling of text for a language model
FLAG, SERIAL = "true or false", "days"  # units that no cell spells out
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}
_SCALING_UNITS = ("%", "k")  # without these, a number may or may not have been multiplied out
_LAST_SERIAL = 2_958_465  # 31 December 9999


@stored("column")
@dataclass(frozen=True)
class Column:
    """How one column is read. The fit settles this, and later tables and the writers follow it."""

    name: str
    kind: str  # one of KINDS, or "other" for a column that was not looked at
    left_out: str = ""  # why it is no feature; empty if it is one
    spelling: str | None = None  # the decimal mark, the order of day and month, or what separates a list's items
    levels: tuple[str, ...] = ()  # of a category; of an ordered one, lowest first
    unit: str | None = None  # what follows each number, such as "kg"; None if that is not settled
    currency: str = ""
    gaps: tuple[str, ...] = ()  # the words that stood among its numbers or dates, such as "unknown"

    def check(self) -> None:
        expect = Expect(self)
        expect.one_of("kind", (*KINDS, "other"))
        if self.kind in ("number", *DATE_KINDS):
            expect.one_of("spelling", (None, ".", ",") if self.kind == "number" else (None, "dmy", "mdy"))
        expect.that(len(set(self.levels)) == len(self.levels), "levels", "has a repeat")


def read_values(cells: ColumnView, column: Column, *, fitting: bool) -> tuple[Column, pl.Series]:
    """Cells as values: numbers for a scalar kind, words for a category or text, lists for tags, arrays for vectors.

    When `fitting`, the column comes back with what its cells proved, such as its levels. Otherwise it is unchanged,
    and whatever differs from the fit is noted.
    """
    if cells.unmodelled or (is_list(cells.series) and column.kind not in ("vector", "tags")):
        raise InputError(f"column {cells.name!r} holds {cells.dtype}, which cannot be read as {column.kind}")
    if column.kind in ("number", *DATE_KINDS):
        settled, values = (_numbers if column.kind == "number" else _dates)(cells, column, fitting)
        return settled if fitting else column, values
    if column.kind in ("category", "ordered"):
        if fitting and column.kind == "category":
            column = replace(column, levels=find_levels(cells.cased))
        return column, _levels(cells, column, fitting)
    if column.kind == "vector":
        return column, _vectors(cells)
    if column.kind == "tags":
        text = cells.series if is_list(cells.series) else cells.words
        return column, parsers.tags(cells.series, text, column.spelling or ",")
    return column, cells.series.cast(pl.String) if column.spelling == VERBATIM else cells.words


def _numbers(cells: ColumnView, column: Column, fitting: bool) -> tuple[Column, pl.Series]:
    values = cells.typed
    if values is None and column.unit == FLAG and not cells.plain and cells.distinct.is_in(list(_FLAGS)).all():
        values = cells.words.replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
    if values is None:
        column, values = _typed_numbers(cells, column, fitting)
    elif not (values.dtype.is_numeric() or values.dtype == pl.Boolean):
        raise InputError(f"column {cells.name!r} holds {values.dtype}, which cannot be read as number")
    if values.dtype == pl.Boolean:
        return replace(column, unit=FLAG), values
    if column.unit and column.unit != FLAG and (cells.plain or not cells.is_text or not cells.numerals.unit):
        _unit_is_gone(cells, column, values)
    values = _finite(cells, values)
    if column.unit == FLAG and values.cast(pl.Float64).is_in([0.0, 1.0]).all():
        values = values.cast(pl.Boolean)
    return replace(column, unit=column.unit or ""), values


def _typed_numbers(cells: ColumnView, column: Column, fitting: bool) -> tuple[Column, pl.Series]:
    """From text."""
    if cells.plain and cells.plain[0] in (column.spelling or ".", None):
        return column, cells.plain[1]
    numerals = cells.numerals
    unit = numerals.unit if column.unit is None or not numerals.unit else column.unit
    if column.spelling is None and (unsettled := numerals.unsettled()).any():
        advice = "say --decimal , or --decimal ."
        raise cell_error(cells.series, unsettled, f"has a mark that may be for decimals or for thousands; {advice}")
    if column.currency and numerals.currency not in ("", column.currency):
        problem = f"is in {numerals.currency}, but the model was fitted on amounts in {column.currency}"
        raise cell_error(cells.series, cells.words.str.contains(r"[^-\d.,() ]"), problem)
    values = numerals.values(column.spelling, unit)
    advice = "" if fitting else "; if the table has another decimal mark than the fit's, say --decimal"
    column = _account_for_unread(cells, column, values, fitting, "a number", advice)
    return replace(column, unit=unit, currency=numerals.currency) if fitting else column, values


def _unit_is_gone(cells: ColumnView, column: Column, values: pl.Series) -> None:
    if values.count() and column.unit in _SCALING_UNITS:
        raise cell_error(cells.series, values.is_not_null(), f"lacks the {column.unit!r} that the fit's cells had")
    if values.count():
        note(f"column {cells.name!r} has no unit, and is taken to be in {column.unit} as at the fit")


def _finite(cells: ColumnView, values: pl.Series) -> pl.Series:
    """With null for NaN and for numbers that mark a gap."""
    if cells.missing:
        codes = pl.Series(cells.missing).cast(pl.Float64, strict=False).drop_nulls().to_list()
        values = values.set(values.cast(pl.Float64).is_in(codes).fill_null(False), None)
    if values.dtype.is_float() and not math.isfinite(values.sum()):
        if values.is_infinite().any():
            raise cell_error(cells.series, values.is_infinite(), "is infinite; correct it, or say --missing inf")
        values = values.fill_nan(None)
    return values


def _dates(cells: ColumnView, column: Column, fitting: bool) -> tuple[Column, pl.Series]:
    series, by_calendar = cells.series, column.kind == "day-of-year"
    if series.dtype == pl.Time:
        values = series.cast(pl.Int64) // 10**6 / DAY
    elif series.dtype in (pl.Date, pl.Datetime):
        is_zoned = by_calendar and series.dtype == pl.Datetime
        values = (series.dt.replace_time_zone(None) if is_zoned else series).dt.epoch("ms") / DAY
    elif (serials := _serials(cells, column, fitting)) is not None:
        column, values = replace(column, unit=SERIAL), serials - SERIAL_OF_1970
    else:
        dates, order = cells.dates, column.spelling
        if order is None and dates.doubtful.any():
            advice = "say --date-order dmy or --date-order mdy"
            raise cell_error(series, dates.doubtful, f"may have the day or the month first; {advice}")
        values = dates.calendar_days(order) if by_calendar else dates.days(order)
        other = dates.calendar_days("dmy" if order == "mdy" else "mdy")
        if order and (swapped := values.is_null() & other.is_not_null()).any():
            raise cell_error(series, swapped, f"is not a date in the order {order}; correct it, or see --date-order")
        column = _account_for_unread(cells, column, values, fitting, "a date")
    if by_calendar:
        values = (values.cast(pl.Float64) + 1e-9).floor().cast(pl.Int32).cast(pl.Date).dt.ordinal_day()
    return replace(column, unit=column.unit or ""), values


def _serials(cells: ColumnView, column: Column, fitting: bool) -> pl.Series | None:
    """A spreadsheet's counts of days, if the cells are numbers other than dates such as 20240131."""
    numbers = cells.numbers(cells.mark) if cells.holds == "numbers" else cells.typed
    if numbers is None or not numbers.dtype.is_numeric() or (cells.is_text and numbers.count() < cells.words.count()):
        return None
    numbers = _finite(cells, numbers).cast(pl.Float64)
    could_be_serials = column.unit == SERIAL or (column.unit is None and not fitting)
    if not could_be_serials and numbers.count() and are_compact_dates(cells, numbers):
        return None
    if column.unit == "" and (wrong := numbers.abs() > _LAST_SERIAL).any():
        raise cell_error(cells.series, wrong, "is not a date, as the fit's cells were")
    return numbers


def are_compact_dates(cells: ColumnView, numbers: pl.Series) -> bool:
    """Whether a column's numbers are all dates such as 20240131."""
    return numbers.is_between(1e7, 1e8).all() and cells.dates.calendar_days(None).count() == numbers.count()


def _account_for_unread(
    cells: ColumnView, column: Column, values: pl.Series, fitting: bool, what: str, advice: str = ""
) -> Column:
    """A word such as "unknown" is a gap, but a cell with digits was meant as a value."""
    unread = values.is_null() & cells.words.is_not_null()
    if not unread.any():
        return column
    meant = r"[1-9]|^[-+]?inf(inity)?$" if column.kind == "number" else r"[1-9]"
    if (wrong := unread & cells.words.str.contains(meant)).any():
        fixes = f', or say --kind "{cells.name}=category"' if fitting else advice
        others = "the others" if fitting else "those of the fit"
        raise cell_error(cells.series, wrong, f"is not {what} like {others}; correct it, name it with --missing{fixes}")
    found = cells.words.filter(unread).unique().sort().to_list()
    if not values.count() and not set(found) <= set(column.gaps):
        raise InputError(f"column {cells.name!r} should hold {what[2:]}s, but has only words: {listed(found)}")
    first = cell_error(cells.series, unread, f"is not {what}")
    note(f"{first}; such cells count as missing", rows=int(unread.sum()), topic=f"unread {cells.name}", warn=True)
    return replace(column, gaps=tuple(found))


def _levels(cells: ColumnView, column: Column, fitting: bool) -> pl.Series:
    found = as_levels(cells.cased, column.levels)
    if column.kind == "category" and (fitting or set(found.unique().to_list()) <= {None, *column.levels}):
        return found
    ranks = found.replace_strict(column.levels, range(len(column.levels)), default=None, return_dtype=pl.Float64)
    if (unseen := ranks.is_null() & found.is_not_null()).any():
        if fitting:
            raise cell_error(cells.series, unseen, f"is not in its order ({', '.join(column.levels)}); see --order")
        words = listed(cells.cased.filter(unseen).unique().sort().to_list())
        text = f"column {cells.name!r}: the fit never saw {words}, so the other columns decide"
        note(text, rows=int(unseen.sum()), topic=f"unseen {cells.name}", warn=True)
    return ranks if column.kind == "ordered" else found


def _vectors(cells: ColumnView) -> pl.Series:
    lists = cells.typed if cells.typed is not None else parsers.number_lists(cells.words)
    place = f"column {cells.name!r}"
    if lists.has_nulls():
        raise InputError(f"{place}, data row {lists.is_null().arg_true()[0] + 1}: the vector is missing")
    if isinstance(lists.dtype, pl.List):
        lengths = lists.list.len()
        if (ragged := (lengths != lengths[0]).arg_true()).len():
            raise InputError(
                f"{place}, data row {ragged[0] + 1}: {lengths[ragged[0]]} values, but row 1 has {lengths[0]}"
            )
        lists = lists.list.to_array(lengths[0])
    lists = lists.rechunk()  # from now on the numbers can be viewed without a copy
    numbers = lists.to_numpy()
    if numbers.dtype == object and getattr(lists.dtype, "inner", None) == pl.Boolean:  # some are null
        numbers = numbers.astype(float)
    if numbers.dtype.kind not in "fiub" or numbers.ndim != 2 or not numbers.size:
        raise InputError(f"{place} holds {cells.dtype}, which cannot be read as vector")
    if not np.isfinite([numbers.min(), numbers.max()]).all():
        row, at = np.argwhere(~np.isfinite(numbers))[0]
        raise InputError(f"{place}, data row {row + 1}: value {at + 1} is {numbers[row, at]}")
    return lists


def numbers_of(series: pl.Series, likely_decimal: str | None = None) -> np.ndarray:
    """One column that must have a number in every row, such as the rows' weights."""
    cells = ColumnView(series)
    mark = (cells.mark if cells.is_text else None) or likely_decimal
    values = read_values(cells, Column(series.name, "number", spelling=mark), fitting=True)[1]
    if values.has_nulls():
        raise cell_error(series, values.is_null(), "is not a number")
    return values.cast(pl.Float64).to_numpy()
