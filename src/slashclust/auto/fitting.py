"""From rows in memory to a result."""

from dataclasses import replace
from typing import Any

import numpy as np

from slashclust.auto.assignment import Assignment, first_neighbors
from slashclust.auto.constants import VOTERS
from slashclust.auto.hierarchy import check_sizes
from slashclust.auto.novelty import fit_limits, fitted_scores, is_lone, narrowed, radius_limits
from slashclust.auto.pipeline import cluster
from slashclust.auto.result import Result
from slashclust.auto.stream import Stream
from slashclust.core.errors import InputError
from slashclust.core.validate import Matrix, as_weights
from slashclust.distances import get_metric
from slashclust.footprint import require_room
from slashclust.partitioned import HeldDataset, MemoryDataset, MemoryPartition

_MEASURED_COPIES = 1000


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
    if not (has_weights := weights is not None):  # before anything is allocated
        require_room(X, metric, "AutoCluster")
    weights = as_weights(weights, X.shape[0])
    counted = weights > 0
    if get_metric(metric).is_precomputed and not counted.all():
        raise InputError("a sample_weight of zero cannot be used with precomputed distances")
    weighed = X if counted.all() else X[counted]
    if has_weights:
        require_room(weighed, metric, "AutoCluster")
    data = MemoryDataset(weighed, weights[counted], metric, seed, keeps_lists=streaming)
    result = run(data, X.shape[1], n_clusters, min_cluster_size)
    result = _with_sharp_heaps(result, weighed)
    if counted.all():
        return result
    inverse = np.empty(len(weights), np.int32)
    inverse[counted], inverse[~counted] = result.inverse, result.index.query(result.projected(X[~counted]), 1)[0][:, 0]
    return replace(result, inverse=inverse)


def _with_sharp_heaps(result: Result, X: Matrix) -> Result:
    """A cluster of near copies is held as one row, so only the input shows how wide it is."""
    is_heap = is_lone(result.rows.inlier_leaves(), result.leaves.clusters)
    if not is_heap.any() or get_metric(result.metric).is_precomputed:
        return result
    held = np.flatnonzero(np.append(is_heap, False)[result.inverse])
    sizes = np.bincount(result.inverse[held])[result.inverse[held]]
    rows = held[np.random.default_rng(0).random(len(held)) * sizes < _MEASURED_COPIES]
    gaps = result.index.query(result.projected(X[rows]), 1).distances[:, 0]
    return replace(result, limits=narrowed(result.limits, result.rows.leaf[result.inverse[rows]], gaps, X.shape[1]))


def run(
    data: MemoryDataset | HeldDataset, columns: int, n_clusters: int | None, min_cluster_size: int | None
) -> Result:
    """The pipeline's findings as a result. `columns` is the width of the input."""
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
