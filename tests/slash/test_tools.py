import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from scipy.stats import kendalltau
from sklearn.cluster import KMeans

from slashclust import datasets, metrics, slash


def test_estimate(gaussians):
    X, y = gaussians
    found = slash.estimate(X)
    distances = cdist(X, X)
    assert found.has_jump and 10 <= found.n_clusters <= 20
    assert np.sort(distances)[:, 1].max() < found.linkage_distance < distances[y[:, None] != y].min()
    assert metrics.concordance(y, found.order) > 0.5
    assert slash.path_length(X, found.order) < slash.path_length(X) / 5


@pytest.mark.parametrize("wanted", [4, 10, 25])
def test_starting_centers_serve_k_means(gaussians, wanted):
    X, y = gaussians
    score = metrics.bcubed(y, KMeans(wanted, init=slash.starting_centers, n_init=1, random_state=0).fit_predict(X))
    assert (score.recall if wanted <= 10 else 1) == (score.precision if wanted >= 10 else 1) == 1


def test_starting_centers_are_the_means_and_favour_large_clusters():
    X, y = datasets.make_gaussians([900, 100], n_features=20)
    means = np.array([X[y == label].mean(axis=0) for label in (0, 1)])
    for form in (X, sp.csr_array(X)):
        assert cdist(means, slash.starting_centers(form)).min(axis=1).max() < 0.1
    assert np.bincount(cdist(slash.starting_centers(X, 6), means).argmin(axis=1)).tolist() == [5, 1]


def test_curve_density_against_the_exact_count():
    X, _ = datasets.make_gaussians(3000, 20)
    radius = 0.4**0.5 * slash.estimate(X).linkage_distance
    exact = (cdist(X, X) <= radius).sum(axis=1) - 1
    density = slash.curve_density(X)
    assert (density <= exact).all() and kendalltau(density, exact).statistic > 0.75
    np.testing.assert_array_equal(slash.curve_density(X, radius, window_radius=3000), exact)


def test_curve_density_counts_copies_and_does_not_saturate_in_few_dimensions():
    assert slash.curve_density([[0], [0], [0], [9]], radius=1).tolist() == [2, 2, 2, 0]
    X = np.random.default_rng(0).normal(size=(3000, 2))
    assert kendalltau(slash.curve_density(X), -np.hypot(*X.T)).statistic > 0.6


def test_path_length():
    X = np.array([[0, 0], [3, 4], [3, 0]])
    assert slash.path_length(X) == slash.path_length(sp.csr_array(X)) == 9
    assert slash.path_length(X, [0, 2, 1]) == 7


@pytest.mark.parametrize("shared", [0, 20])
def test_the_binary_encoding_is_blind_to_overlap(shared):
    X = np.zeros((4000, 100), bool)
    X[:2000, :20] = X[2000:, 20 - shared : 40 - shared] = True
    codes = slash.encode_binary(X).astype(int)
    np.testing.assert_array_equal(codes == 1, X)
    assert ((codes[:2000] - codes[2000:]) ** 2).sum(axis=1).mean() == pytest.approx(160, abs=2)
