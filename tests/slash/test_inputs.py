from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp

from slashclust import SLASH, datasets
from slashclust.metrics import bcubed


def labels_of(X, **options):
    return SLASH(**options).fit(X).labels_


@pytest.fixture(scope="module")
def awkward():
    """Bridges, outliers, ties and a density split: labels that any change of arithmetic would disturb."""
    X = np.vstack([datasets.make_bridged(900, 6, 60, noise=0.05)[0], datasets.make_overlap(80, 1500, 60)[0]])
    X = np.minimum(X // 4, 255)
    return X, labels_of(X)


def test_order_threads_and_form_do_not_disturb_a_split(awkward):
    X, expected = awkward
    order = np.random.default_rng(0).permutation(len(X))
    with ThreadPoolExecutor(3) as pool:
        for labels in pool.map(lambda n_jobs: labels_of(X[order], n_jobs=n_jobs), [1, 2, 5]):
            np.testing.assert_array_equal(labels, expected[order])
    for same in (X.astype(np.uint8), X.astype(float) * 2.0**900, np.c_[np.full(len(X), 1e12), X], sp.coo_array(X)):
        np.testing.assert_array_equal(labels_of(same, metric="euclidean"), expected)


def test_offsets_wild_values_and_redundant_columns(gaussians):
    X, y = gaussians
    wild = X.astype(float)
    wild[0] = 1e200
    assert bcubed(y[1:], labels_of(wild)[1:]).f1 == 1 and labels_of(wild)[0] == -1
    for moved in (X + np.float32(2**23), X.astype(float) * 1e-6 + 1e6, X + 1e9 * (y[:, None] < 5), np.c_[X, -X, 2 * X]):
        assert bcubed(y, labels_of(moved)).f1 == 1


def test_a_sentinel_for_missing_values_hides_nothing_else(gaussians):
    X, y = gaussians
    assert bcubed(y, labels_of(np.c_[X, np.where(y < 5, -999_999_999_999, 0)])).f1 == 1


def test_rounded_data_are_not_clusters_of_copies():
    rounded = np.rint(np.random.default_rng(0).normal(size=(20_000, 2)))
    assert labels_of(rounded).max() == 0


@pytest.mark.parametrize("kind", ["uniform", "exponential", "lognormal"])
def test_chance_gaps_along_a_line_part_nothing(kind):
    assert not any(
        labels_of(getattr(np.random.default_rng(seed), kind)(size=(2000, 1))).max() > 0 for seed in range(12)
    )


def test_a_real_gap_along_a_line_parts_it():
    assert labels_of(np.r_[np.linspace(0, 1, 60), np.linspace(9, 10, 40)][:, None]).tolist() == [0] * 60 + [1] * 40


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
@pytest.mark.parametrize("width", [200, 5000])
def test_angles_ignore_length_in_dense_and_sparse_data(metric, width):
    rng = np.random.default_rng(0)
    y = np.arange(400) % 4
    X = np.zeros((400, width))
    X[:, rng.permutation(width)[:120]] = np.repeat(np.eye(4), 30, axis=1)[y] * rng.poisson(5, (400, 120))
    X *= rng.lognormal(0, 3, (400, 1))
    X[:3] = 0
    for form in (X, sp.csr_array(X)):
        model = SLASH(metric=metric).fit(form)
        assert bcubed(y[3:], model.labels_[3:]).f1 == 1 and (model.complete_labels_[:3] == -1).all()
        np.testing.assert_array_equal(model.predict(X * 3.3), model.labels_)
        np.testing.assert_array_equal(model.predict(sp.csr_array(X)), model.labels_)


def test_nothing_but_zero_rows_under_cosine():
    model = SLASH().fit(sp.csr_array((4, 3)))
    assert model.labels_.tolist() == [-1] * 4 and model.n_clusters_ == 0 and model.predict([[1, 2, 3]]) == -1
