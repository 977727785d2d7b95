"""Partitions of the graph from fine to coarse, and the choice of one."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from slashclust.core.threads import parallel_map
from slashclust.graph.moves import move_nodes
from slashclust.graph.weighted import Graph, contract

_DETAIL_REWARD = 0.037
_LUMP_PENALTY = 0.22
_STEP = 2**0.5
_HOPELESS_LEAK = 0.5
_LEAVES = 2000
_LEAVES_PER_CLUSTER = 8
_MANY_LINKS = 200_000
_SHARED_POLISH = 4_000_000  # links
POLISH_SWEEPS = 6


class Scale(NamedTuple):
    """A partition of a graph's nodes at one modularity resolution."""

    resolution: float
    labels: np.ndarray
    leak: float  # the share of link weight that runs between clusters
    clusters: float  # the effective number of clusters: 1 / the sum of their squared shares

    @property
    def score(self) -> float:
        return _reward(self.clusters) - self.leak


def _reward(count: float) -> float:
    """The leak that is a fair price for this many clusters."""
    return _DETAIL_REWARD * np.log(count) - _LUMP_PENALTY / count


def small_groups(graph: Graph) -> np.ndarray:
    """Groups of about ten closely linked nodes, which then stand in for them. Few nodes get smaller groups."""
    return move_nodes(graph, None, max(len(graph) / 300, min(len(graph) / 3, 100)))


class Choice(NamedTuple):
    """Scales of a graph of groups.

    Groups straddle boundaries, which tells most against the finer of two scales, so the best has the next as a rival.
    """

    rivals: list[Scale]  # coarser first
    finer: list[Scale]
    leaves: Scale  # for the tree


def choose_scales(graph: Graph) -> Choice:
    scales: list[Scale] = []
    for scale in anneal(graph):
        scales.append(scale)
        if _reward(scale.clusters) <= max(scale.score for scale in scales):
            break  # no coarser scale can win, even with no leak
    best = int(np.argmax([scale.score for scale in scales]))
    most_leaves = max(_LEAVES, _LEAVES_PER_CLUSTER * (scales[best].labels.max() + 1))
    first = max(best - 1, 0)
    return Choice(
        scales[first : best + 1][::-1], scales[:first], next(s for s in scales if s.labels.max() < most_leaves)
    )


def polish_each(graph: Graph, groups: np.ndarray, scales: list[Scale]) -> list[Scale]:
    """`polish` each scale. Threads share the work of one only on a graph of many links, and else take one each."""
    if len(graph.targets) > _SHARED_POLISH:
        return [polish(graph, groups, scale) for scale in scales]
    return parallel_map(partial(polish, graph, groups), scales)


def polish(graph: Graph, groups: np.ndarray, scale: Scale) -> Scale:
    """A scale of the `groups` as a scale of the graph's own nodes, once those have moved singly."""
    if scale.leak == 0:
        return scale._replace(labels=scale.labels[groups])
    labels = move_nodes(graph, scale.labels[groups], scale.resolution, sweeps=POLISH_SWEEPS)
    return measure(contract(graph, labels), labels, scale.resolution)


def measure(clusters: Graph, labels: np.ndarray, resolution: float) -> Scale:
    """The scale of `labels`, given the graph contracted to them."""
    total = clusters.volumes.sum()
    return Scale(
        resolution, labels, clusters.weights.sum(dtype=float) / total, total**2 / np.square(clusters.volumes).sum()
    )


def anneal(graph: Graph) -> Iterator[Scale]:
    """Lower the resolution by steps. At each, clusters merge, and then smaller units move to mend the boundaries.

    The units are the graph's nodes or, if those have many links, the clusters of a scale too fine to be chosen.
    """
    # A large graph starts near the scale of its groups: the steps before that would cost most and change least.
    resolution, clusters = max(len(graph) / 25, min(len(graph) / 3, 1500)), graph
    units, unit_of_node = graph, np.arange(len(graph), dtype=np.int32)
    yield (scale := measure(graph, unit_of_node, resolution))
    labels = unit_of_node
    while resolution > 1e-3:
        is_hopeless = scale.leak > _HOPELESS_LEAK
        resolution /= _STEP**3 if is_hopeless else _STEP
        merged = move_nodes(clusters, None, resolution)
        if merged.max() + 1 == len(clusters):
            continue
        if is_hopeless and len(units.targets) > _MANY_LINKS:
            units = clusters = contract(clusters, merged)
            unit_of_node, labels = merged[scale.labels], np.arange(len(units), dtype=np.int32)
        else:
            labels = move_nodes(units, merged[labels], resolution)
            clusters = contract(units, labels)
        yield (scale := measure(clusters, labels[unit_of_node], resolution))
