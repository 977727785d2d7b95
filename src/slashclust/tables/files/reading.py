"""Choosing the reader for an input."""

import io
import sys
from collections.abc import Callable
from pathlib import Path

import polars as pl

from slashclust.core.errors import InputError
from slashclust.core.progress import announce
from slashclust.tables.files.annotated import is_annotated_store, read_anndata, stored_coordinates
from slashclust.tables.files.arrays import read_numpy
from slashclust.tables.files.databases import read_database
from slashclust.tables.files.formats import format_of
from slashclust.tables.files.genomics import matrix_file, read_10x_h5, read_matrix_market
from slashclust.tables.files.parquet import read_parquet
from slashclust.tables.files.sheets import read_sheet
from slashclust.tables.files.source import ReadOptions, Source
from slashclust.tables.files.text import read_delimited, read_json, read_lines
from slashclust.tables.files.unpacking import unpack

Reader = Callable[[Path | bytes, ReadOptions], Source]


def _whole(reader: Callable[[bytes, ReadOptions], Source]) -> Reader:
    return lambda file, options: reader(file if isinstance(file, bytes) else file.read_bytes(), options)


READERS: dict[str, Reader] = {
    **dict.fromkeys(("csv", "tsv"), _whole(read_delimited)),
    "text": _whole(read_lines),
    **dict.fromkeys(("jsonl", "json"), _whole(read_json)),
    "parquet": read_parquet,
    **dict.fromkeys(("xlsx", "sheet"), _whole(read_sheet)),
    **dict.fromkeys(("npy", "npz"), read_numpy),
    "h5ad": read_anndata,
    **dict.fromkeys(("mtx", "10x"), read_matrix_market),
    "h5": read_10x_h5,
    "database": read_database,
}
# For standard input and names that say nothing.
_SIGNATURES = {
    b"PAR1": "parquet",
    b"\x93NUMPY": "npy",
    b"PK\x03\x04": "sheet",
    b"SQLite format": "database",
    b"%%MatrixMarket": "mtx",
    b"{": "json",
    b"[{": "json",
}


def display_name(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def is_cell_folder(path: Path, array: str | None = None) -> bool:
    """Whether a folder is one for `read`: 10x Genomics' counts, or an AnnData store that Dask cannot work through."""
    return bool(matrix_file(path)) or (is_annotated_store(path) and not stored_coordinates(path, array))


def read(path: Path, options: ReadOptions) -> Source:
    """Read a file, or standard input if the path is "-"."""
    name = display_name(path)
    announce(f"Reading {Path(name).name}")
    try:
        file, implied = _open(path)
        form = options.format or implied or _format_from_start(file)
        if form not in READERS:
            raise InputError(f"--format must be one of {', '.join(READERS)}, not {form!r}")
        source = READERS[form](file, options)
        if not len(source):
            raise InputError("there are no rows of data")
    except (InputError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{name}: {str(error).splitlines()[0]}") from None
    return source


def _open(path: Path) -> tuple[Path | bytes, str | None]:
    """The file, or its content if that had to be piped or unpacked, and the format that its name implies."""
    form, compression = format_of(path)
    if str(path) == "-":
        if sys.stdin.isatty():
            raise InputError("nothing is piped in")
        file: Path | bytes = sys.stdin.buffer.read()
    elif matrix_file(path) or is_annotated_store(path):
        return path, "10x" if matrix_file(path) else "h5ad"
    else:
        # A matrix has its genes in files beside it.
        file = path if path.is_file() and (not compression or form == "mtx") else path.read_bytes()
    if isinstance(file, bytes) and (compression or file.startswith(b"\x1f\x8b")):
        file, inner_name = unpack(file, compression or ".gz")
        form = format_of(inner_name)[0] if inner_name else form
    if not (len(file) if isinstance(file, bytes) else file.stat().st_size):
        raise InputError("the file is empty")
    return file, form


def _format_from_start(file: Path | bytes) -> str:
    with io.BytesIO(file) if isinstance(file, bytes) else file.open("rb") as opened:
        start = opened.read(16)
    return next((form for signature, form in _SIGNATURES.items() if start.startswith(signature)), "text")
