"""The way in to the search: a space for any input, and the public neighbour graph."""

from typing import Any

import numpy as np

from slashclust.core.footprint import require_room
from slashclust.core.jit import kernel
from slashclust.core.rows import DistinctRows
from slashclust.core.threads import map_chunks, using_threads
from slashclust.core.validate import Matrix, as_seed, is_dask, resolve_metric, whole_number
from slashclust.estimator import coordinates
from slashclust.neighbors.space import Neighbors, Space

GREATEST_DISTANCE = {"cosine": 2.0, "correlation": 2.0, "jaccard": 1.0}
_UNRELATED_LENGTH = {"cosine": 2**0.5, "jaccard": 1.0}  # between rows that share no term


def open_space(X: Matrix, metric: str, seed: int) -> Space:
    """The distinct rows of `X`, ready to search. `X` comes from `as_matrix`, and `metric` is not "auto"."""
    if metric == "precomputed":
        from slashclust.neighbors.precomputed import PrecomputedSpace

        return PrecomputedSpace(X)
    if metric == "jaccard" or not isinstance(X, np.ndarray):
        from slashclust.neighbors.sparse import SparseSpace

        return SparseSpace(X, metric, seed)
    from slashclust.neighbors.dense.space import DenseSpace

    return DenseSpace(X, metric, seed)


def knn_graph(
    X: Any,
    n_neighbors: int = 15,
    metric: str = "auto",
    exact: bool = False,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Neighbors:
    """Find each row's nearest other rows.

    Parameters
    ----------
    X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
        The rows, or a square matrix of distances if `metric` is "precomputed". A Dask array gives Dask arrays.
    n_neighbors : int, default=15
        Neighbours for each row, not counting itself. Clamped to ``n_samples - 1``.
    metric : {"auto", "euclidean", "cosine", "correlation", "jaccard", "precomputed"}, default="auto"
        "auto" is Jaccard for booleans, cosine for other sparse input, and Euclidean otherwise.
    exact : bool, default=False
        Find the true neighbours, in quadratic time. Small inputs and those with very few columns always get them.
    random_state : int, RandomState or None, default=0
        Seeds the approximate search.
    n_jobs : int or None, default=None
        Threads to use; None is all cores. The result does not depend on it.

    Returns
    -------
    indices : ndarray of int32, shape (n_samples, n_neighbors)
        Nearest first, starting with the row's own copies. -1 fills a list that is short, as that of an all-zero
        row is under the cosine metric.
    distances : ndarray of shape (n_samples, n_neighbors)
        To single precision. Beside -1 stands the greatest distance that the metric can give.

    Examples
    --------
    >>> knn_graph([[0.0], [1.0], [3.0]], n_neighbors=1).indices.ravel().tolist()
    [1, 0, 1]
    """
    n_neighbors = whole_number("n_neighbors", n_neighbors)
    with using_threads(n_jobs):
        if is_dask(X):
            from slashclust.distributed.knn import spread_knn_graph

            return spread_knn_graph(X, n_neighbors, metric, exact, as_seed(random_state))
        X = coordinates(X, metric)
        metric = resolve_metric(metric, X)
        k = min(n_neighbors, X.shape[0] - 1)
        require_room(X, metric, "knn_graph", k)
        space = open_space(X, metric, as_seed(random_state))
        found = space.search(k, exact=exact)
        if metric in _UNRELATED_LENGTH:
            _fill_short_lists(found, _UNRELATED_LENGTH[metric])
        indices, lengths = for_input_rows(space.rows, found, k)
        distances = space.true_distances(lengths)
    distances[indices < 0] = GREATEST_DISTANCE.get(metric, np.inf)
    return Neighbors(indices, distances)


def _fill_short_lists(found: Neighbors, length: float) -> None:
    """A sparse search leaves out rows that share no term. They are all equally far, so the first few will do."""
    k = min(found.indices.shape[1], len(found.indices) - 1)
    short = np.flatnonzero(found.indices[:, k - 1] < 0) if k > 0 else np.empty(0, int)

    def fill(start: int, stop: int) -> None:
        rows = short[start:stop]
        places, ranks, unlisted = first_unlisted(np.c_[found.indices[rows, :k], rows])
        found.indices[rows[places], ranks], found.distances[rows[places], ranks] = unlisted, length

    map_chunks(fill, len(short), 4096)


def first_unlisted(lists: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each -1 in the lists: its list, its rank, and the next lowest row that this list lacks."""
    k = lists.shape[1]
    is_free = np.ones((len(lists), k + 1), bool)  # rows 0 to k - 1, and a last place for all the rest
    np.put_along_axis(is_free, np.minimum(lists, k), False, axis=1)
    is_free &= np.cumsum(is_free, axis=1) <= (lists < 0).sum(axis=1, keepdims=True)
    places, ranks = np.nonzero(lists < 0)
    return places, ranks, np.nonzero(is_free)[1]


def copies_in_order(rows: DistinctRows) -> tuple[np.ndarray, np.ndarray]:
    """The input rows, by distinct row; and where each distinct row's copies start, and the last one's end."""
    copies, count = rows.source, len(rows.inverse)
    if len(rows) < count:
        copies = np.argsort(rows.inverse, kind="stable")[count - rows.counts.sum() :]
    return copies.astype(np.int32), np.append(0, np.cumsum(rows.counts))


def for_input_rows(rows: DistinctRows, found: Neighbors, k: int) -> Neighbors:
    """Lists of `k` input rows for each input row, from the lists of the distinct rows."""
    count = len(rows.inverse)
    result = Neighbors(np.full((count, k), -1, np.int32), np.full((count, k), np.inf, np.float32))
    listed, lengths = np.ascontiguousarray(found.indices, np.int32), np.ascontiguousarray(found.distances, np.float32)
    map_chunks(_list_copies, len(rows), 8192, *copies_in_order(rows), listed, lengths, *result)
    return result


@kernel
def _list_copies(
    start: int,
    stop: int,
    copies: np.ndarray,
    starts: np.ndarray,
    listed: np.ndarray,
    lengths: np.ndarray,
    indices: np.ndarray,
    distances: np.ndarray,
) -> None:
    for distinct in range(start, stop):
        for own in range(starts[distinct], starts[distinct + 1]):
            row, filled = copies[own], 0
            for rank in range(-1, listed.shape[1]):
                other = distinct if rank < 0 else listed[distinct, rank]
                if other < 0:
                    break
                place = starts[other]
                while place < starts[other + 1] and filled < indices.shape[1]:
                    if place != own:
                        indices[row, filled] = copies[place]
                        distances[row, filled] = 0.0 if rank < 0 else lengths[distinct, rank]
                        filled += 1
                    place += 1
