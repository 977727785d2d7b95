"""The same values, held or ordered another way, give exactly the same result."""

import copy

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from slashclust import InputError, Table

from .cases import topics, touchy

FORMS = {
    **{
        name: lambda X, name=name: X.astype(name)
        for name in ("float16", "float64", "longdouble", ">f4", "uint8", "int16", "int32", "uint64", "object")
    },
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "backwards": lambda X: X[::-1].copy()[::-1],
    "unaligned": lambda X: np.frombuffer(b"." + X.tobytes(), X.dtype, offset=1).reshape(X.shape),
    "read-only": lambda X: np.broadcast_to(X, X.shape),
    "matrix": lambda X: sp.csr_matrix(X).todense(),
    "nothing masked": np.ma.masked_invalid,
    "list": lambda X: X.astype(int).tolist(),
    "times 2**900": lambda X: X.astype(float) * 2.0**900,
    "times 2**-900": lambda X: X.astype(float) * 2.0**-900,
    "times 2**-110": lambda X: X * np.float32(2.0**-110),
}


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_dense_forms(result, metric, tmp_path):
    X = touchy()
    expected = result(X, metric=metric)
    for name, form in FORMS.items():
        given = form(X)
        before = copy.deepcopy(given)
        assert_array_equal(result(given, metric=metric), expected, name)
        assert_array_equal(given, before, name)
    np.save(tmp_path / "rows.npy", X)
    assert_array_equal(result(np.load(tmp_path / "rows.npy", mmap_mode="r"), metric=metric), expected)


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_data_frames(result, library):
    X = touchy(600)
    frame = library.DataFrame({f"x{column}": X[:, column] for column in range(X.shape[1])})
    assert_array_equal(result(frame), result(X))
    assert_array_equal(result(Table(frame, scale=False)), result(X))
    assert_array_equal(frame.to_numpy(), X)


def test_booleans(result):
    X = topics()[0] > 0
    for metric in ("euclidean", "cosine", "jaccard")[: 2 if result.method == "slash" else 3]:
        assert_array_equal(result(X, metric=metric), result(X.astype(float), metric=metric), metric)


def test_forms_that_a_file_keeps(cluster):
    X, counts = touchy(300), sp.csr_array(topics(240)[0])
    for name in ("float16", ">f4", "int16", "fortran"):
        assert_array_equal(cluster(FORMS[name](X)), cluster(X), name)
    for given in (counts.tocoo(), counts.tocsc(), _untidy(counts, np.int64)):
        assert_array_equal(cluster(given), cluster(counts))


def _untidy(X, index_type):
    """Every entry in two halves, with stored zeros, in no order within its row."""
    rng, entries = np.random.default_rng(0), X.tocoo()
    rows = np.r_[entries.row, entries.row, np.arange(X.shape[0])]
    columns = np.r_[entries.col, entries.col, rng.integers(X.shape[1], size=X.shape[0])]
    values = np.r_[entries.data / 2, entries.data / 2, np.zeros(X.shape[0])]
    order = np.lexsort((rng.random(len(rows)), rows))
    untidy = sp.csr_array(X.shape)
    untidy.data, untidy.indices = values[order], columns[order].astype(index_type)
    untidy.indptr = np.append(0, np.cumsum(np.bincount(rows))).astype(index_type)
    return untidy


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation", "jaccard"])
@pytest.mark.parametrize("width", [300, 1500])
def test_sparse_forms(result, metric, width):
    metric = "auto" if (result.method, metric) == ("slash", "jaccard") else metric
    X = sp.csr_array(topics(240, width)[0])
    expected = result(X, metric=metric)
    others = [sp.csr_matrix(X), X.astype(np.uint8), X.astype(np.float32), X * 2.0**-500, X.tobsr((2, 2))]
    for given in (*others, *map(X.asformat, ("csc", "coo", "lil", "dok", "dia"))):
        assert_array_equal(result(given, metric=metric), expected, repr(given))
    for given in (_untidy(X, np.int32), _untidy(X, np.int64)):
        before = given.data.copy(), given.indices.copy()
        assert_array_equal(result(given, metric=metric), expected)
        assert_array_equal((given.data, given.indices), before)


@pytest.mark.parametrize("form", [sp.csr_array, sp.csc_array])
@pytest.mark.parametrize(
    ("part", "place", "value"), [("indices", 5, 10**9), ("indices", 5, -1), ("indptr", 3, 10**9), ("indptr", -1, 0)]
)
def test_a_damaged_sparse_matrix_is_refused(cluster, form, part, place, value):
    X = form(topics(30)[0])
    getattr(X, part)[place] = value
    with pytest.raises(InputError, match="damaged"):
        cluster(X)


def _binary(count, width):
    return np.random.default_rng(0).permutation(
        np.unique(np.random.default_rng(0).random((count, width)) < 0.3, axis=0)
    )


ORDERED = {
    "few": lambda: (touchy(60), "euclidean"),
    "many": lambda: (touchy(12_000), "euclidean"),
    "angles": lambda: (touchy(3000), "correlation"),
    "sparse": lambda: (sp.csr_array(topics(1200)[0]), "cosine"),
    "grid": lambda: (np.indices((30, 50)).reshape(2, -1).T, "euclidean"),
    "lattice": lambda: (np.indices((4,) * 6).reshape(6, -1).T, "euclidean"),
    "bits": lambda: (_binary(3000, 24), "euclidean"),
    "sets": lambda: (_binary(1500, 12), "auto"),
}


@pytest.mark.parametrize("data", ORDERED)
def test_row_order_and_thread_count(result, data):
    X, metric = ORDERED[data]()
    expected = result(X, metric=metric, n_jobs=1)
    for n_jobs in (2, 5):
        order = np.random.default_rng(n_jobs).permutation(X.shape[0])
        assert_array_equal(result(X[order], order, metric=metric, n_jobs=n_jobs), expected)
