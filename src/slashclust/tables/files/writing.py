"""Writing an input's rows with the results beside them."""

import io
import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from slashclust.core.atomic import replacing
from slashclust.core.errors import InputError
from slashclust.core.progress import announce
from slashclust.tables.files import workbook
from slashclust.tables.files.formats import COMPRESSORS, format_of
from slashclust.tables.files.source import Source
from slashclust.tables.frames import distinct_names

_TEXT_FORMATS = ("csv", "tsv", "text", "jsonl", "json")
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
    """The format to write, if it can hold these rows."""
    form, compression = format_of(path)
    form = form or ("" if path.suffix else "csv")
    if compression == ".zip" or form not in (_TEXT_FORMATS if compression else _TEXT_FORMATS + _BINARY_FORMATS):
        endings = ".csv, .tsv, .jsonl or .json (each also with .gz, .bz2 or .xz), .parquet, .xlsx, .npy, .npz or .h5ad"
        raise InputError(f"{path}: the output's name must end in {endings}")
    if form == "xlsx":
        workbook.check_fits(source.frame, len(source), result_count)
    if form == "h5ad" and source.annotated is None:
        raise InputError(f"{path}: only an .h5ad input can be written as .h5ad")
    if form == "npy" and result_count > 1:
        raise InputError(f"{path}: .npy holds the labels alone; write .npz for the other results")
    return form


def with_results(frame: pl.DataFrame, results: Mapping[str, np.ndarray]) -> pl.DataFrame:
    """The frame with a column for each result. An earlier column of the same name is renamed."""
    frame = frame.rename(_making_room(frame.columns, results))
    return pl.DataFrame([*frame, *(pl.Series(name, values) for name, values in results.items())])


def write(
    source: Source,
    results: Mapping[str, np.ndarray],
    path: Path | None,
    *,
    columns: Sequence[object] = (),
    sheets: Sequence[workbook.Sheet] = (),
) -> None:
    """Write the rows with a column for each result, as the name implies, or else as CSV to standard output."""
    renamed = _making_room(source.frame.columns, results)
    frame = with_results(source.frame, results)
    if path is None:
        _write_text(frame, "csv", sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    announce(f"Writing {path.name}")
    form, compression = check_output(path, source, len(results)), format_of(path)[1]
    untyped = [column for column in frame if column.name in source.untyped and column.dtype == pl.String]
    numbers = {} if form in ("csv", "tsv", "text") else {column.name: _exact_numbers(column) for column in untyped}
    if form != "xlsx":
        frame = frame.with_columns(_whole_columns(frame, numbers))
    try:
        with replacing(path) as scratch:
            if form == "xlsx":
                workbook.write_workbook(scratch, frame, numbers, sheets)
            elif form == "h5ad":
                _write_h5ad(source, results, scratch)
            else:
                with COMPRESSORS[compression].open(scratch, "wb") if compression else scratch.open("wb") as file:
                    if source.records and form in ("json", "jsonl"):
                        _write_records(source.records, renamed, results, form, file)
                    else:
                        _write_stream(frame, results, form, file)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{path}: {str(error).splitlines()[0]}") from None


def _making_room(names: list[str], results: Mapping[str, np.ndarray]) -> dict[str, str]:
    """New names for the input's columns that are called as results are."""
    taken = [name for name in names if name in results]
    return dict(
        zip(taken, distinct_names([*names, *(f"{name}_previous" for name in taken)])[len(names) :], strict=True)
    )


def _exact_numbers(text: pl.Series) -> pl.Series:
    """Text as numbers where that loses nothing. One leading zero or long id keeps the whole column as text."""
    if text.str.contains(r"^[-+]?0\d|^\+|^-?\d{16}|\d{18}").any():
        return pl.repeat(None, len(text), dtype=pl.Float64, eager=True)
    plain = text.str.contains(r"^-?\d+(\.\d+)?$|^-?\d\.\d+[eE][-+]?\d\d?$|^-?\d[eE][-+]\d\d$").fill_null(False)
    return text.set(~plain, None).cast(pl.Float64, strict=False)


def _whole_columns(frame: pl.DataFrame, numbers: dict[str, pl.Series]) -> list[pl.Series]:
    """The columns in which every cell is a number, typed."""
    complete = [name for name, values in numbers.items() if values.count() == frame[name].count() > 0]
    return [
        numbers[name] if frame[name].str.contains("[.eE]").any() else frame[name].cast(pl.Int64) for name in complete
    ]


def _write_stream(frame: pl.DataFrame, results: Mapping[str, np.ndarray], form: str, file: IO[bytes]) -> None:
    if form == "parquet":
        frame.write_parquet(file, compression="snappy")
    elif form == "npy":
        # Given a real file, NumPy writes through a buffer of its own and can miss a full disk.
        np.save(whole := io.BytesIO(), results["cluster"])
        file.write(whole.getbuffer())
    elif form == "npz":
        arrays = {
            c.name: (c if isinstance(c.dtype, pl.Array) else _flattened(c.to_frame()).to_series()).to_numpy()
            for c in frame
        }
        np.savez(
            file, allow_pickle=False, **{name: a.astype(str) if a.dtype == object else a for name, a in arrays.items()}
        )
    else:
        _write_text(frame, form, file)


def _write_records(
    records: list[dict], renamed: dict[str, str], results: Mapping[str, np.ndarray], form: str, file: IO[bytes]
) -> None:
    """JSON objects as they were read, whatever keys and types each has."""
    start, between, end = (b"[", b",\n", b"]\n") if form == "json" else (b"", b"\n", b"\n")
    for row, (record, *added) in enumerate(
        zip(records, *(values.tolist() for values in results.values()), strict=True)
    ):
        whole = {renamed.get(key, key): value for key, value in record.items()} | dict(zip(results, added, strict=True))
        file.write(
            (between if row else start) + json.dumps(whole, ensure_ascii=False).encode(errors="backslashreplace")
        )
    file.write(end)


def _write_text(frame: pl.DataFrame, form: str, file: IO[bytes]) -> None:
    frame = frame.with_columns(pl.selectors.binary().bin.encode("hex"))
    if form == "json":
        file.write(frame.write_json().encode())
        return
    rows = max(1, 2_000_000 // frame.width)  # in pieces, so that a compressor or a closed pipe sees ordinary writes
    for start in range(0, len(frame), rows):
        piece = frame.slice(start, rows)
        if form == "jsonl":
            text = piece.write_ndjson()
        else:
            piece = _flattened(piece).with_columns(pl.selectors.duration().dt.to_string())
            text = piece.write_csv(include_header=not start, separator="\t" if form == "tsv" else ",")
        file.write(text.encode())


def _flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """Lists and objects as JSON text and bytes as hexadecimal, for formats whose cells hold one value."""
    nested = [name for name, dtype in frame.schema.items() if dtype.is_nested()]
    as_json = [
        pl.when(pl.col(name).is_not_null())
        .then(pl.struct(v=name).struct.json_encode().str.slice(5).str.head(-1))
        .alias(name)
        for name in nested
    ]
    return frame.with_columns(*as_json, pl.selectors.binary().bin.encode("hex"))


def _write_h5ad(source: Source, results: Mapping[str, np.ndarray], path: Path) -> None:
    import pandas as pd

    cells = source.annotated
    cells.obs = cells.obs.rename(columns=_making_room(list(cells.obs.columns), results))
    for name, values in results.items():
        is_label = values.dtype.kind == "i"  # scanpy expects labels as categories of text, in their natural order
        cells.obs[name] = pd.Categorical(values).rename_categories(str) if is_label else values
    cells.write_h5ad(path)
