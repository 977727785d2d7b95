"""What changed between the fitted rows and new ones."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import bdtrc

from slashclust.auto import fitting
from slashclust.auto.constants import EXEMPLARS, LOST_SHARE, NOVEL_CHANCE, NOVEL_ROWS
from slashclust.auto.model import AutoModel, checked_threshold
from slashclust.auto.result import Result
from slashclust.core.errors import InputError
from slashclust.core.labels import OUTLIER, compact, largest_first
from slashclust.core.threads import using_threads
from slashclust.core.validate import Matrix, as_matrix, is_dask
from slashclust.distances import get_metric

if TYPE_CHECKING:
    import polars as pl

_CONTEXT = 20_000  # the most rows of known clusters that are clustered along with those that fit none
_BATCH = 200_000


def compare(model: Any, X: Any, *, threshold: float | None = None) -> pl.DataFrame:
    """Each cluster's share of the fitted rows and of new ones, and the new clusters.

    A new cluster that lies close to a known one also holds rows that `predict` gives to that one.

    Parameters
    ----------
    model : AutoCluster
        Fitted. It is not changed.
    X : array-like, sparse matrix, data frame or Dask array
        New rows, as `predict` takes them. New clusters are not looked for among precomputed distances.
    threshold : float or None, default=None
        As in `predict`.

    Returns
    -------
    polars.DataFrame
        A line for each of the model's clusters, then for each new one, and last for cluster -1, the remaining rows.
        The columns are ``cluster``, ``name``, ``is_new``, ``rows_then``, ``rows_now``, ``share_then``, ``share_now``
        and ``examples``, the numbers of up to ten of its rows in `X`. New clusters take unused ids.

    Examples
    --------
    >>> import slashclust as sc
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(900, n_features=20, centers=3, random_state=0)
    >>> sc.compare(sc.AutoCluster().fit(X[y < 2]), X)["is_new"].to_list()
    [False, False, True, False]
    """
    if not isinstance(model, AutoModel):
        raise InputError(f"compare needs a fitted AutoCluster, not a {type(model).__name__}")
    with using_threads(model.n_jobs):
        if is_dask(X):
            labels = model.predict(X, threshold=threshold).compute()
        else:
            X = model._read_new_data(X)
            labels = model.result_.predict(X, checked_threshold(threshold))
        return changes(model.result_, X, labels)[0]


def changes(result: Result, X: Any, labels: np.ndarray) -> tuple[pl.DataFrame, np.ndarray]:
    """The frame of `compare` for validated rows and their predicted labels; and each row's ``cluster`` in it."""
    import polars as pl

    novel = _new_clusters(result, X, labels)
    groups = np.where(novel >= 0, result.hierarchy.next_id + novel, labels)
    sizes = np.bincount(groups + 1, minlength=result.hierarchy.next_id + 1)
    frame, members = shares(result, sizes), np.split(np.argsort(groups, kind="stable"), np.cumsum(sizes)[:-1])
    examples = [members[at][:: max(1, sizes[at] // EXEMPLARS)][:EXEMPLARS].tolist() for at in frame["cluster"] + 1]
    return frame.with_columns(examples=pl.Series(examples, dtype=pl.List(pl.Int64))), groups


def shares(result: Result, sizes: np.ndarray) -> pl.DataFrame:
    """That frame without examples, from the numbers of new rows: first of those that fit none, and then by id."""
    import polars as pl

    first_new = result.hierarchy.next_id
    ids = np.r_[np.unique(result.hierarchy.labels), np.arange(first_new, len(sizes) - 1), OUTLIER]
    then, now = (np.pad(counts, (0, ids.max() + 2))[ids + 1] for counts in (result.sizes, sizes))
    return pl.DataFrame(
        {
            "cluster": ids,
            "name": [result.names[at] if 0 <= at < first_new else "" for at in ids],
            "is_new": ids >= first_new,
            "rows_then": np.round(then).astype(np.int64),
            "rows_now": now,
            "share_then": then / then.sum(),
            "share_now": now / now.sum(),
        }
    )


def _new_clusters(result: Result, X: Any, labels: np.ndarray) -> np.ndarray:
    """For each row, its new cluster or -1. The new rows are clustered among themselves, and each cluster is tested.

    Every known cluster loses a few rows at its fringe. If far more of a cluster's rows fit none, those rows are new.
    A kind that lies close to a known one loses few, so a cluster is also new, as a whole, if most of it lies apart.
    """
    novel, is_stranger = np.full(len(labels), OUTLIER, np.int32), labels < 0
    if len(labels) < NOVEL_ROWS or get_metric(result.metric).is_precomputed:
        return novel
    share = min(1, _CONTEXT / len(labels))
    draws = np.random.default_rng(0).random(len(labels))
    is_drawn = draws < share
    rows = np.flatnonzero(is_stranger | is_drawn)
    try:
        found = fitting.fit(sample := _take(X, rows), result.metric, seed=result.seed)
    except InputError:  # no row has a distance to any other
        return novel
    groups, count = found.labels + 1, found.hierarchy.id_count + 1
    strangers = np.bincount(groups, is_stranger[rows], count)
    sizes = strangers + np.bincount(groups, ~is_stranger[rows], count) / share
    is_new = (strangers >= NOVEL_ROWS) & (bdtrc(strangers - 1, sizes.astype(int), 2 * LOST_SHARE) < NOVEL_CHANCE)

    # If new rows outnumbered the fitted ones, they would be nearest to each other everywhere.
    drawn = np.flatnonzero(draws[rows] <= max(draws.min(), min(share, result.index.n_rows / 2 / len(labels))))
    is_apart = _lie_apart(result, sample[drawn])
    apart, seen = np.bincount(groups[drawn], is_apart, count), np.bincount(groups[drawn], minlength=count)
    is_whole = (2 * apart > seen) & (bdtrc(apart - 1, seen, is_apart.mean()) < NOVEL_CHANCE / count)
    novel[rows] = np.where(is_whole[groups] | (is_stranger[rows] & is_new[groups]), found.labels, OUTLIER)
    rest = np.flatnonzero(~(is_stranger | is_drawn) & is_whole[1:].any())
    for batch in np.split(rest, range(_BATCH, len(rest), _BATCH)) if len(rest) else ():
        predicted = found.predict(_take(X, batch))
        novel[batch] = np.where(is_whole[predicted + 1], predicted, OUTLIER)
    return largest_first(compact(novel))


def _lie_apart(result: Result, X: Matrix) -> np.ndarray:
    """Whether each row is nearest to another new row, and has a local outlier factor above the median.

    Rows of a known cluster that has merely grown pass the first test only.
    """
    placed, held = result.place(X).rows, result.index.n_rows
    factors = placed.radius / result.rows.radius[placed.neighbors].mean(axis=1, dtype=float).clip(1e-30)
    _, inverse, added = result.index.extended(result.projected(X), 1)
    is_nearest_new = np.r_[np.zeros(held, bool), added.indices[:, 0] >= held, False]
    return is_nearest_new[inverse] & (factors > np.median(factors))


def _take(X: Any, rows: np.ndarray) -> Matrix:
    return as_matrix(X[rows].compute() if is_dask(X) else X[rows])
