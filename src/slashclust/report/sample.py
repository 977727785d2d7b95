"""The rows that stand for a clustering in descriptions and on the page."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from slashclust.core.labels import OUTLIER
from slashclust.core.threads import using_threads
from slashclust.distances import unit_rows
from slashclust.projection.components import principal_components
from slashclust.report.data import ClusteredData
from slashclust.report.labelling import Labelling, Layer

MOST_ROWS = 20_000
LISTED_OUTLIERS = 1000
_COMPONENTS = 48
_CANDIDATES = 1000  # of a cluster's rows, for its examples


class StratifiedSample:
    """Some rows of the data, with every cluster among them. A *place* is a position in `rows`."""

    def __init__(self, clustering: Labelling, dataset: ClusteredData) -> None:
        self.dataset = dataset
        self.rows = np.arange(len(dataset))  # ascending
        self.weights = np.ones(len(dataset))  # how many rows each stands for
        if len(dataset) > MOST_ROWS:
            finest, answer = clustering.layers[0], clustering.answer
            strata = np.unique(finest.labels * (len(answer) + 1) + answer.labels, return_inverse=True)[1]
            self.rows, self.weights = _stratified(strata, clustering.outliers[:LISTED_OUTLIERS])

    @cached_property
    def points(self) -> np.ndarray:
        """The rows on their main axes."""
        with using_threads(None):
            points = principal_components(self.dataset.matrix, self.dataset.metric, _COMPONENTS, self.rows)
        return points if self.dataset.metric.is_euclidean else unit_rows(points)

    def members(self, layer: Layer) -> sp.csr_array:
        return membership(layer.labels[self.rows], len(layer), self.weights)

    def examples(self, layer: Layer, count: int) -> list[np.ndarray]:
        """For each cluster, the places of up to `count` distinct rows, each typical of a different part of it."""
        some = (places[:: 1 + len(places) // _CANDIDATES] for places in places_by_cluster(self.members(layer)))
        return [places[_medoids(self.points[places], count)] for places in some]


def membership(labels: np.ndarray, count: int, weights: np.ndarray) -> sp.csr_array:
    """A (clusters, rows) matrix that holds each row's weight in its cluster's row."""
    inside = np.flatnonzero(labels != OUTLIER)
    return sp.csr_array((weights[inside], (labels[inside], inside)), shape=(count, len(labels)))


def places_by_cluster(members: sp.csr_array) -> list[np.ndarray]:
    return np.split(members.indices, members.indptr[1:-1]) if members.shape[0] else []


def _medoids(points: np.ndarray, count: int) -> np.ndarray:
    """Cut the points into `count` parts, always halving the most scattered. Give each one's most central point."""
    parts, scatters = [np.arange(len(points))], [1.0]
    while len(parts) < count and max(scatters) > 0:
        at = int(np.argmax(scatters))
        centred = points[parts[at]].astype(float) - points[parts[at]].mean(axis=0, dtype=float)
        axis = centred[np.argmax((centred**2).sum(axis=1))]
        for _ in range(3):
            axis = np.sign(centred @ axis) @ centred
        side = centred @ axis > 0
        halves = [half for half in (parts[at][side], parts[at][~side]) if len(half)]
        parts[at : at + 1] = halves
        scatters[at : at + 1] = [_offsets(points[half]).sum() * (len(halves) == 2) for half in halves]
    return np.array([part[np.argmin(_offsets(points[part]))] for part in sorted(parts, key=len, reverse=True)])


def _offsets(points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points - points.mean(axis=0, dtype=float), axis=1)


def _stratified(strata: np.ndarray, required: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """About `MOST_ROWS` rows, with small strata given more than their share, and how many rows each stands for."""
    counts = np.bincount(strata)
    least = np.clip(MOST_ROWS // (2 * len(counts)), 2, 30)
    quotas = np.minimum(counts, np.maximum(least, counts * MOST_ROWS // len(strata)))
    shuffled = np.random.default_rng(0).permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    rank = np.arange(len(strata)) - np.repeat(np.cumsum(counts) - counts, counts)
    rows = np.union1d(order[rank < np.repeat(quotas, counts)], required)
    return rows, counts[strata[rows]] / np.bincount(strata[rows])[strata[rows]]
