"""Reading and writing spreadsheets."""

import datetime
import io
from typing import Any

import polars as pl

from slashclust.core.errors import InputError
from slashclust.tables.files import grid
from slashclust.tables.files.source import ReadOptions, Source
from slashclust.tables.frames import from_cells, name_key

_EXACT_DIGITS = 15  # a spreadsheet rounds longer whole numbers


def read_sheet(data: bytes, options: ReadOptions) -> Source:
    """The table on one sheet of a workbook."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _choose_sheet(workbook, options.sheet)
        rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"this is not a workbook that can be read ({error})") from None
    head = [
        [str(_cell(value)) if value != "" else "" for value in row]
        for row in rows[: grid.HEAD + (options.header_row or 0)]
    ]
    layout = grid.find_layout(head, options.header_row)
    columns = [[_cell(row[place]) for row in rows[layout.first_row :]] for place in range(len(rows[0]))]
    body = pl.DataFrame([_column(str(place), column) for place, column in enumerate(columns)])
    frame, notes = grid.tidy(body, layout)
    if len(workbook.sheet_names) > 1 and not options.sheet:
        notes.insert(0, f"read sheet {sheet.name!r} of {len(workbook.sheet_names)} (see --sheet)")
    mixed = {layout.names[place] for place, column in enumerate(columns) if {int, float} & set(map(type, column))}
    return Source(frame, notes=notes, untyped=frozenset(mixed))


def _choose_sheet(workbook: Any, wanted: str | None) -> Any:
    names = workbook.sheet_names
    if wanted is not None:
        matches = [name for name in names if name == wanted] or [
            name for name in names if name_key(name) == name_key(wanted)
        ]
        if not matches:
            raise InputError(f"there is no sheet {wanted!r}; the sheets are {', '.join(map(repr, names))}")
        return workbook.get_sheet_by_name(matches[0], load_merged_cells=False)
    # The first sheet, unless it is so small beside another that it must be a cover or notes.
    sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    largest = max(sheet.height * sheet.width for sheet in sheets)
    return next(sheet for sheet in sheets if sheet.height * sheet.width >= min(largest / 5, 200))


def _cell(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer() and abs(value) < 10**_EXACT_DIGITS:
        return int(value)
    return None if value == "" else value


def _column(name: str, values: list[Any]) -> pl.Series:
    if set(map(type, values)) - {type(None)} == {datetime.date, datetime.datetime}:  # midnight comes as a bare date
        values = [datetime.datetime.fromisoformat(value.isoformat()) if value else None for value in values]
    return from_cells(name, values)
