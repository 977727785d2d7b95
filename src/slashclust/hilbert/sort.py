"""Sorting rows along the curve without ever holding their full keys.

A coarse key is a prefix of the fine one, so rows are sorted on coarse keys and only the ties are looked at again.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from slashclust.core.errors import InputError
from slashclust.core.jit import kernel
from slashclust.core.threads import map_chunks
from slashclust.core.validate import as_matrix, read_only
from slashclust.hilbert.transform import MAX_BITS, checked_bits, key_bytes, key_width, points_per_chunk


@dataclass(frozen=True)
class Grid:
    """The cube that a curve fills."""

    axes: np.ndarray  # the columns that the curve runs through, in the order that it takes them
    centre: np.ndarray  # the middle of the cube, for every column
    scale: float  # the power of two that brings the cube's faces to -1 and 1

    def cells(self, X: np.ndarray, rows: np.ndarray, bits: int) -> np.ndarray:
        """The cell of each of `rows`, when each side is cut into `2**bits`."""
        cells = np.empty((len(rows), len(self.axes)), np.uint32)
        _quantise(X, rows, self.axes, self.centre[self.axes] * self.scale, self.scale, 2.0 ** (bits - 1), cells)
        return cells


def argsort(X: Any, bits: int = MAX_BITS) -> np.ndarray:
    """The order in which a Hilbert curve, centred on the column medians, visits the rows.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        Finite numbers of any sign and scale. Constant columns are ignored.
    bits : int, default=32
        The finest grid to use. Rows that share one of its cells keep their order. Only ties pay for finer grids.

    Returns
    -------
    ndarray of shape (n_rows,)
        Row numbers, as from `np.argsort`.
    """
    matrix = as_matrix(X)
    if not isinstance(matrix, np.ndarray):
        raise InputError("hilbert.argsort needs dense data")
    return curve_order(matrix, median_grid(matrix), checked_bits(bits))


def median_grid(X: np.ndarray) -> Grid:
    """The smallest cube with a power-of-two side that is centred on the medians and holds every row."""

    def summarise(start: int, stop: int) -> np.ndarray:
        columns = np.array(X[:, start:stop].T, np.result_type(X, np.float32), order="C")
        columns.sort()
        return columns[:, [0, (len(X) - 1) // 2, len(X) // 2, -1]]

    low, below, above, high = np.vstack(map_chunks(summarise, X.shape[1], max(1, 2**20 // len(X))), dtype=float).T
    centre = below / 2 + above / 2
    half_reach = np.maximum(high / 2 - centre / 2, centre / 2 - low / 2).max()  # halves cannot overflow
    axes = np.flatnonzero(high > low)
    return Grid(axes, centre, 2.0 ** -max(int(np.frexp(half_reach)[1]) + 1, -1000))


def curve_order(X: np.ndarray, grid: Grid, bits: int = MAX_BITS) -> np.ndarray:
    """The rows of a validated array in curve order. Rows that share a cell keep their order."""
    X = read_only(X)
    order, dims = np.arange(len(X)), len(grid.axes)
    tied = order.copy()  # places in `order`
    groups: np.ndarray = np.zeros(len(X), np.uint64)  # which tie each is in, above 32 bits left free for a key
    known = 0
    while dims and len(tied) and known < bits:
        finer = min(bits, known + max(1, 128 // dims, min(known, 4)))
        words = _further_words(X, order[tied], grid, known, finer)
        slots = np.arange(len(tied))
        for word in words:
            keys = groups | word[slots]
            ranking = np.argsort(keys)
            order[tied], slots, keys = order[tied[ranking]], slots[ranking], keys[ranking]
            is_first = np.append(True, keys[1:] != keys[:-1])
            still = np.flatnonzero(~(is_first & np.append(is_first[1:], True)))
            tied, slots, groups = tied[still], slots[still], np.cumsum(is_first[still]).astype(np.uint64) << 32
            if not len(tied):
                break
        known = finer
    order[tied] = np.sort(groups | order[tied].astype(np.uint64)) & 0xFFFFFFFF
    return order


def _further_words(X: np.ndarray, rows: np.ndarray, grid: Grid, known: int, bits: int) -> np.ndarray:
    """What the keys of `bits` bits add to those of `known` bits, as one line for each 32-bit word."""
    dims = len(grid.axes)
    width = key_width(dims, bits - known)
    tails = np.zeros((len(rows), -(-width // 4) * 4), np.uint8)

    def fill(start: int, stop: int) -> None:
        tails[start:stop, :width] = key_bytes(grid.cells(X, rows[start:stop], bits), bits)[:, -width:]

    map_chunks(fill, len(rows), points_per_chunk(dims))
    return tails.view(">u4").T


@kernel
def _quantise(
    X: np.ndarray, rows: np.ndarray, axes: np.ndarray, centre: np.ndarray, scale: float, half: float, cells: np.ndarray
) -> None:
    for place in range(len(rows)):
        row = np.uint64(rows[place])
        for axis in range(len(axes)):
            offset = np.floor((X[row, np.uint64(axes[axis])] * scale - centre[axis]) * half)
            cells[place, axis] = min(max(offset + half, 0.0), 2 * half - 1)
