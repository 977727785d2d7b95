"""On a first run, idle cores compile the kernels that the command is about to need.

Numba compiles one kernel at a time in a process, as each is first called. `kernels.txt` lists those of a small table in
that order. While the command works down the list, helper processes work up it and leave their results in the cache.
A list that is out of date only costs time; `make kernels` records it anew.
"""

import gc
import pkgutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from numba.core import event, sigutils

from slashclust.cli.settings import Settings
from slashclust.core.threads import core_count

LIST = Path(__file__).with_name("kernels.txt")
_MOST_HELPERS = 3  # each spends half a second on imports, and 150 MB


class Entry(NamedTuple):
    job: str  # "fit", or "map" if only a report or --xy needs it
    kernel: str  # module:function
    signature: str


def listed() -> list[Entry]:
    return [Entry(*line.split(" ", 2)) for line in LIST.read_text(encoding="utf-8").splitlines()]


def name_of(kernel: Any) -> str:
    return f"{kernel.py_func.__module__}:{kernel.py_func.__qualname__}"


@contextmanager
def compiling_ahead(settings: Settings) -> Iterator[None]:
    """Start helpers once the block has to compile a listed kernel. They end with the block."""
    with_map = bool(settings.report or settings.xy)
    cores = min(core_count(), settings.n_jobs) if settings.n_jobs and settings.n_jobs > 0 else core_count()

    class FirstMiss(event.Listener):
        has_started = False

        def on_start(self, compiling: event.Event) -> None:
            kernel = compiling.data["dispatcher"]
            if self.has_started or not kernel.stats.cache_path:
                return
            entries = [entry for entry in listed() if with_map or entry.job == "fit"]
            names = [entry.kernel for entry in entries]
            if name_of(kernel) in names:
                self.has_started = True
                later = entries[: names.index(name_of(kernel)) : -1]
                count = min(cores - 1, _MOST_HELPERS, len(later))
                for helper in range(count):
                    with suppress(OSError):  # without it the command is only slower
                        helpers.enter_context(_helper(later[helper::count]))

        def on_end(self, _: event.Event) -> None:
            pass

    with ExitStack() as helpers, event.install_listener("numba:compile", FirstMiss()):
        yield


@contextmanager
def _helper(entries: list[Entry]) -> Iterator[None]:
    line = [sys.executable, "-P", "-m", __name__, *(f"{entry.kernel} {entry.signature}" for entry in entries)]
    with subprocess.Popen(
        line, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as helper:
        try:
            yield
        finally:
            helper.terminate()


if __name__ == "__main__":
    gc.disable()
    for argument in sys.argv[1:]:
        name, _, signature = argument.partition(" ")
        with suppress(Exception):  # the kernel has changed since it was listed
            pkgutil.resolve_name(name).compile(sigutils.normalize_signature(signature)[0])
