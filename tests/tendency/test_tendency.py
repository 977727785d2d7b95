import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_digits, make_blobs

from slashclust import assess, datasets


@pytest.mark.parametrize("shape", [(1, 3), (5, 2), (60, 10), (1000, 2), (1000, 50)])
@pytest.mark.parametrize("kind", ["random", "standard_normal"])
def test_no_structure(kind, shape):
    assert not assess(getattr(np.random.default_rng(0), kind)(shape)).clustered


@pytest.mark.parametrize("width", [2, 5, 20])
def test_long_tails_are_not_clusters_and_hide_none(width):
    X = np.random.default_rng(1).lognormal(size=(2000, width))
    assert not assess(X).clustered
    X[::2] += 12
    assert assess(X).clustered


def test_correlation_bits_and_sparsity_are_not_clusters():
    rng = np.random.default_rng(0)
    correlated = rng.normal(size=(1000, 3)) @ rng.normal(size=(3, 40)) + 0.1 * rng.normal(size=(1000, 40))
    scattered = sp.random(600, 5000, density=0.01, random_state=0)
    for X in (correlated, rng.random((1000, 40)) < 0.5, scattered, np.ones((30, 2)), sp.csr_array((5, 3))):
        assert not assess(X).clustered


@pytest.mark.parametrize(
    "make",
    [
        lambda: datasets.make_gaussians(1000, 10)[0],
        lambda: datasets.make_overlap(75, 1000)[0],
        lambda: make_blobs(1500, 64, centers=300, random_state=0)[0],
        lambda: make_blobs(60, 2, centers=3, cluster_std=0.3, random_state=0)[0],
        lambda: np.repeat(np.eye(3), 50, axis=0),
        lambda: sp.csr_array(load_digits().data),
    ],
)
def test_clusters(make):
    result = assess(make())
    assert result.clustered and str(result).startswith("The data are clustered.")


@pytest.mark.parametrize(
    ("sizes", "strays", "expected"),
    [
        ([], 200, "unclustered"),
        ([50], 150, "singly clustered"),
        ([50, 10], 140, "majority clustered"),
        ([20, 20], 160, "weakly clustered"),
        ([50, 50], 100, "moderately clustered"),
        ([50] * 4, 10, "highly clustered"),
    ],
)
def test_one_bit_classes(sizes, strays, expected):
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(len(sizes) + strays, 40)), sizes + [1] * strays, axis=0)
    result = assess(X)
    assert (result.cell_class, result.large_cells) == (expected, len(sizes))
    assert result.outlier_share == pytest.approx(strays / len(X))


def test_row_order_and_scale_change_nothing():
    X = load_digits().data
    assert assess(X) == assess(X[::-1] * 2.0**-600, n_jobs=1)


@pytest.mark.parametrize("name", ["mnist", "clinc150"])
def test_real_data(shared, name):
    assert assess(np.load(shared / "data" / f"{name}.npz")["X"]).clustered
