"""Dense rows under the Euclidean, cosine or correlation metric."""

from dataclasses import replace

import numpy as np

from slashclust.core.rows import column_ranges, distinct_rows, row_hashes
from slashclust.core.threads import map_chunks
from slashclust.core.topk import unpack
from slashclust.neighbors.approximate import search_cells
from slashclust.neighbors.cells import CELL_SIZE, Cells, fit_cells
from slashclust.neighbors.codes import MOST_BYTES, Frame, byte_frame, code_lengths, encode, float_frame, take_rows
from slashclust.neighbors.exact import exhaustive_search, tree_search
from slashclust.neighbors.index import DenseIndex, RowFinder
from slashclust.neighbors.points import as_numbers, natural_scale, rescore_rows, scaled_points, unit_points
from slashclust.neighbors.scan import scan_all
from slashclust.neighbors.space import Neighbors, no_neighbors
from slashclust.neighbors.survey import BLURRED_SHARE, FULL, JUDGED, QUERY, ROUGH, Survey, is_blurred

_SMALL = 1024  # rows, up to which the search is always exact
_TREE_DIMS = 3  # up to here a tree is the quickest search,
_EXACT_TREE_DIMS = 8  # and up to here the quickest exact one
_FLOAT_DIMS = 16  # up to here floats cost little more than bytes


class DenseSpace:
    """A `Space` whose rows are numbered along a curve fitted to them, so that neighbours lie close in memory."""

    _frame: Frame
    _codes: np.ndarray
    _errors: np.ndarray
    _survey: Survey
    _cells: Cells

    def __init__(self, X: np.ndarray, metric: str, seed: int) -> None:
        X = as_numbers(X)
        self._metric, self._seed, self._is_double = metric, seed, X.dtype == np.float64
        low, high = column_ranges(X)
        hashes = row_hashes(X, low, high)
        if metric == "euclidean":
            rows = distinct_rows(X, hashes)
            sizes = np.maximum(-low, high)
            self._scale = natural_scale(X[rows.source[:64]], sizes[high > low].max(initial=0) or sizes.max())
            points, ranges = scaled_points(X, self._scale), (low * self._scale, high * self._scale)
        else:
            points, least, greatest = unit_points(X, metric)
            rows = distinct_rows(X, hashes, points.affine[:, 1] > 0)
            self._scale, ranges = 1.0, (least, greatest)
        self._points = points.subset(rows.source)
        self._arrange(*ranges)
        order = self._cells.members
        self.rows, self._points, self._errors = rows.reordered(order), self._points.subset(order), self._errors[order]
        self._finder = RowFinder(low, high, hashes[rows.source], self.rows.inverse[rows.source])
        self._survey = self._survey.renumbered(self._finder.rows)
        self._cells = replace(self._cells, members=np.arange(len(order), dtype=np.int32))
        if self._frame.as_bytes:
            self._codes = take_rows(self._codes, order)
        else:  # float codes are as large as the input, so they are never held twice
            del self._codes
            self._codes = encode(self._points, self._frame)[0]

    def _arrange(self, low: np.ndarray, high: np.ndarray) -> None:
        """Encode the points as bytes if a sample shows that those tell neighbours apart, and put them in cells."""
        columns = np.flatnonzero(high > low)
        if not (0 < len(columns) <= MOST_BYTES and self._try_frame(byte_frame(self._points, low, high))):
            self._try_frame(float_frame(self._points, columns))
        self._cells = fit_cells(self._codes, np.arange(len(self._codes)), self._seed)

    def _try_frame(self, frame: Frame) -> bool:
        self._codes, self._errors = encode(self._points, frame)
        count, dims = len(self._codes), len(frame.columns)
        self._frame = replace(frame, noise=2 * float(self._errors.mean())) if frame.as_bytes else frame
        if self._frame.noise > 0 and (count <= _SMALL or dims <= _FLOAT_DIMS):
            return False
        # Rows are still numbered by hash, which is as good as shuffled.
        self._survey = Survey.of(self._codes, np.arange(count if count > _SMALL and dims > _TREE_DIMS else 0))
        return self._survey.blurred_share(self._errors, dims) <= BLURRED_SHARE

    def search(self, k: int, *, exact: bool = False, rough: bool = False) -> Neighbors:
        count, dims = len(self.rows), len(self._frame.columns)
        if not 0 < k < count:
            found = no_neighbors(count, k)
            if k > 0 and count > 1:
                found.indices[:, : count - 1], found.distances[:, : count - 1] = self.search(count - 1, exact=True)
            return found
        is_small = count <= max(_SMALL, 8 * k) or (count <= 5000 and count**2 * dims <= 2**32)
        if 0 < dims <= (_EXACT_TREE_DIMS if exact and not is_small else _TREE_DIMS):
            return tree_search(self._points, self._frame.columns, k)
        if exact or is_small:
            return self._search_exhaustively(k)
        return self._search_cells(k, rough)

    def _search_exhaustively(self, k: int) -> Neighbors:
        everyone = self._cells.members
        if self._frame.as_bytes and self._frame.noise == 0:
            indices, squares = unpack(scan_all(self._codes, everyone, self._codes, everyone, k)[:, :k])
            if squares.max() < 2**24:  # whole numbers that a float32 holds exactly
                return Neighbors(indices, code_lengths(squares, self._frame))
        return exhaustive_search(self._points, self._frame.columns, everyone, k)

    def _search_cells(self, k: int, rough: bool) -> Neighbors:
        count, frame = len(self.rows), self._frame
        rescores = frame.noise > 0 and not rough
        found = Neighbors(np.empty((count, k), np.int32), np.empty((count, k), np.float32))
        blurred = np.empty(count, bool)

        def finish(chunk: slice, lists: np.ndarray) -> None:
            indices, squares = unpack(lists)
            blurred[chunk] = is_blurred(squares, self._errors[chunk], len(frame.columns))
            if rescores:
                best = rescore_rows(self._points, self._cells.members[chunk], indices, k)
            else:
                best = Neighbors(indices[:, :k], code_lengths(squares[:, :k], frame))
            found.indices[chunk], found.distances[chunk] = best

        kept = self._survey.candidates_needed(k) if rescores else max(k, JUDGED)
        search_cells(self._codes, self._cells, self._survey, ROUGH if rough else FULL, kept, finish)
        self._sharpen(found, np.flatnonzero(blurred))
        return found

    def _sharpen(self, found: Neighbors, blurred: np.ndarray) -> None:
        """Search again, exactly, among the few rows whose neighbours are too close for the codes to rank."""
        if len(blurred):
            near = np.union1d(blurred, found.indices[blurred])
            places, k = np.searchsorted(near, blurred), found.indices.shape[1]
            indices, found.distances[blurred] = exhaustive_search(
                self._points.subset(near), self._frame.columns, places, k
            )
            found.indices[blurred] = near[indices]

    def nearest_among(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        codes, members = self._codes, np.asarray(targets, np.int32)
        if not (len(rows) and len(members)):
            return np.full(len(rows), -1, np.int32)
        cells = fit_cells(codes, members, self._seed) if min(len(rows), len(members)) > 32 * CELL_SIZE else None

        def nearest(start: int, stop: int) -> np.ndarray:
            queries = codes[rows[start:stop]]
            if cells is None:
                lists = scan_all(queries, None, codes, members, 8)
            else:
                lists = cells.search(queries, None, cells.nearest_cells(queries, 24), codes, 8)
            return rescore_rows(self._points, rows[start:stop], lists.astype(np.int32), 1).indices[:, 0]

        return np.concatenate(map_chunks(nearest, len(rows), 2048 if cells else 256))

    def lengths(self, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        return rescore_rows(self._points, firsts, seconds[:, None], 1).distances[:, 0]

    def true_distances(self, lengths: np.ndarray) -> np.ndarray:
        if self._metric != "euclidean":
            distances = np.minimum(np.square(lengths) / 2, 2)
            return distances.astype(float) if self._is_double else distances
        if self._is_double or not 2.0**-60 < self._scale < 2.0**60:
            return np.divide(lengths, self._scale, dtype=float)
        return lengths / np.float32(self._scale)

    def index(self) -> DenseIndex:
        probe_count = self._survey.probes_needed(self._codes, self._cells, QUERY)[0]
        return DenseIndex(
            self._metric, self._scale, self._seed, self._frame, self._codes, self._cells, probe_count, self._finder
        )
