"""Density and neighbours from a window that slides along a curve."""

import numpy as np

from slashclust.core.distance import squared_distance
from slashclust.core.jit import inner, kernel
from slashclust.core.threads import map_chunks
from slashclust.core.topk import empty_lists, offer, pack, unpack
from slashclust.slash.framed import indices


def default_window(count: int) -> int:
    """Twice the square root: the paper's `sqrt(count / 2)` falls short of the correlation that it claims."""
    return int(2 * count**0.5)


def window_counts(X: np.ndarray, order: np.ndarray, window: int, radius: float) -> np.ndarray:
    """For each place in `order`, how many other rows within `window` places lie within `radius`."""
    counts = np.empty(len(order), np.int64)
    window = min(window, len(order))
    map_chunks(_count, len(order), _chunk(X, window), X, indices(order), window, radius * radius, counts)
    return counts


def window_neighbours(X: np.ndarray, orders: list[np.ndarray], window: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `k` nearest among those within `window` places of it in any of the orders, and their distances."""
    lists = empty_lists(len(X), k)
    window = min(window, len(X))
    for order in orders:
        map_chunks(_collect, len(X), _chunk(X, window), X, indices(order), window, lists)
    neighbours, squares = unpack(lists)
    return neighbours, np.sqrt(squares)


def _chunk(X: np.ndarray, window: int) -> int:
    return max(1, 2**22 // (window * X.shape[1]))


@inner
def _window(place: int, window: int, count: int) -> tuple[int, int]:
    """The window slides inward at both ends, so that it keeps its width."""
    first = max(0, min(place - window, count - 2 * window - 1))
    return first, min(count, first + 2 * window + 1)


@kernel
def _count(
    start: int, stop: int, X: np.ndarray, order: np.ndarray, window: int, square: float, counts: np.ndarray
) -> None:
    for place in range(start, stop):
        first, last = _window(place, window, len(order))
        total = -1  # the row will count itself
        for other in range(first, last):
            total += squared_distance(X, order[place], X, order[other]) <= square
        counts[place] = total


@kernel
def _collect(start: int, stop: int, X: np.ndarray, order: np.ndarray, window: int, lists: np.ndarray) -> None:
    for place in range(start, stop):
        first, last = _window(place, window, len(order))
        for other in range(first, last):
            if other != place:
                offer(lists, order[place], pack(squared_distance(X, order[place], X, order[other]), order[other]))
