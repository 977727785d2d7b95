"""Checks of the neighbour indexes."""

import numpy as np
import scipy.sparse as sp

from slashclust.core.threads import map_chunks
from slashclust.core.validate import METRICS, rows_per_chunk
from slashclust.neighbors.dense.cells import Cells
from slashclust.neighbors.dense.codes import FLOAT_LIMIT, MOST_BYTES, Frame, coordinates, from_coordinates, new_codes
from slashclust.neighbors.dense.index import DenseIndex
from slashclust.neighbors.precomputed import PrecomputedIndex
from slashclust.neighbors.sparse.bits import Bitmaps, word_count
from slashclust.neighbors.sparse.bitwise import BITMAP_BITS, BITMAP_WORDS
from slashclust.neighbors.sparse.space import SparseIndex
from slashclust.neighbors.sparse.terms import Postings
from slashclust.storage.checks.expect import FINITE, NOT_NEGATIVE, SCALES, Expect, indices

_COORDINATES = (-1.01 * FLOAT_LIMIT, 1.01 * FLOAT_LIMIT)


def check_index(index: object, metric: str, rows: int, width: int) -> None:
    """An index of so many distinct `rows`, for an input of `width` columns."""
    Expect(index).that(isinstance(index, PrecomputedIndex) == (metric == "precomputed"), "metric", "is not the model's")
    match index:
        case DenseIndex():
            _check_dense(index, rows, width)
        case SparseIndex():
            _check_sparse(index, rows, width)
        case PrecomputedIndex():
            _check_precomputed(index, rows, width)


def _check_dense(index: DenseIndex, rows: int, width: int) -> None:
    expect = Expect(index.frame)
    expect.array("origin", "float64", (width,), FINITE)
    columns = expect.ascending("columns", "int64", None, indices(width), strictly=True)
    expect.that(len(columns) <= MOST_BYTES or not index.frame.as_bytes, "columns", "are too many for byte codes")
    expect.number("step", SCALES)
    expect.number("noise", (0, width))

    expect = Expect(index)
    expect.one_of("metric", ("euclidean", "cosine", "correlation"))
    expect.number("scale", SCALES)
    expect.number("seed", indices(2**32))
    expect.number("probe_count", (1, 2**31))
    _check_codes(expect, "codes", rows, index.frame)
    _check_cells(index.cells, rows, index.frame)

    expect = Expect(index.finder)
    expect.array("low", "float64", (width,), FINITE)
    expect.array("high", "float64", (width,), FINITE)
    expect.ascending("hashes", "uint64", rows, None, strictly=False)
    expect.permutation("rows", "int32", rows)


def _check_codes(expect: Expect, field: str, rows: int, frame: Frame) -> None:
    dims = len(frame.columns)
    empty = new_codes(0, dims, frame.as_bytes)
    codes = expect.array(field, empty.dtype.name, (rows, empty.shape[1]), None if frame.as_bytes else _COORDINATES)

    def is_consistent(start: int, stop: int) -> bool:
        return np.array_equal(codes[start:stop], from_coordinates(coordinates(codes[start:stop])[0][:, :dims], True))

    if frame.as_bytes:
        expect.that(all(map_chunks(is_consistent, rows, rows_per_chunk(codes))), field, "disagree with their sums")


def _check_cells(cells: Cells | None, rows: int, frame: Frame) -> None:
    while cells is not None:
        expect = Expect(cells)
        expect.permutation("members", "int32", rows)
        count = expect.starts("starts", rows, None if rows else 1, empty_parts=not rows)
        expect.that(cells.coarser is None or 1 < count < rows, "coarser", "cannot be coarser")
        _check_codes(expect, "centres", count, frame)
        cells, rows = cells.coarser, count


def _check_sparse(index: SparseIndex, rows: int, width: int) -> None:
    expect = Expect(index.frame)
    expect.one_of("metric", set(METRICS) - {"precomputed"})
    expect.number("width", (width, width))
    expect.number("unit", SCALES)
    shifted = expect.ascending("shifted", "int64", None, indices(width), strictly=True)
    expect.array("shifts", "float64", shifted.shape, FINITE)

    expect = Expect(index)
    terms = len(expect.ascending("vocabulary", "int64", None, indices(width), strictly=True))
    if isinstance(index.table, Bitmaps):
        expect.that(index.frame.metric == "jaccard", "table", "does not suit the metric")
        _check_bitmaps(index.table, rows, terms)
    else:
        _check_postings(index.table, rows, terms)


def _check_postings(table: Postings, rows: int, terms: int) -> None:
    expect = Expect(table)
    entries = expect.array("rows", "uint32", (None,), indices(rows))
    expect.starts("starts", len(entries), terms)
    expect.array("weights", "float32", entries.shape, _COORDINATES)
    expect.array("squares", "float64", (rows,), (-1, 1e60))
    expect.array("offsets", "float64", (rows,), (-1e30, 1e30))
    expect.one_of("least_dot", (0, -np.inf))
    matrix = sp.csc_array((table.weights, entries.view(np.int32), table.starts), shape=(rows, terms))
    expect.that(matrix.has_canonical_format, "rows", "is out of order")


def _check_bitmaps(table: Bitmaps, rows: int, terms: int) -> None:
    expect = Expect(table)
    shape = -(-rows // BITMAP_BITS), 64 * word_count(terms) + 1, BITMAP_WORDS
    bitmaps = expect.array("bitmaps", "uint64", shape)
    expect.permutation("rows", "int32", rows)
    expect.ascending("sizes", "int64", rows, (1, terms), strictly=False)
    held = np.unpackbits(np.bitwise_or.reduce(bitmaps, axis=1).view(np.uint8), bitorder="little")
    expect.that(held[:rows].all() and not held[rows:].any(), "bitmaps", "hold other rows than the index")
    expect.that(not bitmaps[:, terms:].any(), "bitmaps", "hold other terms than the index")
    expect.that(np.bitwise_count(bitmaps).sum() == table.sizes.sum(), "sizes", "disagree with the bitmaps")


def _check_precomputed(index: PrecomputedIndex, rows: int, width: int) -> None:
    expect = Expect(index)
    expect.number("unit", SCALES)
    expect.ascending("hashes", "uint64", width, None, strictly=False)
    expect.array("hashed", "int32", (width,), indices(rows))

    expect = Expect(index.rows)
    expect.array("source", "int64", (rows,), indices(width))
    expect.array("inverse", "int32", (width,), indices(rows))
    expect.array("counts", "int64", (rows,), NOT_NEGATIVE)
