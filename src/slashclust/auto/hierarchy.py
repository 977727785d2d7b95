"""The tree over the leaves, and its cuts. None of this needs the rows, so a fitted model can be cut again."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from slashclust.auto.constants import LAYER_STEPS, LAYERS, REAL_LINK, SPLINTER
from slashclust.core.errors import InputError
from slashclust.core.labels import compact, intersect, largest_first
from slashclust.core.stored import LENGTHS, NOT_NEGATIVE, POSITIVE, Expect, indices, stored
from slashclust.core.union_find import components
from slashclust.core.validate import whole_number
from slashclust.graph.agglomerate import agglomerate
from slashclust.graph.weighted import Graph, contract


@stored("leaves")
@dataclass(frozen=True)
class Leaves:
    """Small groups of rows that no cut divides."""

    graph: Graph
    masses: np.ndarray  # the weight of each leaf's rows, outliers apart
    pieces: np.ndarray
    clusters: np.ndarray
    total_mass: float  # of all rows, outliers too
    usual_mass: float  # of one distinct row
    are_heaps: bool = False  # whether heaps of near copies are leaves, and so deserve a layer

    def check(self) -> None:
        expect, count = Expect(self), len(self.graph)
        expect.that(expect.array("masses", "float64", (count,), NOT_NEGATIVE).any(), "masses", "is empty")
        expect.numbering("pieces", "int32", count)
        expect.numbering("clusters", "int32", count)
        expect.number("total_mass", POSITIVE)
        expect.number("usual_mass", POSITIVE)


@stored("hierarchy")
@dataclass(frozen=True)
class Hierarchy:
    """A tree and its layers, as labels for the leaves."""

    tips: np.ndarray  # each leaf's place in `linkage`; leaves under the least cluster size share one
    linkage: np.ndarray
    layers: np.ndarray  # (layers, leaves), fine to coarse
    chosen: int
    is_stray: np.ndarray  # leaves of a cluster that is too small, and has no real link to another
    names: tuple[str, ...] = ()  # by id in the chosen layer; empty or missing for a cluster without one
    used_ids: int = 0  # ids below this are not given out again
    is_steered: bool = False  # whether the user chose or edited that layer

    def check(self) -> None:
        expect = Expect(self)
        leaves = len(expect.array("is_stray", "bool", (None,)))
        tips = expect.numbering("tips", "int32", leaves)
        children = expect.array("linkage", "float64", (tips - 1, 4), LENGTHS)[:, :2]
        is_tree = np.array_equal(np.sort(children, axis=None), np.arange(2 * tips - 2))
        expect.that(is_tree and (children < tips + np.arange(tips - 1)[:, None]).all(), "linkage", "is no tree")
        layers = len(expect.array("layers", "int32", (None, leaves), (0, 2**24 + leaves)))
        expect.that(layers <= 64, "layers", "are too many")
        expect.number("chosen", indices(layers))
        expect.number("used_ids", NOT_NEGATIVE)
        expect.that(len(self.names) <= self.id_count, "names", "are too many")

    @property
    def labels(self) -> np.ndarray:
        return self.layers[self.chosen]

    @property
    def id_count(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def next_id(self) -> int:
        return max(self.used_ids, self.id_count)

    def cut_tips(self, count: int) -> np.ndarray:
        """A label for each tip, with the tree cut into `count` branches."""
        return _after_merges(self.linkage, len(self.linkage) + 1 - count)

    def all_names(self) -> list[str]:
        return [*self.names, *[""] * (self.id_count - len(self.names))]


def check_sizes(n_clusters: int | None, min_cluster_size: int | None) -> None:
    for name, value in ("n_clusters", n_clusters), ("min_cluster_size", min_cluster_size):
        if value is not None:
            whole_number(name, value)


def cut_tree(leaves: Leaves, n_clusters: int | None, min_cluster_size: int | None) -> Hierarchy:
    """The tree and its layers. Raises `TooManyClusters` if the leaves are too few."""
    check_sizes(n_clusters, min_cluster_size)
    if min_cluster_size is not None:
        if min_cluster_size > leaves.total_mass:
            raise InputError(f"min_cluster_size is {min_cluster_size}, but there are only {leaves.total_mass:g} rows")
        return build_hierarchy(leaves, n_clusters, min_cluster_size)
    try:
        return build_hierarchy(leaves, n_clusters, default_least_size(leaves))
    except TooManyClusters:
        return build_hierarchy(leaves, n_clusters, 0)


def default_least_size(leaves: Leaves) -> float:
    """Weights under 1 are read as shares, not as counts."""
    unit = min(1.0, leaves.usual_mass)
    return unit * least_rows(leaves.total_mass / unit)


def least_rows(rows: float) -> int:
    """The fewest rows that make a cluster: five, or fewer in tiny data."""
    return int(np.clip(rows // 10, 2, 5))


def build_hierarchy(leaves: Leaves, n_clusters: int | None, least: float) -> Hierarchy:
    """Cut into `n_clusters`, or else the leaves' own clusters, with every cluster of every layer weighing `least`."""
    clusters = _absorb_small(leaves.graph, leaves.masses, leaves.clusters, least)
    sizes = np.bincount(clusters, leaves.masses)
    if sizes.max() < least:
        clusters, sizes = np.zeros_like(clusters), sizes.sum(keepdims=True)
    is_stray = sizes[clusters] < min(least, sizes.max())
    masses = np.where(is_stray, 0, leaves.masses)
    clusters = _adopt(leaves.graph, clusters, sizes < min(least, sizes.max()), int(sizes.argmax()))
    if n_clusters is not None:  # or else every island would be a cluster before any large one is divided
        sizeable = np.count_nonzero(np.bincount(clusters, masses) * n_clusters >= SPLINTER * masses.sum())
        clusters = absorb_smallest(leaves.graph, masses, clusters, max(n_clusters, int(sizeable)))
    pieces = _absorb_small(leaves.graph, masses, intersect(leaves.pieces, clusters), least, clusters)
    tips = _absorb_small(leaves.graph, masses, np.arange(len(masses), dtype=np.int32), least, pieces)

    first_leaves = np.unique(tips, return_index=True)[1]
    if n_clusters is not None and n_clusters > len(first_leaves):
        groups = f"groups of at least {least:g} rows" if least else "groups of rows, outliers apart"
        raise TooManyClusters(f"n_clusters is {n_clusters}, but the tree has only {len(first_leaves)} {groups}")
    linkage = agglomerate(contract(leaves.graph, tips), [pieces[first_leaves], clusters[first_leaves]])
    chosen = len(first_leaves) - (n_clusters or clusters.max() + 1)
    merge_counts = _layer_merge_counts(linkage, np.bincount(tips, masses), chosen, leaves.are_heaps)
    layers = [largest_first(_after_merges(linkage, merges)[tips], masses) for merges in merge_counts]
    return Hierarchy(tips, linkage, np.array(layers), merge_counts.index(chosen), is_stray)


class TooManyClusters(InputError):
    """More clusters were asked for than the tree has tips."""


def _after_merges(linkage: np.ndarray, merges: int) -> np.ndarray:
    tips = len(linkage) + 1
    return compact(components(tips + merges, linkage[:merges, :2].ravel(), tips + np.arange(merges).repeat(2))[:tips])


def _layer_merge_counts(linkage: np.ndarray, masses: np.ndarray, chosen: int, with_tips: bool) -> list[int]:
    shares = (masses / masses.sum()).tolist()
    squares = [sum(share**2 for share in shares)]
    for first, second in linkage[:, :2].astype(int).tolist():
        shares.append(shares[first] + shares[second])
        squares.append(squares[-1] + 2 * shares[first] * shares[second])
    log_squares = np.log(squares)
    below_root = log_squares[: max(len(linkage), 1)]  # one cluster is a layer only if it is the answer
    nearest = (int(np.abs(below_root - log_squares[chosen] + np.log(step)).argmin()) for step in LAYER_STEPS)
    distinct = dict.fromkeys([int(chosen), *[0] * with_tips, *nearest])
    return sorted([*distinct][:LAYERS])


def _strongest(links: sp.coo_array, usable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node that has a usable link, and the other end of its strongest."""
    order = np.flatnonzero(usable)[np.argsort(-links.data[usable], kind="stable")]
    nodes, first = np.unique(links.row[order], return_index=True)
    return nodes, links.col[order[first]]


def _absorb_small(
    graph: Graph, masses: np.ndarray, labels: np.ndarray, least: float, within: np.ndarray | None = None
) -> np.ndarray:
    """Merge each cluster under `least` into the one that it links to most.

    With `within`, a coarser labelling, it stays in its label and always finds a home. Without, it needs a real link.
    """
    while (is_small := (sizes := np.bincount(labels, masses)) < least).any():
        contracted = contract(graph, labels)
        links = contracted.matrix().tocoo()
        if within is None:
            allowed = links.data > REAL_LINK * contracted.volumes[links.row]
            small, hosts = _strongest(links, is_small[links.row] & allowed)
        else:
            parents = np.empty(len(sizes), np.int32)
            parents[labels] = within
            small, hosts = _strongest(links, is_small[links.row] & (parents[links.row] == parents[links.col]))
            if not len(small):
                largest = np.empty(parents.max() + 1, np.int32)
                largest[parents[np.argsort(sizes, kind="stable")]] = np.argsort(sizes, kind="stable")
                small = np.flatnonzero(is_small & (largest[parents] != np.arange(len(sizes))))
                hosts = largest[parents[small]]
        if not len(small):
            break
        labels = compact(components(len(sizes), small, hosts))[labels]
    return labels


def absorb_smallest(graph: Graph, masses: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Merge the smallest clusters into those that they link to most, until `count` are left or they have no link."""
    while (surplus := labels.max() + 1 - count) > 0:
        contracted, sizes = contract(graph, labels), np.bincount(labels, masses)
        links, is_small = contracted.matrix().tocoo(), np.zeros(len(sizes), bool)
        is_small[np.argsort(sizes, kind="stable")[:surplus]] = True
        # Weights are taken beside the square root of the host's volume, or the largest would take them all.
        links.data = links.data / np.sqrt(contracted.volumes[links.col])
        small, hosts = _strongest(links, is_small[links.row])
        if not len(small):
            break
        labels = compact(components(len(sizes), small, hosts))[labels]
    return labels


def _adopt(graph: Graph, clusters: np.ndarray, is_stray: np.ndarray, largest: int) -> np.ndarray:
    """Give each stray cluster to the full one that it links to most, however faintly."""
    if not is_stray.any():
        return clusters
    links = contract(graph, clusters).matrix().tocoo()
    homes = np.where(is_stray, largest, np.arange(len(is_stray)))
    strays, hosts = _strongest(links, is_stray[links.row] & ~is_stray[links.col])
    homes[strays] = hosts
    return compact(homes)[clusters]
