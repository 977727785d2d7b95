"""A column's cells, seen in the same way whichever format they came in."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import polars as pl

from slashclust.tables import parsers
from slashclust.tables.dates import Dates, seconds
from slashclust.tables.dtypes import is_list, unmodelled_type, unwrapped
from slashclust.tables.numerals import Numerals, plain_numbers
from slashclust.tables.parsers import MOSTLY, share

FEW_LEVELS = 12
CODE = r"^0\d+$|^\d{17,}$"  # digits that no one would measure with
_PROBE = 2000  # distinct cells that decide whether a column is worth reading in full as numbers or dates


class ColumnView:
    """One column. Each view of it is worked out once, when it is first needed."""

    def __init__(self, series: pl.Series, missing: Sequence[str] = ()) -> None:
        self.series, self.name, self.missing = unwrapped(series), series.name, missing
        self.dtype = self.series.dtype
        self.is_text = isinstance(self.dtype, pl.String | pl.Categorical | pl.Enum)

    @cached_property
    def unmodelled(self) -> str:
        """What the column holds, if that is nothing that we can model."""
        return "" if self.is_text or self.dtype.is_numeric() else unmodelled_type(self.series)

    @cached_property
    def cased(self) -> pl.Series:
        return parsers.words(self.series, self.missing, cased=True)

    @cached_property
    def words(self) -> pl.Series:
        return self.cased.str.to_lowercase()

    @cached_property
    def distinct(self) -> pl.Series:
        return self.words.drop_nulls().unique().sort()

    @cached_property
    def probe(self) -> pl.Series:
        return self.distinct.gather_every(1 + len(self.distinct) // _PROBE)

    @cached_property
    def plain(self) -> tuple[str | None, pl.Series] | None:
        """The decimal mark and the values of text that is all plain numbers."""
        return plain_numbers(self.series) if self.dtype == pl.String else None

    @cached_property
    def numerals(self) -> Numerals:
        return Numerals(self.words)

    @cached_property
    def dates(self) -> Dates:
        return Dates(self.words)

    @cached_property
    def typed(self) -> pl.Series | None:
        """The column as a typed format would give it, if it is booleans, durations, lists of numbers, or not text."""
        if not self.is_text:
            return _computable(self.series)
        if self.plain or not len(self.probe):
            return None
        first = self.probe[0]
        if first in ("true", "false") and self.distinct.is_in(["true", "false"]).all():
            return self.words == "true"
        if first.startswith("[") and share(self.probe.str.contains(r"^\[([-+\d\s.,e]|true|false)*\]$")) >= MOSTLY:
            lists = parsers.number_lists(self.words)
            has_fractions = self.probe.str.contains(".", literal=True).any()
            return lists if has_fractions or lists.list.len().drop_nulls().n_unique() == 1 else None
        return seconds(self.words) if first.startswith(("p", "-p")) or " day" in first else None

    @cached_property
    def holds(self) -> str | None:
        """Either "numbers" or "dates", if this is text in which most cells with digits are."""
        if self.plain:
            return "numbers"
        if not self.is_text:
            return None
        probe = self.probe.filter(self.probe.str.contains(r"^(?:[^#].*)?\d"))
        if not len(probe) or share(self.words.drop_nulls().str.contains(r"\d")) < 0.5:
            return None
        needed = 1.0 if len(self.probe) <= FEW_LEVELS else MOSTLY  # 0, 1, 2 and "3+" are categories
        if share(probe.str.contains(r"^(?:\W|r\$|us|eur|gbp|chf|\d)")) >= needed:
            numerals = Numerals(probe)
            if share(numerals.values(numerals.mark, numerals.unit).is_not_null()) >= needed:
                return "numbers"
        if share(probe.str.contains(r"\d\d.*\W|\W.*\d\d|年")) >= needed:
            dates = Dates(probe)
            if share(dates.calendar_days(dates.order).is_not_null()) >= needed:
                return "dates"
        return None

    @property
    def mark(self) -> str | None:
        """The decimal mark that text proves."""
        return self.plain[0] if self.plain else self.numerals.mark

    def numbers(self, mark: str | None, unit: str | None = None) -> pl.Series:
        """Text as numbers with this decimal mark and unit, or null. The unit defaults to the usual one."""
        if self.plain and self.plain[0] in (mark or ".", None) and not unit:
            return self.plain[1]
        return self.numerals.values(mark, self.numerals.unit if unit is None else unit)


def _computable(series: pl.Series) -> pl.Series:
    """Numbers, alone or in lists, in a type that NumPy has."""
    dtype: Any = series.dtype
    if isinstance(dtype, pl.Array) and len(dtype.shape) > 1:
        return _computable(series.reshape((len(series), -1)))
    inner = dtype.inner if is_list(series) else dtype
    if inner == pl.Duration and inner is dtype:
        return series.dt.total_microseconds() / 1e6
    if inner == pl.Null or inner.is_decimal() or inner in (pl.Int128, pl.UInt128, pl.Float16):
        wider = pl.Float32 if inner == pl.Float16 else pl.Float64
        if inner is dtype:  # through text, which rounds as a CSV file's cell does
            return (series.cast(pl.String) if inner.is_decimal() else series).cast(wider)
        return series.cast(pl.Array(wider, dtype.size) if isinstance(dtype, pl.Array) else pl.List(wider))
    return series


class TableView:
    """A frame's columns, and what they prove together about the way that it was written."""

    def __init__(self, frame: pl.DataFrame, missing: Sequence[str] = ()) -> None:
        self._series, self._missing = {series.name: series for series in frame}, missing
        self._cells: dict[str, ColumnView] = {}

    def __getitem__(self, name: str) -> ColumnView:
        if name not in self._cells:
            self._cells[name] = ColumnView(self._series[name], self._missing)
        return self._cells[name]

    def holding(self, what: str) -> list[ColumnView]:
        """The columns of text that hold "numbers" or "dates"."""
        return [self[name] for name in self._series if self[name].holds == what]

    @cached_property
    def mark(self) -> str | None:
        return _agreed(cells.mark for cells in self.holding("numbers"))

    def may_group_with(self, mark: str) -> bool:
        return any(not cells.plain and cells.numerals.may_group_with(mark) for cells in self.holding("numbers"))

    @cached_property
    def order(self) -> str | None:
        return _agreed(cells.dates.order for cells in self.holding("dates"))


def _agreed(proofs: Iterable[str | None]) -> str | None:
    proven = set(proofs) - {None}
    return proven.pop() if len(proven) == 1 else None
