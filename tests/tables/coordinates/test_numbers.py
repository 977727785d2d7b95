"""Amounts, places, and the weights of columns side by side."""

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import skew
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import haversine_distances

import slashclust as sc
from slashclust.tables import Table
from slashclust.tables.coordinates.places import find_places


def score(truth, frame):
    return adjusted_rand_score(truth, sc.AutoCluster().fit(frame).complete_labels_)


def survey(count, questions, faithful, seed=0):
    rng = np.random.default_rng(seed)
    kind = rng.integers(4, size=count)
    answers = np.where(
        rng.random((questions, count)) < faithful,
        rng.integers(4, size=(questions, 4))[:, kind],
        rng.integers(4, size=(questions, count)),
    )
    noise = {name: rng.normal(size=count) * unit for name, unit in {"age": 1, "pay": 100, "size": 1e4}.items()}
    return pl.DataFrame({f"q{n}": np.array(list("pqrs"))[row] for n, row in enumerate(answers)} | noise), kind


def test_amounts_in_one_unit_are_drawn_in():
    rng = np.random.default_rng(0)
    kind = np.arange(600) % 2
    spending = np.exp(rng.normal(7 + 3 * np.array([[0, 0, 1, 1], [1, 1, 0, 0]])[kind], 0.7))
    table = Table(pl.DataFrame(spending, ["milk", "soap", "fish", "fruit"]))
    assert set(table.summary()["read_as"]) == {"number, log-scaled"}
    assert np.abs(skew(table.matrix)).max() < 0.5
    assert score(kind, table) > 0.98


def test_what_is_skewed_but_no_amount_stays_as_it_is():
    rng = np.random.default_rng(0)
    uneven_groups = rng.normal(size=(500, 2)) + np.where(np.arange(500) < 450, 10, 60)[:, None]
    activations = np.maximum(rng.laplace(size=(500, 64)), 0)
    for X in uneven_groups, activations, load_digits().data:
        np.testing.assert_array_equal(Table(pl.DataFrame(X)).matrix, X)


@pytest.mark.parametrize(("questions", "faithful"), [(36, 1), (36, 0.6), (100, 0.4)])
def test_unrelated_numbers_do_not_hide_related_categories(questions, faithful):
    frame, kind = survey(600, questions, faithful)
    assert score(kind, frame) > 0.97


def test_a_repeated_column_counts_once():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"cm": rng.normal(170, 9, 300), "pay": rng.normal(4e4, 9e3, 300)})
    frame = frame.with_columns(shop=rng.choice(["north", "south", "east"], 300))
    repeated = frame.with_columns(inches=pl.col("cm") / 2.54, branch="the" + pl.col("shop"))
    np.testing.assert_allclose(pdist(Table(repeated).matrix), pdist(Table(frame).matrix), atol=0.02)


def test_an_unrelated_number_counts_for_less_unless_it_has_lumps():
    rng = np.random.default_rng(0)
    height, noise, slack, lumps = rng.normal(size=(4, 1000))
    frame = pl.DataFrame({"a": height, "b": 50 * (height + slack), "c": noise, "d": lumps + 9 * (np.arange(1000) % 2)})
    np.testing.assert_allclose(Table(frame).matrix.std(axis=0), [1, 1, 0.35, 1], atol=0.06)


def test_an_unseen_level_is_taken_from_a_like_row_whatever_the_batch():
    frame, _ = survey(300, 12, 1)
    table = Table(frame)
    with pytest.warns(UserWarning, match="never saw"):
        guessed, alone = (table.model.transform(rows.with_columns(q3=pl.lit("new"))) for rows in (frame, frame[7:8]))
    np.testing.assert_array_equal(guessed, table.matrix)
    np.testing.assert_array_equal(alone, guessed[7:8])


def test_a_new_gap_in_a_number_follows_the_categories():
    kind = np.arange(300) % 3
    pay = np.random.default_rng(0).normal(np.array([900, 4000, 12000])[kind], 100)
    frame = pl.DataFrame({"pay": pay, "plan": np.array(["a", "b", "c"])[kind]})
    model = sc.AutoCluster().fit(frame)
    with_gaps = frame.with_columns(frame["pay"].clone().scatter(range(3), None))
    np.testing.assert_array_equal(model.predict(with_gaps)[:3], model.complete_labels_[:3])


def ring_of_groups(count, units):
    """Each group can be told by the first two columns, but no line through them predicts the third."""
    kind = np.arange(count) % 4
    centres = np.array([[0, 0, 0], [0, 12, 12], [12, 0, 12], [12, 12, 0]])
    return pl.DataFrame(np.random.default_rng(0).normal(centres[kind]) * units, ["a", "b", "c"]), kind


@pytest.mark.parametrize("units", [1, [1, 100, 1e4]])
@pytest.mark.parametrize("fitted_gaps", [[], [7]])
def test_the_other_columns_place_a_new_row_that_lacks_a_number(units, fitted_gaps):
    frame, kind = ring_of_groups(1000, units)
    model = sc.AutoCluster().fit(frame[:800].with_columns(frame["c"][:800].scatter(fitted_gaps, None)))
    labels = model.predict(frame[800:].with_columns(c=None))
    assert (labels == model.complete_labels_[kind[800:]]).mean() > 0.97


@pytest.mark.parametrize("units", [1, [1, 100, 1e4]])
@pytest.mark.parametrize("gaps", ["few", "many", "a whole group"])
def test_missing_numbers_make_no_cluster(units, gaps):
    frame, kind = ring_of_groups(1200, units)
    rows = {"few": range(0, 40, 4), "many": range(0, 1200, 3), "a whole group": range(0, 1200, 4)}[gaps]
    table = Table(frame := frame.with_columns(frame["c"].clone().scatter(rows, None)))
    assert score(kind, table) > 0.99
    np.testing.assert_array_equal(table.model.transform(frame[::-7]), table.matrix[::-7])


def test_many_rows_that_share_a_donor_make_no_cluster():
    rng, kind = np.random.default_rng(0), np.arange(8000) % 4
    X = rng.normal(np.column_stack([12 * kind, 12 * (kind % 2)])) * [1, 100]
    X[rng.random(len(X)) < 0.3, 1] = np.nan
    assert score(kind, pl.DataFrame(X, ["a", "b"])) > 0.99


def test_a_category_shares_nothing_with_the_one_that_it_fixes():
    rng = np.random.default_rng(0)
    town, (x, y) = rng.integers(9, size=600), rng.normal(size=(2, 600))
    frame = pl.DataFrame({"x": x, "y": 50 * y, "town": np.array(list("abcdefghi"))[town]})
    spreads = Table(frame.with_columns(country=np.array(list("pqr"))[town % 3])).matrix.std(axis=0)
    assert spreads[2:].max() < 0.05


def test_places_are_kilometres_apart_across_the_date_line():
    rng = np.random.default_rng(0)
    kind = np.arange(300) % 2
    degrees = rng.normal(np.array([[-18, 180], [-18, 160]])[kind], 1)
    degrees[:, 1] = (degrees[:, 1] + 180) % 360 - 180
    frame = pl.DataFrame({"Longitude": degrees[:, 1], "Latitude": degrees[:, 0]})
    expected = 6371 * haversine_distances(np.radians(degrees))[np.triu_indices(300, 1)]
    np.testing.assert_allclose(pdist(Table(frame).matrix), expected, rtol=0.01)
    assert score(kind, frame) == score(kind, frame.with_columns(depth=rng.normal(30, 5, 300))) == 1
    with pytest.raises(sc.InputError, match=r"data row 1: 95\.0 is no latitude"):
        Table(frame).model.transform(frame.with_columns(Latitude=95.0))


def test_places_are_paired_by_name_and_range():
    names = ["pickup_lat", "dropoffLng", "pickup_lon", "dropoffLat", "long term", "plate"]
    frame = pl.DataFrame({name: [1.0, 2.0] for name in names} | {"lat": [0, 400], "long": [0, 1]})
    assert find_places(frame) == [("dropoffLat", "dropoffLng"), ("pickup_lat", "pickup_lon")]


def test_a_saved_model_keeps_its_coordinates(tmp_path):
    frame = survey(100, 6, 0.9)[0].with_columns(lat=pl.col("age"), lon=pl.col("pay") / 9, cost=pl.col("age").exp())
    table = Table(frame)
    sc.AutoCluster().fit(table).save(tmp_path / "model")
    np.testing.assert_array_equal(sc.load(tmp_path / "model").columns_.transform(frame), table.matrix)
