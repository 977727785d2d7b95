"""What the graph methods need from their data, whatever its type and metric."""

from typing import NamedTuple, Protocol

import numpy as np

from slashclust.core.rows import DistinctRows
from slashclust.core.stored import stored, stored_as
from slashclust.core.validate import Matrix


@stored("neighbors")
class Neighbors(NamedTuple):
    """Neighbour lists, nearest first. A short list is padded with index -1 at an infinite distance."""

    indices: np.ndarray  # (rows, k) int32
    distances: np.ndarray  # (rows, k)


def no_neighbors(count: int, k: int) -> Neighbors:
    """Lists that are all padding."""
    return Neighbors(np.full((count, k), -1, np.int32), np.full((count, k), np.inf, np.float32))


def close_gaps(found: Neighbors, is_gap: np.ndarray) -> None:
    """Take these entries out of the lists, in place, and pad their ends."""
    rows = np.flatnonzero(is_gap.any(axis=1))
    order = np.argsort(is_gap[rows], axis=1, kind="stable")
    for values, blank in zip(found, (-1, np.inf), strict=True):
        values[rows] = np.take_along_axis(np.where(is_gap[rows], blank, values[rows]), order, axis=1)


class Extension(NamedTuple):
    """An index after it has taken in a batch. Old rows keep their numbers, and the added distinct rows follow."""

    grown: Index
    inverse: np.ndarray  # for each row of the batch, its distinct row, old or added; -1 as in `DistinctRows`
    neighbors: Neighbors  # for each added row, its nearest others, old or added


@stored_as(
    {
        "dense index": "neighbors.dense.index:DenseIndex",
        "sparse index": "neighbors.sparse.space:SparseIndex",
        "precomputed index": "neighbors.precomputed.index:PrecomputedIndex",
    }
)
class Index(Protocol):
    """The fitted rows, kept for finding the neighbours of new ones. A dataclass of plain arrays and numbers."""

    @property
    def n_rows(self) -> int:
        """How many distinct rows it holds."""

    def check_input(self, metric: str, width: int) -> None:
        """Raise `Damaged` unless it is an index of rows with `width` columns, under `metric`."""

    def query(self, X: Matrix, k: int) -> Neighbors:
        """Each new row's `k` nearest distinct rows, with the lengths that `Space.search` gives.

        A row's answer does not depend on its batch. A fitted row finds itself first, at length 0.
        """

    def lengths(self, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """The length between each of the held rows `firsts` and its partner in `seconds`."""

    def vectors(self, rows: np.ndarray) -> Matrix:
        """Held rows as input rows, as nearly as the index knows them. An angular metric loses their sizes."""

    def lists(self, k: int) -> Neighbors:
        """Each held row's `k` nearest others, as from a rough search."""

    def extended(self, X: Matrix, k: int) -> Extension:
        """A new index that also holds the rows of `X`, with the `k` nearest others of each row that it lacked."""


class Space(Protocol):
    """An input's distinct rows under a metric. All row numbers here are those of `rows`.

    Distances are float32 *lengths*, as `slashclust.distances` defines them, in a power-of-two unit that suits the data.
    """

    rows: DistinctRows

    def search(self, k: int, *, exact: bool = False, rough: bool = False) -> Neighbors:
        """Each distinct row's `k` nearest others. `rough` trades the recall that clustering does not need for time."""

    def nearest_among(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """For each of `rows`, the nearest of `targets`, or -1 if none is at a known distance."""

    def lengths(self, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """The length between each of `firsts` and its partner in `seconds`."""

    def true_distances(self, lengths: np.ndarray) -> np.ndarray:
        """Lengths as values of the user's metric."""

    def index(self) -> Index:
        """What a fitted model keeps. It holds no reference to the caller's data."""
