import pickle

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from slashclust import SLASH, datasets
from slashclust.metrics import bcubed


@pytest.mark.parametrize(
    "make",
    [
        lambda: datasets.make_gaussians(8000, 40, 600),
        lambda: datasets.make_chains(4000, 4),
        lambda: datasets.make_overlap(75),
    ],
)
def test_held_out_rows_join_their_class(make):
    X, y = make()
    model = SLASH().fit(X[1000:])
    predicted = model.predict(X[:1000])
    assert bcubed(y, np.r_[predicted, model.labels_]).f1 > 0.999
    assert [model.predict(X[[row]])[0] for row in range(30)] == predicted[:30].tolist()
    np.testing.assert_array_equal(model.predict(X[:1000][::-1]), predicted[::-1])


def test_training_rows_keep_their_labels_and_far_rows_get_none():
    X = np.c_[datasets.make_bridged(3000, 10, noise=0.02)[0], np.zeros(3060, np.float32)]
    model = pickle.loads(pickle.dumps(SLASH().fit(X)))
    assert model.labels_.min() == -1
    np.testing.assert_array_equal(model.predict(X.astype(float)), model.labels_)
    off_the_constant = X[:5] + 5000 * np.eye(101)[-1]
    assert (model.predict(np.vstack([off_the_constant, X[:5] + 1000.0, np.full((1, 101), 1e300)])) == -1).all()


def test_the_model_keeps_no_reference_to_the_data(gaussians):
    X = gaussians[0].copy()
    model = SLASH().fit(X)
    X[:] = 0
    np.testing.assert_array_equal(model.predict(gaussians[0] + 1), model.labels_)


def stream(X, batches, **options):
    model = SLASH(**options)
    labels = np.empty(len(X), int)
    for rows in batches:
        labels[rows] = model.partial_fit(X[rows]).labels_
    return model, labels


def test_new_clusters_appear_and_old_ones_keep_their_numbers(gaussians):
    X, y = gaussians
    early = (y < 6) & (np.arange(len(y)) % 2 == 0)
    model, labels = stream(X, [np.flatnonzero(early), *np.array_split(np.flatnonzero(~early), 4)])
    assert model.n_clusters_ == 10 and bcubed(y, labels).f1 == 1 and labels[early].max() == 5
    np.testing.assert_array_equal(model.predict(X), labels)
    np.testing.assert_array_equal(model.predict(X + 1), labels)
    np.testing.assert_array_equal(model.partial_fit(X[:7]).labels_, labels[:7])


def test_rows_that_come_one_at_a_time_become_a_cluster(gaussians):
    X, y = gaussians
    model = SLASH().fit(X[y > 0])
    assert [model.partial_fit(row[None]).labels_[0] for row in X[y == 0][:7]] == [-1] * 4 + [9] * 3
    assert (model.predict(X[y == 0]) == 9).all()
    far = np.full((1, 50), -900)
    assert [model.partial_fit(far).labels_[0] for _ in range(5)] == [-1] * 4 + [10]


@pytest.mark.parametrize("first", [1, 3])
def test_a_tiny_first_batch_does_not_fix_the_linkage_distance(gaussians, first):
    X, y = gaussians
    start = np.flatnonzero(y == 0)[:first]
    _, labels = stream(X, [start, np.setdiff1d(np.arange(len(X)), start)])
    assert bcubed(y, labels).f1 == 1


@pytest.mark.parametrize("spreads", [[1, 1, 1, 1], [0.2, 0.2, 0.2, 2], [3.5] * 4])
def test_a_batch_of_one_new_cluster(spreads):
    X, y = make_blobs(1600, 50, centers=4, cluster_std=spreads, random_state=0)
    _, labels = stream(X, [np.flatnonzero(y < 3), np.flatnonzero(y == 3)])
    assert bcubed(y, labels).f1 > 0.99


def test_a_chain_grows_at_its_end():
    line = np.c_[np.arange(900.0), np.zeros(900)]
    X = np.vstack([line, line + np.array([0, 500])])
    _, labels = stream(X, [np.flatnonzero(X[:, 0] < 300), np.flatnonzero(X[:, 0] >= 300)])
    assert bcubed(X[:, 1], labels).f1 == 1
