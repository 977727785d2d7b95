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
from slashclust.distributed.stores import Location, Piece, locate
from slashclust.tables.files.formats import format_of
from slashclust.tables.files.writing import making_room, with_results

MARKER = "_SLASHCLUST"  # an empty file, which readers of Parquet folders pass over
_OWN_FILE = re.compile(rf"part-\d{{6}}\.parquet|{MARKER}")


def check_folder(folder: Location | str, input_path: Location | str) -> None:
    """Refuse, before any work is done, a place that cannot be written or that holds anything but an earlier output."""
    target, source = locate(folder), locate(input_path)
    shorter, longer = sorted((f"{str(place).rstrip('/')}/" for place in (target, source)), key=len)
    if longer.startswith(shorter):
        raise InputError(f"{folder}: the output and the input must lie outside each other")
    is_local = isinstance(target, Path)  # object stores have no folders to make, nor permissions to ask
    if is_local and not target.parent.is_dir():
        raise InputError(f"{folder}: there is no folder {Path(folder).parent}")
    if is_local and not os.access(target.parent, os.W_OK):
        raise InputError(f"{folder}: permission denied")
    if target.is_file() or (not target.exists() and format_of(target)[0] not in (None, "parquet")):
        raise InputError(f"{folder}: on Dask the output is a folder of Parquet files, so give a folder's name")
    files = [file.name for file in target.rglob("*") if not file.is_dir()]
    if files and not (MARKER in files and all(map(_OWN_FILE.fullmatch, files))):
        raise InputError(f"{folder}: this folder holds other files; remove it or give another name")


@contextmanager
def replacing_folder(folder: Location | str, input_path: Location | str) -> Iterator[Location]:
    """Yield a hidden folder to write in, which takes the place of `folder` if the block ends without an error."""
    target = locate(folder)
    scratch, old = (target.with_name(f".{secrets.token_hex(6)}.{state}") for state in ("partial", "old"))
    try:
        scratch.mkdir(parents=True)
        yield scratch
        (scratch / MARKER).touch()
        check_folder(folder, input_path)  # a long run gives others time to put something there
        if target.exists():
            if isinstance(target, Path):
                shutil.copymode(target, scratch)
            _move(target, old)
        _move(scratch, target)
    finally:
        if old.exists() and not target.exists():
            _move(old, target)
        for leftover in scratch, old:
            if isinstance(leftover, Path):
                shutil.rmtree(leftover, ignore_errors=True)
            elif leftover.exists():
                leftover.fs.rm(leftover.path, recursive=True)


def _move(folder: Location, to: Location) -> None:
    if isinstance(folder, Path):
        folder.rename(to)
    else:
        folder.fs.mv(folder.path, to.path, recursive=True)


def write_pieces(
    folder: Location, pieces: list[Piece], results: Mapping[str, da.Array], truth: str | None, step: int
) -> list[tuple[np.ndarray, np.ndarray, pl.Series | None]]:
    """Write a file for each piece. Returns, for each, its counts of labels and every `step`th label and class."""
    # A folder such as cluster=3 stands for a column, which makes room for a result as any other does.
    renamed = making_room(pieces[0]._replace(rows=1).read().columns, results)
    homes = [
        re.sub("[^/=]+(?==)", lambda name: renamed.get(name[0], name[0]), piece.folder.as_posix()) for piece in pieces
    ]
    files = [folder / Path(home, f"part-{number:06}.parquet").as_posix() for number, home in enumerate(homes)]
    for place in {file.parent for file in files}:
        place.mkdir(parents=True, exist_ok=True)
    bounds = np.cumsum([0, *(piece.rows for piece in pieces)])
    columns = (as_parts(values, bounds) for values in results.values())
    (summaries,) = keep(each(_write, listed(pieces), listed(files), truth, step, list(results), *columns))
    return summaries.gather()


def _write(
    piece: Piece, file: Location, truth: str | None, step: int, names: list[str], *columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray, pl.Series | None]:
    if isinstance(file, Path) and not file.parent.is_dir():
        raise InputError(f"a worker cannot see {file.parent}: all machines must share the input and output folders")
    frame, labels = piece.read_file(), columns[0]
    rows = with_results(frame, dict(zip(names, columns, strict=True)))
    with (
        piece._replace(file=file, start=0).naming_errors(),
        replacing(file) if isinstance(file, Path) else file.open("wb") as scratch,
    ):
        rows.write_parquet(scratch, compression="snappy")
    classes = piece.with_partitions(frame)[truth].gather_every(step) if truth else None
    return np.bincount(labels + 1), labels[::step], classes
