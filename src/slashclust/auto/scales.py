"""Partitions of a graph by modularity, from fine to coarse."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from slashclust.auto.constants import DETAIL_REWARD, LEAVES_PER_CLUSTER, LUMP_PENALTY, MOST_LEAVES
from slashclust.core.labels import compact
from slashclust.core.union_find import components
from slashclust.graph.moves import move_nodes
from slashclust.graph.weighted import Graph, contract

_STEP = 2
_HOPELESS_STEP = 2**1.5
_HOPELESS_LEAK = 0.5
_MANY_LINKS = 200_000  # with fewer, the units would grow too coarse to show a faint boundary


class Scale(NamedTuple):
    """A partition of a graph's nodes at one modularity resolution."""

    resolution: float
    labels: np.ndarray
    leak: float  # the share of link weight that runs between clusters
    clusters: float  # the effective number of clusters: 1 / the sum of their squared shares

    @property
    def score(self) -> float:
        """The leak that is a fair price for this many clusters, less their leak."""
        return DETAIL_REWARD * np.log(self.clusters) - LUMP_PENALTY / self.clusters - self.leak


class NestedScales(NamedTuple):
    """Scales from fine to coarse. Their labels nest, and each cluster is connected."""

    scales: list[Scale]
    usual: int  # the one of greatest score: a convention, which the cut takes as a hint
    modularity: float  # the greatest of any scale


def find_levels(graph: Graph) -> NestedScales:
    """Each scale, divided along the boundaries of the coarser ones, which keeps what annealing mended."""
    scales = list(anneal(graph))
    usual = int(np.argmax([scale.score for scale in scales]))
    most = max(MOST_LEAVES, LEAVES_PER_CLUSTER * (scales[usual].labels.max() + 1))
    finest = next(place for place, scale in enumerate(scales) if scale.labels.max() < most)
    is_upper = graph.sources < graph.targets
    firsts, seconds = graph.sources[is_upper], graph.targets[is_upper]
    nested = []
    for scale in reversed(scales[finest:]):
        is_inside = np.flatnonzero(scale.labels[firsts] == scale.labels[seconds])
        firsts, seconds = firsts[is_inside], seconds[is_inside]
        nested.append(scale._replace(labels=compact(components(len(graph), firsts, seconds))))
    return NestedScales(nested[::-1], usual - finest, max(1 - scale.leak - 1 / scale.clusters for scale in scales))


def weigh_by_density(graph: Graph, sparsity: np.ndarray, inverse_dimension: float) -> Graph:
    """Weaken the links where rows are sparse, so that boundaries fall in valleys.

    In one to three dimensions a neighbour graph is blind to density, and in more it needs no help.
    """
    factors = np.exp(np.clip(-min(4.5, 32 * inverse_dimension**3) * sparsity, -12, 12))
    inside = np.maximum(graph.volumes - np.bincount(graph.sources, graph.weights, len(graph)), 0)
    single = factors.astype(np.float32)
    weights = graph.weights * np.minimum(single[graph.sources], single[graph.targets])
    volumes = factors * inside + np.bincount(graph.sources, weights, len(graph))
    return Graph(graph.starts, graph.targets, weights, np.maximum(volumes, 1e-25))


def _measure(clusters: Graph, labels: np.ndarray, resolution: float) -> Scale:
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
    yield (scale := _measure(graph, unit_of_node, resolution))
    labels = unit_of_node
    while resolution > 1e-3 and scale.leak > 0:
        is_hopeless = scale.leak > _HOPELESS_LEAK
        resolution /= _HOPELESS_STEP if is_hopeless else _STEP
        merged = move_nodes(clusters, None, resolution)
        if merged.max() + 1 == len(clusters):
            continue
        if is_hopeless and len(units.targets) > _MANY_LINKS:
            units = clusters = contract(clusters, merged)
            unit_of_node, labels = merged[scale.labels], np.arange(len(units), dtype=np.int32)
        else:
            labels = move_nodes(units, merged[labels], resolution)
            clusters = contract(units, labels)
        yield (scale := _measure(clusters, labels[unit_of_node], resolution))
