import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

from slashclust import InputError, knn_graph
from slashclust.core.validate import as_matrix
from slashclust.neighbors import open_space

POINTS = np.random.default_rng(0).normal(size=(120, 3))
FORMS = {
    "matrix": lambda X: cdist(X, X),
    "graph": lambda X: kneighbors_graph(X, 8, mode="distance"),
    "graph with self": lambda X: kneighbors_graph(X, 9, mode="distance", include_self=True).tocoo(),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("copies", [0, 20])
def test_every_form_gives_the_true_neighbours(form, copies):
    X = np.vstack([POINTS, POINTS[:copies]])
    given = FORMS[form](X)
    indices, distances = knn_graph(given, 8, "precomputed")
    np.testing.assert_allclose(distances, np.sort(cdist(X, X))[:, 1:9], rtol=1e-6)
    np.testing.assert_allclose(distances, np.take_along_axis(cdist(X, X), indices, 1), rtol=1e-6)
    space = open_space(as_matrix(given), "precomputed", 0)
    assert len(space.rows) == len(POINTS)
    found = space.index().query(as_matrix(given), 4)
    np.testing.assert_array_equal(
        found.indices, np.column_stack([np.arange(120), space.search(3).indices])[space.rows.inverse]
    )
    assert not found.distances[:, 0].any()


def test_uneven_rows_are_padded_and_reached_both_ways():
    graph = sp.csr_array(([3.0, 1, 2], ([0, 0, 1], [1, 2, 0])), shape=(4, 4))
    assert knn_graph(graph, 2, "precomputed").indices.tolist() == [[2, 1], [0, -1], [-1, -1], [-1, -1]]
    space = open_space(as_matrix(graph), "precomputed", 0)
    names = space.rows.inverse
    assert space.nearest_among(names[1:], names[:1]).tolist() == [names[0], names[0], -1]


def test_ties_do_not_depend_on_row_order():
    rng = np.random.default_rng(0)
    X = np.unique(rng.integers(3, size=(150, 7)), axis=0)
    order = rng.permutation(len(X))
    first, second = (knn_graph(cdist(rows, rows, "cityblock"), 6, "precomputed").indices for rows in (X, X[order]))
    np.testing.assert_array_equal(order[second], first[order])


def test_zero_distance_between_unlike_rows_merges_nothing():
    assert len(open_space(as_matrix([[0, 0, 5], [0, 0, 0], [5, 0, 0]]), "precomputed", 0).rows) == 3


@pytest.mark.parametrize("kind", [np.array, sp.csr_array])
@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([[0, 1, 2], [1, 0, 2]], "square"),
        ([[0, 1], [-1, 0]], "row 1, column 0"),
        ([[1, 0.2], [0.2, 1]], "similarities"),
    ],
)
def test_bad_distances_are_refused(kind, given, message):
    with pytest.raises(InputError, match=message):
        knn_graph(kind(given), 1, "precomputed")
