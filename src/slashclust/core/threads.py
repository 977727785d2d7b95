"""The one thread pool. Work is cut into chunks that never depend on the thread count, so results do not either."""

import itertools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from typing import Any

from threadpoolctl import ThreadpoolController

from slashclust.core.errors import InputError
from slashclust.core.memory import cpu_quota

_thread_count: ContextVar[int | None] = ContextVar("thread_count", default=None)


def core_count() -> int:
    """How many cores the process may use, by its affinity, its cgroups and the usual environment variables."""
    count = min(os.process_cpu_count() or 1, cpu_quota())  # which heeds PYTHON_CPU_COUNT
    for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        if (text := os.environ.get(name, "").partition(",")[0].strip()).isdecimal():
            count = min(count, int(text) or count)
    return int(count)


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (loads the BLAS that Numba calls, so that it is limited too)

    return ThreadpoolController().select(user_api="blas")


class _Shared:
    """What concurrent fits in one process share. A forked child starts afresh, having none of the threads."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.pool = ThreadPoolExecutor(max(core_count(), 8), thread_name_prefix="slashclust")
        self.lock = threading.Lock()
        self.fits = 0
        self.blas_limit: Any = None


_shared = _Shared()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared.reset)


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Run the block's chunks on `n_jobs` threads, with BLAS held to one.

    None keeps an enclosing setting, or else takes all cores. -1 is all cores, and -2 all but one.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    count = thread_count() if n_jobs is None else n_jobs if n_jobs > 0 else max(1, core_count() + 1 + n_jobs)
    token = _thread_count.set(count)
    with _shared.lock:
        if _shared.fits == 0:
            _shared.blas_limit = _blas().limit(limits=1)
        _shared.fits += 1
    try:
        yield
    finally:
        _thread_count.reset(token)
        with _shared.lock:
            _shared.fits -= 1
            if _shared.fits == 0:
                _shared.blas_limit.restore_original_limits()


def thread_count() -> int:
    """How many threads the caller may use."""
    return _thread_count.get() or core_count()


def parallel_map[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[function(item) for item in items]`, on the pool. An error or Ctrl-C ends it after the items under way."""
    helper_count = min(thread_count(), len(items)) - 1
    if helper_count <= 0:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    tickets = itertools.count()
    failed = threading.Event()

    def work() -> None:
        token = _thread_count.set(1)  # nested maps stay on their thread
        try:
            while not failed.is_set() and (ticket := next(tickets)) < len(items):
                results[ticket] = function(items[ticket])
        except BaseException:
            failed.set()
            raise
        finally:
            _thread_count.reset(token)

    helpers = [_shared.pool.submit(work) for _ in range(helper_count)]
    try:
        work()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results


def map_chunks[Result](function: Callable[..., Result], count: int, chunk: int, *arguments: Any) -> list[Result]:
    """Call `function(start, stop, *arguments)` for each run of `chunk` items out of `count`, on the pool."""
    if 0 < count <= chunk:
        return [function(0, count, *arguments)]
    return parallel_map(lambda start: function(start, min(start + chunk, count), *arguments), range(0, count, chunk))
