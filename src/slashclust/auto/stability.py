"""How surely each cluster would come back from another sample.

Another sample changes how strongly the leaves are linked, and the number of clusters a little. So the tree is built
again from jittered links, cut at about the same count, and compared with the clusters. Leaves do not divide, so
that misses the rows that would cross a boundary: the share of a cluster's links that lead to its closest neighbour
stands for those.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from slashclust.auto.constants import (
    COUNT_JITTER,
    LINK_JITTER,
    NEARLY_AS_STABLE,
    REAL_LINK,
    SAME_CLUSTER,
    STABILITY_WEIGHTS,
    STABLE,
    TRIALS,
)
from slashclust.auto.edits import overlaps
from slashclust.auto.hierarchy import Hierarchy, Leaves
from slashclust.core.labels import compact
from slashclust.core.union_find import components
from slashclust.graph.agglomerate import nearest_merges
from slashclust.graph.weighted import Graph, contract


class Merges(NamedTuple):
    """A tree of the leaves, nearest pair first."""

    pairs: np.ndarray
    distances: np.ndarray

    def cut(self, count: int, factor: float) -> np.ndarray:
        """About `factor` times `count` clusters. A wide gap in the distances is not crossed, since no sample would."""
        leaves = len(self.pairs) + 1
        made = leaves - count
        if 0 < made < leaves - 1:
            level = np.sqrt(self.distances[made - 1] * self.distances[made])
            low, high = np.searchsorted(self.distances, [level / 2, level * 2])
            made = int(np.clip(leaves - round(count * factor), low, high))
        return compact(components(leaves, self.pairs[:made, 0], self.pairs[:made, 1]))


def jittered_trees(graph: Graph) -> list[Merges]:
    rng, upper, trees = np.random.default_rng(0), sp.triu(graph.matrix(), format="csr"), []
    for _ in range(TRIALS):
        links = upper.copy()
        links.data *= rng.lognormal(-(LINK_JITTER**2) / 2, LINK_JITTER, links.nnz).astype(np.float32)
        trees.append(
            Merges(*nearest_merges(Graph.from_matrix(links + links.T, graph.volumes), np.zeros(len(graph), np.int32)))
        )
    return trees


def stability(leaves: Leaves, trees: list[Merges], labels: np.ndarray) -> np.ndarray:
    """For each id among the leaves' `labels`, from 0 to 1; NaN for an unused id."""
    is_used, dense = np.bincount(labels) > 0, compact(labels)
    count, fitted_count = int(is_used.sum()), int(leaves.clusters.max()) + 1
    matches = _mean_jaccard(leaves, trees, dense, count)
    # A cluster that the fit found is as stable as it was, whatever has been done to the others.
    is_found = _best_jaccard(dense, leaves.clusters, leaves.masses) > SAME_CLUSTER
    if count != fitted_count and is_found.any():
        matches = np.where(is_found, np.maximum(matches, _mean_jaccard(leaves, trees, dense, fitted_count)), matches)
    clusters = contract(leaves.graph, dense)
    contacts = np.maximum(clusters.matrix().max(axis=1).toarray() / clusters.volumes, 1e-30)
    estimates = 1 / (1 + np.exp(-np.column_stack([np.ones(count), matches, np.log(contacts)]) @ STABILITY_WEIGHTS))
    # The weights hold for clusters that had the evidence to be found. In few dimensions even a cut through noise
    # crosses few links, so any other cluster must also be matched.
    by_id = np.full(len(is_used), np.nan)
    by_id[is_used] = estimates * np.where(is_found, 1, np.minimum(matches, 1))
    return by_id


def _mean_jaccard(leaves: Leaves, trees: list[Merges], labels: np.ndarray, count: int) -> np.ndarray:
    """Each cluster's mean Jaccard index with its best match, in cuts into about `count` clusters."""
    cuts = (tree.cut(count, factor) for tree in trees for factor in (1 / COUNT_JITTER, 1, COUNT_JITTER))
    return np.mean([_best_jaccard(labels, cut, leaves.masses) for cut in cuts], axis=0)


def _best_jaccard(labels: np.ndarray, others: np.ndarray, masses: np.ndarray) -> np.ndarray:
    (own, match), shared = overlaps(labels, others, masses)
    unions, best = (
        np.bincount(labels, masses)[own] + np.bincount(others, masses)[match] - shared,
        np.zeros(labels.max() + 1),
    )
    np.maximum.at(best, own, shared / np.maximum(unions, 1e-300))
    return best


def alternative_layers(leaves: Leaves, trees: list[Merges], hierarchy: Hierarchy) -> list[int]:
    """The next finer and next coarser layer, if they are about as stable as the chosen one."""

    def mean_stability(labels: np.ndarray) -> float:
        sizes = np.bincount(labels := compact(labels), leaves.masses)
        return float(_mean_jaccard(leaves, trees, labels, len(sizes)) @ sizes / sizes.sum())

    def leak(labels: np.ndarray) -> float:
        return float(contract(leaves.graph, compact(labels)).weights.sum() / leaves.graph.volumes.sum())

    chosen, layers = hierarchy.chosen, hierarchy.layers
    # One cluster is stable whatever the data, so it sets no bar. Joining clusters that do not touch is no rival.
    bar = mean_stability(layers[chosen]) - NEARLY_AS_STABLE if np.ptp(layers[chosen]) else 0
    rivals = [chosen - 1] * (chosen > 0)
    if chosen + 1 < len(layers) and leak(layers[chosen]) - leak(layers[chosen + 1]) > REAL_LINK:
        rivals.append(chosen + 1)
    return [layer for layer in rivals if mean_stability(layers[layer]) >= max(bar, STABLE)]
