"""The memory and processor time that the process is allowed. Work that it cannot hold is refused, not killed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from math import ceil, inf
from pathlib import Path

_PROC, _CGROUPS = Path("/proc"), Path("/sys/fs/cgroup")
_TRIFLE = 2**25  # bytes; not worth asking the system about
# For each version of cgroups: the folder, the file with the cap, and the statistic for memory that cannot be dropped.
_CGROUP_FILES = {"": ("", "memory.max", "anon"), "memory": ("memory", "memory.limit_in_bytes", "total_rss")}


def fits(size: float) -> bool:
    """Whether the process could get `size` more bytes."""
    return size < _TRIFLE or size <= free_bytes()


def require(size: float, work: str) -> None:
    """Raise MemoryError unless `size` more bytes fit. `work` starts the message."""
    if not fits(size):
        raise MemoryError(
            f"{work} needs at least {size / 1e9:,.2f} GB more, but only {max(free_bytes(), 0) / 1e9:,.2f} GB are free. "
            "AutoCluster and knn_graph can work through dense data in parts: "
            "pass a Dask array, or give the command --workers"
        )


def free_bytes() -> float:
    """The most that the machine, the process's cgroups and its resource limits allow it to add, swap included.

    Only Linux, which promises memory that it lacks, is asked. Elsewhere this is infinite.
    """
    machine, own = _numbers(_PROC / "meminfo"), _numbers(_PROC / "self/status")
    swap = 1024 * machine.get("SwapFree", 0)
    limits = dict(re.findall(r"^Max (address space|data size) +(\d+)", _text(_PROC / "self/limits"), re.MULTILINE))
    return min(
        1024 * machine.get("MemAvailable", inf) + swap,
        float(limits.get("address space", inf)) - 1024 * own.get("VmSize", 0),
        float(limits.get("data size", inf)) - 1024 * own.get("VmData", 0),
        *_room_in_cgroups(swap),
    )


@cache
def cpu_quota() -> float:
    """How many cores' worth of time the process's cgroups allow, rounded up; infinite if they set no quota."""
    quota = inf
    for controller, group in re.findall(r"^\d+:(|cpu|cpu,cpuacct):/(.*)$", _text(_PROC / "self/cgroup"), re.MULTILINE):
        for part in (Path(group), *Path(group).parents):
            names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controller else ("cpu.max",)
            match " ".join(_text(_CGROUPS / controller / part / name) for name in names).split():
                case [time, period] if time.isdigit():
                    quota = min(quota, ceil(int(time) / int(period)))
    return quota


def _room_in_cgroups(swap: float) -> Iterator[float]:
    for controller, group in re.findall(r"^\d+:(|memory):/(.*)$", _text(_PROC / "self/cgroup"), re.MULTILINE):
        top, cap_file, statistic = _CGROUP_FILES[controller]
        for part in (Path(group), *Path(group).parents):  # a cap on any group above also binds
            folder = _CGROUPS / top / part
            if (cap := _cap(folder / cap_file)) < inf:
                held = _numbers(folder / "memory.stat").get(statistic, 0)
                yield cap - held + min(swap, _cap(folder / "memory.swap.max"))


def _cap(path: Path) -> float:
    return float(text) if (text := _text(path).strip()).isdigit() else inf


def _numbers(path: Path) -> dict[str, float]:
    return {name: float(value) for name, value in re.findall(r"^(\w+):?\s+(\d+)", _text(path), re.MULTILINE)}


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace")
    return ""
