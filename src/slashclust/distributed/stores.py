"""Inputs that workers read in pieces: Parquet files, a Zarr store or a .npy file."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from slashclust.core.errors import InputError
from slashclust.core.extras import require
from slashclust.distributed.chunks import as_array, range_rows
from slashclust.distributed.parts import each, listed
from slashclust.tables.files.formats import format_of

_PIECE_BYTES = 2**26
_PIECE_ROWS = 200_000
_SAMPLE_ROWS = 50_000
_SAMPLED_PIECES = 64


class Piece(NamedTuple):
    """A run of rows that one task reads, and that becomes one file of the output."""

    file: Path | None  # None for an array, whose only column is the row number
    start: int
    rows: int
    folder: Path = Path()  # below the input's, such as year=2024

    def read(self) -> pl.DataFrame:
        if self.file is None:
            return pl.DataFrame({"row": np.arange(self.start, self.start + self.rows)})
        with self.naming_errors():
            return pl.scan_parquet(self.file, glob=False).slice(self.start, self.rows).collect()

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        try:
            yield
        except (InputError, pl.exceptions.PolarsError, pa.ArrowException) as error:
            place = f", counting rows from its row {self.start:,}" if self.start else ""
            raise InputError(f"{self.file}{place}: {str(error).splitlines()[0]}") from None


def open_array(path: Path, name: str | None) -> tuple[da.Array, list[Piece]] | None:
    """The array in a Zarr store or .npy file, or None if `path` is neither."""
    if format_of(path) == ("npy", ""):
        X = _open_npy(path.resolve())
    elif any((path / marker).exists() for marker in ("zarr.json", ".zarray", ".zgroup")):
        X = _open_zarr(path.resolve(), name)
    else:
        return None
    starts = np.cumsum([0, *X.chunks[0]]).tolist()
    return X, [Piece(None, start, rows) for start, rows in zip(starts, X.chunks[0], strict=False)]


def _check_matrix(path: Path, array: Any) -> None:
    if array.ndim != 2 or 0 in array.shape:
        raise InputError(f"{path}: the array must have rows and columns, but has shape {array.shape}")


def _open_npy(path: Path) -> da.Array:
    try:
        array = np.load(path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise InputError(f"{path}: this is not an array that can be read ({error})") from None
    _check_matrix(path, array)
    rows = range_rows(array.shape[1])
    sizes = np.diff([*range(0, len(array), rows), len(array)]).tolist()
    blocks = each(_read_npy, path, listed(range(0, len(array), rows)), rows)
    return as_array(blocks, sizes, array.dtype, array.shape[1])


def _read_npy(path: Path, start: int, rows: int) -> np.ndarray:
    return np.array(np.load(path, mmap_mode="r")[start : start + rows])


def _open_zarr(path: Path, name: str | None) -> da.Array:
    zarr = require("zarr", "dask", "a Zarr store")
    try:
        array = zarr.open(path, mode="r")
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{path}: this is not a Zarr store that can be read ({error})") from None
    if isinstance(array, zarr.Group):
        matrices = {key: item for key, item in array.members(max_depth=None) if getattr(item, "ndim", 0) == 2}
        name = name or (next(iter(matrices)) if len(matrices) == 1 else "X")
        if name not in matrices:
            held = ", ".join(map(repr, sorted(matrices))) or "none"
            raise InputError(f"{path}: name the array to cluster with --array; the store holds {held}")
        array = matrices[name]
    _check_matrix(path, array)
    stored = array.chunks[0]
    return da.from_zarr(array, chunks=(stored * max(1, range_rows(array.shape[1]) // stored), -1))


def parquet_pieces(path: Path) -> list[Piece]:
    """The rows of a Parquet file, or of all those below a folder in the natural order of their names."""
    root = path.resolve(strict=True)
    if root.is_file() and format_of(path) != ("parquet", ""):
        raise InputError(f"{path}: Dask reads Parquet files, a Zarr store or a .npy file")
    names = [file.relative_to(root) for file in root.rglob("*") if file.is_file()]
    names = [name for name in names if not any(part.startswith((".", "_")) and "=" not in part for part in name.parts)]
    names = sorted((name for name in names if _is_parquet(root / name)), key=_natural_order)
    if root.is_dir() and not names:
        raise InputError(f"{path}: this folder is no Zarr store and has no Parquet files")
    pieces = [piece for name in names or [Path()] for piece in _cut_file(root / name, name.parent)]
    if not pieces:
        raise InputError(f"{path}: there are no rows")
    return pieces


def _is_parquet(file: Path) -> bool:
    """Hive and Athena name their files without an ending."""
    with file.open("rb") as opened:
        return format_of(file) == ("parquet", "") or opened.read(4) == b"PAR1"


def _natural_order(name: Path) -> list[str]:
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in name.parts]


def _cut_file(file: Path, folder: Path) -> list[Piece]:
    with Piece(file, 0, 0).naming_errors():
        facts = pq.read_metadata(file)
    groups = map(facts.row_group, range(facts.num_row_groups))
    size = sum(
        max(part.total_uncompressed_size, 4 * part.num_values)
        for group in groups
        for part in map(group.column, range(facts.num_columns))
    )
    count = min(facts.num_rows, max(-(-size // _PIECE_BYTES), -(-facts.num_rows // _PIECE_ROWS)))
    bounds = [facts.num_rows * piece // max(count, 1) for piece in range(count + 1)]
    return [Piece(file, start, stop - start, folder) for start, stop in pairwise(bounds)]


def sample_rows(pieces: list[Piece]) -> pl.DataFrame:
    """Evenly spaced rows, to model the columns on. A small table gives all of its rows."""
    rows = sum(piece.rows for piece in pieces)
    chosen = pieces if rows <= _SAMPLE_ROWS else pieces[:: -(-len(pieces) // _SAMPLED_PIECES)]
    step = -(-sum(piece.rows for piece in chosen) // _SAMPLE_ROWS)
    frames = each(_thinned, listed(chosen), step, len(chosen)).gather()
    for piece, frame in zip(chosen, frames, strict=True):
        if odd := set(frame.columns) ^ set(frames[0].columns):
            raise InputError(f"{piece.file} and {chosen[0].file} differ in their columns: only one has {min(odd)!r}")
    with Piece(pieces[0].file and pieces[0].file.parent, 0, 0).naming_errors():
        return pl.concat(frames, how="diagonal_relaxed")


def _thinned(piece: Piece, step: int, count: int) -> pl.DataFrame:
    frame = piece.read()
    return frame.gather_every(max(step, int(frame.estimated_size() * count / (4 * _PIECE_BYTES))))


def from_pieces(pieces: list[Piece], convert: Callable[[pl.DataFrame], np.ndarray], example: np.ndarray) -> da.Array:
    """The array that `convert` makes of each piece, with rows like those of `example`."""
    blocks = each(_converted, listed(pieces), convert, example.dtype)
    return as_array(blocks, [piece.rows for piece in pieces], example.dtype, *example.shape[1:])


def _converted(piece: Piece, convert: Callable[[pl.DataFrame], np.ndarray], dtype: np.dtype) -> np.ndarray:
    frame = piece.read()
    with piece.naming_errors():
        return np.asarray(convert(frame), dtype)
