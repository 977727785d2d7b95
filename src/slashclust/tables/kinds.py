"""Telling from its name and cells what kind of column this is."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from slashclust.tables import parsers
from slashclust.tables.values import Column, is_list

FAMILY_SIZE = 8  # this many numbered columns are the parts of one thing, such as an image
FEW_LEVELS = 12
_PROBE = 2000  # distinct cells that decide whether a column is worth reading in full as numbers or dates

_ID_WORDS = {"id", "ids", "uuid", "guid", "uid", "sku", "isbn", "ssn", "barcode"}
_CODE_WORDS = {"no", "nr", "num", "number", "code", "key", "zip", "zipcode", "postcode", "phone", "serial", "#"}
_CODE = r"^0\d+$|^\d{17,}$"  # digits that no one would measure with
_TEXT_WORDS = {
    "text",
    "title",
    "headline",
    "subject",
    "description",
    "query",
    "question",
    "message",
    "review",
    "comment",
}
_LABEL_WORDS = {"name", "address", "street", "url"}
_ROW_NAMES = re.compile(r"index|idx|row|rownum|rowid|rownames|unnamed: \d+|__index_level_\d+__")
_SCALES = [
    scale.split(",")
    for scale in (
        "none,very low,low,medium,moderate,high,very high,critical",
        "none,mild,moderate,severe",
        "xxs,xs,s,m,l,xl,xxl,xxxl",
        "tiny,small,medium,large,extra large,huge",
        "never,rarely,seldom,occasionally,sometimes,often,usually,always",
        "very poor,very bad,poor,bad,fair,average,ok,good,very good,excellent",
        "strongly disagree,disagree,somewhat disagree,neutral,neither agree nor disagree,"
        "somewhat agree,agree,strongly agree",
        "very dissatisfied,dissatisfied,neutral,satisfied,very satisfied",
        "negative,neutral,positive",
        "bronze,silver,gold,platinum",
    )
]


def families(names: Sequence[str]) -> list[list[str]]:
    """The runs of names that differ only in their numbers, such as pixel0 to pixel783."""
    by_stem = defaultdict(list)
    for name in names:
        if re.search(r"\d", name):
            by_stem[re.sub(r"\d+(\.\d+)?", "0", name.casefold())].append(name)
    return [family for family in by_stem.values() if len(family) >= FAMILY_SIZE]


def _name_words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()) or [""]


def guess(series: pl.Series, as_numbers: pl.Series | None, decimal: str | None, missing: tuple[str, ...]) -> Column:
    """The kind of a column. `as_numbers` is its text converted, if that is all plain numbers."""
    name, dtype = series.name, series.dtype
    name_words = _name_words(name)
    if is_list(series):
        inner = dtype.inner  # type: ignore[attr-defined]
        if inner.is_nested():
            return Column(name, "other", "nested values")
        even = isinstance(dtype, pl.Array) or series.list.len().drop_nulls().n_unique() == 1
        return Column(name, "vector" if inner.is_float() or (inner.is_numeric() and even) else "tags")
    if dtype in (pl.Struct, pl.Object, pl.Binary):
        return Column(name, "other", "nested or binary values")
    numbers = series if dtype.is_float() else as_numbers
    has_fractions = numbers is not None and (numbers.fill_nan(None) != numbers.floor()).any()
    if not has_fractions and ({name_words[0], name_words[-1]} & _ID_WORDS or _ROW_NAMES.fullmatch(name.casefold())):
        return Column(name, "id")
    if dtype in (pl.Date, pl.Datetime, pl.Time):
        return Column(name, "date")
    if isinstance(dtype, pl.Enum):
        return Column(
            name,
            "ordered",
            levels=tuple(parsers.words(dtype.categories, missing).drop_nulls().unique(maintain_order=True)),
        )
    if dtype in (pl.Boolean, pl.Duration):
        return Column(name, "number")
    if dtype.is_numeric():
        return _guess_numbers(series, may_be_code=not dtype.is_float())
    if as_numbers is not None and not series.str.contains(_CODE).any():
        return _guess_numbers(as_numbers)
    return _guess_text(series, decimal, missing)


def _guess_numbers(values: pl.Series, may_be_code: bool = True) -> Column:
    name, name_words = values.name, _name_words(values.name)
    known = values.cast(pl.Float64).fill_nan(None).drop_nulls()
    if not len(known):
        return Column(name, "number")
    low, high = known.to_numpy().min(), known.to_numpy().max()
    if "date" in name_words and low > 10_000 and high < 80_000:
        return Column(name, "date")
    if not (known == known.floor()).all():
        return Column(name, "number")
    distinct = known.n_unique()
    counts_rows = distinct == len(known) >= 20 and high - low < 1.2 * distinct and name not in ("x", "y", "z")
    same_length = len(f"{low:.0f}") == len(f"{high:.0f}")
    long_code = may_be_code and distinct == len(known) >= 20 and low >= 1e11 and same_length
    named_code = name_words[-1] in _CODE_WORDS and (distinct > 2 * FEW_LEVELS or distinct == len(known))
    if counts_rows or long_code or named_code:
        return Column(name, "id")
    return Column(name, "category" if name_words[-1] in ("code", "zip", "zipcode", "postcode") else "number")


def _guess_text(series: pl.Series, decimal: str | None, missing: tuple[str, ...]) -> Column:
    name = series.name
    text = parsers.words(series, missing)
    filled = text.drop_nulls()
    distinct = filled.unique().sort()
    if not len(distinct):
        return Column(name, "category")
    probe = distinct.gather_every(1 + len(distinct) // _PROBE)
    if series.dtype != pl.Categorical and (measured := _guess_measure(text, probe, decimal)):
        return measured
    if _share(probe.str.contains(r"^\[[-+\d\s.,e]+\]$") & probe.str.contains(".", literal=True)) >= parsers.MOSTLY:
        return Column(name, "vector", spelling="," if "," in probe[0] else " ")
    if not set(_name_words(name)) & _LABEL_WORDS and (separator := tag_separator(probe)):
        return Column(name, "tags", spelling=separator)
    for scale in _SCALES:
        if len(distinct) >= 3 and distinct.is_in(scale).all():
            return Column(name, "ordered", levels=tuple(scale))
    repeats = len(distinct) <= len(filled) / 2
    length = probe.str.count_matches(r"\S*\p{L}{2}\S*") + probe.str.count_matches(r"[\p{Han}\p{Hiragana}\p{Thai}]") / 2
    name_words = {word.removesuffix("s") for word in _name_words(name)} | set(_name_words(name))
    fewest = 1.5 if name_words & _TEXT_WORDS else math.inf if name_words & _LABEL_WORDS else 4
    if length.to_numpy().mean() >= fewest and (len(distinct) > 2 * FEW_LEVELS or not repeats):
        return Column(name, "text")
    return Column(name, "category" if repeats or len(distinct) < min(FEW_LEVELS, len(filled)) else "id")


def _guess_measure(text: pl.Series, probe: pl.Series, decimal: str | None) -> Column | None:
    """A column of numbers or dates, if most cells that hold digits are."""
    with_digits = probe.filter(probe.str.contains(r"\d") & ~probe.str.starts_with("#"))
    if not len(with_digits) or _share(text.drop_nulls().str.contains(r"\d")) < 0.5:
        return None
    if _share(with_digits.str.contains(r"^\d+$")) >= parsers.MOSTLY and with_digits.str.contains(_CODE).any():
        return None
    needed = 1.0 if len(probe) <= FEW_LEVELS else parsers.MOSTLY  # 0, 1, 2 and "3+" are categories
    if _share(parsers.numbers(with_digits, decimal or ".").is_not_null()) >= needed:
        return _guess_numbers(parsers.numbers(text, decimal or "."))
    if _share(parsers.days(with_digits, "dmy")[0].is_not_null()) >= needed:
        return Column(text.name, "date")
    return None


def tag_separator(distinct: pl.Series) -> str | None:
    """What separates the items, if these cells are lists of short items that recur in other company."""
    for separator in "|;,":
        bracketed = _share(distinct.str.contains(r"^\[.*\]$")) >= parsers.MOSTLY and separator == ","
        if not bracketed and _share(distinct.str.contains(separator, literal=True)) < 0.3:
            continue
        lists = parsers.items(distinct, separator)
        tags = lists.explode().drop_nulls()
        short = len(tags) and tags.str.count_matches(" ").to_numpy().mean() < 2
        # "Smith, John" and "Paris, France" recur too, but never change places.
        free = (
            separator != ","
            or lists.list.len().n_unique() > 1
            or lists.list.first().is_in(lists.list.last().implode()).any()
        )
        if bracketed or (short and free and tags.n_unique() <= 0.6 * len(tags)):
            return separator
    return None


def _share(flags: pl.Series) -> float:
    return int(flags.sum()) / max(1, len(flags))
