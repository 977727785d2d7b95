"""Inputs too large: refused quickly and clearly, and only if they must be."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp

import slashclust as sc
from slashclust import footprint
from slashclust.core import memory

from .cases import assert_found, clear, topics
from .child import on_linux, output_of


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.broadcast_to(0.0, (10**9 + 1, 8)), "1,000,000,001 rows, and the limit is 1,000,000,000"),
        (np.broadcast_to(0.0, (9, 2**24 + 1)), "16,777,217 columns, and the limit is 16,777,216"),
        (sp.coo_array((10**12, 8)), "1,000,000,000,000 rows, and the limit"),
        (sp.coo_array((9, 2**41)), "columns, and the limit is 1,099,511,627,776"),
    ],
    ids=["rows", "columns", "sparse rows", "sparse columns"],
)
def test_a_shape_past_the_limits_is_refused(result, X, message):
    with pytest.raises(sc.InputError, match=message):
        result(X)


def test_hashed_features_may_have_billions_of_columns(cluster):
    X, y = topics()
    X = sp.csr_array(X)
    assert_found(y, cluster(sp.csr_array((X.data, X.indices.astype(np.int64) << 31, X.indptr), (len(y), 2**40))))


def test_a_file_that_claims_a_huge_shape_is_refused(cluster):
    with pytest.raises(sc.InputError, match="and the limit is"):
        cluster(sp.coo_array(([1.0], ([0], [0])), (10**12, 8)))


@on_linux
@pytest.mark.parametrize("cap", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_under_a_cap_only_what_cannot_fit_is_refused(cap, tmp_path):
    lines = output_of(f"""
        import resource
        from slashclust.cli import main
        X = np.random.default_rng(0).integers(256, size=(4_000_000, 8), dtype=np.uint8)
        np.save("{tmp_path}/in.npy", X)
        few = touchy(300, 8).astype(np.uint8)
        copies = np.resize(few, (1_500_000, 8))
        for way in WAYS.values():
            way(few)
        import slashclust.cli.commands
        field = {{"RLIMIT_AS": "VmSize:", "RLIMIT_DATA": "VmData:"}}["{cap}"]
        words = open("/proc/self/status").read().split()
        resource.setrlimit(resource.{cap}, (1024 * int(words[words.index(field) + 1]) + 500_000_000, -1))
        for name, way in WAYS.items():
            try:
                way(X)
            except MemoryError as error:
                print(error)
        print(len(sc.SNN(n_jobs=1).fit_predict(copies)))
        sys.stderr = sys.stdout
        try:
            main(["cluster", "{tmp_path}/in.npy", "-q"])
        except SystemExit as ended:
            print(ended.code)
    """)
    *refusals, labelled, command, code = lines
    assert len(refusals) == 5 and (labelled, code) == ("1500000", "1")
    assert all("4,000,000 rows needs at least" in line and "Dask" in line for line in (*refusals, command)), command


def test_a_copy_that_cannot_fit_is_refused(result, monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda: 1e9)
    with pytest.raises(MemoryError, match=r"a copy of the data as rows of float64 needs at least 8\.00 GB"):
        result(np.broadcast_to(1, (10**6, 1000)))


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {}, 9_216_000),
        ("0::/a/b", {"a/memory.max": 5000, "a/memory.stat": "file 9\nanon 1000", "a/memory.swap.max": 0}, 4000),
        ("0::/a/b", {"a/memory.max": "max", "a/b/memory.max": 5000}, 1_029_000),
        ("4:memory:/x", {"memory/memory.limit_in_bytes": 5000, "memory/memory.stat": "total_rss 3000"}, 1_026_000),
    ],
    ids=["no cap", "cap above", "cap and swap", "version 1 in a container"],
)
def test_free_memory_respects_cgroups(groups, files, expected, tmp_path, monkeypatch):
    files = files | {"meminfo": "MemAvailable:  8000 kB\nSwapFree:  1000 kB", "self/cgroup": groups}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_PROC", tmp_path)
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert memory.free_bytes() == expected


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("width", [1, 40])
def test_the_estimate_is_a_floor_but_no_idle_one(result, width):
    X = clear(60_000, width)[0]
    result(X[:2000])
    name, k = {
        "auto": ("AutoCluster", 0),
        "slash": ("SLASH", 0),
        "snn": ("SNN", 40),
        "jarvis-patrick": ("SNN", 20),
        "knn_graph": ("knn_graph", 15),
    }[result.method]
    assert 0.2 < footprint.least_bytes(X, "euclidean", name, k, *X.shape) / peak_bytes(lambda: result(X, n_jobs=1)) < 1


def test_copies_take_linear_memory(result):
    X = np.vstack([clear()[0], np.zeros((100_000, 6))])
    result(X[:2000])
    assert peak_bytes(lambda: result(X)) < 300 * len(X)


@pytest.mark.slow
def test_more_than_two_billion_values(result):
    count, width = 2**17 + 4096, 2**14
    y = np.minimum(np.arange(count) // 2**14, 8)  # the last class lies wholly past value 2**31
    X, rng = np.zeros((count, width), np.uint8), np.random.default_rng(0)
    X[:, -16:] = rng.integers(30, 220, (9, 16))[y] + np.rint(rng.normal(0, 3, (count, 16)))
    found = result(X)
    if result.method == "knn_graph":
        assert (y[found] == y[:, None]).all()
    else:
        assert_found(y, found)
