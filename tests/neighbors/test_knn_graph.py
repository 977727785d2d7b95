import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from slashclust import InputError, knn_graph

METRICS = ["euclidean", "cosine", "correlation"]


def true_distances(X, k, metric="euclidean", rows=slice(None)):
    return np.sort(cdist(X[rows], X, metric), axis=1)[:, 1 : k + 1]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("shape", [(40, 3), (700, 5), (1500, 37), (90, 700)])
def test_small_inputs_are_exact(blobs, metric, shape):
    X = blobs(*shape)
    indices, distances = knn_graph(X, 10, metric)
    assert_array_equal(indices, np.argsort(cdist(X, X, metric), axis=1)[:, 1:11])
    assert_allclose(distances, true_distances(X, 10, metric), rtol=1e-5, atol=1e-14)


@pytest.mark.parametrize(("dims", "exact"), [(1, False), (2, False), (6, True), (30, True)])
def test_large_inputs_are_exact_on_request_or_in_few_dimensions(blobs, recall, dims, exact):
    X = blobs(6000, dims)
    assert recall(X, knn_graph(X, exact=exact).indices) == 1


def test_exact_search_sees_gaps_that_float32_cannot():
    rng = np.random.default_rng(0)
    shell = rng.normal(size=(400, 20))
    shell *= (1 + 1e-9 * np.arange(400)[:, None]) / np.linalg.norm(shell, axis=1, keepdims=True)
    X = np.vstack([np.zeros(20), shell])
    assert_array_equal(knn_graph(X, 12, exact=True).indices[0], np.arange(1, 13))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("dims", "k"), [(10, 15), (50, 1), (50, 15), (50, 100)])
def test_approximate_search_finds_nearly_all_at_their_true_distances(blobs, recall, metric, dims, k):
    X = blobs(6000, dims)
    indices, distances = knn_graph(X, k, metric)
    assert recall(X, indices, metric) > 0.98
    assert_allclose(distances[:200], np.take_along_axis(cdist(X[:200], X, metric), indices[:200], 1), rtol=1e-4)
    assert (np.diff(distances, axis=1) >= 0).all()


def test_structureless_data_are_refined_to_high_recall(recall):
    X = np.random.default_rng(0).normal(size=(20_000, 32))
    assert recall(X, knn_graph(X).indices) > 0.96


def far_outlier(X):
    X[0] = 1e30


def dominant_column(X):
    X[:, 0] = 1e5 * np.sign(X[:, 0])


def heavy_tails(X):
    X *= np.exp(3 * np.random.default_rng(0).normal(size=(len(X), 1)))


def tight_clusters(X):
    X += 1e4 * np.sign(X[:, :1])


def clusters_too_tight_for_float32(X):
    X[:400] = X[0] + 1e-9 * X[:400]


def one_small_tight_cluster(X):
    X[:25] = X[0] + 1e-4 * X[:25]


def clusters_that_bytes_only_just_resolve(X):
    X += 60 * np.sign(X[:, :1])


def large_offset(X):
    X += 1e11


@pytest.mark.parametrize(
    "spoil",
    [
        far_outlier,
        dominant_column,
        heavy_tails,
        tight_clusters,
        clusters_too_tight_for_float32,
        one_small_tight_cluster,
        clusters_that_bytes_only_just_resolve,
        large_offset,
    ],
)
def test_data_that_defeat_coarse_codes(blobs, recall, spoil):
    X = blobs(5500, 24)
    spoil(X)
    indices, distances = knn_graph(X)
    assert recall(X, indices, rows=slice(25)) > 0.97
    assert recall(X, indices, rows=slice(-200, None)) > 0.97
    assert_allclose(distances[:25], np.take_along_axis(cdist(X[:25], X), indices[:25], 1), rtol=1e-3)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("count", [300, 5500])
def test_order_threads_dtype_and_scale_change_nothing(blobs, metric, count):
    X = np.rint(blobs(count, 40) * 5 + 128).clip(0, 255)
    indices = knn_graph(X, metric=metric).indices
    order = np.random.default_rng(1).permutation(count)
    assert_array_equal(order[knn_graph(X[order], metric=metric).indices], indices[order])
    assert_array_equal(knn_graph(X, metric=metric, n_jobs=1).indices, indices)
    for same in (X.astype(np.uint8), np.asfortranarray(X, np.float16), X * 2.0**900, X * 2.0**-900):
        assert_array_equal(knn_graph(same, metric=metric, n_jobs=3).indices, indices)


def test_constant_columns_change_nothing(blobs):
    X = blobs(5500, 30)
    assert_array_equal(knn_graph(np.insert(X, [0, 7, 30], 1e9, axis=1)).indices, knn_graph(X).indices)


@pytest.mark.parametrize("scale", [1, 0.1])
def test_heavy_ties(recall, scale):
    X = np.eye(300) * scale
    assert recall(X, knn_graph(X).indices) == 1
    X = (np.random.default_rng(0).random((5500, 30)) < 0.2) * scale
    assert recall(X, knn_graph(X, exact=True).indices) == 1


def test_copies_come_first_and_a_row_never_lists_itself(blobs):
    X = blobs(60, 5)[np.random.default_rng(0).geometric(0.2, 500)]
    indices, distances = knn_graph(X, 20)
    assert_allclose(distances, true_distances(X, 20), rtol=1e-6)
    assert_allclose(np.linalg.norm(X[indices] - X[:, None], axis=2), distances, rtol=1e-6)
    assert all(len({row, *listed}) == 21 for row, listed in enumerate(indices))


@pytest.mark.parametrize("dims", [2, 20])
def test_parallel_rows_are_at_no_cosine_distance(dims):
    X = np.outer(np.arange(1, 1200), np.arange(1, dims + 1))
    indices, distances = knn_graph(X, 5, "cosine")
    assert distances.max() < 1e-12
    assert all(len({row, *listed}) == 6 for row, listed in enumerate(indices))


def test_k_is_clamped():
    assert knn_graph([[1.0, 2.0]]).indices.shape == (1, 0)
    assert knn_graph([[0.0], [1.0], [3.0]]).indices.tolist() == [[1, 2], [0, 2], [1, 0]]
    assert knn_graph(np.ones((4, 3))).distances.tolist() == [[0, 0, 0]] * 4


@pytest.mark.parametrize(("metric", "blank"), [("cosine", 0.0), ("correlation", 0.1)])
def test_rows_without_direction_have_no_neighbours(blobs, metric, blank):
    X = blobs(50, 7)
    X[[3, 9]] = blank
    indices, distances = knn_graph(X, 5, metric)
    assert (indices[[3, 9]] == -1).all()
    assert not np.isin(indices, [3, 9]).any()
    assert np.isfinite(distances).all()
    assert (knn_graph(np.full((4, 3), blank), 2, metric).indices == -1).all()


def test_bad_settings_are_named():
    with pytest.raises(InputError, match="n_neighbors"):
        knn_graph(np.eye(3), 0)
    with pytest.raises(InputError, match="metric"):
        knn_graph(np.eye(3), metric="manhattan")


@pytest.mark.parametrize("name", ["stackoverflow", "pendigits"])
def test_recall_on_real_data(shared, recall, name):
    X = np.load(shared / "data" / f"{name}.npz")["X"].astype(np.float32)
    assert recall(X, knn_graph(X).indices, rows=slice(None, None, 100)) >= 0.96


@pytest.mark.parametrize("metric", ["cosine", "jaccard"])
def test_sparse_rows_that_share_no_term_fill_short_lists(metric):
    X = np.eye(40, 60) + (np.random.default_rng(0).random((40, 60)) < 0.02)
    indices, distances = knn_graph(sp.csr_array(X), 10, metric)
    assert_allclose(distances, true_distances(X > 0 if metric == "jaccard" else X, 10, metric), atol=1e-6)
    assert all(len({-1, row, *listed}) == 12 for row, listed in enumerate(indices))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(75, 2), (75, 4), (5500, 24)])
@pytest.mark.parametrize("wild", [1e200, -np.finfo(float).max])
def test_a_wild_row_spoils_no_other(blobs, shape, wild):
    X = blobs(*shape)
    indices, distances = knn_graph(np.vstack([X, np.full(shape[1], wild)]), 5)
    assert_allclose(distances[:75], true_distances(X, 5, rows=slice(75)), rtol=1e-6)
    assert (indices >= 0).all()
    assert 1e30 < distances[-1].min() < np.inf
