"""The single-link phases: along the curve, large with large, and outliers with large."""

from dataclasses import dataclass, replace

import numpy as np

from slashclust.core.labels import OUTLIER, relabel
from slashclust.core.union_find import components
from slashclust.slash.curves import Curve, corner_grid, trace
from slashclust.slash.embedding import read_only
from slashclust.slash.points import Points, framed_points, pair_lengths
from slashclust.slash.settings import Settings
from slashclust.slash.stretches import Stretches, cut_stretches, nearest_of

_FEW_STRAYS = 2048  # up to this many, every stray row is probed, not only those that the curve has paired


@dataclass(frozen=True)
class Clusters:
    labels: np.ndarray  # for each point, 0..K-1 or -1
    limits: np.ndarray  # for each cluster, the linkage distance that made it

    def with_groups(self, members: np.ndarray, groups: np.ndarray, limit: float) -> "Clusters":
        """These clusters, and a new one for each value of `groups`. A cluster that is left empty goes."""
        labels = self.labels.copy()
        labels[members] = len(self.limits) + groups
        used = np.unique(labels[labels >= 0])
        limits = np.append(self.limits, np.full(groups.max(initial=-1) + 1, limit))
        return Clusters(np.where(labels < 0, OUTLIER, np.searchsorted(used, labels)), limits[used])


def join_along_curve(points: Points, curve: Curve, limit: float, start: np.ndarray | None = None) -> np.ndarray:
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


def join_large(points: Points, order: np.ndarray, labels: np.ndarray, limit: float, settings: Settings) -> np.ndarray:
    """Join the clusters that have a pair of points within `limit`, until probing finds no more."""
    count = labels.max() + 1
    if count < 2:
        return labels
    reach = limit * points.frame.scale * (1 + 1e-4)  # in the frame, with room for its rounding
    stretches = cut_stretches(points.coordinates, order, labels, np.full(count, reach))
    spans = pair_lengths(points.coordinates, stretches.members, stretches.centres, stretches.owners())
    radii = np.maximum.reduceat(spans, stretches.starts[:-1])
    roots, active = np.arange(count), np.arange(len(stretches))
    while len(active):
        current = replace(stretches, labels=roots[stretches.labels])
        near = current.nearest(current.centres[active], settings.n_probes, current.labels[active])
        firsts, seconds = np.repeat(active, near.shape[1])[near.ravel() >= 0], near[near >= 0]
        possible = _may_touch(stretches, radii, firsts, seconds, reach)
        firsts, seconds = firsts[possible], seconds[possible]
        touching = _probe(points, stretches, firsts, seconds) <= limit
        joined = current.labels[firsts[touching]], current.labels[seconds[touching]]
        merged = components(count, *joined)
        roots = merged[roots]
        active = np.flatnonzero(np.isin(roots[stretches.labels], merged[joined[0]]))
    if settings.exact_pairs:
        roots = _join_exactly(points, stretches, radii, roots, limit, reach)
    return relabel(labels, np.unique(roots, return_inverse=True)[1])


def link(points: Points, curve: Curve, limit: float, least: int, settings: Settings) -> np.ndarray:
    """Both joining phases, with groups of `least` rows taking part in the second."""
    runs = large_only(join_along_curve(points, curve, limit), points.weights, least)
    return large_only(join_large(points, curve.order, runs, limit, settings), points.weights, settings.outlier_size)


def nearest_clusters(points: Points, order: np.ndarray, clusters: Clusters) -> tuple[np.ndarray, np.ndarray]:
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
    points: Points, clusters: Clusters, distances: np.ndarray, limit: float, settings: Settings
) -> Clusters:
    """Add the clusters that the curve shattered, or the frame could not see, by tracing a curve of the strays alone."""
    strays = np.flatnonzero(clusters.labels < 0)
    if points.weights[strays[distances[strays] > limit]].sum() < settings.outlier_size:
        return clusters
    alone = framed_points(points.X, points.rows[strays], points.weights[strays], settings.seed)
    curve = trace(alone, corner_grid(alone.coordinates), settings.bits)
    groups = link(alone, curve, limit, 1 if len(strays) <= _FEW_STRAYS else 2, settings)
    is_new = (groups >= 0) & ~np.isin(groups, groups[distances[strays] <= limit])
    return clusters.with_groups(strays[is_new], groups[is_new], limit) if is_new.any() else clusters


def add_diffuse(points: Points, curve: Curve, clusters: Clusters, levels: list[float], settings: Settings) -> Clusters:
    """Add the clusters too diffuse for L: groups at a coarser level that are mostly strays and join no two clusters."""
    for limit in levels:
        is_stray = clusters.labels < 0
        if points.weights[is_stray].sum() < settings.outlier_size:
            break
        groups = link(points, curve, limit, settings.outlier_size, settings) + 1
        balance = np.bincount(groups, np.where(is_stray, points.weights, -points.weights))
        is_new = (balance > 0) & (np.subtract(*label_ranges(groups, clusters.labels)[::-1]) <= 0)
        members = np.flatnonzero(is_new[groups] & (groups > 0))
        if len(members):
            clusters = clusters.with_groups(members, groups[members], limit)
    return clusters


def label_ranges(groups: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest label in each group, ignoring -1. The greatest is -1 in a group that has none."""
    lowest, highest = np.full(groups.max() + 1, labels.max() + 1), np.full(groups.max() + 1, OUTLIER)
    np.minimum.at(lowest, groups[labels >= 0], labels[labels >= 0])
    np.maximum.at(highest, groups, labels)
    return lowest, highest


def _may_touch(
    stretches: Stretches, radii: np.ndarray, firsts: np.ndarray, seconds: np.ndarray, reach: float
) -> np.ndarray:
    """The triangle inequality, with the two centres as reference points."""
    return pair_lengths(stretches.centres, firsts, stretches.centres, seconds) <= radii[firsts] + radii[seconds] + reach


def _probe(points: Points, stretches: Stretches, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """The true distance within a nearly closest pair of each two stretches, found by stepping to and fro."""
    places = points.coordinates
    there = stretches.closest_members(stretches.centres, firsts, places, seconds)
    here = stretches.closest_members(places, there, places, firsts)
    return points.lengths(here, stretches.closest_members(places, here, places, seconds))


def _join_exactly(
    points: Points, stretches: Stretches, radii: np.ndarray, roots: np.ndarray, limit: float, reach: float
) -> np.ndarray:
    """Compare all points of every two stretches that the bound cannot rule out."""
    in_data = replace(stretches, members=points.rows[stretches.members])
    for stretch, rows in enumerate(np.split(in_data.members, stretches.starts[1:-1])):
        labels = roots[stretches.labels]
        others = stretch + np.flatnonzero(labels[stretch:] != labels[stretch])
        others = others[_may_touch(stretches, radii, np.full(len(others), stretch), others, reach)]
        rows, others = np.tile(rows, len(others)), np.repeat(others, len(rows))
        closest = in_data.closest_members(points.X, rows, points.X, others)
        touched = labels[others[pair_lengths(points.X, rows, points.X, closest) <= limit]]
        roots = components(len(roots), np.full(len(touched), labels[stretch]), touched)[roots]
    return roots
