"""Reading spreadsheets."""

import datetime
import io
import zipfile
from contextlib import suppress
from typing import Any

import polars as pl

from slashclust.core.errors import InputError
from slashclust.tables.files import grid
from slashclust.tables.files.source import ReadOptions, Source
from slashclust.tables.files.unpacking import check_memory, check_unpacked_size, declared_size
from slashclust.tables.files.workbook import EXACT_DIGITS
from slashclust.tables.frames import from_cells, name_key

type Merge = tuple[tuple[int, int], tuple[int, int]]  # its first and last cell, each as (row, column)


def read_sheet(data: bytes, options: ReadOptions) -> Source:
    """The table on one sheet of a workbook."""
    import python_calamine as calamine

    with suppress(zipfile.BadZipFile):  # .xls is not packed
        check_unpacked_size(declared_size(zipfile.ZipFile(io.BytesIO(data))), len(data))
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet, merges = _choose_sheet(workbook, options.sheet)
        check_memory(16 * (sheet.total_height + 1) * (sheet.total_width + 1))
        cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    except calamine.CalamineError as error:
        raise InputError(f"this is not a workbook that can be read ({error})") from None
    rows = [[value.value if type(value) is calamine.CellError else _cell(value) for value in row] for row in cells]
    _fill(rows, [((top, left), (bottom, left)) for (top, left), (bottom, _) in merges])  # across, a title would fill
    head = [
        ["" if cell is None else str(cell) for cell in row] for row in rows[: grid.HEAD + (options.header_row or 0)]
    ]
    layout = grid.find_layout(head, options.header_row)
    named = [place for place, name in enumerate(layout.names) if name] or [0, len(layout.names) - 1]
    inside = [merge for merge in merges if merge[0][0] >= layout.first_row]
    _fill(rows, [(first, last) for first, last in inside if first[1] > named[0] or last[1] < named[-1]])

    columns = [[row[place] for row in rows[layout.first_row :]] for place in range(len(rows[0]))]
    body = pl.DataFrame([_column(str(place), column) for place, column in enumerate(columns)])
    frame, notes, places = grid.tidy(body, layout)
    if len(workbook.sheet_names) > 1 and not options.sheet:
        notes.insert(0, f"read sheet {sheet.name!r} of {len(workbook.sheet_names)} (see --sheet)")
    mixed = (name for name, place in places.items() if {int, float} & set(map(type, columns[place])))
    return Source(frame, notes=notes, untyped=frozenset(mixed))


def _choose_sheet(workbook: Any, wanted: str | None) -> tuple[Any, list[Merge]]:
    from python_calamine import MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

    names = [facts.name for facts in workbook.sheets_metadata if facts.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        shown = {facts.name for facts in workbook.sheets_metadata if facts.visible == SheetVisibleEnum.Visible}
        names = [name for name in names if name in shown] or names
    elif matches := [name for name in names if name == wanted] or [n for n in names if name_key(n) == name_key(wanted)]:
        names = matches[:1]
    else:
        raise InputError(f"there is no sheet {wanted!r}; the sheets are {', '.join(map(repr, names))}")
    if not names:
        raise InputError("the workbook has no sheet of cells")
    try:
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=True) for name in names]
    except MergedCellsNotSupported:  # in .ods
        sheets, has_merges = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names], False
    else:
        has_merges = True
    # The first sheet, unless it is so small beside another that it must be a cover or notes.
    largest = max(sheet.height * sheet.width for sheet in sheets)
    sheet = next(sheet for sheet in sheets if sheet.height * sheet.width >= min(largest / 5, 200))
    return sheet, sheet.merged_cell_ranges if has_merges else []


def _fill(rows: list[list[Any]], merges: list[Merge]) -> None:
    """Give each cell of a merge its value, which the file holds only in the first."""
    for (top, left), (bottom, right) in merges:
        if top < len(rows) and left < len(rows[top]):
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])


def _cell(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer() and abs(value) < 10**EXACT_DIGITS:
        return int(value)
    return None if value == "" else value


def _column(name: str, values: list[Any]) -> pl.Series:
    if set(map(type, values)) - {type(None)} == {datetime.date, datetime.datetime}:  # midnight comes as a bare date
        values = [datetime.datetime.fromisoformat(value.isoformat()) if value else None for value in values]
    return from_cells(name, values)
