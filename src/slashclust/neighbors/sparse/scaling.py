"""Rewriting sparse rows so that every metric is a function of their dot products."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from slashclust.core.rows import scrambled
from slashclust.core.stored import FINITE, SCALES, Expect, indices, stored
from slashclust.core.threads import map_chunks
from slashclust.distances import METRICS, Metric

_FARTHEST = 1e15  # in units of the fitted data: squares stay finite in float32
_WILD = 2.0**40  # times the usual row's size: a larger unit would leave nothing of the usual rows' squares


@stored("sparse frame")
@dataclass(frozen=True)
class SparseFrame:
    """How a metric scales and shifts rows. The zeros stay zeros."""

    metric: str
    width: int
    unit: float  # Euclidean only: the power of two that values are divided by
    shifted: np.ndarray  # Euclidean only: the columns without a zero, which may hide a small spread on a large offset
    shifts: np.ndarray

    @property
    def measure(self) -> Metric:
        return METRICS[self.metric]

    def check(self) -> None:
        expect = Expect(self)
        expect.one_of("metric", [name for name, metric in METRICS.items() if not metric.is_precomputed])
        expect.number("width", (1, 2**62))
        expect.number("unit", SCALES)
        shifted = expect.ascending("shifted", "int64", None, indices(self.width), strictly=True)
        expect.array("shifts", "float64", shifted.shape, FINITE)

    @classmethod
    def fit(cls, X: sp.csr_array, metric: str) -> SparseFrame:
        if not METRICS[metric].is_euclidean:
            return cls(metric, X.shape[1], 1.0, np.empty(0, np.int64), np.empty(0))
        first = X.indices[: X.indptr[1]]
        first = first[X.data[: len(first)] != 0]
        within = np.isin(X.indices, first) & (X.data != 0)
        columns, counts = np.unique(X.indices[within], return_counts=True)
        full = columns[counts == X.shape[0]].astype(np.int64)
        values, middle = X.data[np.isin(X.indices, full)].reshape(X.shape[0], len(full)), (X.shape[0] - 1) // 2
        shifts = np.partition(values, middle, axis=0)[middle].astype(float)
        moved = cls(metric, X.shape[1], 1.0, full, shifts)._shift(X)
        peaks = by_row(np.maximum, np.abs(moved.data), moved.indptr)
        usual = float(np.quantile(peaks[peaks > 0], 0.5, method="lower")) if peaks.any() else 0.0
        spread = min(float(peaks.max()), _WILD * usual)
        return cls(metric, X.shape[1], 2.0 ** max(int(np.frexp(spread)[1]) - 1, -1000), full, shifts)

    def place(self, X: np.ndarray | sp.csr_array) -> sp.csr_array:
        """Rows as float32 without stored zeros. A row that the metric cannot measure is empty."""
        X = sp.csr_array(X)
        if self.measure.on_sets:
            values = X.data != 0
        elif self.measure.is_euclidean:
            X = self._shift(X)
            with np.errstate(over="ignore"):
                values = np.clip(X.data / self.unit, -_FARTHEST, _FARTHEST)
        else:
            values = in_chunks(lambda entries, starts: self._unit_rows(X.data[entries], starts), X.indptr)
        placed = sp.csr_array((values.astype(np.float32, copy=False), X.indices.copy(), X.indptr.copy()), shape=X.shape)
        placed.eliminate_zeros()
        return placed

    def restore(self, placed: sp.csr_array) -> sp.csr_array:
        """The inverse of `place`, up to what the metric ignores."""
        return self._shift(placed.astype(float) * self.unit, -1) if self.measure.is_euclidean else placed

    def _unit_rows(self, data: np.ndarray, starts: np.ndarray) -> np.ndarray:
        values, sizes = data.astype(float), np.diff(starts)
        centred = self.measure.is_centred
        if centred:  # a row with no zero may sit on any offset, and one that is constant becomes empty
            full = by_row(np.add, (values != 0).astype(np.int64), starts) == self.width
            values -= np.repeat(by_row(np.minimum, values, starts) * full, sizes)
        # Dividing by the peak first avoids overflow, and makes the multiples of a row equal.
        peaks = by_row(np.maximum, np.abs(values), starts)
        values /= np.repeat(np.where(peaks > 0, peaks, 1), sizes)
        squares = by_row(np.add, values**2, starts)
        if centred:
            squares -= by_row(np.add, values, starts) ** 2 / self.width
        return (values / np.repeat(np.sqrt(np.where(squares > 0, squares, 1)), sizes)).astype(np.float32)

    def _shift(self, X: sp.csr_array, sign: int = 1) -> sp.csr_array:
        count, width = X.shape[0], len(self.shifted)
        parts = np.tile(sign * self.shifts, count), np.tile(self.shifted, count), np.arange(count + 1) * width
        return X.astype(float) - sp.csr_array(parts, shape=X.shape)


def by_row(operation: np.ufunc, values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Reduce the values of each row of a CSR array. An empty row gives 0."""
    result = np.zeros(len(starts) - 1, values.dtype)
    filled = starts[:-1] < starts[1:]
    result[filled] = operation.reduceat(values, starts[:-1][filled])
    return result


def in_chunks(function: Callable[[slice, np.ndarray], np.ndarray], starts: np.ndarray) -> np.ndarray:
    """Join the results of `function(entries, starts)` on runs of a CSR array's rows, which keeps temporaries small."""

    def run(start: int, stop: int) -> np.ndarray:
        own = starts[start : stop + 1]
        return function(slice(own[0], own[-1]), own - own[0])

    count = len(starts) - 1
    return np.concatenate(map_chunks(run, count, 1 + 2**17 * count // (int(starts[-1]) + 1)) or [run(0, 0)])


def entry_hashes(columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A hash of each (column, float32 value); their sum hashes a row."""
    return scrambled(columns.astype(np.int64) << 32 | values.view(np.uint32))
