"""The public neighbour graph."""

from typing import Any

from slashclust.core.threads import using_threads
from slashclust.core.validate import as_seed, is_dask, whole_number
from slashclust.distances import get_metric
from slashclust.footprint import require_room
from slashclust.inputs import read_training
from slashclust.neighbors import Neighbors, open_space
from slashclust.neighbors.copies import input_neighbors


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
    metric : {"auto", "euclidean", "cosine", "correlation", "jaccard", "haversine", "precomputed"}, default="auto"
        "auto" is Jaccard for booleans, cosine for other sparse input, and Euclidean otherwise. "haversine" takes
        latitude and longitude in degrees, and gives kilometres.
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
        X, schema = read_training(X, metric)
        k = min(n_neighbors, X.shape[0] - 1)
        require_room(X, schema.metric, "knn_graph", k)
        space = open_space(X, schema.metric, as_seed(random_state))
        return input_neighbors(space, get_metric(schema.metric), k, exact)
