"""Choosing the reader for an input."""

import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import polars as pl

from slashclust.core.errors import InputError
from slashclust.core.progress import announce
from slashclust.tables.files.arrays import read_h5ad, read_numpy
from slashclust.tables.files.databases import read_database
from slashclust.tables.files.formats import COMPRESSORS, format_of
from slashclust.tables.files.sheets import read_sheet
from slashclust.tables.files.source import ReadOptions, Source
from slashclust.tables.files.text import read_delimited, read_json, read_lines

Reader = Callable[[Path | bytes, ReadOptions], Source]


def _whole(reader: Callable[[bytes, ReadOptions], Source]) -> Reader:
    return lambda file, options: reader(file if isinstance(file, bytes) else file.read_bytes(), options)


def _read_parquet(file: Path | bytes, options: ReadOptions) -> Source:
    return Source(pl.read_parquet(file, glob=False))


READERS: dict[str, Reader] = {
    **dict.fromkeys(("csv", "tsv"), _whole(read_delimited)),
    "text": _whole(read_lines),
    **dict.fromkeys(("jsonl", "json"), _whole(read_json)),
    "parquet": _read_parquet,
    **dict.fromkeys(("xlsx", "sheet"), _whole(read_sheet)),
    **dict.fromkeys(("npy", "npz"), read_numpy),
    "h5ad": read_h5ad,
    "database": read_database,
}
# For standard input and names that say nothing.
_SIGNATURES = {
    b"PAR1": "parquet",
    b"\x93NUMPY": "npy",
    b"PK\x03\x04": "sheet",
    b"SQLite format": "database",
    b"{": "json",
    b"[{": "json",
}


def display_name(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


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
    else:
        file = path if path.is_file() and not compression else path.read_bytes()
    if isinstance(file, bytes):
        try:
            if compression == ".zip":
                file, form = _only_member(file)
            elif compression or file.startswith(b"\x1f\x8b"):
                file = COMPRESSORS[compression or ".gz"].decompress(file)
        except (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise InputError(f"cannot unpack it: {error}") from None
    if not (len(file) if isinstance(file, bytes) else file.stat().st_size):
        raise InputError("the file is empty")
    return file, form


def _only_member(data: bytes) -> tuple[bytes, str | None]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise InputError(f"it must hold one file, not {len(names)}")
        return archive.read(names[0]), format_of(Path(names[0]))[0]


def _format_from_start(file: Path | bytes) -> str:
    with io.BytesIO(file) if isinstance(file, bytes) else file.open("rb") as opened:
        start = opened.read(16)
    return next((form for signature, form in _SIGNATURES.items() if start.startswith(signature)), "text")
