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
from slashclust.neighbors import Index, Neighbors, Space, attach_outliers, open_space
from slashclust.neighbors.space import close_gaps
from slashclust.partitioned.protocols import ListLength, Part

_LONG_ENOUGH = 0.8  # of a full list
_MOST_SHORT = 0.3  # of the lists; past this a whole search is as quick


@dataclass(frozen=True)
class MemoryDataset:
    """A `Dataset` of a validated matrix, with weights above zero."""

    X: Matrix
    weights: np.ndarray
    metric: str
    seed: int
    keeps_lists: bool = False  # in `MemoryPartition.lists`, though they are the largest arrays of a fit
    row_of_input: np.ndarray | None = None  # if the rows of `X` represent those of another input,
    known: Neighbors | None = None  # whose search gave them these lists, with gaps where rows were merged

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
        k, inverse = list_length(len(space.rows)), space.rows.inverse
        found = (self.known and _reuse_lists(self.known, space, self.X, k)) or space.search(k, rough=True)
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

    def merged(self, representatives: np.ndarray, lists: Neighbors | None = None) -> MemoryDataset:
        data, groups, kept = self._data, compact(representatives), np.unique(representatives)
        X, masses = as_matrix(self.vectors(kept)), np.bincount(groups, self.parts.masses)
        numbers = np.where(representatives == self.parts.ids, groups, -1)
        known = lists and Neighbors(relabel(lists.indices[kept], numbers), lists.distances[kept])
        return MemoryDataset(X, masses, data.metric, data.seed, data.keeps_lists, relabel(self.inverse, groups), known)


def _reuse_lists(known: Neighbors, space: Space, X: Matrix, k: int) -> Neighbors | None:
    """The `known` lists in the space's own numbers and unit, with short ones searched anew. None if many are short."""
    source, inverse = space.rows.source, space.rows.inverse
    if len(source) != len(inverse) or known.indices.shape[1] < k:
        return None
    indices, lengths = relabel(known.indices[source], inverse), known.distances[source]
    is_short = (indices >= 0).sum(axis=1) < _LONG_ENOUGH * k
    if is_short.mean() > _MOST_SHORT:
        return None
    close_gaps(Neighbors(indices, lengths), indices < 0)
    found, rows = Neighbors(indices[:, :k].copy(), lengths[:, :k].copy()), np.flatnonzero(~is_short)[:64]
    with np.errstate(all="ignore"):  # units are powers of two
        unit = np.exp2(np.round(np.log2(np.median(space.lengths(rows, indices[rows, k // 2]) / lengths[rows, k // 2]))))
    if not 0 < unit < np.inf:
        return None
    found.distances[:] *= unit
    if is_short.any():  # a row finds itself first
        for values, fresh in zip(found, space.index().query(X[source[is_short]], k + 1), strict=True):
            values[is_short] = fresh[:, 1:]
    return found


def follow_lists(labels: np.ndarray, lists: np.ndarray) -> np.ndarray:
    """Spread labels to the rows of -1 along their lists, for rows whose coordinates are not at hand."""
    labels = labels.astype(np.int32)
    while len(open_rows := np.flatnonzero(labels < 0)):
        listed = relabel(lists[open_rows], labels)
        labels[open_rows] = listed[np.arange(len(listed)), (listed >= 0).argmax(axis=1)]
        if (listed < 0).all():
            break
    return labels
