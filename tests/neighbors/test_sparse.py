import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from slashclust import knn_graph
from slashclust.core.validate import as_matrix
from slashclust.neighbors import open_space
from slashclust.neighbors.sparse import approximate


def topics(count, width, length, seed=0):
    """Word counts: half from the row's topic, half from anywhere."""
    rng = np.random.default_rng(seed)
    vocabularies = rng.integers(width, size=(count // 100 + 2, 3 * length))
    topical = vocabularies[
        rng.integers(len(vocabularies), size=(count, 1)), rng.integers(3 * length, size=(count, length))
    ]
    words = np.hstack([topical, (width ** rng.random((count, length))).astype(int)])
    kept = rng.random(words.shape) < rng.uniform(0.4, 1, (count, 1))
    return sp.csr_array((np.ones(kept.sum()), (np.nonzero(kept)[0], words[kept])), shape=(count, width))


def brute_force(A, B, metric):
    A, B = (X.toarray() if sp.issparse(X) else X for X in (A, B))
    return cdist(A != 0, B != 0, metric) if metric == "jaccard" else cdist(A, B, metric)


CASES = {
    "cosine": (topics(300, 900, 12), "cosine"),
    "signed": (sp.csr_array(np.random.default_rng(0).normal(size=(12, 4))), "cosine"),
    "euclidean": (topics(300, 900, 12), "euclidean"),
    "correlation": (topics(300, 900, 12), "correlation"),
    "sets as terms": (topics(400, 9000, 6), "jaccard"),
    "sets as bits": (topics(1100, 200, 20), "jaccard"),
    "large dense sets": (np.random.default_rng(0).random((150, 700)) < 0.7, "jaccard"),
}


@pytest.mark.parametrize("case", CASES)
def test_neighbours_match_brute_force(case):
    X, metric = CASES[case]
    indices, distances = knn_graph(X, 10, metric)
    truth = brute_force(X, X, metric)
    np.fill_diagonal(truth, np.inf)
    np.testing.assert_allclose(distances, np.sort(truth)[:, :10], atol=1e-5)
    np.testing.assert_allclose(np.take_along_axis(truth, indices, 1)[indices >= 0], distances[indices >= 0], atol=1e-5)


@pytest.mark.parametrize("case", CASES)
def test_index_answers_old_and_new_rows(case):
    X, metric = CASES[case]
    old = X[: X.shape[0] // 2]  # so that new rows have unknown terms
    space = open_space(as_matrix(old), metric, 0)
    index = space.index()
    found = index.query(as_matrix(X), 3)
    truth = np.sort(brute_force(X, old[space.rows.source], metric))[:, :3]
    listed = found.indices >= 0
    np.testing.assert_allclose(space.true_distances(found.distances)[listed], truth[listed], atol=1e-5)
    assert (truth[~listed] == 1).all()
    np.testing.assert_array_equal(found.indices[: old.shape[0], 0], space.rows.inverse)
    assert not found.distances[: old.shape[0], 0].any()
    last = X[[-1]].toarray() if sp.issparse(X) else sp.csr_array(X[[-1]])
    np.testing.assert_array_equal(index.query(as_matrix(last), 3).distances[0], found.distances[-1])


@pytest.mark.parametrize("case", CASES)
def test_every_way_of_measuring_agrees(case):
    space = open_space(as_matrix(CASES[case][0]), CASES[case][1], 0)
    indices, lengths = space.search(1)
    rows = np.arange(len(indices), dtype=np.int32)
    np.testing.assert_array_equal(space.lengths(indices[:, 0].copy(), rows), lengths[:, 0])
    targets = np.unique(indices[:3])
    outside = ~np.isin(rows[:3], targets)
    np.testing.assert_array_equal(space.nearest_among(rows[:3], targets)[outside], indices[:3, 0][outside])


@pytest.mark.parametrize(
    ("metric", "width"),
    [("cosine", 5000), ("euclidean", 5000), ("correlation", 5000), ("jaccard", 50000), ("jaccard", 500)],
)
def test_approximate_search_is_good_and_repeatable(monkeypatch, metric, width):
    X = topics(6000, width, 25)
    exact = knn_graph(X, 10, metric, exact=True)
    monkeypatch.setattr(approximate, "_EXACT_WORK", 100)
    monkeypatch.setattr(approximate, "_CELL_SIZE", 400)
    found = knn_graph(X, 10, metric, n_jobs=2)
    assert np.mean(found.distances <= exact.distances[:, -1:]) >= 0.95
    assert (np.diff(np.sort(found.indices)) != 0).all()
    order = np.random.default_rng(0).permutation(X.shape[0])
    np.testing.assert_array_equal(order[knn_graph(X[order] * 4, 10, metric, n_jobs=1).indices], found.indices[order])


@pytest.mark.parametrize("metric", ["cosine", "correlation", "jaccard"])
def test_empty_rows_have_no_neighbours(metric):
    X = sp.csr_array(([0.0, 1, 2, 1, 2], [0, 0, 1, 0, 1], [0, 1, 1, 3, 5]), shape=(4, 3))
    assert knn_graph(X, 2, metric).indices.tolist() == [[-1, -1], [-1, -1], [3, -1], [2, -1]]
    assert open_space(as_matrix(X), metric, 0).index().query(as_matrix(X), 1).indices.ravel().tolist() == [-1, -1, 0, 0]
    nothing = as_matrix(sp.csr_array((3, 3)))
    assert (knn_graph(nothing, 2, metric).indices == -1).all()
    index = open_space(nothing, metric, 0).index()
    assert (index.query(as_matrix(X), 1).indices == -1).all()
    assert index.lists(2).indices.shape == (0, 2)
    assert index.extended(as_matrix(X), 2).inverse.tolist() == [-1, -1, 0, 0]


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "jaccard"])
def test_empty_columns_and_scale_change_nothing(metric):
    X = topics(200, 300, 8)
    wide = sp.csr_array((X.data * 2.0**-600, X.indices.astype(np.int64) << 28, X.indptr), shape=(200, 300 << 28))
    np.testing.assert_array_equal(knn_graph(wide, 5, metric).indices, knn_graph(X, 5, metric).indices)


def test_dense_and_sparse_sets_agree():
    for X in (topics(200, 300, 8), topics(200, 9000, 4)):
        np.testing.assert_array_equal(knn_graph(X.toarray() != 0, 5).indices, knn_graph(X, 5, "jaccard").indices)


@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
def test_large_offset_is_harmless(metric):
    X = np.random.default_rng(0).normal(size=(80, 6))
    found = knn_graph(sp.csr_array(X + 1e9), 4, metric)
    np.testing.assert_array_equal(found.indices, np.argsort(cdist(X, X, metric))[:, 1:5])


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("share", [0.5, 0.95])
def test_extended_index_holds_old_and_new_rows(case, share):
    X, metric = CASES[case]
    count = int(share * X.shape[0])
    space = open_space(as_matrix(X[:count]), metric, 0)
    np.testing.assert_array_equal(space.index().lists(3), space.search(3))
    grown, inverse, found = space.index().extended(as_matrix(X[count - 2 :]), 3)
    np.testing.assert_array_equal(inverse[:2], space.rows.inverse[-2:])
    np.testing.assert_array_equal(
        grown.query(as_matrix(X), 1).indices[:, 0], np.append(space.rows.inverse, inverse[2:])
    )
    truth = np.sort(brute_force(X[count:], X, metric))[:, 1:4]
    np.testing.assert_allclose(space.true_distances(found.distances[inverse[2:] - count]), truth, atol=1e-5)


@pytest.mark.parametrize(("metric", "width"), [("cosine", 5000), ("jaccard", 500)])
def test_a_rough_search_finds_most_neighbours(monkeypatch, metric, width):
    space = open_space(as_matrix(topics(6000, width, 25)), metric, 0)
    reach = space.search(10, exact=True).distances[:, -1:]
    monkeypatch.setattr(approximate, "_EXACT_WORK", 100)
    assert 0.75 <= np.mean(space.search(10, rough=True).distances <= reach) < 1
