"""Awkward values: each has a right answer."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

from slashclust import SNN, InputError, JarvisPatrick

from .cases import assert_found, assert_one_cluster, clear, topics, touchy


def test_many_copies_of_a_row_are_a_cluster(cluster):
    X, y = clear()
    labels = cluster(np.vstack([X, X[:50], np.full((9000, 6), -50)]))
    assert_found(np.r_[y, y[:50], [3] * 9000], labels)
    assert_array_equal(labels[:50], labels[450:500])
    assert len(set(labels[500:])) == 1


def test_many_copies_inside_a_cluster_spoil_no_other(cluster):
    X, y = clear()
    labels = cluster(np.vstack([X, X[[0] * 200]]))
    assert_found(y[y > 0], labels[:450][y > 0])
    assert set(labels[450:]) == {labels[0]} != {-1}


def test_copies_of_a_few_rows_are_a_cluster_each(cluster):
    y = np.arange(700) % 7
    assert_found(y, cluster(np.random.default_rng(0).normal(size=(7, 20))[y]))


def test_every_row_repeated(cluster):
    X, y = clear()
    copies = 2 if cluster.method == "knn_graph" else 30  # a row's copies come first in its list
    labels = cluster(X.repeat(copies, axis=0))
    assert_found(y, labels[::copies])
    assert_array_equal(labels, labels[::copies].repeat(copies))


@pytest.mark.parametrize("X", [np.ones((2, 3)), np.zeros((3000, 40)), sp.csr_array(np.ones((50, 4)))], ids=np.shape)
def test_equal_rows_are_one_cluster(cluster, X):
    assert not cluster(X).any()


@pytest.mark.parametrize("count", [300, 3000])
def test_constant_columns_change_nothing(result, count):
    X = touchy(count)
    assert_array_equal(result(np.insert(X.astype(float), [0, 7, 24], [1e12, 0, -0.1], axis=1)), result(X))


@pytest.mark.parametrize("count", [150, 2100])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("metric", ["cosine", "correlation", "jaccard"])
def test_zero_rows_are_outliers(cluster, metric, form, count):
    X, y = topics(count)
    X = np.insert(X, [0, 0, 70], 0, axis=0)
    if (cluster.method, metric) == ("slash", "jaccard"):
        with pytest.raises(InputError, match="metric must be"):
            cluster(form(X), metric=metric)
        return
    labels = cluster(form(X), metric=metric)
    assert (labels[[0, 1, 72]] == -1).all()
    assert_found(y, np.delete(labels, [0, 1, 72]))


@pytest.mark.parametrize("X", [np.zeros((4, 3)), sp.csr_array((40, 3))], ids=["dense", "sparse"])
def test_nothing_but_zero_rows(cluster, X):
    if cluster.method == "auto":
        with pytest.raises(InputError, match="no row can be clustered"):
            cluster(X, metric="cosine")
    else:
        assert (cluster(X, metric="cosine") == -1).all()


@pytest.mark.parametrize("wild", [0.0, 1e200])
def test_every_output_is_finite(estimator, wild):
    X = np.vstack([clear()[0], np.full(6, wild)])
    model = estimator(metric="euclidean" if wild else "cosine").fit(X)
    for name, value in vars(model).items():
        if isinstance(value, np.ndarray | float):
            assert np.isfinite(value).all(), name


MOVES = {
    "float32 offset": lambda X: (X + 2**17).astype(np.float32),
    "float64 offset": lambda X: X * 1e-6 + 1e6,
    "int64 offset": lambda X: np.rint(X * 10).astype(np.int64) + 10**15,
    "huge": lambda X: X * 1e306,
    "huge float32": lambda X: (X * 1e36).astype(np.float32),
    "tiny": lambda X: X * 1e-300,
    "subnormal": lambda X: X * 1e-318,
    "subnormal float32": lambda X: (X * 1e-42).astype(np.float32),
}


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("shape", [(450, 2), (1500, 20)], ids=str)
def test_offset_and_scale_keep_the_clusters(cluster, shape, move):
    X, y = clear(*shape)
    assert_found(y, cluster(MOVES[move](X)))


@pytest.mark.parametrize("move", [name for name in MOVES if "offset" not in name])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_scale_keeps_the_clusters_by_angle(cluster, metric, form, move):
    X, y = clear(width=9)
    assert_found(y, cluster(form(MOVES[move](X)), metric=metric))


@pytest.mark.parametrize("move", MOVES)
def test_offset_and_scale_keep_the_clusters_of_sparse_rows(cluster, move):
    X, y = clear()
    assert_found(y, cluster(sp.csr_array(MOVES[move](X)), metric="euclidean"))


@pytest.mark.parametrize("wild", [1e200, -np.finfo(float).max])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_wild_row_spoils_no_other(cluster, form, wild):
    X, y = clear()
    labels = cluster(form(np.vstack([X, np.full(6, wild)])), metric="euclidean")
    if cluster.method != "knn_graph":  # where its neighbours are a tie among all the classes
        assert_found(y, labels[:-1])
        assert labels[-1] == -1 or labels[-1] not in labels[:-1]


@pytest.mark.parametrize("rows", [[[1.0, 2.0]], [[0.0], [1.0]], np.eye(3), np.arange(5)[:, None]], ids=len)
def test_one_row_or_a_few_alike_are_one_cluster(cluster, rows):
    assert not cluster(rows).any()


@pytest.mark.parametrize("count", [6, 9, 20, 45])
@pytest.mark.parametrize("width", [1, 2, 30])
def test_a_handful_of_rows_in_groups(estimator, count, width):
    X, y = clear(count, width)
    model = estimator().fit(X + 100 * y[:, None])
    assert_found(y, getattr(model, "complete_labels_", model.labels_))
    assert np.mean(model.labels_ < 0) < 0.25


@pytest.mark.parametrize("seed", range(3))
def test_one_column(cluster, seed):
    X, y = clear(width=1, seed=seed)
    labels = cluster(X)
    if cluster.method == "knn_graph":  # 15 neighbours do not span the chance gaps along a line
        assert len(set(zip(labels, y, strict=True))) == len(set(labels))
    else:
        assert_found(y, labels)


@pytest.mark.parametrize("shape", [(12, 2), (40, 10), (300, 1), (2000, 1), (1000, 2), (1000, 8), (1000, 100)], ids=str)
@pytest.mark.parametrize("kind", ["uniform", "normal", "exponential"])
def test_no_structure_is_one_cluster(estimator, kind, shape):
    labels = estimator().fit_predict(getattr(np.random.default_rng(0), kind)(size=shape))
    # Half the rows of wide, skewed data have no mutual neighbour, and these methods link no others.
    is_thinned = (kind, shape[1]) == ("exponential", 100) and estimator in (SNN, JarvisPatrick)
    assert_one_cluster(labels, 0.4 if is_thinned else 0.75)


@pytest.mark.parametrize("form", ["matrix", "graph"])
def test_each_piece_of_a_given_graph_is_clustered(cluster, form):
    X, y = clear(width=3)
    distances = cdist(X, X) if form == "matrix" else kneighbors_graph(X, 30, mode="distance")
    if cluster.method == "slash":
        with pytest.raises(InputError, match="metric must be"):
            cluster(distances, metric="precomputed")
    else:
        assert_found(y, cluster(distances, metric="precomputed"))


def test_each_of_many_pieces_is_clustered(cluster):
    rng, y = np.random.default_rng(0), np.arange(2400) % 40
    assert_found(y, cluster(rng.normal(0, 300, (40, 3))[y] + rng.normal(size=(2400, 3))))


def test_a_grid_is_one_cluster(cluster):
    assert_one_cluster(cluster(np.indices((40, 40)).reshape(2, -1).T))


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sp.csc_array])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_the_first_bad_value_is_placed(cluster, form, value, name):
    X = clear()[0]
    X[[7, 7, 300], [4, 5, 0]] = value
    with pytest.raises(InputError, match=f"{name} at row 7, column 4"):
        cluster(form(X))


@pytest.mark.parametrize("gaps", [np.arange(1, 20_000.0), 1.01 ** np.arange(3000)], ids=["by steps", "by a factor"])
@pytest.mark.parametrize("width", [1, 20])
def test_steadily_growing_gaps(cluster, gaps, width):
    labels = cluster(np.outer(np.cumsum(gaps), np.ones(width)))
    assert np.mean(labels < 0) < 0.5
    runs = labels[labels >= 0]
    assert np.count_nonzero(np.diff(runs)) == len(set(runs)) - 1  # each cluster is one stretch of the line
