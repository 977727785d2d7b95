"""A result for rows that Dask's workers hold: the model keeps a sample, and attributes are Dask arrays."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from slashclust.auto import fitting
from slashclust.auto.assignment import Assignment, Labelled, first_neighbors
from slashclust.auto.constants import KEPT_PER_CLUSTER, VOTERS
from slashclust.auto.hierarchy import Leaves, check_sizes
from slashclust.auto.links import candidate_count, survey
from slashclust.auto.novelty import Limits, fit_limits, fitted_scores, mean_gaps, radius_limits
from slashclust.auto.pipeline import Clustering, cluster
from slashclust.auto.result import Prediction, Result
from slashclust.core.labels import OUTLIER, relabel
from slashclust.core.progress import announce
from slashclust.distributed.chunks import Chunks
from slashclust.distributed.partition import DaskDataset, DaskPartition, read_weights
from slashclust.distributed.parts import Parts, each, joined, keep, listed
from slashclust.neighbors import open_space
from slashclust.partitioned import Part
from slashclust.partitioned.labels import Drawn, draw_rows


@dataclass(frozen=True, kw_only=True)
class DaskResult(Result):
    """Its `inverse` is that of the sample."""

    chunks: Chunks
    assigned: Parts  # an `Assignment` for each chunk, whose neighbours are named as by `_by_leaf`
    sampled: np.ndarray  # the sample's row numbers in the input

    def to_store(self) -> Result:
        return Result(**_fields(self))

    def neighbor_lists(self) -> None:
        return None

    def _by_row(self, method: Callable[..., np.ndarray], blank: np.generic, *arguments: Any) -> Any:
        voters = np.append(np.arange(len(self.leaves.masses)), OUTLIER)
        labelled = each(Labelled, self.hierarchy, self.assigned, voters)
        return self.chunks.array(each(method, labelled, *arguments), blank.dtype)

    def _input_rows(self, rows: np.ndarray) -> np.ndarray:
        return self.sampled[rows]


def fit(
    chunks: Chunks, metric: str, *, weights: Any, seed: int, n_clusters: int | None, min_cluster_size: int | None
) -> DaskResult:
    """Cluster a Dask array. One part is brought to the driver, where it is the same as rows in memory."""
    check_sizes(n_clusters, min_cluster_size)
    announce("Sampling rows")
    data = DaskDataset.of(chunks, read_weights(chunks, weights), metric, seed)
    if whole := data.one_part():
        X, sampled, masses = whole
        sizes = {"n_clusters": n_clusters, "min_cluster_size": min_cluster_size}
        result = fitting.fit(X, metric, weights=masses, seed=seed, streaming=False, **sizes)
        assigned = each(_look_up, chunks.matrices(), _shared(result))
    else:
        result, sampled, assigned = _from_parts(cluster(data, n_clusters, min_cluster_size))
        if any(each(_has_unplaced, assigned).gather()):
            assigned = each(_place_the_rest, assigned, chunks.matrices(), _shared(result))
    return DaskResult(**_fields(result), chunks=chunks.unread(), assigned=keep(assigned)[0], sampled=sampled)


def assign(result: Result, chunks: Chunks, threshold: float | None) -> Prediction:
    """Dask arrays for the rows of a Dask array, not yet computed."""
    found = each(Result.assign, _shared(result), chunks.matrices(), threshold)
    dtypes = np.int32, np.int32, np.float32, np.float32
    return Prediction(*(chunks.array(each(operator.getitem, found, at), dtype) for at, dtype in enumerate(dtypes)))


def _fields(result: Result) -> dict[str, Any]:
    return {field.name: getattr(result, field.name) for field in fields(Result)}


def _shared(result: Result) -> Parts:
    """The model, sent to the cluster once, with only what new rows need."""
    return keep(each(replace, listed([replace(result.to_store(), stream=None, inverse=result.inverse[:0])])))[0]


def _from_parts(found: Clustering) -> tuple[Result, np.ndarray, Parts]:
    """A model of a sample, the numbers of its rows, and each chunk's `Assignment`."""
    announce("Building the model")
    rows: DaskPartition = found.rows  # type: ignore[assignment]
    data, clusters, columns = rows.data, found.leaves.clusters, rows.data.chunks.width
    drawn = draw_rows(rows, each(relabel, found.leaf, clusters), KEPT_PER_CLUSTER)
    kept = each(_kept, rows.parts, drawn, found.centres, found.leaf, found.is_outlier, found.radius)
    ids, *facts = joined(rows.gather(kept))
    ids, masses, leaf, is_outlier, true_radius = (values[np.argsort(ids)] for values in (ids, *facts))
    among_all = radius_limits(true_radius, np.where(is_outlier, OUTLIER, leaf), clusters)

    announce("Labelling rows")
    by_row = found.leaf, found.is_outlier, found.radius, found.neighbors
    chunks = rows.to_input(each(_assign, rows.parts, *by_row, among_all), Assignment.blank(VOTERS, is_outlier=False))
    (assigned,) = rows.keep(each(Assignment._make, chunks))

    # A new row meets only the sample, in which rows lie farther apart, so radii and limits are measured there.
    space = open_space(data.chunks.take(ids), data.metric, data.seed)
    source = space.rows.source
    lists = space.search(candidate_count(len(source)), rough=True)
    radius, neighbors = survey(lists, len(source)).radius, first_neighbors(lists.indices, VOTERS)
    scores = fitted_scores(among_all, true_radius, leaf, is_outlier)
    held = Assignment(leaf[source], is_outlier[source], scores[source], radius, neighbors)
    result = Result(
        metric=data.metric,
        seed=data.seed,
        projection=found.projection,
        index=space.index(),
        masses=np.bincount(space.rows.inverse, _in_proportion(masses, leaf, is_outlier, found.leaves)),
        rows=held,
        leaves=found.leaves,
        hierarchy=found.hierarchy,
        limits=fit_limits(mean_gaps(lists), radius, held.inlier_leaves(), clusters, columns),
        inverse=space.rows.inverse,
    )
    return result, ids, assigned


def _in_proportion(masses: np.ndarray, leaf: np.ndarray, is_outlier: np.ndarray, leaves: Leaves) -> np.ndarray:
    """The sample's masses, scaled to add up to those of each leaf, and of the outliers, in the whole data."""
    kinds = np.where(is_outlier, len(leaves.masses), leaf)
    totals = np.append(leaves.masses, max(leaves.total_mass - leaves.masses.sum(), 1e-9 * leaves.usual_mass))
    return masses * totals[kinds] / np.bincount(kinds, masses)[kinds]


def _kept(part: Part, drawn: Drawn, centres: np.ndarray, *facts: np.ndarray) -> tuple[np.ndarray, ...]:
    """The drawn rows and the leaves' centres, with the weight that each stands for."""
    masses = np.zeros(part.own)
    masses[drawn.rows] = drawn.masses
    masses = np.where(np.isin(part.ids[: part.own], centres), part.masses[: part.own], masses)
    rows = np.flatnonzero(masses)
    return part.ids[rows], masses[rows], *(values[rows] for values in facts)


def _assign(
    part: Part,
    leaf: np.ndarray,
    is_outlier: np.ndarray,
    radius: np.ndarray,
    neighbors: np.ndarray,
    limits: Limits,
) -> Assignment:
    own = slice(part.own)
    voters = _by_leaf(first_neighbors(neighbors[own], VOTERS), leaf, is_outlier, len(limits.gaps))
    return Assignment(
        leaf[own], is_outlier[own], fitted_scores(limits, radius, leaf, is_outlier)[own], radius[own], voters
    )


def _by_leaf(neighbors: np.ndarray, leaf: np.ndarray, is_outlier: np.ndarray, leaves: int) -> np.ndarray:
    """Neighbours named by their leaves, and by the number of leaves if they are outliers, so a chunk needs no other."""
    return relabel(neighbors, np.where(is_outlier, np.int32(leaves), leaf))


def _look_up(X: np.ndarray, result: Result) -> Assignment:
    """For each row, the assignment of the nearest held one."""
    held, nearest = result.rows, result.index.query(result.projected(X), 1).indices[:, 0]
    rows = Assignment.joined([held, Assignment.blank(VOTERS)]).take(nearest)
    return rows._replace(neighbors=_by_leaf(rows.neighbors, held.leaf, held.is_outlier, len(result.leaves.masses)))


def _has_unplaced(rows: Assignment) -> bool:
    return bool((rows.leaf < 0).any())


def _place_the_rest(rows: Assignment, X: np.ndarray, result: Result) -> Assignment:
    """Weightless rows stand where their nearest held row does. Outliers whose links lead to no leaf get its leaf."""
    if not len(rest := np.flatnonzero(rows.leaf < 0)):
        return rows
    nearest, is_weightless = _look_up(X[rest], result), ~rows.is_outlier[rest]
    rows = Assignment(*map(np.copy, rows))
    for values, found in zip(rows, nearest, strict=True):
        values[rest[is_weightless]] = found[is_weightless]
    rows.leaf[rest] = nearest.leaf
    return rows
