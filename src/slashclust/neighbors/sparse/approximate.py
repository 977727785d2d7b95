"""Every row's neighbours: exactly where that is cheap, or else in linear steps until a sample says they are good."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from slashclust.core.jit import kernel
from slashclust.core.threads import map_chunks, parallel_map
from slashclust.core.topk import empty_lists, unpack
from slashclust.neighbors.candidates import Ragged, search_among
from slashclust.neighbors.sparse.bits import BitRows
from slashclust.neighbors.sparse.bitwise import BITMAP_BITS
from slashclust.neighbors.sparse.postings import TermRows
from slashclust.neighbors.sparse.pruning import search_pruned
from slashclust.neighbors.sparse.scaling import by_row

# Work is counted for one row, in entries of an inverted index. The usual approximate steps cost about 60,000.
_EXACT_WORK = 200_000  # up to which a search is exact; half of it for a rough one
_BITMAP_WORK = 24
_CELL_SIZE = 2500
_SAMPLE_SIZE = 256
_GRAPH_WIDTH = 15  # the least that is kept of each list while searching
_FULL_RECALL, _ROUGH_RECALL = 0.96, 0.85
_LEAST_RECALL = 0.6  # a rough search takes more than the usual steps only below this

type _Step = Callable[[Any, np.ndarray], None]


def search_all[Points: (BitRows, TermRows)](points: Points, k: int, exact: bool, rough: bool, seed: int) -> np.ndarray:
    """The packed list of each row's `k` nearest others."""
    if k == 0 or len(points) == 0:
        return empty_lists(len(points), k)
    if exact or _exact_work(points) <= _EXACT_WORK / (1 + rough) or len(points) <= 2 * max(_CELL_SIZE, k):
        return points.table().nearest(points, np.arange(len(points)), k)

    rng = np.random.default_rng(seed)
    sample = rng.choice(len(points), _SAMPLE_SIZE, replace=False)
    judged = min(k, _GRAPH_WIDTH) if rough else k
    true_reach = unpack(points.table().nearest(points.take(sample), sample, judged))[1][:, -1:]
    lists = empty_lists(len(points), max(k, _GRAPH_WIDTH))
    are_bits: bool = isinstance(points, BitRows)
    usual: list[_Step]
    further: list[_Step]
    usual, further = _steps(are_bits, rough, rng)
    for done, step in enumerate([*usual, *further], 1):
        step(points, lists)
        enough = _FULL_RECALL if not rough else _ROUGH_RECALL if done < len(usual) else _LEAST_RECALL
        if np.mean(unpack(lists[sample, :judged])[1] <= true_reach) >= enough:
            break
    return lists[:, :k]


def _steps(are_bits: bool, rough: bool, rng: np.random.Generator) -> tuple[list[_Step], list[_Step]]:
    """The usual steps, and those for data on which they fall short. Each takes linear time."""
    small, middling, large = (partial(_search_cells, size=times * _CELL_SIZE, rng=rng) for times in (1, 2, 4))
    if are_bits:
        hashed = partial(_search_like_sets, rng=rng)
        return [*[hashed] * 4, _search_graph], [
            middling,
            *[hashed] * 6,
            _search_graph,
            large,
            *[hashed] * 8,
            _search_graph,
        ]
    further: list[_Step] = [_search_graph, middling, partial(search_pruned, effort=4), _search_graph, large]
    return [partial(search_pruned, effort=1 if rough else 2), small], further


def _exact_work[Points: (BitRows, TermRows)](points: Points) -> float:
    if isinstance(points, BitRows):
        return _BITMAP_WORK * (points.sizes.mean() + 16) * len(points) / BITMAP_BITS
    return np.square(np.bincount(points.terms.view(np.int32)), dtype=float).sum() / len(points) + len(points) / 2


def _search_within[Points: (BitRows, TermRows)](points: Points, lists: np.ndarray, groups: list[np.ndarray]) -> None:
    """Search exactly within groups that share no row. An index scores a pair some forty times faster than `lengths`."""

    def search(rows: np.ndarray) -> None:
        group, held = points.take(rows), lists[rows]
        group.table().improve(held, group, rows, rows)
        lists[rows] = held

    parallel_map(search, sorted(groups, key=len, reverse=True))


def _search_like_sets(points: BitRows, lists: np.ndarray, rng: np.random.Generator) -> None:
    order = np.argsort(points.min_hashes(rng), kind="stable")
    _search_within(points, lists, np.array_split(order, -(-len(order) // BITMAP_BITS)))


def _search_cells[Points: (BitRows, TermRows)](
    points: Points, lists: np.ndarray, size: int, rng: np.random.Generator
) -> None:
    """Search within cells of linked rows."""
    cells = _k_means(_places(points, lists, rng), len(lists) // size + 1, rng)
    order = np.argsort(cells, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(cells[order])) + 1)
    _search_within(
        points, lists, [part for rows in groups for part in np.array_split(rows, len(rows) // (3 * size) + 1)]
    )


def _places[Points: (BitRows, TermRows)](points: Points, lists: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random vectors, averaged over links and then over shared terms until like rows point the same way."""
    count, width, has_terms = len(lists), 10, isinstance(points, TermRows)
    indices = lists[:, :width].astype(np.int32)
    links = np.where(indices < 0, np.arange(count, dtype=np.int32)[:, None], indices).ravel()
    graph = sp.csr_array((np.ones(len(links), np.float32), links, np.arange(count + 1) * width), shape=(count, count))
    places = rng.standard_normal((count, 32), np.float32)
    for _ in range(3 if has_terms else 6):
        places = _product(graph, places)
        places -= places[:: 1 + count // 4096].mean(axis=0)
    places = _directions(places)
    if isinstance(points, TermRows):  # which also places the rows whose first links all lead astray
        rows = points.matrix()
        terms = rows.T.tocsr()
        totals = by_row(np.add, np.abs(terms.data), terms.indptr)[:, None] + np.float32(1e-30)
        for _ in range(2):
            places = _product(rows, _product(terms, places) / totals)
            places = _directions(places / (np.abs(places).max(axis=1, keepdims=True) + np.float32(1e-30)))
            places -= places[:: 1 + count // 4096].mean(axis=0)
    return _directions(places)


def _product(A: sp.csr_array, B: np.ndarray) -> np.ndarray:
    """`A @ B`, on the pool."""
    return np.concatenate(map_chunks(lambda start, stop: A[start:stop] @ B, A.shape[0], 8192))


def _k_means(places: np.ndarray, cell_count: int, rng: np.random.Generator) -> np.ndarray:
    count = len(places)
    sample = places[rng.choice(count, min(count, 256 * cell_count), replace=False)]

    def nearest(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return np.concatenate(map_chunks(lambda start, stop: (rows[start:stop] @ centres.T).argmax(1), len(rows), 2048))

    centres = sample[:cell_count]
    for _ in range(5):
        members = np.ones(len(sample), np.float32), nearest(sample, centres), np.arange(len(sample) + 1)
        centres = _directions(sp.csc_array(members, shape=(cell_count, len(sample))) @ sample)
    return nearest(places, centres)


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
