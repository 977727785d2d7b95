"""A linear map of dense rows, under which they are searched. A model keeps it for new rows."""

from dataclasses import dataclass

import numpy as np

from slashclust.auto.constants import METRIC_COLUMNS, METRIC_DIMENSION, METRIC_GAIN, METRIC_SAMPLE, METRIC_SHRINKAGE
from slashclust.core.stored import FINITE, Expect, stored
from slashclust.core.threads import map_chunks
from slashclust.core.validate import rows_per_chunk
from slashclust.distances import get_metric
from slashclust.partitioned import Dataset

_RANKS = [5, 10]  # of the neighbours whose differences are taken
_COLUMN_BITS = 1 << METRIC_SAMPLE.bit_length()
_RESOLVED = 1e3  # past this many neighbour lengths from the middle, single precision would blur neighbours
_FARTHEST = 1e18  # whose square a float32 still holds


@stored("projection")
@dataclass(frozen=True)
class Projection:
    """`(X - offset) @ matrix`. The metric stays the same."""

    offset: np.ndarray
    matrix: np.ndarray

    def check(self) -> None:
        expect = Expect(self)
        expect.array("offset", "float64", expect.array("matrix", "float64", (None, None), FINITE).shape[:1], FINITE)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        mapped = np.empty((X.shape[0], self.matrix.shape[1]), np.float32)

        def map_rows(start: int, stop: int) -> None:
            # BLAS rounds by a row's place in its batch. Rounding doubles to floats hides that, so equal rows stay so.
            mapped[start:stop] = ((X[start:stop] - self.offset) @ self.matrix).clip(-_FARTHEST, _FARTHEST)

        map_chunks(map_rows, X.shape[0], rows_per_chunk(X))
        return mapped


def fit_projection(data: Dataset) -> Projection | None:
    """Whiten by the covariance of the differences between neighbours, so that no one direction decides who they are.

    None leaves the rows as they are, where whitening would change little.
    """
    is_plain = data.columns in METRIC_COLUMNS and get_metric(data.metric).is_euclidean
    if not is_plain or (sample := data.sample(METRIC_SAMPLE)) is None or len(sample) <= 2 * max(_RANKS):
        return None
    offset, varying = np.sort(sample, axis=0)[len(sample) // 2].astype(float), (sample != sample[0]).any(axis=0)
    with np.errstate(over="ignore", invalid="ignore"):
        rows = (sample - offset)[:, varying]
        unit = np.ldexp(1.0, np.frexp(np.median(np.abs(rows).max(axis=1)))[1])
        rows /= unit
    if rows.shape[1] not in METRIC_COLUMNS or not (np.abs(rows).max() < _RESOLVED and 1e-290 < unit < 1e290):
        return None
    variances, axes = _local_spectrum(rows, rows)
    total, squares = variances.sum(), variances @ variances
    directions = total**2 / max(squares - total**2 / len(rows), 1e-300)  # less what a sample of this size adds
    if directions >= min(METRIC_GAIN * rows.shape[1], METRIC_DIMENSION) or np.abs(rows).max() >= _RESOLVED * total**0.5:
        return None
    # A second estimate has better neighbours, found under the first.
    variances, axes = _local_spectrum(rows, rows @ _whitening(variances, axes))
    matrix = np.eye(len(offset)) * _shrinkage(variances) ** -0.5  # for columns that vary only outside the sample
    matrix[np.ix_(varying, varying)] = _whitening(variances, axes)
    return Projection(offset, matrix / unit)


def _shrinkage(variances: np.ndarray) -> float:
    return METRIC_SHRINKAGE * (variances @ variances) / variances.sum()


def _whitening(variances: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return axes * (variances + _shrinkage(variances)) ** -0.5 @ axes.T


def _local_spectrum(rows: np.ndarray, searched: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues and eigenvectors of the covariance of the differences between rows and their neighbours."""
    squares = np.square(searched).sum(axis=1, keepdims=True)
    ones = np.ones_like(squares)
    apart = np.abs(np.hstack([searched, squares, ones]) @ np.hstack([-2 * searched, ones, squares]).T, dtype=np.float32)
    # The low bits hold the column, so that one partition of plain integers finds each neighbour, with no ties.
    keys = apart.view(np.int32) & -_COLUMN_BITS | np.arange(len(rows), dtype=np.int32)
    nearest = np.sort(np.partition(keys, max(_RANKS), axis=1)[:, : max(_RANKS) + 1], axis=1) % _COLUMN_BITS
    differences = (rows[:, None] - rows[nearest[:, _RANKS]]).reshape(-1, rows.shape[1])
    variances, axes = np.linalg.eigh(differences.T @ differences / len(differences))
    return variances.clip(min=0), axes
