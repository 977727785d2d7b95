"""Starting or joining a Dask cluster, for the command."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dask
from dask.utils import parse_bytes
from distributed import Client, KilledWorker, LocalCluster
from distributed.system import MEMORY_LIMIT

from slashclust.core.errors import InputError
from slashclust.core.progress import announce
from slashclust.core.threads import core_count

_LOOPBACK = "127.0.0.1"
_AMPLE_MEMORY = 2 * 10**9  # for each worker, with ranges of the usual size
_IDLE_MEMORY = 5 * 10**8  # what a worker's libraries take
_LEAST_MEMORY = 8 * 10**8


@contextmanager
def connected(scheduler: str | None, workers: int | None, memory_limit: str | None, has_bars: bool) -> Iterator[None]:
    """Run the block on `scheduler`, or else on local workers that listen on loopback only and end with the block."""
    if scheduler and (workers is not None or memory_limit):
        raise InputError("--workers and --memory-limit start a local cluster, so they do not go with --scheduler")
    with ExitStack() as stack:
        try:
            client = stack.enter_context(Client(scheduler or stack.enter_context(_local(workers, memory_limit))))
        except (OSError, ValueError) as error:
            if not scheduler:
                raise
            raise InputError(f"cannot join a scheduler at {scheduler}: {error}") from None
        stack.enter_context(dask.config.set({"slashclust.progress": has_bars}))
        announce(f"Dashboard: {client.dashboard_link}")
        if scheduler and not client.nthreads():
            announce("Waiting for a worker")
            client.wait_for_workers(1)
        try:
            yield
        except KilledWorker:
            raise InputError("workers kept dying, most likely for lack of memory: give each of them more") from None


@contextmanager
def _local(workers: int | None, memory_limit: str | None) -> Iterator[LocalCluster]:
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be at least 1, not {workers}")
    limit = _as_bytes(memory_limit) if memory_limit else 0
    workers = workers or max(1, min(core_count(), MEMORY_LIMIT // (limit or _AMPLE_MEMORY)))
    limit = limit or max(_LEAST_MEMORY, MEMORY_LIMIT // workers)
    share = min(1, (limit - _IDLE_MEMORY) / (_AMPLE_MEMORY - _IDLE_MEMORY))
    settings = {
        "slashclust.memory-share": share,
        "distributed.p2p.comm.buffer": limit // 16,  # Dask's gigabyte cannot be spilled
        # As Dask sets it, glibc maps fresh pages for every temporary array, which takes a sixth of a fit's time.
        "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**25,
        "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**23,
        "distributed.nanny.pre-spawn-environ.GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    }
    with (
        dask.config.set(settings),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=limit,
            host=_LOOPBACK,
            dashboard_address=f"{_LOOPBACK}:0",
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


def _as_bytes(size: str) -> int:
    try:
        limit = parse_bytes(size)
    except ValueError, OverflowError:
        limit = 0
    if limit < _LEAST_MEMORY:
        raise InputError(f"--memory-limit must be a size of at least 800MB, such as 4GB, not {size!r}")
    return limit
