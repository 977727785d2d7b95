"""From the rows' links to a tree of merges on the driver, and what the parts measure of it."""

from typing import NamedTuple

import numpy as np

from slashclust.auto.borders import LinkSums, RowSums, tally
from slashclust.auto.constants import PROJECTED_ROWS, PROJECTED_VALUES
from slashclust.auto.dips import Profiles, find_profiles
from slashclust.auto.features import Measurements
from slashclust.auto.links import Links, Surroundings
from slashclust.auto.merges import MergeTree
from slashclust.auto.scales import find_levels, weigh_by_density
from slashclust.distances import get_metric
from slashclust.graph.agglomerate import agglomerate
from slashclust.graph.weighted import Graph, contract
from slashclust.partitioned import Each, Part, Partition
from slashclust.partitioned.graphs import contract_parts
from slashclust.partitioned.labels import Drawn, add_up, draw_rows

_ROWS_PER_LEAF = 4  # in the sample, if it has room


class Linked(NamedTuple):
    """The rows, with what the stages before the cut found. Values cover the ghosts too."""

    rows: Partition
    metric: str
    columns: int  # 0 unless the rows are dense vectors
    gaps: Each[np.ndarray]  # this and `densest` are of own rows only
    around: Each[Surroundings]
    densest: Each[np.ndarray]
    sparsity: Each[np.ndarray]
    links: Each[Links]
    graphs: Each[Graph]
    groups: Each[np.ndarray]
    group_count: int


class Measured(NamedTuple):
    graph: Graph  # of the groups, weighed by density
    volumes: np.ndarray  # of the groups, as their rows have them
    leaf_of_group: np.ndarray
    known: Measurements


def measure_tree(linked: Linked) -> Measured:
    """Build the tree through the levels of the groups' graph, and measure each merge."""
    rows = linked.rows
    sums = add_up(rows.gather(rows.map(_sum_groups, rows.parts, linked.groups, linked.sparsity, linked.around)))
    sparsity, inverse_dimensions = sums[:, 1:].T / sums[:, 0]
    usual_sparsity, inverse_dimension = (
        float(np.median(sparsity)),
        float(np.clip(np.median(inverse_dimensions), 0.01, 1)),
    )
    graph = contract_parts(rows, linked.graphs, linked.groups, linked.group_count)
    volumes, graph = graph.volumes, weigh_by_density(graph, sparsity - usual_sparsity, inverse_dimension)

    levels = find_levels(graph)
    leaf_of_group = levels.scales[0].labels
    firsts = np.unique(leaf_of_group, return_index=True)[1]
    levels = levels._replace(scales=[scale._replace(labels=scale.labels[firsts]) for scale in levels.scales])
    tree = MergeTree.of(agglomerate(contract(graph, leaf_of_group).symmetric(), [s.labels for s in levels.scales[1:]]))

    leaf, dimension = rows.map(np.take, leaf_of_group, linked.groups), float(np.clip(1 / inverse_dimension, 1, 6))
    tallies = rows.map(
        tally, rows.parts, linked.links, linked.around, linked.sparsity, leaf, tree, usual_sparsity, dimension
    )
    by_leaf, by_node = (np.sum(parts, axis=0) for parts in zip(*rows.gather(tallies), strict=True))
    totals, inside = RowSums(*tree.totals(by_leaf).T), LinkSums(*tree.totals(by_node.sum(axis=1)).T)
    order = np.argsort(totals.rows[tree.children], axis=1, kind="stable")
    sides = np.take_along_axis(tree.children, order, axis=1)
    from_minor, from_major = (LinkSums(*by_node[tree.merges, side].T) for side in order.T)
    profiles = _sample_profiles(linked, tree, sides, leaf)
    facts = max(1, totals.links[-1] / totals.rows[-1]), inverse_dimension, dimension
    return Measured(
        graph,
        volumes,
        leaf_of_group,
        Measurements(tree, sides, totals, inside, (from_minor, from_major), levels, profiles, *facts),
    )


def _sum_groups(part: Part, groups: np.ndarray, sparsity: np.ndarray, around: Surroundings) -> np.ndarray:
    columns = None, sparsity[: part.own], around.inverse_dimension[: part.own]
    return np.column_stack([np.bincount(groups[: part.own], column) for column in columns])


def _sample_profiles(linked: Linked, tree: MergeTree, sides: np.ndarray, leaf: Each[np.ndarray]) -> Profiles | None:
    rows, metric = linked.rows, get_metric(linked.metric)
    if not linked.columns or metric.on_sets:
        return None
    most = float(np.clip(PROJECTED_VALUES / linked.columns, *PROJECTED_ROWS))
    drawn = draw_rows(rows, leaf, int(np.clip(most / tree.leaves, 1, _ROWS_PER_LEAF)), most)
    ids, leaves, weights = map(
        np.concatenate, zip(*rows.gather(rows.map(_sample, rows.parts, drawn, leaf)), strict=True)
    )
    order = np.argsort(tree.starts[leaves], kind="stable")
    return find_profiles(tree, sides, metric.to_euclidean(rows.vectors(ids[order])), leaves[order], weights[order])


def _sample(part: Part, drawn: Drawn, leaf: np.ndarray) -> tuple[np.ndarray, ...]:
    """Copies count by their square root: they show where rows are dense, but are no new evidence."""
    return part.ids[drawn.rows], leaf[drawn.rows], drawn.masses / np.sqrt(part.masses[drawn.rows] * part.usual_mass)
