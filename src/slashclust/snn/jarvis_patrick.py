"""Jarvis-Patrick clustering."""

from typing import Any, Self

import numpy as np

from slashclust.core.progress import announce
from slashclust.core.threads import using_threads
from slashclust.snn.base import SharedNeighborClusterer, threshold
from slashclust.snn.grow import join_cores, numbered
from slashclust.snn.result import JarvisPatrickResult
from slashclust.snn.trials import choose_min_shared


class JarvisPatrick(SharedNeighborClusterer):
    """Join every two rows that list each other as neighbours and share enough others.

    There is no noise: a row with no such link is a cluster of its own. One link joins two clusters, so prefer `SNN`
    for noisy data.

    Parameters
    ----------
    n_neighbors : int, optional
        The length k of each row's list, not counting itself. By default 20, fewer for a small input, and more if
        `min_shared` needs it.
    min_shared : float, optional
        The least strength of a link, like `kt` in R's ``jpclust``. By default 0.6 k, or lower if under 40% of
        the links would be strong. In the plane and along a line it is chosen as `SNN` chooses `eps`.
    weighted : bool, default=False
        If False, strength is one more than the number of shared neighbours. If True, it is the sum of
        (k + 1 - m)(k + 1 - n) over them, m and n being a neighbour's ranks in the two lists.
    candidates : Canopies, list of lists of int, or sparse matrix, optional
        Where to seek each row's neighbours, as for `SNN`.
    metric : {"auto", "euclidean", "cosine", "correlation", "jaccard", "haversine", "precomputed"}, default="auto"
        As for `SNN`.
    exact : bool, default=False
        Find the true neighbours even where that takes quadratic time.
    random_state : int, RandomState or None, default=0
    n_jobs : int, optional
        Threads to use; None is all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        From 0, largest cluster first. -1 only for rows that the metric cannot measure, such as zeros under cosine.
    n_clusters_ : int
    n_neighbors_, min_shared_
        The values used. With fewer rows than `n_neighbors`, both are scaled down.

    References
    ----------
    R. A. Jarvis and E. A. Patrick, "Clustering Using a Similarity Measure Based on Shared Near Neighbors", 1973.

    Examples
    --------
    >>> JarvisPatrick(n_neighbors=2, min_shared=2).fit_predict([[0], [1], [2], [50]]).tolist()
    [0, 0, 0, 1]
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        min_shared: float | None = None,
        *,
        weighted: bool = False,
        candidates: Any = None,
        metric: str = "auto",
        exact: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.min_shared = min_shared
        self.weighted = weighted
        self.candidates = candidates
        self.metric = metric
        self.exact = exact
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of `X`. `y` is ignored."""
        given = threshold("min_shared", self.min_shared)
        with using_threads(self.n_jobs):
            space, found, lists, wanted = self._find_neighbors(self._read_training_data(X), 20, given, None)
            announce("Linking shared neighbours")
            links = lists.links(self.weighted)
        if given is None:
            least: float = choose_min_shared(links, found.distances, self.weighted)
        else:
            least = self._fitted_eps("min_shared", given, wanted)
        roots = join_cores(links, least, np.ones(len(space.rows), bool))
        labels = space.rows.spread(numbered(roots, space.rows.counts))
        self._adopt(JarvisPatrickResult(labels, self.n_neighbors_, least))
        return self

    def _adopt(self, result: JarvisPatrickResult) -> None:
        self.result_, self.labels_, self.n_clusters_ = result, result.labels, int(result.labels.max()) + 1
        self.n_neighbors_, self.min_shared_ = result.n_neighbors, result.min_shared
