"""Finding the table in a grid of cells, under its title and above its totals. Text files and sheets share this."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import mode

import numpy as np
import polars as pl

from slashclust.core.errors import InputError
from slashclust.tables import parsers
from slashclust.tables.frames import distinct_names

HEAD = 100  # the rows in which the header is looked for
_MOST_TITLES = 40
_NUMBER_OR_DATE = re.compile(r"[-+(\u2212$€£]*\s?[.,]?\d[\d.,:/'\s-]*(e[-+]?\d+)?\s?[%)$€£]?", re.IGNORECASE)
_TOTAL = r"^(grand |sub)?(totals?|totaal|totale|sum|summe|gesamt|suma|итого|合计|合計)\b"

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    names: list[str]  # empty where the header has none
    first_row: int  # of the data, counting from 0
    notes: list[str]


def is_number(cell: str) -> bool:
    return _NUMBER_OR_DATE.fullmatch(cell.strip()) is not None


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def find_layout(head: Rows, header_row: int | None) -> Layout:
    """Where the header and the data are, given the first rows."""
    places = [place for place, row in enumerate(head) if _filled(row)]
    if not places:
        raise InputError("there is nothing in it")
    if header_row == 0:
        return Layout([""] * len(head[places[0]]), places[0], [])
    if header_row is not None:
        if not 0 < header_row <= len(head):
            raise InputError(f"there is no row {header_row} for --header-row")
        return Layout([name.strip() for name in head[header_row - 1]], header_row, [])

    rows = [head[place] for place in places]
    body = rows[len(rows) // 2 :]
    width = mode(map(len, body))
    columns = [[row[c].strip() for row in body if c < len(row) and row[c].strip()] for c in range(width)]
    numeric = [c for c, column in enumerate(columns) if 2 * sum(map(is_number, column)) > len(column)]
    top = _first_table_row(rows, places, sum(map(bool, columns)), numeric)
    notes = [f"skipped {places[top]} row(s) above the table (see --header-row)"] if top else []
    if not _is_header(rows[top], rows[top + 1 :], numeric):
        return Layout([""] * len(rows[top]), places[top], [*notes, "no header row was found (see --header-row)"])
    first = places[top] + 1
    if top + 2 < len(rows) and _is_units(rows[top + 1], numeric):
        first = places[top + 1] + 1
        notes.append(f"skipped row {first}, which holds units (see --header-row)")
    return Layout([name.strip() for name in head[places[top]]], first, notes)


def _numbers_in(row: Sequence[str], numeric: list[int]) -> list[str]:
    return [row[c].strip() for c in numeric if c < len(row) and is_number(row[c])]


def _first_table_row(rows: Rows, places: list[int], width: int, numeric: list[int]) -> int:
    """Pass over titles, notes and names of groups of columns."""
    for top, (row, below) in enumerate(pairwise(rows[:_MOST_TITLES])):
        filled = _filled(row)
        only_numbers = filled == sum(map(is_number, row)) > 1
        names_all_but_index = filled == width - 1 and len(row) == width and not row[0].strip()
        if only_numbers or names_all_but_index:
            return top
        # Only a fuller row of names can follow a title. This keeps a sparse header, and a first row of data.
        names_follow = any(
            _filled(later) > filled and not _numbers_in(later, numeric) for later in rows[top + 1 : _MOST_TITLES]
        )
        sparse = names_follow and (filled < width if numeric else 2 * filled <= width)
        short = filled < width and (filled == 1 or 2 * len(row) <= width)
        set_apart = numeric and not _numbers_in(below, numeric) and places[top + 1] > places[top] + 1
        if not (sparse or short or set_apart):
            return top
    return 0


def _is_header(row: Sequence[str], below: Rows, numeric: list[int]) -> bool:
    numbers = _numbers_in(row, numeric)
    words = [row[c].strip() for c in numeric if c < len(row) and not is_number(row[c])]
    if not numbers or any(word.casefold() not in (*parsers.MISSING, "inf", "-inf") for word in words):
        return True
    # Numbers can be names too: 0, 1, 2 from pandas, years, or wavelengths.
    values = pl.Series(numbers).cast(pl.Float64, strict=False).to_numpy()
    steps = np.diff(values)
    fractions = any("." in cell for later in below for cell in _numbers_in(later, numeric))
    counts = (
        len(values) >= 2
        and (steps == 1).all()
        and ((values[0] in (0, 1) and fractions) or (values[0] == 0 and len(values) > 3))
    )
    years = len(values) >= 2 and (steps > 0).all() and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in numbers)
    dates = (
        np.isnan(values).all()
        and len(values) >= 3
        and len(set(numbers)) == len(numbers)
        and not any("," in cell for cell in numbers)
    )
    axis = len(values) >= 12 and ((steps > 0).all() or (steps < 0).all()) and np.ptp(steps) <= 0.1 * abs(steps[0])
    return bool(counts or years or dates or axis)


def _is_units(row: Sequence[str], numeric: list[int]) -> bool:
    """Whether a row has words or dashes under the names of numbers, and nothing of its own elsewhere."""
    units = [row[c].strip() for c in numeric if c < len(row) and row[c].strip()]
    if (
        not units
        or _numbers_in(row, numeric)
        or any(unit != "-" and unit.casefold() in parsers.MISSING for unit in units)
    ):
        return False
    return all(re.fullmatch(r"[(\[].*[)\]]|-|", cell.strip()) for c, cell in enumerate(row) if c not in numeric)


def tidy(body: pl.DataFrame, layout: Layout) -> tuple[pl.DataFrame, list[str]]:
    """Name the columns, and drop empty rows, empty unnamed columns and a last row of totals."""
    names = layout.names + [""] * (body.width - len(layout.names))
    kept = [(name, column) for name, column in zip(names, body, strict=True) if name or not _blank(column).all()]
    names = distinct_names(name or f"column_{place + 1}" for place, (name, _) in enumerate(kept))
    frame = pl.DataFrame([column.alias(name) for name, (_, column) in zip(names, kept, strict=True)])
    empty = pl.repeat(True, len(frame), eager=True)
    for column in frame:
        empty &= _blank(column)
        if not empty.any():
            break
    frame = frame.filter(~empty) if empty.any() else frame
    if _ends_with_totals(frame):
        return frame.head(-1), [*layout.notes, "skipped the last row, which holds totals"]
    return frame, layout.notes


def _blank(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars() == "").fill_null(True) if column.dtype == pl.String else column.is_null()


def _ends_with_totals(frame: pl.DataFrame) -> bool:
    last = pl.Series(
        [str(cell) for cell in frame.row(-1) if cell is not None] if len(frame) > 2 else [], dtype=pl.String
    )
    if not parsers.words(last).str.contains(_TOTAL).any():
        return False
    for column in frame:  # a company can be called Total, so the sum has to be there
        for mark in ".,":
            values = parsers.numbers(parsers.words(column), mark)
            if values[-1] and np.isclose(values[-1], float(values.head(-1).sum()), rtol=1e-3):
                return True
    return False
