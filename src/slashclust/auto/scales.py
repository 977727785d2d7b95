"""Partitions of the graph from fine to coarse, and the choice of one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from slashclust.graph.moves import move_nodes
from slashclust.graph.weighted import Graph, contract

_DETAIL_REWARD = 0.036
_LUMP_PENALTY = 0.22
_STEP = 2**0.5
_HOPELESS_LEAK = 0.5


class Scale(NamedTuple):
    """A partition of a graph's nodes at one modularity resolution."""

    resolution: float
    labels: np.ndarray
    leak: float  # the share of link weight that runs between clusters
    count: float  # the effective number of clusters: 1 / the sum of their squared shares

    @property
    def score(self) -> float:
        return _reward(self.count) - self.leak


def _reward(count: float) -> float:
    """The leak that is a fair price for this many clusters."""
    return _DETAIL_REWARD * np.log(count) - _LUMP_PENALTY / count


def small_groups(graph: Graph) -> np.ndarray:
    """Groups of about ten closely linked nodes, which then stand in for them."""
    return move_nodes(graph, None, max(len(graph) / 300, min(len(graph) / 3, 100)))


def sweep_scales(graph: Graph) -> list[Scale]:
    """Ever coarser partitions, as far as one could still have the best score."""
    scales: list[Scale] = []
    for scale in _anneal(graph):
        scales.append(scale)
        if _reward(scale.count) <= max(scale.score for scale in scales):
            break
    return scales


def _anneal(graph: Graph) -> Iterator[Scale]:
    """Lower the resolution by steps. At each, clusters merge, and then single nodes move to mend the boundaries."""
    total = graph.volumes.sum()
    resolution, labels, clusters = len(graph) / 3, np.arange(len(graph), dtype=np.int32), graph
    while resolution > 1e-3:
        leak = clusters.weights.sum(dtype=float) / total
        yield Scale(resolution, labels, leak, total**2 / np.square(clusters.volumes).sum())
        resolution /= _STEP**3 if leak > _HOPELESS_LEAK else _STEP
        merged = move_nodes(clusters, None, resolution)
        if merged.max() + 1 < len(clusters):
            labels = move_nodes(graph, merged[labels], resolution)
            clusters = contract(graph, labels)
