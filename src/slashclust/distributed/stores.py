"""Inputs that workers read in pieces: Parquet files, a Zarr store or a .npy file, wherever fsspec opens them."""

import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import dask.array as da
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from slashclust.core.errors import InputError
from slashclust.core.extras import require
from slashclust.distributed.chunks import as_array, range_rows
from slashclust.distributed.parts import each, listed
from slashclust.tables.files.annotated import is_annotated_store, is_zarr, stored_coordinates
from slashclust.tables.files.formats import format_of
from slashclust.tables.files.parquet import from_arrow, scan_parquet
from slashclust.tables.notes import Note, collecting, summed

_PIECE_BYTES = 2**26
_PIECE_ROWS = 200_000
_SAMPLE_ROWS = 50_000
_SAMPLED_PIECES = 64
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
# These keep deleted and rewritten rows in old files, and only their logs say which rows are present.
_LOGS = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi", "metadata": "an Iceberg"}

type Location = Any  # a Path, or for a URL a UPath, which has the same methods


def locate(path: Location | str) -> Location:
    """The absolute location of a local path or of any URL that fsspec opens."""
    if isinstance(path, str) and "://" in path:
        try:
            place = require("upath", "dask", "a URL").UPath(path)
            place.fs  # noqa: B018  # its driver is imported now
        except (ImportError, ValueError) as error:
            raise InputError(f"{path}: {error}") from None
        return Path(place.path).resolve() if place.protocol in ("file", "local") else place
    return Path(path).resolve() if isinstance(path, str | Path) else path


class Piece(NamedTuple):
    """A run of rows that one task reads, and that becomes one file of the output."""

    file: Location | None  # None for an array, whose only column is the row number
    start: int
    rows: int
    folder: Path = Path()  # below the input's, such as year=2024
    layout: int = 0  # equal for files with the same columns and types

    def read(self) -> pl.DataFrame:
        return self.with_partitions(self.read_file())

    def with_partitions(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The file's rows, with a column for each folder such as year=2024."""
        levels = {
            unquote(name): unquote(value) for name, value in re.findall("([^/=]+)=([^/]*)", self.folder.as_posix())
        }
        return frame.with_columns(
            pl.lit(None if value == _HIVE_NULL else value, pl.String).alias(name)
            for name, value in levels.items()
            if name not in frame.columns
        )

    def read_file(self) -> pl.DataFrame:
        if self.file is None:
            return pl.DataFrame({"row": np.arange(self.start, self.start + self.rows)})
        with self.naming_errors():
            if isinstance(self.file, Path):
                return scan_parquet(self.file).slice(self.start, self.rows).collect()
            with self.file.open("rb") as opened:  # only the row groups that are needed are fetched
                parquet = pq.ParquetFile(opened)
                ends = np.cumsum([parquet.metadata.row_group(n).num_rows for n in range(parquet.num_row_groups)])
                first, last = np.searchsorted(ends, [self.start, self.start + self.rows - 1], side="right")
                groups = parquet.read_row_groups(range(first, last + 1))
            return from_arrow(groups.slice(self.start - (ends[first - 1] if first else 0), self.rows))

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        try:
            yield
        except (InputError, pl.exceptions.PolarsError, pa.ArrowException) as error:
            place = f", counting rows from its row {self.start:,}" if self.start else ""
            raise InputError(f"{self.file}{place}: {str(error).splitlines()[0]}") from None


def open_array(path: Location | str, name: str | None) -> tuple[da.Array, list[Piece]] | None:
    """The array in a Zarr store or .npy file, or None if `path` is neither."""
    place = locate(path)
    if format_of(place) == ("npy", ""):
        X = _open_npy(place)
    elif is_zarr(place):
        X = _open_zarr(place, name)
    else:
        return None
    starts = np.cumsum([0, *X.chunks[0]]).tolist()
    return X, [Piece(None, start, rows) for start, rows in zip(starts, X.chunks[0], strict=False)]


def _check_matrix(path: Location, array: Any) -> None:
    if array.ndim != 2 or 0 in array.shape:
        raise InputError(f"{path}: the array must have rows and columns, but has shape {array.shape}")


class _RemoteArray:
    """A .npy file that cannot be mapped, read a run of rows at a time."""

    def __init__(self, path: Location) -> None:
        with path.open("rb") as opened:
            is_first = np.lib.format.read_magic(opened) == (1, 0)
            header = np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0
            self.shape, by_columns, self.dtype = header(opened)
            self.path, self.offset, self.ndim = path, opened.tell(), len(self.shape)
        if by_columns or self.dtype.hasobject:
            raise ValueError("it holds objects, or is in Fortran order")

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(len(self))
        size = self.shape[1] * self.dtype.itemsize
        with self.path.open("rb") as opened:
            opened.seek(self.offset + start * size)
            return np.frombuffer(opened.read((stop - start) * size), self.dtype).reshape(stop - start, self.shape[1])


def _mapped(path: Location) -> Any:
    return np.load(path, mmap_mode="r") if isinstance(path, Path) else _RemoteArray(path)


def _open_npy(path: Location) -> da.Array:
    try:
        array = _mapped(path)
    except (ValueError, EOFError) as error:
        raise InputError(f"{path}: this is not an array that can be read ({error})") from None
    _check_matrix(path, array)
    rows = range_rows(array.shape[1])
    sizes = np.diff([*range(0, len(array), rows), len(array)]).tolist()
    blocks = each(_read_npy, path, listed(range(0, len(array), rows)), rows)
    return as_array(blocks, sizes, array.dtype, array.shape[1])


def _read_npy(path: Location, start: int, rows: int) -> np.ndarray:
    return np.array(_mapped(path)[start : start + rows])


def _open_zarr(path: Location, name: str | None) -> da.Array:
    zarr = require("zarr", "dask", "a Zarr store")
    try:
        array = zarr.open(path if isinstance(path, Path) else str(path), mode="r")
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{path}: this is not a Zarr store that can be read ({error})") from None
    width = None
    if isinstance(array, zarr.Group):
        matrices = {key: item for key, item in array.members(max_depth=None) if getattr(item, "ndim", 0) == 2}
        if name not in matrices and is_annotated_store(path):
            if (found := stored_coordinates(path, name)) is None:
                raise InputError(
                    f"{path}: its cells are sparse, raw counts, or not for Euclidean distance, so they cannot run on "
                    "Dask; leave out --workers and --scheduler, or name a dense matrix with --array"
                )
            name, width = found
        name = name or (next(iter(matrices)) if len(matrices) == 1 else "X")
        if name not in matrices:
            held = ", ".join(map(repr, sorted(matrices))) or "none"
            raise InputError(f"{path}: name the array to cluster with --array; the store holds {held}")
        array = matrices[name]
    _check_matrix(path, array)
    stored = array.chunks[0]
    return da.from_zarr(array, chunks=(stored * max(1, range_rows(array.shape[1]) // stored), -1))[:, :width]


def parquet_pieces(path: Location | str) -> list[Piece]:
    """The rows of a Parquet file, or of all those below a folder in the natural order of their names."""
    root = locate(path)
    root.stat()
    if root.is_file():
        if format_of(root) != ("parquet", ""):
            raise InputError(f"{path}: Dask reads Parquet files, a Zarr store or a .npy file")
        pieces = _cut_file(root, Path())
    else:
        found = [Path(*file.parts[len(root.parts) :]) for file in root.rglob("*") if file.is_file()]
        _refuse_logged_tables(root, found)
        names = [
            name for name in found if not any(part.startswith((".", "_")) and "=" not in part for part in name.parts)
        ]
        names = sorted((name for name in names if _is_parquet(root / name.as_posix())), key=_natural_order)
        if not names:
            raise InputError(f"{path}: this folder is no Zarr store and has no Parquet files")
        pieces = [piece for name in names for piece in _cut_file(root / name.as_posix(), name.parent)]
    if not pieces:
        raise InputError(f"{path}: there are no rows")
    return pieces


def _refuse_logged_tables(root: Location, names: list[Path]) -> None:
    """Whether the folder holds such a table, is one, or is a part of one."""
    folders = {root / folder.as_posix() for name in names for folder in name.parents if folder.name in _LOGS}
    above = root
    while "=" in above.name or above.name == "data":
        above = above.parent
        folders |= {above / log for log in _LOGS if (above / log).is_dir()}
    for folder in sorted(folders, key=str):
        if folder.name != "metadata" or any(folder.glob("*metadata.json*")):
            raise InputError(
                f"{folder.parent}: this is {_LOGS[folder.name]} table, whose files also hold deleted rows; export its "
                "present rows as Parquet, for instance with Polars' scan_delta or scan_iceberg and sink_parquet"
            )


def _is_parquet(file: Location) -> bool:
    """Hive and Athena name their files without an ending."""
    if format_of(file) == ("parquet", ""):
        return True
    with file.open("rb") as opened:
        return opened.read(4) == b"PAR1"


def _natural_order(name: Path) -> list[str]:
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in name.parts]


def _cut_file(file: Location, folder: Path) -> list[Piece]:
    with Piece(file, 0, 0).naming_errors(), file.open("rb") as opened:
        facts = pq.read_metadata(opened)
    schema = facts.schema.to_arrow_schema()
    layout = zlib.crc32(str([schema.names, schema.types, re.findall("[^/]*=", folder.as_posix())]).encode())
    groups = map(facts.row_group, range(facts.num_row_groups))
    size = sum(
        max(part.total_uncompressed_size, 4 * part.num_values)
        for group in groups
        for part in map(group.column, range(facts.num_columns))
    )
    count = min(facts.num_rows, max(-(-size // _PIECE_BYTES), -(-facts.num_rows // _PIECE_ROWS)))
    bounds = [facts.num_rows * piece // max(count, 1) for piece in range(count + 1)]
    return [Piece(file, start, stop - start, folder, layout) for start, stop in pairwise(bounds)]


def sample_rows(pieces: list[Piece]) -> pl.DataFrame:
    """Evenly spaced rows, to model the columns on. A small table gives all of its rows."""
    rows = sum(piece.rows for piece in pieces)
    chosen = pieces if rows <= _SAMPLE_ROWS else pieces[:: -(-len(pieces) // _SAMPLED_PIECES)]
    # Every way of typing the columns is among them, so that floats in one file make floats of all.
    sampled = {piece.layout for piece in chosen}
    chosen = chosen + list({piece.layout: piece for piece in pieces if piece.layout not in sampled}.values())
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


def notes_on(pieces: list[Piece], read: Callable[[pl.DataFrame], Any]) -> list[Note]:
    """The notes that `read` makes, such as on unseen categories, with their rows counted over all the pieces."""
    names = [Path(piece.folder, getattr(piece.file, "name", "")).as_posix() for piece in pieces]
    places = [
        name + f" from row {piece.start:,}" * bool(piece.start) for name, piece in zip(names, pieces, strict=True)
    ]
    return summed(dict(zip(places, each(_noted, listed(pieces), read).gather(), strict=True)))


def _noted(piece: Piece, read: Callable[[pl.DataFrame], Any]) -> list[Note]:
    frame = piece.read()
    with piece.naming_errors(), collecting() as found:
        read(frame)
    return found


def from_pieces(pieces: list[Piece], convert: Callable[[pl.DataFrame], np.ndarray], example: np.ndarray) -> da.Array:
    """The array that `convert` makes of each piece, with rows like those of `example`."""
    blocks = each(_converted, listed(pieces), convert, example.dtype)
    return as_array(blocks, [piece.rows for piece in pieces], example.dtype, *example.shape[1:])


def _converted(piece: Piece, convert: Callable[[pl.DataFrame], np.ndarray], dtype: np.dtype) -> np.ndarray:
    frame = piece.read()
    with piece.naming_errors(), collecting():  # see `notes_on`
        rows = convert(frame)
    # Among whole numbers, only what fills a gap can have a fraction.
    return np.asarray(np.rint(rows) if rows.dtype.kind == "f" and dtype.kind != "f" else rows, dtype)
