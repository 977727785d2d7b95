"""A space-filling curve fitted to the data.

As in a Hilbert sort, each cell is halved again and again, and the halves are ordered so that the curve enters near
where it left the last cell and leaves near the next. Unlike it, each cell cuts along its own axis, which two-means
finds on a few of its rows.
"""

import numpy as np

from slashclust.core.jit import kernel, summing_kernel
from slashclust.neighbors.dense.codes import coordinates

_VOTERS = 24  # rows that choose a cell's axis
_ROUNDS = 3
_FAR = 5  # times a cell's mean squared radius
_TRIMS = 12


def fit_curve(codes: np.ndarray, rows: np.ndarray, leaf_size: int) -> tuple[np.ndarray, np.ndarray]:
    """`rows` in curve order, and the bounds of the cells, which hold at most `leaf_size` rows each."""
    values, dims = coordinates(codes)
    order = rows.astype(np.int32)
    is_bound = np.zeros(len(order) + 1, bool)
    is_bound[-1] = True
    depth = 6 * len(order).bit_length() + 4  # a half has at most 7/8 of its cell's rows
    stack = np.zeros((depth, 2), np.int64), np.zeros((depth, dims), np.float32)
    _bisect(
        values, order, leaf_size, is_bound, *stack, np.zeros((2, dims), np.float32), *np.zeros((2, dims), np.float32)
    )
    return order, np.flatnonzero(is_bound)


def cell_means(codes: np.ndarray, members: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The mean coordinates of each cell, where cell c holds `codes[members[starts[c]:starts[c + 1]]]`."""
    values, dims = coordinates(codes)
    means = np.zeros((len(starts) - 1, dims), np.float32)
    _average(values, members, starts, means)
    if values.dtype == np.float32:  # unlike a byte, one far float can drag a mean away from all the rest
        _trim(values, members, starts, means, np.empty(np.diff(starts).max()))
    return means


@summing_kernel
def _height(values: np.ndarray, row: int, axis: np.ndarray) -> np.float32:
    total = np.float32(0)
    for column in range(len(axis)):
        total += np.float32(values[row, column]) * axis[column]
    return total


@kernel
def _accumulate(values: np.ndarray, row: int, weight: np.float32, totals: np.ndarray, place: int) -> None:
    for column in range(totals.shape[1]):
        totals[place, column] += np.float32(values[row, column]) * weight


@kernel
def _average(values: np.ndarray, members: np.ndarray, starts: np.ndarray, means: np.ndarray) -> None:
    for cell in range(len(means)):
        weight = np.float32(1 / (starts[cell + 1] - starts[cell]))
        for place in range(starts[cell], starts[cell + 1]):
            _accumulate(values, members[place], weight, means, cell)


@summing_kernel
def _trim(values: np.ndarray, members: np.ndarray, starts: np.ndarray, means: np.ndarray, squares: np.ndarray) -> None:
    """Take each mean again without the rows that lie far beyond the others, until none does."""
    for cell in range(len(means)):
        rows = members[starts[cell] : starts[cell + 1]]
        kept, limit = len(rows), np.inf
        for place in range(len(rows)):
            squares[place] = 0
        for _ in range(_TRIMS):
            total = 0.0
            for place in range(len(rows)):
                if squares[place] <= limit:
                    square = np.float32(0)
                    for column in range(means.shape[1]):
                        square += (values[rows[place], column] - means[cell, column]) ** 2
                    squares[place] = square
                    total += float(square)
                else:
                    squares[place] = np.inf
            limit, before, kept = _FAR * total / kept, kept, 0
            for place in range(len(rows)):
                kept += squares[place] <= limit
            if kept == before:
                break
            for column in range(means.shape[1]):
                means[cell, column] = 0
            for place in range(len(rows)):
                if squares[place] <= limit:
                    _accumulate(values, rows[place], np.float32(1 / kept), means, cell)


@summing_kernel
def _choose_axis(values: np.ndarray, voters: np.ndarray, means: np.ndarray, axis: np.ndarray) -> np.float32:
    """Set the two means and the axis from the first to the second. Return the height that parts them."""
    for column in range(len(axis)):
        axis[column] = np.float32(values[voters[0], column]) - np.float32(values[voters[-1], column])
    level = (_height(values, voters[0], axis) + _height(values, voters[-1], axis)) * np.float32(0.5)
    for _ in range(_ROUNDS):
        for column in range(len(axis)):
            means[0, column] = means[1, column] = 0
        above = 0
        for voter in range(len(voters)):
            side = 1 if _height(values, voters[voter], axis) > level else 0
            above += side
            _accumulate(values, voters[voter], np.float32(1), means, side)
        low_share, high_share = np.float32(1 / max(1, len(voters) - above)), np.float32(1 / max(1, above))
        level = np.float32(0)
        for column in range(len(axis)):
            low, high = means[0, column] * low_share, means[1, column] * high_share
            means[0, column], means[1, column], axis[column] = low, high, high - low
            level += (high - low) * (high + low) * np.float32(0.5)
    return level


@summing_kernel
def _bisect(
    values: np.ndarray,
    order: np.ndarray,
    leaf_size: int,
    is_bound: np.ndarray,
    spans: np.ndarray,
    centres: np.ndarray,
    means: np.ndarray,
    axis: np.ndarray,
    previous: np.ndarray,
) -> None:
    """Depth first. `spans` and `centres` are the stack of cells to come, and `previous` is the last leaf's centre."""
    top = 1
    spans[top, 1] = len(order)
    while top > 0:
        start, stop = spans[top, 0], spans[top, 1]
        if stop - start <= leaf_size:
            is_bound[start] = True
            for column in range(len(axis)):
                previous[column] = centres[top, column]
            top -= 1
            continue
        level = _choose_axis(values, order[start : stop : max(1, (stop - start) // _VOTERS)], means, axis)
        lean = np.float32(0)
        for column in range(len(axis)):
            lean += (previous[column] - centres[top - 1, column]) * axis[column]
        first_side, middle = np.int64(lean > 0), start
        for place in range(start, stop):
            row = order[place]
            if (_height(values, row, axis) > level) == first_side:
                order[place], order[middle] = order[middle], row
                middle += 1
        least = (stop - start + 7) // 8  # bounds the depth, whatever the data
        middle = min(max(middle, start + least), stop - least)
        spans[top, 0], spans[top + 1, 0], spans[top + 1, 1] = middle, start, middle
        for column in range(len(axis)):
            centres[top + 1, column], centres[top, column] = means[first_side, column], means[1 - first_side, column]
        top += 1
