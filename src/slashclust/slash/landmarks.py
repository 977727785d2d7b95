"""What a fitted model keeps in order to label new rows: landmarks along the curve, and its own rows' hashes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slashclust.core.labels import OUTLIER
from slashclust.core.rows import row_hashes
from slashclust.core.stored import FINITE, LENGTHS, Expect, indices, stored
from slashclust.core.threads import map_chunks
from slashclust.core.validate import read_only
from slashclust.neighbors import Index, open_space
from slashclust.slash.framed import FramedRows
from slashclust.slash.single_link import Clusters, within
from slashclust.slash.stretches import cut_stretches, nearest_of

_VALUES_KEPT_WHOLE = 2**21
_WIDEST_STRIDE = 16
_SHORTLIST = 8  # landmarks that are measured in full precision
_ROW_TYPES = "uint8 float32 float64"


@stored("landmarks")
@dataclass(frozen=True)
class Landmarks:
    """Clustered rows, enough of them that every linked row is within its cluster's limit of one."""

    rows: np.ndarray
    labels: np.ndarray

    def check(self) -> None:
        expect = Expect(self)
        expect.that(expect.array("rows", _ROW_TYPES, (None, None), FINITE).size, "rows", "is empty")
        expect.array("labels", "int32", (len(self.rows),), indices(2**31))

    @cached_property
    def _search(self) -> tuple[Index, np.ndarray]:
        """An index of the distinct landmarks, and the place of each among all."""
        space = open_space(read_only(self.rows), "euclidean", 0)
        return space.index(), space.rows.source

    def nearest(self, X: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cluster of the landmark nearest each of `rows`, and its distance."""
        index, source = self._search

        def shortlist(start: int, stop: int) -> np.ndarray:
            return source[index.query(read_only(X[rows[start:stop]]), min(_SHORTLIST, len(source))).indices]

        near = np.concatenate(map_chunks(shortlist, len(rows), 4096))
        found, distances = nearest_of(X, rows, read_only(self.rows), near)
        return self.labels[found], distances


@stored("curve index")
@dataclass(frozen=True)
class CurveIndex:
    landmarks: Landmarks | None  # None until there is a cluster
    limits: np.ndarray  # each cluster's linkage distance
    hashes: np.ndarray  # of the rows seen, sorted
    labels: np.ndarray  # of the rows seen
    waiting: np.ndarray  # outlier rows that later batches may turn into a cluster

    def check(self) -> None:
        expect = Expect(self)
        clusters = len(expect.array("limits", "float64", (None,), LENGTHS))
        hashes = expect.ascending("hashes", "uint64", None, None, strictly=False)
        expect.array("labels", "int32", hashes.shape, (OUTLIER, clusters - 1))
        width = expect.array("waiting", _ROW_TYPES, (None, None), FINITE).shape[1]
        if self.landmarks is not None:
            agree = self.landmarks.rows.shape[1] == width and self.landmarks.labels.max() < clusters
            expect.that(agree, "landmarks", "are those of other clusters")

    def recall(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which rows have been seen, and the labels of those; the others get -1."""
        if not len(self.hashes):
            return np.zeros(len(hashes), bool), np.full(len(hashes), OUTLIER, np.int32)
        places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        seen = self.hashes[places] == hashes
        return seen, np.where(seen, self.labels[places], OUTLIER).astype(np.int32)

    def nearest(self, X: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.landmarks is None or not len(rows):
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


def choose_landmarks(points: FramedRows, order: np.ndarray, clusters: Clusters, rows_seen: int) -> np.ndarray:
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
