"""What a fitted model keeps of dense rows, to find the neighbours of new ones and to take more in."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slashclust.core.errors import InputError
from slashclust.core.rows import RowHasher, distinct_rows, row_hashes
from slashclust.core.stored import FINITE, SCALES, Expect, indices, stored
from slashclust.core.threads import map_chunks
from slashclust.core.topk import unpack
from slashclust.core.validate import Matrix, as_numbers, read_only, rows_per_chunk
from slashclust.distances import METRICS
from slashclust.neighbors.dense.cells import Cells, group_into_cells, probes_for
from slashclust.neighbors.dense.codes import CodeFrame, code_lengths, coordinates, encode, reframe
from slashclust.neighbors.dense.points import LONGEST, Points, rescore, scaled_points, unit_points
from slashclust.neighbors.dense.scan import queries_per_search, scan_all
from slashclust.neighbors.dense.survey import BLURRED_SHARE, JUDGED, QUERY, Survey, blur
from slashclust.neighbors.space import Extension, Neighbors, no_neighbors


def _are_slight(misses: np.ndarray, frame: CodeFrame, old: np.ndarray, new: np.ndarray) -> bool:
    """Whether each new code misses its point by no more than rounding, or by little beside its gap to the old ones."""
    wide = np.flatnonzero(misses > 6 * frame.noise)
    if not (frame.as_bytes and 0 < len(wide) <= 64):
        return not len(wide)
    gaps = unpack(scan_all(new[wide], None, old, np.arange(len(old), dtype=np.int32), 1))[1][:, 0]
    return bool((misses[wide] <= gaps / 50).all())


@stored("row finder")
@dataclass(frozen=True)
class RowFinder:
    """Recognises fitted rows by their 64-bit hashes."""

    low: np.ndarray  # the column ranges that the hashes were taken with
    high: np.ndarray
    hashes: np.ndarray  # ascending
    rows: np.ndarray

    def check(self) -> None:
        expect = Expect(self)
        expect.array("high", "float64", expect.array("low", "float64", (None,), FINITE).shape, FINITE)
        expect.permutation("rows", "int32", len(expect.ascending("hashes", "uint64", None, None, strictly=False)))

    @cached_property
    def _hashing(self) -> tuple[RowHasher, np.ndarray, np.ndarray]:
        constant = np.flatnonzero(self.low == self.high)
        return RowHasher(self.low, self.high), constant, self.low[constant]

    def hash(self, X: np.ndarray) -> np.ndarray:
        hasher, constant, values = self._hashing
        hashes = hasher(X)
        # The hasher skips the constant columns, but a new row may differ there.
        if len(constant) and np.count_nonzero(gaps := X.take(constant, axis=1) - values):
            odd = np.flatnonzero(gaps.any(axis=1))
            hashes[odd] += row_hashes(gaps[odd], np.zeros(len(constant)), np.ones(len(constant)))
        return hashes

    def find(self, hashes: np.ndarray) -> np.ndarray:
        """The row with each hash, or -1."""
        if not len(self.rows):
            return np.full(len(hashes), -1, np.int32)
        places = self.hashes[:-1].searchsorted(hashes)
        rows = self.rows[places]
        rows[self.hashes[places] != hashes] = -1
        return rows

    def adding(self, hashes: np.ndarray, rows: np.ndarray) -> RowFinder:
        """The finder with more rows, whose hashes ascend."""
        places = np.searchsorted(self.hashes, hashes)
        return replace(self, hashes=np.insert(self.hashes, places, hashes), rows=np.insert(self.rows, places, rows))


@stored("dense index")
@dataclass(frozen=True)
class DenseIndex:
    """An `Index` of code rows in cells. Its lengths are those of a rough search."""

    metric: str
    scale: float  # of the points, under the Euclidean metric
    seed: int
    frame: CodeFrame
    codes: np.ndarray
    cells: Cells
    probe_count: int
    finder: RowFinder

    @property
    def n_rows(self) -> int:
        return len(self.codes)

    def check(self) -> None:
        expect, rows = Expect(self), len(self.finder.rows)
        expect.one_of("metric", [name for name, metric in METRICS.items() if metric.is_euclidean or metric.is_angular])
        expect.number("scale", SCALES)
        expect.number("seed", indices(2**32))
        expect.number("probe_count", (1, 2**31))
        expect.that(len(self.finder.low) == len(self.frame.origin), "finder", "has another width than the codes")
        expect.that(len(self.cells.members) == rows, "cells", "hold other rows than the index")
        self.frame.check_codes(expect, "codes", rows)
        cells: Cells | None = self.cells
        while cells is not None:
            self.frame.check_codes(Expect(cells), "centres", None)
            cells = cells.coarser

    def check_input(self, metric: str, width: int) -> None:
        suits = metric == self.metric and METRICS[metric].prepared_width(width) == len(self.frame.origin)
        Expect(self).that(suits, "frame", "does not suit the input")

    def query(self, X: Matrix, k: int) -> Neighbors:
        count, known = X.shape[0], min(k, len(self.codes))
        chunk = queries_per_search(count, self.codes.shape[1], k)
        if 0 < known == k and 0 < count <= chunk:
            return self._query(self.prepare(X), k)
        found = no_neighbors(count, k)

        def query_chunk(start: int, stop: int) -> None:
            part = self._query(self.prepare(X[start:stop]), known)
            found.indices[start:stop, :known], found.distances[start:stop, :known] = part

        map_chunks(query_chunk, count if known else 0, chunk)
        return found

    def lengths(self, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        values, dims = coordinates(self.codes)

        def measure(start: int, stop: int) -> np.ndarray:
            gaps = np.subtract(values[firsts[start:stop], :dims], values[seconds[start:stop], :dims], dtype=np.float32)
            return np.einsum("ij,ij->i", gaps, gaps)

        parts = map_chunks(measure, len(firsts), rows_per_chunk(values) // 16 + 1)
        return code_lengths(np.concatenate([np.empty(0, np.float32), *parts]), self.frame)

    def vectors(self, rows: np.ndarray) -> Matrix:
        frame, values = self.frame, np.tile(self.frame.origin, (len(rows), 1))
        values[:, frame.columns] += coordinates(self.codes)[0][rows, : len(frame.columns)] * np.float64(frame.step)
        return read_only(METRICS[self.metric].restore(values / self.scale))

    def lists(self, k: int) -> Neighbors:
        indices, squares = self._lists(self.codes, np.arange(len(self.codes), dtype=np.int32), k)
        return Neighbors(indices, code_lengths(squares, self.frame))

    def extended(self, X: Matrix, k: int) -> Extension:
        X = self.prepare(X)
        points, hashes = self.points(X), self.finder.hash(X)
        inverse = self.finder.find(hashes)
        fresh = distinct_rows(X, hashes, (inverse < 0) & (points.affine[:, 1] > 0))
        if not len(fresh):
            return Extension(self, inverse, no_neighbors(0, k))
        numbers = np.arange(len(self.codes), len(self.codes) + len(fresh), dtype=np.int32)
        points = points.subset(fresh.source)
        for as_bytes in (self.frame.as_bytes, False):
            index, errors, order = self._with_points(points, as_bytes)
            indices, squares = index._lists(index.codes[numbers], numbers, k)
            if not (index.frame.as_bytes and k):
                break
            reach = squares[:, min(k, JUDGED) - 1]
            if (reach < blur(errors, len(index.frame.columns), rough=True)).mean() <= BLURRED_SHARE:
                break
        fresh_numbers = np.empty_like(numbers)
        fresh_numbers[order] = numbers
        index = replace(index, finder=self.finder.adding(hashes[fresh.source], fresh_numbers))
        inverse = np.where(fresh.inverse < 0, inverse, fresh_numbers[fresh.inverse])
        return Extension(index, inverse, Neighbors(indices, code_lengths(squares, index.frame)))

    def prepare(self, X: Matrix) -> np.ndarray:
        """Input rows as `points` takes them."""
        X = METRICS[self.metric].prepare(X)
        if X.shape[1] != len(self.frame.origin):
            raise InputError(f"the rows have {X.shape[1]} columns, but the fitted ones had {len(self.frame.origin)}")
        return as_numbers(X if isinstance(X, np.ndarray) else X.toarray().astype(float))

    def points(self, X: np.ndarray) -> Points:
        """New rows, placed as the fitted ones were."""
        metric = METRICS[self.metric]
        return unit_points(X, metric.is_centred)[0] if metric.is_angular else scaled_points(X, self.scale)

    def _lists(self, queries: np.ndarray, selves: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows near some code rows, and the squared distances to them."""
        indices, squares = np.empty((len(queries), k), np.int32), np.empty((len(queries), k), np.float32)

        def search(start: int, stop: int) -> None:
            indices[start:stop], squares[start:stop] = self._search(queries[start:stop], selves[start:stop], k)

        map_chunks(search, len(queries), queries_per_search(len(queries), queries.shape[1], k))
        return indices, squares

    def _search(self, queries: np.ndarray, selves: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        probes = self.cells.nearest_cells(queries, probes_for(k, self.probe_count))
        return unpack(self.cells.search(queries, selves, probes, self.codes, max(k, 1))[:, :k])

    def _query(self, X: np.ndarray, k: int) -> Neighbors:
        """Each rare case is tested for before it is handled, as a single row would feel the cost."""
        frame, points = self.frame, self.points(X)
        selves = self.finder.find(self.finder.hash(X))
        queries, errors = encode(points, frame)
        indices, squares = self._search(queries, selves, k)
        lengths = code_lengths(squares, frame)
        # A code that was clipped, or fell between the lines of an exact grid, would give false lengths.
        is_off, is_fitted = errors > (3 * frame.noise if frame.as_bytes else 1), selves >= 0
        if np.count_nonzero(is_off) and len(off := np.flatnonzero(is_off & ~is_fitted)):
            fitted = scaled_points(coordinates(self.codes)[0], frame.step)
            offsets = (points.subset(off).values() - frame.origin).take(frame.columns, axis=1)
            indices[off], lengths[off] = rescore(offsets, fitted, indices[off], k)
        if len(frame.left_out):
            outside = frame.distances_outside(points)[:, None]
            lengths[:] = np.minimum(np.hypot(lengths, outside), LONGEST)
        if np.count_nonzero(is_fitted):
            own = is_fitted.nonzero()[0]
            indices[own, 1:], lengths[own, 1:] = indices[own, :-1], lengths[own, :-1]
            indices[own, 0], lengths[own, 0] = selves[own], 0
        if np.count_nonzero(scales := points.affine[:, 1]) < len(scales):
            indices[scales == 0], lengths[scales == 0] = -1, np.inf
        return Neighbors(indices, np.minimum(lengths, np.float32(LONGEST), out=lengths, where=indices >= 0))

    def _with_points(self, points: Points, as_bytes: bool) -> tuple[DenseIndex, np.ndarray, np.ndarray]:
        """The index with these points appended in curve order; their codes' errors; and that order."""
        frame, old, new, errors = self._encode_all(points, as_bytes)
        cells, cell_of = self.cells, self.cells.cell_of_rows()
        if frame is not self.frame:
            cells = group_into_cells(old, np.arange(len(old)), cell_of, self.seed) if len(old) else cells
            cell_of = cells.cell_of_rows()
        homes = cells.assign(new, np.arange(len(new))) if len(old) else np.zeros(len(new), np.int32)
        order = np.argsort(homes, kind="stable")
        codes = np.concatenate([old, new[order]])
        cells = group_into_cells(codes, np.arange(len(codes)), np.append(cell_of, homes[order]), self.seed)
        probe_count = self.probe_count
        if len(codes).bit_length() > len(old).bit_length():  # measured afresh at each doubling
            survey = Survey.of(codes, np.random.default_rng(self.seed).permutation(len(codes)))
            probe_count = survey.probes_needed(codes, cells, QUERY)[0]
        return replace(self, frame=frame, codes=codes, cells=cells, probe_count=probe_count), errors[order], order

    def _encode_all(self, points: Points, as_bytes: bool) -> tuple[CodeFrame, np.ndarray, np.ndarray, np.ndarray]:
        """A frame that holds the fitted rows and these points, the codes of both, and the new codes' errors."""
        frame, old = self.frame, self.codes
        if as_bytes == frame.as_bytes:
            new, errors = encode(points, frame)
            if _are_slight(errors * as_bytes + (frame.distances_outside(points) / frame.step) ** 2, frame, old, new):
                return frame, old, new, errors

        def ranges(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
            values = points.subset(slice(start, stop)).values()
            return values.min(axis=0), values.max(axis=0)

        extremes = np.concatenate(map_chunks(ranges, len(points.source), rows_per_chunk(points.X) // 8 + 1))
        frame, old = reframe(frame, old, extremes.min(axis=0), extremes.max(axis=0), as_bytes)
        new, errors = encode(points, frame)
        if frame.as_bytes and not _are_slight(errors, frame, old, new):
            return self._encode_all(points, False)
        return frame, old, new, errors
