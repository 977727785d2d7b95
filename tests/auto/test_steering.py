"""Examples, edits, stability and comparison."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_digits, make_blobs, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score as ari

import slashclust as sc
from slashclust import AutoCluster, InputError
from slashclust.auto.drift import compare

X, Y = make_blobs([600, 500, 400, 300, 200, 100], n_features=20, random_state=0)


@pytest.fixture
def model():
    return AutoCluster().fit(X[Y < 5])


def is_nested(model):
    pairs = zip(model.layers_, model.layers_[1:], strict=False)
    return all(len(np.unique(np.c_[fine, coarse], axis=0)) == len(np.unique(fine)) for fine, coarse in pairs)


def few(y, classes, each=3):
    rows = np.concatenate([np.flatnonzero(y == kind)[:each] for kind in classes])
    return np.where(np.isin(np.arange(len(y)), rows), y, -1)


def test_edits_leave_other_clusters_alone_and_are_saved(model, tmp_path):
    before = model.complete_labels_
    model.rename({3: "Lost cards", 0: "Fees"}).merge([1, "Lost cards"]).split("Fees", n_clusters=3)
    after = model.complete_labels_
    assert model.names_ == ["Fees", "Lost cards", "", "", "", "", ""] and model.n_clusters_ == 6
    assert np.array_equal(after[before > 0], np.where(before == 3, 1, before)[before > 0])
    sizes = np.bincount(after[before == 0])[[0, 5, 6]]
    assert sizes.sum() == (before == 0).sum() and (np.diff(sizes) <= 0).all() and sizes.min() >= 20
    assert is_nested(model) and np.array_equal(model.layers_[model.layer_], model.labels_)
    assert np.isnan(model.stability_).tolist() == [at == 3 for at in range(7)] and not len(model.exemplars_[3])
    model.save(tmp_path / "edited")
    loaded = sc.load(tmp_path / "edited")
    assert loaded.names_ == model.names_ and np.array_equal(loaded.predict(X[Y < 5]), model.labels_)
    np.testing.assert_array_equal(loaded.stability_, model.stability_)
    assert (loaded.predict(X[Y < 5] + 0.01) == model.labels_).mean() > 0.9
    assert np.array_equal(loaded.recut().complete_labels_, before)


def test_an_id_is_never_given_out_twice(model):
    assert model.merge([3, 4]).split(0).labels_.max() == 5


def test_unchanged_clusters_keep_their_names_in_another_cut(model):
    model.rename({number: f"c{number}" for number in range(5)})
    before = model.complete_labels_
    model.recut(n_clusters=4)
    named = [(name, number) for number, name in enumerate(model.names_) if name]
    assert len(named) == 3
    assert all(np.array_equal(model.complete_labels_ == number, before == int(name[1])) for name, number in named)


@pytest.mark.parametrize(
    "steer",
    [
        lambda model: model.merge([0, 2]).split(1),
        lambda model: model.recut(layer=model.layer_ + 1),
        lambda model: model.recut(layer=model.layer_ - 1),
        lambda model: model.recut(examples=few(Y[Y < 5] // 2, [0, 1], each=900)),
    ],
    ids=["edits", "coarser", "finer", "examples"],
)
def test_partial_fit_keeps_what_the_user_chose(model, steer):
    steer(model).rename({0: "first"})
    before, count, next_id = model.complete_labels_, model.n_clusters_, len(model.names_)
    for batch in X[Y < 5] + np.random.default_rng(0).normal(0, 0.7, X[Y < 5].shape), X[Y == 5]:
        model.partial_fit(batch)
    assert (model.complete_labels_ >= next_id).all() and model.names_[0] == "first" and model.n_clusters_ > count
    assert is_nested(model) and (model.assign(X[Y < 5]).complete_labels == before).mean() > 0.9


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda model: model.merge([1]), "at least two"),
        (lambda model: model.merge(1), "a list of clusters"),
        (lambda model: model.merge([1, 9]), "no cluster 9"),
        (lambda model: model.merge([1, -1]), "no cluster -1"),
        (lambda model: model.split("Fees"), "no cluster is named 'Fees'"),
        (lambda model: model.split(0, 1), "at least 2"),
        (lambda model: model.split(4, 500), "cannot be split in 500"),
        (lambda model: model.rename({0: 5}), "must be text"),
        (lambda model: model.recut(examples=[1, 2]), "one value for each of the 2000 rows"),
        (lambda model: model.recut(examples=[None] * 2000), "no row a class"),
        (lambda model: model.recut(examples={2000: "a"}), "rows 0 to 1999"),
        (lambda model: model.recut(examples={0: "a"}, n_clusters=2), "do not go with"),
        (lambda model: model.predict(X, threshold=2), "from 0 to 1"),
        (lambda model: compare(sc.SNN(), X), "needs a fitted AutoCluster"),
    ],
)
def test_a_bad_request_changes_nothing(model, edit, message):
    result = model.result_
    with pytest.raises(InputError, match=message):
        edit(model)
    assert model.result_ is result


def test_an_unfitted_model_says_so():
    assert not hasattr(AutoCluster(), "stability_")
    for call in lambda: AutoCluster().merge([0, 1]), lambda: compare(AutoCluster(), X):
        with pytest.raises(NotFittedError):
            call()


def test_examples_join_and_divide_clusters_and_leave_the_others():
    X, y = make_blobs([800, 400, 400, 400, 400], centers=[[0, 0], [30, 0], [0, 30], [30, 30], [60, 0]], random_state=0)
    X[y == 0, 0] *= 3
    wanted = np.select([(y == 0) & (X[:, 0] < 0), y == 0, y <= 2], ["left", "right", "far"], y.astype(str))
    shown = [*np.flatnonzero((y == 0) & (np.abs(np.abs(X[:, 0]) - 3) < 0.5))[:12], *(np.argmax(y == c) for c in (1, 2))]
    model = AutoCluster().fit(X).recut(examples={row: wanted[row] for row in shown})
    names = np.array(model.names_)[model.complete_labels_]
    assert model.n_clusters_ == 5 and ari(wanted, model.complete_labels_) > 0.9 and is_nested(model)
    assert (names[shown] == wanted[shown]).all() and (names[y > 2] == "").all()


@pytest.mark.parametrize(
    "form",
    [
        lambda y: np.where(y < 0, np.nan, y),
        lambda y: [None if kind < 0 else kind for kind in y.tolist()],
        lambda y: np.where(y < 0, "", y.astype(str)),
        lambda y: pd.Series(y).astype("string").mask(y < 0),
        lambda y: pd.Series(y, dtype="Int64").mask(y < 0),
        lambda y: pl.Series(y).replace(-1, None),
    ],
)
def test_examples_come_in_any_form(model, form):
    assert model.recut(examples=form(few(Y[Y < 5], [1, 4]))).names_ == ["", "1", "", "", "4"]


def test_examples_improve_the_digits():
    X, y = load_digits(return_X_y=True)
    model = AutoCluster().fit(X)
    before = ari(y % 5, model.complete_labels_)
    assert ari(y % 5, model.recut(examples=np.where(few(y, range(10)) < 0, -1, y % 5)).complete_labels_) > before + 0.15


def test_real_clusters_are_stable_and_forced_ones_are_not(model):
    assert model.stability_.min() > 0.95 and model.alternative_layers_ == []
    assert AutoCluster().fit(make_moons(2000, noise=0.06, random_state=0)[0]).stability_.min() > 0.95
    for columns, count in (2, 2), (2, 3), (2, 8), (5, 5), (50, 5):
        forced = AutoCluster(n_clusters=count).fit(np.random.default_rng(0).normal(size=(2000, columns)))
        assert forced.stability_.max() < 0.5
    assert AutoCluster().fit([[1.0]]).stability_.tolist() == [1]


def test_a_hidden_level_is_suggested(model):
    (layer,) = model.recut(n_clusters=1).alternative_layers_
    assert ari(Y[Y < 5], model.recut(layer=layer).complete_labels_) == 1
    assert AutoCluster().fit(np.random.default_rng(0).normal(size=(2000, 2))).alternative_layers_ == []


def test_another_layer_is_suggested_only_where_the_clusters_are_in_doubt():
    touching, _ = make_blobs(1200, centers=[[0, 0], [6, 0], [40, 0], [46, 0]], random_state=0)
    model = AutoCluster().fit(touching)
    assert model.n_clusters_ == 4 and model.alternative_layers_ == []
    model = AutoCluster().fit(X).recut(n_clusters=7)  # one too many
    assert model.alternative_layers_ == [model.layer_ + 1]


def test_compare_gives_shares_and_new_clusters(model):
    later = np.r_[X[Y == 0][:100], X[Y == 1][:300], X[Y == 5], X[:1] + 99] + 0.01
    frame = compare(model.rename({1: "Fees"}), later)
    assert frame["cluster"].to_list() == [0, 1, 2, 3, 4, 5, -1] and frame["name"][1] == "Fees"
    assert frame["is_new"].to_list() == [False] * 5 + [True, False]
    assert np.allclose(frame["share_then"], [0.3, 0.25, 0.2, 0.15, 0.1, 0, 0], atol=0.01)
    assert np.allclose(frame["rows_now"], [100, 300, 0, 0, 0, 100, 1], atol=3) and frame["rows_now"].sum() == 501
    assert all(400 <= row < 500 for row in frame["examples"][5])
    assert not compare(model, X[Y < 5] + np.random.default_rng(0).normal(0, 0.5, (2000, 20)))["is_new"].any()


@pytest.mark.parametrize("context", [20_000, 500])
def test_compare_tells_a_new_kind_beside_a_known_one_from_growth(context, monkeypatch):
    monkeypatch.setattr("slashclust.auto.drift._CONTEXT", context)
    rng = np.random.default_rng(0)
    centres = 12 * np.eye(5, 30)
    centres[4] = centres[0] + 5 * np.eye(30)[9]
    model = AutoCluster().fit(rng.normal(centres[np.arange(4000) % 4]))
    kinds = np.repeat(range(5), [200, 700, 200, 200, 200])
    later = rng.normal(centres[kinds])
    assert (model.predict(later[kinds == 4]) >= 0).mean() > 0.5
    (new,) = compare(model, later).filter("is_new").to_dicts()
    assert 180 <= new["rows_now"] <= 220 and (kinds[new["examples"]] == 4).mean() >= 0.8
    assert not compare(model, later[kinds < 4])["is_new"].any()
