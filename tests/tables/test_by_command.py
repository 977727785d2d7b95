"""The command passes on what the parsers settle and note."""

import json

import numpy as np
import polars as pl
import pytest
import scipy.io
import scipy.sparse as sp

from slashclust.cli import main

GROUP = np.arange(90) % 3


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command, and gives its summary."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        with pytest.raises(SystemExit) as ended:
            main([*line.split(), "--json"])
        printed = capsys.readouterr()
        assert ended.value.code == 0, printed.err
        return json.loads(printed.out)

    return run


def test_a_german_file_is_fitted_predicted_and_written_as_it_was_read(run, tmp_path):
    pay = np.array([900, 4000, 12_000])[GROUP] + np.random.default_rng(0).integers(90, size=90)
    rows = [f"{amount:,};{'abc'[group]}".replace(",", ".") for amount, group in zip(pay, GROUP, strict=True)]
    (tmp_path / "a.csv").write_text("\n".join(["pay;plan", *rows[:9], ";", *rows[9:]]))
    notes = run("cluster a.csv -o fit.parquet --save a.model")["notes"]
    assert ["empty row" in notes[0], "by the file's separator" in notes[1]] == [True, True]
    fitted = pl.read_parquet("fit.parquet")
    assert fitted["pay"].to_list() == pay.tolist()

    (tmp_path / "b.csv").write_text("pay,plan\n12.050,c\n4.050,gold\nunknown,a\n")  # saved again, with commas
    notes = run("predict a.model b.csv -o b.parquet")["notes"]
    assert [note[:13] for note in notes if note.endswith("(1 row)")] == ["column 'pay',", "column 'plan'"]
    assert pl.read_parquet("b.parquet")["cluster"].head(2).to_list() == fitted["cluster"].gather([2, 1]).to_list()


def test_a_model_from_parquet_reads_csv_and_file_urls(run, tmp_path):
    bits = np.random.default_rng(0).random((90, 12)) < 0.1 + 0.8 * (np.arange(12) % 3 == GROUP[:, None])
    pl.DataFrame(bits).write_parquet("a.parquet")
    pl.DataFrame(bits).write_csv("a.csv")
    assert run("cluster a.parquet -o fit.npy --save a.model")["n_clusters"] == 3
    run(f"predict a.model {(tmp_path / 'a.csv').as_uri()} -o later.npy")
    np.testing.assert_array_equal(np.load("later.npy"), np.load("fit.npy"))


def test_a_10x_folder_is_read_as_counts(run, tmp_path):
    (folder := tmp_path / "cells").mkdir()
    counts = np.random.default_rng(0).poisson(0.5 + 4 * (np.arange(120) % 3 == GROUP[:, None]))
    scipy.io.mmwrite(folder / "matrix.mtx", sp.coo_array(counts.T))
    (folder / "barcodes.tsv").write_text("\n".join(f"AC{n}" for n in range(90)))
    (folder / "genes.tsv").write_text("\n".join(f"E{n}\tG{n}" for n in range(120)))
    summary = run("cluster cells -o out.csv")
    assert summary["n_clusters"] == 3
    assert summary["dimensions"] < 120
    assert pl.read_csv("out.csv").columns == ["barcode", "cluster"]
