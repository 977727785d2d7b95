"""From a first clustering to a model that names new rows: --examples, --layer, edit and predict."""

import io
import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import slashclust as sc

# Two far pairs of near groups, and a fifth that no fit sees.
CENTRES = {"ash": (0, 0), "birch": (12, 0), "cod": (100, 100), "dab": (112, 100), "eel": (0, 200)}


def rows_of(seed, **sizes):
    kinds = np.repeat(list(sizes), list(sizes.values()))
    points = np.array([CENTRES[kind] for kind in kinds]) + np.random.default_rng(seed).normal(size=(len(kinds), 2))
    return pl.DataFrame({"east": points[:, 0], "north": points[:, 1], "kind": kinds})


FITTED = rows_of(0, ash=130, birch=110, cod=90, dab=70)
LATER = rows_of(1, ash=20, birch=20, cod=20, dab=100, eel=40)


@pytest.fixture(autouse=True)
def input_files(tmp_path):
    FITTED.write_csv(tmp_path / "in.csv")
    LATER.write_csv(tmp_path / "later.csv")


@pytest.fixture
def model(run):
    assert "ARI 1.000" in run("cluster in.csv --truth kind --complete --save model").err


def table(outcome):
    assert outcome.code == 0, outcome.err
    return pl.read_csv(io.StringIO(outcome.out))


def test_examples_choose_the_clusters_and_name_them(run):
    family = FITTED["kind"].replace({"ash": "tree", "birch": "tree", "cod": "fish", "dab": "fish"})
    few = pl.Series("family", [name if row % 25 == 0 else None for row, name in enumerate(family)])
    FITTED.drop("kind").with_columns(few).write_csv("in.csv")
    outcome = run("cluster in.csv --examples family --names --complete")
    assert table(outcome)["cluster_name"].to_list() == family.to_list()
    assert "left out (examples): family" in outcome.err


def test_a_layer_is_the_one_that_layers_writes(run):
    layers = table(run("cluster in.csv --ignore kind --layers")).select("^cluster_layer_.*$")
    assert layers.width > 1
    for depth in 0, layers.width - 1:
        assert table(run(f"cluster in.csv --ignore kind --layer {depth}"))["cluster"].equals(layers[:, depth])
    assert "layers are numbered" in run("cluster in.csv --ignore kind --layer 99").err


def test_the_summary_gives_stability_and_the_other_layers(run):
    told = json.loads(run("cluster in.csv --ignore kind -o out.csv --json").out)
    fitted = sc.AutoCluster().fit(FITTED.drop("kind"))
    np.testing.assert_allclose(told["stability"], fitted.stability_, atol=1e-3)
    assert told["layers"] == [layer.max() + 1 for layer in fitted.layers_] and told["layer"] == fitted.layer_
    lines = run("cluster in.csv --ignore kind -o out.csv").err.splitlines()
    first = lines[[line.split() for line in lines].index(["cluster", "rows", "stability", "name"]) + 1]
    assert first.split(maxsplit=3) == ["0", str(told["sizes"][0]), f"{told['stability'][0]:.2f}", told["names"][0]]


def test_a_layer_that_is_nearly_as_good_is_offered(run, monkeypatch):
    monkeypatch.setattr("slashclust.auto.model.AutoModel.alternative_layers_", property(lambda it: [it.layer_ + 1]))
    (advice,) = json.loads(run("cluster in.csv --ignore kind -o out.csv --json").out)["advice"]
    assert "coarser" in advice
    option = advice[advice.index("--layer") : advice.index(" gives")]
    told = json.loads(run(f"cluster in.csv --ignore kind -o out.csv --json {option}").out)
    assert f"gives {told['n_clusters']} clusters" in advice and not told["advice"]


def test_one_cluster_comes_with_something_to_try(run):
    np.save("cloud.npy", np.random.default_rng(0).normal(size=(400, 5)))
    assert "try --n-clusters 4" in run("cluster cloud.npy").err
    assert "4 clusters" in run("cluster cloud.npy --n-clusters 4").err


def test_edits_are_made_in_order_and_predict_honours_them(run, model):
    assert run("edit model --rename 2=cod --merge cod,3 --rename 'cod=Fish, flat=or not' --split 0=2 -o new").code == 0
    assert sc.load("model").n_clusters_ == 4 and sc.load("new").names_[2] == "Fish, flat=or not"
    rows = table(run("predict new in.csv --names --complete"))
    clusters = {kind: set(part["cluster"]) for (kind,), part in rows.group_by("kind")}
    assert clusters == {"ash": {0, 4}, "birch": {1}, "cod": {2}, "dab": {2}}
    assert set(rows.filter(cluster=2)["cluster_name"]) == {"Fish, flat=or not"}


def test_edit_alone_lists_the_clusters_and_can_replace_the_model(run, model):
    assert run("edit model --rename 1=Birches -o model").code == 0
    listed = [line.split() for line in run("edit model").out.splitlines()]
    assert len(listed) == 6 and listed[3][::2] == ["1", "Birches"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("edit model --merge 0,1", "with -o"),
        ("edit model --merge 0,9 -o model", "no cluster 9"),
        ("edit model --split oak -o model", "no cluster is named 'oak'"),
        ("predict model later.csv --threshold 2", "from 0 to 1"),
        ("predict model later.csv -o model", "this is the input"),
    ],
)
def test_a_refused_request_leaves_the_model(run, model, tmp_path, line, message):
    before = (tmp_path / "model").read_bytes()
    code, _, err = run(line)
    assert code == 1 and message in err and (tmp_path / "model").read_bytes() == before


def test_other_methods_refuse_what_needs_the_tree(run):
    run("cluster in.csv --ignore kind --method snn --save model")
    assert "cannot be edited" in run("edit model --merge 0,1 -o new").err
    assert "--probabilities does not apply" in run("predict model later.csv --probabilities").err
    assert table(run("predict model in.csv --names")).filter(cluster=0)["cluster_name"][0] == "cluster 0"


def test_predict_gives_scores_and_takes_a_threshold(run, model):
    expected = sc.load("model").assign(LATER)
    rows = table(run("predict model later.csv --probabilities --outlier-scores"))
    np.testing.assert_array_equal(rows["cluster"], expected.labels)
    np.testing.assert_allclose(rows["cluster_probability"], expected.probabilities, atol=1e-6)
    np.testing.assert_allclose(rows["cluster_outlier_score"], expected.outlier_scores, atol=1e-6)
    assert set(rows.filter(kind="eel")["cluster"]) == {-1}
    assert table(run("predict model later.csv --complete"))["cluster"].min() == 0
    strict = table(run("predict model later.csv --threshold 0.1"))["cluster"]
    np.testing.assert_array_equal(strict == -1, expected.outlier_scores > 0.1)


def test_predict_says_what_changed(run, model):
    run("edit model --rename 3=Dabs -o model")
    changes = json.loads(run("predict model later.csv -o out.csv --json").out)["changes"]
    (dabs,), (eels,) = [one for one in changes if one["name"] == "Dabs"], [one for one in changes if one["is_new"]]
    assert (dabs["share_then"], dabs["share_now"]) == pytest.approx((70 / 400, 100 / 200), abs=0.02)
    assert eels["rows_now"] >= 0.9 * 40 and "north" in eels["name"]
    lines = [line.split() for line in run("predict model later.csv -o out.csv").err.splitlines()]
    assert ["3", str(dabs["rows_now"]), f"{dabs['share_then']:.1%}", f"{dabs['share_now']:.1%}", "Dabs"] in lines
    assert ["new", str(eels["rows_now"])] in [line[:2] for line in lines]


def test_predict_says_how_the_table_differs_from_the_fit(run):
    run("cluster in.csv --save model")
    LATER.with_columns(extra=1).write_csv("later.csv")
    outcome = run("predict model later.csv")
    notes = [line for line in outcome.err.splitlines() if line.startswith("  note:")]
    assert any("'eel'" in note and "40" in note for note in notes) and any("'extra'" in note for note in notes)
    known = table(outcome).filter(pl.col("kind") != "eel", pl.col("cluster") >= 0)
    assert adjusted_rand_score(known["kind"], known["cluster"]) == 1
