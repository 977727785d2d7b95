"""Packing the cells of a curve fitted to a sample into ranges, and sending each row to its own and a few nearby."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from slashclust.core.errors import InputError
from slashclust.core.rows import distinct_rows, row_hashes
from slashclust.core.topk import unpack
from slashclust.core.validate import as_matrix, as_numbers
from slashclust.distances import get_metric
from slashclust.distributed.chunks import Chunks, range_rows
from slashclust.distributed.parts import Parts, by_receiver, each, exchange, fold, interleave, joined, outbox
from slashclust.graph.agglomerate import agglomerate
from slashclust.graph.weighted import Graph
from slashclust.neighbors import Space
from slashclust.neighbors.dense.cells import Cells, group_into_cells
from slashclust.neighbors.dense.codes import encode
from slashclust.neighbors.dense.curve import fit_curve
from slashclust.neighbors.dense.index import DenseIndex
from slashclust.neighbors.dense.scan import new_lists, scan
from slashclust.neighbors.dense.space import DenseSpace

_LEAST_SAMPLE = 8192
_SAMPLE_PER_RANGE = 512
_SAMPLE_BYTES = 2**28
_CELLS_PER_RANGE = 24
_LEAST_CELL = 4
_PROBES_PER_VISIT = 2
_NEARLY_AS_NEAR = 2.0  # a cell is visited up to this many times the squared distance to the nearest
_MOST_COPIES = 256  # that a row adds to its range's load: each chunk sends only its first


class Parcel(NamedTuple):
    """Rows on their way to a range."""

    vectors: np.ndarray
    ids: np.ndarray  # row numbers in the input
    homes: np.ndarray  # each row's own range; in any other it is a visitor
    masses: np.ndarray  # the weight of the row and of the copies that it stands in for


class HashSample(NamedTuple):
    """The distinct rows of lowest hash, which are the same however the input is ordered or chunked."""

    hashes: np.ndarray
    vectors: np.ndarray
    ids: np.ndarray  # the row number of each one's first copy
    copies: np.ndarray
    masses: np.ndarray


@dataclass(frozen=True)
class Router:
    """Gives any row its ranges, by its content alone."""

    metric: str
    seed: int
    distinct: int  # how many distinct rows there are: exact for a few thousand, and else an estimate
    usual_mass: float
    low: np.ndarray
    high: np.ndarray
    index: DenseIndex  # of the sample
    cells: Cells
    range_of_cell: np.ndarray
    most_visits: int
    spread: float = 1.0  # how many ranges a row goes to, on average

    @property
    def count(self) -> int:
        return int(self.range_of_cell.max()) + 1

    def unit(self, space: Space) -> np.float32:
        """The factor that brings the lengths of a space, which has its own unit, to that of all ranges."""
        metric, probe = get_metric(self.metric), 2.0**-10
        if not metric.is_euclidean:
            return np.float32(1)
        unit = float(metric.lengths(space.true_distances(np.full(1, probe, np.float32)))[0]) / probe * self.index.scale
        return np.float32(2.0 ** np.clip(np.round(np.log2(unit)), -100, 100))

    def ranges(self, X: np.ndarray) -> np.ndarray:
        """For each row, its home and then the other ranges that it visits, with -1 in unused places."""
        if self.count == 1:
            return np.zeros((len(X), 1), np.int32)
        points = self.index.points(_routed(X, self.metric))
        return self.ranges_of_cells(_near_cells(self.cells, encode(points, self.index.frame)[0], self.most_visits))

    def ranges_of_cells(self, near: np.ndarray) -> np.ndarray:
        ranges = self.range_of_cell[near]
        is_new = np.ones(ranges.shape, bool)
        for rank in range(1, ranges.shape[1]):
            is_new[:, rank] = (ranges[:, :rank] != ranges[:, rank, None]).all(axis=1)
        return np.where(is_new & (is_new.cumsum(axis=1) <= self.most_visits), ranges, -1)


def fit_router(
    chunks: Chunks, weights: Parts | None, metric: str, seed: int, k: int, most_visits: int
) -> tuple[Router, HashSample]:
    """Validate the input, and cut it into ranges that are small enough for a task, visitors included."""
    if get_metric(metric).is_precomputed:
        raise InputError("precomputed distances cannot be used on Dask: give the rows themselves")
    low, high = chunks.column_ranges()
    most_rows = range_rows(chunks.width, k)
    size = min(_SAMPLE_PER_RANGE * chunks.rows / most_rows, _SAMPLE_BYTES / (4 * chunks.width))
    bar = np.uint64(min(size / chunks.rows, 0.999) * 2**64)
    sample = fold(
        partial(_pool_samples, bar), each(_sample, chunks.matrices(), chunks.starts(), weights, low, high, bar)
    )
    share = 1.0 if len(sample.hashes) < _LEAST_SAMPLE else float(sample.hashes[-1]) / 2**64

    space = DenseSpace(
        _routed(as_matrix(sample.vectors), metric), "cosine" if get_metric(metric).on_sets else metric, seed
    )
    index, distinct = space.index(), round(len(space.rows) / share)
    usual = float(np.median(sample.masses))
    router = Router(metric, seed, distinct, usual, low, high, index, index.cells, np.zeros(1, np.int32), most_visits)
    loads = np.minimum(sample.copies[space.rows.source], _MOST_COPIES) / (share * most_rows)
    return router if chunks.rows <= most_rows or loads.sum() <= 1 else _cut(router, loads), sample


def _routed(X: np.ndarray, metric: str) -> np.ndarray:
    """What the curve is fitted to. Sets that are near under Jaccard are near under cosine too."""
    return as_numbers(as_matrix(X != 0) if get_metric(metric).on_sets else get_metric(metric).prepare(X))


def _sample(
    X: np.ndarray, start: int, weights: np.ndarray | None, low: np.ndarray, high: np.ndarray, bar: np.uint64
) -> HashSample:
    ones = np.ones(len(X))
    rows = HashSample(row_hashes(as_numbers(X), low, high), X, start + np.arange(len(X)), ones, ones)
    if weights is not None:
        rows = HashSample(*(part[weights > 0] for part in rows._replace(masses=weights)))
    return _pool_samples(bar, rows)


def _pool_samples(bar: np.uint64, *samples: HashSample) -> HashSample:
    hashes, vectors, ids, *sums = joined(samples) if len(samples) > 1 else samples[0]
    hashes, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    first = first[: max(_LEAST_SAMPLE, int(np.searchsorted(hashes, bar)))]
    return HashSample(
        hashes[: len(first)], vectors[first], ids[first], *(np.bincount(inverse, s)[: len(first)] for s in sums)
    )


def _cut(router: Router, loads: np.ndarray) -> Router:
    """Make cells and ranges, given the share of a full range that each sampled row stands for."""
    codes, rows = router.index.codes, np.arange(len(loads))
    order, bounds = fit_curve(codes, rows, max(16, int(1.5 * len(rows) / (_CELLS_PER_RANGE * loads.sum()))))
    cells = group_into_cells(codes, order, np.repeat(np.arange(len(bounds) - 1), np.diff(bounds)), router.seed)
    for _ in range(2):
        # A stray row with a cell to itself would be too near it to visit its real neighbours.
        cell_of = cells.assign(codes, rows)
        sizes = np.bincount(cell_of)
        usual = np.flatnonzero(sizes[cell_of] >= min(_LEAST_CELL, sizes.max()))
        cells = group_into_cells(codes, usual, cell_of[usual], router.seed)
    near = _near_cells(cells, codes, router.most_visits)
    tree, homes = agglomerate(_cell_graph(near, len(cells.centres)), []), near[:, 0]
    cell_loads = np.bincount(homes, loads, len(cells.centres))
    # Visitors count too, but who visits depends on the cuts, so those are found in a few rounds.
    for _ in range(4):
        router = replace(router, cells=cells, range_of_cell=_pack(tree, cell_loads, homes))
        is_sent = router.ranges_of_cells(near) >= 0
        carried = np.bincount(near.ravel(), (is_sent * loads[:, None]).ravel(), len(cells.centres))
        cell_loads = np.maximum(cell_loads, carried)
    return replace(router, spread=float(carried.sum() / loads.sum()))


def _cell_graph(near: np.ndarray, count: int) -> Graph:
    """Two cells are linked by each row that is at home in one and near the other."""
    rows, ranks = np.nonzero(near != near[:, :1])
    links = sp.csr_array((np.ones(len(rows)), (near[rows, 0], near[rows, ranks])), shape=(count, count))
    links = links + links.T
    return Graph.from_matrix(links, links.sum(axis=1) + 1)


def _pack(tree: np.ndarray, cell_loads: np.ndarray, homes: np.ndarray) -> np.ndarray:
    """Ranges with loads of at most about 1, each home to some sampled row.

    They hold whole branches of the cells' tree, because in many dimensions most rows of a cut cluster visit both sides.
    """
    count, children = len(cell_loads), tree[:, :2].astype(int).tolist()
    loads, branch = cell_loads.tolist(), np.arange(2 * count - 1)
    for first, second in children:
        loads.append(loads[first] + loads[second])
    for node in range(2 * count - 2, count - 1, -1):
        if loads[node] <= 1:
            branch[children[node - count]] = branch[node]
    room, range_of = np.ones(count), np.zeros(len(branch), np.int32)
    for node in sorted(np.unique(branch[homes]).tolist(), key=lambda node: -loads[node]):
        range_of[node] = np.argmax(room >= min(loads[node], 1))
        room[range_of[node]] -= loads[node]
    return range_of[branch[:count]]


def _near_cells(cells: Cells, codes: np.ndarray, visits: int) -> np.ndarray:
    """Each code's nearest cells. The nearest of all takes the place of those that are much farther."""
    probes, alone = cells.nearest_cells(codes, _PROBES_PER_VISIT * visits), np.arange(len(cells.centres) + 1)
    lists = new_lists(len(codes), probes.shape[1])
    scan(codes, None, probes, cells.centres, alone[:-1].astype(np.int32), alone, lists)
    near, squares = unpack(lists)
    return np.where((near >= 0) & (squares <= _NEARLY_AS_NEAR * squares[:, :1]), near, near[:, :1])


def send_rows(chunks: Chunks, router: Router, weights: Parts | None, copies: int) -> tuple[Parts, Parts]:
    """Shuffle the rows. Returns each range's parcels, and for each chunk the row that stands in for each of its rows.

    A chunk sends only the first `copies` of equal rows, so no range is swamped by one row. Weightless rows stay.
    """
    # A task holds a copy of each row for each range that it goes to, so a chunk may be sent in shares.
    shares = max(1, round(router.spread * np.diff(chunks.bounds).max() / range_rows(chunks.width)))
    arguments = chunks.matrices(), chunks.starts(), weights, router, copies
    sent = [each(_dispatch_share, share, shares, *arguments).split(2) for share in range(shares)]
    outboxes, stand_ins = zip(*sent, strict=True)
    return exchange(interleave(outboxes), router.count), each(_end_to_end, *stand_ins)


def _end_to_end(*shares: np.ndarray) -> np.ndarray:
    return np.concatenate(shares)


def _dispatch_share(
    share: int, shares: int, X: np.ndarray, start: int, weights: np.ndarray | None, router: Router, copies: int
) -> tuple[pd.DataFrame, np.ndarray]:
    rows = slice(len(X) * share // shares, len(X) * (share + 1) // shares)
    if rows.start == rows.stop:
        return outbox([]), np.empty(0, np.int32)
    parcels, stand_ins = _dispatch(
        X[rows], start + rows.start, None if weights is None else weights[rows], router, copies
    )
    return parcels, rows.start + stand_ins


def _dispatch(
    X: np.ndarray, start: int, weights: np.ndarray | None, router: Router, copies: int
) -> tuple[pd.DataFrame, np.ndarray]:
    rows = distinct_rows(X, row_hashes(as_numbers(X), router.low, router.high))
    order = np.argsort(rows.inverse, kind="stable")
    last_sent = (np.cumsum(rows.counts) - rows.counts + copies - 1)[rows.inverse[order]]
    stand_ins = np.empty(len(X), np.int32)
    stand_ins[order] = order[np.minimum(np.arange(len(X)), last_sent)]
    masses = np.bincount(stand_ins, weights, len(X)).astype(float)

    ranges = router.ranges(X)
    senders, ranks = np.nonzero((ranges >= 0) & (masses > 0)[:, None])
    batches = ((receiver, senders[places]) for receiver, places in by_receiver(ranges[senders, ranks]))
    return outbox((to, Parcel(X[sent], start + sent, ranges[sent, 0], masses[sent])) for to, sent in batches), stand_ins
