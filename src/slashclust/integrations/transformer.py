"""The neighbour search in the forms that scikit-learn, scanpy and UMAP take: full lists, each row first in its own."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from slashclust.core.errors import InputError
from slashclust.core.labels import relabel
from slashclust.core.threads import map_chunks, using_threads
from slashclust.core.validate import Matrix, as_matrix, as_seed, whole_number
from slashclust.distances import resolve_metric
from slashclust.neighbors import Neighbors, open_space
from slashclust.neighbors.copies import copies_in_order, first_unlisted, for_input_rows
from slashclust.neighbors.dense.index import DenseIndex
from slashclust.neighbors.dense.points import rescore
from slashclust.snn.mutual import list_copies

_EXTRA_PROBES = 2  # an index is tuned for a vote, which needs less recall than a neighbour graph
_UNRELATED = 1.0  # the cosine or Jaccard distance of rows that share nothing


class NeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turn rows into a sparse graph of their nearest fitted rows, as `KNeighborsTransformer` does, approximately.

    Every row of the graph has the same number of entries, ordered by distance. Like scikit-learn's, the transformer
    keeps a reference to the fitted data.

    Parameters
    ----------
    n_neighbors : int, default=5
        In "distance" mode each row gets one more, since a fitted row finds itself. Clamped to the fitted rows.
    mode : {"distance", "connectivity"}, default="distance"
        Whether the entries are distances or ones.
    metric : {"euclidean", "cosine", "correlation", "jaccard", "haversine", "auto"}, default="euclidean"
        A row that the metric cannot measure, such as zeros under cosine, is at distance 1 from all others.
    random_state : int, RandomState or None, default=0
    n_jobs : int or None, default=None
        Threads to use; None is all cores.

    Attributes
    ----------
    effective_metric_ : str
    n_samples_fit_ : int

    Examples
    --------
    >>> NeighborsTransformer(1).fit([[0], [1], [3]]).transform([[2.5]]).toarray()
    array([[0. , 1.5, 0.5]])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        mode: str = "distance",
        metric: str = "euclidean",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.mode = mode
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows of an array or sparse matrix. `y` is ignored."""
        if self.metric == "precomputed":
            raise InputError("precomputed distances need no search: pass them straight to the next step")
        with using_threads(self.n_jobs):
            matrix = as_matrix(X)
            validate_data(self, X, skip_check_array=True)
            self.effective_metric_ = (metric := resolve_metric(self.metric, matrix)).name
            metric.check(matrix)
            self.n_samples_fit_ = self._n_features_out = matrix.shape[0]
            self._list_length()
            self._space = open_space(matrix, self.effective_metric_, as_seed(self.random_state))
            self._index = index = self._space.index()
            if isinstance(index, DenseIndex):
                self._index = replace(index, probe_count=_EXTRA_PROBES * index.probe_count)
                self._points = index.points(index.prepare(matrix)).subset(self._space.rows.source)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> sp.csr_matrix | sp.csr_array:
        """The graph of the rows among themselves, each first in its own list. Quicker than `fit` and `transform`."""
        return self._graph(self.fit(X)._own_lists())

    def transform(self, X: Any) -> sp.csr_matrix | sp.csr_array:
        """The graph from some rows to the fitted ones, of shape (n_queries, n_samples_fit_)."""
        check_is_fitted(self)
        k = self._list_length()
        with using_threads(self.n_jobs):
            matrix = as_matrix(X)
            validate_data(self, X, reset=False, skip_check_array=True)
            found = self._query(matrix, k)
        copies, starts = copies_in_order(self._space.rows)
        places, lengths = list_copies(found, starts, k)
        return self._graph(self._completed(relabel(places, copies), lengths))

    def _list_length(self) -> int:
        if self.mode not in ("distance", "connectivity"):
            raise InputError(f"mode must be distance or connectivity, not {self.mode!r}")
        return min(whole_number("n_neighbors", self.n_neighbors) + (self.mode == "distance"), self.n_samples_fit_)

    def _own_lists(self) -> Neighbors:
        k = self._list_length() - 1
        with using_threads(self.n_jobs):
            indices, lengths = for_input_rows(self._space.rows, self._space.search(k), k)
        selves = np.arange(len(indices), dtype=np.int32)
        return self._completed(np.column_stack([selves, indices]), np.pad(lengths, ((0, 0), (1, 0))))

    def _query(self, X: Matrix, k: int) -> Neighbors:
        """The nearest distinct rows. A dense index ranks by codes, so its candidates are measured again in full."""
        index = self._index
        if not isinstance(index, DenseIndex):
            return index.query(X, k)
        points, candidates = index.points(index.prepare(X)), index.query(X, k + max(8, k // 2)).indices

        def measure(start: int, stop: int) -> Neighbors:
            return rescore(points.subset(slice(start, stop)).values(), self._points, candidates[start:stop], k)

        return Neighbors(*map(np.concatenate, zip(*map_chunks(measure, len(X), 256), strict=True)))

    def _completed(self, indices: np.ndarray, lengths: np.ndarray) -> Neighbors:
        """True distances, and short lists filled with the first rows that they lack."""
        distances, short = self._space.true_distances(lengths), np.flatnonzero(indices[:, -1] < 0)
        places, ranks, unlisted = first_unlisted(indices[short])
        indices[short[places], ranks], distances[short[places], ranks] = unlisted, _UNRELATED
        order = np.argsort(distances[short], axis=1, kind="stable")
        for part in indices, distances:
            part[short] = np.take_along_axis(part[short], order, axis=1)
        return Neighbors(indices, distances)

    def _graph(self, lists: Neighbors) -> sp.csr_matrix | sp.csr_array:
        count, k = lists.indices.shape
        values = lists.distances.ravel().astype(float) if self.mode == "distance" else np.ones(count * k)
        starts = np.arange(count + 1, dtype=sp.get_index_dtype(maxval=count * k)) * k
        kind = sp.csr_array if get_config()["sparse_interface"] == "sparray" else sp.csr_matrix
        return kind((values, lists.indices.ravel(), starts), (count, self.n_samples_fit_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def precomputed_knn(
    X: Any, n_neighbors: int = 15, metric: str = "euclidean", random_state: Any = 0, n_jobs: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Neighbours for ``umap.UMAP(precomputed_knn=...)``. Give UMAP the same `n_neighbors` and `metric`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    n_neighbors : int, default=15
        As UMAP counts them: a row is its own first neighbour.
    metric, random_state, n_jobs
        As for `NeighborsTransformer`.

    Returns
    -------
    indices : int32 ndarray of shape (n_samples, n_neighbors)
    distances : float32 ndarray of shape (n_samples, n_neighbors)
    """
    others = whole_number("n_neighbors", n_neighbors, 2) - 1
    graph = NeighborsTransformer(others, metric=metric, random_state=random_state, n_jobs=n_jobs).fit_transform(X)
    shape = graph.shape[0], -1
    return graph.indices.astype(np.int32).reshape(shape), graph.data.astype(np.float32).reshape(shape)
