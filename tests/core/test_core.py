import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from slashclust import InputError
from slashclust.core import topk
from slashclust.core.jit import kernel
from slashclust.core.labels import largest_first
from slashclust.core.rows import column_ranges, distinct_rows, row_hashes
from slashclust.core.threads import map_chunks, parallel_map, using_threads
from slashclust.core.union_find import components
from slashclust.core.validate import as_matrix


def distinct(X):
    X = as_matrix(X)
    return distinct_rows(X, row_hashes(X, *column_ranges(X)))


def test_distinct_rows_depend_only_on_content():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (500, 4))
    rows, order = distinct(X), rng.permutation(500)
    assert len(rows) == len(np.unique(X, axis=0))
    assert np.array_equal(X[rows.source][rows.inverse], X)
    assert np.array_equal(rows.counts, np.bincount(rows.inverse))
    assert np.array_equal(distinct(X[order]).inverse, rows.inverse[order])
    for same in (X.astype(np.uint8), X.astype(np.float16), X * 2.0**-40, np.c_[np.full(500, 1e9), X]):
        assert np.array_equal(distinct(same).inverse, rows.inverse)


def test_components_match_scipy():
    firsts, seconds = np.random.default_rng(1).integers(0, 300, (2, 200))
    expected = connected_components(sp.coo_array((np.ones(200), (firsts, seconds)), shape=(300, 300)))[1]
    assert np.array_equal(np.unique(components(300, firsts, seconds), return_inverse=True)[1], expected)


def test_top_k_keeps_the_nearest_once_each():
    @kernel
    def fill(lists, distances):
        for _ in range(2):
            for row in range(len(distances)):
                topk.offer(lists, 0, topk.pack(distances[row], row))

    distances = np.random.default_rng(2).integers(0, 20, 100).astype(np.float32)
    lists = topk.empty_lists(2, 10)
    fill(lists, distances)
    rows, kept = topk.unpack(lists)
    assert np.array_equal(rows[0], np.argsort(distances, kind="stable")[:10])
    assert np.array_equal(kept[0], np.sort(distances)[:10])
    assert (rows[1] == -1).all() and np.isinf(kept[1]).all()


def test_clusters_are_numbered_largest_first():
    assert largest_first(np.array([7, -1, 2, 7, 4])).tolist() == [0, -1, 1, 0, 2]


def test_chunks_come_back_in_order_and_errors_reach_the_caller():
    with using_threads(3):
        assert map_chunks(lambda start, stop: (start, stop), 7, 3) == [(0, 3), (3, 6), (6, 7)]
        with pytest.raises(ZeroDivisionError):
            parallel_map(lambda item: 1 / item, range(-50, 50))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2], [3, np.nan], [np.inf, 0]], "NaN at row 1, column 1"),
        (sp.csr_array([[0, 0], [np.inf, 0]]), "infinity at row 1, column 0"),
        (np.ma.masked_equal([[1, 2], [3, 0]], 0), "masked value at row 1, column 1"),
        ("rows.csv", "not the name of a file"),
        ([[1, 2], [3]], "row 1 has 1 values, but row 0 has 2"),
        (np.empty((0, 3)), "0 sample"),
        (np.arange(500.0), "Reshape your data"),
    ],
)
def test_bad_data_get_one_line_with_the_cause(X, message):
    with pytest.raises(InputError, match=message) as caught:
        as_matrix(X)
    assert "\n" not in str(caught.value)
