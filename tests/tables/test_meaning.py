"""A cell means one thing, from the fit to predict to the output."""

import datetime
import zoneinfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

import slashclust as sc
from slashclust.tables import Table, files
from slashclust.tables.notes import MOST_NOTES, collecting

GROUP = np.arange(90) % 3
GERMAN = "pay;town\n950;a\n1.200;b\n12.500;a\n"


def column(values, **wishes):
    return Table(pl.DataFrame({"a": values}), **wishes)


def later(table, values):
    return table.model.read(pl.DataFrame({"a": values}))["a"].to_list()


def customers():
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "age": random.normal(20 + 20 * GROUP),
            "pay": random.normal(5e4 - 1e4 * GROUP, 500),
            "plan": np.array(["a", "b", "c"])[GROUP],
        }
    )


@pytest.mark.parametrize("name", ["out.parquet", "out.xlsx", "out.jsonl", "out.npz"])
@pytest.mark.parametrize("wishes", [{}, {"ignore": ["pay"]}, {"decimal": "."}], ids=str)
def test_numbers_are_written_as_they_were_read(name, wishes, tmp_path, opened, modelled):
    source = opened("a.csv", GERMAN)
    table = modelled(source, **wishes)
    files.write(source, {"cluster": np.zeros(3, int)}, tmp_path / name, columns=table.model.columns)
    assert opened(name).frame["pay"].to_list() == ([950, 1.2, 12.5] if "decimal" in wishes else [950, 1200, 12500])


def test_a_mark_that_only_the_separator_settles_is_noted(opened, modelled):
    table = modelled(opened("a.csv", GERMAN))
    assert table.notes == ["column 'pay': '1.200' is read as 1200, by the file's separator (see --decimal)"]


@pytest.mark.parametrize("content", ["pay;town\n950;a\n1,200;b\n12,500;a\n", GERMAN.replace(";", ",")])
def test_cells_that_contradict_the_separator_are_not_guessed(content, opened, modelled):
    with pytest.raises(sc.InputError, match=r"data row 2: '1.200' has a mark that may be .* --decimal"):
        modelled(opened("a.csv", content))


def test_no_thousands_are_marked_before_an_exponent(opened, modelled):
    assert modelled(opened("a.csv", "a;b\n1.957e+03;x\n1.954e+03;y\n")).values["a"].to_list() == [1957, 1954]


def test_what_only_looks_like_a_number_is_written_as_text(tmp_path, opened, modelled):
    rows = ["1.10,+49123,$5,555 123 456", "1.1,+49124,$7,555 123 457"] * 2
    source = opened("a.csv", "\n".join(["version,phone,price,user_id", *rows]))
    columns = modelled(source, kinds={"version": "category"}).model.columns
    files.write(source, {"cluster": np.zeros(4, int)}, tmp_path / "a.parquet", columns=columns)
    assert opened("a.parquet").frame.drop("cluster").rows() == source.frame.rows()


@pytest.mark.parametrize("spelled", [("true", "false"), ("TRUE", "False"), ("1", "0"), (1.0, 0.0), ("yes", "no")])
def test_booleans_are_the_same_however_they_are_written(spelled):
    bits = np.random.default_rng(0).random((90, 12)) < 0.1 + 0.8 * (np.arange(12) % 3 == GROUP[:, None])
    model = sc.AutoCluster().fit(pl.DataFrame(bits))
    assert model.n_clusters_ == 3
    np.testing.assert_array_equal(model.predict(pl.DataFrame(np.where(bits, *spelled))), model.labels_)


@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        (["7", "12"], ["7.0", "12.00"]),
        (["7.0", "12.0"], [7, 12]),
        (["007", "012"], [7.0, 12.0]),
        ([7.5, 1.25], ["7,50", "1.250"]),
        (["true", "false"], [1, 0]),
        ([1, 0], ["True", "False"]),
        (["yes", "no"], [True, False]),
        (["2024-01-31 09:00", "2024-02-01"], [datetime.datetime(2024, 1, 31, 9), datetime.datetime(2024, 2, 1)]),
    ],
)
def test_a_level_is_the_same_however_it_is_written(fitted, given):
    table = column(fitted, kinds={"a": "category"})
    np.testing.assert_array_equal(table.model.transform(pl.DataFrame({"a": given})), table.matrix)


@pytest.mark.parametrize("wishes", [{}, {"orders": {"plan": ["a", "b", "c"]}}], ids=["category", "ordered"])
def test_an_unseen_level_leaves_the_other_columns_to_decide(wishes):
    frame = customers()
    model = sc.AutoCluster().fit(Table(frame, **wishes))
    changed = frame.with_columns(frame["plan"].clone().scatter(range(30), "Gold"))
    with pytest.warns(UserWarning, match=r"column 'plan': the fit never saw 'Gold', .* \(30 rows\)"):
        labels = model.predict(changed)
    assert sc.metrics.purity(GROUP[:30], labels[:30]) == 1
    assert (labels[:30] == model.labels_[:30]).mean() >= 0.9


def test_predict_counts_unreadable_cells_and_names_new_columns():
    frame = customers()
    model = Table(frame).model
    changed = frame.with_columns(frame["age"].cast(pl.String).scatter([4, 7], "unknown"), extra=1, pay=None)
    with collecting() as notes:
        model.transform(changed)
    assert notes == [
        "column 'age', data row 5: 'unknown' is not a number; such cells count as missing (2 rows)",
        "not used, since the fit did not have them: 'extra'",
        "no row has a value for 'pay'",
    ]


def test_a_wide_table_has_few_notes():
    frame = pl.DataFrame({f"c{place}x": ["1.5", "unknown", "2.5"] for place in range(MOST_NOTES + 5)})
    with collecting() as notes:
        assert len(Table(frame).notes) == MOST_NOTES + 5
    assert notes[MOST_NOTES:] == ["and 5 more notes about columns"]


@pytest.mark.parametrize("fitted", [[1.5, 2.5], ["2020-01-01", "2021-01-01"]])
def test_a_column_of_only_words_is_an_error_at_predict(fitted):
    with pytest.raises(sc.InputError, match=r"column 'a' should hold \w+s, but has only words: 'high', 'low'"):
        later(column(fitted), ["low", "high"])


@pytest.mark.filterwarnings("ignore:column 'a'")
def test_a_word_that_was_a_gap_at_the_fit_is_one_in_a_row_alone():
    assert later(column(["1.5", "unknown", "4"]), ["Unknown"]) == [None]


def test_the_fitted_order_of_dates_holds():
    table = column(["01/02/2024", "01/31/2024"])
    assert later(table, ["01/02/2024"]) == later(table, ["2024-01-02"])
    for run in later, lambda _, values: column(values, date_order="mdy"):
        with pytest.raises(sc.InputError, match="data row 2: '13/02/2024' is not a date in the order mdy"):
            run(table, ["01/02/2024", "13/02/2024"])


def test_one_column_of_dates_settles_another():
    table = Table(pl.DataFrame({"a": ["1/2/1970", "1/3/1970"], "b": ["1/31/1970", "1/2/1970"]}))
    assert table.values["a"].to_list() == [1, 2]


def test_the_fitted_decimal_mark_holds():
    table = column(["1.200", "3,5"])
    assert later(table, ["12.500"]) == [12_500]
    with pytest.raises(sc.InputError, match=r"data row 2: '1\.5' is not a number like those of the fit.*--decimal"):
        later(table, ["12.500", "1.5"])
    with collecting() as notes:
        assert later(table, ["12.500", "1.5", "0.25"]) == [12.5, 1.5, 0.25]
    assert notes == ["unlike at the fit, the numbers of 'a' have a decimal point"]


@pytest.mark.parametrize(
    ("fitted", "given", "message"),
    [
        (["12 kg", "7 kg"], ["500 g"], "'500 g' is not a number like"),
        ([12, 7], ["5k"], "'5k' is not a number like"),
        (["50%", "7%"], [0.5], "lacks the '%'"),
        (["$12", "$7"], ["€7"], "fitted on amounts in \\$"),
        (["2020-01-01", "2021-01-01"], [1_600_000_000_000], "is not a date"),
        ([1.5, 2.5], [datetime.date(2020, 1, 1)], "holds Date"),
    ],
)
def test_the_fitted_unit_holds(fitted, given, message):
    with pytest.raises(sc.InputError, match=message):
        later(column(fitted), given)


def test_a_unit_or_currency_may_be_left_off_or_added():
    assert later(column(["12 kg", "7 kg"]), [12]) == later(column([1.5, 7.0]), ["$12.00"]) == [12]
    assert later(column(["$12", "$7"]), ["12 USD"]) == [12]


@pytest.mark.parametrize(
    ("counts", "levels"),
    [
        ({"AA": 10, "Aa": 20, "aa": 10}, 3),
        ({"AA": 80, "Aa": 19, "aa": 1}, 3),
        ({"AA": 99, "Aa": 1}, 2),
        ({"AaBB": 9, "aaBb": 9, "AABB": 9}, 3),
        ({"mW": 9, "MW": 9, "kW": 9}, 3),
        ({"Basic": 30, "basic": 1, "Pro": 30}, 2),
        ({"Basic": 10, "basic": 10, "BASIC": 10, "PayPal": 10, "Paypal": 10}, 2),
        ({"M": 10, "m": 10, "F": 10, "f": 10}, 2),
        ({"Yes": 20, "No": 10, "no": 10}, 2),
        ({"NY": 10, "ny": 10, "CA": 10, "ca": 10}, 2),
        ({"A": 40, "a": 1, "B": 40}, 2),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, dict) else "",
)
def test_case_tells_codes_apart_but_not_words(counts, levels):
    cells = np.repeat(list(counts), list(counts.values()))
    table = column(cells)
    assert table.values["a"].n_unique() == len(np.unique(table.matrix, axis=0)) == levels
    assert bool(table.notes) == (levels < len(counts))
    assert later(table, cells[-1:]) == table.values["a"][-1:].to_list()


def test_given_levels_may_differ_only_in_case():
    assert column(["aa", "AA", "Aa"], orders={"a": ["AA", "Aa", "aa"]}).values["a"].to_list() == [2, 0, 1]


@pytest.mark.parametrize(
    ("name", "first", "kind"),
    [("year", 1990, "number"), ("built", 1990, "number"), ("age", 0, "number"), ("n", 1, "id"), ("order", 10248, "id")],
)
def test_one_row_for_each_year_is_no_row_counter(name, first, kind):
    frame = pl.DataFrame({name: range(first, first + 31), "x": np.linspace(0, 1, 31)})
    assert Table(frame).model.columns[0].kind == kind


@pytest.mark.parametrize("form", ["array", "list", "pandas", "text"])
def test_lists_of_booleans_are_a_bit_matrix(form):
    bits = np.random.default_rng(0).random((90, 24)) < 0.1 + 0.8 * (np.arange(24) % 3 == GROUP[:, None])
    cells = {"array": bits, "list": bits.tolist(), "pandas": list(bits), "text": [str(row) for row in bits]}[form]
    model = sc.AutoCluster().fit((pd if form == "pandas" else pl).DataFrame({"fingerprint": cells}))
    assert (model.metric_, model.n_clusters_) == ("jaccard", 3)
    np.testing.assert_array_equal(model.labels_, sc.AutoCluster().fit_predict(bits))


def test_a_pandas_category_of_digits_is_a_category():
    table = Table(pd.DataFrame({"a": pd.Categorical([101, 102, 950, None] * 3)}))
    assert table.model.columns[0].kind == "category"
    np.testing.assert_array_equal(
        table.matrix, column(pl.Series(["101", "102", "950", None] * 3, dtype=pl.Categorical)).matrix
    )


@pytest.mark.parametrize("zone", [zoneinfo.ZoneInfo("Asia/Tokyo"), datetime.timezone(datetime.timedelta(hours=5.5))])
@pytest.mark.parametrize("library", [pd, pl, str])
def test_the_day_of_the_year_is_local_and_a_date_is_an_instant(zone, library):
    moments = [datetime.datetime(2023, 1, day, 3, tzinfo=zone) for day in (1, 2)]
    frame = pd.DataFrame({"a": moments})
    if library is not pd:
        is_named = library is pl and isinstance(zone, zoneinfo.ZoneInfo)
        frame = pl.DataFrame({"a": moments if is_named else [moment.isoformat() for moment in moments]})
    assert Table(frame, kinds={"a": "day-of-year"}).values["a"].to_list() == [1, 2]
    np.testing.assert_allclose(
        Table(frame).values["a"], [moment.timestamp() / 86_400 for moment in moments], rtol=1e-12
    )


def test_a_list_of_strings_is_documents():
    topics = ["lost my card", "exchange rate today", "cash machine broken"]
    documents = [
        f"{topics[g]} {word}" for g, word in zip(GROUP, ["please", "again", "now", "help", "why"] * 18, strict=True)
    ]
    model = sc.AutoCluster().fit(documents)
    assert [(c.name, c.kind) for c in model.columns_.columns] == [("text", "text")]
    assert sc.metrics.purity(GROUP, model.complete_labels_) == 1
    np.testing.assert_array_equal(
        Table(pl.DataFrame({"query": documents}), kinds={"query": "text"}).model.transform(documents),
        Table(documents).matrix,
    )


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        (
            "name",
            [
                f"{a}{b}"
                for a in ("Ander", "John", "Peter", "Nil", "Karl", "Erik")
                for b in ("son", "sen", "s", "sson", "i")
            ],
        ),
        (
            "company",
            [
                f"{a}{b}"
                for a in ("北京", "上海", "广州", "深圳", "杭州")
                for b in ("银行", "科技", "食品", "建设", "电子", "医药")
            ],
        ),
        ("address", [f"{n} Old Mill Road, Little Snoring" for n in range(30)]),
        (
            "product",
            [
                f"{a} {b}"
                for a in ("red", "blue", "pink", "grey", "teal")
                for b in ("cup", "hat", "pen", "mug", "tie", "bag")
            ]
            * 3,
        ),
    ],
)
def test_names_are_text_when_they_are_all_there_is(name, cells):
    frame = pl.DataFrame({"user_id": [f"user{n}" for n in range(len(cells))], name: cells, "source": "web"})
    assert [(c.name, c.kind) for c in Table(frame).model.features] == [(name, "text")]
    beside = Table(frame.with_columns(x=np.linspace(0, 1, len(cells))))
    assert beside.model.columns[1].kind in ("id", "category")


@pytest.mark.parametrize("name", ["text", "affiliation"])
def test_addresses_with_commas_are_not_tags(name):
    cells = [f"Dept {n // 2}x, {'New ' * (n % 2)}College, " + "Old Town, " * (n % 3) + "UK" for n in range(20)]
    cells += [f"Lab{letter} Street, Old Town, UK" for letter in "abcdefghij"]
    assert Table(pl.DataFrame({name: cells})).model.columns[0].kind == "text"
