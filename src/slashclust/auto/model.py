"""AutoCluster's parameters, attributes and methods, without scikit-learn. Each method validates, and calls a stage."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np

from slashclust.auto import batches, edits, fitting
from slashclust.auto.examples import cut_by_examples, read_examples
from slashclust.auto.hierarchy import Hierarchy, cut_tree
from slashclust.auto.novelty import THRESHOLD
from slashclust.auto.result import Prediction, Result
from slashclust.core.errors import InputError
from slashclust.core.threads import using_threads
from slashclust.core.validate import as_seed, is_dask, whole_number
from slashclust.model import Model

_FEW_ROWS = 16


class _Derived:
    """A fitted attribute that the result works out when it is first read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: AutoModel | None, owner: type) -> Any:
        if model is None:
            return self
        if "result_" not in vars(model):
            raise AttributeError(f"{owner.__name__!r} object has no attribute {self.name!r} until it is fitted")
        if (field := self.name.removesuffix("_")) in vars(model.result_):
            return getattr(model.result_, field)
        with using_threads(model.n_jobs):
            return getattr(model.result_, field)


class AutoModel(Model):
    """All of `AutoCluster` but scikit-learn's base classes, which take the command long to import."""

    result_: Result
    labels_ = _Derived()
    complete_labels_ = _Derived()
    n_clusters_ = _Derived()
    names_ = _Derived()
    stability_ = _Derived()
    alternative_layers_ = _Derived()
    probabilities_ = _Derived()
    outlier_scores_ = _Derived()
    exemplars_ = _Derived()
    layers_ = _Derived()
    layer_ = _Derived()
    linkage_ = _Derived()
    leaf_labels_ = _Derived()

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
        return self._fit(X, sample_weight, streaming=False)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows. The attributes then cover that batch.

        Clusters keep their ids and names, and a new cluster gets the next id. If two clusters turn out to be one, the
        id of the smaller is not used again. Clusters that you chose or edited stay as they are.
        """
        if "result_" not in vars(self):
            return self._fit(X, sample_weight, streaming=True)
        with using_threads(self.n_jobs):
            X = self._read_new_data(X)
            self._adopt(batches.add_batch(self.result_, X, weights=sample_weight, **self._sizes()))
        return self

    def predict(self, X: Any, *, threshold: float | None = None) -> Any:
        """Label new rows by a vote of their fitted neighbours. A fitted row gets its own label.

        A row is -1 if it lies among outliers or its outlier score is over 0.5, which about one usual row in fifty
        exceeds at most. Give a `threshold` from 0 to 1 to have scores alone decide.
        """
        if is_dask(X):
            return self.assign(X, threshold=threshold).labels
        # Setting up threads takes longer than labelling a few rows.
        with (
            nullcontext()
            if type(X) is np.ndarray and X.ndim == 2 and len(X) <= _FEW_ROWS
            else using_threads(self.n_jobs)
        ):
            X = self._read_new_data(X)
            return self.result_.predict(X, checked_threshold(threshold))

    def assign(self, X: Any, *, threshold: float | None = None) -> Prediction:
        """`predict`, with more from the same search: labels, complete_labels, probabilities and outlier_scores."""
        if is_dask(X):
            from slashclust.auto import on_dask
            from slashclust.distributed.chunks import open_chunks

            self._read_new_data((chunks := open_chunks(X)).example)
            return on_dask.assign(self.result_, chunks, checked_threshold(threshold))
        with using_threads(self.n_jobs):
            X = self._read_new_data(X)
            return self.result_.assign(X, checked_threshold(threshold))

    def score_samples(self, X: Any) -> Any:
        """Minus the outlier score of each new row, so higher is more usual, as in scikit-learn."""
        return -self.assign(X).outlier_scores

    def recut(
        self,
        *,
        n_clusters: int | None = None,
        min_cluster_size: int | None = None,
        layer: int | None = None,
        examples: Any = None,
    ) -> Self:
        """Cut the fitted tree again, in a moment, and update every attribute.

        Either give `layer`, an index into `layers_`, or set `n_clusters` and `min_cluster_size` anew, which undoes
        merges and splits. Clusters that stay the same keep their names.

        Or give `examples`: a class for each row of the last input, with -1 or None for most, or a mapping from row
        numbers to classes. Each class then gets one cluster with its name, and clusters with no example remain.
        """
        old = self._fitted().hierarchy
        with using_threads(self.n_jobs):
            if examples is not None:
                if n_clusters is not None or layer is not None:
                    raise InputError("examples choose the clusters, so they do not go with n_clusters or layer")
                return self._follow(examples, self.min_cluster_size if min_cluster_size is None else min_cluster_size)
            if layer is None:
                new = cut_tree(self.result_.leaves, n_clusters, min_cluster_size)
                self.n_clusters, self.min_cluster_size = n_clusters, min_cluster_size
            elif n_clusters is not None or min_cluster_size is not None:
                raise InputError("give either layer, or n_clusters and min_cluster_size")
            elif whole_number("layer", layer, -len(old.layers)) >= len(old.layers):
                raise InputError(f"layer is {layer}, but the layers are numbered 0 to {len(old.layers) - 1}")
            else:
                new = replace(old, chosen=int(layer) % len(old.layers), is_steered=True)
        return self._with_cut(edits.keeping_names(old, new))

    def merge(self, clusters: Iterable[int | str]) -> Self:
        """Join clusters, given by id or name. They take the lowest of their ids, and the other clusters keep theirs."""
        result = self._fitted()
        return self._with_cut(edits.merge(result.hierarchy, result.leaves.masses, clusters))

    def split(self, cluster: int | str, n_clusters: int = 2) -> Self:
        """Divide a cluster along the tree. The largest part keeps its id and name, and the others get new ids."""
        result = self._fitted()
        return self._with_cut(edits.split(result.hierarchy, result.leaves.masses, cluster, n_clusters))

    def rename(self, names: Mapping[int | str, str]) -> Self:
        """Set `names_` for some clusters, given by id or by their old name."""
        return self._with_cut(edits.rename(self._fitted().hierarchy, names))

    def neighbor_lists(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Each input row's distinct row, and those rows' best links. None on Dask, and after more than one batch."""
        return self._fitted().neighbor_lists()

    def _fit(self, X: Any, weights: Any, streaming: bool) -> Self:
        with using_threads(self.n_jobs):
            if is_dask(X) and not streaming:
                from slashclust.auto import on_dask
                from slashclust.distributed.chunks import open_chunks

                self._read_training_data((chunks := open_chunks(X)).example)
                seed = as_seed(self.random_state)
                self._adopt(on_dask.fit(chunks, self.metric_, weights=weights, seed=seed, **self._sizes()))
            else:
                X, seed = self._read_training_data(X), as_seed(self.random_state)
                self._adopt(
                    fitting.fit(X, self.metric_, weights=weights, seed=seed, streaming=streaming, **self._sizes())
                )
        return self

    def _follow(self, examples: Any, min_cluster_size: int | None) -> Self:
        leaves, leaf = self.result_.leaves, self.result_.input_leaves()
        rows, classes, names = read_examples(examples, len(leaf))
        cut = cut_by_examples(leaves, cut_tree(leaves, None, min_cluster_size), np.asarray(leaf[rows]), classes, names)
        self.n_clusters, self.min_cluster_size = None, min_cluster_size
        return self._with_cut(cut)

    def _sizes(self) -> dict[str, Any]:
        return {"n_clusters": self.n_clusters, "min_cluster_size": self.min_cluster_size}

    def _fitted(self) -> Result:
        self._require_fitted()
        return self.result_

    def _with_cut(self, hierarchy: Hierarchy) -> Self:
        self._adopt(replace(self.result_, hierarchy=hierarchy))
        return self

    def _stored_result(self) -> Result:
        return self.result_.to_store()


def checked_threshold(threshold: Any) -> float | None:
    if threshold is not None and (
        isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1
    ):
        raise InputError(f"threshold must be an outlier score from 0 to 1, such as {THRESHOLD}, not {threshold!r}")
    return None if threshold is None else float(threshold)
