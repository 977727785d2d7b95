"""AutoCluster on a local Dask cluster, beside the in-memory fit.

Sets from the data folder are fitted as they are; then sorted by class in uneven chunks, some empty; and then in ranges
of a quarter of the rows. Each repeat takes another seed. A generated set, such as 10000000x128, is written chunk by
chunk to a Zarr store, and its fit is timed against the in-memory fit of a million of its rows.
"""

import re
import tempfile
import time
import warnings
from itertools import pairwise
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import psutil
import zarr
from distributed import Client, get_client
from harness import Case, Table, ari, load, measure, options

from slashclust import AutoCluster
from slashclust.core.progress import listening
from slashclust.distributed.connection import connected

CHUNK = 100_000
CLUSTERS, RANK = 200, 16


def classes(chunk: int) -> np.ndarray:
    shares = np.random.default_rng(0).lognormal(0, 0.8, CLUSTERS)
    return np.random.default_rng([1, chunk]).choice(CLUSTERS, CHUNK, p=shares / shares.sum())


def write_chunk(chunk: int, store: zarr.Array) -> None:
    """The clusters of `harness.generate`, a chunk at a time."""
    shapes, rng, y, width = np.random.default_rng(0), np.random.default_rng([2, chunk]), classes(chunk), store.shape[1]
    X = 0.2 * rng.standard_normal((CHUNK, width), np.float32)
    centres = shapes.uniform(-1, 1, (CLUSTERS, width)) * (3 + 12 * CLUSTERS ** (1 / width) / width**0.5)
    bases = np.linalg.qr(shapes.normal(size=(CLUSTERS, width, RANK)))[0] * (width / RANK) ** 0.5
    for cluster, (centre, basis) in enumerate(zip(centres, bases, strict=True)):
        members = np.flatnonzero(y == cluster)
        X[members] += rng.standard_normal((len(members), RANK)) @ basis.T + centre
    store[chunk * CHUNK : (chunk + 1) * CHUNK] = X


def worker_facts(dask_worker) -> tuple[float, ...]:
    """Peak memory, and the bytes shuffled and spilled, in MB; and processor seconds."""
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    totals = [(key, value) for key, value in dask_worker.digests_total.items() if key[-2:] == ("disk-write", "bytes")]
    shuffled = sum(value for key, value in totals if "p2p" in key)
    return peak / 1e6, shuffled / 1e6, (sum(value for _, value in totals) - shuffled) / 1e6, time.process_time()


def scale(client: Client, rows: int, width: int, repeats: int, kept: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = (kept or Path(folder)) / f"{rows}x{width}.zarr"
        if not path.exists():
            store = zarr.create_array(path, shape=(rows, width), chunks=(CHUNK, width), dtype="f4", compressors=None)
            client.gather(client.map(write_chunk, range(rows // CHUNK), store=store))
        store = zarr.open_array(path, mode="r")
        X, stages = da.from_zarr(store), []
        with dask.config.set({"slashclust.range-rows": 10_000}):
            AutoCluster().fit(X[:40_000])  # imports and kernels
        before, pids = np.array(list(client.run(worker_facts).values())), client.run(lambda: psutil.Process().pid)
        with listening(lambda stage: stages.append((stage, time.perf_counter()))):
            idle = psutil.Process().memory_info().rss / 1e6
            run = measure(lambda: AutoCluster().fit(X).labels_.compute(), 1, warm_up=lambda: None)
        stages.append(("", stages[0][1] + run.seconds))
        after = np.array(list(client.run(worker_facts).values()))
        restarts = len(set(pids.values()) - set(client.run(lambda: psutil.Process().pid).values()))
        block = store[: min(rows, 1_000_000)]
    truth = np.concatenate([classes(chunk) for chunk in range(rows // CHUNK)])
    local = measure(lambda: AutoCluster().fit(block).labels_, repeats, lambda: AutoCluster().fit(block[:40_000]))

    table = Table(f"{rows:,} x {width}", "Fit", "Rows", "Seconds", "µs a row", "ARI")
    for name, fit in ("in memory", local), ("on Dask", run):
        count = len(fit.result)
        table.add(name, count, fit.seconds, 1e6 * fit.seconds / count, ari(truth[:count], fit.result))
    table = Table("Costs on Dask", "Measure", "Value")
    table.add("driver's peak, MB", idle + run.megabytes)
    table.add("workers' peak, MB", after[:, 0].max())
    table.add("workers restarted", restarts)
    for name, value in zip(("shuffled, MB", "spilled, MB", "core seconds"), (after - before).sum(0)[1:], strict=True):
        table.add(name, value)
    for (stage, start), (_, stop) in pairwise(stages):
        table.add(f"{stage}, s", stop - start)


def agreement(case: Case, table: Table, seeds: int) -> None:
    count, order = len(case.y), np.argsort(case.y, kind="stable")
    bounds = np.sort(np.random.default_rng(0).integers(0, count, 8).repeat([1, 2, 1, 1, 3, 1, 1, 1]))
    uneven = da.from_array(case.X[order], chunks=(tuple(np.diff([0, 0, *bounds, count])), -1)).persist()
    even = da.from_array(case.X, chunks=(count // 7, -1)).persist()

    def scores(X, y, **settings) -> str:
        with dask.config.set(settings):
            found = [ari(y, AutoCluster(case.metric, random_state=seed).fit(X).labels_) for seed in range(seeds)]
        return f"{found[0]:.3f} ({np.mean(found):.3f})"

    small = scores(uneven, case.y[order], **{"slashclust.range-rows": count // 4})
    table.add(case.name, scores(case.X, case.y), scores(even, case.y), scores(uneven, case.y[order]), small)


def main() -> None:
    parser = options(__doc__, ["mnist", "clinc150", "stackoverflow"])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--memory-limit", default="2GB")
    parser.add_argument("--keep", type=Path, help="a folder in which generated stores are kept for later runs")
    given = parser.parse_args()
    warnings.filterwarnings("ignore", "Sending large graph")  # the real sets are sent from this process
    shapes = [tuple(map(int, name.split("x"))) for name in given.sets if re.fullmatch(r"\d+x\d+", name)]
    if any(rows % CHUNK or width < RANK for rows, width in shapes):
        parser.error(f"a generated set needs a multiple of {CHUNK} rows, and at least {RANK} columns")
    with connected(None, given.workers, given.memory_limit, has_bars=False):  # as the command starts it
        for rows, width in shapes:
            scale(get_client(), rows, width, given.repeats, given.keep)
        if names := [name for name in given.sets if not re.fullmatch(r"\d+x\d+", name)]:
            table = Table(
                "ARI with seed 0 (mean of the seeds)", "Set", "In memory", "On Dask", "Sorted, uneven", "Small ranges"
            )
            for name in names:
                agreement(load(name, given.data), table, given.repeats)


if __name__ == "__main__":
    main()
