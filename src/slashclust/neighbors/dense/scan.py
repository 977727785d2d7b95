"""The inner loop of the dense search: offering every row of some cells to the lists of the queries that probe them."""

import numpy as np

from slashclust.core.jit import inner, kernel, summing_kernel
from slashclust.core.simd import (
    BYTE_TERMS,
    GROUP,
    PANEL,
    append_bits,
    at_most,
    fill_panel,
    insert_sorted,
    measure_tile,
    new_tile,
    prefetch_rows,
)
from slashclust.core.threads import map_chunks, thread_count
from slashclust.core.topk import empty_lists, pack

_NARROW = 8  # words
_NO_ROWS = np.empty(0, np.int32)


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
    if len(queries) == 1 and targets.dtype == np.int32 and targets.shape[1] > _NARROW:  # exact, so a tile agrees
        own = -1 if selves is None else int(selves[0])
        return _scan_for_one(queries.view(np.int8), own, probes[0], targets.view(np.int8), members, starts, lists)
    ends, askers = np.zeros(len(starts) + 1, np.int64), np.zeros(probes.size + GROUP, np.int32)
    words = queries.view(np.int32), targets.view(np.int32), targets.dtype == np.int32
    scratch = ends, askers, new_tile(targets.shape[1]), np.empty(GROUP * PANEL, np.uint8)
    return _scan(
        *words, _NO_ROWS if selves is None else selves, np.ascontiguousarray(probes), members, starts, lists, *scratch
    )


def scan_all(
    queries: np.ndarray, selves: np.ndarray | None, targets: np.ndarray, members: np.ndarray, k: int
) -> np.ndarray:
    """Packed lists of at least the `k` nearest of `targets[members]`, by measuring them all."""
    lists, starts = new_lists(len(queries), k), np.array([0, len(members)])

    def scan_chunk(start: int, stop: int) -> None:
        own, probes = None if selves is None else selves[start:stop], np.zeros((stop - start, 1), np.int32)
        scan(queries[start:stop], own, probes, targets, members, starts, lists[start:stop])

    map_chunks(scan_chunk, len(queries), queries_per_scan(len(members), targets.shape[1]))
    return lists


def queries_per_search(count: int, words: int, k: int) -> int:
    """How many of `count` queries to search cells for at once. Many share the cost of fetching a cell."""
    most = max(128, min(8192, 2**21 // max(words, 4 * k)))
    if count <= 128:
        return 128
    parts = thread_count() * max(-(-count // (most * thread_count())), 2 if thread_count() > 1 else 1)
    return max(128, -(-count // parts))


def queries_per_scan(count: int, words: int) -> int:
    """How many queries to measure against `count` targets at once: enough to be efficient, and under a second."""
    work = max(1, count * max(words, 16))
    return min(max(192, 2**26 // work), max(GROUP, 2**35 // work))


@summing_kernel
def squared_gap(A: np.ndarray, first: int, B: np.ndarray, second: int, dims: int) -> np.float32:
    """Between the `coordinates` of two codes."""
    if isinstance(A[0, 0], np.int8):  # settled when compiling
        whole = np.int32(0)
        for column in range(dims):
            step = np.int16(A[first, column] - B[second, column])
            whole = np.int32(whole + np.int32(step) * np.int32(step))
        return np.float32(whole)
    total = np.float32(0)
    for column in range(dims):
        gap = np.float32(A[first, column] - B[second, column])
        total += gap * gap
    return total


@kernel
def _scan_for_one(
    query: np.ndarray,
    own: int,
    cells: np.ndarray,
    targets: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    lists: np.ndarray,
) -> None:
    """A lone query would not repay transposing the targets."""
    for cell in cells:
        for place in range(starts[cell], starts[cell + 1]):
            target = members[place]
            found = pack(squared_gap(query, 0, targets, target, query.shape[1] - 4 * BYTE_TERMS), target)
            if found < lists[0, lists.shape[1] - 1] and target != own:
                insert_sorted(lists, 0, found)


@inner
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
    probes: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    lists: np.ndarray,
    ends: np.ndarray,
    askers: np.ndarray,
    tile: np.ndarray,
    hits: np.ndarray,
) -> None:
    _group_by_cell(probes, ends, askers)
    last, cells, following = np.uint64(lists.shape[1] - 1), len(starts) - 1, 0
    while following < cells:
        cell = following
        following += 1
        while following < cells and ends[following] == ends[following + 1]:
            following += 1
        if ends[cell] == ends[cell + 1]:
            continue
        stop, share = starts[cell + 1], 1 + PANEL * GROUP // (ends[cell + 1] - ends[cell] + GROUP)
        for first in range(starts[cell], stop, PANEL):
            fill_panel(tile, targets, members, first, stop, as_bytes)
            filled = (1 << min(PANEL, stop - first)) - 1
            coming = first + PANEL if first + PANEL < stop else starts[following]
            for group in range(ends[cell], ends[cell + 1], GROUP):
                prefetch_rows(targets, members, coming, coming + share)  # the next panel, a share with each group
                coming += share
                if first == starts[cell]:
                    prefetch_rows(queries, askers, group + GROUP, group + 2 * GROUP)
                    prefetch_rows(lists, askers, group + GROUP, group + 2 * GROUP)
                measure_tile(tile, queries, askers, group, as_bytes)
                count = 0  # hits are gathered first: a loop for each query would be mispredicted far more often
                for line in range(min(GROUP, ends[cell + 1] - group)):
                    bound = lists[np.uint32(askers[np.uint64(group + line)]), last] >> 32
                    count = append_bits(hits, count, at_most(tile, line, bound) & filled, line * PANEL)
                quarter = np.int64(count + 3) >> 2
                for step in range(
                    4 * quarter
                ):  # taken from each quarter in turn, so that one need not wait for another
                    hit = np.int64((step & 3) * quarter + (step >> 2))
                    if hit < count:
                        row, lane = hits[np.uint64(hit)] // PANEL, hits[np.uint64(hit)] % PANEL
                        query, target = np.uint32(askers[np.uint64(group + row)]), members[np.uint64(first + lane)]
                        if query >= len(selves) or target != selves[query]:
                            insert_sorted(lists, query, np.int64(tile[row, lane]) << 32 | target)
