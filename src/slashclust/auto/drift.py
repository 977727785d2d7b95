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
from slashclust.core.validate import as_matrix, is_dask
from slashclust.distances import get_metric

if TYPE_CHECKING:
    import polars as pl

_CONTEXT = 20_000  # the most rows of known clusters that are clustered along with those that fit none


def compare(model: Any, X: Any, *, threshold: float | None = None) -> pl.DataFrame:
    """Each cluster's share of the fitted rows and of new ones, and the new clusters among the rows that fit none.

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
    """For each row that fits none of the clusters, its new cluster or -1.

    Every cluster loses a few rows at its fringe. So the new rows are clustered among themselves, and a cluster is new
    only if far more of its rows fit none than that would explain.
    """
    novel, is_stranger = np.full(len(labels), OUTLIER, np.int32), labels < 0
    if is_stranger.sum() < NOVEL_ROWS or get_metric(result.metric).is_precomputed:
        return novel
    share = min(1, _CONTEXT / len(labels))
    rows = np.flatnonzero(is_stranger | (np.random.default_rng(0).random(len(labels)) < share))
    try:
        found = fitting.fit(
            as_matrix(X[rows].compute()) if is_dask(X) else as_matrix(X[rows]), result.metric, seed=result.seed
        ).labels
    except InputError:  # no row has a distance to any other
        return novel
    strangers = np.bincount(found + 1, is_stranger[rows])
    sizes = strangers + np.bincount(found + 1, ~is_stranger[rows]) / share
    is_new = (strangers >= NOVEL_ROWS) & (bdtrc(strangers - 1, sizes.astype(int), 2 * LOST_SHARE) < NOVEL_CHANCE)
    novel[rows] = np.where(is_stranger[rows] & is_new[found + 1], found, OUTLIER)
    return largest_first(compact(novel))
