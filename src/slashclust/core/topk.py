"""Keeping the k nearest of many candidates.

A candidate is one int64: a non-negative float32 distance above its row number. Integer order is then
distance order with ties to the lower row, and a list is one sorted array.
"""

import numpy as np

from slashclust.core.jit import inner
from slashclust.core.simd import aligned, insert_sorted

EMPTY = (0x7F800000 << 32) | 0xFFFFFFFF  # row -1 at an infinite distance


def empty_lists(count: int, length: int) -> np.ndarray:
    """Lists with nothing in them. A length that is a multiple of 8 is the quickest to fill."""
    lists = aligned(count, length, np.int64)
    lists.fill(EMPTY)
    return lists


@inner
def pack(distance: float, row: int) -> int:
    return (np.int64(np.float32(distance).view(np.int32)) << 32) | np.int64(row)  # type: ignore[return-value]


@inner
def offer(lists: np.ndarray, owner: int, candidate: int) -> None:
    """Put a packed candidate in `lists[owner]`, unless it is too far or already there."""
    if candidate < lists[owner, lists.shape[1] - 1]:
        is_listed = False
        for place in range(lists.shape[1]):
            is_listed |= lists[owner, place] == candidate
        if not is_listed:
            insert_sorted(lists, owner, candidate)


def unpack(lists: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows (int32) and distances (float32) of packed lists."""
    return lists.astype(np.int32), (lists >> 32).astype(np.int32).view(np.float32)
