"""Neighbours of neighbours, for data whose neighbours are spread over more cells than it pays to probe."""

import numpy as np

from slashclust.core.jit import kernel
from slashclust.core.simd import insert_sorted, prefetch
from slashclust.core.threads import map_chunks
from slashclust.core.topk import pack
from slashclust.neighbors.dense.codes import coordinates
from slashclust.neighbors.dense.scan import squared_gap

_FORWARD = 12  # a row's links are its nearest neighbours,
_LINKS = 24  # and then rows that list it
_SEEN = 4096  # slots that remember candidates; a collision only costs a second measurement


def refine(codes: np.ndarray, lists: np.ndarray, probes: np.ndarray, cell_of: np.ndarray) -> None:
    """Improve packed lists in place, with each row's links and theirs. Rows in cells that it probed are skipped."""
    links, counts = np.empty((len(lists), _LINKS), np.int32), np.zeros(len(lists), np.int32)
    _link(lists, links, counts)
    values, dims = coordinates(codes)
    cell_count = int(cell_of.max()) + 1

    def join(start: int, stop: int) -> None:
        scratch = np.full(cell_count, -1, np.int32), np.full(_SEEN, -1), np.zeros((_LINKS + 1) * _LINKS + 4, np.int32)
        _join(start, stop, values, dims, links, counts, probes, cell_of, lists, *scratch)

    map_chunks(join, len(lists), 1024)


@kernel
def _link(lists: np.ndarray, links: np.ndarray, counts: np.ndarray) -> None:
    forward = min(_FORWARD, lists.shape[1])
    for row in range(len(lists)):
        for rank in range(forward):
            links[row, rank] = np.int32(lists[row, rank])
        counts[row] = forward
    for row in range(len(lists)):
        for rank in range(forward):
            other = links[row, rank]
            is_mutual = lists[row, rank] >> 32 <= lists[other, forward - 1] >> 32
            if counts[other] < _LINKS and not is_mutual:
                links[other, counts[other]] = row
                counts[other] += 1


@kernel
def _join(
    start: int,
    stop: int,
    values: np.ndarray,
    dims: int,
    links: np.ndarray,
    counts: np.ndarray,
    probes: np.ndarray,
    cell_of: np.ndarray,
    lists: np.ndarray,
    probed_by: np.ndarray,
    seen: np.ndarray,
    candidates: np.ndarray,
) -> None:
    for row in range(start, stop):
        for rank in range(probes.shape[1]):
            probed_by[probes[row, rank]] = row
        count = 0
        for link in range(-1, counts[row]):
            via = row if link < 0 else links[row, link]
            for place in range(counts[via]):
                other = np.uint32(links[via, place])
                mark, slot = row << 32 | other, other & (_SEEN - 1)
                candidates[count] = other
                count += (probed_by[np.uint32(cell_of[other])] != row) & (seen[slot] != mark) & (other != row)
                seen[slot] = mark
        for place in range(count):
            for column in range(0, min(dims, 1024), 64):
                prefetch(values, candidates[place + 3] * values.shape[1] + column)
            candidate = pack(squared_gap(values, row, values, candidates[place], dims), candidates[place])
            if candidate < lists[row, -1]:
                is_listed = False  # by row alone, since a float sum taken in another order may differ
                for rank in range(lists.shape[1]):
                    is_listed |= np.int32(lists[row, rank]) == candidates[place]
                if not is_listed:
                    insert_sorted(lists, row, candidate)
