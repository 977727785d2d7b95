"""Distances that the caller has measured: a square matrix, or a sparse graph whose stored entries are distances."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from slashclust.core.errors import InputError
from slashclust.core.labels import relabel
from slashclust.core.rows import DistinctRows, scrambled
from slashclust.core.threads import map_chunks, parallel_map
from slashclust.core.topk import empty_lists, unpack
from slashclust.core.union_find import components
from slashclust.core.validate import Matrix, rows_per_chunk
from slashclust.neighbors.candidates import keep_nearest
from slashclust.neighbors.space import Extension, Neighbors
from slashclust.neighbors.sparse.frame import by_row

_ROUNDING = 1e-5  # as a share of the greatest distance
_DIAGONAL_ROUNDING = 1e-2  # the square root of a rounding error is much larger than the error
_FARTHEST = 1e30
_CANNOT_GROW = "rows cannot be added to precomputed distances: fit again on all of them"


class _Pairs(NamedTuple):
    firsts: np.ndarray
    seconds: np.ndarray
    lengths: np.ndarray

    def where(self, chosen: np.ndarray) -> _Pairs:
        return _Pairs(self.firsts[chosen], self.seconds[chosen], self.lengths[chosen])

    def shortest(self) -> _Pairs:
        """Each pair once, at its least length. Many pairs are sorted in parts, so that Ctrl-C is heard."""
        part_count = min(1 + len(self.firsts) // 2**19, 251)
        parts = (self.firsts % part_count).astype(np.uint8)

        def of_part(part: int) -> _Pairs:
            pairs = self.where(np.flatnonzero(parts == part))
            keys = pairs.firsts.astype(np.int64) << 32 | pairs.seconds
            order = np.lexsort((pairs.lengths, keys))
            return pairs.where(order[np.diff(keys[order], prepend=-1) != 0])

        return _joined(parallel_map(of_part, range(part_count)))

    def lists(self, count: int, k: int) -> np.ndarray:
        lists = empty_lists(count, k)
        if k:
            keep_nearest(lists, self.firsts.astype(np.int32), self.seconds.astype(np.int32), self.lengths)
        return lists


def _joined(parts: list[_Pairs]) -> _Pairs:
    return _Pairs(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class PrecomputedIndex:
    """Reads the distances from new rows to the rows of the fitted input."""

    unit: float
    rows: DistinctRows
    hashes: np.ndarray  # of the fitted input's rows, ascending: a graph need not give a row's 0 to itself
    hashed: np.ndarray  # the distinct row of each hash

    def query(self, X: Matrix, k: int) -> Neighbors:
        _refuse_negative(X, self.unit)
        count, hashes = X.shape[0], _row_hashes(X, self.unit)
        places = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
        own = np.where((self.hashes[places] == hashes) & (hashes != 0), self.hashed[places], -1)
        if isinstance(X, np.ndarray):
            pairs = _near_pairs(X, self.unit, np.arange(count), self.rows.source, k)
        else:
            firsts, seconds, lengths = _stored_pairs(X, self.unit)
            pairs = _Pairs(firsts, self.rows.inverse[seconds], lengths).shortest()
        lists = pairs.where(pairs.seconds != own[pairs.firsts]).lists(count, k)
        lists[own >= 0] = np.column_stack([own, lists[:, :-1]])[own >= 0]  # a row number is also packed at length 0
        return Neighbors(*unpack(lists))

    def lists(self, k: int) -> Neighbors:
        raise InputError(_CANNOT_GROW)

    def extended(self, X: Matrix, k: int) -> Extension:
        raise InputError(_CANNOT_GROW)


class PrecomputedSpace:
    """A `Space` over given distances. Row i holds the distances from row i; its entry for itself is optional.

    Rows at distance 0 are copies. The rest are numbered by their distances and those of their neighbours, so the
    input's order matters only among rows that these cannot tell apart, as on a regular grid.
    """

    def __init__(self, X: Matrix) -> None:
        if X.shape[0] != X.shape[1]:
            raise InputError(f"precomputed distances must be square, but have shape {X.shape}")
        greatest, everyone = float(X.max()), np.arange(X.shape[0])
        self._X, self._unit = X, 2.0 ** max(int(np.frexp(greatest)[1]) - 1, -1000)
        _refuse_negative(X, self._unit)
        if (diagonal := X.diagonal()).max() > _DIAGONAL_ROUNDING * greatest:
            row = diagonal.argmax()
            raise InputError(f"row {row} is {diagonal[row]:g} from itself: give distances, not similarities")
        dense = isinstance(X, np.ndarray)
        pairs = _near_pairs(X, self._unit, everyone, everyone, 16) if dense else _stored_pairs(X, self._unit)
        pairs = pairs.where(pairs.firsts != pairs.seconds)
        self.rows = _distinct_rows(pairs, self._copies(pairs.where(pairs.lengths == 0)))
        self._graph = None
        if not dense:
            graph = _Pairs(self.rows.inverse[pairs.firsts], self.rows.inverse[pairs.seconds], pairs.lengths)
            self._graph = graph.shortest() if len(self.rows) < len(everyone) else graph

    def _copies(self, touching: _Pairs) -> np.ndarray:
        """For each row, the first of its copies."""
        X = self._X
        if not isinstance(X, np.ndarray):
            return components(X.shape[0], touching.firsts, touching.seconds)
        copies = np.arange(len(X))
        np.minimum.at(copies, touching.firsts, touching.seconds)
        for row in np.flatnonzero(copies < np.arange(len(X))):  # outside a metric, 0 apart need not mean equal
            gaps = _as_lengths(X[row], self._unit) - _as_lengths(X[copies[row]], self._unit)
            copies[row] = copies[copies[row]] if np.abs(gaps).max() <= _ROUNDING else row
        return copies

    def search(self, k: int, *, exact: bool = False, rough: bool = False) -> Neighbors:
        pairs = self._graph or _near_pairs(self._X, self._unit, self.rows.source, self.rows.source, k + 1)
        return Neighbors(*unpack(pairs.where(pairs.firsts != pairs.seconds).lists(len(self.rows), k)))

    def lengths(self, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        raise InputError("candidates cannot limit precomputed distances: give those distances as a sparse graph")

    def nearest_among(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        if self._graph is None:
            pairs = _near_pairs(self._X, self._unit, self.rows.source[rows], self.rows.source[targets], 1)
            return relabel(unpack(pairs.lists(len(rows), 1))[0][:, 0], targets)
        firsts, seconds, lengths = self._graph
        both_ways = _Pairs(np.append(firsts, seconds), np.append(seconds, firsts), np.tile(lengths, 2))
        return unpack(both_ways.where(np.isin(both_ways.seconds, targets)).lists(len(self.rows), 1))[0][rows, 0]

    def true_distances(self, lengths: np.ndarray) -> np.ndarray:
        return np.asarray(lengths, float) * self._unit

    def index(self) -> PrecomputedIndex:
        hashes = _row_hashes(self._X, self._unit)
        order = np.argsort(hashes)
        return PrecomputedIndex(self._unit, self.rows, hashes[order], self.rows.inverse[order])


def _refuse_negative(X: Matrix, unit: float) -> None:
    if X.min() < -_ROUNDING * unit:
        row, column = divmod(int(X.argmin()), X.shape[1])
        raise InputError(f"Negative values in data: the distance at row {row}, column {column} is {X.min():g}")


def _as_lengths(distances: np.ndarray, unit: float) -> np.ndarray:
    scaled = np.multiply(distances, 1 / unit, dtype=float)
    return np.clip(scaled, 0, _FARTHEST, out=scaled).astype(np.float32) + np.float32(0)  # -0.0 would pack as negative


def _stored_pairs(X: sp.csr_array, unit: float) -> _Pairs:
    entries = X.tocoo()
    return _Pairs(entries.row, entries.col, _as_lengths(entries.data, unit))


def _near_pairs(X: Matrix, unit: float, rows: np.ndarray, columns: np.ndarray, k: int) -> _Pairs:
    """The `k` least entries of each row of `X[rows][:, columns]`, and all that tie with them."""
    rank = min(k, len(columns)) - 1

    def select(start: int, stop: int) -> _Pairs:
        lengths = _as_lengths(X[rows[start:stop]].take(columns, axis=1), unit)
        near = np.flatnonzero(lengths <= np.partition(lengths, rank, axis=1)[:, rank, None])
        firsts, seconds = np.divmod(near, len(columns))
        return _Pairs((firsts + start).astype(np.int32), seconds.astype(np.int32), lengths.ravel()[near])

    return _joined(map_chunks(select, len(rows), rows_per_chunk(X) // 8 + 1))


def _row_hashes(X: Matrix, unit: float) -> np.ndarray:
    salts = scrambled(np.arange(1, X.shape[1] + 1)) | np.uint64(1)
    if not isinstance(X, np.ndarray):
        return by_row(np.add, _as_lengths(X.data, unit).view(np.uint32) * salts[X.indices], X.indptr)

    def hash_rows(start: int, stop: int) -> np.ndarray:
        return _as_lengths(X[start:stop], unit).view(np.uint32) @ salts

    return np.concatenate(map_chunks(hash_rows, len(X), rows_per_chunk(X) // 8 + 1))


def _distinct_rows(pairs: _Pairs, copies: np.ndarray) -> DistinctRows:
    """Number the sets of copies by a hash of their lengths, then of their neighbours' hashes, while that helps."""
    source, inverse, counts = np.unique(copies, return_inverse=True, return_counts=True)
    firsts, seconds = inverse[pairs.firsts], inverse[pairs.seconds]
    hashes, kinds = scrambled(counts), 0
    for _ in range(8):
        ends = hashes[firsts], hashes[seconds]
        np.add.at(hashes, firsts, scrambled(ends[1] + pairs.lengths.view(np.uint32)))
        np.add.at(hashes, seconds, scrambled(ends[0] - pairs.lengths.view(np.uint32)))
        hashes, kinds_before = scrambled(hashes), kinds
        if (kinds := len(np.unique(hashes))) in (kinds_before, len(hashes)):
            break
    return DistinctRows(source, inverse.astype(np.int32), counts).reordered(np.argsort(hashes, kind="stable"))
