"""What a fitted model keeps in order to label new rows: landmarks along the curve, and its own rows' hashes."""

from dataclasses import dataclass

import numpy as np

from slashclust.core.labels import OUTLIER
from slashclust.core.rows import row_hashes
from slashclust.core.validate import read_only
from slashclust.slash.curves import plain_order
from slashclust.slash.frame import Frame
from slashclust.slash.merge import Clusters, within
from slashclust.slash.points import Points
from slashclust.slash.stretches import Stretches, cut_stretches, nearest_of

_VALUES_KEPT_WHOLE = 2**21
_WIDEST_STRIDE = 16


@dataclass(frozen=True)
class Landmarks:
    """Clustered rows, enough of them that every linked row is within its cluster's limit of one."""

    rows: np.ndarray
    labels: np.ndarray
    frame: Frame
    coordinates: np.ndarray
    stretches: Stretches

    def nearest(self, X: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cluster of the landmark nearest each of `rows`, and its distance."""
        near = self.stretches.candidates(self.frame.project(X, rows, singly=True), read_only(self.coordinates))
        found, distances = nearest_of(X, rows, read_only(self.rows), near)
        return self.labels[found], distances


@dataclass(frozen=True)
class CurveIndex:
    landmarks: Landmarks | None  # None until there is a cluster
    limits: np.ndarray  # each cluster's linkage distance
    hashes: np.ndarray  # of the rows seen, sorted
    labels: np.ndarray  # of the rows seen
    waiting: np.ndarray  # outlier rows that later batches may turn into a cluster

    def recall(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which rows have been seen, and the labels of those; the others get -1."""
        if not len(self.hashes):
            return np.zeros(len(hashes), bool), np.full(len(hashes), OUTLIER, np.int32)
        places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        seen = self.hashes[places] == hashes
        return seen, np.where(seen, self.labels[places], OUTLIER).astype(np.int32)

    def nearest(self, X: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.landmarks is None:
            return np.full(len(rows), OUTLIER), np.full(len(rows), np.inf)
        return self.landmarks.nearest(X, rows)

    def predict(self, X: np.ndarray, usable: np.ndarray, multiplier: float) -> np.ndarray:
        seen, labels = self.recall(content_hashes(X))
        rows = np.flatnonzero(usable & ~seen)
        labels[rows] = within(*self.nearest(X, rows), self.limits * max(multiplier, 1))
        return labels


def content_hashes(X: np.ndarray) -> np.ndarray:
    """Row hashes that mean the same in every batch."""
    return row_hashes(X, np.zeros(X.shape[1]), np.full(X.shape[1], 0.5))


def choose_landmarks(points: Points, order: np.ndarray, clusters: Clusters, rows_seen: int) -> np.ndarray:
    """Every so many points along each cluster's curve, and any that is beyond its limit from the last one chosen."""
    members = order[clusters.labels[order] >= 0]
    stride = min(_WIDEST_STRIDE, -(-rows_seen * points.X.shape[1] // _VALUES_KEPT_WHOLE))
    if stride == 1 or not len(members):
        return np.sort(members)
    stretches = cut_stretches(points.coordinates, order, clusters.labels, clusters.limits * points.frame.scale)
    members, places = stretches.members, np.arange(len(members))
    leaders = members[places - (places - stretches.starts[stretches.owners()]) % stride]
    is_far = points.lengths(members, leaders) > clusters.limits[clusters.labels[members]]
    return np.sort(members[(members == leaders) | is_far])


def index_landmarks(rows: np.ndarray, clusters: Clusters, frame: Frame, coordinates: np.ndarray) -> Landmarks:
    stretches = cut_stretches(coordinates, plain_order(coordinates), clusters.labels, clusters.limits * frame.scale)
    return Landmarks(rows, clusters.labels.astype(np.int32), frame, coordinates, stretches)
