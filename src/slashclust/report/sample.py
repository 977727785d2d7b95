"""The rows that stand for a clustering in descriptions, maps and reports."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from slashclust.core.errors import InputError
from slashclust.core.labels import OUTLIER
from slashclust.core.validate import Matrix, as_matrix
from slashclust.estimator import as_table, is_table
from slashclust.tables import Table

MOST_ROWS = 20_000
_MOST_VALUES = 6_000_000
_COMPONENTS = 48
LISTED_OUTLIERS = 200


@dataclass(frozen=True)
class Sample:
    """Some rows of the data, with every cluster among them."""

    layers: list[np.ndarray]  # labels of all the rows, fine to coarse
    chosen: int  # the layer that is the answer
    rows: np.ndarray  # ascending
    weights: np.ndarray  # for each of `rows`, how many rows it stands for
    outliers: np.ndarray  # the most unusual outliers, all among `rows`
    matrix: Matrix  # of `rows`
    table: Table | None
    metric: str

    @classmethod
    def of(cls, clustering: Any, data: Any) -> Sample:
        """Sample the data, given a fitted model or labels."""
        metric = getattr(clustering, "metric_", "auto")
        table = as_table(data, getattr(clustering, "metric", "auto")) if is_table(data) else None
        matrix = as_matrix(data if table is None else table.matrix)
        labels = np.asarray(getattr(clustering, "labels_", clustering))
        if (
            labels.shape != matrix.shape[:1]
            or labels.dtype.kind != "i"
            or labels.min() < OUTLIER
            or labels.max() >= 2**24
        ):
            raise InputError(
                f"give a model fitted on these {matrix.shape[0]:,} rows, or a whole number from -1 up for each"
            )
        layers, chosen = _layers(labels, getattr(clustering, "layers_", []))
        outliers = np.flatnonzero(labels == OUTLIER)
        if hasattr(clustering, "outlier_scores_"):
            outliers = outliers[np.argsort(-clustering.outlier_scores_[outliers], kind="stable")]
        size = MOST_ROWS if sp.issparse(matrix) else int(np.clip(_MOST_VALUES // matrix.shape[1], 3000, MOST_ROWS))
        rows, weights = _stratified(layers[0], size, outliers[:LISTED_OUTLIERS])
        return cls(layers, chosen, rows, weights, outliers[:LISTED_OUTLIERS], matrix[rows], table, metric)

    @cached_property
    def points(self) -> np.ndarray:
        """The rows as centred float32 points on their main axes, or as they are in one or two dimensions."""
        from sklearn.preprocessing import normalize
        from sklearn.utils.extmath import randomized_svd

        points = self.matrix.astype(float)
        if sp.issparse(points):
            points = normalize(points) if self.metric != "euclidean" else points
            return normalize(points @ randomized_svd(points, 2 * _COMPONENTS, n_iter=3, random_state=0)[2].T).astype(
                np.float32
            )
        if self.metric == "correlation":
            points -= points.mean(axis=1, keepdims=True)
        if self.metric in ("cosine", "correlation", "jaccard"):
            points = normalize(points)
        points -= points.mean(axis=0)
        points = (points / (np.abs(points).max() or 1)).astype(np.float32)
        return (
            points
            if points.shape[1] <= 2
            else points @ randomized_svd(points, _COMPONENTS, n_iter=3, random_state=0)[2].T
        )

    def members(self, layer: int) -> sp.csr_array:
        """A (clusters, sampled rows) matrix that holds each row's weight in its cluster's row."""
        labels = self.layers[layer][self.rows]
        inside = np.flatnonzero(labels != OUTLIER)
        return sp.csr_array(
            (self.weights[inside], (labels[inside], inside)), shape=(self.layers[layer].max() + 1, len(labels))
        )

    def examples(self, layer: int, count: int) -> list[np.ndarray]:
        """For each cluster, the places in the sample of distinct rows from its middle, the most central first."""
        members, examples = self.members(layer), []
        for start, stop in zip(members.indptr[:-1], members.indptr[1:], strict=True):
            places = members.indices[start:stop]
            points = self.points[places]
            distances = ((points - points.sum(axis=0) / max(1, len(points))) ** 2).sum(axis=1)
            nearest = places[np.unique(distances, return_index=True)[1]]
            examples.append(nearest[:: max(1, len(nearest) // (2 * count))][:count])
        return examples


def _layers(labels: np.ndarray, others: list[np.ndarray]) -> tuple[list[np.ndarray], int]:
    finer = [layer for layer in others if layer.max() > labels.max()]
    return [*finer, labels, *(layer for layer in others if layer.max() < labels.max())], len(finer)


def _stratified(labels: np.ndarray, size: int, required: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """About `size` rows, with small clusters given more than their share, and how many rows each stands for."""
    if len(labels) <= size:
        return np.arange(len(labels)), np.ones(len(labels))
    counts = np.bincount(labels + 1)
    least = np.clip(size // (2 * len(counts)), 2, 30)
    quotas = np.minimum(counts, np.maximum(least, counts * size // len(labels)))
    shuffled = np.random.default_rng(0).permutation(len(labels))
    order = shuffled[np.argsort(labels[shuffled], kind="stable")]
    rank = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)
    rows = np.union1d(order[rank < np.repeat(quotas, counts)], required)
    strata = labels[rows] + 1
    return rows, counts[strata] / np.bincount(strata)[strata]
