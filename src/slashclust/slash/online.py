"""Building the curve index from a fit, and inserting later batches into it."""

from dataclasses import replace

import numpy as np

from slashclust.core.labels import OUTLIER, largest_first
from slashclust.core.validate import read_only
from slashclust.slash.curves import corner_grid, trace
from slashclust.slash.framed import FramedRows, collapse, framed_points
from slashclust.slash.gaps import jumps, linkage_levels
from slashclust.slash.landmarks import CurveIndex, Landmarks, choose_landmarks, content_hashes
from slashclust.slash.parameters import Parameters
from slashclust.slash.single_link import Clusters, label_ranges, link, nearest_clusters, within
from slashclust.slash.split import split_clusters

_MOST_WAITING = 1024
_CONTEXT = 256  # landmarks that join a batch, so that its gaps show how far it is from the old clusters
_SETTLED = 100  # with fewer distinct rows seen, L is read again from each batch


def build_index(points: FramedRows, order: np.ndarray, linked: Clusters, labels: np.ndarray) -> CurveIndex:
    """The index of a fit whose result is `labels`."""
    chosen = choose_landmarks(points, order, linked, len(points))
    rows = points.X[points.rows[chosen]]
    landmarks = Landmarks(rows, linked.labels[chosen].astype(np.int32)) if len(rows) else None
    hashes = content_hashes(points.X)[points.rows]
    by_hash = np.argsort(hashes)
    return CurveIndex(landmarks, linked.limits, hashes[by_hash], labels[by_hash], _waiting(points, labels))


def empty_index(X: np.ndarray) -> CurveIndex:
    return CurveIndex(None, np.empty(0), np.empty(0, np.uint64), np.empty(0, np.int32), X[:0].copy())


def insert(index: CurveIndex, batch: np.ndarray, limit: float, settings: Parameters) -> tuple[CurveIndex, float]:
    """The index with a batch of usable rows added, and L. Old clusters keep their numbers and are never joined."""
    old = index.landmarks
    context = batch[:0] if old is None else old.rows[:: max(1, len(old.rows) // _CONTEXT)]
    X = read_only(np.concatenate([batch, index.waiting, context]))
    distinct = collapse(X)
    points = framed_points(X, distinct.source, distinct.counts, settings.seed)
    curve = trace(points, corner_grid(points.coordinates), settings.bits)
    if len(index.hashes) < _SETTLED:
        levels = linkage_levels(points, curve.order, curve.gaps, settings)
        limit = levels[0] if levels else float(curve.gaps.max(initial=0))
        index = replace(index, limits=np.full(len(index.limits), limit))

    hashes = content_hashes(X)[points.rows]
    known = index.recall(hashes)[1]
    fresh = np.flatnonzero(known < 0)
    nearest, distances = known.astype(np.int64), np.zeros(len(points))
    nearest[fresh], distances[fresh] = index.nearest(X, points.rows[fresh])
    clusters = Clusters(within(nearest, distances, index.limits), index.limits)
    coarser = (
        [] if settings.linkage_distance is not None else jumps(points, curve.order, curve.gaps, settings.noise_skip)
    )
    finest = min(limit, index.limits.max()) if len(index.limits) else limit
    for level in [finest, *[level for level in coarser if level > 1.5 * finest][:2]]:
        if (clusters.labels < 0).any():
            groups = link(points, curve, level, settings)
            clusters = _adopt(points, clusters, groups, level, level == finest, settings)

    closest, lengths = nearest_clusters(points, curve.order, clusters)
    nearest, distances = np.where(lengths <= distances, closest, nearest), np.minimum(lengths, distances)
    labels = within(nearest, distances, clusters.limits * settings.outlier_multiplier)
    added = Clusters(np.where(known < 0, clusters.labels, OUTLIER), clusters.limits)
    chosen = choose_landmarks(points, curve.order, added, len(index.hashes) + len(points))
    all_hashes, firsts = np.unique(np.append(hashes, index.hashes), return_index=True)
    index = _with_landmarks(index, X[points.rows[chosen]], Clusters(added.labels[chosen], added.limits))
    all_labels = np.append(labels, index.labels)[firsts].astype(np.int32)
    return replace(index, hashes=all_hashes, labels=all_labels, waiting=_waiting(points, labels)), limit


def _adopt(
    points: FramedRows, clusters: Clusters, groups: np.ndarray, limit: float, extend: bool, settings: Parameters
) -> Clusters:
    """Make new clusters of the groups that touch none. With `extend`, a group that touches just one joins it."""
    lowest, highest = (ends[groups + 1] for ends in label_ranges(groups + 1, clusters.labels))
    labels = np.where(extend & (groups >= 0) & (lowest == highest), highest, clusters.labels)
    is_new = (groups >= 0) & (highest < 0)
    if not is_new.any():
        return Clusters(labels, clusters.limits)
    new = np.full(len(points), OUTLIER)
    new[is_new] = np.unique(groups[is_new], return_inverse=True)[1]
    if settings.density_split:
        new = split_clusters(points, new, settings)[0]
    labels[is_new] = len(clusters.limits) + largest_first(new, points.weights)[is_new]
    return Clusters(labels, np.append(clusters.limits, np.full(new.max() + 1, limit)))


def _with_landmarks(index: CurveIndex, rows: np.ndarray, clusters: Clusters) -> CurveIndex:
    if not len(rows):
        return index
    labels = clusters.labels
    if old := index.landmarks:
        rows, labels = np.concatenate([old.rows, rows]), np.append(old.labels, labels)
    return replace(index, landmarks=Landmarks(rows, labels.astype(np.int32)), limits=clusters.limits)


def _waiting(points: FramedRows, labels: np.ndarray) -> np.ndarray:
    outliers = np.flatnonzero(labels < 0)
    return points.X[np.repeat(points.rows[outliers], points.weights[outliers])[:_MOST_WAITING]]
