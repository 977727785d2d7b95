"""The parts of SLASH that can serve other methods."""

import heapq
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.cluster import KMeans

from slashclust.core.errors import InputError
from slashclust.core.labels import relabel
from slashclust.core.rows import DistinctRows
from slashclust.core.threads import using_threads
from slashclust.core.validate import as_matrix, as_seed, whole_number
from slashclust.inputs import coordinates
from slashclust.metrics import as_order
from slashclust.slash.curves import BestCurve, survey
from slashclust.slash.density import default_window, window_counts
from slashclust.slash.embedding import Embedding, fit_embedding
from slashclust.slash.estimator import SLASH
from slashclust.slash.framed import FramedRows, collapse, framed_points, pair_lengths
from slashclust.slash.parameters import Parameters, checked_parameters, non_negative
from slashclust.slash.phases import run_phases
from slashclust.slash.split import members_of

_RADIUS = 0.4**0.5  # of L: the paper's 0.4 applies to squared distances


class Estimate(NamedTuple):
    """What the best curve shows before any merging."""

    n_clusters: int  # the number of large runs: at least K, and usually under twice it
    linkage_distance: float
    has_jump: bool  # if False, the gaps never jump, and L is the longest
    order: np.ndarray  # the row numbers along the curve


class _Surveyed(NamedTuple):
    distinct: DistinctRows
    points: FramedRows
    survey: BestCurve
    settings: Parameters
    embedding: Embedding

    def order(self) -> np.ndarray:
        """The input rows along the curve, after any that the metric gives no place."""
        return np.argsort(self.distinct.spread(np.argsort(self.survey.curve.order)), kind="stable")


def estimate(X: Any, **options: Any) -> Estimate:
    """Estimate the number of clusters K and the linkage distance L from the curve search alone.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_columns)
    **options
        Parameters of `SLASH`. A greater `patience` gives a closer estimate of K.
    """
    with using_threads(options.get("n_jobs")):
        found = _survey(X, options)
    limit = float(found.embedding.reported(found.survey.levels[0]))
    return Estimate(found.survey.run_count, limit, found.survey.has_jump, found.order())


def starting_centers(X: Any, n_clusters: int | None = None, random_state: Any = 0) -> np.ndarray:
    """Centres for k-means. Pass the result, or this function itself, as `KMeans(init=...)`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_columns)
    n_clusters : int, optional
        By default there is one centre for each cluster that SLASH finds. Further centres go to the largest clusters,
        spaced along the curve. If fewer are wanted, nearby clusters share one.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    ndarray of shape (n_clusters, n_columns)
    """
    with using_threads(None):
        matrix = as_matrix(X)
        found = _survey(matrix, {"metric": "euclidean", "random_state": random_state})
        labels = found.distinct.spread(run_phases(found.points, found.survey, found.settings).complete).clip(min=0)
    order = found.order()
    groups = [order[members] for members in members_of(labels[order])]
    wanted = len(groups) if n_clusters is None else whole_number("n_clusters", n_clusters)
    if wanted > len(order):
        raise InputError(f"n_clusters is {wanted}, but there are only {len(order)} rows")
    shares = [(-len(rows) / 2, 1, group) for group, rows in enumerate(groups)]
    heapq.heapify(shares)
    for _ in range(wanted - len(groups)):
        _, parts, group = shares[0]
        heapq.heapreplace(shares, (-len(groups[group]) / (parts + 2), parts + 1, group))
    groups = [part for _, parts, group in shares for part in np.array_split(groups[group], parts)]
    sizes = np.array([len(rows) for rows in groups])
    weights = np.repeat(1 / sizes, sizes).astype(np.result_type(matrix.dtype, np.float32))
    means = sp.csr_array((weights, np.concatenate(groups), np.append(0, np.cumsum(sizes))), (len(sizes), len(order)))
    centres = means @ matrix if isinstance(matrix, np.ndarray) else (means @ matrix).toarray()
    if wanted < len(centres):
        return (
            KMeans(wanted, n_init=3, random_state=found.settings.seed)
            .fit(centres, sample_weight=sizes)
            .cluster_centers_
        )
    return centres


def curve_density(X: Any, radius: float | None = None, window_radius: int | None = None, **options: Any) -> np.ndarray:
    """For each row, how many other rows near it on the curve lie within `radius`.

    The count is never above the exact one, and ranks the rows much as that does. Copies of a row count.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_columns)
    radius : float, optional
        By default 0.632 L, or less if so many rows lie within that as to fill the window.
    window_radius : int, optional
        How many rows on either side are looked at. By default, twice the square root of the number of rows.
    **options
        Parameters of `SLASH`.

    Returns
    -------
    ndarray of shape (n_rows,)
    """
    with using_threads(options.get("n_jobs")):
        found = _survey(X, options)
        rows, order = found.points.X, found.order()[np.count_nonzero(found.distinct.inverse < 0) :]
        window = default_window(len(order)) if window_radius is None else whole_number("window_radius", window_radius)
        if radius is None:
            step = min(max(window // 4, 1), len(order) - 1)
            filled = np.median(pair_lengths(rows, order[: len(order) - step], rows, order[step:]))
            length = float(min(_RADIUS * found.survey.levels[0], filled))
        else:
            length = found.embedding.embedded(non_negative("radius", radius))
        of_distinct = np.zeros(len(found.distinct), np.int64)
        np.maximum.at(of_distinct, found.distinct.inverse[order], window_counts(rows, order, window, length))
    return relabel(found.distinct.inverse, of_distinct).clip(min=0)


def path_length(X: Any, order: Any = None) -> float:
    """The Euclidean length of a walk through the rows, in `order` or else in their own order."""
    matrix = as_matrix(X)
    order = np.arange(matrix.shape[0]) if order is None else as_order(order, matrix.shape[0])
    if not isinstance(matrix, np.ndarray):
        steps = matrix[order[1:]].astype(float) - matrix[order[:-1]]
        return float(np.sqrt(steps.multiply(steps).sum(axis=1)).sum())
    embedding = fit_embedding(matrix, "euclidean")
    rows = embedding.apply(matrix)[0]
    return float(pair_lengths(rows, order[:-1], rows, order[1:]).sum() / embedding.scale)


def encode_binary(X: Any, random_state: Any = 0) -> np.ndarray:
    """The paper's encoding of binary attributes: 1 where present (not zero), and 0 or 2 at random where absent.

    It does not measure what two rows share. Their expected squared distance is `2 D - |A| - |B|` whatever their
    overlap, so it only draws together the rows that have many attributes. For overlap, use cosine or Jaccard.

    Returns
    -------
    ndarray of the shape of `X` and type uint8
    """
    present = as_matrix(X) != 0
    present = present if isinstance(present, np.ndarray) else present.toarray()
    coins = np.random.default_rng(as_seed(random_state)).integers(2, size=present.shape, dtype=np.uint8)
    return np.where(present, np.uint8(1), 2 * coins)


def _survey(X: Any, options: dict[str, Any]) -> _Surveyed:
    given = SLASH(**options).get_params()
    matrix = coordinates(X, given["metric"])
    embedding = fit_embedding(matrix, given["metric"])
    rows, usable = embedding.apply(matrix)
    if not usable.any():
        raise InputError(f"no row has a {embedding.metric} distance to any other")
    settings = checked_parameters(given, int(usable.sum()), embedding)
    distinct = collapse(rows, usable)
    points = framed_points(rows, distinct.source, distinct.counts, settings.seed)
    return _Surveyed(distinct, points, survey(points, settings), settings, embedding)
