"""Turning what the caller passed into one of the few forms that kernels take."""

from copy import copy
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
import scipy.sparse as sp

from slashclust.core.errors import InputError
from slashclust.core.memory import require
from slashclust.core.threads import map_chunks

type Matrix = np.ndarray | sp.csr_array

MOST_ROWS = 10**9  # row numbers are 32-bit, and some stages number two things for each row
MOST_COLUMNS, MOST_SPARSE_COLUMNS = 2**24, 2**40


def is_dask(X: Any) -> bool:
    """Whether `X` is a Dask collection. Asking does not import Dask."""
    return type(X).__module__.partition(".")[0] == "dask"


def as_matrix(X: Any, first_row: int = 0) -> Matrix:
    """Return finite data as a clean CSR array, or as a read-only C array of bool, uint8, float32 or float64.

    The caller's data are never changed, and dense data are copied only if their type or layout demands it.
    Messages count rows from `first_row`.
    """
    if is_dask(X):
        raise InputError(
            "only AutoCluster's fit and predict, and knn_graph, can run on Dask; "
            "call .compute() on the data if they fit in memory"
        )
    if isinstance(X, str | PathLike):
        raise InputError("give the data, not the name of a file: read it first, or use the slashclust command")
    _refuse_oversized(getattr(X, "shape", ()), MOST_SPARSE_COLUMNS if sp.issparse(X) else MOST_COLUMNS)
    if hasattr(X, "to_memory"):  # the sparse matrix of a backed AnnData
        X = X.to_memory()
    if sp.issparse(X):
        return _as_csr(X)
    if isinstance(X, list | tuple):
        _refuse_ragged(X)
    if isinstance(X, np.ma.MaskedArray) and X.ndim == 2 and np.ma.is_masked(X):
        row, column = np.argwhere(X.mask)[0]
        raise InputError(f"a masked value at row {first_row + row}, column {column} (counting from 0)")
    X = read_only(_in_kernel_form(_as_numeric_array(X)))
    if X.dtype.kind == "f":
        map_chunks(_refuse_non_finite, len(X), rows_per_chunk(X), X, first_row)
    return X


def _as_numeric_array(X: Any) -> np.ndarray:
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return X  # importing scikit-learn takes longer than a small fit
    from sklearn.utils import check_array

    try:
        return check_array(np.asarray(X) if isinstance(X, np.matrix) else X, dtype="numeric", ensure_all_finite=False)
    except (ValueError, OverflowError) as error:
        raise InputError(_one_line(error)) from None


def read_only(array: np.ndarray) -> np.ndarray:
    """A contiguous view that cannot be written, so that one specialisation of a kernel serves all its callers."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def as_numbers(X: np.ndarray) -> np.ndarray:
    return X.view(np.uint8) if X.dtype == np.bool_ else X


def rows_per_chunk(X: np.ndarray) -> int:
    """Enough rows for about a million values."""
    return max(1, 2**20 // max(1, X.shape[1]))


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def as_weights(sample_weight: Any, count: int) -> np.ndarray:
    """One weight for each of `count` rows; None gives ones."""
    weights = np.ones(count) if sample_weight is None else np.asarray(sample_weight, float)
    if weights.shape != (count,):
        raise InputError(f"sample_weight must have one value for each of the {count} rows, not shape {weights.shape}")
    if (bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise InputError(f"sample_weight must be finite and not negative, but is {weights[bad[0]]} at row {bad[0]}")
    if not weights.any():
        raise InputError("every sample_weight is zero")
    return weights


def as_seed(random_state: Any) -> int:
    """One integer seed from a scikit-learn `random_state`."""
    if isinstance(random_state, Integral):
        random_state = np.random.RandomState(int(random_state))
    elif random_state is None:
        random_state = np.random  # NumPy's global state
    elif random_state is not np.random and not isinstance(random_state, np.random.RandomState):
        raise InputError(f"random_state must be None, a whole number or a RandomState, not {random_state!r}")
    return int(random_state.randint(2**31 - 1))


def _refuse_oversized(shape: tuple[int, ...], most_columns: int) -> None:
    for size, most, things in zip(shape, (MOST_ROWS, most_columns), ("rows", "columns"), strict=False):
        if size > most:
            raise InputError(f"the data have {size:,} {things}, and the limit is {most:,}")


def _in_kernel_form(X: np.ndarray) -> np.ndarray:
    """`X` itself, or else a copy, made in chunks so that Ctrl-C is heard."""
    narrowest = np.float32 if np.can_cast(X.dtype, np.float32) else np.float64
    dtype = X.dtype if X.dtype in (np.bool_, np.uint8) else np.dtype(narrowest)
    if X.dtype == dtype and X.flags.c_contiguous and X.flags.aligned:
        return X
    require(X.size * dtype.itemsize, f"a copy of the data as rows of {dtype}")
    rows = np.empty(X.shape, dtype)
    map_chunks(lambda start, stop: np.copyto(rows[start:stop], X[start:stop], "unsafe"), len(X), rows_per_chunk(X))
    return rows


def _one_line(error: Exception) -> str:
    lines = str(error).splitlines()
    return lines[0] if len(lines) == 1 else f"{lines[0].rstrip(':')}. {lines[-1] if 'Reshape' in lines[-1] else ''}"


def _refuse_ragged(rows: list | tuple) -> None:
    widths = [len(row) if hasattr(row, "__len__") else 1 for row in rows]
    for row, width in enumerate(widths):
        if width != widths[0]:
            raise InputError(f"row {row} has {width} values, but row 0 has {widths[0]}")


def _non_finite(value: float, row: int, column: int) -> InputError:
    return InputError(f"{'NaN' if np.isnan(value) else 'infinity'} at row {row}, column {column} (counting from 0)")


def _refuse_non_finite(start: int, stop: int, X: np.ndarray, first_row: int) -> None:
    if not np.isfinite(X[start:stop]).all():
        row, column = np.argwhere(~np.isfinite(X[:stop]))[0]  # from the top: another chunk may hold an earlier one
        raise _non_finite(X[row, column], first_row + row, column)


def _as_csr(X: Any) -> sp.csr_array:
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"the data must have rows and columns, but have shape {X.shape}")
    if X.dtype.kind == "c":
        raise InputError("Complex data not supported")
    require(4 * X.shape[0] + X.nnz * (4 + X.dtype.itemsize), "a clean copy of the sparse matrix")
    if X.format in ("csr", "csc", "bsr"):  # before SciPy converts them, for it trusts their indices too
        try:
            copy(X).check_format(full_check=True)
        except ValueError as error:
            raise InputError(f"the sparse matrix is damaged: {error}") from None
        if (np.diff(X.indptr) < 0).any():
            raise InputError("the sparse matrix is damaged: its index pointer falls")
    X = sp.csr_array(X, copy=True)
    X.sum_duplicates()
    if (bad := np.flatnonzero(~np.isfinite(X.data))).size:
        raise _non_finite(X.data[bad[0]], int(np.searchsorted(X.indptr, bad[0], "right")) - 1, X.indices[bad[0]])
    return X  # stored zeros stay: in a precomputed graph they are distances
