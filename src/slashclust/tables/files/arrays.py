"""Files that hold coordinates as an array: .npy, .npz and .h5ad."""

import io
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from slashclust.core.errors import InputError
from slashclust.core.extras import require
from slashclust.tables.files.source import ReadOptions, Source
from slashclust.tables.frames import as_polars

_SPARSE_PARTS = {"data", "indices", "indptr", "row", "col", "coords", "offsets", "shape", "format", "_is_array"}
_EMBEDDINGS = ("X_pca", "X_scVI", "X_emb")


def read_numpy(file: Path | bytes, options: ReadOptions) -> Source:
    """An array, or an archive of a dense or sparse one. Its other arrays with one value a row become columns."""
    try:
        loaded = np.load(io.BytesIO(file)) if isinstance(file, bytes) else np.load(file, mmap_mode="r")
        if isinstance(loaded, np.ndarray):
            return _array_source(loaded, {})
        with loaded:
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
        return Source(pl.from_numpy(np.array(array)))
    if array.dtype.kind == "U" and array.ndim == 1:
        return Source(pl.DataFrame({"text": np.array(array)}))
    if array.ndim == 0 or 0 in array.shape or array.dtype.kind not in "biuf":
        raise InputError(
            f"the array must have rows and columns of numbers, but has shape {array.shape} and type {array.dtype}"
        )
    rows = array.shape[0]
    columns = {name: other for name, other in others.items() if other.shape == (rows,) and other.dtype.kind in "biufU"}
    is_image = array.ndim == 3 or (array.ndim == 4 and array.shape[3] in (1, 3))
    matrix = array if array.ndim == 2 else array.reshape(rows, -1)
    return Source(pl.DataFrame(columns), matrix, image_shape=array.shape[1:] if is_image else None)


def read_h5ad(file: Path | bytes, options: ReadOptions) -> Source:
    """Cells from an AnnData file: their principal components if it has them, with `obs` as the table."""
    anndata = require("anndata", "h5ad", "an .h5ad file")
    try:
        with warnings.catch_warnings(action="ignore"):  # about files from older versions
            cells = anndata.read_h5ad(io.BytesIO(file) if isinstance(file, bytes) else file)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"this is not an AnnData file that can be read ({error})") from None
    matrices = {**cells.layers, **cells.obsm, **({} if cells.X is None else {"X": cells.X})}
    name = options.array or next((name for name in _EMBEDDINGS if name in matrices), "X")
    if name not in matrices:
        raise InputError(
            f"name the matrix to cluster with --array; the file holds {', '.join(map(repr, matrices)) or 'none'}"
        )
    matrix, note = matrices[name], f"clustering {name} (see --array)"
    if options.array is None and name == "X" and cells.n_vars > 500:
        note = "clustering X as it is; genes cluster better after normalising and scanpy.pp.pca (see --array)"
    index = cells.obs.index.name if cells.obs.index.name not in (None, *cells.obs.columns) else "obs_names"
    frame = as_polars(cells.obs.reset_index(names=index, allow_duplicates=True))
    return Source(frame, matrix if hasattr(matrix, "nnz") else np.asarray(matrix), notes=[note], annotated=cells)
