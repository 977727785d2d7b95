"""Rows in memory: one part, whose values are passed around as they are."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slashclust.core.errors import InputError
from slashclust.core.labels import compact, relabel
from slashclust.core.rows import column_ranges, row_hashes
from slashclust.core.validate import Matrix, as_matrix, as_numbers
from slashclust.distances import get_metric
from slashclust.neighbors import Index, Neighbors, attach_outliers, open_space
from slashclust.partitioned.protocols import ListLength, Part


@dataclass(frozen=True)
class MemoryDataset:
    """A `Dataset` of a validated matrix, with weights above zero."""

    X: Matrix
    weights: np.ndarray
    metric: str
    seed: int
    keeps_lists: bool = False  # in `MemoryPartition.lists`, though they are the largest arrays of a fit
    row_of_input: np.ndarray | None = None  # if the rows of `X` represent those of another input

    @property
    def columns(self) -> int:
        return self.X.shape[1] if isinstance(self.X, np.ndarray) and not get_metric(self.metric).is_precomputed else 0

    def sample(self, size: int) -> np.ndarray | None:
        if not self.columns:
            return None
        numbers = as_numbers(self.X)
        hashes = row_hashes(numbers, *column_ranges(numbers))
        for share in 2 * size / len(hashes), 1:  # hashes are even, so the first try fails only among many copies
            rows = np.flatnonzero(hashes <= share * 2.0**64)
            if len(rows := rows[np.unique(hashes[rows], return_index=True)[1]]) >= size:
                break
        return self.X[rows[:size]]

    def transformed(self, function: Callable[[np.ndarray], np.ndarray]) -> MemoryDataset:
        return replace(self, X=as_matrix(function(self.X)))

    def search(self, list_length: ListLength) -> tuple[MemoryPartition, Neighbors]:
        space = open_space(self.X, self.metric, self.seed)
        if not len(space.rows):
            raise InputError(f"no row can be clustered: none has a {self.metric} distance to any other")
        found, inverse = space.search(list_length(len(space.rows)), rough=True), space.rows.inverse
        rows = MemoryPartition(
            self,
            masses=np.bincount(inverse + 1, self.weights)[1:],
            inverse=inverse if self.row_of_input is None else relabel(self.row_of_input, inverse),
            lists=found if self.keeps_lists else None,
            index=space.index,
            vectors=lambda ids: self.X[space.rows.source[ids]],
            lengths=space.lengths,
            fill=lambda labels, lists: attach_outliers(space, labels, lists),
        )
        return rows, found


@dataclass(frozen=True)
class HeldDataset:
    """A `Dataset` of rows that an index holds, whose lists are known already."""

    index: Index
    lists: Callable[[int], Neighbors]  # of a given length
    masses: np.ndarray
    metric: str
    seed: int
    rows: np.ndarray  # which of the held ones
    keeps_lists: bool = True
    columns = 0

    def sample(self, size: int) -> None:
        return None

    def transformed(self, function: Callable[[np.ndarray], np.ndarray]) -> HeldDataset:
        raise TypeError("the rows of an index cannot be transformed")

    def search(self, list_length: ListLength) -> tuple[MemoryPartition, Neighbors]:
        found = self.lists(list_length(len(self.masses)))
        rows = MemoryPartition(
            self,
            masses=self.masses,
            inverse=np.arange(len(self.masses), dtype=np.int32),
            lists=found if self.keeps_lists else None,
            index=lambda: self.index,
            vectors=lambda ids: self.index.vectors(self.rows[ids]),
            lengths=lambda firsts, seconds: self.index.lengths(self.rows[firsts], self.rows[seconds]),
            fill=follow_lists,
        )
        return rows, found


class MemoryPartition:
    """A `Partition` of one part, in which a row's id is its number."""

    count = 1
    most_rows = math.inf

    def __init__(
        self,
        data: MemoryDataset | HeldDataset,
        *,
        masses: np.ndarray,
        inverse: np.ndarray,
        lists: Neighbors | None,
        index: Callable[[], Index],
        vectors: Callable[[np.ndarray], Matrix],
        lengths: Callable[[np.ndarray, np.ndarray], np.ndarray],
        fill: Callable[[np.ndarray, np.ndarray], np.ndarray],
    ) -> None:
        self._data, self.inverse, self.lists = data, inverse, lists  # `inverse`: the row of each input row, or -1
        self.index, self.vectors, self.lengths, self.fill = index, vectors, lengths, fill
        self.distinct, self.usual_mass = len(masses), float(np.median(masses))
        self.has_lengths = not get_metric(data.metric).is_precomputed
        ids = np.arange(len(masses), dtype=np.int32)
        self.parts = Part(0, len(masses), ids, masses, self.usual_mass, len(masses), math.inf)

    def map(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(*arguments)

    def split(self, tuples: tuple, width: int) -> tuple:
        return tuples

    def keep(self, *values: Any) -> tuple:
        return values

    def gather[Value](self, values: Value) -> list[Value]:
        return [values]

    def share(self, values: Any) -> Any:
        return values

    def share_lists(self, lists: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
        return lists

    def merged(self, representatives: np.ndarray) -> MemoryDataset:
        data, groups = self._data, compact(representatives)
        X, masses = as_matrix(self.vectors(np.unique(representatives))), np.bincount(groups, self.parts.masses)
        return MemoryDataset(X, masses, data.metric, data.seed, data.keeps_lists, relabel(self.inverse, groups))


def follow_lists(labels: np.ndarray, lists: np.ndarray) -> np.ndarray:
    """Spread labels to the rows of -1 along their lists, for rows whose coordinates are not at hand."""
    labels = labels.astype(np.int32)
    while len(open_rows := np.flatnonzero(labels < 0)):
        listed = relabel(lists[open_rows], labels)
        labels[open_rows] = listed[np.arange(len(listed)), (listed >= 0).argmax(axis=1)]
        if (listed < 0).all():
            break
    return labels
