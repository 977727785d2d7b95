"""Sparse rows under any metric, and dense ones under Jaccard."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from slashclust.core.errors import InputError
from slashclust.core.labels import relabel
from slashclust.core.rows import DistinctRows, group_by_hash, scrambled
from slashclust.core.stored import Expect, indices, stored
from slashclust.core.threads import map_chunks
from slashclust.core.topk import empty_lists, unpack
from slashclust.core.validate import Matrix, rows_per_chunk
from slashclust.distances import METRICS, Metric
from slashclust.neighbors.space import Extension, Neighbors
from slashclust.neighbors.sparse.approximate import search_all
from slashclust.neighbors.sparse.bits import Bitmaps, BitRows, word_count
from slashclust.neighbors.sparse.postings import Postings, TermRows, csr_parts
from slashclust.neighbors.sparse.scaling import SparseFrame, by_row, entry_hashes, in_chunks


@stored("sparse index")
@dataclass(frozen=True)
class SparseIndex:
    """The fitted rows, for exact queries."""

    frame: SparseFrame
    vocabulary: np.ndarray  # the columns that some fitted row uses, ascending
    table: Postings | Bitmaps

    @property
    def n_rows(self) -> int:
        return len(self.table)

    def check(self) -> None:
        expect = Expect(self)
        terms = len(expect.ascending("vocabulary", "int64", None, indices(self.frame.width), strictly=True))
        expect.that(self.frame.measure.on_sets or isinstance(self.table, Postings), "table", "does not suit the metric")
        self.table.check_terms(terms)

    def check_input(self, metric: str, width: int) -> None:
        suits = metric == self.frame.metric and METRICS[metric].prepared_width(width) == self.frame.width
        Expect(self).that(suits, "frame", "does not suit the input")

    def query(self, X: Matrix, k: int) -> Neighbors:
        X, own = self.frame.measure.prepare(X), np.full(X.shape[0], -1)
        if isinstance(self.table, Bitmaps):
            X = X if isinstance(X, np.ndarray) else self.frame.place(X)
            return Neighbors(*unpack(self.table.nearest(_bit_rows(X, self.vocabulary), own, k)))
        X = self.frame.place(X)
        lists = self.table.nearest(_term_rows(X, self.vocabulary, self.frame.measure), own, k)
        if not self.frame.measure.is_euclidean:
            lists[np.diff(X.indptr) == 0] = empty_lists(1, k)
        return Neighbors(*unpack(lists))

    def lengths(self, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        return self._points.lengths(firsts, seconds)

    def vectors(self, rows: np.ndarray) -> Matrix:
        return self.frame.restore(self._held()[rows])

    @cached_property
    def _points(self) -> Any:
        return _read(self._held(), self.frame)[1]

    def lists(self, k: int) -> Neighbors:
        _, points, _ = _read(self._held(), self.frame)
        return Neighbors(*unpack(search_all(points, k, exact=False, rough=True, seed=0)))

    def extended(self, X: Matrix, k: int) -> Extension:
        old = self._held()
        count = old.shape[0]
        vocabulary, points, rows = _read(
            sp.vstack([old, self.frame.place(self.frame.measure.prepare(X))], "csr"), self.frame
        )
        kept = rows.inverse[:count]
        if len(np.unique(kept[kept >= 0])) < count:  # too slow to check when a file is loaded
            raise InputError("the model is damaged: its index holds equal or empty rows")
        rows = rows.reordered(np.append(kept, np.setdiff1d(np.arange(len(rows)), kept)))
        points, added = points.take(rows.source), np.arange(count, len(rows))
        table = points.table()
        if 8 * len(added) > len(rows):  # so many that searching for all rows is the cheaper way
            lists = search_all(points, k, exact=False, rough=True, seed=0)[count:]
        else:
            lists = table.nearest(points.take(added), added, k)
        return Extension(SparseIndex(self.frame, vocabulary, table), rows.inverse[count:], Neighbors(*unpack(lists)))

    def _held(self) -> sp.csr_array:
        """The placed rows, in the input's columns."""
        held = self.table.matrix(len(self.vocabulary))
        return sp.csr_array((held.data, self.vocabulary[held.indices], held.indptr), (held.shape[0], self.frame.width))


class SparseSpace:
    """A `Space` that keeps its data sparse. Under cosine and Jaccard, rows that share no term are not neighbours."""

    def __init__(self, X: Matrix, metric: str, seed: int) -> None:
        self._seed, self._frame = seed, SparseFrame.fit(X, metric)
        X = X if isinstance(X, np.ndarray) else self._frame.place(X)
        self._vocabulary, points, self.rows = _read(X, self._frame)
        self._points: Any = points.take(self.rows.source)

    def search(self, k: int, *, exact: bool = False, rough: bool = False) -> Neighbors:
        return Neighbors(*unpack(search_all(self._points, k, exact, rough, self._seed)))

    def lengths(self, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        return self._points.lengths(firsts, seconds)

    def nearest_among(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        lists = self._points.take(targets).table().nearest(self._points.take(rows), np.full(len(rows), -1), 1)
        return relabel(unpack(lists)[0][:, 0], targets)

    def true_distances(self, lengths: np.ndarray) -> np.ndarray:
        return self._frame.measure.distances(np.asarray(lengths, float) * self._frame.unit)

    def index(self) -> SparseIndex:
        return SparseIndex(self._frame, self._vocabulary, self._points.table())


def _read(X: Matrix, frame: SparseFrame) -> tuple[np.ndarray, Any, DistinctRows]:
    """The vocabulary, the rows in their faster form, and which are distinct. Sparse `X` is already placed."""
    if isinstance(X, np.ndarray):
        vocabulary, filled = np.flatnonzero(X.any(axis=0)), np.count_nonzero(X)
    else:
        vocabulary, filled = _used_columns(X), X.nnz
    if frame.measure.on_sets and word_count(len(vocabulary)) <= 4 + 2 * filled / max(X.shape[0], 1):
        bits = _bit_rows(X, vocabulary)
        return vocabulary, bits, _distinct_bits(bits)
    terms = _term_rows(frame.place(X) if isinstance(X, np.ndarray) else X, vocabulary, frame.measure)
    return vocabulary, terms, _distinct_terms(terms, keep_empty=frame.measure.is_euclidean)


def _used_columns(X: sp.csr_array) -> np.ndarray:
    if X.shape[1] > X.nnz:  # hashed features may have billions of columns
        return np.unique(X.indices).astype(np.int64)
    used = np.zeros(X.shape[1], bool)
    used[X.indices] = True
    return np.flatnonzero(used)


def _only_columns(X: sp.csr_array, vocabulary: np.ndarray) -> sp.csr_array:
    if len(vocabulary) == X.shape[1]:
        return X
    if X.shape[1] <= X.nnz:
        return X[:, vocabulary]
    terms = np.searchsorted(vocabulary, X.indices)
    known = terms < len(vocabulary)
    known[known] = vocabulary[terms[known]] == X.indices[known]
    starts = np.append(0, np.cumsum(known))[X.indptr]
    return sp.csr_array((X.data[known], terms[known], starts), shape=(X.shape[0], len(vocabulary)))


def _term_rows(X: sp.csr_array, vocabulary: np.ndarray, metric: Metric) -> TermRows:
    count, width = X.shape

    def totals(entries: slice, starts: np.ndarray, power: int) -> np.ndarray:
        owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        values = X.data[entries].astype(float) ** power
        return np.bincount(owners, values, len(starts) - 1).astype(float)  # adds in order, as the kernels do

    squares, offsets = in_chunks(partial(totals, power=2), X.indptr), np.zeros(count)
    if metric.is_centred:
        offsets = in_chunks(partial(totals, power=1), X.indptr) / width**0.5
    least_dot = 0.0 if metric.unrelated_length and X.data.min(initial=0) >= 0 else -np.inf
    parts = csr_parts(_only_columns(X, vocabulary))
    return TermRows(*parts, squares - offsets**2, offsets, len(vocabulary), metric.on_sets, least_dot)


def _bit_rows(X: Matrix, vocabulary: np.ndarray) -> BitRows:
    if not isinstance(X, np.ndarray):
        return BitRows.pack(_only_columns(X, vocabulary), np.diff(X.indptr))

    def pack(start: int, stop: int) -> BitRows:
        present = X[start:stop] != 0
        sizes = np.bitwise_count(np.packbits(present, axis=1)).sum(axis=1)
        return BitRows.pack(present if len(vocabulary) == X.shape[1] else present.take(vocabulary, axis=1), sizes)

    parts = map_chunks(pack, len(X), rows_per_chunk(X))
    return BitRows(np.concatenate([part.words for part in parts]), np.concatenate([part.sizes for part in parts]))


def _distinct_terms(points: TermRows, keep_empty: bool) -> DistinctRows:
    def hash_rows(entries: slice, starts: np.ndarray) -> np.ndarray:
        return by_row(np.add, entry_hashes(points.terms[entries], points.weights[entries]), starts)

    def are_equal(firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        X = points.matrix()
        return np.diff((X[firsts] != X[seconds]).indptr) == 0

    hashes = in_chunks(hash_rows, points.starts)
    return group_by_hash(hashes, are_equal, None if keep_empty else np.diff(points.starts) > 0)


def _distinct_bits(points: BitRows) -> DistinctRows:
    words = points.words
    salts = scrambled(np.arange(1, words.shape[1] + 1))

    def hash_rows(start: int, stop: int) -> np.ndarray:
        return scrambled(words[start:stop] ^ salts).sum(axis=1)

    hashes = np.concatenate([np.empty(0, np.uint64), *map_chunks(hash_rows, len(words), 2048)])
    return group_by_hash(
        hashes, lambda firsts, seconds: (words[firsts] == words[seconds]).all(axis=1), points.sizes > 0
    )
