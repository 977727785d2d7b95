import os
import subprocess
import sys

import pytest

from slashclust.core import memory, threads

VARIABLES = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS")


@pytest.fixture
def system(monkeypatch, tmp_path):
    """Sixteen cores, and a function that writes the process's cgroup files."""

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 16)
    monkeypatch.setattr(memory, "_PROC", tmp_path)
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(threads, "cpu_quota", memory.cpu_quota.__wrapped__)
    return write


@pytest.mark.parametrize("name", VARIABLES)
@pytest.mark.parametrize(("value", "count"), [("3", 3), ("4,2", 4), ("99", 16), ("0", 16), ("", 16), ("many", 16)])
def test_the_environment_limits_the_default(system, monkeypatch, name, value, count):
    monkeypatch.setenv(name, value)
    with threads.using_threads(None):
        assert threads.thread_count() == count
    with threads.using_threads(5):
        assert threads.thread_count() == 5


@pytest.mark.parametrize(
    ("files", "count"),
    [
        ({"self/cgroup": "0::/pod/job", "pod/cpu.max": "250000 100000", "pod/job/cpu.max": "max 100000"}, 3),
        ({"self/cgroup": "0::/", "cpu.max": "max 100000"}, 16),
        ({"self/cgroup": "3:cpu:/", "cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"self/cgroup": "3:cpu:/", "cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
    ],
)
def test_a_cgroup_quota_limits_the_default(system, files, count):
    system(files)
    assert threads.core_count() == count


def test_pythons_own_cpu_count_is_heeded():
    code = "from slashclust.core.threads import core_count; assert core_count() == 1"
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"PYTHON_CPU_COUNT": "1"}, check=True)
