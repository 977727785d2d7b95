"""Learning from batches: when to cluster again, and how clusters keep their ids when that happens."""

from dataclasses import dataclass, replace

import numpy as np

from slashclust.auto.structure import VOTERS
from slashclust.core import topk
from slashclust.core.jit import kernel
from slashclust.core.labels import OUTLIER, relabel
from slashclust.core.threads import map_chunks, thread_count
from slashclust.neighbors import Neighbors
from slashclust.neighbors.space import no_neighbors

_GROWTH = 1.5  # clustering again at each such growth costs a few fits in all, however many batches there are
_NOVEL_ROWS = 5


@dataclass(frozen=True)
class Stream:
    """The candidate lists of all rows seen so far."""

    settled: Neighbors  # of the rows that were last clustered, among themselves
    pending: Neighbors  # of the rows that came since, among those that had come by then
    next_id: int

    def with_batch(self, added: Neighbors) -> Stream:
        return replace(self, pending=_stacked(self.pending, added))

    @property
    def is_due(self) -> bool:
        """Whether the rows have grown much, or some have only newcomers near them, which hints at a new cluster."""
        settled, nearest = len(self.settled.indices), self.pending.indices[:, :VOTERS]
        return settled + len(nearest) >= _GROWTH * settled or (nearest >= settled).all(axis=1).sum() >= _NOVEL_ROWS

    def all_lists(self, k: int) -> Neighbors:
        """Every row's `k` nearest: a pending row enters the lists of the rows that it lists."""
        indices, lengths = _stacked(self.settled, self.pending, k)
        lists = lengths.view(np.int32).astype(np.int64) << 32 | indices.view(np.uint32)
        first = len(self.settled.indices)
        map_chunks(_offer_back, len(lists), -(-len(lists) // thread_count()), first, indices, lengths, lists)
        return Neighbors(*topk.unpack(lists[:, :k]))

    def settled_neighbors(self, added: Neighbors) -> Neighbors:
        """The first `VOTERS` entries of each list that are settled rows."""
        is_settled = (added.indices >= 0) & (added.indices < len(self.settled.indices))
        order = np.argsort(~is_settled, axis=1, kind="stable")[:, :VOTERS]
        kept = (np.where(is_settled, added.indices, -1), added.distances)
        return Neighbors(*(np.take_along_axis(part, order, axis=1) for part in kept))


def start_stream(found: Neighbors, next_id: int) -> Stream:
    return Stream(found, no_neighbors(0, found.indices.shape[1]), next_id)


def follow_lists(labels: np.ndarray, lists: np.ndarray) -> np.ndarray:
    """Spread labels to the rows of -1 along their lists, for rows whose coordinates are no longer at hand."""
    while len(open_rows := np.flatnonzero(labels < 0)):
        listed = relabel(lists[open_rows], labels)
        labels[open_rows] = listed[np.arange(len(listed)), (listed >= 0).argmax(axis=1)]
        if (listed < 0).all():
            break
    return labels


def inherit_ids(old: np.ndarray, new: np.ndarray, masses: np.ndarray, count: int, next_id: int) -> np.ndarray:
    """An id for each of `count` new clusters: that of the old cluster it overlaps most, if still free, or a new one."""
    both = (old >= 0) & (new >= 0)
    pairs, pair_of_row = np.unique(old[both].astype(np.int64) * count + new[both], return_inverse=True)
    ids, taken = np.full(count, OUTLIER, np.int32), set()
    for pair in pairs[np.argsort(-np.bincount(pair_of_row, masses[both]), kind="stable")].tolist():
        old_id, cluster = divmod(pair, count)
        if ids[cluster] == OUTLIER and old_id not in taken:
            ids[cluster] = old_id
            taken.add(old_id)
    ids[ids == OUTLIER] = next_id + np.arange(np.count_nonzero(ids == OUTLIER))
    return ids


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
