"""Forks, threads, signals and disks."""

import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from .cases import touchy
from .child import command_for, on_linux, output_of


def test_fits_in_several_threads_at_once(result):
    X = touchy(6000)
    expected = result(X)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda n_jobs: result(X, n_jobs=n_jobs), [None, 1, 2, 3]):
            assert_array_equal(found, expected)


@on_linux
def test_a_fit_in_a_forked_child():
    lines = output_of("""
        import signal
        import pandas as pd
        X = touchy(6000)
        frame = pd.DataFrame(X[:300])
        expected = {name: way(X) for name, way in WAYS.items()}
        of_frame = WAYS["AutoCluster"](frame)
        if not os.fork():
            signal.alarm(200)  # a child that hangs must not outlive the test
            for name, way in WAYS.items():
                print(np.array_equal(way(X), expected[name]), flush=True)
            print(np.array_equal(WAYS["AutoCluster"](frame), of_frame), flush=True)
            os._exit(0)
        os.wait()
    """)
    assert lines == ["True"] * 6


# Permissions do not bind root, so the folders refuse in the way that those of a read-only image do.
_NO_CACHE = """
import errno, tempfile
def refuse(*arguments, **options):
    raise OSError(errno.EROFS, "Read-only file system")
os.makedirs = tempfile.TemporaryFile = refuse
"""


@pytest.mark.slow
def test_no_writable_cache_folder():
    command = command_for("""
        from slashclust.core.union_find import _join_all
        print(type(_join_all._cache).__name__, *(len(way(clear()[0])) for way in WAYS.values()))
    """)
    command[-1] = command[-1].replace("import slashclust as sc", _NO_CACHE + "import slashclust as sc")
    assert subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout.split() == ["NullCache"] + ["450"] * 5


@on_linux
@pytest.mark.parametrize("count", [100_000, pytest.param(10**6, marks=pytest.mark.slow)])
def test_ctrl_c_stops_a_fit_and_spoils_no_later_one(count):
    script = f"""
        X, few = touchy({count}), touchy(6000)
        for way in WAYS.values():
            expected = way(few)
            try:
                print("fitting", flush=True)
                while True:
                    way(X)
            except KeyboardInterrupt:
                print("stopped", flush=True)
            print(np.array_equal(way(few), expected), flush=True)
    """
    with subprocess.Popen(command_for(script), stdout=subprocess.PIPE, text=True) as child:
        try:
            for _ in range(5):
                assert child.stdout.readline() == "fitting\n"
                time.sleep(count / 10**6)
                child.send_signal(signal.SIGINT)
                assert [child.stdout.readline(), child.stdout.readline()] == ["stopped\n", "True\n"]
        finally:
            child.kill()


_WRITES = {"out.csv": "-o", "out.parquet": "-o", "out.npy": "-o", "model": "--save", "report.html": "--report"}


@on_linux
def test_a_failed_or_killed_write_leaves_the_old_file(tmp_path):
    np.save(tmp_path / "in.npy", touchy(600))
    for name in _WRITES:
        (tmp_path / name).write_text("old")
    script = f"""
        import resource, signal
        from slashclust.cli import main
        os.chdir("{tmp_path}")
        def run(*options):
            try:
                main(["cluster", "in.npy", "-q", *options])
            except SystemExit as ended:
                return ended.code
        run("-o", "first.csv", "--report", "first.html")
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, -1))  # writes fail part-way, as on a full disk
        for name, flag in {_WRITES}.items():
            print(run(flag, name), flush=True)
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
        os.fsync = lambda file: signal.raise_signal(signal.SIGINT)
        print(run("--save", "model"), [name for name in os.listdir() if "partial" in name], flush=True)
        os.fsync = lambda file: signal.raise_signal(signal.SIGKILL)
        run("-o", "out.csv")
    """
    ended = subprocess.run(command_for(script), capture_output=True, text=True, timeout=600)
    assert ended.stdout.splitlines() == ["1"] * 5 + ["130 []"], ended.stderr
    assert ended.returncode == -signal.SIGKILL
    assert [line.split(": ")[:2] for line in ended.stderr.splitlines() if line] == [["error", name] for name in _WRITES]
    assert {(tmp_path / name).read_text() for name in _WRITES} == {"old"}
