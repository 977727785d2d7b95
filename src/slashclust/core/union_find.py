"""Disjoint sets over a `parent` array that starts as `arange(n)`. A set's root is its lowest member."""

import numpy as np

from slashclust.core.jit import inner, kernel


@inner
def find(parent: np.ndarray, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@inner
def union(parent: np.ndarray, first: int, second: int) -> int:
    """Join two items' sets and return the root."""
    first, second = find(parent, first), find(parent, second)
    root = min(first, second)
    parent[max(first, second)] = root
    return root


@kernel
def _join_all(parent: np.ndarray, firsts: np.ndarray, seconds: np.ndarray) -> None:
    for pair in range(len(firsts)):
        union(parent, firsts[pair], seconds[pair])
    for item in range(len(parent)):
        parent[item] = parent[parent[item]]  # a parent is lower, so it already points at its root


def components(count: int, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """For each of `count` items, the lowest item that the given pairs connect it to."""
    parent = np.arange(count, dtype=np.int32)
    _join_all(parent, np.ascontiguousarray(firsts, np.int32), np.ascontiguousarray(seconds, np.int32))
    return parent
