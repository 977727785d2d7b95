import dataclasses
import datetime
import multiprocessing
import os
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import pdist
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

import slashclust as sc
from slashclust.tables import Table, parsers
from slashclust.tables.dates import Dates
from slashclust.tables.numerals import Numerals

METHODS = [sc.AutoCluster, sc.SLASH, sc.SNN, sc.JarvisPatrick]


def shoppers(count=240, seed=0):
    random = np.random.default_rng(seed)
    kind = np.arange(count) % 3
    words = np.array([["refund", "broken", "late"], ["great", "quick", "lovely"], ["price", "offer", "cheap"]])
    return pl.DataFrame(
        {
            "customer_id": [f"{n:06}" for n in random.permutation(count)],
            "age": random.normal(np.array([25, 45, 70])[kind], 2).round(),
            "income": random.normal(np.array([90e3, 30e3, 55e3])[kind], 3e3).round(2),
            "region": random.choice(["north", "south", "east", "west"], count),
            "plan": np.array(["low", "high", "medium"])[kind],
            "joined": [
                datetime.date(2020, 1, 1) + datetime.timedelta(int(d)) for d in random.integers(900, size=count)
            ],
            "likes": ["|".join(random.choice(list("abcdef"), 3, replace=False)) for _ in kind],
            "note": ["the order was " + " ".join(random.choice(words[k], 4)) for k in kind],
        }
    ), kind


def readings(table):
    return dict(table.summary().select("name", "read_as").rows())


def test_each_kind_of_column_is_recognised():
    assert readings(Table(shoppers()[0])) == {
        "customer_id": "left out (an id)",
        "age": "number, scaled",
        "income": "number, scaled",
        "region": "category",
        "plan": "ordered",
        "joined": "date",
        "likes": "tags",
        "note": "text, as TF-IDF",
    }


def test_columns_unrelated_to_the_rest_do_not_shatter_the_clusters():
    frame, kind = shoppers(900)
    assert adjusted_rand_score(kind, sc.AutoCluster().fit_predict(frame.drop("note"))) > 0.97


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_in_one_unit_gives_the_result_of_its_array(method, library):
    X = load_digits().data[:400]
    frame = library.DataFrame({f"pixel{place}": column for place, column in enumerate(X.T)})
    model = method().fit(frame)
    np.testing.assert_array_equal(model.labels_, method().fit(X).labels_)
    assert list(model.feature_names_in_) == list(frame.columns)


def test_numbers_are_scaled_only_if_their_units_differ():
    components = PCA(30).fit_transform(load_digits().data) * 0.8 ** np.arange(30)
    np.testing.assert_array_equal(Table(pd.DataFrame(components)).matrix, components)
    for mixed in (
        load_wine(as_frame=True).data,
        pd.DataFrame(load_wine().data),
        load_breast_cancer(as_frame=True).data,
    ):
        np.testing.assert_allclose(Table(mixed, weights=dict.fromkeys(map(str, mixed), 1)).matrix.std(0), 1, atol=0.01)
        np.testing.assert_array_equal(Table(mixed, scale=False).matrix, mixed)


def test_a_frame_of_booleans_stays_boolean():
    X = np.random.default_rng(0).random((50, 5)) < 0.5
    assert sc.SNN().fit(pd.DataFrame(X)).metric_ == "jaccard"


def test_the_matrix_ignores_the_order_of_rows_and_columns_and_the_library():
    frame = shoppers()[0].with_columns(pl.when(pl.col("age") % 7 > 0).then("income"))
    order = np.random.default_rng(1).permutation(len(frame))
    expected = Table(frame).matrix
    np.testing.assert_array_equal(Table(frame[order].select(frame.columns[::-1])).matrix, expected[order])
    np.testing.assert_array_equal(Table(pd.DataFrame(frame.to_dict(as_series=False))).matrix, expected)


def test_a_new_row_gets_its_coordinates_whatever_its_batch():
    frame = shoppers()[0].with_columns(pl.when(pl.col("age") % 7 > 0).then("income"))
    table = Table(frame)
    model = pickle.loads(pickle.dumps(table.model))
    for row in (0, frame["income"].is_null().arg_true()[0]):
        as_typed = frame[[row]].drop("customer_id").cast(pl.String).rename({"age": " Age"})
        np.testing.assert_array_equal(model.transform(as_typed), table.matrix[[row]])
    assert np.isfinite(model.transform(frame.with_columns(region=pl.lit("moon"), note=pl.lit("?"), age=None))).all()
    with pytest.raises(sc.InputError, match="no column 'age'"):
        model.transform(frame.drop("age"))


def test_a_later_table_may_spell_its_numbers_another_way():
    table = Table(pl.DataFrame({"mass": ["3750", "950"], "length": ["39.1", "2.5"]}))
    german = pl.DataFrame({"mass": ["3.750", "950"], "length": ["39,1", "2,5"]})
    np.testing.assert_array_equal(table.model.transform(german), table.matrix)


def test_the_model_holds_only_plain_values():
    def check(value):
        if dataclasses.is_dataclass(value):
            assert value.__dataclass_params__.frozen
            check(tuple(vars(value).values()))
        elif isinstance(value, tuple):
            for item in value:
                check(item)
        else:
            assert type(value) in (str, int, float, bool, type(None)) or value.dtype.kind in "fb"

    check(Table(shoppers()[0]).model)


def test_a_gap_is_filled_from_the_rest_of_its_row():
    frame = shoppers()[0].select("age", twice=2000 * pl.col("age"))
    whole = Table(frame).matrix
    filled = Table(frame.with_columns(frame["twice"].clone().scatter([0, 1, 2], None))).matrix
    np.testing.assert_allclose(filled[:3], whole[:3], atol=0.15)


def test_one_wild_value_does_not_flatten_its_column():
    frame = shoppers()[0].select("age", "income")
    assert Table(frame.with_columns(frame["age"].clone().scatter(0, 1e9))).matrix[1:, 0].std() > 0.3


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_scales_change_nothing(scale):
    frame = shoppers()[0].select("age", "income")
    np.testing.assert_allclose(Table(frame * scale).matrix, Table(frame).matrix, atol=1e-5)


@pytest.mark.parametrize(("count", "slack"), [(5, 1e-6), (500, 0.5)])
def test_levels_of_a_category_are_equally_far_apart(count, slack):
    matrix = Table(pl.DataFrame({"shop": [f"shop{n}" for n in range(count)] * 2})).matrix
    assert matrix.shape[1] <= 64
    np.testing.assert_allclose(pdist(matrix[:count]), 1, atol=slack)


def test_orders_weights_and_kinds_override_what_is_guessed():
    frame = pl.DataFrame({"way": ["forward", "either", "reverse"] * 2, "n": [1.0, 5.0, 9.0, 2.0, 4.0, 70.0]})
    forward, either, reverse = Table(frame, use=["way"], orders={"way": ["forward", "either", "reverse"]}).matrix[:3, 0]
    assert either - forward == pytest.approx(reverse - either) != 0
    assert Table(frame, weights={"n": 3}).matrix[:, 0].std() == pytest.approx(3)
    assert readings(Table(frame, kinds={"N": "category"}, weights={"way": 0})) == {
        "way": "left out (as asked)",
        "n": "category",
    }
    dates = pl.DataFrame({"leaves": ["2020-01-02", "2023-01-02", "2021-12-31"]})
    assert Table(dates, kinds={"leaves": "day-of-year"}).values["leaves"].to_list() == [2, 2, 365]


def test_pandas_types_are_understood():
    frame = pd.DataFrame(
        {
            "grade": pd.Categorical(["b", "a", None, "c"], ["c", "b", "a"], ordered=True),
            "count": pd.array([1, None, 3, 3], dtype="Int64"),
            "when": pd.to_datetime(["2020-01-01", None, "2020-01-03", "2020-01-04"], utc=True),
            "took": pd.to_timedelta([1, 2, 4, 8], unit="s"),
            "mixed": [1.5, "2.5", None, 4],
            "tags": [["a"], ["a", "b"], None, []],
            "point": list(np.arange(8.0).reshape(4, 2)),
        }
    )
    before = frame.copy()
    values = Table(frame).values
    assert values.row(0) == (1, 1, 18262, 1, 1.5, ["a"], [0, 1])
    assert values.null_count().row(0) == (1, 1, 1, 0, 1, 1, 0)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("userID", [1, 2, 2, 3] * 10, "id"),
        ("n", list(range(1, 41)), "id"),
        ("order number", [7 * n * n for n in range(40)], "id"),
        ("ring number", [0, 1, 2, 1] * 10, "number"),
        ("paid", [n * n for n in range(40)], "number"),
        ("email", [f"user{n}@example.com" for n in range(40)], "id"),
        ("home address", [f"{n} Old Mill Road, Little Snoring" for n in range(40)], "id"),
        ("title", [f"{a} {b}" for a in ("red", "blue", "pink", "grey") for b in (2 * c for c in "abcdefghij")], "text"),
        ("ID", np.linspace(1, 2, 40), "number"),
        ("card", [str(10**19 + n) for n in range(40)], "id"),
        ("branch", ["007", "012", "300", "007"] * 10, "category"),
        ("children", ["0", "1", "2", "3+"] * 10, "category"),
        ("born in", [f"{city}, {land}" for city in "abcde" for land in "xy"] * 4, "category"),
        ("genres", ["a, b", "b", "c, a, b", "c"] * 10, "tags"),
        ("e", ["[0.5, 1.0]", "[2.0, -1e-3]"] * 20, "vector"),
        ("review", [f"这家餐厅的菜非常好吃{n}" for n in range(40)], "text"),
    ],
)
def test_kinds_that_are_easy_to_confuse(name, values, kind):
    assert Table(pl.DataFrame({name: values, "x": np.linspace(0, 1, 40)})).model.columns[0].kind == kind


def test_an_embedding_stands_for_its_row():
    X = np.random.default_rng(0).normal(size=(30, 32))
    frame = pl.DataFrame({"source": ["a", "b"] * 15, "embedding": X.tolist()})
    np.testing.assert_array_equal(Table(frame).matrix, X)
    assert Table(frame, weights={"source": 1}).matrix.shape == (30, 34)


def test_text_without_topics_is_sparse_and_at_unit_length():
    matrix = Table(shoppers()[0]["note"], topics=False).matrix
    assert sp.issparse(matrix)
    np.testing.assert_allclose((matrix * matrix).sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "1.000"], [1234.5, 1000]),
        (["1\u00a0234,5", "\u22123,5"], [1234.5, -3.5]),
        (["$1,200.00", "($5.00)", "7.5-"], [1200, -5, -7.5]),
        (["12 kg", "1e2 kg", "500 g"], [12, 100, None]),
        (["\uff11\uff12", "5k", "3"], [12, None, 3]),
    ],
)
def test_numbers_as_people_type_them(typed, expected):
    numerals = Numerals(parsers.words(pl.Series(typed)))
    assert numerals.values(numerals.mark, numerals.unit).to_list() == expected


@pytest.mark.parametrize(
    "typed",
    [
        "2024-01-31",
        "31/01/2024",
        "1/31/24",
        "31.1.2024",
        "31 Jan 2024",
        "Wed, 31 Jan 2024 00:00:00 GMT",
        "2024年1月31日",
        "20240131",
        "2024-01-30T23:30:00-00:30",
        "January 31st, 2024",
        "2024-01-31T02:00:00+02:00",
    ],
)
def test_dates_as_people_type_them(typed):
    dates = Dates(parsers.words(pl.Series([typed])))
    assert dates.days(dates.order).to_list() == [19753]


@pytest.mark.parametrize(
    ("values", "message", "wish", "first"),
    [
        (["1,234", "5,678", "12"], "data row 1: '1,234'.*--decimal", {"decimal": ","}, 1.234),
        (["1/2/1970", "3/4/1970"], "data row 1: '1/2/1970'.*--date-order", {"date_order": "dmy"}, 31),
        (["about 5", *map(str, np.arange(30) / 2)], "data row 1: 'about 5'.*--missing", {"missing": ["about 5"]}, None),
        ([np.inf, 1.5, 2.0], "data row 1: 'inf' is infinite", {"missing": ["inf"]}, None),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(values, message, wish, first):
    frame = pl.DataFrame({"a": values})
    with pytest.raises(sc.InputError, match=message):
        Table(frame)
    assert Table(frame, **wish).values["a"][0] == first


@pytest.mark.parametrize(
    ("frame", "wish", "message"),
    [
        ({"v": [[1.0, 2.0], [1.0]]}, {}, "data row 2: 1 values, but row 1 has 2"),
        ({"v": [[1.0, 2.0], [1.0, np.nan]]}, {}, "data row 2: value 2 is nan"),
        ({"v": [[1.0, 2.0], None]}, {}, "data row 2: the vector is missing"),
        ({"id": [1, 2], "b": [None, None]}, {}, "no column is left"),
        ({"income": [1, 2]}, {"ignore": ["incme"]}, "did you mean 'income'"),
        ({"a": [1, 2]}, {"weights": {"a": -1}}, "weight of column 'a'"),
        ({"a": ["x", "y"]}, {"kinds": {"a": "number"}}, "column 'a' should hold numbers, but has only words"),
        ({"a": ["x", "y"]}, {"orders": {"a": ["x"]}}, "data row 2: 'y' is not in its order"),
        ({"a": [1, 2]}, {"embed": "model"}, "needs a column of text"),
        ({"a": []}, {}, "no rows"),
    ],
)
def test_bad_tables(frame, wish, message):
    with pytest.raises(sc.InputError, match=message):
        Table(pl.DataFrame(frame), **wish)


@pytest.mark.parametrize("rows", [1, 30])
def test_equal_rows_are_one_cluster(rows):
    assert set(sc.AutoCluster().fit_predict(pl.DataFrame({"a": [1.5] * rows, "b": ["x"] * rows}))) == {0}


@pytest.mark.parametrize(
    ("file", "truth", "most"), [("penguins_raw.csv", "Species", 10), ("mushrooms.csv", "type", 30)]
)
def test_real_tables_give_pure_clusters(shared, file, truth, most):
    frame = pd.read_csv(shared / "data" / file)
    labels = sc.AutoCluster().fit(frame.drop(columns=truth)).complete_labels_
    assert labels.max() < most
    assert sc.metrics.purity(frame[truth], labels) >= 0.95


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_fit_a_pandas_frame():
    frame = pd.DataFrame(shoppers()[0].to_dict(as_series=False))
    expected = sc.SNN().fit_predict(frame)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(sc.SNN().fit_predict, [frame]).get(120), expected)


def test_a_word_among_numbers_is_missing_with_a_warning():
    with pytest.warns(UserWarning, match="data row 2: 'unknown' is not a number"):
        assert Table(pl.DataFrame({"a": ["1.5", "unknown", "4"]})).values["a"].to_list() == [1.5, None, 4]
