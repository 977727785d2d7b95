"""Writing an input's rows with the results beside them."""

import io
import json
import os
import sys
import zipfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from slashclust.core import memory
from slashclust.core.atomic import replacing
from slashclust.core.errors import InputError
from slashclust.core.progress import announce
from slashclust.tables.dtypes import flattened, for_json, unwrapped
from slashclust.tables.files import workbook
from slashclust.tables.files.formats import COMPRESSORS, format_of
from slashclust.tables.files.retyping import numbers_in_text, with_numbers
from slashclust.tables.files.source import Source
from slashclust.tables.frames import as_polars, distinct_names, renamed
from slashclust.tables.parsers import cell_error
from slashclust.tables.values import Column

type Results = Mapping[str, np.ndarray | pl.Series]

_JSON_FORMATS = ("jsonl", "json")
_TEXT_FORMATS = ("csv", "tsv", "text", *_JSON_FORMATS)
_BINARY_FORMATS = ("parquet", "xlsx", "npy", "npz", "h5ad")


def check_destination(path: Path, input_path: Path) -> None:
    """Refuse, before any work is done, a place that cannot be written or that holds the input."""
    if path.is_dir():
        raise InputError(f"{path}: this is a folder; give a file name")
    if path.is_file() and input_path.exists() and path.samefile(input_path):
        raise InputError(f"{path}: this is the input; write to another file")
    folder = path.resolve().parent
    if not path.exists() and not folder.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")
    if not os.access(path if path.exists() else folder, os.W_OK):
        raise InputError(f"{path}: permission denied")


def check_output(path: Path, source: Source, result_count: int) -> str:
    """The format to write. Whatever it cannot hold is refused here, before the fit."""
    form, frame = _output_format(path), as_polars(source.frame)
    try:
        if form == "h5ad" and source.annotated is None:
            raise InputError("only an AnnData input can be written as .h5ad")
        if form == "npy" and result_count > 1:
            raise InputError(".npy holds the labels alone; write .npz for the other results")
        if form == "xlsx":
            workbook.check_fits(frame, len(source), result_count)
        elif form == "npz":
            _check_npz(frame)
        elif form in _TEXT_FORMATS and not (form in _JSON_FORMATS and source.records):
            for column in frame:
                _check_text(column, form)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return form


def _output_format(path: Path) -> str:
    form, compression = format_of(path)
    form = form or ("" if path.suffix else "csv")
    if compression == ".zip" or form not in (_TEXT_FORMATS if compression else _TEXT_FORMATS + _BINARY_FORMATS):
        endings = ".csv, .tsv, .jsonl or .json (each also with .gz, .bz2 or .xz), .parquet, .xlsx, .npy, .npz or .h5ad"
        raise InputError(f"{path}: the output's name must end in {endings}")
    return form


def _check_text(column: pl.Series, form: str) -> None:
    for_json(column.head(1))
    if form in _JSON_FORMATS and column.dtype.is_float() and column.is_infinite().any():
        raise cell_error(column, column.is_infinite(), "cannot be written as JSON; write .csv or .parquet")


def _check_npz(frame: pl.DataFrame) -> None:
    for column in frame:
        if not column.dtype.is_numeric() and not _is_matrix(column):
            text = flattened(column).cast(pl.String)
            if (padded := text.str.ends_with("\0")).any():
                raise cell_error(column, padded, "ends in a NUL, which NumPy drops; write .csv or .parquet")
            if not memory.fits(4 * len(text) * (text.str.len_chars().to_frame().max().item() or 0)):
                raise InputError(
                    f"NumPy would pad {column.name!r} to its longest cell, past the memory; write .parquet"
                )


def with_results(frame: pl.DataFrame, results: Results) -> pl.DataFrame:
    """The frame with a column for each result. An earlier column of the same name is renamed."""
    moved = making_room(frame.columns, results)
    return pl.DataFrame({moved.get(column.name, column.name): column for column in frame} | dict(results))


def write(
    source: Source,
    results: Results,
    path: Path | None,
    *,
    columns: Sequence[Column] = (),
    sheets: Sequence[workbook.Sheet] = (),
) -> None:
    """Write the rows with a column for each result, as the name implies, or else as CSV to standard output.

    `columns` are those of the model, so that numbers are written as they were read. A workbook gets more `sheets`.
    """
    if path is None:
        _write_text(with_results(source.frame, results), "csv", sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    announce(f"Writing {path.name}")
    form, compression = check_output(path, source, len(results)), format_of(path)[1]
    moved = making_room(source.frame.columns, results)
    numbers = {} if form in ("csv", "tsv", "text", "npy") else numbers_in_text(source, columns)
    frame = with_results(source.frame if form == "xlsx" else with_numbers(source.frame, numbers), results)
    try:
        with replacing(path) as scratch:
            if form == "xlsx":
                workbook.write_workbook(scratch, frame, {moved.get(n, n): v for n, v in numbers.items()}, sheets)
            elif form == "h5ad":
                _write_h5ad(source, results, scratch)
            else:
                with COMPRESSORS[compression].open(scratch, "wb") if compression else scratch.open("wb") as file:
                    if source.records and form in _JSON_FORMATS:
                        _write_records(source.records, moved, results, form, file)
                    else:
                        _write_stream(frame, results, form, file)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{path}: {str(error).splitlines()[0]}") from None


def making_room(names: list[str], results: Collection[str]) -> dict[str, str]:
    """New names for the input's columns that are called as results are."""
    taken = [name for name in names if name in results]
    return dict(
        zip(taken, distinct_names([*names, *(f"{name}_previous" for name in taken)])[len(names) :], strict=True)
    )


def _write_stream(frame: pl.DataFrame, results: Results, form: str, file: IO[bytes]) -> None:
    if form == "parquet":
        frame.write_parquet(file, compression="snappy")
    elif form == "npy":
        # Given a real file, NumPy writes through a buffer of its own and can miss a full disk.
        np.save(whole := io.BytesIO(), next(iter(results.values())))
        file.write(whole.getbuffer())
    elif form == "npz":
        with zipfile.ZipFile(file, "w") as archive:  # np.savez takes names as keywords, so not "file"
            for column in frame:
                with archive.open(f"{column.name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, _as_array(column.alias("cells")), allow_pickle=False)
    else:
        _write_text(frame, form, file)


def _is_matrix(column: pl.Series) -> bool:
    """Whether each cell is as many numbers, in a type that NumPy has."""
    column = unwrapped(column)
    if not isinstance(column.dtype, pl.Array) or column.has_nulls():
        return False
    items = column.reshape((-1,))
    is_whole = items.dtype.is_integer() and items.dtype not in (pl.Int128, pl.UInt128)
    return items.dtype.is_float() or ((is_whole or items.dtype == pl.Boolean) and not items.has_nulls())


def _as_array(column: pl.Series) -> np.ndarray:
    """A column with its values kept. A gap is NaN or NaT, or empty among text and the integers that no float holds."""
    column = unwrapped(column)
    dtype = column.dtype
    is_moment = dtype in (pl.Date, pl.Datetime, pl.Duration) and not getattr(dtype, "time_zone", None)
    if dtype.is_integer():
        is_wide = dtype in (pl.Int128, pl.UInt128)
        if not (is_wide or column.has_nulls()):
            return column.to_numpy()
        if (column.cast(pl.Float64).abs() < 2**53).all():
            return column.cast(pl.Float64 if column.has_nulls() else pl.Int64).to_numpy()
    elif dtype == pl.Boolean:
        return (column.cast(pl.Float64) if column.has_nulls() else column).to_numpy()
    elif dtype.is_float() or is_moment or _is_matrix(column):
        return column.to_numpy()
    return np.array(flattened(column).cast(pl.String).fill_null("").to_list(), str)


def _write_records(records: list[dict], moved: dict[str, str], results: Results, form: str, file: IO[bytes]) -> None:
    """JSON objects as they were read, whatever keys and types each has."""
    start, between, end = (b"[", b",\n", b"]\n") if form == "json" else (b"", b"\n", b"\n")
    for row, (record, *added) in enumerate(
        zip(records, *(pl.Series(values).to_list() for values in results.values()), strict=True)
    ):
        whole = {moved.get(key, key): value for key, value in record.items()} | dict(zip(results, added, strict=True))
        file.write(
            (between if row else start) + json.dumps(whole, ensure_ascii=False).encode(errors="backslashreplace")
        )
    file.write(end)


def _write_text(frame: pl.DataFrame, form: str, file: IO[bytes]) -> None:
    convert = for_json if form in _JSON_FORMATS else flattened
    frame = renamed(pl.DataFrame([convert(column) for column in as_polars(frame)]), frame.columns)
    if form == "json":
        file.write(frame.write_json().encode())
        return
    rows = max(1, 2_000_000 // frame.width)  # in pieces, so that a compressor or a closed pipe sees ordinary writes
    for start in range(0, len(frame), rows):
        piece = frame.slice(start, rows)
        if form == "jsonl":
            text = piece.write_ndjson()
        else:
            text = piece.write_csv(include_header=not start, separator="\t" if form == "tsv" else ",")
        file.write(text.encode())


def _write_h5ad(source: Source, results: Results, path: Path) -> None:
    import pandas as pd

    cells = source.annotated
    cells.obs = cells.obs.rename(columns=making_room(list(cells.obs.columns), results))
    for name, result in results.items():
        values = np.asarray(result)
        is_label = values.dtype.kind != "f"  # scanpy expects labels as categories of text, in their natural order
        cells.obs[name] = pd.Categorical(values).rename_categories(str) if is_label else values
    cells.write_h5ad(path)
