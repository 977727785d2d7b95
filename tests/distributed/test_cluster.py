"""A real scheduler and worker processes, and the command."""

import json
import os
import signal
from contextlib import nullcontext

import dask.array as da
import numpy as np
import polars as pl
import psutil
import pytest
import zarr
from distributed import SchedulerPlugin, get_client
from sklearn.metrics import adjusted_rand_score as ari

import slashclust as sc
from slashclust.cli import main
from slashclust.core.progress import listening
from slashclust.distributed import connection
from slashclust.distributed.connection import connected


def test_killing_a_worker_midway_gives_the_same_labels(blobs, client, cluster, small_ranges):
    X = da.from_array(blobs[0], chunks=500)
    expected = sc.AutoCluster().fit(X).labels_.compute()
    assert ari(blobs[1], expected) > 0.99
    pids, killed = client.run(os.getpid), []

    class Killer(SchedulerPlugin):
        """Strikes when a worker holds finished links and is in the middle of a later shuffle."""

        is_armed = False

        def transition(self, key, start, finish, *, worker=None, **_):
            if self.is_armed and not killed and finish == "memory" and "shuffle-transfer" in str(key):
                killed.append(pids[worker])
                os.kill(pids[worker], signal.SIGKILL)

    killer = Killer()
    cluster.scheduler.add_plugin(killer, name="killer")
    with listening(lambda stage: setattr(killer, "is_armed", stage == "Clustering")):
        labels = sc.AutoCluster().fit(X).labels_.compute()
    cluster.scheduler.remove_plugin("killer")
    assert killed and killed[0] not in client.run(os.getpid).values()
    assert np.array_equal(labels, expected)


@pytest.fixture
def run(cluster, capsys):
    """Run the command on the shared cluster, and return its summary."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([*map(str, arguments), "--scheduler", cluster.scheduler_address, "--json"])
        shown = capsys.readouterr()
        return json.loads(shown.out) if ended.value.code == 0 else shown.err

    return run


@pytest.fixture
def folder(blobs, tmp_path):
    """Parquet files whose names do not sort as text, one of them empty."""
    X, y = blobs
    frame = pl.DataFrame({"name": [f"row {row}" for row in range(len(X))], "kind": y, "vector": X})
    (tmp_path / "in").mkdir()
    for number, (start, rows) in {2: (0, 900), 3: (900, 0), 10: (900, None)}.items():
        frame.slice(start, rows).write_parquet(tmp_path / "in" / f"part.{number}.parquet")
    (tmp_path / "in" / "_SUCCESS").touch()
    return tmp_path / "in"


def test_a_parquet_folder_is_clustered_saved_and_predicted(blobs, folder, run, tmp_path):
    out, model = tmp_path / "out", tmp_path / "blobs.model"
    facts = run("cluster", folder, "-o", out, "--id", "name", "--truth", "kind", "--probabilities", "--save", model)
    rows = pl.read_parquet(out)
    assert rows.columns == ["name", "kind", "vector", "cluster", "cluster_probability"]
    assert np.array_equal(rows["vector"].to_numpy(), blobs[0]) and ari(blobs[1], rows["cluster"]) > 0.99
    assert facts["rows"] == len(rows) and facts["n_clusters"] == 6 and facts["scores"]["ari"] > 0.99
    assert np.array_equal(sc.load(model).predict(rows), rows["cluster"])
    run("predict", model, folder, "-o", out)
    assert pl.read_parquet(out).equals(rows.drop("cluster_probability"))


def test_a_zarr_store_gives_row_numbers(blobs, run, tmp_path):
    group = zarr.open_group(tmp_path / "in.zarr", mode="w")
    for name in "first", "second":
        group.create_array(name, data=blobs[0], chunks=(700, 8))
    assert "--array; the store holds 'first', 'second'" in run("cluster", tmp_path / "in.zarr", "-o", tmp_path / "out")
    run("cluster", tmp_path / "in.zarr", "--array", "second", "-o", tmp_path / "out")
    rows = pl.read_parquet(tmp_path / "out")
    assert np.array_equal(rows["row"], np.arange(len(blobs[0]))) and ari(blobs[1], rows["cluster"]) > 0.99


def test_a_failed_run_leaves_no_output_and_spares_an_earlier_one(blobs, run, tmp_path, monkeypatch):
    np.save(tmp_path / "in.npy", blobs[0][:500])
    run("cluster", tmp_path / "in.npy", "-o", tmp_path / "earlier")
    before = {path: path.read_bytes() for path in (tmp_path / "earlier").iterdir()}

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("slashclust.auto.model.AutoModel.save", full_disk)  # by then every row has been written
    for out in "earlier", "new":
        assert "No space" in run("cluster", tmp_path / "in.npy", "-o", tmp_path / out, "--save", tmp_path / "model")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["earlier", "in.npy"]
    assert before == {path: path.read_bytes() for path in (tmp_path / "earlier").iterdir()}


def test_bad_requests_are_refused_in_one_line(folder, run, tmp_path):
    out = tmp_path / "out"
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").touch()
    for arguments, message in [
        ((), "name one with -o"),
        (("-o", tmp_path / "mine"), "holds other files"),
        (("-o", folder / "out"), "outside each other"),
        (("-o", tmp_path / "out.csv"), "folder's name"),
        (("-o", out, "--method", "snn"), "cannot run on Dask"),
        (("-o", out, "--report", tmp_path / "page.html"), "--report does not apply"),
        (("-o", out, "--workers", "2"), "do not go with --scheduler"),
    ]:
        errors = run("cluster", folder, *arguments)
        assert message in errors and errors.count("\n") == 1
    (folder / "cut.parquet").write_bytes((folder / "part.2.parquet").read_bytes()[:999])
    assert "cut.parquet" in run("cluster", folder, "-o", out) and not out.exists()


def test_a_local_cluster_listens_on_loopback_only():
    def listeners():
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        return {link.laddr for process in processes for link in process.net_connections() if link.status == "LISTEN"}

    before = listeners()
    with connected(None, 1, "1GB", has_bars=False):
        (worker,) = get_client().scheduler_info()["workers"].values()
        opened = listeners() - before
    assert worker["memory_limit"] == 10**9
    assert len(opened) >= 4 and {address.ip for address in opened} == {"127.0.0.1"}


def test_the_default_workers_are_the_cores_that_this_process_may_use(monkeypatch):
    monkeypatch.setattr(connection, "core_count", lambda: 3)
    monkeypatch.setattr(connection, "MEMORY_LIMIT", 10**12)
    monkeypatch.setattr(connection, "LocalCluster", lambda **options: nullcontext(options))
    with connection._local(None, None) as options:
        assert options["n_workers"] == 3
