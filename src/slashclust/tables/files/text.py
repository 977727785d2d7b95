"""Delimited text, JSON and plain lines."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import polars as pl
import webencodings

from slashclust.core.errors import InputError
from slashclust.tables.files import grid
from slashclust.tables.files.source import ReadOptions, Source
from slashclust.tables.files.unpacking import check_memory
from slashclust.tables.frames import distinct_names, from_cells
from slashclust.tables.notes import counted

_SEPARATORS = "\t;|, "  # of two that fit equally well, the first is likelier: commas also stand in numbers and prose
_CELL_BYTES = 16  # in Polars, at the least
_BATCH = 1_000_000  # cells


def decode(data: bytes, encoding: str | None) -> str:
    """Bytes as text. A byte-order mark overrides the encoding."""
    check_memory(2 * len(data))
    try:
        return webencodings.decode(data, encoding or "utf-8", errors="strict")[0]
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}; examples are cp1252, latin1, gbk and shift_jis") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"line {line} is not {error.encoding} text; save the file as UTF-8, or say --encoding cp1252 or another"
        ) from None


def read_delimited(data: bytes, options: ReadOptions) -> Source:
    """A table of text cells, with any of the usual separators."""
    text = decode(data, options.encoding)
    return _table(text, _separator(text, options), options)


def read_lines(data: bytes, options: ReadOptions) -> Source:
    """A table if the text is one, and otherwise one row for each line."""
    text = decode(data, options.encoding)
    separator = _separator(text, options)
    if options.separator or _is_table(text, separator):
        return _table(text, separator, options)
    lines = [line.rstrip("\n") for line in io.StringIO(text.rstrip("\r\n"), newline=None)]
    documents = [line for line in lines if line.strip()]
    notes = [f"skipped {counted(len(lines) - len(documents), 'empty line')}"] * (len(documents) < len(lines))
    return Source(pl.DataFrame({"text": documents}), notes=["each line is one row (see --separator)", *notes])


def _is_table(text: str, separator: str) -> bool:
    """Whether lines have like numbers of cells, with separators that are not just the punctuation of prose."""
    head = [row for row in _head(text, separator, grid.HEAD) if row]
    if len(head) > 1 and all(grid.is_number(row[0]) for row in head[1:]):
        return True
    width, count = Counter(map(len, head)).most_common(1)[0] if head else (0, 0)
    if width < 2 or count < 0.9 * len(head):
        return False
    body = [row for row in head[1:] if len(row) == width]
    if separator not in ",;" or any(
        2 * sum(map(grid.is_number, column)) > len(body) for column in zip(*body, strict=True)
    ):
        return True
    lines = [line for line in _start(text, grid.HEAD).splitlines()[: grid.HEAD] if line.strip()]
    bare = re.compile(rf"{separator}(?! |(?<=\d,)\d{{3}}\b)")  # neither before a space nor in 5,000
    return 2 * sum(bool(bare.search(line)) for line in lines) > len(lines)


def _rows(text: str, separator: str) -> Any:
    csv.field_size_limit(2**31 - 1)
    start = text[:20_000]
    spaced = separator == " " or start.count(separator + " ") > 0.8 * start.count(separator)
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=spaced)


def _start(text: str, lines: int) -> str:
    """Enough of the text for its first rows, so that a large file is not copied to look at them."""
    return text[: 1_000_000 + 2 * lines * max(0, text.find("\n"))]


def _head(text: str, separator: str, count: int) -> list[list[str]]:
    return list(islice(_rows(_start(text, count), separator), count))


def _separator(text: str, options: ReadOptions) -> str:
    if options.separator:
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.separator, options.separator)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise InputError(f"--separator must be one character, tab or space, not {options.separator!r}")
        return separator

    def fit(separator: str) -> float:
        rows = [row for row in _head(text, separator, 40) if row]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        last = [cell for row in rows[-1:] for cell in row[1:] if cell]
        if not widths or (separator == " " and not (last and all(map(grid.is_number, last)))):
            return 0
        share = max(widths.values()) / len(rows)
        return share if share >= 0.5 or separator == "," else 0

    return max(_SEPARATORS + ",", key=lambda separator: fit(separator) or -(separator != ","))


def _table(text: str, separator: str, options: ReadOptions) -> Source:
    if "\x00\x00" in text[:2000] or text[1:6:2] == "\x00" * 3:
        raise InputError("this is not UTF-8 text; name its kind with --format, or its encoding with --encoding")
    text = text.removeprefix("# ") if separator == " " else text  # NumPy marks its header so
    if text.lstrip().startswith("```"):
        text = text.strip().removesuffix("```")
    layout = grid.find_layout(_head(text, separator, grid.HEAD + (options.header_row or 0)), options.header_row)
    start = _start(text, grid.HEAD + layout.first_row)
    above = _rows(start, separator)
    for _ in range(layout.first_row):
        next(above)
    offset = sum(map(len, islice(io.StringIO(start, newline=""), above.line_num)))
    body, width = text[offset:].rstrip("\r\n") + "\n", len(layout.names)
    check_memory(len(body) + _CELL_BYTES * min(body.count("\n") * width, body.count("\n") + body.count(separator)))
    cells = None if above.dialect.skipinitialspace else _regular_body(body, separator, width)
    if cells is None:
        cells = pl.concat(_any_body(_rows(body, separator), layout.names, above.line_num))
    frame, notes, _ = grid.tidy(cells, layout)
    return Source(frame, notes=notes, untyped=frozenset(frame.columns), decimal={",": ".", ";": ","}.get(separator))


def _regular_body(body: str, separator: str, width: int) -> pl.DataFrame | None:
    """The cells, read on all cores, if every row has `width` of them. Polars would pad a short row in silence."""
    schema = {str(place): pl.String for place in range(width)}
    body = body.rstrip("\r\n")
    with suppress(pl.exceptions.PolarsError):
        cells = pl.read_csv(body.encode(), has_header=False, separator=separator, schema=schema)
        quoted = sum(column.str.count_matches(separator, literal=True).sum() for column in cells) if '"' in body else 0
        if body.count(separator) - quoted == len(cells) * (width - 1) and body.count("\r") <= body.count("\n"):
            return cells
    return None


def _any_body(reader: Any, names: list[str], lines_above: int) -> Iterator[pl.DataFrame]:
    """The cells in batches, by a reader that forgives what spreadsheets forgive and knows the line of a fault."""
    width = len(names)
    named = max((place + 1 for place, name in enumerate(names) if name), default=width)
    schema = {str(place): pl.String for place in range(width)}
    batch: list[list[str]] = []
    line = lines_above + 1
    for row in reader:
        if not named <= len(row) <= width and "".join(row[width:] if len(row) > width else row).strip():
            advice = "; --format text takes each line whole" if named == 1 else ""
            raise InputError(f"line {line} has {len(row)} value(s), but the table has {named} column(s){advice}")
        if (
            reader.line_num + lines_above > line
            and row[-1].endswith(("\n", "\r"))
            and row[-1].count(reader.dialect.delimiter) >= width
        ):
            raise InputError(f"line {line} opens a quote that is never closed")
        batch.append((row + [""] * width)[:width] if len(row) != width else row)
        line = lines_above + reader.line_num + 1
        if len(batch) * width >= _BATCH:
            yield pl.DataFrame(batch, schema, orient="row").select(pl.all().replace("", None))
            batch = []
    yield pl.DataFrame(batch, schema, orient="row").select(pl.all().replace("", None))


def read_json(data: bytes, options: ReadOptions) -> Source:
    """One object a line, or one array of objects."""
    text = decode(data, options.encoding).strip()
    check_memory(2 * len(text))
    records = _json_records(text)
    records = [
        record if isinstance(record, dict) else {"text" if isinstance(record, str) else "values": record}
        for record in records
    ]
    names = dict.fromkeys(name for record in records for name in record)
    check_memory(8 * len(names) * len(records))
    try:
        columns = [
            from_cells(name, [record.get(key) for record in records])
            for key, name in zip(names, distinct_names(names), strict=True)
        ]
    except (TypeError, OverflowError, UnicodeError) as error:
        raise InputError(f"the records do not form a table: {error}") from None
    return Source(pl.DataFrame(columns), records=records)


def _json_records(text: str) -> list[Any]:
    decoder = json.JSONDecoder()
    records: list[Any] = []
    place = 0
    while place < len(text):
        try:
            record, place = decoder.raw_decode(text, place)
        except json.JSONDecodeError as error:
            raise InputError(f"line {error.lineno}, column {error.colno} is not JSON: {error.msg}") from None
        except RecursionError, ValueError:
            raise InputError(f"record {len(records) + 1} is nested too deeply, or has an endless number") from None
        records.append(record)
        while place < len(text) and text[place].isspace():
            place += 1
    return records[0] if len(records) == 1 and isinstance(records[0], list) else records
