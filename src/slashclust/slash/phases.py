"""The phases of a fit, in order."""

from dataclasses import dataclass

import numpy as np

from slashclust.core.labels import OUTLIER
from slashclust.core.progress import announce
from slashclust.slash.curves import Survey
from slashclust.slash.merge import (
    Clusters,
    add_diffuse,
    add_overlooked,
    join_along_curve,
    join_groups,
    large_only,
    nearest_clusters,
    within,
)
from slashclust.slash.points import Points
from slashclust.slash.settings import Settings
from slashclust.slash.split import members_of, split_clusters


@dataclass(frozen=True)
class Outcome:
    phases: dict[str, np.ndarray]  # the labels after each phase; the last are the result
    linked: Clusters  # the result without the outliers that were attached
    complete: np.ndarray  # the result with every outlier attached
    has_gap: bool


def run_phases(points: Points, survey: Survey, settings: Settings, start: np.ndarray | None = None) -> Outcome:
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
        phases["density"], origins = split_clusters(points, attached, settings)
        if len(origins) > len(clusters.limits):
            split = phases["density"]
            is_piece = np.bincount(origins)[origins] > 1
            steps = np.where(is_piece, _longest_steps(points, curve.order, split), np.inf)
            limits = np.minimum(clusters.limits[origins], steps)
            clusters = Clusters(np.where(clusters.labels < 0, OUTLIER, split), limits)
            nearest = nearest_clusters(points, curve.order, Clusters(split, limits))[0]
    return Outcome(phases, clusters, nearest, has_gap)


def _longest_steps(points: Points, order: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each cluster's longest gap on the curve. A piece's own gaps, not its parent's, say which new rows are near it."""
    walks = [order[places] for places in members_of(labels[order])]
    return np.array([points.lengths(walk[:-1], walk[1:]).max(initial=0) for walk in walks])
