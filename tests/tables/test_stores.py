"""Folders of Parquet files, as Dask reads and writes them. Threads stand in for workers."""

import pickle

import dask.array as da
import fsspec
import numpy as np
import polars as pl
import pyarrow.dataset
import pytest
import zarr

from slashclust import InputError
from slashclust.distributed import output, stores
from slashclust.tables import Table


def save(frames, folder):
    for name, columns in frames.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame(columns).write_parquet(folder / name)


def test_floats_in_a_file_that_is_not_sampled_stay_floats(tmp_path, monkeypatch):
    monkeypatch.setattr(stores, "_SAMPLE_ROWS", 10)
    monkeypatch.setattr(stores, "_SAMPLED_PIECES", 2)
    frames = {f"{n}.parquet": {"a": [1, 9, 4, 4], "b": [7, 2, 3, n]} for n in range(6)}
    frames["4.parquet"]["a"] = [3.45, 1.0, 2.0, 3.0]
    save(frames, tmp_path)
    pieces = stores.parquet_pieces(tmp_path)
    table = Table(stores.sample_rows(pieces))
    assert stores.from_pieces(pieces, table.model.transform, table.matrix[:1]).compute()[16, 0] == 3.45


def test_hive_partitions_are_columns_and_stay_folders(tmp_path):
    folders = ["species=big%20cat/cluster=7", "species=__HIVE_DEFAULT_PARTITION__/cluster=8"]
    save({f"{folder}/part.parquet": {"x": [0.5]} for folder in folders}, tmp_path / "in")
    pieces = stores.parquet_pieces(tmp_path / "in")
    assert stores.sample_rows(pieces).rows() == [(0.5, None, "8"), (0.5, "big cat", "7")]
    with output.replacing_folder(tmp_path / "out", tmp_path / "in") as folder:
        summaries = output.write_pieces(folder, pieces, {"cluster": da.arange(2)}, "species", 1)
    assert [classes.item() for _, _, classes in summaries] == [None, "big cat"]
    assert pyarrow.dataset.dataset(tmp_path / "out", partitioning="hive").to_table().to_pylist() == [
        {"x": 0.5, "cluster": 0, "species": None, "cluster_previous": 8},
        {"x": 0.5, "cluster": 1, "species": "big cat", "cluster_previous": 7},
    ]


@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("_delta_log/0.json", "Delta Lake"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ],
)
@pytest.mark.parametrize("given", ["", "table", "table/data", "table/data/year=2024"])
def test_tables_that_keep_deleted_rows_are_refused(log, name, given, tmp_path):
    save({"table/data/year=2024/a.parquet": {"x": [0.5]}, "table/metadata/b.parquet": {"x": [0.5]}}, tmp_path)
    assert stores.parquet_pieces(tmp_path / given)
    (tmp_path / "table" / log).parent.mkdir(exist_ok=True)
    (tmp_path / "table" / log).write_text("{}")
    with pytest.raises(InputError, match=f"table: this is an? {name} table"):
        stores.parquet_pieces(tmp_path / given)


@pytest.fixture(params=["file", "memory"])
def url(request, tmp_path):
    yield f"{request.param}://{tmp_path}"
    fsspec.filesystem("memory").store.clear()


def test_parquet_is_read_and_written_wherever_fsspec_opens(url, monkeypatch):
    monkeypatch.setattr(stores, "_PIECE_ROWS", 4)
    frame = pl.DataFrame({"x": np.arange(10.0)})
    with fsspec.open(f"{url}/in/year=1/a.parquet", "wb") as file:
        frame.write_parquet(file, row_group_size=3)
    pieces = stores.parquet_pieces(f"{url}/in")
    assert len(pieces) == 3
    for _ in range(2):  # the second replaces the first
        output.check_folder(f"{url}/out", f"{url}/in")
        with output.replacing_folder(f"{url}/out", f"{url}/in") as folder:
            output.write_pieces(folder, pieces, {"cluster": da.arange(10)}, None, 1)
    written = stores.sample_rows(stores.parquet_pieces(f"{url}/out"))
    assert written.rows() == [(n, n, "1") for n in range(10)]
    assert sorted(place.name for place in stores.locate(url).iterdir()) == ["in", "out"]
    with pytest.raises(InputError, match="must lie outside each other"):
        output.check_folder(f"{url}/in/out", f"{url}/in")


def test_arrays_are_read_wherever_fsspec_opens(url):
    X = np.arange(24.0).reshape(6, 4)
    with fsspec.open(f"{url}/a.npy", "wb") as file:
        np.save(file, X)
    zarr.create_array(f"{url}/a.zarr", data=X, chunks=(2, 4))
    for name in "a.npy", "a.zarr":
        np.testing.assert_array_equal(stores.open_array(f"{url}/{name}", None)[0], X)


def test_unseen_categories_are_counted_over_every_file(tmp_path):
    model = Table(pl.DataFrame({"plan": ["a", "b"] * 2, "x": [0.5, 1, 2, 4]})).model
    plans = {"0.parquet": ["a", "b"], "1.parquet": ["a", "gold"], "2.parquet": ["tin", "gold"]}
    save({name: {"plan": plan, "x": [1.0, 2.0], "more": 1} for name, plan in plans.items()}, tmp_path)
    found = stores.notes_on(stores.parquet_pieces(tmp_path), model.read)
    assert pickle.loads(pickle.dumps(found))[1].rows == 3
    assert found == [
        "not used, since the fit did not have them: 'more'",
        "first in 1.parquet: column 'plan': the fit never saw 'gold', so the other columns decide (3 rows)",
    ]
