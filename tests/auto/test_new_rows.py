import numpy as np
import pytest
import scipy.sparse as sp
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score as ari

import slashclust as sc
from slashclust import AutoCluster


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_predict_agrees_with_the_fit_and_ignores_the_batch(form):
    X, y = load_digits(return_X_y=True)
    losses, left_out = [], []
    for fold in range(5):  # one fold's ARI varies by 0.04 with the rows that it happens to hold
        held = np.arange(len(X)) % 5 == fold
        model = AutoCluster().fit(form(X[~held]))
        predicted = model.predict(form(X[held]))
        voted = model.assign(form(X[held])).complete_labels
        losses.append(ari(y[~held], model.complete_labels_) - ari(y[held], voted))
        left_out.append((predicted != voted).mean())
    assert np.mean(losses) < 0.02 and np.mean(left_out) < 0.02
    assert [model.predict(form(row[None]))[0] for row in X[held][:30]] == predicted[:30].tolist()
    assert np.array_equal(model.predict(form(X[~held])), model.labels_)


def test_a_far_row_is_an_outlier():
    X, _ = make_blobs(600, n_features=10, random_state=0)
    assert AutoCluster().fit(X).predict([X[0] + 50, X[0] * 1e12]).tolist() == [-1, -1]


@pytest.mark.parametrize("first_call", ["fit", "partial_fit"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_partial_fit_keeps_ids_and_finds_new_clusters(first_call, form):
    X, y = make_blobs([500, 600, 700, 900], n_features=20, random_state=0)
    early = (y < 3) & (np.arange(len(y)) < 1800)
    model = getattr(AutoCluster(), first_call)(form(X[early]))
    ids = dict(zip(y[early], model.labels_, strict=True)) | {3: 3}
    for batch in np.array_split(np.flatnonzero(~early), 12):
        model.partial_fit(form(X[batch]))
        assert (model.complete_labels_ == [ids[label] for label in y[batch]]).all()
    assert (model.predict(form(X)) == [ids[label] for label in y]).mean() > 0.99


def test_partial_fit_takes_rows_one_at_a_time():
    X, y = make_blobs(120, n_features=8, random_state=0)
    model = AutoCluster()
    for row in X:
        assert len(model.partial_fit([row]).labels_) == 1
    assert ari(y, model.predict(X)) > 0.95


@pytest.mark.parametrize("columns", [2, 20, 300])
def test_strangers_are_caught_and_few_ordinary_rows_are_lost(columns):
    centres = 12 * np.eye(3, columns) * (1 + columns / 300)
    X, y = make_blobs(3000, centers=centres, random_state=0)
    known, strangers = X[y < 2], X[y == 2]
    model = AutoCluster().fit(known[:1500])
    assert (model.predict(known[1500:]) < 0).mean() < 0.02 and (model.predict(strangers) < 0).mean() > 0.97
    assert np.median(model.score_samples(known[1500:])) > -0.5 > np.median(model.score_samples(strangers))


def test_a_rare_cluster_has_a_limit_of_its_own_size():
    X, y = make_blobs([8000, 160, 160], centers=60 * np.eye(3, 10), cluster_std=[1, 0.01, 5], random_state=0)
    model = AutoCluster().fit(X[::2])
    assert model.n_clusters_ == 3
    for kind in 1, 2:
        assert (model.predict(X[1::2][y[1::2] == kind]) == np.median(model.labels_[y[::2] == kind])).mean() >= 0.9
    assert (model.predict(X[y == 1] + 0.1) == -1).all()


def test_one_search_gives_every_value_and_a_threshold_moves_the_limit():
    X, _ = make_blobs(900, n_features=10, random_state=0)
    model = AutoCluster().fit(X[:600])
    for name, values in model.assign(X[:600])._asdict().items():
        assert np.array_equal(values, getattr(model, f"{name}_"))
    new = model.assign(X[600:])
    threshold = float(np.median(new.outlier_scores))
    expected = np.where(new.outlier_scores > threshold, -1, new.complete_labels)
    assert np.array_equal(model.predict(X[600:], threshold=threshold), expected)
    assert model.predict(X[:1] + 1000, threshold=1)[0] >= 0


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_small_new_clusters_are_added_without_clustering_all_rows(form, tmp_path):
    X, y = make_blobs([900, 700, 80, 60, 50, 40], n_features=30, random_state=0)
    model = AutoCluster().fit(form(X[y < 2]))
    leaves = model.result_.rows.leaf
    for batch in np.flatnonzero(y == 2)[:3], (y == 2) | (y == 3), y == 4, y == 5:
        model.partial_fit(form(X[batch]))
    assert np.array_equal(model.result_.rows.leaf[: len(leaves)], leaves) and model.n_clusters_ == 6
    model.save(tmp_path / "model")
    model = sc.load(tmp_path / "model").partial_fit(form(X + 0.01 * (y[:, None] > 1)))
    assert np.array_equal(model.complete_labels_, y) and model.stability_.min() > 0.9
    assert is_valid_linkage(model.linkage_) and is_monotonic(model.linkage_)
    kept = model.labels_ >= 0
    assert ari(y[kept], fcluster(model.linkage_, 6, "maxclust")[model.leaf_labels_[kept]]) == 1
    assert ari(y, model.recut().complete_labels_) == 1
