"""A folder of Parquet files that appears only once all of it is written."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import dask.array as da
import numpy as np
import polars as pl

from slashclust.core.atomic import replacing
from slashclust.core.errors import InputError
from slashclust.distributed.chunks import as_parts
from slashclust.distributed.parts import each, keep, listed
from slashclust.distributed.stores import Piece
from slashclust.tables.files.formats import format_of
from slashclust.tables.files.writing import with_results

MARKER = "_SLASHCLUST"  # an empty file, which readers of Parquet folders pass over
_OWN_FILE = re.compile(rf"part-\d{{6}}\.parquet|{MARKER}")


def check_folder(folder: Path, input_path: Path) -> None:
    """Refuse, before any work is done, a place that cannot be written or that holds anything but an earlier output."""
    target, source = folder.resolve(), input_path.resolve()
    if target.is_relative_to(source) or source.is_relative_to(target):
        raise InputError(f"{folder}: the output and the input must lie outside each other")
    if not target.parent.is_dir():
        raise InputError(f"{folder}: there is no folder {folder.parent}")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"{folder}: permission denied")
    if target.is_file() or (not target.exists() and format_of(folder)[0] not in (None, "parquet")):
        raise InputError(f"{folder}: on Dask the output is a folder of Parquet files, so give a folder's name")
    files = [file.name for file in target.rglob("*") if not file.is_dir()]
    if files and not (MARKER in files and all(map(_OWN_FILE.fullmatch, files))):
        raise InputError(f"{folder}: this folder holds other files; remove it or give another name")


@contextmanager
def replacing_folder(folder: Path, input_path: Path) -> Iterator[Path]:
    """Yield a hidden folder to write in, which takes the place of `folder` if the block ends without an error."""
    target = folder.resolve()
    scratch, old = (target.with_name(f".{secrets.token_hex(6)}.{state}") for state in ("partial", "old"))
    try:
        scratch.mkdir()
        yield scratch
        (scratch / MARKER).touch()
        check_folder(folder, input_path)  # a long run gives others time to put something there
        if target.exists():
            shutil.copymode(target, scratch)
            target.rename(old)
        scratch.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        for leftover in scratch, old:
            shutil.rmtree(leftover, ignore_errors=True)


def write_pieces(
    folder: Path, pieces: list[Piece], results: Mapping[str, da.Array], truth: str | None, step: int
) -> list[tuple[np.ndarray, np.ndarray, pl.Series | None]]:
    """Write a file for each piece. Returns, for each, its counts of labels and every `step`th label and class."""
    files = [folder / piece.folder / f"part-{number:06}.parquet" for number, piece in enumerate(pieces)]
    for place in {file.parent for file in files}:
        place.mkdir(parents=True, exist_ok=True)
    bounds = np.cumsum([0, *(piece.rows for piece in pieces)])
    columns = (as_parts(values, bounds) for values in results.values())
    (summaries,) = keep(each(_write, listed(pieces), listed(files), truth, step, list(results), *columns))
    return summaries.gather()


def _write(
    piece: Piece, file: Path, truth: str | None, step: int, names: list[str], *columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray, pl.Series | None]:
    if not file.parent.is_dir():
        raise InputError(f"a worker cannot see {file.parent}: all machines must share the input and output folders")
    frame, labels = piece.read(), columns[0]
    with piece._replace(file=file, start=0).naming_errors(), replacing(file) as scratch:
        with_results(frame, dict(zip(names, columns, strict=True))).write_parquet(scratch, compression="snappy")
    return np.bincount(labels + 1), labels[::step], frame[truth].gather_every(step) if truth else None
