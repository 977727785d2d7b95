"""Clusters cut into short stretches of the curve.

A stretch is compact even where its cluster is long and twisted, so its centre is a good guide to what lies near it.
Every search for a close pair or a nearest cluster goes first to the centres and then to a few stretches' members.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from slashclust.core.distance import squared_distance
from slashclust.core.jit import kernel
from slashclust.core.threads import map_chunks
from slashclust.core.topk import empty_lists, offer, pack, unpack
from slashclust.core.validate import read_only
from slashclust.slash.framed import indices, pair_lengths

_STRETCHES_SEARCHED = 8


@dataclass(frozen=True)
class Stretches:
    members: np.ndarray  # point numbers, by cluster and then along the curve
    starts: np.ndarray  # where each stretch begins in `members`, and where the last ends
    labels: np.ndarray  # each stretch's cluster
    centres: np.ndarray  # in the frame

    def __len__(self) -> int:
        return len(self.labels)

    def owners(self) -> np.ndarray:
        """The stretch of each entry of `members`."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def nearest(self, coordinates: np.ndarray, count: int, own: np.ndarray | None = None) -> np.ndarray:
        """The `count` stretches with centres nearest each place, leaving out its `own` cluster. Padded with -1."""
        lists = empty_lists(len(coordinates), min(count, len(self)))
        own = np.full(len(lists), -1) if own is None else own
        arrays = read_only(coordinates), indices(own), read_only(self.centres), indices(self.labels), lists
        map_chunks(_rank_centres, len(lists), max(1, 2**18 // len(self)), *arrays)
        return unpack(lists)[0].astype(np.int64)

    def closest_members(self, A: np.ndarray, rows: np.ndarray, B: np.ndarray, stretches: np.ndarray) -> np.ndarray:
        """For each `A[rows[i]]`, the nearest member of stretch `stretches[i]`, taking members as rows of `B`."""
        found = np.empty(len(rows), np.int64)
        arrays = A, indices(rows), B, indices(self.members), indices(self.starts), indices(stretches), found
        map_chunks(_scan_members, len(rows), max(1, 2**22 * len(self) // (len(self.members) * A.shape[1])), *arrays)
        return found

    def candidates(self, queries: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
        """For each query in the frame, the nearest member of each of the nearest stretches."""
        near = self.nearest(queries, _STRETCHES_SEARCHED)
        rows = np.repeat(np.arange(len(queries)), near.shape[1])
        return self.closest_members(queries, rows, coordinates, near.ravel()).reshape(near.shape)


def cut_stretches(coordinates: np.ndarray, order: np.ndarray, labels: np.ndarray, limits: np.ndarray) -> Stretches:
    """Cut the labelled points into stretches, ending one wherever a step in the frame exceeds its cluster's limit."""
    members = order[labels[order] >= 0]
    members = members[np.argsort(labels[members], kind="stable")]
    owners = labels[members]
    steps = pair_lengths(coordinates, members[:-1], coordinates, members[1:])
    begins = np.append(True, (owners[1:] != owners[:-1]) | (steps > limits[owners[1:]]))
    places = np.arange(len(members))
    places -= np.maximum.accumulate(places * begins)
    starts = np.append(np.flatnonzero(places % max(8, int(len(members) ** 0.5 / 2)) == 0), len(members))
    sizes = np.diff(starts)
    means = sp.csr_array((np.repeat(1 / sizes, sizes).astype(np.float32), members, starts), (len(sizes), len(labels)))
    return Stretches(members, starts, owners[starts[:-1]], read_only(means @ coordinates))


def nearest_of(A: np.ndarray, rows: np.ndarray, B: np.ndarray, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each `A[rows[i]]`, the nearest of the rows `candidates[i]` of `B`, and its distance."""
    lengths = pair_lengths(A, np.repeat(rows, candidates.shape[1]), B, candidates.ravel()).reshape(candidates.shape)
    return candidates[np.arange(len(rows)), lengths.argmin(axis=1)], lengths.min(axis=1)


@kernel
def _rank_centres(
    start: int, stop: int, A: np.ndarray, own: np.ndarray, centres: np.ndarray, labels: np.ndarray, lists: np.ndarray
) -> None:
    for row in range(start, stop):
        for stretch in range(len(centres)):
            if labels[stretch] != own[row]:
                offer(lists, row, pack(squared_distance(A, row, centres, stretch), stretch))


@kernel
def _scan_members(
    start: int,
    stop: int,
    A: np.ndarray,
    rows: np.ndarray,
    B: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    stretches: np.ndarray,
    found: np.ndarray,
) -> None:
    for pair in range(start, stop):
        first = starts[stretches[pair]]
        found[pair], least = members[first], np.inf
        for place in range(first, starts[stretches[pair] + 1]):
            square = squared_distance(A, rows[pair], B, members[place])
            if square < least:
                found[pair], least = members[place], square
