import numpy as np
import pytest
import scipy.sparse as sp
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage
from sklearn.datasets import load_digits, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import f1_score, pairwise_distances
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import parametrize_with_checks

from slashclust import AutoCluster, InputError


@pytest.fixture(scope="module")
def digits():
    return load_digits(return_X_y=True)


def nests(fine, coarse):
    return len(np.unique(np.c_[fine, coarse], axis=0)) == len(np.unique(fine))


@parametrize_with_checks([AutoCluster()])
def test_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


def test_finds_the_digits(digits):
    X, y = digits
    model = AutoCluster().fit(X)
    assert ari(y, model.complete_labels_) > 0.8
    assert (model.labels_ < 0).mean() < 0.02
    sizes = np.bincount(model.labels_[model.labels_ >= 0])
    assert len(sizes) == model.n_clusters_ and (np.diff(sizes) <= 0).all()


@pytest.mark.parametrize(
    "data",
    [
        make_moons(1000, noise=0.06, random_state=0),
        make_moons(12_000, noise=0.05, random_state=0),
        make_circles(1000, noise=0.04, factor=0.5, random_state=0),
        make_blobs([3000, 100, 50, 30], n_features=20, random_state=0),
        make_blobs(600, centers=60, n_features=30, random_state=0),
    ],
    ids=["moons", "long moons", "circles", "uneven", "tiny clusters"],
)
def test_finds_clear_clusters_of_any_shape_and_size(data):
    assert ari(data[1], AutoCluster().fit(data[0]).complete_labels_) > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_finds_touching_classes_of_fewer_rows_than_a_row_has_links(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(1000) // 10
    families, members = rng.normal(size=(4, 40)), rng.normal(size=(100, 40))
    X = 0.7 * families[y % 4] + members[y] + 0.8 * rng.normal(size=(1000, 40))
    assert ari(y, AutoCluster().fit(X).complete_labels_) > 0.9


@pytest.mark.parametrize("shape", [(2000, 2), (2000, 5), (2000, 50), (100, 100)])
@pytest.mark.parametrize("kind", ["normal", "uniform"])
def test_invents_no_clusters(shape, kind):
    model = AutoCluster().fit(getattr(np.random.default_rng(0), kind)(size=shape))
    assert model.n_clusters_ == 1 and (model.labels_ < 0).mean() < 0.05


def test_background_scatter_is_outliers():
    X, y = make_blobs(3000, n_features=30, centers=8, center_box=(0, 40), random_state=0)
    X, y = np.r_[X, np.random.default_rng(0).uniform(0, 40, (600, 30))], np.r_[y, [-1] * 600]
    model = AutoCluster().fit(X)
    assert f1_score(y < 0, model.labels_ < 0) > 0.95 and model.n_clusters_ == 8
    assert (model.complete_labels_ >= 0).all()
    assert model.outlier_scores_[y < 0].min() > model.outlier_scores_[y >= 0].max()
    assert (model.probabilities_[model.labels_ < 0] == 0).all()


def test_a_loose_cluster_beside_tight_ones_is_not_scatter():
    X, y = make_blobs(900, n_features=30, centers=3, cluster_std=[0.2, 0.2, 3], random_state=0)
    assert ari(y, AutoCluster().fit_predict(X)) > 0.99


def test_labels_ignore_row_order_threads_and_scale():
    X, _ = make_blobs(12_000, n_features=24, centers=15, cluster_std=6, random_state=0)
    order = np.random.default_rng(0).permutation(len(X))
    model, other = AutoCluster(n_jobs=1).fit(X), AutoCluster(n_jobs=3).fit(X[order] * 2.0**20)
    assert np.array_equal(np.array(model.layers_)[:, order], other.layers_)
    assert np.array_equal(model.probabilities_[order], other.probabilities_)


def test_layers_nest_and_are_cuts_of_the_tree(digits):
    model = AutoCluster().fit(digits[0])
    assert 4 <= len(model.layers_) <= 8 and np.array_equal(model.layers_[model.layer_], model.labels_)
    assert all(map(nests, model.layers_, model.layers_[1:], strict=False))
    assert is_valid_linkage(model.linkage_) and is_monotonic(model.linkage_)
    kept = model.labels_ >= 0
    for layer in model.layers_:
        assert ari(fcluster(model.linkage_, layer.max() + 1, "maxclust")[model.leaf_labels_[kept]], layer[kept]) == 1


@pytest.mark.parametrize("count", [1, 2, 10, 37, 900])
def test_n_clusters_is_exact(digits, count):
    labels = AutoCluster(n_clusters=count).fit_predict(digits[0])
    assert np.array_equal(np.unique(labels[labels >= 0]), np.arange(count))


def test_separate_clusters_merge_nearest_first():
    X, y = make_blobs(400, centers=[(0, 0), (900, 0), (0, 60), (900, 60)], random_state=0)
    assert ari(y % 2, AutoCluster(n_clusters=2).fit(X).complete_labels_) == 1


@pytest.mark.parametrize("least", [30, 200, 1500])
def test_min_cluster_size_holds_in_every_layer(digits, least):
    for layer in AutoCluster(min_cluster_size=least).fit(digits[0]).layers_:
        assert np.bincount(layer[layer >= 0]).min() >= least


def test_a_small_cluster_that_touches_none_is_outliers():
    X, y = make_blobs([500, 500, 40], n_features=10, random_state=0)
    model = AutoCluster(min_cluster_size=50).fit(X)
    assert (model.labels_[y == 2] == -1).all() and (model.complete_labels_ >= 0).all()
    assert (model.outlier_scores_[y == 2] == 1).all()
    assert np.array_equal(model.labels_[y < 2] < 0, AutoCluster().fit_predict(X)[y < 2] < 0)


def test_recut_cuts_the_tree_as_a_fit_with_those_settings_does(digits):
    X = digits[0]
    model = AutoCluster().fit(X)
    automatic, finest = model.labels_, model.layers_[0]
    assert np.array_equal(model.recut(layer=0).labels_, finest) and np.array_equal(model.predict(X), finest)
    expected = AutoCluster(min_cluster_size=40).fit(X)
    assert model.recut(n_clusters=6, min_cluster_size=40).n_clusters_ == 6
    model.recut(min_cluster_size=40)
    assert np.array_equal(model.labels_, expected.labels_)
    assert np.array_equal(model.probabilities_, expected.probabilities_)
    assert np.array_equal(model.recut().labels_, automatic)
    assert np.array_equal(AutoCluster(n_clusters=6).fit(X).recut().labels_, automatic)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 0}, "at least 1"),
        ({"n_clusters": 51}, "the tree has only"),
        ({"min_cluster_size": 51}, "only 50 rows"),
    ],
)
def test_impossible_sizes_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        AutoCluster(**settings).fit(np.random.default_rng(0).uniform(size=(50, 8)))


def test_exemplars_are_sure_members(digits):
    model = AutoCluster().fit(digits[0])
    assert len(model.exemplars_) == model.n_clusters_
    for cluster, rows in enumerate(model.exemplars_):
        assert 1 <= len(rows) <= 10 and (model.labels_[rows] == cluster).all()
    assert model.probabilities_[np.concatenate(model.exemplars_)].mean() > model.probabilities_.mean()


def test_probabilities_are_low_where_labels_are_wrong():
    X, y = make_blobs(2000, centers=[[0] * 10, [4.5] + [0] * 9], random_state=0)
    model = AutoCluster().fit(X)
    is_right = (model.labels_ == y) == ((model.labels_ == y).mean() > 0.5)
    assert model.probabilities_[~is_right].mean() < model.probabilities_[is_right].mean() - 0.1


def test_weights_are_copies(digits):
    X, weights = digits[0][:600], np.random.default_rng(0).integers(0, 4, 600)
    weighted = AutoCluster().fit(X, sample_weight=weights).labels_
    assert np.array_equal(weighted.repeat(weights), AutoCluster().fit_predict(X.repeat(weights, axis=0)))
    assert (weighted[weights == 0] >= 0).mean() > 0.95


def test_a_graph_of_short_lists_still_gives_whole_shapes():
    X, y = make_moons(2000, noise=0.06, random_state=0)
    assert (
        ari(y, AutoCluster(metric="precomputed").fit(kneighbors_graph(X, 14, mode="distance")).complete_labels_) > 0.98
    )


def test_takes_sparse_and_precomputed_input(digits):
    X, y = digits[0][:900], digits[1][:900]
    assert ari(y, AutoCluster().fit_predict(sp.csr_array(X))) > 0.7
    for distances in pairwise_distances(X), kneighbors_graph(X, 40, mode="distance"):
        assert ari(y, AutoCluster(metric="precomputed").fit_predict(distances)) > 0.7


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([[3.0]], [0]),
        ([[0], [1]], [0, 0]),
        ([[1, 2]] * 30, [0] * 30),
        ([[0], [1], [2], [3], [4]], [0] * 5),
        ([[0], [1], [100], [101]], [0, 0, 1, 1]),
        ([[1, 2], [1, 4], [1, 0], [10, 2], [10, 4], [10, 0]], [0, 0, 0, 1, 1, 1]),
        ([[0, 0]] * 50 + [[5, 5]] * 30, [0] * 50 + [1] * 30),
        (np.eye(3).repeat(100, axis=0), np.arange(3).repeat(100)),
        (np.repeat([[1], [2], [3], [21], [22], [23]], 100, axis=0), np.arange(2).repeat(300)),
    ],
)
def test_a_handful_of_rows_gets_a_persons_answer(rows, expected):
    labels = AutoCluster().fit_predict(rows)
    assert ari(expected, labels) == 1 and labels.min() == 0
