"""Every row's neighbours: exactly where that is cheap, or else in linear steps until a sample says they are good."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse as sp

from slashclust.core.jit import kernel
from slashclust.core.threads import map_chunks, parallel_map
from slashclust.core.topk import empty_lists, unpack
from slashclust.neighbors.candidates import Ragged, keep_nearest, search_among
from slashclust.neighbors.sparse.bits import BitRows
from slashclust.neighbors.sparse.bitwise import BITMAP_BITS
from slashclust.neighbors.sparse.pruning import search_pruned
from slashclust.neighbors.sparse.terms import TermRows

# Work is counted for one row, in entries of an inverted index. A step of the approximate search costs about 40,000.
_EXACT_WORK = 200_000
_BITMAP_WORK = 7
_CELL_SIZE = 2500
_SAMPLE_SIZE = 256
_GRAPH_WIDTH = 15  # the part of each list that guides a step, and the least that is kept while searching


def search_all[Points: (BitRows, TermRows)](points: Points, k: int, exact: bool, rough: bool, seed: int) -> np.ndarray:
    """The packed list of each row's `k` nearest others."""
    if k == 0 or len(points) == 0:
        return empty_lists(len(points), k)
    table, everyone = points.table(), np.arange(len(points))
    work = _exact_work(points)
    if exact or work <= _EXACT_WORK or len(points) <= 2 * max(_CELL_SIZE, k):
        return table.nearest(points, everyone, k)

    rng, width = np.random.default_rng(seed), max(k, _GRAPH_WIDTH)
    sample = rng.choice(len(points), _SAMPLE_SIZE, replace=False)
    judged = min(k, _GRAPH_WIDTH) if rough else k
    true_reach = unpack(table.nearest(points.take(sample), sample, judged))[1][:, -1:]
    lists = empty_lists(len(points), width)
    steps: list[Callable[[Points, np.ndarray], None]] = [
        partial(_first_guess, work=work, effort=1 if rough else 2),
        partial(_search_cells, size=_CELL_SIZE, rng=rng),
        _search_graph,
        partial(_search_cells, size=2 * _CELL_SIZE, rng=rng),
        partial(_first_guess, work=work, effort=4),
        _search_graph,
        partial(_search_cells, size=4 * _CELL_SIZE, rng=rng),
    ]
    for step in steps:
        step(points, lists)
        if np.mean(unpack(lists[sample, :judged])[1] <= true_reach) >= (0.85 if rough else 0.96):
            break
    return lists[:, :k]


def _exact_work[Points: (BitRows, TermRows)](points: Points) -> float:
    if isinstance(points, BitRows):
        return _BITMAP_WORK * (points.sizes.mean() + 16) * len(points) / BITMAP_BITS
    return np.square(np.bincount(points.terms.view(np.int32)), dtype=float).sum() / len(points) + len(points) / 2


def _first_guess[Points: (BitRows, TermRows)](points: Points, lists: np.ndarray, work: float, effort: int) -> None:
    if isinstance(points, TermRows):
        search_pruned(points, lists, effort)
    else:
        stride = 1 + int(min(work / _EXACT_WORK * 8, len(points) / BITMAP_BITS / 4) / effort)
        everyone = np.arange(len(points))
        _merge(lists, everyone, points.table().nearest(points, everyone, lists.shape[1], stride))


def _merge(lists: np.ndarray, rows: np.ndarray, found: np.ndarray) -> None:
    """Merge in the lists from a search among `rows` alone."""
    indices, lengths = unpack(found.ravel())
    rows = rows.astype(np.int32)
    keep_nearest(lists, np.repeat(rows, found.shape[1]), rows[indices], np.ascontiguousarray(lengths))


def _search_cells[Points: (BitRows, TermRows)](
    points: Points, lists: np.ndarray, size: int, rng: np.random.Generator
) -> None:
    """Search exactly within cells of linked rows. An index scores a pair some forty times faster than `lengths`."""

    def search(rows: np.ndarray) -> None:
        cell = points.take(rows)
        _merge(lists, rows, cell.table().nearest(cell, np.arange(len(rows)), lists.shape[1]))

    cells = _cells(unpack(lists[:, :_GRAPH_WIDTH])[0], len(lists) // size + 1, rng)
    order = np.argsort(cells, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(cells[order])) + 1)
    parts = [part for group in groups for part in np.array_split(group, len(group) // (3 * size) + 1)]
    parallel_map(search, sorted(parts, key=len, reverse=True))


def _cells(indices: np.ndarray, cell_count: int, rng: np.random.Generator) -> np.ndarray:
    """Average random vectors over the graph until linked rows point the same way, and group them by k-means."""
    count, width = indices.shape
    links = np.where(indices < 0, np.arange(count, dtype=np.int32)[:, None], indices).ravel()
    graph = sp.csr_array((np.ones(len(links), np.float32), links, np.arange(count + 1) * width), shape=(count, count))
    places = rng.standard_normal((count, 32), np.float32)
    for _ in range(6):
        places = graph @ places
        places -= places.mean(axis=0)
    places = _directions(places)
    centres = places[rng.choice(count, cell_count, replace=False)]

    def assign(start: int, stop: int) -> np.ndarray:
        return (places[start:stop] @ centres.T).argmax(axis=1)

    for _ in range(5):
        cells = np.concatenate(map_chunks(assign, count, 8192))
        members = sp.csc_array((np.ones(count, np.float32), cells, np.arange(count + 1)), shape=(cell_count, count))
        centres = _directions(members @ places)
    return cells


def _directions(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + np.float32(1e-30))


def _search_graph[Points: (BitRows, TermRows)](points: Points, lists: np.ndarray) -> None:
    """Offer each row the rows two links away, in either direction."""
    ahead = unpack(lists[:, :8])[0]
    behind = np.full_like(ahead, -1)
    _reverse(ahead, np.zeros(len(ahead), np.int32), behind)
    groups = np.column_stack([np.arange(len(ahead)), ahead[:, :6], behind[:, :6]])
    search_among(lists, Ragged.of(groups), Ragged.of(np.hstack([ahead, behind])), points.lengths)


@kernel
def _reverse(ahead: np.ndarray, filled: np.ndarray, behind: np.ndarray) -> None:
    """List for each row the rows that rank it highest."""
    for rank in range(ahead.shape[1]):
        for row in range(len(ahead)):
            other = ahead[row, rank]
            if other >= 0 and filled[other] < behind.shape[1]:
                behind[other, filled[other]] = row
                filled[other] += 1
