"""The AutoCluster estimator."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from slashclust.auto import placement
from slashclust.auto.handful import obvious_clusters
from slashclust.auto.hierarchy import Hierarchy, TooManyClusters, build_hierarchy, default_least_size
from slashclust.auto.links import CANDIDATES, candidate_count, rank_links, row_graph, survey, weigh_links
from slashclust.auto.outliers import Lengths
from slashclust.auto.stream import Stream, follow_lists, inherit_ids, start_stream
from slashclust.auto.structure import VOTERS, Attach, Standing, Structure, find_structure
from slashclust.auto.tight import SMALL_DATA
from slashclust.core.errors import InputError
from slashclust.core.footprint import require_room
from slashclust.core.labels import OUTLIER, relabel
from slashclust.core.progress import announce
from slashclust.core.threads import using_threads
from slashclust.core.validate import Matrix, as_seed, as_weights, is_dask, whole_number
from slashclust.estimator import Clusterer
from slashclust.neighbors import Index, Neighbors, attach_outliers, open_space
from slashclust.neighbors.dense.index import DenseIndex


class AutoCluster(Clusterer):
    """Find the clusters in data, with nothing to tune.

    Rows are linked to their neighbours by how many neighbours they share. The graph is partitioned at the scale where
    more clusters would cut too many links, and clusters are joined again wherever their boundary is not a real one.
    Labels do not depend on the order of the rows or on the number of threads.

    Parameters
    ----------
    metric : {"auto", "euclidean", "cosine", "correlation", "jaccard", "precomputed"}, default="auto"
        "auto" is Jaccard for booleans, cosine for other sparse input, and Euclidean otherwise. "precomputed" takes a
        square matrix of distances, or a sparse graph of each row's nearest neighbours (40 is ideal).
    n_clusters : int or None, default=None
        Give exactly this many clusters. None leaves it to the data.
    min_cluster_size : int or None, default=None
        The fewest rows in a cluster, in every layer. A smaller one joins the cluster that it touches most, or is
        labelled -1 if it touches none. None is 5, or fewer for under 50 rows.
    random_state : int, RandomState or None, default=0
        Seeds the neighbour search.
    n_jobs : int or None, default=None
        Threads to use; None is all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        From 0, largest cluster first. -1 marks a row that belongs nowhere.
    complete_labels_ : ndarray of shape (n_samples,)
        The same, with each outlier given its nearest cluster. Only rows that the metric cannot measure, such as
        all-zero rows under cosine, stay -1.
    n_clusters_ : int
    probabilities_ : ndarray of shape (n_samples,)
        How far a row's nearest neighbours agree with its label, from 0 (an outlier) to 1.
    outlier_scores_ : ndarray of shape (n_samples,)
        From 0, where a row is as close to its neighbours as is usual in its cluster, towards 1 as it is farther.
    exemplars_ : list of ndarray
        For each cluster, the numbers of up to ten typical rows, from different parts of it.
    layers_ : list of ndarray
        Up to eight nested labellings, fine to coarse. ``layers_[layer_]`` is `labels_`.
    layer_ : int
    linkage_ : ndarray of shape (n_leaves - 1, 4)
        The tree as a SciPy linkage matrix. Its leaves are small groups of rows.
    leaf_labels_ : ndarray of shape (n_samples,)
        Each row's leaf in `linkage_`, or -1 for an outlier.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(600, n_features=20, centers=4, random_state=0)
    >>> AutoCluster().fit(X).n_clusters_
    4
    """

    # What the attributes above are worked out from.
    index_: Index
    structure_: Structure
    hierarchy_: Hierarchy
    masses_: np.ndarray  # the weight of each distinct row
    inverse_: np.ndarray  # the distinct row of each row of the last input
    stream_: Stream | None
    _spread: Any = None  # after a fit on Dask, the rows that the workers hold; the state above is then of a sample

    def __init__(
        self,
        metric: str = "auto",
        n_clusters: int | None = None,
        min_cluster_size: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.metric = metric
        self.n_clusters = n_clusters
        self.min_cluster_size = min_cluster_size
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`: an array, a sparse matrix or a data frame. `y` is ignored.

        A `sample_weight` of 2 counts a row twice. A row of weight 0 has no say, and is labelled as its nearest row.
        A Dask array is clustered on the current client, and the attributes for each row are then Dask arrays.
        """
        with using_threads(self.n_jobs):
            if is_dask(X):
                from slashclust.distributed.model import fit

                self._spread = fit(self, X, sample_weight)
                self._publish()
            else:
                self._fit(self._read_training_data(X), sample_weight, streaming=False)
        return self

    def recut(
        self, *, n_clusters: int | None = None, min_cluster_size: int | None = None, layer: int | None = None
    ) -> Self:
        """Cut the fitted tree again, in a moment, and update every attribute.

        Either give `layer`, an index into `layers_`, or set `n_clusters` and `min_cluster_size` anew.
        """
        check_is_fitted(self, "labels_")
        with using_threads(self.n_jobs):
            if layer is None:
                self.hierarchy_ = cut_tree(self.structure_, self.masses_, n_clusters, min_cluster_size)
                self.n_clusters, self.min_cluster_size = n_clusters, min_cluster_size
            elif n_clusters is not None or min_cluster_size is not None:
                raise InputError("give either layer, or n_clusters and min_cluster_size")
            elif whole_number("layer", layer, -len(self.layers_)) >= len(self.layers_):
                raise InputError(f"layer is {layer}, but the layers are numbered 0 to {len(self.layers_) - 1}")
            else:
                self.hierarchy_ = replace(self.hierarchy_, chosen=int(layer) % len(self.layers_))
            self._publish()
        return self

    def predict(self, X: Any) -> Any:
        """Label new rows by a vote of their fitted neighbours. A far-away row is -1, and a fitted row gets its own."""
        if is_dask(X):
            from slashclust.distributed.model import predict

            return predict(self, X)
        with using_threads(self.n_jobs):
            X = self._read_new_data(X)
            # Sparse rows are rich in hubs, and a longer list costs their search little.
            found = self.index_.query(X, VOTERS if isinstance(self.index_, DenseIndex) else CANDIDATES)
            leeway = placement.leeway_for(X.shape[1])
            return self._labels(placement.place(self.structure_, self.hierarchy_.labels, found, leeway))

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows. The attributes then cover that batch.

        Clusters keep their ids, and a new cluster gets the next one. If two clusters turn out to be one, the id of
        the smaller is not used again.
        """
        with using_threads(self.n_jobs):
            if hasattr(self, "labels_"):
                self._add_batch(self._read_new_data(X), sample_weight)
            else:
                self._fit(self._read_training_data(X), sample_weight, streaming=True)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, for `slashclust.load`. Of rows on Dask, it holds only a sample."""
        Clusterer.save(self._spread.of_sample(self) if self._spread else self, path)

    def _fit(self, X: Matrix, sample_weight: Any, streaming: bool) -> None:
        self.__dict__.pop("_spread", None)
        check_sizes(self.n_clusters, self.min_cluster_size)
        weights = as_weights(sample_weight, X.shape[0])
        counted = weights > 0
        if self.metric_ == "precomputed" and not counted.all():
            raise InputError("a sample_weight of zero cannot be used with precomputed distances")
        require_room(weighed := X if counted.all() else X[counted], self.metric_, "AutoCluster")
        announce("Finding neighbours")
        space = open_space(weighed, self.metric_, as_seed(self.random_state))
        if not len(space.rows):
            raise InputError(f"no row can be clustered: none has a {self.metric_} distance to any other")
        self.masses_ = np.bincount(space.rows.inverse + 1, weights[counted])[1:]
        search = partial(space.search, candidate_count(len(space.rows)), rough=True)
        found = search() if streaming else None
        lengths = None if self.metric_ == "precomputed" else space.lengths
        self.structure_, self.hierarchy_ = self._cluster(
            lambda: found or search(), self.masses_, partial(attach_outliers, space), lengths
        )
        self.stream_ = found and start_stream(found, self.hierarchy_.id_count)
        self.index_ = space.index()
        self.inverse_ = np.empty(len(weights), np.int32)
        self.inverse_[counted] = space.rows.inverse
        if not counted.all():
            self.inverse_[~counted] = self.index_.query(X[~counted], 1).indices[:, 0]
        self._publish()

    def _cluster(
        self, search: Callable[[], Neighbors], masses: np.ndarray, attach: Attach, lengths: Lengths | None
    ) -> tuple[Structure, Hierarchy]:
        found = search()
        announce("Clustering")
        around, obvious = survey(found.distances, len(masses)), obvious_clusters(found, masses)
        ranked = rank_links(found, around, len(masses))
        del found  # the largest arrays of a fit
        links = weigh_links(*ranked)
        graph = row_graph(links, masses)
        del ranked
        if len(masses) > SMALL_DATA:  # the graph has taken them over
            links = replace(links, weights=np.empty(0), mutual=np.empty(0))
        structure_with = partial(find_structure, links, graph, around, masses, attach, lengths, obvious)
        try:
            structure = structure_with(single_rows=False)
            return structure, cut_tree(structure, masses, self.n_clusters, self.min_cluster_size)
        except TooManyClusters:
            structure = structure_with(single_rows=True)
            return structure, cut_tree(structure, masses, self.n_clusters, self.min_cluster_size)

    def _add_batch(self, X: Matrix, sample_weight: Any) -> None:
        weights = as_weights(sample_weight, X.shape[0])
        if not weights.all():
            raise InputError("partial_fit needs every sample_weight to be above zero")
        structure, hierarchy = self.structure_, self.hierarchy_
        index, inverse, added = self.index_.extended(X, CANDIDATES)
        stream = self.stream_ or start_stream(self.index_.lists(CANDIDATES), hierarchy.id_count)
        stream = stream.with_batch(added)
        masses = np.bincount(inverse + 1, weights, len(self.masses_) + len(added.indices) + 1)[1:]
        masses[: len(self.masses_)] += self.masses_
        if stream.is_due:
            found = stream.all_lists(candidate_count(len(masses)))
            structure, hierarchy = self._cluster(
                lambda: found, masses, lambda labels, _: follow_lists(labels, found.indices), None
            )
            old, new = self._labels(self.structure_.rows), hierarchy.labels[structure.rows.leaf[: len(self.masses_)]]
            hierarchy = hierarchy.renamed(inherit_ids(old, new, self.masses_, hierarchy.id_count, stream.next_id))
            stream = start_stream(found, max(stream.next_id, hierarchy.id_count))
        elif len(added.indices):
            leeway = placement.leeway_for(X.shape[1])
            placed = placement.place(structure, hierarchy.labels, stream.settled_neighbors(added), leeway)
            placed = placed._replace(leaf=np.maximum(placed.leaf, 0))
            structure = replace(structure, rows=placement.join_standings([structure.rows, placed]))
        self.index_, self.inverse_, self.masses_ = index, inverse, masses
        self.structure_, self.hierarchy_, self.stream_ = structure, hierarchy, stream
        self.__dict__.pop("_spread", None)
        self._publish()

    def _labels(self, rows: Standing) -> np.ndarray:
        hierarchy = self.hierarchy_
        return np.where(rows.is_outlier | hierarchy.is_stray[rows.leaf], OUTLIER, hierarchy.labels[rows.leaf])

    def _publish(self) -> None:
        """Set the public attributes for the rows of the last input."""
        rows, hierarchy, inverse = self.structure_.rows, self.hierarchy_, self.inverse_
        labels = self._labels(rows)
        leaves = relabel(inverse, np.where(labels < 0, OUTLIER, rows.leaf))
        self.layers_ = [relabel(leaves, layer) for layer in hierarchy.layers]
        self.layer_ = hierarchy.chosen
        self.labels_ = self.layers_[self.layer_]
        self.complete_labels_ = relabel(inverse, hierarchy.labels[rows.leaf])
        self.n_clusters_ = len(np.unique(hierarchy.labels))
        self.linkage_, self.leaf_labels_ = hierarchy.linkage, relabel(leaves, hierarchy.tips)
        self.probabilities_ = np.append(placement.probabilities(labels, rows.voters), np.float32(0))[inverse]
        self.outlier_scores_ = np.append(placement.outlier_scores(self.structure_, hierarchy.is_stray), np.float32(1))[
            inverse
        ]
        merits = self.probabilities_ + (usual := self.structure_.usual_radius[leaves]) / (usual + rows.radius[inverse])
        self.exemplars_ = placement.exemplars(self.labels_, leaves, merits, hierarchy.id_count)
        if self._spread:
            self._spread.publish(self)


def check_sizes(n_clusters: int | None, min_cluster_size: int | None) -> None:
    for name, value in ("n_clusters", n_clusters), ("min_cluster_size", min_cluster_size):
        if value is not None:
            whole_number(name, value)


def cut_tree(
    structure: Structure, masses: np.ndarray, n_clusters: int | None, min_cluster_size: int | None
) -> Hierarchy:
    check_sizes(n_clusters, min_cluster_size)
    if min_cluster_size is not None:
        if min_cluster_size > masses.sum():
            raise InputError(f"min_cluster_size is {min_cluster_size}, but there are only {masses.sum():g} rows")
        return build_hierarchy(structure.leaves, n_clusters, min_cluster_size)
    try:
        return build_hierarchy(structure.leaves, n_clusters, default_least_size(masses))
    except TooManyClusters:
        return build_hierarchy(structure.leaves, n_clusters, 0)
