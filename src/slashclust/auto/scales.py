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


def polish_best(graph: Graph, groups: np.ndarray, scales: list[Scale]) -> Scale:
    """The best of `scales`, which partition the `groups` of the graph's nodes, once single nodes have moved too.

    Groups straddle boundaries, which tells most against the finer of two scales, so the next finer one is tried too.
    """
    best = int(np.argmax([scale.score for scale in scales]))
    polished = []
    for resolution, labels, *_ in scales[max(best - 1, 0) : best + 1]:
        labels = move_nodes(graph, labels[groups], resolution, sweeps=6)
        polished.append(_measure(contract(graph, labels), labels, resolution))
    return max(reversed(polished), key=lambda scale: scale.score)


def _measure(clusters: Graph, labels: np.ndarray, resolution: float) -> Scale:
    total = clusters.volumes.sum()
    return Scale(resolution, labels, clusters.weights.sum(dtype=float) / total, total**2 / np.square(clusters.volumes).sum())


def _anneal(graph: Graph) -> Iterator[Scale]:
    """Lower the resolution by steps. At each, clusters merge, and then single nodes move to mend the boundaries."""
    resolution, clusters = len(graph) / 3, graph
    yield (scale := _measure(graph, np.arange(len(graph), dtype=np.int32), resolution))
    while resolution > 1e-3:
        resolution /= _STEP**3 if scale.leak > _HOPELESS_LEAK else _STEP
        merged = move_nodes(clusters, None, resolution)
        if merged.max() + 1 < len(clusters):
            labels = move_nodes(graph, merged[scale.labels], resolution)
            clusters = contract(graph, labels)
            yield (scale := _measure(clusters, labels, resolution))
