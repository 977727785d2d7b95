import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

import slashclust as sc
from slashclust.projection import layout, positions
from slashclust.report import Findings

X, Y = (part[:900] for part in load_digits(return_X_y=True))


def purity(points, classes):
    return (classes[KDTree(points).query(points, 11)[1][:, 1:]] == classes[:, None]).mean()


@pytest.mark.parametrize(
    ("rows", "metric"),
    [(X, "auto"), (X, "correlation"), (sp.csr_array(X), "auto"), (X * 1e200, "auto"), (cdist(X, X), "precomputed")],
    ids=["dense", "correlation", "sparse", "huge", "precomputed"],
)
def test_neighbours_on_the_map_share_their_class_as_often_as_in_the_data(rows, metric):
    points = layout(rows, metric)
    assert points.shape == (len(X), 2) and points.dtype == np.float32
    assert purity(points, Y) > purity(X, Y) - 0.01


def test_the_map_depends_on_neither_row_order_nor_threads():
    rows = np.random.default_rng(0).normal(size=(4500, 8))
    rows[1] = rows[0]
    order = np.random.default_rng(1).permutation(len(rows))
    points = layout(rows, n_jobs=1)
    np.testing.assert_array_equal(layout(rows[order], n_jobs=3), points[order])
    assert (points[0] == points[1]).all() and len(np.unique(points, axis=0)) == len(rows) - 1


def test_one_gaussian_cut_into_four_is_one_cloud():
    rows = np.random.default_rng(0).normal(size=(2000, 10))
    quarters = 2 * (rows[:, 0] > 0) + (rows[:, 1] > 0)
    points = Findings(quarters, rows).xy
    np.testing.assert_array_equal(points, layout(rows))
    assert purity(points, quarters) < purity(rows, quarters) + 0.05
    # No hole: every spot in the cloud's inner part has a point near it.
    centre = points.mean(axis=0)
    radius = np.median(np.linalg.norm(points - centre, axis=1))
    spots = centre + np.random.default_rng(0).uniform(-0.8, 0.8, (2000, 2)) * radius
    assert KDTree(points).query(spots)[0].max() < 0.2 * radius


def test_a_fits_neighbours_are_reused_and_its_labels_are_not(monkeypatch):
    model = sc.AutoCluster().fit(X)
    monkeypatch.setattr(positions, "open_space", None)
    points = layout(X, model=model)
    assert purity(points, Y) > purity(X, Y) - 0.01
    np.testing.assert_array_equal(layout(X, model=model.recut(n_clusters=3)), points)
    with pytest.raises(sc.InputError, match="fitted on 900 rows, but X has 10"):
        layout(X[:10], model=model)


@pytest.mark.parametrize("rows", [np.ones((1, 5)), np.ones((7, 5)), np.eye(3), np.zeros((4, 3)), np.eye(4)[:, :3]])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_every_row_gets_a_place(rows, metric):
    points = layout(rows, metric)
    assert np.isfinite(points).all() and len(np.unique(points, axis=0)) == len(np.unique(rows, axis=0))


def test_two_columns_keep_their_shape():
    rows = np.random.default_rng(0).normal(size=(50, 2))
    np.testing.assert_allclose(layout(rows), rows, rtol=1e-6)
    assert np.corrcoef(layout(rows + 1e12)[:, 0], rows[:, 0])[0, 1] > 0.999


def test_places_have_north_up_and_are_not_cut_at_the_date_line():
    places = np.array([[-17.0, 178.0], [-21.0, -179.0], [-15.0, -172.0]])
    expected = [[178, -17], [181, -21], [188, -15]]
    np.testing.assert_allclose(layout(places, "haversine"), expected)
    np.testing.assert_allclose(layout(pl.DataFrame({"longitude": places[:, 1], "latitude": places[:, 0]})), expected)
    np.testing.assert_allclose(layout([[51.5, -0.1], [48.9, 2.4]], "haversine"), [[-0.1, 51.5], [2.4, 48.9]], atol=1e-5)
