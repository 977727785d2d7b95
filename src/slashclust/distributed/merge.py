"""Merging the neighbour lists that a row got in different ranges."""

import numpy as np

from slashclust.core.jit import kernel
from slashclust.neighbors import Neighbors


def merge_lists(held: Neighbors, rows: np.ndarray, offered: Neighbors) -> None:
    """Improve the `held` lists of `rows`, in place. An entry that is in both keeps its held distance."""
    k = held.indices.shape[1]
    indices = np.ascontiguousarray(offered.indices, held.indices.dtype)
    distances = np.ascontiguousarray(offered.distances, held.distances.dtype)
    _merge(*held, rows.astype(np.int64), indices, distances, np.empty(k, indices.dtype), np.empty(k, distances.dtype))


@kernel
def _merge(
    indices: np.ndarray,
    distances: np.ndarray,
    rows: np.ndarray,
    new_indices: np.ndarray,
    new_distances: np.ndarray,
    old_indices: np.ndarray,
    old_distances: np.ndarray,
) -> None:
    k = indices.shape[1]
    for place in range(len(rows)):
        row, old, filled = rows[place], 0, 0
        for rank in range(k):
            old_indices[rank], old_distances[rank] = indices[row, rank], distances[row, rank]
        for new in range(new_indices.shape[1]):
            other, distance = new_indices[place, new], new_distances[place, new]
            is_listed = False
            for rank in range(k):
                is_listed |= old_indices[rank] == other
            if is_listed or other < 0:
                continue
            while filled < k and old_indices[old] >= 0 and old_distances[old] <= distance:
                indices[row, filled], distances[row, filled] = old_indices[old], old_distances[old]
                filled, old = filled + 1, old + 1
            if filled == k:
                break
            indices[row, filled], distances[row, filled] = other, distance
            filled += 1
        for rank in range(filled, k):
            indices[row, rank], distances[row, rank] = old_indices[old], old_distances[old]
            old += 1
