import random

import numpy as np
import pytest
from hilbertcurve.hilbertcurve import HilbertCurve

from slashclust import InputError, hilbert
from slashclust.hilbert.sort import median_grid


@pytest.mark.parametrize("bits", [1, 2, 7, 8, 13, 32])
@pytest.mark.parametrize("dims", [1, 2, 3, 8, 33, 1000])
def test_keys_match_the_hilbertcurve_package_and_round_trip(dims, bits):
    points = np.random.default_rng(dims).integers(2**bits, size=(300, dims))
    points[0], points[1] = 0, 2**bits - 1
    keys = hilbert.encode(points, bits)
    checked = slice(None, None, 1 if dims < 10 else 60)
    expected = HilbertCurve(bits, dims).distances_from_points(points[checked].tolist())
    assert [int.from_bytes(key) for key in keys[checked]] == expected
    assert [expected[i] for i in np.argsort(keys[checked])] == sorted(expected)
    np.testing.assert_array_equal(hilbert.decode(keys, dims, bits), points)
    np.testing.assert_array_equal(hilbert.decode(keys.tolist(), dims, bits), points)


@pytest.mark.parametrize(("dims", "bits"), [(1, 9), (2, 6), (3, 4), (4, 3), (13, 1), (2, 32), (7, 19), (65, 5)])
def test_the_curve_is_a_bijection_with_unit_steps(dims, bits):
    """Over the whole grid if it is small, and otherwise over a stretch from a random key."""
    count = min(2**13, 2 ** (dims * bits))
    first = random.Random(dims).randint(0, 2 ** (dims * bits) - count)
    keys = [key.to_bytes(-(-dims * bits // 8)) for key in range(first, first + count)]
    points = hilbert.decode(keys, dims, bits).astype(np.int64)
    assert len(np.unique(points, axis=0)) == count and points.max() < 2**bits
    assert (np.abs(np.diff(points, axis=0)).sum(axis=1) == 1).all()
    assert hilbert.encode(points, bits).tobytes() == b"".join(keys)


def test_no_points():
    assert hilbert.decode(hilbert.encode(np.empty((0, 3), int), 5), 3, 5).shape == (0, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hilbert.encode([[0, 4]], 2), "4 at row 0, column 1"),
        (lambda: hilbert.encode([[0, -1]], 2), "-1 at row 0"),
        (lambda: hilbert.encode([[0.5]], 2), "whole number"),
        (lambda: hilbert.encode([[np.nan]], 2), "nan at row 0"),
        (lambda: hilbert.encode([1, 2], 2), "shape"),
        (lambda: hilbert.encode([[1, 2], [1]], 2), "same number"),
        (lambda: hilbert.encode([[1]], 33), "bits"),
        (lambda: hilbert.decode([b"abc"], 2, 8), "2 bytes"),
        (lambda: hilbert.decode([b"\x10"], 2, 2), "beyond the end"),
        (lambda: hilbert.argsort([[0, np.inf]]), "infinity"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("bits", [3, 32])
@pytest.mark.parametrize("dims", [1, 2, 5, 70])
def test_argsort_equals_a_stable_sort_of_the_full_keys(dims, bits):
    rng = np.random.default_rng(dims)
    X = rng.normal(size=(8, dims))[rng.integers(8, size=1500)] + 1e-4 * rng.normal(size=(1500, dims))
    X[::5] = X[1::5]
    keys = hilbert.encode(median_grid(X).cells(X, np.arange(len(X)), bits), bits)
    np.testing.assert_array_equal(hilbert.argsort(X, bits), np.argsort(keys, kind="stable"))


def test_argsort_walks_a_full_grid_as_encode_does():
    grid = np.random.default_rng(0).permutation(np.indices((8, 8, 8)).reshape(3, -1).T)
    np.testing.assert_array_equal(hilbert.argsort(grid), np.argsort(hilbert.encode(grid, 3)))


def test_argsort_ignores_row_order_scale_and_constant_columns():
    X = np.random.default_rng(0).normal(size=(500, 6))
    order = hilbert.argsort(X)
    np.testing.assert_array_equal(X[::-1][hilbert.argsort(X[::-1])], X[order])
    for same in (X * 2.0**1020, X * 2.0**-900, np.c_[np.full(500, 1e9), X]):
        np.testing.assert_array_equal(hilbert.argsort(same), order)
    assert hilbert.argsort(np.ones((3, 2))).tolist() == [0, 1, 2]
