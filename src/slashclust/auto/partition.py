"""The cut: from the rows' links to clusters and outliers."""

from typing import NamedTuple

import numpy as np

from slashclust.auto.links import Links, Surroundings
from slashclust.auto.outliers import cluster_fences, fences
from slashclust.auto.scales import choose_scales, polish_each, small_groups
from slashclust.auto.seams import join_seams, tally
from slashclust.auto.tight import SMALL_DATA, tight_scales
from slashclust.core.labels import intersect
from slashclust.graph.weighted import Graph, contract


class Partition(NamedTuple):
    """Three nested labellings of the rows, coarse to fine, and each cluster's median and greatest log radius."""

    clusters: np.ndarray
    pieces: np.ndarray  # the clusters before their seams were closed
    leaves: np.ndarray
    medians: np.ndarray
    fences: np.ndarray  # -inf for background scatter


def partition(links: Links, graph: Graph, around: Surroundings, masses: np.ndarray) -> Partition:
    """Choose a scale, polish its boundaries row by row, and close those that are only seams."""
    groups = small_groups(graph)
    rivals, finer, fine = choose_scales(contract(graph, groups))
    rivals = polish_each(graph, groups, rivals)
    if len(graph) <= SMALL_DATA:
        rivals += tight_scales(rivals, finer, groups, graph, links, float(np.median(around.thinness)))
    pieces = max(rivals, key=lambda scale: scale.score).labels
    sums = tally(links, pieces, sparsity(np.log(around.radius), links, around, masses), around.thinness)
    clusters = join_seams(sums)[pieces]
    limits = cluster_fences(clusters, np.log(around.radius), clusters[links.densest], masses)
    return Partition(clusters, pieces, intersect(fine.labels[groups], pieces), *limits)


def given_partition(clusters: np.ndarray, around: Surroundings) -> Partition:
    """The partition with these clusters, in which each row is a leaf."""
    return Partition(
        clusters, clusters, np.arange(len(clusters), dtype=np.int32), *fences(clusters, np.log(around.radius))
    )


def sparsity(log_radius: np.ndarray, links: Links, around: Surroundings, masses: np.ndarray) -> np.ndarray:
    """The log of the radius that each row would have if the copies around it were spread out."""
    if masses.min() == masses.max():
        return log_radius
    nearby = links.neighbors[:, :8]
    log_masses = np.log(masses)
    crowding = (log_masses + np.where(nearby >= 0, log_masses[nearby], log_masses[:, None]).sum(axis=1)) / (
        nearby.shape[1] + 1
    )
    return log_radius - np.median(around.thinness) * crowding
