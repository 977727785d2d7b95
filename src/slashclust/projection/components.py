"""Rough principal components, which start a map and measure how typical a row is."""

import numpy as np
import scipy.sparse as sp

from slashclust.core.threads import map_chunks
from slashclust.core.validate import Matrix
from slashclust.distances import Metric

_FITTED_ROWS, _FITTED_VALUES = 4000, 2**21
_ITERATIONS, _SPARE_AXES = 3, 6


def principal_components(X: Matrix, metric: Metric, count: int, rows: np.ndarray | None = None) -> np.ndarray:
    """Up to `count` coordinates for each of the `rows`, in no set unit, by subspace iteration on some of them."""
    rows = np.arange(X.shape[0]) if rows is None else rows
    if not isinstance(X, np.ndarray) and metric.prepared_width(X.shape[1]) != X.shape[1]:
        X = X.toarray()
    elif not isinstance(X, np.ndarray):  # columns that no row uses may be past counting
        used, columns = np.unique(X.indices, return_inverse=True)
        X = sp.csr_array((X.data, columns, X.indptr), shape=(X.shape[0], max(1, len(used))))
    wanted = _FITTED_ROWS if sp.issparse(X) else np.clip(_FITTED_VALUES // X.shape[1], 200, _FITTED_ROWS)
    some = _euclidean(X[rows[:: 1 + len(rows) // wanted]], metric).astype(float)
    scale = abs(some).max() or 1
    some = some / scale
    mean = some.mean(axis=0)
    axes = np.random.default_rng(0).normal(size=(some.shape[1], count + _SPARE_AXES))
    for _ in range(_ITERATIONS):
        scores = np.linalg.qr(some @ axes - mean @ axes)[0]
        axes = some.T @ scores - np.outer(mean, scores.sum(axis=0))
    axes = np.linalg.svd(axes, full_matrices=False)[0][:, :count]

    def project(start: int, stop: int) -> np.ndarray:
        return _euclidean(X[rows[start:stop]], metric) @ axes / scale - mean @ axes

    chunk = 2**14 if sp.issparse(X) else max(1, 2**18 // X.shape[1])
    return np.concatenate(map_chunks(project, len(rows), chunk)).clip(-1e15, 1e15).astype(np.float32)


def _euclidean(X: Matrix, metric: Metric) -> Matrix:
    if isinstance(X, np.ndarray):
        return metric.to_euclidean(X)
    X = (X != 0 if metric.on_sets or metric.is_precomputed else X).astype(float)
    return X if metric.is_euclidean else sp.diags_array(((X * X).sum(axis=1) + 1e-300) ** -0.5) @ X
