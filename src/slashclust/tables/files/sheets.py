"""Reading and writing spreadsheets."""

import datetime
import io
from pathlib import Path
from typing import Any

import polars as pl

from slashclust.core.errors import InputError
from slashclust.tables.files import grid
from slashclust.tables.files.source import ReadOptions, Source
from slashclust.tables.frames import from_cells, name_key

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 1_048_575, 16_384, 32_767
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


def write_sheet(frame: pl.DataFrame, numbers: dict[str, pl.Series], path: Path) -> None:
    """Write one sheet. `numbers` holds, for some columns of text, the cells that are to be written as numbers."""
    import xlsxwriter

    columns = [_sheet_values(column, numbers.get(column.name)) for column in frame]
    # Typed writes only: the library's own guessing would turn text into formulas and links.
    options = {
        "constant_memory": True,
        "nan_inf_to_errors": True,
        "remove_timezone": True,
        "use_zip64": frame.estimated_size() > 2**28,
    }
    try:
        with xlsxwriter.Workbook(path, options) as workbook:
            sheet = workbook.add_worksheet("clusters")
            bold = workbook.add_format({"bold": True})
            writers = _cell_writers(workbook, sheet)
            for place, column in enumerate(frame):
                longest = max(len(str(value)) for value in [column.name, *columns[place][:200]])
                sheet.set_column(place, place, min(50, longest + 3))
                sheet.write_string(0, place, column.name, bold)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(frame), frame.width - 1)
            for row, values in enumerate(zip(*columns, strict=True), 1):
                for place, value in enumerate(values):
                    if value is not None:
                        write, style = writers.get(type(value), (sheet.write_number, None))
                        write(row, place, value, style)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


def _cell_writers(workbook: Any, sheet: Any) -> dict[type, tuple[Any, Any]]:
    looks = {
        datetime.date: "yyyy-mm-dd",
        datetime.datetime: "yyyy-mm-dd hh:mm:ss",
        datetime.time: "hh:mm:ss",
        datetime.timedelta: "[h]:mm:ss",
    }
    dates = {kind: (sheet.write_datetime, workbook.add_format({"num_format": look})) for kind, look in looks.items()}
    plain = workbook.add_format()

    def write_text(row: int, place: int, text: str, style: Any) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):  # the library would pass this on as its own XML
            sheet.write_rich_string(row, place, text[:1], plain, text[1:])
        else:
            sheet.write_string(row, place, text, style)

    return dates | {str: (write_text, None), bool: (sheet.write_boolean, None)}


def _sheet_values(column: pl.Series, numbers: pl.Series | None) -> list[Any]:
    if column.dtype in (pl.Categorical, pl.Enum, pl.Binary):
        column = column.cast(pl.String)
    if column.dtype.is_integer() or column.dtype.is_decimal():
        if (column.cast(pl.String).str.count_matches(r"\d") > _EXACT_DIGITS).any():
            column = column.cast(pl.String)
    elif column.dtype.is_float():
        column = column.fill_nan(None).cast(pl.String).cast(pl.Float64)  # single precision keeps its short form
    elif column.dtype == pl.String and (too_long := column.str.len_chars() > MOST_CHARACTERS).any():
        place = f"column {column.name!r}, data row {too_long.arg_true()[0] + 1}"
        raise InputError(f"{place} is longer than a spreadsheet's cell can be; write .csv or .parquet")
    if numbers is None:
        return column.to_list()
    return [text if number is None else number for text, number in zip(column, numbers, strict=True)]
