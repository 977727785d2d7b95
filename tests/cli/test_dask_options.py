"""The command's options on Dask. Workers are threads here, which share fsspec's memory store."""

import json

import dask
import fsspec
import numpy as np
import polars as pl
import pytest
from distributed import LocalCluster
from sklearn.datasets import make_blobs

X, Y = make_blobs([500, 400, 300], 4, center_box=(-40, 40), random_state=0)
KINDS = pl.Series("kind", ["ash", "birch", "cod"]).gather(Y)
FRAME = pl.DataFrame(X, list("wxyz"))


@pytest.fixture(scope="module")
def scheduler():
    options = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **options) as cluster:
        yield f"--scheduler {cluster.scheduler_address}"


@pytest.fixture
def store(tmp_path):
    yield f"memory://{tmp_path.name}"
    fsspec.filesystem("memory").rm(tmp_path.name, recursive=True)


def read(url):
    return pl.concat(pl.read_parquet(file.open().read()) for file in fsspec.open_files(f"{url}/part-*.parquet"))


def test_urls_examples_names_and_changes(run, scheduler, store):
    few = KINDS.set(pl.Series(np.arange(len(Y)) % 40 > 0), None).replace("cod", None)
    for name, frame in {"in": FRAME.with_columns(few), "later": FRAME.filter(Y > 0)}.items():
        with fsspec.open(f"{store}/{name}/rows.parquet", "wb") as file:
            frame.write_parquet(file)
    outcome = run(f"cluster {store}/in -o {store}/out --examples kind --names --complete --save model {scheduler}")
    assert outcome.code == 0 and "stability" in outcome.err, outcome.err
    names = read(f"{store}/out")["cluster_name"]
    assert names.filter(Y < 2).to_list() == KINDS.filter(Y < 2).to_list()
    assert set(names.filter(Y == 2)).isdisjoint({"ash", "birch", "cluster 2"})

    options = f"--names --outlier-scores --threshold 1 --json {scheduler}"
    changes = json.loads(run(f"predict model {store}/later -o {store}/new {options}").out)["changes"]
    assert [change["rows_now"] for change in changes] == [0, 400, 300, 0]
    rows = read(f"{store}/new")
    assert rows["cluster_name"].equals(names.filter(Y > 0)) and rows["cluster_outlier_score"].is_between(0, 1).all()


def test_the_summary_says_when_parts_had_to_shrink(run, scheduler):
    np.save("in.npy", make_blobs(1500, 4, random_state=0)[0])
    with dask.config.set({"slashclust.memory-share": 0.002}):
        assert "warning: parts were made smaller" in run(f"cluster in.npy -o out {scheduler}").err
