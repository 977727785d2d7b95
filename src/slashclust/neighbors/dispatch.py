"""Choosing the search that suits an input."""

import numpy as np

from slashclust.core.validate import Matrix
from slashclust.distances import get_metric
from slashclust.neighbors.space import Space


def open_space(X: Matrix, metric: str, seed: int) -> Space:
    """The distinct rows of `X`, ready to search. `X` comes from `as_matrix`, and `metric` is not "auto"."""
    measure = get_metric(metric)
    X = measure.prepare(X)
    if measure.is_precomputed:
        from slashclust.neighbors.precomputed.space import PrecomputedSpace

        return PrecomputedSpace(X)
    if measure.on_sets or not isinstance(X, np.ndarray):
        from slashclust.neighbors.sparse import SparseSpace

        return SparseSpace(X, metric, seed)
    from slashclust.neighbors.dense.space import DenseSpace

    return DenseSpace(X, metric, seed)
