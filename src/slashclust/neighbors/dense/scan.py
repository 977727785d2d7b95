"""The inner loop of the dense search: offering every row of some cells to the lists of the queries that probe them."""

import numpy as np

from slashclust.core.jit import kernel
from slashclust.core.simd import GROUP, PANEL, aligned, append_bits, at_most, fill_panel, insert_sorted, measure_tile
from slashclust.core.threads import map_chunks
from slashclust.core.topk import empty_lists


def new_lists(count: int, k: int) -> np.ndarray:
    """Packed lists with room for at least `k`, in whole vectors."""
    return empty_lists(count, k if k == 1 else -(-k // 8) * 8)


def scan(
    queries: np.ndarray,
    selves: np.ndarray | None,
    probes: np.ndarray,
    targets: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    lists: np.ndarray,
) -> None:
    """Offer to `lists[i]` the targets in the cells `probes[i]`, at their squared distances from `queries[i]`.

    Queries and targets are code rows. Cell c holds `targets[members[starts[c]:starts[c + 1]]]`, and no query may
    probe a cell twice. The target `selves[i]` is not offered to query i.
    """
    ends = np.zeros(len(starts) + 1, np.int64)
    askers = np.zeros(probes.size + GROUP, np.int32)
    _group_by_cell(np.ascontiguousarray(probes), ends, askers)
    selves = np.full(len(queries), -1, np.int32) if selves is None else selves
    scratch = aligned(GROUP + targets.shape[1], PANEL, np.int32)
    words = queries.view(np.int32), targets.view(np.int32), targets.dtype == np.int32
    keys, panel, hits = scratch[:GROUP], scratch[GROUP:], np.empty(GROUP * PANEL, np.uint8)
    _scan(*words, selves, askers, ends, members, starts, lists, keys, panel, hits)


def scan_all(
    queries: np.ndarray, selves: np.ndarray | None, targets: np.ndarray, members: np.ndarray, k: int
) -> np.ndarray:
    """Packed lists of at least the `k` nearest of `targets[members]`, by measuring them all."""
    lists, starts = new_lists(len(queries), k), np.array([0, len(members)])

    def scan_chunk(start: int, stop: int) -> None:
        own = None if selves is None else selves[start:stop]
        scan(
            queries[start:stop], own, np.zeros((stop - start, 1), np.int32), targets, members, starts, lists[start:stop]
        )

    map_chunks(scan_chunk, len(queries), queries_per_scan(len(members), targets.shape[1]))
    return lists


def queries_per_scan(count: int, words: int) -> int:
    """How many queries to measure against `count` targets at once: enough to be efficient, and under a second."""
    work = max(1, count * max(words, 16))
    return min(max(192, 2**26 // work), max(GROUP, 2**35 // work))


@kernel
def _group_by_cell(probes: np.ndarray, ends: np.ndarray, askers: np.ndarray) -> None:
    """A counting sort, after which `askers[ends[c]:ends[c + 1]]` are the queries that probe cell c."""
    for query in range(probes.shape[0]):
        for rank in range(probes.shape[1]):
            ends[probes[query, rank] + 2] += 1
    for cell in range(2, len(ends)):
        ends[cell] += ends[cell - 1]
    for query in range(probes.shape[0]):
        for rank in range(probes.shape[1]):
            askers[ends[probes[query, rank] + 1]] = query
            ends[probes[query, rank] + 1] += 1


@kernel
def _scan(
    queries: np.ndarray,
    targets: np.ndarray,
    as_bytes: bool,
    selves: np.ndarray,
    askers: np.ndarray,
    ends: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    lists: np.ndarray,
    keys: np.ndarray,
    panel: np.ndarray,
    hits: np.ndarray,
) -> None:
    last = np.uint64(lists.shape[1] - 1)
    for cell in range(len(starts) - 1):
        if ends[cell] == ends[cell + 1]:
            continue
        for first in range(starts[cell], starts[cell + 1], PANEL):
            fill_panel(panel, targets, members, first, starts[cell + 1])
            filled = (1 << min(PANEL, starts[cell + 1] - first)) - 1
            for group in range(ends[cell], ends[cell + 1], GROUP):
                measure_tile(keys, panel, queries, askers, group, as_bytes)
                count = 0  # hits are gathered first: a loop for each query would be mispredicted far more often
                for line in range(min(GROUP, ends[cell + 1] - group)):
                    bound = lists[np.uint32(askers[np.uint64(group + line)]), last] >> 32
                    count = append_bits(hits, count, at_most(keys, line, bound) & filled, line * PANEL)
                for hit in range(count):
                    row, lane = hits[hit] // PANEL, hits[hit] % PANEL
                    query, target = np.uint32(askers[np.uint64(group + row)]), members[np.uint64(first + lane)]
                    if target != selves[query]:
                        insert_sorted(lists, query, np.int64(keys[row, lane]) << 32 | target)
