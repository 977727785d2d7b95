"""What must hold for any data, tried on seeded random inputs of every size, type and metric."""

from dataclasses import is_dataclass
from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy.spatial.distance import cdist

import slashclust as sc

seeded = pytest.mark.parametrize("seed", range(24))


def random_case(seed):
    """Rows in a few groups, perhaps with ties, copies and zero rows, and a metric."""
    rng = np.random.default_rng(seed)
    count, width = int(np.exp(rng.uniform(1, 7.7))), int(rng.choice([3, 4, 9, 17, 70]))
    centres = rng.normal(0, rng.choice([1, 5, 50]), (rng.integers(1, 9), width))
    X = centres[rng.integers(len(centres), size=count)] + rng.standard_t(4, (count, width))
    X = np.rint(X) if rng.random() < 0.4 else X
    X = X * (rng.random(X.shape) < rng.choice([0.4, 1]))
    X = X[rng.integers(count, size=count)] if rng.random() < 0.4 else X
    X[0] = np.arange(width)  # so that some row can be measured
    return (sp.csr_array if seed % 3 == 2 else np.asarray)(X), ["euclidean", "cosine", "correlation", "jaccard"][
        seed % 4
    ]


def case_for(method, seed):
    X, metric = random_case(seed)
    return X, "auto" if (method, metric) == ("slash", "jaccard") else metric


@seeded
def test_labels_ignore_order_threads_and_scale(estimator, method, seed):
    X, metric = case_for(method, seed)
    rng = np.random.default_rng(seed)
    order, scale = rng.permutation(X.shape[0]), 2.0 ** rng.integers(-300, 300)
    labels = estimator(metric=metric, n_jobs=1).fit_predict(X)
    assert_array_equal(estimator(metric=metric, n_jobs=3).fit_predict(X[order] * scale), labels[order])
    sizes = np.bincount(labels + 1)[1:]
    assert sizes.all() and (np.diff(sizes) <= 0).all()


@seeded
def test_layers_nest(seed):
    X, metric = random_case(seed)
    layers = sc.AutoCluster(metric=metric).fit(X).layers_
    for fine, coarse in pairwise(layers):
        assert len(set(zip(fine, coarse, strict=True))) == len(set(fine)) > len(set(coarse))


@seeded
def test_exact_neighbours_equal_brute_force(seed):
    X, metric = random_case(seed)
    indices, distances = sc.knn_graph(X, 1 + seed, metric, exact=True)
    X = X.toarray() if sp.issparse(X) else X
    truth = cdist(*[X != 0 if metric == "jaccard" else X] * 2, metric)
    is_blank = (np.ptp(X, axis=1) == 0 if metric == "correlation" else ~X.any(axis=1)) & (metric != "euclidean")
    truth[is_blank] = truth[:, is_blank] = np.inf
    np.fill_diagonal(truth, np.inf)
    nearest, listed = np.sort(truth, axis=1)[:, : indices.shape[1]], indices >= 0
    assert_array_equal(listed, np.isfinite(nearest))
    assert_allclose(distances[listed], nearest[listed], rtol=1e-4, atol=1e-5)
    assert_allclose(np.take_along_axis(truth, indices, 1)[listed], nearest[listed], rtol=1e-4, atol=1e-5)


@seeded
def test_saving_and_loading_change_nothing(estimator, method, seed, tmp_path):
    X, metric = case_for(method, seed)
    model = estimator(metric=metric).fit(X)
    model.save(tmp_path / "model")
    loaded = sc.load(tmp_path / "model")
    for name, value in vars(model).items():
        if not is_dataclass(value):
            assert_equal(getattr(loaded, name), value, name)
    if hasattr(model, "predict"):
        assert_array_equal(loaded.predict(X), model.labels_)
        assert_array_equal(loaded.predict(X * 1.01), model.predict(X * 1.01))
