"""Dense rows as points of Euclidean space, and their distances in full precision."""

from typing import NamedTuple

import numpy as np

from slashclust.core.jit import kernel, summing_kernel
from slashclust.core.simd import insert_sorted, prefetch
from slashclust.core.threads import map_chunks
from slashclust.core.validate import read_only, rows_per_chunk
from slashclust.neighbors.space import Neighbors

LONGEST = float(np.finfo(np.float32).max)
_NO_ROW = np.iinfo(np.int64).max


class Points(NamedTuple):
    """Point i is `(X[r] - shift) * scale`, where r is `source[i]` and `(shift, scale)` is `affine[r]`.

    A single row of `affine` serves all. Nothing is copied, so the input is never held twice.
    """

    X: np.ndarray
    affine: np.ndarray
    source: np.ndarray

    def subset(self, rows: np.ndarray | slice) -> Points:
        return Points(self.X, self.affine, self.source[rows])

    def values(self, columns: np.ndarray | None = None) -> np.ndarray:
        """The points as float64, perhaps in some `columns` only."""
        values = self.X.take(self.source, axis=0)
        values = (values if columns is None else values.take(columns, axis=1)).astype(float, copy=False)
        shifts, scales = (self.affine if len(self.affine) == 1 else self.affine[self.source]).T[:, :, None]
        with np.errstate(over="ignore", invalid="ignore"):
            if np.count_nonzero(shifts):
                values -= shifts
            values *= scales
        return values


def scaled_points(X: np.ndarray, scale: float) -> Points:
    return Points(X, np.array([[0.0, scale]]), np.arange(len(X)))


def unit_points(X: np.ndarray, centred: bool) -> tuple[Points, list[np.ndarray]]:
    """The rows at unit length, less their means if `centred`; and each chunk's least and greatest value in each column.

    A row with no direction has a scale of 0, and is left out of the ranges.
    """
    affine = np.zeros((len(X), 2))

    def measure(start: int, stop: int) -> tuple[np.ndarray, int]:
        work = np.empty((3, X.shape[1]))
        work[0], work[1] = np.inf, -np.inf
        return work[:2], _normalise(X[start:stop], centred, affine[start:stop], work[2], work[0], work[1])

    ranges, extreme_counts = zip(*map_chunks(measure, len(X), rows_per_chunk(X)), strict=True)
    if any(extreme_counts):  # no float could scale these rows, so a copy holds them rescaled
        X, extreme = X.copy(), np.flatnonzero(affine[:, 1] < 0)
        X[extreme] = np.ldexp(X[extreme], -np.frexp(np.abs(X[extreme]).max(axis=1, keepdims=True))[1])
        return unit_points(read_only(X), centred)
    return Points(X, affine, np.arange(len(X))), list(ranges)


def natural_scale(sample: np.ndarray, largest: float) -> float:
    """The power of two that brings a typical gap between distinct rows near 1, without letting `largest` overflow."""
    gaps = np.abs(np.diff(sample.astype(float) / 2, axis=0)).max(axis=1)
    typical = np.sort(gaps)[len(gaps) // 2] if len(gaps) else largest
    return 2.0 ** -max(int(np.frexp(typical)[1]), int(np.frexp(largest)[1]) - 1021, -1000)


def rescore(queries: np.ndarray, points: Points, candidates: np.ndarray, k: int) -> Neighbors:
    """The `k` nearest of each float64 query's candidates, at float64 lengths. Candidates of -1 are passed over."""
    # A key is a float64 whose lowest bits hold the row, which orders far more finely than a packed float32.
    mask = (1 << len(points.source).bit_length()) - 1
    keys = np.full((len(queries), -(-k // 8) * 8), _NO_ROW)
    _rescore(queries, *points, np.ascontiguousarray(candidates, np.int32), mask, keys)
    keys = keys[:, :k]
    found = Neighbors((keys & mask).astype(np.int32), np.minimum(np.sqrt((keys & ~mask).view(float)), LONGEST))
    missing = keys == _NO_ROW
    found.indices[missing], found.distances[missing] = -1, np.inf
    return found


def rescore_rows(points: Points, rows: np.ndarray, candidates: np.ndarray, k: int) -> Neighbors:
    """`rescore` for some of the points themselves, on the pool, with float32 lengths."""
    found = Neighbors(np.empty((len(rows), k), np.int32), np.empty((len(rows), k), np.float32))

    def rescore_chunk(start: int, stop: int) -> None:
        queries = points.subset(rows[start:stop]).values()
        found.indices[start:stop], found.distances[start:stop] = rescore(queries, points, candidates[start:stop], k)

    map_chunks(rescore_chunk, len(rows), max(1, 2**22 // (max(64, points.X.shape[1]) * max(16, candidates.shape[1]))))
    return found


@summing_kernel
def _unit_affine(values: np.ndarray, centred: bool) -> tuple[float, float]:
    """The shift and scale that give one row unit length. Being compiled once, it sums alike for every input dtype."""
    size = shift = squares = 0.0
    for column in range(len(values)):
        size += abs(values[column])
    if size == 0:
        return 0.0, 0.0
    if size < 1e-280 or size > 1e280:
        return 0.0, -1.0  # out of range
    if centred:
        for column in range(len(values)):
            shift += values[column] - values[0]  # exactly 0 for a constant row
        shift = values[0] + shift / len(values)
    shrink = 1 / size  # keeps the squares in range
    for column in range(len(values)):
        value = (values[column] - shift) * shrink
        squares += value * value
    return shift, shrink / squares**0.5 if squares > 0 else 0.0


@kernel
def _normalise(
    X: np.ndarray, centred: bool, affine: np.ndarray, values: np.ndarray, low: np.ndarray, high: np.ndarray
) -> int:
    extreme = 0
    for row in range(X.shape[0]):
        for column in range(X.shape[1]):
            values[column] = X[row, column]
        shift, scale = _unit_affine(values, centred)
        affine[row, 0], affine[row, 1] = shift, scale
        extreme += scale < 0
        if scale > 0:
            for column in range(X.shape[1]):
                value = (values[column] - shift) * scale
                low[column] = value if value < low[column] else low[column]
                high[column] = value if value > high[column] else high[column]
    return extreme


@summing_kernel
def _rescore(
    queries: np.ndarray,
    X: np.ndarray,
    affine: np.ndarray,
    source: np.ndarray,
    candidates: np.ndarray,
    mask: int,
    keys: np.ndarray,
) -> None:
    width, count = queries.shape[1], candidates.shape[1]
    for query in range(len(queries)):
        for rank in range(count):
            point = candidates[query, rank]
            if point < 0:
                continue
            coming = source[candidates[query, min(rank + 2, count - 1)]] * X.shape[1]
            for column in range(0, min(width, 512), 16):
                prefetch(X, coming + column)
            row = source[point]
            shift, scale = affine[min(row, len(affine) - 1), 0], affine[min(row, len(affine) - 1), 1]
            total = 0.0
            for column in range(width):
                gap = (X[row, column] - shift) * scale - queries[query, column]
                total += gap * gap
            key = np.float64(total).view(np.int64) & ~mask | point
            if key < keys[query, keys.shape[1] - 1]:
                insert_sorted(keys, query, key)
