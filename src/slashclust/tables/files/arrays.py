"""Files that hold coordinates as an array: .npy and .npz."""

import io
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from slashclust.core.errors import InputError
from slashclust.tables.files.source import ReadOptions, Source
from slashclust.tables.files.unpacking import check_memory, check_unpacked_size, declared_size
from slashclust.tables.frames import distinct_names, from_array
from slashclust.tables.notes import listed

_SPARSE_PARTS = {"data", "indices", "indptr", "row", "col", "coords", "offsets", "shape", "format", "_is_array"}


def read_numpy(file: Path | bytes, options: ReadOptions) -> Source:
    """An array, or an archive of a dense or sparse one. Its other arrays with one value a row become columns."""
    try:
        loaded = np.load(io.BytesIO(file)) if isinstance(file, bytes) else np.load(file, mmap_mode="r")
        if isinstance(loaded, np.ndarray):
            return _array_source(loaded, {})
        with loaded:
            check_unpacked_size(size := declared_size(loaded.zip), None)
            check_memory(size)
            arrays = {name: _member(loaded, name) for name in loaded}
        if options.array is None and {"data", "shape"} <= set(arrays) and {"indptr", "format"} & set(arrays):
            matrix = _sparse(file, arrays)
            return _array_source(matrix, {name: arrays[name] for name in arrays if name not in _SPARSE_PARTS})
    except InputError:
        raise
    except (ValueError, EOFError, KeyError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        cause = (
            "it holds pickled objects, or is no NumPy file"
            if "pickle" in str(error) or "objects" in str(error)
            else error
        )
        raise InputError(f"this is not an array that can be read ({cause})") from None
    shapes = {array.shape for array in arrays.values()}
    if (
        options.array is None
        and "X" not in arrays
        and len(arrays) > 1 == len(shapes)
        and len(shape := shapes.pop()) == 1
    ):
        return _beside(None, shape[0], arrays)  # a table, as we write one
    return _array_source(arrays.pop(_choose_array(arrays, options.array)), arrays)


def _member(archive: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(archive[name])
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        return np.zeros(())  # objects, which could run code if loaded


def _sparse(file: Path | bytes, arrays: dict[str, np.ndarray]) -> Any:
    import scipy.sparse as sp

    if "format" in arrays:
        return sp.load_npz(io.BytesIO(file) if isinstance(file, bytes) else file)
    return sp.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=tuple(arrays["shape"]))


def _choose_array(arrays: dict[str, np.ndarray], wanted: str | None) -> str:
    matrices = [name for name, array in arrays.items() if array.ndim >= 2] or list(arrays)
    if wanted in arrays or (wanted is None and (len(matrices) == 1 or "X" in matrices)):
        return wanted or ("X" if "X" in matrices else matrices[0])
    raise InputError(f"name the array to cluster with --array; the file holds {', '.join(map(repr, arrays)) or 'none'}")


def _array_source(array: Any, others: dict[str, np.ndarray]) -> Source:
    if array.dtype.names:
        return Source(pl.DataFrame([_column(name, np.array(array[name])) for name in array.dtype.names]))
    if array.dtype.kind == "U" and array.ndim == 1:
        return Source(pl.DataFrame({"text": np.array(array)}))
    if array.ndim == 0 or 0 in array.shape or array.dtype.kind not in "biuf":
        raise InputError(
            f"the array must have rows and columns of numbers, but has shape {array.shape} and type {array.dtype}"
        )
    rows = array.shape[0]
    is_image = array.ndim == 3 or (array.ndim == 4 and array.shape[3] in (1, 3))
    matrix = array if array.ndim == 2 else array.reshape(rows, -1)
    return replace(_beside(matrix, rows, others), image_shape=array.shape[1:] if is_image else None)


def _beside(matrix: Any, rows: int, arrays: dict[str, np.ndarray]) -> Source:
    """The matrix, and as columns the arrays that have one value a row."""
    fitting = [name for name, array in arrays.items() if array.shape == (rows,) and array.dtype.kind in "biufUSmM"]
    columns = [_column(name, arrays[key]) for key, name in zip(fitting, distinct_names(fitting), strict=True)]
    unread = sorted(set(arrays) - set(fitting))
    notes = [f"not read, for lack of one plain value a row: {listed(unread, 12)} (see --array)"] if unread else []
    return Source(pl.DataFrame(columns), matrix, notes)


def _column(name: str, values: np.ndarray) -> pl.Series:
    return from_array(
        name, np.strings.decode(values, errors="backslashreplace") if values.dtype.kind == "S" else values
    )
