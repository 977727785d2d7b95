"""Neighbour lists for an input's rows, copies included, from those of its distinct rows."""

import numpy as np

from slashclust.core.jit import kernel
from slashclust.core.rows import DistinctRows
from slashclust.core.threads import map_chunks
from slashclust.distances import Metric
from slashclust.neighbors.space import Neighbors, Space


def input_neighbors(space: Space, metric: Metric, k: int, exact: bool) -> Neighbors:
    """Each input row's `k` nearest others, at distances of the `metric`."""
    found = space.search(k, exact=exact)
    if metric.unrelated_length is not None:
        _fill_short_lists(found, metric.unrelated_length)
    indices, lengths = for_input_rows(space.rows, found, k)
    distances = space.true_distances(lengths)
    distances[indices < 0] = metric.greatest
    return Neighbors(indices, distances)


def _fill_short_lists(found: Neighbors, length: float) -> None:
    """A sparse search leaves out rows that share no term. They are all equally far, so the first few will do."""
    k = min(found.indices.shape[1], len(found.indices) - 1)
    short = np.flatnonzero(found.indices[:, k - 1] < 0) if k > 0 else np.empty(0, int)

    def fill(start: int, stop: int) -> None:
        rows = short[start:stop]
        places, ranks, unlisted = first_unlisted(np.c_[found.indices[rows, :k], rows])
        found.indices[rows[places], ranks], found.distances[rows[places], ranks] = unlisted, length

    map_chunks(fill, len(short), 4096)


def first_unlisted(lists: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each -1 in the lists: its list, its rank, and the next lowest row that this list lacks."""
    k = lists.shape[1]
    is_free = np.ones((len(lists), k + 1), bool)  # rows 0 to k - 1, and a last place for all the rest
    np.put_along_axis(is_free, np.minimum(lists, k), False, axis=1)
    is_free &= np.cumsum(is_free, axis=1) <= (lists < 0).sum(axis=1, keepdims=True)
    places, ranks = np.nonzero(lists < 0)
    return places, ranks, np.nonzero(is_free)[1]


def copies_in_order(rows: DistinctRows) -> tuple[np.ndarray, np.ndarray]:
    """The input rows, by distinct row; and where each distinct row's copies start, and the last one's end."""
    copies, count = rows.source, len(rows.inverse)
    if len(rows) < count:
        copies = np.argsort(rows.inverse, kind="stable")[count - rows.counts.sum() :]
    return copies.astype(np.int32), np.append(0, np.cumsum(rows.counts))


def for_input_rows(rows: DistinctRows, found: Neighbors, k: int) -> Neighbors:
    """Lists of `k` input rows for each input row, from the lists of the distinct rows."""
    count = len(rows.inverse)
    result = Neighbors(np.full((count, k), -1, np.int32), np.full((count, k), np.inf, np.float32))
    listed, lengths = np.ascontiguousarray(found.indices, np.int32), np.ascontiguousarray(found.distances, np.float32)
    map_chunks(_list_copies, len(rows), 8192, *copies_in_order(rows), listed, lengths, *result)
    return result


@kernel
def _list_copies(
    start: int,
    stop: int,
    copies: np.ndarray,
    starts: np.ndarray,
    listed: np.ndarray,
    lengths: np.ndarray,
    indices: np.ndarray,
    distances: np.ndarray,
) -> None:
    for distinct in range(start, stop):
        for own in range(starts[distinct], starts[distinct + 1]):
            row, filled = copies[own], 0
            for rank in range(-1, listed.shape[1]):
                other = distinct if rank < 0 else listed[distinct, rank]
                if other < 0:
                    break
                place = starts[other]
                while place < starts[other + 1] and filled < indices.shape[1]:
                    if place != own:
                        indices[row, filled] = copies[place]
                        distances[row, filled] = 0.0 if rank < 0 else lengths[distinct, rank]
                        filled += 1
                    place += 1
