import datetime
from types import SimpleNamespace

import anndata
import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from python_calamine import CalamineWorkbook
from sklearn.datasets import make_blobs

import slashclust as sc
from slashclust.report import Findings, sheets_of
from slashclust.report.phrases import phrase_marks
from slashclust.report.sample import MOST_ROWS
from slashclust.tables import files

matplotlib.use("agg")

KIND = np.arange(300) % 3
RANDOM = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {
        "age": RANDOM.normal(np.array([20, 45, 45])[KIND], 2),
        "pay": RANDOM.normal(np.array([40e3, 90e3, 40e3])[KIND], 2e3),
        "pet": np.array(["Cat", "Cat", "=Dog"])[KIND],
    }
)
LABELS = np.where(np.arange(300) < 3, -1, KIND)


def names_of(groups):
    """The names of clusters, each given as its list of texts."""
    texts = pl.Series("text", [text for group in groups for text in group])
    labels = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return sc.describe(labels, sc.Table(texts, kinds={"text": "text"}))["name"].to_list()


def test_descriptions_name_what_sets_each_cluster_apart():
    described = sc.describe(LABELS, FRAME)
    assert described["size"].to_list() == [99] * 3
    assert [traits[0].split(" (")[0] for traits in described["traits"]] == ["low age", "high pay", "pet: =Dog"]
    assert described["name"].to_list() == ["low age, pet: Cat", "high pay, pet: Cat", "pet: =Dog"]
    assert f"{FRAME['pay'].filter(LABELS == 1).mean():,.0f} against" in described["traits"][1][0]
    assert all((LABELS[rows] == label).all() and len(rows) == 5 for label, rows in enumerate(described["examples"]))
    assert described["example_rows"][2].to_list() == FRAME[described["examples"][2]].to_dicts()


def test_text_is_described_by_keywords_in_the_callers_library():
    texts = [f"please help me with my {topic} {n} now" for n in range(40) for topic in ("exchange rate", "refund")]
    described = sc.describe(np.arange(80) % 2, pd.Series(texts, name="text"))
    assert isinstance(described, pd.DataFrame) and described["name"].tolist() == ["exchange rate", "refund"]
    assert described["example_rows"][1][0] == {"text": texts[described["examples"][1][0]]}


def test_a_cluster_is_not_called_low_if_many_of_it_are_high():
    income = np.r_[np.linspace(10, 40, 70), np.linspace(70, 80, 30), np.linspace(45, 140, 100)]
    described = sc.describe(np.repeat([0, 1], 100), pl.DataFrame({"income": income}))
    assert described["traits"][0][0].startswith("low income")
    words, bound = described["name"][0].rsplit(" ", 1)
    assert words == "income at most" and (income[:100] <= float(bound)).mean() >= 0.9


def test_a_cluster_between_the_others_is_called_mid():
    frame = pl.DataFrame({"size": np.arange(300) / 7})
    assert sc.describe(np.arange(300) // 100, frame)["name"].to_list() == ["low size", "mid size", "high size"]
    tenths = sc.describe(np.arange(300) // 30, frame * 7)["name"]
    assert tenths[4] == "size 121 to 148"  # since several are "mid"


def test_gaps_flags_years_and_units_are_said_as_they_are_written():
    frame = pl.DataFrame(
        {
            "price": [None if kind == 0 else f"${row % 7 + 2000 * kind:,.2f}" for row, kind in enumerate(KIND)],
            "born": 1950 + 20 * (KIND == 1) + np.arange(300) % 10,
            "member": KIND == 2,
        }
    )
    traits = sc.describe(KIND, frame)["traits"].list.join("; ")
    assert "price: missing (100% against 0%)" in traits[0] and "high born (1974 against 1954)" in traits[1]
    assert "member: true (100% against 0%)" in traits[2] and "high price ($4,003 against $2,003)" in traits[2]


def test_no_two_names_are_equal():
    same = [f"lost card abroad {n}" for n in range(20)]
    others = [[f"{word} {n}" for n in range(20)] for word in ("refund", "salary", "cheque", "limit")]
    names = names_of([same, same, *others])
    assert len(set(names)) == 6 and names[0] == "lost card abroad"


def test_phrases_survive_common_words():
    frames = ("how do I {} today", "can I {} here", "{} is broken", "why did the {} stop")
    topics = ("top up", "transfer", "refund")
    assert names_of([[frame.format(topic) for frame in frames] * 5 for topic in topics]) == list(topics)


def test_common_words_are_learnt_from_the_data():
    def texts(topic, asking):
        starts = ["wie wird es"] * asking + ["ist das"] * (20 - asking)
        return [f"{start} {n} {topic}" for n, start in enumerate(starts)]

    groups = [texts("Wetter", 19), texts("Fußball", 6), texts("Wahl", 5), texts("Börse", 6)]
    assert names_of(groups) == ["wetter", "fußball", "wahl", "börse"]


@pytest.mark.parametrize("topics", [("图书馆", "地震", "混凝土"), ("クレジット", "天気予報", "電車")])
def test_scripts_without_spaces_get_whole_words_and_no_spaces(topics):
    def filler():
        return "".join(map(chr, RANDOM.integers(0x5000, 0x5200, 6)))

    assert names_of([[filler() + topic + filler() for _ in range(30)] for topic in topics]) == list(topics)


def test_examples_span_the_cluster():
    X, part = make_blobs(500, 40, centers=5, random_state=0)
    assert sorted(part[sc.describe(np.zeros(500, int), X)["examples"][0]]) == [0, 1, 2, 3, 4]


def test_a_function_can_name_the_clusters():
    told = []

    def namer(cluster):
        told.append(cluster)
        return None if cluster["cluster"] == 2 else "Cat people"

    assert sc.describe(LABELS, FRAME, namer=namer)["name"].to_list() == ["Cat people", "Cat people (1)", "pet: =Dog"]
    assert len(told) == 3 and told[0]["name"] == "low age, pet: Cat" and told[0]["example_rows"][0]["pet"] == "Cat"
    with pytest.raises(sc.InputError, match="namer must return a string"):
        sc.describe(LABELS, FRAME, namer=len)


@pytest.mark.parametrize("kind", [list, np.array, pl.Series, pd.Series, pd.Categorical])
def test_labels_may_be_strings(kind):
    labels = kind([["young", "rich", "dog", None][label] for label in np.where(np.arange(300) == 4, -1, LABELS)])
    described = sc.describe(labels, FRAME)
    assert described["cluster", "name", "size"].rows() == [
        ("dog", "dog", 99),
        ("young", "young", 99),
        ("rich", "rich", 98),
    ]


def test_digits_as_strings_are_ids_and_other_labels_are_refused():
    assert sc.describe(LABELS.astype(str), FRAME)["cluster", "name"].row(1) == ("1", "high pay, pet: Cat")
    for labels in (LABELS[1:], LABELS - 1, LABELS + 0.5):
        with pytest.raises(sc.InputError, match="a label for each"):
            sc.describe(labels, FRAME)


def test_a_models_edits_names_and_stability_are_kept():
    X, _ = make_blobs(400, 5, centers=4, center_box=(-50, 50), random_state=0)
    model = sc.AutoCluster().fit(X).merge([0, 1]).rename({3: "Mine"})
    described = sc.describe(model, X)
    assert described["cluster"].to_list() == [0, 2, 3] and described["name"][2] == "Mine"
    assert "column" in described["name"][1]
    np.testing.assert_array_equal(described["stability"], model.stability_[[0, 2, 3]])


def test_a_model_may_be_described_by_other_data_than_it_measured():
    for metric in ("precomputed", "haversine", "manhattan"):
        described = sc.describe(SimpleNamespace(labels_=LABELS, metric=metric), FRAME)
        assert described["name"][2] == "pet: =Dog"


def test_a_rule_scores_as_it_is_printed():
    count = MOST_ROWS + 2000
    frame = pl.DataFrame(
        {
            "pay": pl.Series(RANDOM.lognormal(8, 1, count)).scatter(np.arange(0, count, 50), None),
            "day": pl.Series(RANDOM.integers(19_000, 19_100, count)).cast(pl.Date),
            "pet": RANDOM.choice(["cat", "dog", "eel"], count),
        }
    )
    is_late = frame["day"] >= datetime.date(2022, 3, 1)
    labels = np.where(is_late, 2, ((frame["pay"] > 4000) & (frame["pet"] != "eel")).fill_null(False))
    labels = np.where(RANDOM.random(count) < 0.05, RANDOM.integers(3, size=count), labels)
    described = sc.describe(labels, frame)
    assert described["rule"][2] == "day ≥ 2022-03-01"
    for label, rule, precision, recall in described["cluster", "rule", "precision", "recall"].rows():
        meets = pl.lit(True)
        for name, *sign, value in map(str.split, rule.split(" and ")):
            value = {"pay": lambda v: float(v.replace(",", "")), "day": datetime.date.fromisoformat}.get(name, str)(
                value
            )
            meets &= getattr(pl.col(name), {"≥": "ge", "<": "lt", "is": "eq", "not": "ne"}[sign[-1]])(value)
        found = labels[frame.select(meets.fill_null(False)).to_series()] == label
        assert (precision, recall) == pytest.approx((found.mean(), found.sum() / (labels == label).sum()))
        assert min(precision, recall) > 0.7


def test_a_sample_holds_every_cluster_and_weighs_its_rows():
    labels = np.repeat([0, 1, -1], [100_000, 3, 5])
    sample = Findings(labels, RANDOM.random((len(labels), 2))).sample
    assert len(sample.rows) < 1.1 * MOST_ROWS
    np.testing.assert_allclose(np.bincount(labels[sample.rows] + 1, sample.weights), [5, 100_000, 3])


def test_cells_are_named_by_marker_genes_and_digits_stay_categories():
    rates = np.full((3, 300), 0.3)
    rates[[0, 1, 2], [10, 20, 30]] = 12
    obs = pd.DataFrame(
        {"batch": pd.Categorical((100 * KIND + RANDOM.integers(2, size=300)).astype(str))}, map(str, range(300))
    )
    counts = sp.csr_matrix(RANDOM.poisson(rates[KIND]).astype(np.float32))
    cells = anndata.AnnData(counts, obs, pd.DataFrame(index=[f"G{gene}" for gene in range(300)]))
    described = sc.describe(KIND, cells)
    assert [name.split(", ")[0] for name in described["name"]] == ["G10", "G20", "G30"]
    assert described["traits"][1][0].startswith("batch: 10")


@pytest.mark.parametrize("as_table", [False, True])
def test_places_are_described_by_centre_and_radius(as_table):
    angles = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    ring = np.c_[np.sin(angles), np.cos(angles)]  # a degree at the equator is 111 km
    places = np.r_[ring + np.array([0, 179.5]), 0.1 * ring + np.array([-40, -70])]
    places[:, 1] = (places[:, 1] + 180) % 360 - 180
    model = SimpleNamespace(labels_=np.repeat([0, 1], 100), metric="auto" if as_table else "haversine")
    data = pl.DataFrame({"lon": places[:, 1], "lat": places[:, 0]}) if as_table else places
    described = sc.describe(model, data)
    assert described["latitude", "longitude", "radius_km"].row(0) == pytest.approx((0, 179.5, 111.2), abs=0.1)
    assert described["name"][1] == "40.00°S 70.00°W, within 11 km"
    drawn = sc.plot.cluster_map(model, data).collections[0].get_offsets()
    np.testing.assert_allclose(drawn[:, 1], places[:, 0], atol=1e-4)
    assert np.ptp(drawn[:100, 0]) < 2.1


def test_the_workbook_explains_its_clusters(tmp_path):
    frame = FRAME.with_columns(noise=RANDOM.random(300))
    found = Findings(SimpleNamespace(labels_=LABELS, stability_=[0.9, 0.8, 0.25]), frame)
    results = {"cluster": LABELS, "cluster_name": found.name_column()}
    files.write(files.Source(frame), results, tmp_path / "out.xlsx", sheets=sheets_of(found))
    book = CalamineWorkbook.from_path(tmp_path / "out.xlsx")
    rows, summary, profile, drivers = (
        [dict(zip(lines[0], line, strict=True)) for line in lines[1:]]
        for lines in (book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names)
    )
    assert [row["cluster_name"] for row in rows[2:6]] == [
        "outlier",
        "low age, pet: Cat",
        "high pay, pet: Cat",
        "pet: =Dog",
    ]
    expected = {
        "name": "pet: =Dog",
        "size": 99,
        "share": 0.33,
        "stability": 0.25,
        "rule": "pet is =Dog",
        "rule's recall": 1,
    }
    assert expected.items() <= summary[2].items() and summary[3]["size"] == 3
    assert [row["pay"] for row in profile] == pytest.approx(
        [frame["pay"].mean(), *(frame["pay"].filter(k == LABELS).mean() for k in range(3))]
    )
    assert [row["pet: =Dog"] for row in profile] == pytest.approx([1 / 3, 0, 0, 1])
    (first, most), *_, (last, least) = (row.values() for row in drivers)
    assert (first, last) == ("pet", "noise") and most == pytest.approx(1) and least < 0.05


def test_the_summary_sheet_quotes_texts():
    texts = pl.Series("text", [f"Please send my {topic} number {n}" for n in range(30) for topic in ("card", "refund")])
    summary = sheets_of(Findings(np.arange(60) % 2, texts))[0].frame
    assert summary["keywords"].to_list() == ["card", "refund"]
    assert summary["examples"][1].count("• Please send my refund") == 3


def test_plots():
    X, _ = make_blobs(300, 5, centers=3, center_box=(-50, 50), random_state=0)
    model, slash = sc.AutoCluster().fit(X), sc.SLASH().fit(X)
    drawn = sc.plot.cluster_map(model, X, namer=lambda cluster: f"$ {cluster['cluster']}^^$")
    np.testing.assert_array_equal(drawn.collections[0].get_offsets(), sc.layout(X, model=model))
    assert [text.get_text() for text in drawn.texts] == [f"{label} $ {label}^^$" for label in range(3)]
    sizes = [int(label.get_text()) for label in sc.plot.tree(model, leaves=8).get_xticklabels()]
    assert sum(sizes) == (model.leaf_labels_ >= 0).sum()
    assert sc.plot.gap_curve(slash).lines[1].get_ydata()[0] == slash.linkage_distance_
    with pytest.raises(sc.InputError, match="needs a fitted SLASH"):
        sc.plot.gap_curve(model)


def test_no_chinese_phrase_dangles_a_particle():
    letters, labels = np.random.default_rng(0).integers(0x5000, 0x6000, (90, 2)).tolist(), np.arange(90) % 3
    cores = np.array(["的研究进展", "推广了", "图书馆"])[labels]
    texts = pl.Series([chr(first) + core + chr(last) for core, (first, last) in zip(cores, letters, strict=True)])
    terms = phrase_marks(texts, labels).terms
    assert "图书馆" in terms and not {"的研究进展", "推广了"} & set(terms)
