"""How much two rows' neighbour lists overlap."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from slashclust.core.errors import InputError
from slashclust.core.jit import inner, kernel
from slashclust.core.simd import prefetch
from slashclust.core.threads import map_chunks

_ALL, _LINKS, _NEW = range(3)  # which entries are compared: all, the mutual ones, or those of other rows' lists


def shared_neighbor_graph(indices: ArrayLike, *, weighted: bool = False) -> sp.csr_array:
    """The shared-nearest-neighbour graph: a link between every two rows that list each other.

    Parameters
    ----------
    indices : array-like of shape (n, k)
        Neighbour lists as `knn_graph` returns them: nearest first, without the row itself, -1 for no neighbour.
    weighted : bool, default=False
        If False, a link's strength is one more than the number of shared neighbours, from 1 to k, as in R's dbscan.
        If True, it is the sum of (k + 1 - m)(k + 1 - n) over the shared neighbours, m and n being a neighbour's
        ranks in the two lists. A link with no shared neighbour is then a stored zero.

    Returns
    -------
    scipy.sparse.csr_array of shape (n, n)
        Symmetric, float32.

    Examples
    --------
    >>> shared_neighbor_graph([[1, 2], [0, 2], [1, 0], [2, 1]]).toarray()[1]
    array([2., 0., 2., 0.], dtype=float32)
    """
    lists = _checked_lists(np.asarray(indices))
    strengths = link_strengths(lists, weighted)
    linked = strengths >= 0
    starts = np.append(0, np.cumsum(linked.sum(axis=1)))
    graph = sp.csr_array((strengths[linked], lists[linked], starts), shape=(len(lists), len(lists)))
    graph.sort_indices()
    return graph


def link_strengths(indices: np.ndarray, weighted: bool) -> np.ndarray:
    """The values of `shared_neighbor_graph`, laid out like `indices`, with -1 where there is no link."""
    return _compare(indices, indices, weighted, _LINKS)[0]


def new_link_strengths(lists: np.ndarray, indices: np.ndarray, weighted: bool) -> np.ndarray:
    """What `link_strengths` would give the `lists` of new rows, were every entry mutual."""
    return np.where(lists < 0, -1, _compare(lists, indices, weighted, _NEW)[0] + (not weighted))


def shared_strengths(indices: np.ndarray, *, weighted: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """For each entry j of each row i's list, what the lists of i and j share, and whether j lists i too.

    Parameters
    ----------
    indices : ndarray of shape (n, k)
        Each row's neighbours, nearest first, without itself or repeats. Short lists are padded with -1.
    weighted : bool
        If False, count the shared neighbours. If True, sum (k + 1 - m)(k + 1 - n) over them, m and n being
        a neighbour's ranks in the two lists, from 1. The pair itself counts in neither case.

    Returns
    -------
    strengths : float32 ndarray of shape (n, k)
        Given for mutual and other entries alike; 0 for padding.
    mutual : bool ndarray of shape (n, k)
    """
    return _compare(indices, indices, weighted, _ALL)


def _compare(lists: np.ndarray, indices: np.ndarray, weighted: bool, mode: int) -> tuple[np.ndarray, np.ndarray]:
    lists, indices = (np.require(rows, np.int32, ["C", "W"]) for rows in (lists, indices))
    count, k = indices.shape
    strengths, mutual = np.full(lists.shape, -1 if mode == _LINKS else 0, np.float32), np.zeros(lists.shape, bool)
    weights = np.arange(k, 0, -1) if weighted else np.ones(k, np.int64)

    def compare(start: int, stop: int) -> None:
        table = np.zeros(count + 1, np.uint16)
        _compare_lists(start, stop, lists, indices, mode, weights, int(not weighted), table, strengths, mutual)

    map_chunks(compare, len(lists), max(16, max(2**21, count) // (k * k + 1)))  # enough work to repay each table
    return strengths, mutual


def _checked_lists(lists: np.ndarray) -> np.ndarray:
    if lists.ndim != 2 or lists.dtype.kind not in "iu":
        raise InputError(f"indices must be a 2-D array of row numbers, not {lists.dtype} of shape {lists.shape}")
    ordered = np.sort(lists, axis=1)
    faults = {
        f"a row outside 0 to {len(lists) - 1}": (lists < -1) | (lists >= len(lists)),
        "itself": lists == np.arange(len(lists))[:, None],
        "a neighbour twice": (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0),
    }
    for fault, places in faults.items():
        if places.any():
            raise InputError(f"row {places.any(axis=1).argmax()} of indices lists {fault}")
    return lists


@inner
def _rank_in(indices: np.ndarray, owner: int, row: int) -> int:
    """The place of `row` in the owner's list, or -1."""
    found = np.int32(0)
    for place in range(indices.shape[1]):
        found = max(found, np.int32(place + 1) if indices[owner, place] == np.int32(row) else np.int32(0))
    return int(found) - 1


@kernel
def _compare_lists(
    start: int,
    stop: int,
    lists: np.ndarray,
    indices: np.ndarray,
    mode: int,
    weights: np.ndarray,
    link_bonus: int,
    table: np.ndarray,
    strengths: np.ndarray,
    mutual: np.ndarray,
) -> None:
    """`table[member + 1]` is the weight of `member` in the current row's list, and 0 for all others and for -1."""
    k = indices.shape[1]
    for row in range(start, stop):
        for place in range(k):
            member = lists[row, place]
            if member >= 0:
                for ahead in range(0, k, 16):
                    prefetch(indices, member * k + ahead)
                table[np.uint32(member + 1)] = weights[place]
        for place in range(k):
            other = lists[row, place]
            # A mutual link is measured once, from its lower row, and written to both lists.
            if other < 0 or (mode == _LINKS and other < row):
                continue
            back = -1 if mode == _NEW else _rank_in(indices, other, row)
            is_mutual = back >= 0
            if (is_mutual and other < row) or (mode == _LINKS and not is_mutual):
                continue
            total = link_bonus if mode == _LINKS else 0
            for rank in range(k):
                total += table[np.uint32(indices[np.uint32(other), rank] + 1)] * weights[rank]
            strengths[row, place] = total
            if is_mutual:
                strengths[other, back], mutual[other, back], mutual[row, place] = total, True, True
        for place in range(k):
            table[np.uint32(lists[row, place] + 1)] = 0
