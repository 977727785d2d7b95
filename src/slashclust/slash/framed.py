"""The distinct rows that SLASH works on, and distances between them."""

from dataclasses import dataclass

import numpy as np

from slashclust.core.distance import squared_distance
from slashclust.core.jit import kernel
from slashclust.core.rows import DistinctRows, column_ranges, distinct_rows, row_hashes
from slashclust.core.threads import map_chunks
from slashclust.slash.principal import PrincipalFrame, fit_frame


@dataclass(frozen=True)
class FramedRows:
    """Distinct rows of `X`, in an order that their content sets and that says nothing about their place."""

    X: np.ndarray
    rows: np.ndarray
    weights: np.ndarray  # how many input rows each stands for
    frame: PrincipalFrame
    coordinates: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def lengths(self, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """The true distance within each pair of points."""
        return pair_lengths(self.X, self.rows[firsts], self.X, self.rows[seconds])


def framed_points(X: np.ndarray, rows: np.ndarray, weights: np.ndarray, seed: int) -> FramedRows:
    frame = fit_frame(X, rows, seed)
    return FramedRows(X, rows, weights, frame, frame.project(X, rows))


def collapse(X: np.ndarray, usable: np.ndarray | None = None) -> DistinctRows:
    return distinct_rows(X, row_hashes(X, *column_ranges(X)), usable)


def pair_lengths(A: np.ndarray, firsts: np.ndarray, B: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """The distance from each `A[firsts[i]]` to `B[seconds[i]]`."""
    lengths = np.empty(len(firsts))
    map_chunks(_measure, len(lengths), max(1, 2**20 // A.shape[1]), A, indices(firsts), B, indices(seconds), lengths)
    return lengths


def indices(values: np.ndarray) -> np.ndarray:
    """Row numbers in the one form that the kernels are compiled for."""
    return np.require(values, np.int64, ["C", "W"])


@kernel
def _measure(
    start: int, stop: int, A: np.ndarray, firsts: np.ndarray, B: np.ndarray, seconds: np.ndarray, lengths: np.ndarray
) -> None:
    for pair in range(start, stop):
        square = squared_distance(A, firsts[pair], B, seconds[pair])
        lengths[pair] = (square if square < 1e300 else 1e300) ** 0.5
