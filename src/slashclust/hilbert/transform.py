"""Skilling's transform between grid cells and positions on the Hilbert curve.

The kernels work on a tile that holds one axis a line and one point a column. Skilling's branches become masks, so
each step runs on a line of points with vector instructions.
"""

from typing import Any

import numpy as np

from slashclust.core.errors import InputError
from slashclust.core.jit import inner, kernel
from slashclust.core.threads import map_chunks
from slashclust.core.validate import whole_number

MAX_BITS = 32
_LANES = 160  # not a power of two, at which the lines of a tile would compete for the same cache sets


def encode(points: Any, bits: int) -> np.ndarray:
    """Each point's position on the Hilbert curve through a grid of side `2**bits`.

    Parameters
    ----------
    points : array-like of shape (n_points, dims)
        Whole numbers from 0 to `2**bits - 1`.
    bits : int
        From 1 to 32.

    Returns
    -------
    ndarray of shape (n_points,)
        Big-endian keys of `ceil(dims * bits / 8)` bytes, as NumPy void values. `np.argsort`, `np.searchsorted` and
        `np.unique` put them in curve order, and `int.from_bytes(key)` is the position.

    Examples
    --------
    >>> [int.from_bytes(key) for key in encode([[0, 0], [0, 1], [1, 1], [1, 0]], bits=1)]
    [0, 1, 2, 3]
    """
    bits = checked_bits(bits)
    cells = _as_cells(points, bits)
    keys = np.empty((len(cells), key_width(cells.shape[1], bits)), np.uint8)

    def fill(start: int, stop: int) -> None:
        keys[start:stop] = key_bytes(np.array(cells[start:stop], np.uint32, order="C"), bits)

    map_chunks(fill, len(cells), points_per_chunk(cells.shape[1]))
    return keys.view(f"V{keys.shape[1]}")[:, 0]


def decode(keys: Any, dims: int, bits: int) -> np.ndarray:
    """The points at the given positions on the curve: the inverse of `encode`.

    Parameters
    ----------
    keys : array-like of shape (n_points,)
        Keys from `encode`, or byte strings of the same width.
    dims, bits : int

    Returns
    -------
    ndarray of shape (n_points, dims) and type uint32
    """
    dims, bits = whole_number("dims", dims), checked_bits(bits)
    raw = _as_key_bytes(keys, dims, bits)
    points = np.empty((len(raw), dims), np.uint32)

    def fill(start: int, stop: int) -> None:
        _decode(raw[start:stop], bits, *_scratch(dims), points[start:stop])

    map_chunks(fill, len(raw), points_per_chunk(dims))
    return points


def key_bytes(cells: np.ndarray, bits: int) -> np.ndarray:
    """The keys of valid uint32 cells, one row of bytes each."""
    keys = np.empty((len(cells), key_width(cells.shape[1], bits)), np.uint8)
    _encode(cells, bits, *_scratch(cells.shape[1]), keys)
    return keys


def key_width(dims: int, bits: int) -> int:
    return (dims * bits + 7) // 8


def points_per_chunk(dims: int) -> int:
    return _LANES * max(1, 2**11 // dims)


def checked_bits(bits: Any) -> int:
    if whole_number("bits", bits) > MAX_BITS:
        raise InputError(f"bits must be from 1 to {MAX_BITS}, not {bits}")
    return int(bits)


def _as_cells(points: Any, bits: int) -> np.ndarray:
    try:
        cells = np.asarray(points)
    except ValueError:
        raise InputError("points must all have the same number of coordinates") from None
    if cells.ndim != 2 or not cells.shape[1] or cells.dtype.kind not in "biuf":
        raise InputError(f"points must be numbers of shape (points, dims), not {cells.dtype} of shape {cells.shape}")
    if cells.dtype.kind == "f" or (cells.size and (cells.min() < 0 or int(cells.max()) >> bits)):
        valid = (cells >= 0) & (cells < np.float64(2**bits)) & (cells == np.floor(cells))
        if not valid.all():
            row, column = np.argwhere(~valid)[0]
            raise InputError(
                f"{cells[row, column]} at row {row}, column {column} is not a whole number from 0 to {2**bits - 1}"
            )
    return cells


def _as_key_bytes(keys: Any, dims: int, bits: int) -> np.ndarray:
    width = key_width(dims, bits)
    keys = np.array(keys, order="C", ndmin=1)
    if len(keys) and (keys.ndim != 1 or keys.dtype.kind not in "SV" or keys.itemsize != width):
        raise InputError(f"keys for {dims} dimensions of {bits} bits are strings of {width} bytes, not {keys.dtype}")
    raw = keys.view(np.uint8).reshape(len(keys), width)
    if (beyond := np.flatnonzero(raw[:, 0] > 255 >> (8 * width - dims * bits))).size:
        raise InputError(f"key {beyond[0]} lies beyond the end of the curve")
    return raw


def _scratch(dims: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A tile, and two lines to work in."""
    return np.zeros((dims, _LANES), np.uint32), np.zeros(_LANES, np.uint32), np.zeros(_LANES, np.uint32)


@inner
def _turn(tile: np.ndarray, axis: int, level: int, head: np.ndarray) -> None:
    """Below bit `level`, invert the first axis where `axis` has that bit, and exchange the two elsewhere.

    `head` stands in for the first axis, so that the compiler need not fear that the two lines are one.
    """
    bit, below = np.uint32(1 << level), np.uint32((1 << level) - 1)
    if axis == 0:
        for lane in range(len(head)):
            head[lane] ^= below if head[lane] & bit else np.uint32(0)
        return
    for lane in range(len(head)):
        first, other = head[lane], tile[axis, lane]
        inverted = below if other & bit else np.uint32(0)
        exchanged = (first ^ other) & (below ^ inverted)
        head[lane] = first ^ exchanged ^ inverted
        tile[axis, lane] = other ^ exchanged


@kernel
def _encode(
    cells: np.ndarray, bits: int, tile: np.ndarray, head: np.ndarray, recent: np.ndarray, keys: np.ndarray
) -> None:
    dims, lanes = tile.shape
    for start in range(0, len(cells), lanes):
        count = min(lanes, len(cells) - start)
        for lane in range(count):
            head[lane], recent[lane] = cells[start + lane, 0], 0
            for axis in range(dims):
                tile[axis, lane] = cells[start + lane, axis]
        written = 8 * keys.shape[1] - dims * bits
        for level in range(bits - 1, -1, -1):
            for lane in range(lanes):
                tile[0, lane] = head[lane]
            for axis in range(dims):
                _turn(tile, axis, level, head)
                for lane in range(lanes):  # undoing the Gray code: each key bit is the parity of all bits so far
                    recent[lane] = (recent[lane] << 1) | ((recent[lane] ^ (tile[axis, lane] >> np.uint32(level))) & 1)
                written += 1
                if written % 8 == 0:
                    place = np.uint64(written // 8 - 1)
                    for lane in range(count):
                        keys[np.uint64(start + lane), place] = recent[lane]


@kernel
def _decode(
    keys: np.ndarray, bits: int, tile: np.ndarray, head: np.ndarray, recent: np.ndarray, points: np.ndarray
) -> None:
    dims, lanes = tile.shape
    for start in range(0, len(keys), lanes):
        count = min(lanes, len(keys) - start)
        for lane in range(count):
            recent[lane] = keys[start + lane, 0]
        read = 8 * keys.shape[1] - dims * bits
        for level in range(bits):
            kept = np.uint32(0xFFFFFFFF if level else 0)
            for axis in range(dims):
                if read and read % 8 == 0:
                    place = np.uint64(read // 8)
                    for lane in range(count):
                        recent[lane] = (recent[lane] << 8) | keys[np.uint64(start + lane), place]
                shift = np.uint32(7 - read % 8)
                for lane in range(lanes):  # the Gray code: each key bit against the one before
                    gray = np.uint32(recent[lane] ^ (recent[lane] >> 1))
                    tile[axis, lane] = ((tile[axis, lane] & kept) << 1) | ((gray >> shift) & 1)
                read += 1
        for lane in range(lanes):
            head[lane] = tile[0, lane]
        for level in range(1, bits):
            for axis in range(dims - 1, -1, -1):
                _turn(tile, axis, level, head)
        for lane in range(count):
            for axis in range(dims):
                points[start + lane, axis] = tile[axis, lane]
            points[start + lane, 0] = head[lane]
