"""Reading given distances as pairs of rows."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from slashclust.core.errors import InputError
from slashclust.core.rows import scrambled
from slashclust.core.threads import map_chunks, parallel_map
from slashclust.core.topk import empty_lists
from slashclust.core.validate import Matrix, rows_per_chunk
from slashclust.neighbors.candidates import keep_nearest
from slashclust.neighbors.sparse.scaling import by_row

ROUNDING = 1e-5  # as a share of the greatest distance
_FARTHEST = 1e30


class MeasuredPairs(NamedTuple):
    firsts: np.ndarray
    seconds: np.ndarray
    lengths: np.ndarray

    def where(self, chosen: np.ndarray) -> MeasuredPairs:
        return MeasuredPairs(self.firsts[chosen], self.seconds[chosen], self.lengths[chosen])

    def shortest(self) -> MeasuredPairs:
        """Each pair once, at its least length. Many pairs are sorted in parts, so that Ctrl-C is heard."""
        part_count = min(1 + len(self.firsts) // 2**19, 251)
        parts = (self.firsts % part_count).astype(np.uint8)

        def of_part(part: int) -> MeasuredPairs:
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


def _joined(parts: list[MeasuredPairs]) -> MeasuredPairs:
    return MeasuredPairs(*map(np.concatenate, zip(*parts, strict=True)))


def refuse_negative(X: Matrix, unit: float) -> None:
    if X.min() < -ROUNDING * unit:
        row, column = divmod(int(X.argmin()), X.shape[1])
        raise InputError(f"Negative values in data: the distance at row {row}, column {column} is {X.min():g}")


def as_lengths(distances: np.ndarray, unit: float) -> np.ndarray:
    scaled = np.multiply(distances, 1 / unit, dtype=float)
    return np.clip(scaled, 0, _FARTHEST, out=scaled).astype(np.float32) + np.float32(0)  # -0.0 would pack as negative


def stored_pairs(X: sp.csr_array, unit: float) -> MeasuredPairs:
    entries = X.tocoo()
    return MeasuredPairs(entries.row, entries.col, as_lengths(entries.data, unit))


def near_pairs(X: Matrix, unit: float, rows: np.ndarray, columns: np.ndarray, k: int) -> MeasuredPairs:
    """The `k` least entries of each row of `X[rows][:, columns]`, and all that tie with them."""
    rank = min(k, len(columns)) - 1

    def select(start: int, stop: int) -> MeasuredPairs:
        lengths = as_lengths(X[rows[start:stop]].take(columns, axis=1), unit)
        near = np.flatnonzero(lengths <= np.partition(lengths, rank, axis=1)[:, rank, None])
        firsts, seconds = np.divmod(near, len(columns))
        return MeasuredPairs((firsts + start).astype(np.int32), seconds.astype(np.int32), lengths.ravel()[near])

    return _joined(map_chunks(select, len(rows), rows_per_chunk(X) // 8 + 1))


def distance_hashes(X: Matrix, unit: float) -> np.ndarray:
    salts = scrambled(np.arange(1, X.shape[1] + 1)) | np.uint64(1)
    if not isinstance(X, np.ndarray):
        return by_row(np.add, as_lengths(X.data, unit).view(np.uint32) * salts[X.indices], X.indptr)

    def hash_rows(start: int, stop: int) -> np.ndarray:
        return as_lengths(X[start:stop], unit).view(np.uint32) @ salts

    return np.concatenate(map_chunks(hash_rows, len(X), rows_per_chunk(X) // 8 + 1))
