"""Dense rows under any metric that is Euclidean or angular."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from slashclust.core.rows import column_ranges, distinct_rows, row_hashes
from slashclust.core.threads import map_chunks
from slashclust.core.topk import unpack
from slashclust.core.validate import as_numbers, as_seed, read_only
from slashclust.distances import METRICS, get_metric
from slashclust.neighbors.copies import input_neighbors
from slashclust.neighbors.dense.approximate import search_cells
from slashclust.neighbors.dense.cells import CELL_SIZE, fit_cells, group_into_cells
from slashclust.neighbors.dense.codes import (
    MOST_BYTES,
    CodeFrame,
    byte_frame,
    code_lengths,
    encode,
    float_frame,
    take_rows,
)
from slashclust.neighbors.dense.exact import exhaustive_search, tree_search
from slashclust.neighbors.dense.index import DenseIndex, RowFinder
from slashclust.neighbors.dense.points import Points, natural_scale, rescore_rows, scaled_points, unit_points
from slashclust.neighbors.dense.scan import scan_all
from slashclust.neighbors.dense.sharpen import sharpen
from slashclust.neighbors.dense.survey import FULL, JUDGED, QUERY, THOROUGH, Survey, blur, rough_effort
from slashclust.neighbors.space import Neighbors, no_neighbors

_SMALL = 1024  # rows, up to which the search is always exact
_TREE_DIMS = 3  # up to here a tree is the quickest search,
_EXACT_TREE_DIMS = 8  # and up to here the quickest exact one
_FLOAT_DIMS = 16  # up to here floats cost little more than bytes


class _Coded(NamedTuple):
    """Points as codes in a frame, with each code's error and a survey of them."""

    frame: CodeFrame
    codes: np.ndarray
    errors: np.ndarray
    survey: Survey

    @classmethod
    def of(cls, points: Points, frame: CodeFrame, shuffled: np.ndarray) -> _Coded:
        codes, errors = encode(points, frame)
        if frame.as_bytes:
            frame = replace(frame, noise=2 * float(errors.mean()))
        is_searched_by_cells = len(codes) > _SMALL and len(frame.columns) > _TREE_DIMS
        return cls(frame, codes, errors, Survey.of(codes, shuffled if is_searched_by_cells else shuffled[:0]))

    @classmethod
    def compactly(cls, points: Points, low: np.ndarray, high: np.ndarray) -> _Coded:
        """Bytes if they are exact, or save time and are sharp enough for a rough search. Otherwise floats."""
        columns, shuffled = np.flatnonzero(high > low), np.arange(len(points.source))  # rows come in hash order
        saves_time = len(shuffled) > _SMALL and len(columns) > _FLOAT_DIMS
        if _TREE_DIMS < len(columns) <= MOST_BYTES:
            frame = byte_frame(points, low, high)
            if saves_time or frame.passes_through(points.subset(slice(64)).values()):
                coded = cls.of(points, frame, shuffled)
                if coded.frame.noise == 0 or (saves_time and coded.is_sharp(rough=True)):
                    return coded
                del coded
        return cls.of(points, float_frame(points, columns), shuffled)

    def is_sharp(self, *, rough: bool) -> bool:
        return self.survey.is_sharp(self.errors, len(self.frame.columns), rough=rough)


class DenseSpace:
    """A `Space` whose rows are numbered along a curve fitted to them, so that neighbours lie close in memory."""

    def __init__(self, X: np.ndarray, metric: str, seed: int) -> None:
        """`X` has been through the metric's `prepare`."""
        X = as_numbers(X)
        self._metric, self._seed, self._is_double = METRICS[metric], seed, X.dtype == np.float64
        low, high = column_ranges(X)
        hashes = row_hashes(X, low, high)
        if self._metric.is_euclidean:
            rows = distinct_rows(X, hashes)
            sizes = np.maximum(-low, high)
            self._scale = natural_scale(X[rows.source[:64]], sizes[high > low].max(initial=0) or sizes.max())
            points, ranges = scaled_points(X, self._scale), (low * self._scale, high * self._scale)
        else:
            points, parts = unit_points(X, self._metric.is_centred)
            rows = distinct_rows(X, hashes, points.affine[:, 1] > 0)
            self._scale, ranges = 1.0, (np.min(parts, axis=0)[0], np.max(parts, axis=0)[1])
        frame, codes, errors, survey = _Coded.compactly(points.subset(rows.source), *ranges)
        cells = fit_cells(codes, np.arange(len(rows)), seed)
        order = cells.members
        self.rows = rows.reordered(order)
        self._points, self._columns = points.subset(self.rows.source), frame.columns
        self._finder = RowFinder(low, high, hashes[rows.source], self.rows.inverse[rows.source])
        self._cells = replace(cells, members=np.arange(len(rows), dtype=np.int32))
        if frame.as_bytes:
            codes = take_rows(codes, order)
        else:  # float codes are as large as the input, so they are never held twice
            del codes
            codes = encode(self._points, frame)[0]
        self._coded = _Coded(frame, codes, errors[order], survey.renumbered(self._finder.rows))

    def search(self, k: int, *, exact: bool = False, rough: bool = False) -> Neighbors:
        count, dims = len(self.rows), len(self._columns)
        if not 0 < k < count:
            found = no_neighbors(count, k)
            if k > 0 and count > 1:
                found.indices[:, : count - 1], found.distances[:, : count - 1] = self.search(count - 1, exact=True)
            return found
        is_small = count <= max(_SMALL, 8 * k) or (count <= 5000 and count**2 * dims <= 2**32)
        if 0 < dims <= (_EXACT_TREE_DIMS if exact and not is_small else _TREE_DIMS):
            return tree_search(self._points, self._columns, k)
        if exact or is_small:
            return self._search_exhaustively(k)
        return self._search_cells(k, rough)

    def _search_exhaustively(self, k: int) -> Neighbors:
        frame, codes, everyone = self._coded.frame, self._coded.codes, self._cells.members
        if frame.as_bytes and frame.noise == 0:
            indices, squares = unpack(scan_all(codes, everyone, codes, everyone, k)[:, :k])
            if squares.max() < 2**24:  # whole numbers that a float32 holds exactly
                return Neighbors(indices, code_lengths(squares, frame))
        return exhaustive_search(self._points, self._columns, k)

    def _search_cells(self, k: int, rough: bool) -> Neighbors:
        coded, cells, everyone = self._coded, self._cells, self._cells.members
        if coded.frame.as_bytes and not coded.is_sharp(rough=rough):
            coded = _Coded.of(self._points, float_frame(self._points, self._columns), coded.survey.rows)
            cells = group_into_cells(coded.codes, everyone, cells.cell_of_rows(), self._seed)
        frame, codes, errors, survey = coded
        rescores = not rough and bool(errors.any())
        found = Neighbors(np.empty((len(codes), k), np.int32), np.empty((len(codes), k), np.float32))
        blurred, limits = np.empty(len(codes), bool), blur(errors, len(frame.columns), rough=rough)

        def finish(chunk: slice, lists: np.ndarray) -> None:
            indices, squares = unpack(lists)
            blurred[chunk] = squares[:, -1] < limits[chunk]
            if rescores:
                best = rescore_rows(self._points, everyone[chunk], indices, k)
            else:
                best = Neighbors(indices[:, :k], code_lengths(squares[:, :k], frame))
            found.indices[chunk], found.distances[chunk] = best

        kept = survey.candidates_needed(k) if rescores and frame.as_bytes else max(k, JUDGED)
        effort = rough_effort(len(codes)) if rough else FULL
        if rough and survey.parts_close_rows(codes, cells, effort):
            effort = THOROUGH
        search_cells(codes, cells, survey, effort, kept, finish)
        if blurred.any():
            sharpen(found, blurred, self._points, codes, limits, self._search_patch)
        return found

    def _search_patch(self, values: np.ndarray, k: int, exact: bool) -> Neighbors:
        patch = DenseSpace(read_only(values), "euclidean", as_seed(self._seed))
        return input_neighbors(patch, get_metric("euclidean"), k, exact)

    def nearest_among(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        codes, members = self._coded.codes, np.asarray(targets, np.int32)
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
        if self._is_double or not 2.0**-60 < self._scale < 2.0**60:
            return self._metric.distances(np.divide(lengths, self._scale, dtype=float))
        return self._metric.distances(lengths / np.float32(self._scale))

    def index(self) -> DenseIndex:
        frame, codes, _, survey = self._coded
        probe_count = survey.probes_needed(codes, self._cells, QUERY)[0]
        return DenseIndex(
            self._metric.name, self._scale, self._seed, frame, codes, self._cells, probe_count, self._finder
        )
