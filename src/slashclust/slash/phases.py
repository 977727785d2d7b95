"""The phases of a fit, in order."""

from dataclasses import dataclass

import numpy as np

from slashclust.core.labels import OUTLIER
from slashclust.core.progress import announce
from slashclust.slash.curves import BestCurve
from slashclust.slash.framed import FramedRows
from slashclust.slash.parameters import Parameters
from slashclust.slash.single_link import (
    Clusters,
    add_diffuse,
    add_overlooked,
    cut_at_gaps,
    join_along_curve,
    join_groups,
    large_only,
    nearest_clusters,
    within,
)
from slashclust.slash.split import members_of, split_clusters


@dataclass(frozen=True)
class Outcome:
    phases: dict[str, np.ndarray]  # the labels after each phase; the last are the result
    linked: Clusters  # the result without the outliers that were attached
    complete: np.ndarray  # the result with every outlier attached
    has_gap: bool


def run_phases(points: FramedRows, survey: BestCurve, settings: Parameters, start: np.ndarray | None = None) -> Outcome:
    """Cluster the points, on top of the `start` labels if there are any."""
    announce("Linking clusters")
    curve, limit = survey.curve, survey.levels[0]
    # Without a jump, L links everything, which would only erase the labels that were given.
    linking = -1.0 if start is not None and not survey.has_jump else limit
    groups = join_along_curve(points, curve, linking, start)
    runs = large_only(groups, points.weights, settings.outlier_size)
    labels = join_groups(points, curve.order, groups, limit, settings) if survey.has_jump else runs
    clusters = first = Clusters(labels, np.full(labels.max() + 1, limit))
    nearest, distances = nearest_clusters(points, curve.order, clusters)
    if survey.has_jump:
        clusters = add_overlooked(points, clusters, distances, limit, settings)
        clusters = add_diffuse(points, curve, clusters, survey.levels[1:], settings)
    if clusters is not first:
        nearest, distances = nearest_clusters(points, curve.order, clusters)
    attached = within(nearest, distances, clusters.limits * settings.outlier_multiplier)
    phases = {"curve": runs, "large": clusters.labels, "outliers": attached}
    sizes = np.bincount(attached + 1, points.weights)[1:]
    has_gap = survey.has_jump and bool(sizes.max(initial=0) < 0.995 * sizes.sum())

    if settings.density_split:
        announce("Splitting by density")
        whole = Clusters(attached, clusters.limits)
        if start is not None and survey.has_jump:
            whole = cut_at_gaps(points, curve, whole, limit, settings)
        split = _split(points, curve.order, whole, settings)
        phases["density"] = split.labels
        if len(split.limits) > len(clusters.limits):
            nearest = nearest_clusters(points, curve.order, split)[0]
            clusters = Clusters(np.where(clusters.labels < 0, OUTLIER, split.labels), split.limits)
    return Outcome(phases, clusters, nearest, has_gap)


def _split(points: FramedRows, order: np.ndarray, clusters: Clusters, settings: Parameters) -> Clusters:
    """A piece's limit is its own longest gap on the curve: that, not its parent's, says which new rows are near it."""
    labels, origins = split_clusters(points, clusters.labels, settings)
    limits = clusters.limits[origins]
    if len(origins) > len(clusters.limits):
        walks = members_of(labels[order])
        for piece in np.flatnonzero(np.bincount(origins)[origins] > 1):
            walk = order[walks[piece]]
            limits[piece] = min(limits[piece], points.lengths(walk[:-1], walk[1:]).max())
    return Clusters(labels, limits)
