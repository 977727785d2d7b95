"""Collapsing equal rows, and putting the rest in an order that depends only on their content.

Every method works on these distinct rows. That is why equal rows get equal labels, and why shuffling changes nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from slashclust.core.jit import inner, kernel
from slashclust.core.labels import relabel
from slashclust.core.stored import NOT_NEGATIVE, Expect, indices, stored
from slashclust.core.threads import map_chunks
from slashclust.core.validate import rows_per_chunk


@stored("distinct rows")
@dataclass(frozen=True)
class DistinctRows:
    """The distinct rows of an input, numbered by their content."""

    source: np.ndarray  # for each distinct row, one input row that holds it
    inverse: np.ndarray  # for each input row, its distinct row; -1 where the metric gives it no distance to any other
    counts: np.ndarray  # for each distinct row, how many input rows hold it

    def __len__(self) -> int:
        return len(self.source)

    def check(self) -> None:
        expect = Expect(self)
        count = len(expect.array("counts", "int64", (None,), NOT_NEGATIVE))
        inputs = len(expect.array("inverse", "int32", (None,), (-1, count - 1)))
        expect.array("source", "int64", (count,), indices(inputs))

    def spread(self, labels: np.ndarray) -> np.ndarray:
        """Labels for the input's rows from labels for the distinct rows."""
        return relabel(self.inverse, labels)

    def reordered(self, order: np.ndarray) -> DistinctRows:
        """The same rows, with `order[i]` now numbered i."""
        place = np.empty(len(order), np.int32)
        place[order] = np.arange(len(order))
        return DistinctRows(self.source[order], relabel(self.inverse, place), self.counts[order])


def group_by_hash(
    hashes: np.ndarray, are_equal: Callable[[np.ndarray, np.ndarray], np.ndarray], usable: np.ndarray | None = None
) -> DistinctRows:
    """Number the `usable` rows by hash. `are_equal` compares two lists of rows, so a collision merges nothing."""
    order = np.argsort(hashes)
    if usable is not None:
        order = order[usable[order]]
    ordered = hashes[order]
    is_new = np.ones(len(order), bool)
    repeats = np.flatnonzero(ordered[1:] == ordered[:-1]) + 1
    if len(repeats):
        is_new[repeats] = ~are_equal(order[repeats - 1], order[repeats])
    inverse = np.full(len(hashes), -1, np.int32)
    inverse[order] = np.cumsum(is_new) - 1
    starts = np.flatnonzero(is_new)
    return DistinctRows(order[starts], inverse, np.diff(starts, append=len(order)))


def column_ranges(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least and greatest value, as float64."""

    if X.size <= 2**16:  # NumPy is several times slower, but spares a small first run a kernel
        return X.min(axis=0).astype(float), X.max(axis=0).astype(float)

    def scan(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        low, high = X[start].copy(), X[start].copy()
        _widen(X[start:stop], low, high)
        return low, high

    lows, highs = zip(*map_chunks(scan, len(X), rows_per_chunk(X)), strict=True)
    return np.min(lows, axis=0).astype(float), np.max(highs, axis=0).astype(float)


class RowHasher:
    """Hashes that ignore the dtype, a power-of-two scale, and columns where `low` equals `high`."""

    def __init__(self, low: np.ndarray, high: np.ndarray) -> None:
        varying = high > low
        self._multipliers = np.zeros(len(low), np.uint64)
        self._multipliers[varying] = scrambled(np.arange(1, varying.sum() + 1)) | np.uint64(1)
        self._scale = 2.0 ** -max(int(np.frexp(np.maximum(-low, high)[varying].max(initial=0.0))[1]), -1000)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        hashes = np.empty(len(X), np.uint64)
        map_chunks(_hash_rows, len(X), rows_per_chunk(X), X, self._scale, self._multipliers, hashes)
        return hashes


def row_hashes(X: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return RowHasher(low, high)(X)


def distinct_rows(X: np.ndarray, hashes: np.ndarray, usable: np.ndarray | None = None) -> DistinctRows:
    """Collapse the equal rows of a dense array, given their `row_hashes`."""

    def are_equal(firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        def compare(start: int, stop: int) -> np.ndarray:
            return (X[firsts[start:stop]] == X[seconds[start:stop]]).all(axis=1)

        return np.concatenate(map_chunks(compare, len(firsts), rows_per_chunk(X)))

    return group_by_hash(hashes, are_equal, usable)


def scrambled(values: np.ndarray) -> np.ndarray:
    """Integers mixed one-to-one into uint64 values that look random (the SplitMix64 finaliser)."""
    return _mixed(values.astype(np.uint64))


def _mixed(mixed: Any) -> Any:
    mixed = mixed * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


_mixed_word = inner(_mixed)


@kernel
def _widen(X: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    for row in range(X.shape[0]):
        for column in range(X.shape[1]):
            value = X[row, column]
            low[column] = value if value < low[column] else low[column]
            high[column] = value if value > high[column] else high[column]


@kernel
def _hash_rows(start: int, stop: int, X: np.ndarray, scale: float, multipliers: np.ndarray, hashes: np.ndarray) -> None:
    for row in range(start, stop):
        total = np.uint64(0)
        for column in range(X.shape[1]):
            bits = np.float64(X[row, column] * scale + 0.0).view(np.uint64)  # adding 0.0 makes -0.0 equal 0.0
            total += (bits ^ (bits >> np.uint64(32))) * multipliers[column]
        hashes[row] = _mixed_word(total)
