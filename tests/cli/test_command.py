import io
import json
import os
import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import slashclust as sc

X, Y = make_blobs(300, 6, centers=3, center_box=(-40, 40), random_state=0)
FRAME = pl.DataFrame(X * [1, 1, 1, 1, 1, 1000], list("uvwxyz")).with_columns(kind=pl.Series(["a", "b", "c"]).gather(Y))


@pytest.fixture(autouse=True)
def input_files(tmp_path):
    FRAME.write_csv(tmp_path / "in.csv")
    np.save(tmp_path / "in.npy", X)


def test_rows_go_to_standard_output_and_the_summary_to_standard_error(run):
    code, out, err = run("cluster in.csv --truth kind")
    rows = pl.read_csv(io.StringIO(out))
    assert code == 0 and rows.drop("cluster").equals(FRAME)
    np.testing.assert_array_equal(rows["cluster"], sc.AutoCluster().fit_predict(FRAME.drop("kind")))
    assert "3 clusters" in err and "purity 1.000" in err and "number, scaled" in err
    assert run("cluster in.csv --truth kind --quiet")[1:] == (out, "")


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ("--n-clusters 2", sc.AutoCluster(n_clusters=2)),
        ("--method slash --linkage-distance 2 --no-density-split", sc.SLASH(linkage_distance=2, density_split=False)),
        ("--method snn --n-neighbors 20 --eps 12 --min-samples 8", sc.SNN(20, 12, 8)),
        (
            "--method jarvis-patrick --n-neighbors 20 --min-shared 13 --metric cosine",
            sc.JarvisPatrick(20, 13, metric="cosine"),
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_each_method_takes_its_parameters(run, options, model):
    assert run(f"cluster in.npy -o out.npy {options}").code == 0
    np.testing.assert_array_equal(np.load("out.npy"), model.fit_predict(X))


def test_results_on_request_and_a_json_summary(run):
    summary = json.loads(
        run("cluster in.npy -o out.parquet --probabilities --outlier-scores --layers --complete --json").out
    )
    rows, model = pl.read_parquet("out.parquet"), sc.AutoCluster().fit(X)
    expected = [model.complete_labels_, model.probabilities_, model.outlier_scores_, *model.layers_]
    np.testing.assert_array_equal(rows.to_numpy().T, expected)
    assert (summary["rows"], summary["n_clusters"], summary["sizes"]) == (300, 3, [100] * 3)


def test_its_own_output_clusters_the_same_again(run):
    run("cluster in.csv -o once.csv --probabilities")
    run("cluster once.csv -o twice.csv")
    rows = pl.read_csv("twice.csv")
    assert rows["cluster"].to_list() == rows["cluster_previous"].to_list()


def test_standard_input(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FRAME.write_csv(separator=";").encode())))
    assert run("cluster - --ignore kind,z").out == run("cluster in.csv --use u,v,w,x,y").out


def test_a_sparse_file_with_its_classes(run):
    counts = sp.csr_array(np.random.default_rng(0).poisson(np.repeat(np.eye(3), 20, axis=1)[Y]))
    np.savez("in.npz", data=counts.data, indices=counts.indices, indptr=counts.indptr, shape=counts.shape, y=Y)
    summary = json.loads(run("cluster in.npz --truth y -o out.csv --json --report report.html").out)
    assert summary["metric"] == "cosine" and summary["scores"]["ari"] > 0.95


def test_cells_in_and_out(run):
    obs = pd.DataFrame({"kind": pd.Categorical(FRAME["kind"].to_list())}, index=[f"cell{n}" for n in range(300)])
    anndata.AnnData(np.ones((300, 4)), obs, obsm={"X_pca": X}).write_h5ad("in.h5ad")
    assert "ARI 1.000" in run("cluster in.h5ad --truth kind -o out.h5ad --report report.html").err
    assert list(anndata.read_h5ad("out.h5ad").obs["cluster"].cat.categories) == ["0", "1", "2"]
    assert run("cluster in.h5ad").out.startswith("obs_names,kind,cluster\ncell0,")


def test_row_weights(run):
    weights = np.where(Y == 2, 5, 1)
    FRAME.with_columns(count=weights).write_csv("in.csv")
    run("cluster in.csv --sample-weight count -o out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), sc.AutoCluster().fit(FRAME, sample_weight=weights).labels_)


@pytest.mark.parametrize("method", ["auto", "slash", "snn"])
def test_a_saved_model_predicts_from_a_raw_table(run, method):
    run(f"cluster in.csv --method {method} --save model -o fitted.npy")
    FRAME.select(FRAME.columns[::-1]).tail(20).write_csv("new.csv", separator=";", decimal_comma=True)
    assert run("predict model new.csv -o new.npy").code == 0
    np.testing.assert_array_equal(np.load("new.npy"), np.load("fitted.npy")[-20:])
    FRAME.drop("z").write_csv("new.csv")
    assert "new.csv: there is no column 'z'" in run("predict model new.csv").err
    assert "needs a table" in run("predict model in.npy").err


def test_a_model_of_an_array_predicts_from_a_table(run):
    run("cluster in.npy --save model -o fitted.npy")
    pl.DataFrame(X[:1]).with_columns(kind=1).write_csv("new.csv")
    assert run("predict model new.csv --truth kind").out.endswith(f",{np.load('fitted.npy')[0]}\n")
    assert "expecting 6 features" in run("predict model in.csv").err


def test_assess(run):
    np.save("flat.npy", np.random.default_rng(0).random((500, 6)))
    assert json.loads(run("assess in.npy --json").out)["clustered"]
    assert not json.loads(run("assess flat.npy --json").out)["clustered"]
    assert "300 rows" in run("assess in.csv").out


def test_recluster_joins_halves_and_places_unlabelled_rows(run):
    halves = [None if row % 10 == 0 else f"{kind}{row % 2}" for row, kind in enumerate(FRAME["kind"])]
    FRAME.drop("kind").with_columns(old=pl.Series(halves)).write_csv("in.csv")
    assert "Started from 6 clusters" in run("recluster in.csv --from old -o out.npy").err
    assert adjusted_rand_score(Y, np.load("out.npy")) == 1


def test_score(run):
    pl.DataFrame({"kind": ["a", "a", "b", "b", None], "cluster": [0, 0, 0, 1, 1]}).write_csv("out.csv")
    scores = json.loads(run("score out.csv --truth kind --json").out)["scores"]
    assert (scores["purity"], scores["bcubed_precision"], scores["bcubed_recall"]) == pytest.approx(
        (3 / 4, 2 / 3, 3 / 4)
    )
    np.save("labels.npy", Y)
    assert "ARI 1.000" in run("score labels.npy in.csv --truth kind").out


def test_define_then_config_with_an_option_on_top(run):
    assert run("define in.csv --truth kind --n-clusters 2 --weight z=2 -o my.toml").code == 0
    assert json.loads(run("cluster in.csv --config my.toml -o out.csv --json").out)["n_clusters"] == 2
    assert "ARI 1.000" in run("cluster in.csv --config my.toml --n-clusters 3 --complete").err
    assert "exists already" in run("define my.toml").err


def test_demo(run):
    summary = json.loads(run("demo --json").out)
    assert summary["rows"] == 1797 and summary["scores"]["ari"] > 0.7


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cluster absent.csv", "absent.csv: No such file"),
        ("cluster nan.npy", "nan.npy: NaN at row 1, column 0"),
        ("cluster none.npy", "none.npy: the array must have rows"),
        ("cluster in.csv --truth knd", "did you mean 'kind'"),
        ("cluster in.npy --ignore a", "applies to tables"),
        ("cluster in.csv --eps 3", "--eps does not apply to --method auto"),
        ("cluster in.csv --method snn --layers", "--layers does not apply"),
        ("cluster in.csv --n-clusters 0", "n_clusters"),
        ("cluster in.csv --seed -1", "--seed"),
        ("cluster in.csv --sample-weight kind", "kind"),
        ("cluster in.csv --report in.csv", "this is the input"),
        ("cluster in.csv --report absent/report.html", "there is no folder"),
        ("cluster in.csv --config in.csv", "in.csv: this is not TOML"),
        ("cluster in.csv --method jarvis-patrick --save model", "--save does not apply"),
        ("predict in.npy in.csv", "in.npy"),
        ("recluster in.csv", "no column 'cluster'"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_the_output(run, tmp_path, line, message):
    np.save("nan.npy", [[1, 2], [np.nan, 3]])
    np.save("none.npy", np.zeros((0, 3)))
    (tmp_path / "out.csv").write_text("old")
    code, out, err = run(f"{line} -o out.csv")
    assert (code, out, err.count("\n")) == (1, "", 1) and message in err
    assert (tmp_path / "out.csv").read_text() == "old"


@pytest.mark.parametrize("line", ["cluster", "cluster in.csv --method kmeans", "cluster in.csv --weight z", "frob"])
def test_bad_usage_exits_with_2(run, line):
    assert run(line).code == 2


def test_a_file_without_a_command_gets_a_hint(run):
    code, _, err = run("in.csv")
    assert code == 2 and "slashclust cluster in.csv" in err


def test_help_imports_nothing_heavy():
    ended = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "slashclust", "cluster", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert "--truth" in ended.stdout and not imported & {"numpy", "polars", "numba", "rich"}


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress_and_a_closed_pipe_is_no_crash(run):
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "slashclust", "cluster", "in.csv"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as process:
        process.stdout.close()
        os.close(terminal)
        shown = b""
        with os.fdopen(screen, "rb", buffering=0) as lines, pytest.raises((OSError, EOFError)):
            while chunk := lines.read(4096):
                shown += chunk
            raise EOFError
    assert b"Starting" in shown and b"Traceback" not in shown and b"error" not in shown


def as_process(line, **options):
    environment = os.environ | options.pop("env", {})
    return subprocess.run([sys.executable, "-m", "slashclust", *line.split()], env=environment, **options)


@pytest.mark.parametrize("line", ["cluster in.csv", "define"])
def test_standard_output_cut_short_is_an_error(run, tmp_path, line):
    resource = pytest.importorskip("resource")
    run(line)  # the kernel cache could not be written under the limit
    with (tmp_path / "out").open("wb") as out:
        ended = as_process(
            line,
            stdout=out,
            stderr=subprocess.PIPE,
            env={"PYTHONUNBUFFERED": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        )
    assert (ended.returncode, ended.stderr) == (1, b"error: File too large\n")


def test_define_writes_utf8_to_any_standard_output(run, tmp_path):
    FRAME.rename({"kind": "größe"}).write_csv("in.csv")
    ended = as_process("define in.csv --truth größe", capture_output=True, env={"PYTHONIOENCODING": "cp1252"})
    (tmp_path / "my.toml").write_bytes(ended.stdout)
    assert "Against größe" in run("cluster in.csv --config my.toml").err


@pytest.mark.parametrize("option", ["--save", "--report", "-o"])
def test_the_settings_file_is_never_overwritten(run, tmp_path, option):
    (tmp_path / "settings").write_text("n_clusters = 3")
    assert "this is the settings file" in run(f"cluster in.csv --config settings {option} ./settings").err
    assert (tmp_path / "settings").read_text() == "n_clusters = 3"


def test_file_urls_are_local_paths(run, tmp_path):
    source, output, model = ((tmp_path / name).as_uri() for name in ("in.csv", "my rows.csv", "model"))
    assert run(f"cluster {source} -o {output} --save {model}").code == 0
    assert run(f"predict {model} {source}").out == (tmp_path / "my rows.csv").read_text()
    assert "only a run on Dask" in run("cluster in.csv -o memory://out").err
    assert run("assess memory://in.csv").code == 2
