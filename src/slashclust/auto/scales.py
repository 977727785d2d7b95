"""Partitions of the graph from fine to coarse, and the choice of one."""

from collections.abc import Iterator
from functools import partial
from operator import getitem
from typing import NamedTuple

import numpy as np

from slashclust.core.threads import parallel_map
from slashclust.graph.moves import move_nodes
from slashclust.graph.weighted import Graph, contract
from slashclust.partitioned import Each, Part, Partition
from slashclust.partitioned.graphs import Summand, add_graphs, contract_part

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


def polish(
    rows: Partition, graphs: Each[Graph], groups: Each[np.ndarray], volumes: np.ndarray, scales: list[Scale]
) -> list[Scale]:
    """Scales of the `groups`, which have these `volumes`, as scales of the rows, once those have moved singly."""
    leaky = [scale for scale in scales if scale.leak > 0]
    (moved,) = rows.keep(rows.share(rows.map(_move_rows, rows.parts, graphs, groups, volumes, leaky)))
    sums = rows.gather(rows.map(_contract_each, graphs, moved))
    polished = []
    for place, scale in enumerate(leaky):
        clusters = add_graphs([part[place] for part in sums], scale.labels.max() + 1)
        numbers = np.cumsum(clusters.volumes > 0, dtype=np.int32) - 1  # a cluster may have lost all its rows
        polished.append(
            measure(clusters, rows.map(np.take, numbers, rows.map(getitem, moved, place)), scale.resolution)
        )
    return [polished.pop(0) if s.leak > 0 else s._replace(labels=rows.map(np.take, s.labels, groups)) for s in scales]


def _move_rows(
    part: Part, graph: Graph, groups: np.ndarray, volumes: np.ndarray, scales: list[Scale]
) -> tuple[np.ndarray, ...]:
    """Threads share the work of one scale only on a graph of many links, and else take one each."""

    def move(scale: Scale) -> np.ndarray:
        totals = np.bincount(scale.labels, volumes)
        return move_nodes(graph, scale.labels[groups], scale.resolution, POLISH_SWEEPS, totals)[: part.own]

    return tuple(map(move, scales) if len(graph.targets) > _SHARED_POLISH else parallel_map(move, scales))


def _contract_each(graph: Graph, labellings: tuple[np.ndarray, ...]) -> list[Summand]:
    contract_by = partial(contract_part, graph)
    return list(
        map(contract_by, labellings) if len(graph.targets) > _SHARED_POLISH else parallel_map(contract_by, labellings)
    )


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
