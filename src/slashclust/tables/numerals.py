"""The one parser of numbers that are written as text."""

import re
from functools import cached_property
from typing import NamedTuple

import polars as pl

from slashclust.tables.parsers import words

_CURRENCY = r"(?:r\$|us\$|[$€£¥₹₩₽]|usd|eur|gbp|chf)"
_SYMBOLS = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£"}
_NUMBER = (
    r"^(?<open>\()?(?<sign>[-+])? ?(?<digits>\d[\d.,' ]*\d|\d|[.,]\d+)(?<power>e[-+]?\d+)?"
    r" ?(?<unit>[^\d\s().,:-][^\d()-]{0,7}[23]?)?(?<close>[-)])?$"
)
_WITH_POINT = r"^(?:[1-9]\d{0,2}(?:[,' ]\d{2,3})*[,' ]\d{3}|\d*)(?:\.\d+)?$"
_WITH_COMMA = r"^(?:[1-9]\d{0,2}(?:[.' ]\d{3})+|\d*)(?:,\d+)?$"
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GLANCE = 50  # cells


class Marks(NamedTuple):
    """How many cells need a decimal point, how many a decimal comma, and how many, like 1,234, take either."""

    point: int
    comma: int
    either: int


def plain_numbers(series: pl.Series) -> tuple[str | None, pl.Series] | None:
    """The quick way for most text: its decimal mark and values, if the cells are plain numbers that leave no doubt."""
    first = [cell for cell in series.head(_GLANCE).to_list() if cell]
    if first and not any(cell[-1].isdigit() for cell in first):
        return None
    mark = "," if any("," in cell for cell in first) else "."
    if mark == "," and series.str.contains(".", literal=True).any():
        return None
    values = (series.str.replace(",", ".", literal=True) if mark == "," else series).cast(pl.Float64, strict=False)
    if not values.count() or (values.count() < series.count() and words(series.filter(values.is_null())).count()):
        return None
    if any(mark in cell and cell[-1].isdigit() and not _EITHER_WAY.fullmatch(cell) for cell in first):
        return mark, values
    is_whole = series.cast(pl.Int64, strict=False).count() == series.count()  # quicker to ask than the next
    return (None, values) if is_whole or not series.str.contains(mark, literal=True).any() else None


class Numerals:
    """A column of `words`, taken apart as numbers."""

    def __init__(self, text: pl.Series) -> None:
        self.name = text.name
        plain = text.str.replace_many(["\u2212", "\u2013", "\u2019"], ["-", "-", "'"])
        currencies = {_SYMBOLS.get(sign, sign) for sign in plain.str.extract(f"({_CURRENCY})").drop_nulls().unique()}
        self.currency = currencies.pop() if len(currencies) == 1 else ""
        if self.currency:
            plain = plain.str.replace(f" ?{_CURRENCY} ?", "")
        digits = pl.col("digits")

        def fits(shape: str, thousands: str) -> pl.Expr:  # no one marks thousands before an exponent
            is_grouped = digits.str.contains(thousands, literal=True) & pl.col("power").is_not_null()
            return (digits.str.contains(shape) & ~is_grouped).fill_null(False)

        self._parts = (
            plain.str.extract_groups(_NUMBER)
            .struct.unnest()
            .with_columns(
                point=fits(_WITH_POINT, ","),
                comma=fits(_WITH_COMMA, "."),
                unit=pl.col("unit").fill_null(""),
            )
        )

    @cached_property
    def unit(self) -> str:
        """What most of the numbers have after them."""
        return str(self._parts.filter(pl.col("digits").is_not_null())["unit"].mode().min() or "")

    @cached_property
    def doubtful(self) -> pl.Series:
        """Which cells have another value under each decimal mark."""
        return self._parts["point"] & self._parts["comma"] & self._parts["digits"].str.contains("[.,]").fill_null(False)

    @cached_property
    def marks(self) -> Marks:
        point, comma = self._parts["point"], self._parts["comma"]
        return Marks(*(int(flags.sum()) for flags in (point & ~comma, comma & ~point, self.doubtful)))

    @property
    def mark(self) -> str | None:
        """The decimal mark that the cells prove."""
        point, comma, _ = self.marks
        return None if point == comma else "." if point > comma else ","

    def may_group_with(self, mark: str) -> bool:
        """Whether the cells are like 950 and 1.200, where a mark that could be either probably stands for thousands."""
        digits = self._parts["digits"]
        marked = self.doubtful & digits.str.contains(mark, literal=True)
        has_hundreds = digits.str.contains(r"^[1-9]\d\d$").any() and not digits.str.contains(r"^\d{4,}$").any()
        return self.mark is None and bool(marked.any() and has_hundreds)

    def unsettled(self) -> pl.Series:
        """Which cells cannot be read without being told the decimal mark. 1.234 alone has a decimal point."""
        return self.doubtful & (self.may_group_with(".") or self._parts["digits"].str.contains(",").fill_null(False))

    def values(self, mark: str | None, unit: str) -> pl.Series:
        """The numbers, with null for a cell that is none with this decimal mark and unit."""
        digits = pl.col("digits").str.replace_all("[.' ]" if mark == "," else "[,' ]", "").str.replace(",", ".")
        size = (digits + pl.col("power").fill_null("")).cast(pl.Float64, strict=False)
        signed = pl.when(pl.col("sign").eq_missing("-") | pl.col("close").is_not_null()).then(-size).otherwise(size)
        valid = (
            pl.col("comma" if mark == "," else "point")
            & (pl.col("unit") == unit)
            & (pl.col("open").is_not_null() == pl.col("close").eq_missing(")"))
        )
        return self._parts.select(pl.when(valid).then(signed).alias(self.name)).to_series()
