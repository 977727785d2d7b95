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
    join_large,
    large_only,
    nearest_clusters,
    within,
)
from slashclust.slash.points import Points
from slashclust.slash.settings import Settings
from slashclust.slash.split import split_clusters

_MOST_LOOKS = 5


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
    runs = large_only(join_along_curve(points, curve, linking, start), points.weights, settings.outlier_size)
    labels = join_large(points, curve.order, runs, linking, settings) if survey.has_jump else runs
    clusters = Clusters(labels, np.full(labels.max() + 1, limit))
    nearest, distances = nearest_clusters(points, curve.order, clusters)
    for _ in range(_MOST_LOOKS if survey.has_jump else 0):
        if (more := add_overlooked(points, clusters, distances, limit, settings)) is clusters:
            break
        clusters, (nearest, distances) = more, nearest_clusters(points, curve.order, more)
    if (more := add_diffuse(points, curve, clusters, survey.levels[1:], settings)) is not clusters:
        clusters, (nearest, distances) = more, nearest_clusters(points, curve.order, more)
    attached = within(nearest, distances, clusters.limits * settings.outlier_multiplier)
    phases = {"curve": runs, "large": clusters.labels, "outliers": attached}
    sizes = np.bincount(attached + 1, points.weights)[1:]
    has_gap = survey.has_jump and bool(sizes.max(initial=0) < 0.995 * sizes.sum())

    if settings.density_split:
        announce("Splitting by density")
        phases["density"], origins = split_clusters(points, attached, settings)
        if len(origins) > len(clusters.limits):
            linked = np.where(clusters.labels < 0, OUTLIER, phases["density"])
            clusters = Clusters(linked, clusters.limits[origins])
            attached = phases["density"]
            nearest = nearest_clusters(points, curve.order, Clusters(attached, clusters.limits))[0]
    return Outcome(phases, clusters, nearest, has_gap)
