"""Learning from batches: when to cluster again, and the neighbour lists that this needs."""

from dataclasses import dataclass, replace

import numpy as np

from slashclust.auto.assignment import Assignment
from slashclust.auto.constants import GROWTH, VOTERS
from slashclust.core import topk
from slashclust.core.jit import kernel
from slashclust.core.labels import relabel
from slashclust.core.stored import LENGTHS, Expect, labels, stored
from slashclust.core.threads import map_chunks, thread_count
from slashclust.neighbors import Neighbors
from slashclust.neighbors.space import no_neighbors


@stored("stream")
@dataclass(frozen=True)
class Stream:
    """The candidate lists of all rows seen so far."""

    settled: Neighbors  # of the rows that were last clustered, among themselves
    pending: Neighbors  # of the rows that came since, among those that had come by then

    def check(self) -> None:
        settled = len(self.settled.indices)
        Expect(self).that(settled, "settled", "is empty")
        _check_lists(self.settled, 0, settled)
        _check_lists(self.pending, settled, self.n_rows)

    @classmethod
    def starting(cls, found: Neighbors) -> Stream:
        return cls(found, no_neighbors(0, found.indices.shape[1]))

    @property
    def n_rows(self) -> int:
        return len(self.settled.indices) + len(self.pending.indices)

    def with_batch(self, added: Neighbors) -> Stream:
        return replace(self, pending=_stacked(self.pending, added))

    @property
    def has_grown(self) -> bool:
        return self.n_rows >= GROWTH * len(self.settled.indices)

    def novel_rows(self, rows: Assignment) -> np.ndarray:
        """The newcomers that have only newcomers near them, which hints at a new cluster."""
        settled = len(self.settled.indices)
        is_newcomer = np.zeros(self.n_rows + 1, bool)
        # Leaves past those of the settled rows were added for such a cluster already.
        is_newcomer[settled:-1] = rows.is_outlier[settled:] | (rows.leaf[settled:] <= rows.leaf[:settled].max())
        newcomers = np.flatnonzero(is_newcomer)
        return newcomers[is_newcomer[self.pending.indices[newcomers - settled, :VOTERS]].all(axis=1)]

    def all_lists(self, k: int) -> Neighbors:
        """Every row's `k` nearest: a pending row enters the lists of the rows that it lists."""
        indices, lengths = _stacked(self.settled, self.pending, k)
        lists = lengths.view(np.int32).astype(np.int64) << 32 | indices.view(np.uint32)
        first = len(self.settled.indices)
        map_chunks(_offer_back, len(lists), -(-len(lists) // thread_count()), first, indices, lengths, lists)
        return Neighbors(*topk.unpack(lists[:, :k]))

    def lists_among(self, rows: np.ndarray, k: int) -> Neighbors:
        """`all_lists` for some pending rows alone, numbered by their places in `rows`."""
        numbers, lists = np.full(self.n_rows, -1, np.int32), rows - len(self.settled.indices)
        numbers[rows] = np.arange(len(rows))
        among = without_gaps(relabel(self.pending.indices[lists], numbers), self.pending.distances[lists])
        return Stream(no_neighbors(0, k), among).all_lists(k)


def without_gaps(indices: np.ndarray, distances: np.ndarray, k: int | None = None) -> Neighbors:
    """The first `k` entries of lists, once those of -1 are moved to the end."""
    order = np.argsort(indices < 0, axis=1, kind="stable")[:, :k]
    kept = indices, np.where(indices < 0, np.inf, distances)
    return Neighbors(*(np.take_along_axis(part, order, axis=1) for part in kept))


def _check_lists(lists: Neighbors, first: int, stop: int) -> None:
    """The lists of the rows from `first` to `stop`, among all rows before `stop`."""
    expect = Expect(lists)
    listed = expect.array("indices", "int32", (stop - first, None), labels(stop))
    expect.that(0 < listed.shape[1] <= 1024, "indices", f"cannot have shape {listed.shape}")
    lengths = expect.array("distances", "float32", listed.shape, LENGTHS)
    expect.that(np.isinf(lengths[listed < 0]).all(), "distances", "disagree with the indices")
    expect.that((lengths[:, 1:] >= lengths[:, :-1]).all(), "distances", "are out of order")
    expect.that((listed != np.arange(first, stop)[:, None]).all(), "indices", "has a row that lists itself")


def _stacked(first: Neighbors, second: Neighbors, k: int = 1) -> Neighbors:
    top = len(first.indices)
    stacked = no_neighbors(top + len(second.indices), max(k, first.indices.shape[1], second.indices.shape[1]))
    for whole, upper, lower in zip(stacked, first, second, strict=True):
        whole[:top, : upper.shape[1]], whole[top:, : lower.shape[1]] = upper, lower
    return stacked


@kernel
def _offer_back(start: int, stop: int, first: int, indices: np.ndarray, lengths: np.ndarray, lists: np.ndarray) -> None:
    for row in range(first, len(indices)):
        for rank in range(indices.shape[1]):
            other = indices[row, rank]
            if start <= other < stop and topk.pack(lengths[row, rank], row) < lists[other, -1]:
                is_listed = False
                for place in range(indices.shape[1]):  # perhaps at a length that was rounded another way
                    is_listed |= indices[other, place] == row
                if not is_listed:
                    topk.offer(lists, other, topk.pack(lengths[row, rank], row))
