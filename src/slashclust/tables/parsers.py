"""Reading the words and lists that people type in cells. Each function takes a whole column."""

import re
from collections.abc import Sequence
from contextlib import suppress

import polars as pl

from slashclust.core.errors import InputError
from slashclust.tables.dtypes import flattened, is_list

MISSING = ("", "na", "n/a", "n.a", "nan", "nat", "null", "<na>", "?", "-", "--", "\u2013", "\u2014", "\\n", "#n/a")
MOSTLY = 0.9  # the share of cells that must fit a kind for the rest to count as mistakes
BRACKETED = r"^\[.*\]$"
_TIDY = re.compile(r"[!-~]+( [!-~]+)*(?<!\.)")
_GLANCE = 1000  # cells that show whether a column repeats itself


def words(column: pl.Series, missing: Sequence[str] = (), *, cased: bool = False) -> pl.Series:
    """Cells as text without what typing varies (case, spacing, a last period), and null where they mark a gap."""
    text = (column if column.dtype == pl.String else flattened(column)).cast(pl.String)
    if column.dtype.is_float():
        text = text.str.strip_suffix(".0")
    if text.head(_GLANCE).n_unique() > min(_GLANCE, len(text)) / 4:
        return _words(text, missing, cased)
    # A column that repeats itself is read by its distinct cells, which mostly need nothing done.
    distinct = [cell for cell in text.unique().to_list() if cell is not None]
    if not missing and all(_TIDY.fullmatch(cell) and cell.lower() not in MISSING for cell in distinct):
        return text if cased else text.str.to_lowercase()
    found = _words(pl.Series(distinct, dtype=pl.String), missing, cased)
    return text.replace_strict(distinct, found, default=None, return_dtype=pl.String) if distinct else text


def _words(text: pl.Series, missing: Sequence[str], cased: bool) -> pl.Series:
    tidied = _tidy(text)
    lower = tidied.str.to_lowercase()
    gaps = [*MISSING, *_tidy(pl.Series(missing, dtype=pl.String)).str.to_lowercase()] if missing else MISSING
    kept, is_gap = tidied if cased else lower, lower.is_in(gaps)
    return kept.set(is_gap, None) if is_gap.any() else kept


def _tidy(text: pl.Series) -> pl.Series:
    spaced = text.str.normalize("NFKC").str.replace_all(r"[\s\x00]{2,}|[^\S ]|\x00", " ")
    return spaced.str.strip_chars().str.strip_chars_end(".")


def share(flags: pl.Series) -> float:
    return int(flags.sum()) / max(1, len(flags))


def cell_error(column: pl.Series, wrong: pl.Series, problem: str) -> InputError:
    """An error about the first cell that is `wrong`."""
    row = wrong.fill_null(False).arg_true()[0]
    return InputError(f"column {column.name!r}, data row {row + 1}: {str(column[row])[:60]!r} {problem}")


def items(text: pl.Series, separator: str) -> pl.Series:
    """`words` such as "a|b" or "['a', 'b']" as lists of words."""
    item = pl.element().str.strip_chars(" '\"")
    inside = text.str.strip_chars("[]{} ").str.replace_all("' '", f"'{separator}'", literal=True)  # as NumPy prints
    return inside.str.split(separator).list.eval(item.filter(item != ""))


def tags(series: pl.Series, text: pl.Series, separator: str) -> pl.Series:
    """A column of lists, of JSON lists or of separated items, as lists of words. `text` is its `words`, if any."""
    if not is_list(series) and text.str.contains(r'^\[((null|").*(null|")|null)?\]$').all():
        with suppress(pl.exceptions.PolarsError):
            series = series.cast(pl.String).set(text.is_null(), None).str.json_decode(pl.List(pl.String))
    if not is_list(series):
        return items(text, "," if text.str.contains(r"^\[.*,.*\]$").any() else separator)
    tag = pl.element().cast(pl.String).str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    return series.cast(pl.List(series.dtype.inner)).list.eval(tag.drop_nulls())  # type: ignore[attr-defined]


def number_lists(text: pl.Series) -> pl.Series:
    """`words` such as "[0.5, 1]" or "[true false]" as lists of numbers or of booleans."""
    parts = text.str.extract_all(r"[^\s,;|()\[\]{}]+")
    if parts.explode().drop_nulls().is_in(["true", "false"]).all():
        return parts.list.eval(pl.element() == "true")
    return parts.cast(pl.List(pl.Float64), strict=False)


def tag_separator(distinct: pl.Series) -> str | None:
    """What separates the items, if these `words` are lists of short items that recur in other company."""
    if not distinct.str.contains(r"[|;,\[]").any():
        return None
    if share(distinct.str.contains(BRACKETED)) >= MOSTLY:
        return next((mark for mark in "|;" if share(distinct.str.contains(mark, literal=True)) >= 0.3), ",")
    for separator in "|;,":
        if share(distinct.str.contains(separator, literal=True)) < 0.3:
            continue
        lists = items(distinct, separator)
        found = lists.explode().drop_nulls()
        short = len(found) and found.str.count_matches(" ").to_numpy().mean() < 2
        # "Smith, John" and "Paris, France" recur too, but never change places.
        free = (
            separator != ","
            or lists.list.len().n_unique() > 1
            or lists.list.first().is_in(lists.list.last().implode()).any()
        )
        if short and free and found.n_unique() <= 0.6 * len(found):
            return separator
    return None
