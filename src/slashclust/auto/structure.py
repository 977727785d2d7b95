"""All that a fit learns about the distinct rows, before the number and size of clusters are settled."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from slashclust.auto.hierarchy import Leaves
from slashclust.auto.links import Links, Surroundings
from slashclust.auto.outliers import Lengths, enclosing
from slashclust.auto.partition import given_partition, partition
from slashclust.core.labels import compact
from slashclust.graph.weighted import Graph, contract

type Attach = Callable[[np.ndarray, np.ndarray], np.ndarray]  # fills in the labels that are -1, from lists

VOTERS = 10
_DENSE_COPIES = 5  # a row with this many copies is no outlier, however far the next row is
_MOST_BRIDGES = 50_000


class Standing(NamedTuple):
    """Where each of some distinct rows stands among the clusters."""

    leaf: np.ndarray  # an outlier has the leaf of its nearest other row
    is_outlier: np.ndarray
    radius: np.ndarray  # as in `Surroundings`
    voters: np.ndarray  # its best few links, whose labels give its probability


@dataclass(frozen=True)
class Structure:
    """The leaves, and each distinct row's standing."""

    leaves: Leaves
    usual_radius: np.ndarray  # by leaf: the median in its cluster
    farthest_radius: np.ndarray  # by leaf: past this, a row is an outlier
    rows: Standing


def find_structure(
    links: Links,
    graph: Graph,
    around: Surroundings,
    masses: np.ndarray,
    attach: Attach,
    lengths: Lengths | None,
    obvious: np.ndarray | None,
    single_rows: bool,
) -> Structure:
    """Cluster the rows. `obvious` clusters replace the cut, and `single_rows` makes each row a leaf."""
    found = partition(links, graph, around, masses) if obvious is None else given_partition(obvious, around)
    if lengths is not None:
        found.fences[enclosing(found.clusters, found.medians, masses, lengths)] = -np.inf
    is_outlier = flag_outliers(around.radius, found.fences[found.clusters], masses, np.median(masses), links.neighbors)
    inliers = np.flatnonzero(~is_outlier)
    host = attach(np.where(is_outlier, -1, np.arange(len(masses), dtype=np.int32)), links.neighbors)
    host[host < 0] = inliers[0]
    leaf = compact(host if single_rows else found.leaves[host])

    centres = best_rows(leaf[inliers], graph.volumes[inliers], inliers)
    clusters, leaf_masses = found.clusters[centres], np.bincount(leaf, masses * ~is_outlier)
    leaves = tie_leaves(contract(graph, leaf), leaf_masses, found.pieces[centres], clusters, centres, lengths)
    voters = np.full((len(masses), VOTERS), -1, np.int32)
    voters[:, : links.neighbors.shape[1]] = links.neighbors[:, :VOTERS]
    standing = Standing(leaf, is_outlier, around.radius, voters)
    return Structure(leaves, np.exp(found.medians[clusters]), np.exp(found.fences[clusters]), standing)


def flag_outliers(
    radius: np.ndarray, fences: np.ndarray, masses: np.ndarray, usual_mass: float, neighbors: np.ndarray
) -> np.ndarray:
    """The rows that are past their fence or have no neighbour, unless that is all of them."""
    is_outlier = ((np.log(radius) > fences) | (neighbors[:, 0] < 0)) & (masses < _DENSE_COPIES * usual_mass)
    return is_outlier & ~is_outlier.all()


def tie_leaves(
    graph: Graph,
    masses: np.ndarray,
    pieces: np.ndarray,
    clusters: np.ndarray,
    centres: np.ndarray,
    lengths: Lengths | None,
) -> Leaves:
    """Leaves from their graph and their values, with bridges if `lengths` can measure between their `centres`."""
    clusters, ties = compact(clusters), graph.matrix()
    if lengths is not None:
        ties = ties + _bridges(clusters, graph.volumes, centres, lengths)
    return Leaves(Graph.from_matrix((ties + ties.T) / 2, graph.volumes), masses, compact(pieces), clusters)


def best_rows(labels: np.ndarray, merits: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each label, the last of its `rows` of greatest merit."""
    best = np.zeros(labels.max() + 1, merits.dtype)
    np.maximum.at(best, labels, merits)
    winners, chosen = merits == best[labels], np.empty(len(best), np.int32)
    chosen[labels[winners]] = rows[winners]
    return chosen


def _bridges(
    clusters: np.ndarray,
    volumes: np.ndarray,
    centres: np.ndarray,
    lengths: Lengths,
) -> sp.coo_array:
    """Very faint links between the clusters' centres, so that clusters with no real link merge nearest first."""
    sizes = np.bincount(clusters, volumes)
    leaves = best_rows(clusters, volumes, np.arange(len(clusters)))
    largest = np.argsort(-sizes, kind="stable")[: max(1, _MOST_BRIDGES // len(sizes))]
    firsts, seconds = np.nonzero(np.arange(len(sizes))[:, None] != largest)
    seconds = largest[seconds]
    apart = np.maximum(lengths(centres[leaves[firsts]], centres[leaves[seconds]]), 1e-30, dtype=float)
    closeness = (apart.min(initial=1e30) / apart) ** 2
    weights = np.maximum(1e-10 * closeness * sizes[firsts] * sizes[seconds] / sizes.sum(), 1e-30)
    return sp.coo_array((weights, (leaves[firsts], leaves[seconds])), shape=(len(clusters), len(clusters)))
