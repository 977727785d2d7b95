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
    FORCED_POWER,
    LINK_JITTER,
    RIVAL_MARGIN,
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
    is_used = np.bincount(labels) > 0
    values, is_found = measures(leaves, trees, compact(labels))
    estimates = 1 / (1 + np.exp(-values @ STABILITY_WEIGHTS))
    # The weights hold for clusters that had the evidence to be found. In few dimensions even a cut through noise
    # crosses few links, so any other cluster must also be matched well.
    by_id = np.full(len(is_used), np.nan)
    by_id[is_used] = estimates * np.where(is_found, 1, np.minimum(values[:, 1], 1) ** FORCED_POWER)
    return by_id.round(6)


def measures(leaves: Leaves, trees: list[Merges], labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cluster, what `STABILITY_WEIGHTS` weigh; and whether the fit found it."""
    count, fitted_count = int(labels.max()) + 1, int(leaves.clusters.max()) + 1
    matches = _mean_jaccard(leaves, trees, labels, count)
    # A cluster that the fit found is as stable as it was, whatever has been done to the others.
    is_found = _best_jaccard(labels, leaves.clusters, leaves.masses) > SAME_CLUSTER
    if count != fitted_count and is_found.any():
        matches = np.where(is_found, np.maximum(matches, _mean_jaccard(leaves, trees, labels, fitted_count)), matches)
    clusters = contract(leaves.graph, labels)
    contacts = np.maximum(clusters.matrix().max(axis=1).toarray() / clusters.volumes, 1e-30)
    return np.column_stack([np.ones(count), matches, np.log(contacts)]), is_found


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
    """The next finer and next coarser layer, if another sample might well give them.

    That is so if, where a layer differs from the chosen one, the chosen clusters are in doubt and the jittered trees
    match its clusters better. One cluster is stable whatever the data, so its rival is the most stable finer layer.
    """
    chosen, layers, masses = hierarchy.chosen, [compact(layer) for layer in hierarchy.layers], leaves.masses

    def stabilities(labels: np.ndarray) -> np.ndarray:
        return stability(leaves, trees, labels)[labels]

    def matches(labels: np.ndarray) -> np.ndarray:
        return measures(leaves, trees, labels)[0][labels, 1]

    def sizes(labels: np.ndarray) -> np.ndarray:
        return np.bincount(labels)[labels]

    if not (own := layers[chosen]).any():
        means = [np.average(stabilities(layer), weights=masses) for layer in layers[:chosen]]
        return [int(np.argmax(means))] if max(means, default=0) >= STABLE else []
    sureness, matched, rivals = stabilities(own), matches(own), []
    for layer in {chosen - 1, chosen + 1} & set(range(len(layers))):
        changed = masses * (sizes(layers[layer]) != sizes(own))
        is_in_doubt = sureness @ changed < STABLE * changed.sum()
        if is_in_doubt and (matches(layers[layer]) - matched) @ changed > RIVAL_MARGIN * changed.sum():
            rivals.append(layer)
    return sorted(rivals)
