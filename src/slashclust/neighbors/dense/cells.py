"""The cells of the fitted curve, and the search that probes the few nearest to each query."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from slashclust.core.stored import Expect, stored
from slashclust.core.threads import map_chunks, parallel_map
from slashclust.core.topk import EMPTY
from slashclust.neighbors.dense.codes import from_coordinates
from slashclust.neighbors.dense.curve import cell_means, fit_curve
from slashclust.neighbors.dense.scan import new_lists, scan, scan_all

CELL_SIZE = 128  # about the mean
_LEAF_SIZE = 208  # the most that the curve leaves in a cell
_LARGEST_CELL = 3 * CELL_SIZE
_THINNING = 8  # the curve is fitted to one row in this many
_AROUND = 12  # times as many cells as a row probes lie around its own, and hold nearly all of those
_FEW = 1024  # up to this many rows, or cells, are all measured


@stored("cells")
@dataclass(frozen=True)
class Cells:
    """Rows in cells, in curve order: cell c holds `members[starts[c]:starts[c + 1]]`, and is never empty."""

    members: np.ndarray
    starts: np.ndarray
    centres: np.ndarray  # code rows
    coarser: Cells | None  # the centres' own cells, if they are many

    def check(self) -> None:
        expect, rows = Expect(self), len(self.members)
        expect.permutation("members", "int32", rows)
        count = expect.starts("starts", rows, None if rows else 1, empty_parts=not rows)
        expect.array("centres", "int32 float32", (count, None))
        is_coarser = self.coarser is None or 1 < len(self.coarser.members) == count < rows
        expect.that(is_coarser, "coarser", "cannot be coarser")

    def cell_of_rows(self) -> np.ndarray:
        """Each row's cell, given that every row is a member."""
        cells = np.empty(len(self.members), np.int32)
        cells[self.members] = np.repeat(np.arange(len(self.centres), dtype=np.int32), np.diff(self.starts))
        return cells

    def nearest_cells(self, queries: np.ndarray, count: int) -> np.ndarray:
        """For each query, up to `count` cells in order of distance."""
        count = min(count, len(self.centres))
        if self.coarser is None:
            lists = scan_all(queries, None, self.centres, np.arange(len(self.centres), dtype=np.int32), count)
        else:
            probes = self.coarser.nearest_cells(queries, 3 + count // 4)
            lists = self.coarser.search(queries, None, probes, self.centres, count)
        return lists[:, :count].astype(np.int32)

    def prober(self, codes: np.ndarray, count: int) -> Callable[[slice], np.ndarray]:
        """`nearest_cells` for runs of the members' own `codes`, sought only among the cells around each one's own."""
        width, cell_of = _AROUND * max(count, 8), self.cell_of_rows()
        if len(self.centres) < 2 * width:
            return lambda rows: self.nearest_cells(codes[rows], count)
        parts = map_chunks(
            lambda start, stop: self.nearest_cells(self.centres[start:stop], width), len(self.centres), 256
        )
        around, starts = np.concatenate(parts).ravel(), np.arange(len(self.centres) + 1) * width

        def probes(rows: slice) -> np.ndarray:
            lists = new_lists(len(cell_of[rows]), count)
            scan(codes[rows], None, cell_of[rows, None], self.centres, around, starts, lists)
            return lists[:, :count].astype(np.int32)

        return probes

    def search(
        self, queries: np.ndarray, selves: np.ndarray | None, probes: np.ndarray, codes: np.ndarray, k: int
    ) -> np.ndarray:
        """Packed lists of at least `k` rows near each query, from the cells that it probes."""
        lists = new_lists(len(queries), k)
        # The nearest cell sets a bar that few of the rest will pass.
        for ranks in (probes[:, :1], probes[:, 1:]) if len(queries) > 1 else (probes,):
            scan(queries, selves, ranks, codes, self.members, self.starts, lists)
        if probes.shape[1] < len(self.centres) and len(short := (lists[:, k - 1] == EMPTY).nonzero()[0]):
            lists[short] = scan_all(queries[short], None if selves is None else selves[short], codes, self.members, k)
        return lists

    def assign(self, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The nearest cell to each of `codes[rows]`."""
        parts = map_chunks(lambda start, stop: self.nearest_cells(codes[rows[start:stop]], 1), len(rows), 2048)
        return np.concatenate([np.empty((0, 1), np.int32), *parts]).ravel()


def probes_for(k: int, probe_count: int) -> int:
    """How many cells to probe for `k` neighbours, given how many serve a short list."""
    return max(round(probe_count * max(1, k / 32) ** 0.5), 8 * k // CELL_SIZE)


def fit_cells(codes: np.ndarray, rows: np.ndarray, seed: int) -> Cells:
    """Fit the curve to a sample of `codes[rows]`, and put each of those rows in the nearest of its cells."""
    if 0 < len(rows) <= _FEW:  # a lone cell is always probed, so any row will do for its centre
        return Cells(rows.astype(np.int32), np.array([0, len(rows)]), codes[rows[:1]], None)
    if not len(rows):
        return Cells(rows.astype(np.int32), np.zeros(2, int), np.zeros((1, codes.shape[1]), codes.dtype), None)
    sample = rows[np.random.default_rng(seed).choice(len(rows), 2 * len(rows) // _THINNING, replace=False)]
    cells = _with_centres(codes, *fit_curve(codes, sample[: len(sample) // 2], _LEAF_SIZE // _THINNING), seed)
    for members in np.sort(sample), rows:  # a round of k-means on the sample moves the centres as well as one on all
        cells = group_into_cells(codes, members, cells.assign(codes, members), seed)
    return cells


def group_into_cells(codes: np.ndarray, rows: np.ndarray, cell_of: np.ndarray, seed: int) -> Cells:
    """Cells from each row's cell number. Empty ones are dropped, and the curve carries on inside overgrown ones."""
    sizes = np.bincount(cell_of)
    members = rows[np.argsort(cell_of.astype(np.min_scalar_type(len(sizes))), kind="stable")].astype(np.int32)
    starts = np.append(0, np.cumsum(sizes))

    def split(cell: int) -> np.ndarray:
        inside = members[starts[cell] : starts[cell + 1]]
        inside[:], bounds = fit_curve(codes, inside, _LEAF_SIZE)
        return starts[cell] + bounds

    bounds = parallel_map(split, np.flatnonzero(sizes > _LARGEST_CELL).tolist())
    return _with_centres(codes, members, np.unique(np.concatenate([starts, *bounds])), seed)


def _with_centres(codes: np.ndarray, members: np.ndarray, starts: np.ndarray, seed: int) -> Cells:
    def average(start: int, stop: int) -> np.ndarray:
        return from_coordinates(cell_means(codes, members, starts[start : stop + 1]), codes.dtype == np.int32)

    centres = np.concatenate(map_chunks(average, len(starts) - 1, 128))
    coarser = fit_cells(centres, np.arange(len(centres)), seed) if len(centres) > _FEW else None
    return Cells(members, starts, centres, coarser)
