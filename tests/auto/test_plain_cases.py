"""Cases whose answer any person would give."""

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score as ari

from slashclust import AutoCluster


@pytest.fixture
def rng():
    return np.random.default_rng(16)


def far_groups(rng, sizes, dims):
    """Unit Gaussians with a wide void between any two."""
    centres = rng.normal(size=(len(sizes), dims)) * (20 if dims < 32 else 2)
    if dims == 2:
        side = int(np.ceil(len(sizes) ** 0.5))
        centres = 60 * (np.column_stack(np.divmod(np.arange(len(sizes)), side)) + rng.uniform(0, 0.3, centres.shape))
    y = np.arange(len(sizes)).repeat(sizes)
    return centres[y] + rng.normal(size=(len(y), dims)), y


@pytest.mark.parametrize(("rows", "dims"), [(90, 2), (700, 1), (700, 30), (4000, 3), (4000, 8), (30_000, 2)])
@pytest.mark.parametrize("shape", ["standard_normal", "random", "standard_exponential"])
def test_one_mode_is_one_cluster_with_its_tail(rng, shape, rows, dims):
    model = AutoCluster().fit(getattr(rng, shape)((rows, dims)))
    assert model.n_clusters_ == 1
    assert shape == "standard_exponential" or (model.labels_ < 0).sum() <= max(2, rows / 100)


@pytest.mark.parametrize("dims", [2, 16, 300])
@pytest.mark.parametrize(
    "sizes", [[2000, 10, 20, 30], [200] * 3 + [8] * 40, [5] * 600, [3, 3], [6, 4, 8]], ids=lambda sizes: len(sizes)
)
def test_groups_are_never_joined_across_a_void(rng, sizes, dims):
    X, y = far_groups(rng, sizes, dims)
    model = AutoCluster().fit(X)
    assert model.n_clusters_ == len(sizes) and ari(y, model.complete_labels_) == 1


def test_thousands_of_tiny_groups_survive_the_approximate_search(rng):
    X, y = far_groups(rng, [7] * 4000, 200)
    assert ari(y, AutoCluster().fit(X.astype(np.float32)).complete_labels_) > 0.998


@pytest.mark.parametrize(("rows", "dims"), [(600, 1), (5000, 2), (20_000, 1), (3000, 10), (3000, 30), (7500, 100)])
def test_a_dip_divides(rng, rows, dims):
    y, X = rng.integers(3, size=rows), rng.normal(size=(rows, dims))
    X[:, 0] += 4.5 * y
    assert ari(y, AutoCluster().fit(X).complete_labels_) > 0.8


@pytest.mark.parametrize("rows", [600, 30_000])
def test_more_rows_give_the_same_clusters(rows):
    X, y = make_moons(rows, noise=0.06, random_state=1)
    model = AutoCluster().fit(X)
    assert model.n_clusters_ == 2 and ari(y, model.complete_labels_) > 0.97


@pytest.mark.parametrize("dims", [10, 30])
def test_a_rare_type_beside_a_common_one_is_a_cluster(rng, dims):
    y = np.r_[rng.integers(3, size=2000), [3] * 15]
    centres = np.r_[10 * np.eye(3, dims), 10 * np.eye(1, dims) + 9 * np.eye(1, dims, 3)]
    labels = AutoCluster().fit(centres[y] + rng.normal(size=(len(y), dims))).complete_labels_
    assert np.mean((labels == labels[-1]) != (y == 3)) < 0.001


@pytest.mark.parametrize(("dims", "jitter"), [(2, 1e-5), (16, 1e-5), (13, 0.1), (100, 0.1)])
@pytest.mark.parametrize("copies", ["all", "more than a list", "a few", "a long tail"])
def test_near_copies_act_as_exact_ones(rng, copies, dims, jitter):
    X, y = far_groups(rng, [100] * 3, dims)
    counts = {
        "all": np.full(300, 8),
        "more than a list": np.full(300, 45),
        "a few": np.where(np.arange(300) % 50, 1, 60),
        "a long tail": np.minimum(rng.zipf(1.7, 300), 300),
    }[copies]
    source = np.arange(300).repeat(counts)
    model = AutoCluster().fit(X[source] + jitter * rng.normal(size=(len(source), dims)))
    assert ari(y[source], model.complete_labels_) == 1
    assert counts.min() == 1 or ari(source, model.layers_[0]) > 0.9


def test_heaps_are_the_clusters_if_nothing_lies_above_them(rng):
    source = np.arange(100).repeat(12)
    X = rng.normal(size=(100, 5))[source] + 1e-4 * rng.normal(size=(1200, 5))
    assert ari(source, AutoCluster().fit_predict(X)) == 1


def test_many_copies_of_a_far_row_are_a_cluster(rng):
    labels = AutoCluster().fit_predict(np.r_[rng.normal(size=(500, 3)), np.full((30, 3), 40)])
    assert labels[500:].tolist() == [1] * 30 and labels[:500].max() == 0


@pytest.mark.parametrize("dims", [2, 16, 300])
@pytest.mark.parametrize("sizes", [[8, 1], [4, 4, 1], [30, 1]], ids=str)
def test_a_far_row_among_few_is_an_outlier(rng, sizes, dims):
    X, y = far_groups(rng, sizes, dims)
    labels = AutoCluster().fit_predict(X)
    assert labels[-1] == -1 and ari(y, labels) == 1


def test_an_asked_for_cluster_is_not_spent_on_a_handful_of_rows(rng):
    y = np.r_[np.arange(3000) % 3, [0] * 8]
    X = rng.normal(size=(len(y), 4)) + 4 * np.eye(3, 4)[y]
    X[3000:, 3] += 30
    model = AutoCluster(n_clusters=3).fit(X)
    assert ari(y[:3000], model.complete_labels_[:3000]) > 0.9
    assert model.recut().n_clusters_ == 4
