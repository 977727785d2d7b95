import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from slashclust import InputError
from slashclust.core.validate import as_matrix
from slashclust.neighbors import attach_outliers, open_space
from slashclust.neighbors.dense.curve import cell_means

CASES = [(300, 20, "euclidean"), (5500, 2, "euclidean"), (5500, 40, "euclidean"), (5500, 40, "cosine")]


def space_of(X, metric="euclidean"):
    """A space, and its distinct rows in its own order."""
    space = open_space(as_matrix(X), metric, 0)
    return space, X[space.rows.source]


def test_rough_search_has_most_neighbours_at_about_their_lengths(blobs, recall):
    space, X = space_of(blobs(8000, 60))
    indices, lengths = space.search(30, rough=True)
    assert recall(X, indices, rows=slice(None, None, 40)) > 0.9
    assert_allclose(space.true_distances(lengths), np.linalg.norm(X[indices] - X[:, None], axis=2), rtol=0.05, atol=0.2)


def test_rows_are_numbered_along_a_curve_that_seldom_jumps():
    _, X = space_of(np.random.default_rng(0).random((40_000, 2)))
    stops = X.reshape(-1, 200, 2).mean(axis=1)
    assert np.linalg.norm(np.diff(stops, axis=0), axis=1).mean() < 1.25 / len(stops) ** 0.5


def test_cells_of_cells_keep_their_recall(blobs, recall):
    space, X = space_of(blobs(150_000, 6, clusters=3))
    assert space.index().cells.coarser is not None
    assert recall(X, space.search(15).indices, rows=slice(None, None, 3000)) > 0.98


def test_short_lists_are_padded(blobs):
    indices, lengths = space_of(blobs(4, 5))[0].search(6)
    assert (indices[:, :3] >= 0).all()
    assert (indices[:, 3:] == -1).all()
    assert np.isinf(lengths[:, 3:]).all()


def test_lengths_of_pairs(blobs):
    space, X = space_of(blobs(300, 20), "correlation")
    firsts, seconds = np.arange(300, dtype=np.int32) // 3, np.arange(300, dtype=np.int32)
    expected = cdist(X, X, "correlation")[firsts, seconds]
    assert_allclose(space.true_distances(space.lengths(firsts, seconds)), expected, rtol=1e-5, atol=1e-12)


@pytest.mark.parametrize("count", [400, 9000])
def test_outliers_take_the_label_of_the_nearest_labelled_row(blobs, count):
    space, X = space_of(blobs(count, 20))
    labels = np.where(np.arange(count) % 2, -1, np.arange(count))
    expected = 2 * cdist(X[:400], X[::2]).argmin(axis=1)
    for neighbors in (None, space.search(2).indices):
        complete = attach_outliers(space, labels, neighbors)
        assert_array_equal(complete[::2], labels[::2])
        assert (complete[:400] == expected).mean() > 0.99
    assert (attach_outliers(space, np.full(count, -1)) == -1).all()


@pytest.mark.parametrize(("count", "dims", "metric"), CASES)
def test_queries_find_their_neighbours_whatever_the_batch(blobs, count, dims, metric):
    X = blobs(count + 600, dims)
    (space, fitted), new = space_of(X[600:], metric), as_matrix(X[:600])
    index = pickle.loads(pickle.dumps(space.index()))
    indices, lengths = index.query(new, 10)
    distances = cdist(new, fitted, metric)
    listed = np.take_along_axis(distances, indices, 1)
    assert (listed <= np.sort(distances, axis=1)[:, 9:10]).mean() > 0.93
    assert np.median(np.abs(space.true_distances(lengths) / listed - 1)) < 0.03
    for row in range(0, 600, 50):
        alone = index.query(new[row : row + 1], 10)
        assert_array_equal(alone.indices[0], indices[row])
        assert_array_equal(alone.distances[0], lengths[row])


@pytest.mark.parametrize(("count", "dims", "metric"), CASES)
def test_a_fitted_row_finds_itself_first(blobs, count, dims, metric):
    X = blobs(count, dims)
    X[1:20] = X[0] + 1e-12 * X[1:20]
    space, X = space_of(X, metric)
    indices, lengths = space.index().query(as_matrix(X), 5)
    assert_array_equal(indices[:, 0], np.arange(count))
    assert not lengths[:, 0].any()
    assert (indices[:, 1:] != indices[:, :1]).all()


@pytest.mark.parametrize("count", [300, 5500])
@pytest.mark.parametrize("column", [0, 5])
@pytest.mark.parametrize("far", [1e3, 1e25])
def test_a_far_row_is_far_even_in_a_column_that_was_constant(blobs, count, column, far):
    X = blobs(count, 40)
    X[:, 0] = 3
    space, X = space_of(X)
    new = X[:1].copy()
    new[0, column] = far
    indices, lengths = space.index().query(as_matrix(new), 3)
    assert_allclose(space.true_distances(lengths), cdist(new, X[indices[0]]), rtol=1e-3)


def test_odd_queries(blobs):
    index = space_of(blobs(3, 4), "cosine")[0].index()
    indices = index.query(as_matrix([[0.0, 0, 0, 0], [1, 2, 3, 4]]), 5).indices
    assert (indices >= 0).sum(axis=1).tolist() == [0, 3]
    with pytest.raises(InputError, match="2 columns"):
        index.query(as_matrix([[1.0, 2]]), 1)


def alike(X):
    return X


def whole_numbers_in_columns_that_wake_up(X):
    X = np.rint(X * 6 + 128).clip(0, 255)
    X[:3000, [0, 9, 10]] = 0
    X[:, 1] = np.where(np.arange(len(X)) < 3000, X[:, 1] // 8, X[:, 1])
    return X


def far_newcomers(X):
    X[4000:] += 500
    return X


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("first", [1, 2000])
@pytest.mark.parametrize("change", [alike, whole_numbers_in_columns_that_wake_up, far_newcomers])
def test_an_index_grows_batch_by_batch(blobs, recall, change, first, metric):
    X = change(blobs(6000, 30))
    space, held = space_of(X[:first], metric)
    index = space.index()
    for start, stop in [(0, 3000), (2500, 4000), (4000, 6000)]:
        batch = np.vstack([X[start:stop], X[stop - 5 : stop]])
        index, inverse, (indices, _) = index.extended(as_matrix(batch), 10)
        assert len(held) + len(indices) == stop
        held = np.vstack([held, np.empty((len(indices), 30))])
        held[inverse] = batch
        lists = np.vstack([np.empty((stop - len(indices), 10), int), indices])
        assert recall(held, lists, metric, rows=slice(stop - len(indices), None, 10)) > 0.9
    assert_array_equal(index.query(as_matrix(held), 1).indices[:, 0], np.arange(6000))
    assert recall(held, index.lists(10).indices, metric, rows=slice(None, None, 30)) > 0.9
    assert len(index.extended(as_matrix(X[:50]), 10).neighbors.indices) == 0


def test_an_index_of_no_rows_grows(blobs):
    index = space_of(np.zeros((2, 5)), "cosine")[0].index()
    assert (index.query(as_matrix(blobs(2, 5)), 2).indices == -1).all()
    _, inverse, neighbors = index.extended(as_matrix(np.vstack([np.zeros(5), blobs(3, 5)])), 4)
    assert sorted(inverse) == [-1, 0, 1, 2]
    assert ((neighbors.indices >= 0).sum(axis=1) == 2).all()


def test_far_rows_do_not_drag_a_cell_centre_from_the_rest():
    codes = np.random.default_rng(0).normal(size=(100, 5)).astype(np.float32)
    codes[:3, 0] = 1e9, 1e6, 1e3
    means = cell_means(codes, np.arange(100, dtype=np.int32), np.array([0, 99, 100]))
    assert_allclose(means, [codes[3:99].mean(axis=0), codes[99]], atol=0.1)
