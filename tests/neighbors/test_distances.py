import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

import slashclust as sc
from slashclust.core.validate import as_matrix
from slashclust.distances import EARTH_RADIUS, METRICS
from slashclust.neighbors import open_space

# Astride the date line, around the pole, and two towns.
TOWNS = np.array([[-17.0, 180.0], [89.95, 0.0], [51.5, -0.1], [48.9, 2.4]])


def places(count=400):
    rng, y = np.random.default_rng(0), np.arange(count) % 4
    X = TOWNS[y] + rng.uniform(-0.04, 0.04, (count, 2))
    X[y == 1, 1] = rng.uniform(-180, 180, count // 4)
    X[y == 1, 0] = 90 - 0.05 * np.sqrt(rng.random(count // 4))
    X[:, 1] = (X[:, 1] + 180) % 360 - 180
    return X, y


def test_haversine_neighbours_are_in_kilometres():
    X = np.random.default_rng(0).uniform([-90, -180], [90, 360], (1500, 2))
    truth = EARTH_RADIUS * haversine_distances(np.radians(X)) + np.diag(np.full(len(X), np.inf))
    indices, distances = sc.knn_graph(X, 10, "haversine")
    assert_array_equal(indices, np.argsort(truth, axis=1)[:, :10])
    assert_allclose(distances, np.sort(truth, axis=1)[:, :10], rtol=1e-6)


def test_one_place_has_one_spelling():
    assert sc.knn_graph([[5, 180], [5, -180], [90, 1], [90, 77]], 1, "haversine").distances.max() == 0


@pytest.mark.parametrize("method", [sc.AutoCluster, sc.SLASH, sc.SNN, sc.JarvisPatrick])
def test_every_method_clusters_places(method, tmp_path):
    X, y = places()
    model = method(metric="haversine").fit(X)
    labels, west = model.labels_, X[:, 1] < 0
    assert all(len(set(y[labels == label])) == 1 for label in set(labels) - {-1})
    assert set(labels[(y == 0) & west]) & set(labels[(y == 0) & ~west]) - {-1}
    model.save(tmp_path / "model")
    if method is not sc.JarvisPatrick:
        assert (sc.load(tmp_path / "model").predict(X + np.array([1e-6, 0])) == labels).mean() > 0.9


def test_slash_links_within_kilometres():
    X, _ = places()
    counts = [
        sc.SLASH(metric="haversine", linkage_distance=km, density_split=False).fit(X).n_clusters_ for km in (300, 400)
    ]
    assert counts == [4, 3]  # London is 340 km from Paris


def test_a_table_gives_its_place_by_name():
    X, y = places()
    frame = pl.DataFrame({"lng": X[:, 1], "size": y * 7.5, "lat": X[:, 0]})
    model = sc.SNN(metric="haversine").fit(frame)
    assert_array_equal(model.labels_, sc.SNN(metric="haversine").fit(X).labels_)
    assert_array_equal(model.predict(frame.select("lat", "lng")), model.labels_)


@pytest.mark.parametrize(
    ("rows", "fault"), [([[0, 1, 2]] * 2, "two columns"), ([[0, 0], [120, 5]], "latitude at row 1")]
)
def test_haversine_refuses_other_rows(rows, fault):
    with pytest.raises(sc.InputError, match=fault):
        sc.AutoCluster(metric="haversine").fit(rows)


@pytest.mark.parametrize("name", ["euclidean", "cosine", "correlation"])
def test_lengths_are_euclidean_distances_of_the_prepared_rows(name):
    X, metric = np.random.default_rng(0).normal(size=(20, 5)), METRICS[name]
    lengths = cdist(*[metric.to_euclidean(X)] * 2)
    assert_allclose(metric.distances(lengths), cdist(X, X, name), atol=1e-12)
    assert_allclose(metric.lengths(metric.distances(lengths)), lengths, atol=1e-7)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("name", [name for name, metric in METRICS.items() if not metric.is_precomputed])
def test_an_index_gives_back_its_rows_and_their_lengths(name, form):
    rng = np.random.default_rng(0)
    X = (
        places(60)[0]
        if name == "haversine"
        else np.c_[rng.random((60, 30)) * (rng.random((60, 30)) < 0.5), 9 + rng.random(60)]
    )
    space = open_space(as_matrix(form(X)), name, 0)
    index, rows = space.index(), np.arange(60, dtype=np.int32)
    assert_allclose(index.lengths(rows, rows[::-1].copy()), space.lengths(rows, rows[::-1].copy()), rtol=1e-3)
    assert_array_equal(index.query(as_matrix(index.vectors(rows)), 1).indices[:, 0], rows)
