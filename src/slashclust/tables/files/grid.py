"""Finding the table in a grid of cells, under its title and above its totals. Text files and sheets share this."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import mode

import numpy as np
import polars as pl

from slashclust.core.errors import InputError
from slashclust.tables import parsers
from slashclust.tables.frames import distinct_names
from slashclust.tables.notes import counted
from slashclust.tables.numerals import Numerals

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
    has_numbers: bool = False  # under names that are words, so that a row of those names cannot be data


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
    if _ends_with_header(rows, places):
        raise InputError("there are no rows of data")
    top = _first_table_row(rows, places, sum(map(bool, columns)), numeric)
    notes = [f"skipped {places[top]} row(s) above the table (see --header-row)"] if top else []
    if not _is_header(rows[top], rows[top + 1 :], numeric):
        return Layout([""] * len(rows[top]), places[top], [*notes, "no header row was found (see --header-row)"])
    if numbers := _numbers_in(rows[top], numeric):
        shown = ", ".join(numbers[:3]) + ", ..." * (len(numbers) > 3)
        notes.append(
            f"row {places[top] + 1} ({shown}) is taken for the columns' names; if it is data, say --header-row 0"
        )
    first = places[top] + 1
    if top + 2 < len(rows) and _is_units(rows[top + 1], numeric):
        first = places[top + 1] + 1
        notes.append(f"skipped row {first}, which holds units (see --header-row)")
    return Layout([name.strip() for name in head[places[top]]], first, notes, bool(numeric) and not numbers)


def _numbers_in(row: Sequence[str], numeric: list[int]) -> list[str]:
    return [row[c].strip() for c in numeric if c < len(row) and is_number(row[c])]


def _ends_with_header(rows: Rows, places: list[int]) -> bool:
    """Whether there are only titles, and under them a row of names."""
    filled, above = _filled(rows[-1]), rows[:-1]
    if not 0 < len(above) <= _MOST_TITLES or any(map(is_number, rows[-1])):
        return False
    is_apart = places[-1] > places[-2] + 1
    return all(_filled(row) < filled if is_apart else _filled(row) <= (filled - 1) // 2 for row in above)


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
    if any(word.casefold() not in (*parsers.MISSING, "inf", "-inf") for word in words):
        return True
    if not numbers:
        return not _recurs(row, below)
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


def _recurs(row: Sequence[str], below: Rows) -> bool:
    """Whether a row's words are among the levels below it, in most columns that have levels."""
    copies = sum(list(later) == list(row) for later in below)
    if copies < 0.1 * len(below):  # so few are the headers of files that were joined
        below = [later for later in below if list(later) != list(row)]
    votes = []
    for place, word in enumerate(cell.strip() for cell in row):
        cells = [later[place].strip() for later in below if place < len(later) and later[place].strip()]
        levels = set(cells)
        # A survey marks each choice with its own name, under that name.
        if word and levels - {word} and (word in levels or len(levels) <= len(cells) / 2):
            votes.append(word in levels)
    return 2 * sum(votes) > len(votes)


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


def tidy(body: pl.DataFrame, layout: Layout) -> tuple[pl.DataFrame, list[str], dict[str, int]]:
    """Name the columns and drop what is not data. Returns the table, notes on that, and each column's place.

    Dropped are empty rows, empty columns with no name, repeats of the header, and a last row of totals.
    """
    columns, notes = body.get_columns(), list(layout.notes)
    given = layout.names + [""] * (len(columns) - len(layout.names))
    kept = [place for place, column in enumerate(columns) if given[place] or not _blank(column).all()]
    names = distinct_names(given[place] or f"column_{number}" for number, place in enumerate(kept, 1))
    frame = pl.DataFrame([columns[place].alias(name) for name, place in zip(names, kept, strict=True)])
    if len(kept) < len(columns):
        notes.append(f"skipped {counted(len(columns) - len(kept), 'column')} with no name and no values")
    empty = _in_every_column(frame, _blank)
    if empty.any():
        frame = frame.filter(~empty)
        notes.append(f"skipped {counted(int(empty.sum()), 'empty row')}")
    if layout.has_numbers:  # files that were joined end to end
        header = {name: given[place] for name, place in zip(names, kept, strict=True)}
        repeats = _in_every_column(frame, lambda column: _is_word(column, header[column.name]))
        if repeats.any():
            frame = frame.filter(~repeats)
            notes.append(f"skipped {counted(int(repeats.sum()), 'repeat')} of the header")
    if _ends_with_totals(frame):
        frame = frame.head(-1)
        notes.append("skipped the last row, which holds totals")
    return frame, notes, dict(zip(names, kept, strict=True))


def _in_every_column(frame: pl.DataFrame, holds: Callable[[pl.Series], pl.Series]) -> pl.Series:
    rows = pl.repeat(True, len(frame), eager=True)
    for column in frame:
        rows &= holds(column)
        if not rows.any():
            break
    return rows


def _blank(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars() == "").fill_null(True) if column.dtype == pl.String else column.is_null()


def _is_word(column: pl.Series, word: str) -> pl.Series:
    return column.cast(pl.String, strict=False).str.strip_chars().fill_null("") == word


def _ends_with_totals(frame: pl.DataFrame) -> bool:
    last = pl.Series(
        [str(cell) for cell in frame.row(-1) if cell is not None] if len(frame) > 2 else [], dtype=pl.String
    )
    if not parsers.words(last).str.contains(_TOTAL).any():
        return False
    for column in frame:  # a company can be called Total, so the sum has to be there
        numerals = Numerals(parsers.words(column))
        for mark in ".,":
            values = numerals.values(mark, numerals.unit)
            if values[-1] and np.isclose(values[-1], float(values.head(-1).sum()), rtol=1e-3):
                return True
    return False
