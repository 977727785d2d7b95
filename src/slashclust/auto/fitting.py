"""From rows in memory to a result: a first fit, or one more batch."""

from dataclasses import replace
from typing import Any

import numpy as np

from slashclust.auto.assignment import Assignment, first_neighbors
from slashclust.auto.constants import CANDIDATES, VOTERS
from slashclust.auto.edits import carry_over
from slashclust.auto.hierarchy import check_sizes
from slashclust.auto.novelty import fit_limits, fitted_scores, radius_limits
from slashclust.auto.pipeline import cluster
from slashclust.auto.placement import place
from slashclust.auto.result import Result
from slashclust.auto.stream import Stream
from slashclust.core.errors import InputError
from slashclust.core.labels import relabel
from slashclust.core.validate import Matrix, as_weights
from slashclust.distances import get_metric
from slashclust.footprint import require_room
from slashclust.partitioned import HeldDataset, MemoryDataset, MemoryPartition


def fit(
    X: Matrix,
    metric: str,
    *,
    weights: Any = None,
    seed: int = 0,
    n_clusters: int | None = None,
    min_cluster_size: int | None = None,
    streaming: bool = False,
) -> Result:
    """Cluster a validated matrix. If `streaming`, keep the neighbour lists that further batches will need."""
    check_sizes(n_clusters, min_cluster_size)
    weights = as_weights(weights, X.shape[0])
    counted = weights > 0
    if get_metric(metric).is_precomputed and not counted.all():
        raise InputError("a sample_weight of zero cannot be used with precomputed distances")
    require_room(weighed := X if counted.all() else X[counted], metric, "AutoCluster")
    data = MemoryDataset(weighed, weights[counted], metric, seed, keeps_lists=streaming)
    result = _run(data, X.shape[1], n_clusters, min_cluster_size)
    if counted.all():
        return result
    inverse = np.empty(len(weights), np.int32)
    inverse[counted], inverse[~counted] = result.inverse, result.index.query(result.projected(X[~counted]), 1)[0][:, 0]
    return replace(result, inverse=inverse)


def partial_fit(
    result: Result,
    X: Matrix,
    *,
    weights: Any = None,
    n_clusters: int | None = None,
    min_cluster_size: int | None = None,
) -> Result:
    """Place a batch among the held rows, and cluster them all again if that is due."""
    weights, old = as_weights(weights, X.shape[0]), result.to_store()
    if not weights.all():
        raise InputError("partial_fit needs every sample_weight to be above zero")
    index, inverse, added = old.index.extended(old.projected(X), CANDIDATES)
    stream = (old.stream or Stream.starting(old.index.lists(CANDIDATES))).with_batch(added)
    masses = np.bincount(inverse + 1, weights, len(old.masses) + len(added.indices) + 1)[1:]
    masses[: len(old.masses)] += old.masses
    if stream.is_due:
        data = HeldDataset(index, stream.all_lists, masses, old.metric, old.seed)
        new = _run(data, X.shape[1], n_clusters, min_cluster_size)
        hierarchy = carry_over(old, new.leaves, new.hierarchy, relabel(new.inverse[: len(old.masses)], new.rows.leaf))
        return replace(new, projection=old.projection, hierarchy=hierarchy, inverse=relabel(inverse, new.inverse))
    rows = old.rows
    if len(added.indices):
        placed = place(rows, old.hierarchy.labels, old.limits, stream.settled_neighbors(added))
        rows = Assignment.joined([rows, placed._replace(leaf=np.maximum(placed.leaf, 0))])
    return replace(old, index=index, masses=masses, rows=rows, inverse=inverse, stream=stream)


def _run(
    data: MemoryDataset | HeldDataset, columns: int, n_clusters: int | None, min_cluster_size: int | None
) -> Result:
    found = cluster(data, n_clusters, min_cluster_size)
    rows: MemoryPartition = found.rows  # type: ignore[assignment]
    leaf = np.where(found.leaf < 0, found.leaf[found.is_outlier.argmin()], found.leaf)
    inliers, clusters = np.where(found.is_outlier, -1, leaf), found.leaves.clusters
    scores = fitted_scores(radius_limits(found.radius, inliers, clusters), found.radius, leaf, found.is_outlier)
    neighbors = first_neighbors(found.neighbors, VOTERS)
    return Result(
        metric=data.metric,
        seed=data.seed,
        projection=found.projection,
        index=rows.index(),
        masses=rows.parts.masses,
        rows=Assignment(leaf, found.is_outlier, scores, found.radius, neighbors),
        leaves=found.leaves,
        hierarchy=found.hierarchy,
        limits=fit_limits(found.gaps, found.radius, inliers, clusters, columns),
        inverse=rows.inverse,
        stream=rows.lists and Stream.starting(rows.lists),
    )
