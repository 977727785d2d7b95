"""Rows as lists of weighted terms, and their inverted index.

Products of float32 weights are exact in float64 and are always added in column order. So a pair has one length
whichever way it is measured, and a row's length from itself is exactly 0.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from slashclust.core.jit import inner, kernel
from slashclust.core.simd import prefetch
from slashclust.core.stored import Expect, indices, stored
from slashclust.core.threads import map_chunks
from slashclust.core.topk import empty_lists, offer, pack
from slashclust.neighbors.sparse.bitwise import lowest_bit

_NO_NAMES = np.empty(0, np.int64)
_SCAN_WIDTH = 64  # rows tested at once against a list's last place


@dataclass(frozen=True)
class TermRows:
    """Rows in CSR form, with what turns their dot products into lengths."""

    starts: np.ndarray  # int64
    terms: np.ndarray  # uint32
    weights: np.ndarray  # float32
    squares: np.ndarray  # each row's squared norm, less its squared offset
    offsets: np.ndarray  # for correlation, a row's component along the all-ones direction; otherwise 0
    term_count: int
    jaccard: bool
    least_dot: float  # rows with this dot product are unrelated, not neighbours: 0, or -inf where all rows compare

    def __len__(self) -> int:
        return len(self.squares)

    def matrix(self) -> sp.csr_array:
        starts = self.starts.astype(np.int32) if len(self.terms) < 2**31 else self.starts
        return sp.csr_array((self.weights, self.terms.view(np.int32), starts), shape=(len(self), self.term_count))

    def take(self, rows: np.ndarray) -> TermRows:
        norms = self.squares[rows], self.offsets[rows]
        return TermRows(*csr_parts(self.matrix()[rows]), *norms, self.term_count, self.jaccard, self.least_dot)

    def lengths(self, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        lengths, spread = np.empty(len(firsts), np.float32), np.zeros(self.term_count, np.float32)
        rows = self.starts, self.terms, self.weights, self.squares, self.offsets
        _measure_pairs(firsts, seconds, *rows, self.jaccard, self.least_dot, spread, lengths)
        return lengths

    def table(self) -> Postings:
        return Postings(*csr_parts(self.matrix().tocsc()), self.squares, self.offsets, self.least_dot)


@stored("postings")
@dataclass(frozen=True)
class Postings:
    """The inverted index: for each term, the rows that hold it."""

    starts: np.ndarray
    rows: np.ndarray
    weights: np.ndarray
    squares: np.ndarray
    offsets: np.ndarray
    least_dot: float

    def __len__(self) -> int:
        return len(self.squares)

    def check(self) -> None:
        expect = Expect(self)
        expect.array("offsets", "float64", expect.array("squares", "float64", (None,), (-1, 1e60)).shape, (-1e30, 1e30))
        entries = expect.array("rows", "uint32", (None,), indices(len(self)))
        terms = expect.starts("starts", len(entries))
        expect.array("weights", "float32", entries.shape, (-1.01e15, 1.01e15))
        expect.one_of("least_dot", (0, -np.inf))
        matrix = sp.csc_array((self.weights, entries.view(np.int32), self.starts), shape=(len(self), terms))
        expect.that(matrix.has_canonical_format, "rows", "is out of order")

    def check_terms(self, count: int) -> None:
        Expect(self).that(len(self.starts) == count + 1, "starts", "has other terms than the index")

    def nearest(self, queries: TermRows, own: np.ndarray, k: int) -> np.ndarray:
        """The exact packed lists of the `queries`, each without its `own` row."""
        lists = empty_lists(len(queries), k)
        self.improve(lists, queries, own, _NO_NAMES)
        return lists

    def improve(self, lists: np.ndarray, queries: TermRows, own: np.ndarray, names: np.ndarray) -> None:
        """Offer every row to the queries' packed lists, as its number in `names` if that is not empty."""
        asked = queries.starts, queries.terms, queries.weights, queries.squares, queries.offsets
        held = self.starts, self.rows, self.weights, self.squares, self.offsets

        def search(start: int, stop: int) -> None:
            dots = np.zeros(len(self.squares))
            _scan(start, stop, *asked, own, *held, names, queries.jaccard, self.least_dot, dots, lists)

        map_chunks(search, len(queries), min(256, 1 + 2**29 // (len(self.rows) + len(self.squares) + 1)))

    def matrix(self, term_count: int) -> sp.csr_array:
        parts = self.weights, self.rows.view(np.int32), self.starts
        return sp.csc_array(parts, shape=(len(self.squares), term_count)).tocsr()


def csr_parts(X: sp.csr_array | sp.csc_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Starts, indices and values as kernels take them. Unsigned indices spare Numba's test for negative ones."""
    return X.indptr.astype(np.int64), X.indices.astype(np.int32, copy=False).view(np.uint32), X.data


@inner
def _length(dot: float, squares: float, offsets: float, jaccard: bool) -> float:
    """From a pair's dot product, the sum of their squares and the product of their offsets."""
    gap = max(squares - 2 * (dot - offsets), 0.0)
    return np.sqrt(gap / (gap + dot) if jaccard else gap)


@inner
def squared_reach(lists: np.ndarray, owner: int) -> float:
    """A little more than the squared length that a row must beat to enter a packed list."""
    last = np.float64(np.int32(lists[owner, lists.shape[1] - 1] >> 32).view(np.float32))
    return last * last * 1.000001


@kernel
def _measure_pairs(
    firsts: np.ndarray,
    seconds: np.ndarray,
    starts: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
    squares: np.ndarray,
    offsets: np.ndarray,
    jaccard: bool,
    least_dot: float,
    spread: np.ndarray,
    lengths: np.ndarray,
) -> None:
    pair = 0
    while pair < len(firsts):
        first = firsts[pair]
        for entry in range(np.uint64(starts[first]), np.uint64(starts[first + 1])):
            spread[terms[entry]] = weights[entry]
        while pair < len(firsts) and firsts[pair] == first:
            second, dot = seconds[pair], 0.0
            soon, later = seconds[min(pair + 2, len(seconds) - 1)], seconds[min(pair + 6, len(seconds) - 1)]
            prefetch(starts, later)
            for ahead in range(starts[soon], starts[soon] + 128, 16):
                prefetch(terms, ahead)
                prefetch(weights, ahead)
            for entry in range(np.uint64(starts[second]), np.uint64(starts[second + 1])):
                dot += np.float64(spread[terms[entry]]) * np.float64(weights[entry])
            length = _length(dot, squares[first] + squares[second], offsets[first] * offsets[second], jaccard)
            lengths[pair] = length if dot > least_dot else np.inf
            pair += 1
        for entry in range(np.uint64(starts[first]), np.uint64(starts[first + 1])):
            spread[terms[entry]] = 0


@kernel
def _scan(
    start: int,
    stop: int,
    query_starts: np.ndarray,
    terms: np.ndarray,
    query_weights: np.ndarray,
    query_squares: np.ndarray,
    query_offsets: np.ndarray,
    own: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    squares: np.ndarray,
    offsets: np.ndarray,
    names: np.ndarray,
    jaccard: bool,
    least_dot: float,
    dots: np.ndarray,
    lists: np.ndarray,
) -> None:
    for query in range(start, stop):
        for place in range(query_starts[query], query_starts[query + 1]):
            term, weight = terms[place], np.float64(query_weights[place])
            for entry in range(np.uint64(starts[term]), np.uint64(starts[term + 1])):
                dots[rows[entry]] += weight * np.float64(weights[entry])
        square, offset = query_squares[query], query_offsets[query]
        for low in range(0, len(dots), _SCAN_WIDTH):
            first, last = np.uint64(low), np.uint64(min(low + _SCAN_WIDTH, len(dots)))
            reach, hits = squared_reach(lists, query), np.uint64(0)
            for row in range(first, last):
                gap = square + squares[row] - 2 * (dots[row] - offset * offsets[row])
                hit = (gap <= reach * (gap + dots[row] if jaccard else 1.0)) & (dots[row] > least_dot)
                hits |= np.uint64(hit) << (row - first)
            while hits:
                found = low + lowest_bit(hits)
                hits &= hits - np.uint64(1)
                name = names[found] if len(names) else found
                if name != own[query]:
                    length = _length(dots[found], square + squares[found], offset * offsets[found], jaccard)
                    offer(lists, query, pack(length, name))
        for cleared in range(len(dots)):
            dots[cleared] = 0.0
