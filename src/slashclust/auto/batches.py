"""Adding a batch to a result: by placing its rows, by grafting new clusters on, or by clustering all rows again."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from slashclust.auto.assignment import Assignment
from slashclust.auto.constants import APART, CANDIDATES, GRAFT_SHARE, NOVEL_ROWS, VOTERS
from slashclust.auto.edits import carry_over
from slashclust.auto.fitting import run
from slashclust.auto.hierarchy import Hierarchy, Leaves
from slashclust.auto.placement import place
from slashclust.auto.result import Result
from slashclust.auto.stream import Stream, without_gaps
from slashclust.core.errors import InputError
from slashclust.core.labels import relabel
from slashclust.core.validate import Matrix, as_weights
from slashclust.graph.weighted import Graph
from slashclust.partitioned import HeldDataset


def add_batch(
    result: Result, X: Matrix, *, weights: Any, n_clusters: int | None, min_cluster_size: int | None
) -> Result:
    """Clustering all rows for each new cluster would take quadratic time, so that waits until they have grown."""
    weights, old = as_weights(weights, X.shape[0]), result.to_store()
    if not weights.all():
        raise InputError("partial_fit needs every sample_weight to be above zero")
    index, inverse, added = old.index.extended(old.projected(X), CANDIDATES)
    stream = (old.stream or Stream.starting(old.index.lists(CANDIDATES))).with_batch(added)
    held, masses = len(old.masses), np.bincount(inverse + 1, weights, index.n_rows + 1)[1:]
    masses[:held] += old.masses

    if not stream.has_grown:
        voters = without_gaps(np.where(added.indices < held, added.indices, -1), added.distances, VOTERS)
        placed = place(old.rows, old.hierarchy.labels, old.limits, voters)
        rows = Assignment.joined([old.rows, placed._replace(leaf=np.maximum(placed.leaf, 0))])
        grown = replace(old, index=index, masses=masses, rows=rows, inverse=inverse, stream=stream)
        if len(novel := stream.novel_rows(rows)) < NOVEL_ROWS:
            return grown
        if n_clusters is None and (grafted := _graft(grown, stream, novel, X.shape[1], min_cluster_size)):
            return grafted

    data = HeldDataset(index, stream.all_lists, masses, old.metric, old.seed, np.arange(len(masses)))
    new = run(data, X.shape[1], n_clusters, min_cluster_size)
    new_leaf = relabel(new.inverse[:held], new.rows.leaf)
    hierarchy = carry_over(old.hierarchy, old.held_labels(), old.masses, new.leaves, new.hierarchy, new_leaf)
    return replace(new, projection=old.projection, hierarchy=hierarchy, inverse=relabel(inverse, new.inverse))


def _graft(old: Result, stream: Stream, novel: np.ndarray, columns: int, min_cluster_size: int | None) -> Result | None:
    """The result with the `novel` rows clustered on their own. None unless they lie apart from all the others."""
    nearest = stream.pending.indices[novel - len(stream.settled.indices), :VOTERS]
    # The first few of a cluster that came one by one have only old rows in their lists.
    novel = np.union1d(novel, nearest[old.rows.is_outlier[nearest] & (nearest >= len(stream.settled.indices))])
    is_apart = min(old.rows.is_outlier[novel].mean(), np.isin(nearest, novel).mean()) >= APART
    if not is_apart or len(novel) >= GRAFT_SHARE * len(old.masses) or old.masses[novel].sum() < (min_cluster_size or 0):
        return None
    data = HeldDataset(
        old.index, partial(stream.lists_among, novel), old.masses[novel], old.metric, old.seed, novel, False
    )
    new = run(data, columns, None, min_cluster_size)
    # Near copies were merged, and so have another index; or a few rows were divided as they would not be among many.
    if (
        new.index is not old.index
        or np.bincount(new.hierarchy.labels, new.leaves.masses).min() < VOTERS * old.leaves.usual_mass
    ):
        return None
    rows = Assignment(*map(np.copy, old.rows))
    grafted = new.rows._replace(
        leaf=len(old.leaves.masses) + new.rows.leaf, neighbors=relabel(new.rows.neighbors, novel)
    )
    for values, found in zip(rows, grafted, strict=True):
        values[novel] = found
    return replace(
        old,
        rows=rows,
        leaves=_joined_leaves(old.leaves, new.leaves),
        hierarchy=_joined_trees(old.hierarchy, new.hierarchy),
        limits=replace(old.limits, gaps=np.append(old.limits.gaps, new.limits.gaps)),
    )


def _joined_leaves(old: Leaves, new: Leaves) -> Leaves:
    first, second = old.graph, new.graph
    graph = Graph(
        np.append(first.starts, first.starts[-1] + second.starts[1:]),
        np.append(first.targets, len(first) + second.targets),
        np.append(first.weights, second.weights),
        np.append(first.volumes, second.volumes),
    )
    return replace(
        old,
        graph=graph,
        masses=np.append(old.masses, new.masses),
        pieces=_after(old.pieces, new.pieces),
        clusters=_after(old.clusters, new.clusters),
        total_mass=old.total_mass + new.total_mass,
    )


def _joined_trees(old: Hierarchy, new: Hierarchy) -> Hierarchy:
    """One tree. The new clusters are whole in each layer, so their own merges come first, and their joins last."""
    first, second = len(old.linkage) + 1, len(new.linkage) + 1
    inner, tips = second - new.id_count, first + second
    # The node that each tip and each merge of either tree becomes.
    old_nodes = np.r_[:first, tips + inner + np.arange(first - 1)]
    new_nodes = np.r_[first:tips, tips + np.arange(inner), tips + first - 1 + np.arange(inner, second - 1)]
    older, newer = old.linkage.copy(), new.linkage.copy()
    older[:, :2], newer[:, :2] = old_nodes[older[:, :2].astype(int)], new_nodes[newer[:, :2].astype(int)]
    lowest, highest = (older[0, 2], older[-1, 2]) if len(older) else (1, 1)
    newer[:inner, 2] = lowest * np.arange(1, inner + 1) / (inner + 1)
    newer[inner:, 2] = highest + 1e-9 * np.arange(1, second - inner)
    root = [old_nodes[-1], new_nodes[-1], highest + 1e-9 * second, tips]
    layers = [_after(layer, new.labels) for layer in old.layers]
    layers[old.chosen] = np.append(old.labels, old.next_id + new.labels)
    return replace(
        old,
        tips=_after(old.tips, new.tips),
        linkage=np.vstack([newer[:inner], older, newer[inner:], root]),
        layers=np.array(layers, np.int32),
        is_stray=np.append(old.is_stray, new.is_stray),
    )


def _after(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.append(first, first.max() + 1 + second)
