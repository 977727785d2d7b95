"""An undirected weighted graph: made from neighbour lists, and contracted to groups of its nodes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from slashclust.core.jit import kernel
from slashclust.core.stored import POSITIVE, Expect, indices, stored
from slashclust.core.threads import map_chunks, thread_count

_SHARED_WORK = 100_000  # links; less than this is done before a second thread wakes


@stored("graph")
@dataclass(frozen=True)
class Graph:
    """CSR arrays that hold each link in both directions, and no link from a node to itself."""

    starts: np.ndarray  # int64
    targets: np.ndarray  # int32
    weights: np.ndarray  # float32
    volumes: np.ndarray  # float64: each node's total link weight, with the links inside it

    def check(self) -> None:
        expect = Expect(self)
        count = len(expect.array("volumes", "float64", (None,), (1e-30, 1e30)))
        targets = expect.array("targets", "int32", (None,), indices(count))
        expect.starts("starts", len(targets), count)
        expect.array("weights", "float32", targets.shape, (POSITIVE[0], 1e30))
        links = self.matrix().copy()
        # The chain of nearest clusters that builds a tree could otherwise circle, and outgrow its array.
        expect.that(not (links != links.T).nnz and not links.diagonal().any(), "weights", "is not symmetric")

    def __len__(self) -> int:
        return len(self.volumes)

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.starts, self.targets, self.weights

    @property
    def is_large(self) -> bool:
        return len(self.targets) > _SHARED_WORK

    @cached_property
    def sources(self) -> np.ndarray:
        """The node that each link leaves."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.starts))

    def symmetric(self) -> Graph:
        """The same, with each link at the mean of its two weights, which sums may have rounded differently."""
        links = self.matrix()
        return Graph.from_matrix((links + links.T) / 2, self.volumes)

    def matrix(self) -> sp.csr_array:
        return sp.csr_array((self.weights, self.targets, self.starts), shape=(len(self), len(self)))

    @classmethod
    def from_matrix(cls, links: sp.sparray, volumes: np.ndarray) -> Graph:
        links = sp.csr_array(links)
        return cls(
            links.indptr.astype(np.int64), links.indices.astype(np.int32), links.data.astype(np.float32), volumes
        )


def from_lists(neighbors: np.ndarray, weights: np.ndarray, mutual: np.ndarray) -> Graph:
    """Link each row with those that it lists (-1 is none). A mutual pair's link has twice its listed weight."""
    count = len(neighbors)
    chunk = -(-count // thread_count())
    starts = np.zeros(count + 1, np.int64)
    map_chunks(_count_links, count, chunk, neighbors, mutual, starts[1:])
    np.cumsum(starts, out=starts)
    graph = Graph(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32), np.zeros(count))
    ends = starts[:-1].copy()
    map_chunks(_place_links, count, chunk, neighbors, weights, mutual, ends, *graph.arrays[1:], graph.volumes)
    return graph


def contract(graph: Graph, groups: np.ndarray) -> Graph:
    """One node for each group, numbered from 0 without gaps. Links between two groups add up."""
    volumes = np.bincount(groups, graph.volumes)
    count = len(volumes)
    member_starts = np.append(0, np.cumsum(np.bincount(groups)))
    members = np.empty(len(groups), np.int32)
    _list_members(groups, member_starts[:-1].copy(), members)
    degrees = np.zeros(count + 1, np.int64)

    def gather(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        room = min(len(graph.targets), (stop - start) * count) + 1  # pages that stay untouched cost nothing
        targets, weights = np.empty(room, np.int32), np.empty(room, np.float32)
        used = _sum_links(
            start, stop, *graph.arrays, groups, member_starts, members, np.zeros(count), targets, weights, degrees[1:]
        )
        return targets[:used], weights[:used]

    chunk = -(-count // (4 * thread_count())) if graph.is_large else count
    parts = map_chunks(gather, count, chunk)
    starts = np.cumsum(degrees)
    contracted = Graph(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32), volumes)
    for first in reversed(starts[:-1:chunk]):  # each part is freed once copied: this is the peak of a large fit
        targets, weights = parts.pop()
        contracted.targets[first : first + len(targets)] = targets
        contracted.weights[first : first + len(weights)] = weights
    return contracted


# Each thread reads all the lists and writes only its own rows, so a row's links come in the same order for any split.
@kernel
def _count_links(start: int, stop: int, neighbors: np.ndarray, mutual: np.ndarray, degrees: np.ndarray) -> None:
    for row in range(neighbors.shape[0]):
        listed = 0
        for rank in range(neighbors.shape[1]):
            other = neighbors[row, rank]
            listed += other >= 0
            if (start <= other) & (other < stop) & ~mutual[row, rank]:
                degrees[other] += 1
        if start <= row < stop:
            degrees[row] += listed


@kernel
def _place_links(
    start: int,
    stop: int,
    neighbors: np.ndarray,
    listed_weights: np.ndarray,
    mutual: np.ndarray,
    ends: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    volumes: np.ndarray,
) -> None:
    for row in range(start, stop):
        end, volume = ends[row], 0.0
        for rank in range(neighbors.shape[1]):
            if neighbors[row, rank] >= 0:
                targets[end] = neighbors[row, rank]
                weights[end] = listed_weights[row, rank] * (1 + mutual[row, rank])
                volume += weights[end]
                end += 1
        ends[row], volumes[row] = end, volume
    for row in range(neighbors.shape[0]):
        for rank in range(neighbors.shape[1]):
            other = neighbors[row, rank]
            if (start <= other) & (other < stop) & ~mutual[row, rank]:
                targets[ends[other]] = row
                weights[ends[other]] = listed_weights[row, rank]
                volumes[other] += listed_weights[row, rank]
                ends[other] += 1


@kernel
def _list_members(groups: np.ndarray, ends: np.ndarray, members: np.ndarray) -> None:
    for node in range(len(groups)):
        members[ends[groups[node]]] = node
        ends[groups[node]] += 1


@kernel
def _sum_links(
    start: int,
    stop: int,
    starts: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    member_starts: np.ndarray,
    members: np.ndarray,
    sums: np.ndarray,
    new_targets: np.ndarray,
    new_weights: np.ndarray,
    degrees: np.ndarray,
) -> int:
    used = 0
    for group in range(start, stop):
        first = used
        sums[group] = 1.0  # as if already met, so that inside links are left out
        for member in range(member_starts[group], member_starts[group + 1]):
            node = members[member]
            for link in range(starts[node], starts[node + 1]):
                other = np.uint32(groups[np.uint32(targets[link])])
                new_targets[used] = other
                used += sums[other] == 0
                sums[other] += weights[link]
        for link in range(first, used):
            new_weights[link] = sums[new_targets[link]]
            sums[new_targets[link]] = 0.0
        sums[group] = 0.0
        degrees[group] = used - first
    return used
