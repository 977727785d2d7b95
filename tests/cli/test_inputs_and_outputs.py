"""What the command does for text, cells, places and near copies, and the columns and sheets that it adds."""

import io
import json
import re
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from python_calamine import CalamineWorkbook

import slashclust as sc

CUSTOMERS = Path(__file__).resolve().parents[2] / "examples" / "customers.csv"


def test_names_and_a_map_are_added_and_are_no_features_later(run):
    told = json.loads(run(f"cluster {CUSTOMERS} --names --xy -o out.parquet --json").out)
    rows = pl.read_parquet("out.parquet")
    assert rows.columns[-4:] == ["cluster", "cluster_name", "cluster_x", "cluster_y"]
    assert rows["cluster_name"].to_list() == [[*told["names"], "outlier"][label] for label in rows["cluster"]]
    assert len(set(told["names"])) == told["n_clusters"] > 1
    xy, labels = rows["cluster_x", "cluster_y"].to_numpy(), rows["cluster"].to_numpy()
    nearest = sc.knn_graph(xy, 1)[0][:, 0]
    assert (labels[nearest] == labels).mean() > 0.85
    assert json.loads(run("cluster out.parquet -o again.csv --json").out)["sizes"] == told["sizes"]


def test_a_workbook_has_a_sheet_of_the_clusters(run):
    told = json.loads(run(f"cluster {CUSTOMERS} -o out.xlsx --json").out)
    book = CalamineWorkbook.from_path("out.xlsx")
    rows, clusters, *_ = (
        book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names
    )
    assert len(book.sheet_names) >= 3 and len(rows) == 401
    assert set(told["names"]) <= {cell for row in clusters for cell in row}


def test_the_summary_accounts_for_every_row_and_column(run):
    lines = CUSTOMERS.read_text(encoding="utf-8").splitlines()
    Path("in.csv").write_text("\n".join(["Our customers", *lines[:200], ",,,,,,,", *lines[200:]]), encoding="utf-8")
    told = json.loads(run("cluster in.csv --truth plan --ignore region -o out.csv --json").out)
    assert told["rows"] == 400 == sum(told["sizes"]) + told["outliers"] and len(told["notes"]) >= 2
    readings = {column["name"]: column["read_as"] for column in told["columns"]}
    assert list(readings) == lines[0].split(",")
    assert (readings["plan"], readings["region"]) == ("left out (known classes)", "left out (as asked)")
    shown = run("cluster in.csv --truth plan --ignore region -o out.csv").err
    assert all(word in shown for word in [*readings, *told["notes"]])


def test_text_gets_a_hint_at_embed(run):
    rng = np.random.default_rng(0)
    topics = ["invoice charge refund card payment twice amount", "parcel courier late address tracking door depot"]
    Path("notes.txt").write_text("\n".join(" ".join(rng.choice(words.split(), 5)) for words in topics * 60))
    assert "--embed sentence-transformers/all-MiniLM" in run("cluster notes.txt").err
    Path("notes.txt").write_text(Path("notes.txt").read_text().replace("a", "ä"), "utf-8")
    assert "--embed sentence-transformers/paraphrase-multilingual" in run("cluster notes.txt").err
    assert "--embed" not in run(f"cluster {CUSTOMERS}").err


def cells(seed):
    rng, kinds = np.random.default_rng(seed), np.repeat([0, 1, 2], 80)
    rates = 0.3 + 5 * (np.arange(300) // 20 == kinds[:, None])
    counts = sp.csr_array(rng.poisson(rates * rng.lognormal(0, 0.6, (240, 1))).astype(np.float32))
    obs = pd.DataFrame({"kind": pd.Categorical(kinds)}, [f"cell{cell}" for cell in range(240)])
    return anndata.AnnData(counts, obs, pd.DataFrame(index=[f"G{gene}" for gene in range(300)]))


def test_raw_counts_are_normalised_and_predict_finds_the_genes_by_name(run):
    cells(0).write_h5ad("in.h5ad")
    told = json.loads(run("cluster in.h5ad --truth kind -o out.h5ad --save model --complete --json").out)
    assert told["scores"]["ari"] > 0.99 and any("raw counts" in note for note in told["notes"])
    assert (told["width"], told["beside"]) == (300, ["obs_names", "kind"])
    assert sorted(int(name.split(",")[0][1:]) // 20 for name in told["names"]) == [0, 1, 2]
    cells(1)[:, ::-1].write_h5ad("later.h5ad")
    assert "ARI 1.000" in run("predict model later.h5ad --truth kind --complete").err
    assert "raw counts" not in run("cluster in.h5ad --no-scale").err


def test_haversine_joins_places_across_the_date_line(run):
    rng = np.random.default_rng(0)
    east = (np.repeat([180.0, 100.0], 100) + rng.normal(size=200) + 180) % 360 - 180
    places = pl.DataFrame({"site": np.repeat(["Fiji", "ocean"], 100), "lon": east, "lat": rng.normal(-17, 1, 200)})
    places.with_columns(depth=rng.normal(size=200)).write_csv("in.csv")
    outcome = run("cluster in.csv --metric haversine --truth site --complete --save model")
    assert "ARI 1.000" in outcome.err and "haversine" in outcome.err
    assert re.search(r"left out .*depth", outcome.err) and "°S" in outcome.err
    places["lat", "site", "lon"].write_csv("later.csv")
    assert "ARI 1.000" in run("predict model later.csv --truth site --complete").err


@pytest.fixture
def copies():
    """Rows of which the last twenty are near copies of the first twenty."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(220, 20))
    X[200:] = X[:20] + rng.normal(0, 0.01, (20, 20))
    return X


def test_dedupe_groups_near_copies(run, copies):
    frame = pl.DataFrame({"id": np.arange(220), "vector": copies})
    frame.write_parquet("in.parquet")
    assert "--keep-first would drop 20 rows" in run("dedupe in.parquet -o out.parquet").err
    groups = pl.read_parquet("out.parquet")["duplicate_group"].to_numpy()
    assert np.array_equal(groups[:20], groups[200:]) and len(set(groups[:20])) == 20 and set(groups[20:200]) == {-1}
    assert "Dropped 20 rows and kept 200" in run("dedupe in.parquet --keep-first -o out.parquet").err
    assert pl.read_parquet("out.parquet").equals(frame.head(200))
    assert "No row has a near copy" in run("dedupe in.parquet --max-distance 0.0001").err


def test_dedupe_keeps_the_rows_of_an_array(run, copies):
    np.save("in.npy", copies)
    assert run("dedupe in.npy --keep-first -o out.npy").code == 0
    np.testing.assert_array_equal(np.load("out.npy"), copies[:200])
    assert pl.read_csv(io.StringIO(run("dedupe in.npy --keep-first").out))["row"].to_list() == list(range(200))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--names -o out.npy", "labels alone"),
        ("--truth blank", "known classes is empty"),
        ("--examples blank", "examples is empty"),
        ("--examples plan --layer 0", "only one"),
        ("--method slash --examples plan", "--examples does not apply"),
        ("--min-cluster-size 0", "min_cluster_size"),
        ("-o out.xlsx", "longer than a spreadsheet's cell"),
        ("-o out.h5ad", "AnnData"),
    ],
)
def test_what_cannot_work_is_refused_before_the_fit(run, monkeypatch, options, message):
    monkeypatch.setattr("slashclust.auto.model.AutoModel.fit", lambda *_: pytest.fail("it was fitted"))
    pl.read_csv(CUSTOMERS).head(20).with_columns(blank=None, long=pl.lit("a" * 40_000)).write_csv("in.csv")
    code, _, err = run(f"cluster in.csv {options}")
    assert code == 1 and message in err
