"""A search limited to candidates: given ones, those in a row's canopies, or its neighbours' neighbours."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from slashclust.core.jit import kernel
from slashclust.core.threads import map_chunks
from slashclust.core.topk import offer, pack

PairLengths = Callable[[np.ndarray, np.ndarray], np.ndarray]

_PAIRS_AT_ONCE = 2**17


class Ragged(NamedTuple):
    """Lists of uneven length: list i is `items[starts[i]:starts[i + 1]]`. An item of -1 is padding."""

    starts: np.ndarray  # int64
    items: np.ndarray  # int32

    @classmethod
    def of(cls, lists: np.ndarray | sp.csr_array) -> Ragged:
        """From the rows of a 2-D array, or from the stored columns of a sparse one."""
        if isinstance(lists, np.ndarray):
            return cls(np.arange(len(lists) + 1) * lists.shape[1], lists.astype(np.int32).ravel())
        return cls(lists.indptr.astype(np.int64), lists.indices.astype(np.int32))


def search_among(lists: np.ndarray, groups: Ragged, members: Ragged, lengths: PairLengths) -> None:
    """Improve each row's packed list with the `members` of all its `groups`, measuring each candidate once."""
    count = len(lists)

    def search(start: int, stop: int) -> None:
        seen = np.zeros(count, bool)
        firsts, seconds = np.empty((2, _PAIRS_AT_ONCE + count), np.int32)
        while start < stop:
            start, used = _list_pairs(start, stop, lists, *groups, *members, seen, firsts, seconds)
            keep_nearest(lists, firsts[:used], seconds[:used], lengths(firsts[:used], seconds[:used]))

    map_chunks(search, count, 1024)


@kernel
def keep_nearest(lists: np.ndarray, firsts: np.ndarray, seconds: np.ndarray, lengths: np.ndarray) -> None:
    """Offer each pair's second row to the packed list of its first."""
    for pair in range(len(firsts)):
        if lengths[pair] < np.inf:
            offer(lists, firsts[pair], pack(lengths[pair], seconds[pair]))


@kernel
def _list_pairs(
    start: int,
    stop: int,
    lists: np.ndarray,
    group_starts: np.ndarray,
    groups: np.ndarray,
    member_starts: np.ndarray,
    members: np.ndarray,
    seen: np.ndarray,
    firsts: np.ndarray,
    seconds: np.ndarray,
) -> tuple[int, int]:
    """Pair rows with their unlisted candidates until the buffers are full. Returns the next row and the pair count."""
    row, used = start, 0
    while row < stop and used < _PAIRS_AT_ONCE:
        begun = used
        seen[row] = True
        for packed in lists[row]:
            seen[np.int32(packed) if np.int32(packed) >= 0 else row] = True
        for group in groups[group_starts[row] : group_starts[row + 1]]:
            if group >= 0:
                for member in members[member_starts[group] : member_starts[group + 1]]:
                    if member >= 0:
                        firsts[used], seconds[used] = row, member
                        used += not seen[member]
                        seen[member] = True
        seen[row] = False
        for packed in lists[row]:
            seen[np.int32(packed)] = False
        for pair in range(begun, used):
            seen[seconds[pair]] = False
        row += 1
    return row, used
