"""Telling from its name and cells what kind of column this is."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from slashclust.tables.dtypes import is_list
from slashclust.tables.levels import given_levels
from slashclust.tables.parsers import MOSTLY, items, share, tag_separator, words
from slashclust.tables.spelling import Spellings
from slashclust.tables.values import Column, are_compact_dates
from slashclust.tables.views import CODE, ColumnView
from slashclust.tables.views import FEW_LEVELS as FEW_LEVELS

FAMILY_SIZE = 8  # this many numbered columns are the parts of one thing, such as an image

_ID_WORDS = {"id", "ids", "uuid", "guid", "uid", "sku", "isbn", "ssn", "barcode"}
_CODE_WORDS = {"no", "nr", "num", "number", "code", "key", "zip", "zipcode", "postcode", "phone", "serial", "#"}
_DATE_WORDS = {"date", "datum", "dt", "dob", "birthday", "joined", "created", "updated", "timestamp"}
_MEASURE_WORDS = {"year", "yr", "age", "month", "week", "day", "hour", "lat", "latitude", "lon", "lng", "longitude"}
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
_NESTED = r'^\{(".*)?\}$|^\[([\[{].*[\]}])\]$'  # JSON objects, and lists of lists or objects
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


def _is_named_id(name: str) -> bool:
    name_words = _name_words(name)
    return bool({name_words[0], name_words[-1]} & _ID_WORDS or _ROW_NAMES.fullmatch(name.casefold()))


def guess(cells: ColumnView, spellings: Spellings) -> Column:
    """The kind of a column. It follows from the values, so that every format of a table gives the same."""
    name = cells.name
    if cells.unmodelled:
        return Column(name, "other", cells.unmodelled)
    is_declared = isinstance(cells.dtype, pl.Categorical | pl.Enum)
    typed = None if is_declared else cells.typed
    if typed is not None and is_list(typed):
        inner = typed.dtype.inner  # type: ignore[attr-defined]
        even = isinstance(typed.dtype, pl.Array) or typed.list.len().drop_nulls().n_unique() == 1
        is_vector = inner.is_float() or (even and (inner.is_numeric() or inner == pl.Boolean))
        return Column(name, "vector" if is_vector and typed.explode().count() else "tags")
    if not is_declared and (numbers := _numbers(cells, spellings)) is not None:
        return _guess_numbers(cells, numbers)
    if _is_named_id(name):
        return Column(name, "id")
    if isinstance(cells.dtype, pl.Enum):
        return Column(name, "ordered", levels=given_levels(words(cells.dtype.categories, cells.missing, cased=True)))
    if cells.dtype in (pl.Date, pl.Datetime, pl.Time) or (not is_declared and cells.holds == "dates"):
        return Column(name, "date")
    return Column(name, "number") if typed is not None and typed.dtype == pl.Boolean else _guess_text(cells)


def _numbers(cells: ColumnView, spellings: Spellings) -> pl.Series | None:
    """The column's numbers, unless it has none or they are codes such as 007."""
    if cells.typed is not None:
        is_whole = cells.dtype.is_integer() or getattr(cells.dtype, "scale", None) == 0
        is_long = is_whole and _largest(cells.typed) >= 1e16
        return cells.typed if cells.typed.dtype.is_numeric() and not is_long else None
    if cells.holds != "numbers":
        return None
    text = cells.series if cells.plain else cells.probe
    if text.str.contains(CODE).any() and (cells.plain or share(text.str.contains(r"^\d+$|^\D*$")) >= MOSTLY):
        return None
    return cells.numbers(spellings.mark(cells))


def _largest(numbers: pl.Series) -> float:
    return float(numbers.max() or 0)  # type: ignore[arg-type]


def _guess_numbers(cells: ColumnView, values: pl.Series) -> Column:
    name, name_words = cells.name, _name_words(cells.name)
    known = values.cast(pl.Float64).to_numpy()
    known = known[~np.isnan(known)]
    is_whole = bool((known == np.floor(known)).all())
    if is_whole and _is_named_id(name):
        return Column(name, "id")
    if not len(known):
        return Column(name, "number")
    low, high = known.min(), known.max()
    is_named_date = not _DATE_WORDS.isdisjoint(name_words)  # a spreadsheet's count of days looks like any number
    if is_named_date and (10_000 < low <= high < 80_000 or are_compact_dates(cells, pl.Series(known))):
        return Column(name, "date")
    if not is_whole or name in ("x", "y", "z"):
        return Column(name, "number")
    is_code = name_words[-1] in _CODE_WORDS
    is_long = low >= 1e11 and high < 2**53 and len(f"{low:.0f}") == len(f"{high:.0f}")
    # Years and ages can come one to a row too.
    is_measure = 1500 <= low <= high <= 2200 or 2 <= low <= high <= 120 or name_words[-1] in _MEASURE_WORDS
    may_count = 0.95 * len(known) < high - low + 1 <= 1.2 * len(known) and (is_code or not is_measure)
    if is_code or is_long or may_count:
        distinct = len(np.unique(known))
        if distinct == len(known) >= 20 or (is_code and (distinct > 2 * FEW_LEVELS or distinct == len(known))):
            return Column(name, "id")
    return Column(name, "category" if name_words[-1] in ("code", "zip", "zipcode", "postcode") else "number")


def _guess_text(cells: ColumnView) -> Column:
    name, distinct, probe, filled = cells.name, cells.distinct, cells.probe, cells.words.count()
    if not filled:
        return Column(name, "number")  # as an empty typed column is
    if probe[0].startswith(("{", "[")) and share(probe.filter(probe != "[]").str.contains(_NESTED)) >= MOSTLY:
        return Column(name, "other", "nested values")
    name_words = {word.removesuffix("s") for word in _name_words(name)} | set(_name_words(name))
    may_list = not set(_name_words(name)) & _LABEL_WORDS or probe[0].startswith("[")
    if may_list and (separator := tag_separator(probe)):
        is_text = name_words & _TEXT_WORDS and _is_prose(cells, separator)
        return Column(name, "text") if is_text else Column(name, "tags", spelling=separator)
    if 3 <= len(distinct) <= FEW_LEVELS:
        found = set(distinct)
        if scale := next((scale for scale in _SCALES if found.issubset(scale)), None):
            return Column(name, "ordered", levels=tuple(scale))
    repeats = len(distinct) <= filled / 2
    if len(distinct) > 2 * FEW_LEVELS or not repeats:
        fewest = 1.5 if name_words & _TEXT_WORDS else math.inf if name_words & _LABEL_WORDS else 4
        if _word_count(probe) >= fewest:
            return Column(name, "text")
    return Column(name, "category" if repeats or len(distinct) < min(FEW_LEVELS, filled) else "id")


def _is_prose(cells: ColumnView, separator: str | None) -> bool:
    """Whether what looks like tags could be phrases with commas between."""
    is_spaced = separator == "," and share(cells.probe.str.contains(r"^[^\[].*, ")) >= 0.3
    return is_spaced and _word_count(cells.probe) >= 4


def _word_count(probe: pl.Series) -> float:
    """On average. Two characters count as a word in scripts without spaces."""
    spaced = probe.str.count_matches(r"\S*\p{L}{2}\S*")
    return float((spaced + probe.str.count_matches(r"[\p{Han}\p{Hiragana}\p{Thai}]") / 2).to_numpy().mean())


def could_be_text(cells: ColumnView, column: Column) -> bool:
    """Whether a column is names, addresses or titles, which are text when the table has nothing else."""
    if not cells.is_text or column.kind not in ("id", "category", "tags") or _is_named_id(cells.name):
        return False
    if column.kind == "tags":  # the parts of addresses are many, and real tags are few
        return _is_prose(cells, column.spelling) and items(cells.probe, ",").explode().n_unique() > len(cells.probe) / 2
    if column.kind == "category" and cells.name != "text":
        is_named = {word.removesuffix("s") for word in _name_words(cells.name)} & {
            *_LABEL_WORDS,
            *_TEXT_WORDS,
            "addres",
        }
        return len(cells.distinct) > 2 * FEW_LEVELS and (bool(is_named) or _word_count(cells.probe) >= 1.5)
    return share(cells.probe.str.contains(r"\p{L}{2}")) >= 0.5
