"""The single-link phases: along the curve, large with large, and outliers with large."""

from dataclasses import dataclass

import numpy as np

from slashclust.core.labels import OUTLIER, relabel
from slashclust.core.union_find import components
from slashclust.core.validate import read_only
from slashclust.slash.curves import Curve, corner_grid, trace
from slashclust.slash.framed import FramedRows, framed_points
from slashclust.slash.parameters import Parameters
from slashclust.slash.probe import prober_of
from slashclust.slash.stretches import cut_stretches, nearest_of

_FEW_STRETCHES = 2500  # up to this many, every centre is compared with every other


@dataclass(frozen=True)
class Clusters:
    labels: np.ndarray  # for each point, 0..K-1 or -1
    limits: np.ndarray  # for each cluster, the linkage distance that made it

    def with_groups(self, members: np.ndarray, groups: np.ndarray, limit: float) -> Clusters:
        """These clusters, and a new one for each value of `groups`. A cluster that is left empty goes."""
        labels = self.labels.copy()
        labels[members] = len(self.limits) + groups
        used = np.unique(labels[labels >= 0])
        limits = np.append(self.limits, np.full(groups.max(initial=-1) + 1, limit))
        return Clusters(np.where(labels < 0, OUTLIER, np.searchsorted(used, labels)), limits[used])


def join_along_curve(points: FramedRows, curve: Curve, limit: float, start: np.ndarray | None = None) -> np.ndarray:
    """Each point's group once curve neighbours within `limit` are joined, on top of the `start` labels.

    The ends of two runs are compared too when only lone points lie between them.
    """
    order, close = curve.order, curve.gaps <= limit
    paired = np.flatnonzero(np.append(close, False) | np.append(False, close))
    hops = np.flatnonzero(np.diff(paired) > 1)
    before, after = order[paired[hops]], order[paired[hops + 1]]
    hopped = points.lengths(before, after) <= limit
    firsts, seconds = np.append(order[:-1][close], before[hopped]), np.append(order[1:][close], after[hopped])
    if start is not None:
        labelled = np.flatnonzero(start >= 0)
        firsts, seconds = np.append(firsts, labelled), np.append(seconds, len(points) + start[labelled])
    return components(len(points) + (0 if start is None else start.max() + 1), firsts, seconds)[: len(points)]


def large_only(groups: np.ndarray, weights: np.ndarray, least: int) -> np.ndarray:
    """Number the groups of at least `least` rows from 0, and label the rest -1."""
    is_large = np.bincount(groups + 1, weights)[1:] >= least
    return relabel(groups, np.where(is_large, np.cumsum(is_large) - 1, OUTLIER))


def join_groups(
    points: FramedRows, order: np.ndarray, groups: np.ndarray, limit: float, settings: Parameters
) -> np.ndarray:
    """Join the groups that have a pair of points within `limit`, and keep the large ones.

    Small groups take part, because the curve can shatter a thin or small cluster into nothing else.
    """
    labels = large_only(groups, points.weights, 1)
    if labels.max() > 0:
        prober = prober_of(points, order, labels, limit)
        if len(prober.stretches) > _FEW_STRETCHES:
            labels = prober.join_nearby(settings.n_probes, settings.seed)[labels]
            labels = large_only(labels, points.weights, settings.outlier_size)
            if labels.max() < 1:
                return labels
            prober = prober_of(points, order, labels, limit)
        roots = np.arange(labels.max() + 1)
        if len(prober.stretches) <= 4 * _FEW_STRETCHES:
            roots = prober.join_in_rounds(settings.n_probes)
        labels = relabel(labels, prober.join_exactly(roots) if settings.exact_pairs else roots)
    return large_only(labels, points.weights, settings.outlier_size)


def link(points: FramedRows, curve: Curve, limit: float, settings: Parameters) -> np.ndarray:
    """Both joining phases."""
    return join_groups(points, curve.order, join_along_curve(points, curve, limit), limit, settings)


def nearest_clusters(points: FramedRows, order: np.ndarray, clusters: Clusters) -> tuple[np.ndarray, np.ndarray]:
    """Each point's nearest cluster and its distance from it: its own at 0, if it has one."""
    nearest, distances = clusters.labels.copy(), np.where(clusters.labels < 0, np.inf, 0.0)
    strays = np.flatnonzero(nearest < 0)
    if 0 < len(strays) < len(points):
        stretches = cut_stretches(points.coordinates, order, clusters.labels, clusters.limits * points.frame.scale)
        near = stretches.candidates(read_only(points.coordinates[strays]), points.coordinates)
        found, distances[strays] = nearest_of(points.X, points.rows[strays], points.X, points.rows[near])
        label_of_row = np.empty(len(points.X), np.int64)
        label_of_row[points.rows] = clusters.labels
        nearest[strays] = label_of_row[found]
    return nearest, distances


def within(nearest: np.ndarray, distances: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """The nearest cluster where it is no farther than its limit, and -1 elsewhere."""
    return np.where(distances <= np.append(limits, 0)[nearest], nearest, OUTLIER)


def add_overlooked(
    points: FramedRows, clusters: Clusters, distances: np.ndarray, limit: float, settings: Parameters
) -> Clusters:
    """Add the rare clusters that the frame could not see, by giving the strays a frame and a curve of their own."""
    strays = np.flatnonzero(clusters.labels < 0)
    if points.weights[strays[distances[strays] > limit]].sum() < settings.outlier_size:
        return clusters
    alone = framed_points(points.X, points.rows[strays], points.weights[strays], settings.seed)
    curve = trace(alone, corner_grid(alone.coordinates), settings.bits)
    groups = link(alone, curve, limit, settings)
    is_new = (groups >= 0) & ~np.isin(groups, groups[distances[strays] <= limit])
    return clusters.with_groups(strays[is_new], groups[is_new], limit) if is_new.any() else clusters


def add_diffuse(
    points: FramedRows, curve: Curve, clusters: Clusters, levels: list[float], settings: Parameters
) -> Clusters:
    """Add the clusters too diffuse for L: groups at a coarser level that are mostly strays and join no two clusters."""
    for limit in levels:
        is_stray = clusters.labels < 0
        if points.weights[is_stray].sum() < settings.outlier_size:
            break
        groups = link(points, curve, limit, settings) + 1
        balance = np.bincount(groups, np.where(is_stray, points.weights, -points.weights))
        is_new = (balance > 0) & (np.subtract(*label_ranges(groups, clusters.labels)[::-1]) <= 0)
        members = np.flatnonzero(is_new[groups] & (groups > 0))
        if len(members):
            clusters = clusters.with_groups(members, groups[members], limit)
    return clusters


def cut_at_gaps(points: FramedRows, curve: Curve, clusters: Clusters, limit: float, settings: Parameters) -> Clusters:
    """Take apart the clusters that only given labels hold together."""
    parts = link(points, curve, limit, settings)
    lowest, highest = label_ranges(clusters.labels + 1, parts)
    is_mixed = (highest > lowest)[clusters.labels + 1] & (clusters.labels >= 0)
    if not is_mixed.any():
        return clusters
    cores = Clusters(np.where(is_mixed, parts, OUTLIER), np.full(parts.max() + 1, limit))
    return clusters.with_groups(
        np.flatnonzero(is_mixed), nearest_clusters(points, curve.order, cores)[0][is_mixed], limit
    )


def label_ranges(groups: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest label in each group, ignoring -1. The greatest is -1 in a group that has none."""
    lowest, highest = np.full(groups.max() + 1, labels.max() + 1), np.full(groups.max() + 1, OUTLIER)
    np.minimum.at(lowest, groups[labels >= 0], labels[labels >= 0])
    np.maximum.at(highest, groups, labels)
    return lowest, highest
