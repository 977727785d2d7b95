"""Dense rows under the Euclidean, cosine or correlation metric."""

from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import NearestNeighbors

from slashclust.core.rows import column_ranges, distinct_rows, row_hashes
from slashclust.neighbors.space import Neighbors


def _place(X: np.ndarray, metric: str, scale: float) -> np.ndarray:
    points = X.astype(float) * scale
    if metric == "correlation":
        points -= points[:, :1].copy()
        points -= points.mean(axis=1, keepdims=True)
    if metric != "euclidean":
        points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-300)
    return points


def _nearest(points: np.ndarray, queries: np.ndarray | None, k: int) -> Neighbors:
    count = len(points if queries is None else queries)
    found = Neighbors(np.full((count, k), -1, np.int32), np.full((count, k), np.inf, np.float32))
    if (k := min(k, len(points) - (queries is None))) > 0:
        found.distances[:, :k], found.indices[:, :k] = NearestNeighbors(n_neighbors=k).fit(points).kneighbors(queries)
    return found


@dataclass(frozen=True)
class DenseIndex:
    metric: str
    scale: float
    centre: np.ndarray
    points: np.ndarray

    def query(self, X: np.ndarray, k: int) -> Neighbors:
        found = _nearest(self.points, _place(X, self.metric, self.scale) - self.centre, k)
        found.distances[found.distances < 1e-6] = 0
        return found


class DenseSpace:
    def __init__(self, X: np.ndarray, metric: str, seed: int) -> None:
        low, high = column_ranges(X)
        scale = 2.0 ** -int(np.frexp((high / 2 - low / 2).max())[1])
        points = _place(X, metric, scale)
        self.rows = distinct_rows(X, row_hashes(X, low, high), None if metric == "euclidean" else points.any(axis=1))
        centre = points[self.rows.source[:256]].sum(axis=0) / max(1, min(256, len(self.rows)))
        self._index = DenseIndex(metric, scale, centre, points[self.rows.source] - centre)

    def search(self, k: int, *, exact: bool = False, rough: bool = False) -> Neighbors:
        return _nearest(self._index.points, None, k)

    def nearest_among(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return targets[_nearest(self._index.points[targets], self._index.points[rows], 1).indices[:, 0]]

    def true_distances(self, lengths: np.ndarray) -> np.ndarray:
        lengths = np.asarray(lengths, float)
        return lengths / self._index.scale if self._index.metric == "euclidean" else lengths**2 / 2

    def index(self) -> DenseIndex:
        return self._index
