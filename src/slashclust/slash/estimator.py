"""The SLASH estimator."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np

from slashclust.core.errors import InputError
from slashclust.core.labels import OUTLIER, largest_first, relabel, size_ranks
from slashclust.core.progress import announce
from slashclust.core.rows import DistinctRows
from slashclust.core.threads import using_threads
from slashclust.estimator import Clusterer
from slashclust.footprint import require_room
from slashclust.metrics import encode_labels, means_outlier
from slashclust.slash.curves import survey
from slashclust.slash.embedding import Embedding, fit_embedding
from slashclust.slash.framed import collapse, framed_points
from slashclust.slash.landmarks import content_hashes
from slashclust.slash.online import build_index, empty_index, insert
from slashclust.slash.parameters import Parameters, checked_parameters, non_negative
from slashclust.slash.phases import run_phases
from slashclust.slash.result import SLASHResult
from slashclust.slash.single_link import Clusters


class NoGapWarning(UserWarning):
    """No distance separates the data into clusters, so SLASH is the wrong method for them."""


class SLASH(Clusterer):
    """Single-link clustering along a Hilbert curve, for data whose clusters have gaps between them.

    Rows are sorted along the curve, and the jump in the sorted distances between neighbours gives the linkage
    distance L. Rows and groups within L are joined, outliers are attached, and clusters that hold a density valley
    are split. No parameter has to be set.

    Parameters
    ----------
    metric : {"auto", "euclidean", "cosine", "correlation", "haversine"}, default="auto"
        "auto" is cosine for sparse data and Euclidean otherwise. Under cosine and correlation, all distances here
        are Euclidean distances between rows of unit length. "haversine" takes latitude and longitude in degrees, and
        distances are then kilometres.
    linkage_distance : float, optional
        L. By default it is read from the gaps.
    outlier_size : int, optional
        A group of fewer rows is not a cluster. By default 5, or less if there are under 20 rows.
    outlier_multiplier : float, default=2.236
        An outlier joins its nearest cluster if that is within this many times L.
    noise_skip : int, default=10
        How many gaps may lie inside a jump without hiding it.
    bits : int, optional
        The curve's finest grid, from 1 to 32 bits an axis. By default, as many as it takes to order the rows.
    max_trials : int, default=1000
        The most curves to try. 1 turns the search off.
    patience : int, default=1
        The search ends after this many rounds, of four curves each, without progress.
    sample_size : int, optional
        The rows on which curves are compared. By default 20 for each run of the first curve, and at least 2,000.
        It grows if it hides clusters.
    n_probes : int, default=5
        How many stretches of other clusters are probed, in each round, from each stretch of a cluster.
    exact_pairs : bool, default=False
        Follow the probes with an exact search for large clusters within L of each other.
    density_split : bool, default=True
        Whether to split clusters at density valleys.
    neighborhood_radius : float, optional
        The radius within which the split counts rows, in a cluster's leading components. By default, the
        median distance to the 15th neighbour.
    window_radius : int, optional
        How many rows on either side along the curve are counted. By default, twice the root of the rows sampled.
    unmergeable_size : int or float, optional
        The least piece that a split may leave: a number of rows or, if under 1, a share of the cluster.
        It is never under 10 sampled rows.
    shrinkage : float, default=0.5
        Two pieces are joined again if their union's radius is at most this share of the sum of their radii.
    random_state : int, RandomState or None, default=0
    n_jobs : int, optional
        The number of threads; all cores by default. It never changes the labels.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        0..K-1, largest cluster first; -1 for an outlier that no cluster reaches.
    complete_labels_ : ndarray of shape (n_rows,)
        The same, with every outlier given its nearest cluster.
    n_clusters_ : int
    linkage_distance_ : float
        L. If the gaps have no jump, the longest of them.
    estimated_clusters_ : int
        The number of large runs on the best curve: an estimate of K from above.
    has_gap_ : bool
        Whether L separates clusters. If not, `fit` warns with `NoGapWarning`.
    gaps_ : ndarray of shape (n_distinct_rows - 1,)
        The distances between neighbours on the curve, sorted.
    phases_ : dict of ndarray
        The labels after the phases "curve", "large", "outliers" and, if it is on, "density".

    Examples
    --------
    >>> from slashclust import SLASH, datasets
    >>> X, y = datasets.make_gaussians(2000, n_clusters=8)
    >>> SLASH().fit(X).n_clusters_
    8
    """

    result_: SLASHResult

    def __init__(
        self,
        *,
        metric: str = "auto",
        linkage_distance: float | None = None,
        outlier_size: int | None = None,
        outlier_multiplier: float = 2.236,
        noise_skip: int = 10,
        bits: int | None = None,
        max_trials: int = 1000,
        patience: int = 1,
        sample_size: int | None = None,
        n_probes: int = 5,
        exact_pairs: bool = False,
        density_split: bool = True,
        neighborhood_radius: float | None = None,
        window_radius: int | None = None,
        unmergeable_size: float | None = None,
        shrinkage: float = 0.5,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.metric = metric
        self.linkage_distance = linkage_distance
        self.outlier_size = outlier_size
        self.outlier_multiplier = outlier_multiplier
        self.noise_skip = noise_skip
        self.bits = bits
        self.max_trials = max_trials
        self.patience = patience
        self.sample_size = sample_size
        self.n_probes = n_probes
        self.exact_pairs = exact_pairs
        self.density_split = density_split
        self.neighborhood_radius = neighborhood_radius
        self.window_radius = window_radius
        self.unmergeable_size = unmergeable_size
        self.shrinkage = shrinkage
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of an array, sparse matrix or table. `y` is ignored."""
        return self._fit(X, None)

    def recluster(self, X: Any, labels: Any) -> Self:
        """Fit, starting from the given groups instead of from single rows.

        The phases then join the groups that come within L, attach outliers, and split groups at gaps and valleys.
        If the data have no gap, no groups are joined.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_columns)
        labels : array-like of shape (n_rows,)
            Numbers or text; -1 for a row in no group. Equal rows start in the group that holds most of them.
        """
        names, codes = encode_labels("labels", labels)
        return self._fit(X, np.where(means_outlier(names)[codes], OUTLIER, codes))

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each row, or -1 if none reaches it. A fitted row gets its own label, in any batch."""
        with using_threads(self.n_jobs):
            matrix = self._read_new_data(X)
            multiplier = non_negative("outlier_multiplier", self.outlier_multiplier)
            return self.result_.index.predict(*self.result_.embedding.apply(matrix), multiplier)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add a batch of rows. The first batch is an ordinary fit, and sets L.

        Old clusters keep their numbers, and groups that touch none become new ones. Afterwards `labels_` and
        `complete_labels_` cover this batch; `phases_`, `gaps_`, `has_gap_` and `estimated_clusters_` the first.
        """
        if not hasattr(self, "result_"):
            return self._fit(X, None)
        embedding, index, distance = self.result_.embedding, self.result_.index, self.result_.linkage_distance
        with using_threads(self.n_jobs):
            rows, usable = embedding.apply(self._read_new_data(X))
            if usable.any():
                settings = checked_parameters(self.get_params(), len(index.hashes) + len(rows), embedding)
                index, limit = insert(
                    index, rows if usable.all() else rows[usable], embedding.embedded(distance), settings
                )
                distance = float(embedding.reported(limit))
            labels = index.recall(content_hashes(rows))[1]
            complete, outliers = labels.copy(), np.flatnonzero(usable & (labels < 0))
            complete[outliers] = index.nearest(rows, outliers)[0]
        self._adopt(
            replace(self.result_, index=index, labels=labels, complete_labels=complete, linkage_distance=distance)
        )
        return self

    def _adopt(self, result: SLASHResult) -> None:
        self.result_, self.n_clusters_ = result, len(result.index.limits)
        self.labels_, self.complete_labels_, self.phases_ = result.labels, result.complete_labels, result.phases
        self.gaps_, self.has_gap_ = result.gaps, result.has_gap
        self.linkage_distance_, self.estimated_clusters_ = result.linkage_distance, result.estimated_clusters

    def _fit(self, X: Any, start: np.ndarray | None) -> Self:
        with using_threads(self.n_jobs):
            matrix = self._read_training_data(X)
            if start is not None and len(start) != matrix.shape[0]:
                raise InputError(f"the data have {matrix.shape[0]} rows, but there are {len(start)} labels")
            embedding = fit_embedding(matrix, self.metric)
            self._expect(replace(self.schema_, metric=embedding.metric))
            require_room(matrix, self.metric_, "SLASH")
            rows, usable = embedding.apply(matrix)
            settings = checked_parameters(self.get_params(), max(int(usable.sum()), 1), embedding)
            if usable.any():
                self._adopt(_cluster(embedding, rows, collapse(rows, usable), start, settings))
            else:
                labels = np.full(len(rows), OUTLIER, np.int32)
                self._adopt(
                    SLASHResult(embedding, empty_index(rows), labels, labels.copy(), {}, np.empty(0), 0.0, 0, False)
                )
        if not self.has_gap_ and self.linkage_distance is None and len(self.gaps_):
            message = "SLASH found no gap between clusters, and could split only by density. AutoCluster needs no gap."
            warnings.warn(message, NoGapWarning, stacklevel=3)
        return self


def _cluster(
    embedding: Embedding, rows: np.ndarray, distinct: DistinctRows, start: np.ndarray | None, settings: Parameters
) -> SLASHResult:
    announce("Searching for a curve")
    points = framed_points(rows, distinct.source, distinct.counts, settings.seed)
    found = survey(points, settings)
    outcome = run_phases(points, found, settings, None if start is None else _commonest(start, distinct))
    last = list(outcome.phases.values())[-1]
    names = size_ranks(last, points.weights)
    linked = Clusters(relabel(outcome.linked.labels, names), outcome.linked.limits[np.argsort(names)])
    return SLASHResult(
        embedding=embedding,
        index=build_index(points, found.curve.order, linked, relabel(last, names)),
        labels=distinct.spread(relabel(last, names)),
        complete_labels=distinct.spread(relabel(outcome.complete, names)),
        phases={
            name: distinct.spread(largest_first(labels, points.weights)) for name, labels in outcome.phases.items()
        },
        gaps=embedding.reported(np.sort(found.curve.gaps)),
        linkage_distance=float(embedding.reported(found.levels[0])),
        estimated_clusters=found.run_count,
        has_gap=outcome.has_gap,
    )


def _commonest(labels: np.ndarray, distinct: DistinctRows) -> np.ndarray:
    """For each distinct row, the label that most of its copies have; -1 only if none has another."""
    counted = (distinct.inverse >= 0) & (labels >= 0)
    width = max(labels.max() + 1, 1)
    cells, counts = np.unique(distinct.inverse[counted] * width + labels[counted], return_counts=True)
    rows, codes = np.divmod(cells[np.argsort(-counts, kind="stable")], width)
    rows, firsts = np.unique(rows, return_index=True)
    commonest = np.full(len(distinct), OUTLIER)
    commonest[rows] = codes[firsts]
    return commonest
