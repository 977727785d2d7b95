"""How kernels are compiled."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

type Kernel = Callable[..., Any]


@cache
def package_digest() -> bytes:
    """A hash of all the package's source."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


class _CacheFile(IndexDataCacheFile):
    def save(self, key: tuple, data: Any) -> None:
        """Name the code by its signature and write it before the index, so that processes may compile at once."""
        name = f"{self._index_name.removesuffix('.nbi')}.{hashlib.sha256(repr(key[:2]).encode()).hexdigest()[:12]}.nbc"
        self._save_data(name, data)
        self._save_index(self._load_index() | {key: name})


class _PackageCache(FunctionCache):
    """Numba stamps a kernel with its own file alone, but helpers and constants from other files are compiled in."""

    def __init__(self, function: Kernel) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp(), package_digest()
        self._cache_file = _CacheFile(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first import all that it needs to compile, which takes longer than a small fit."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def _compile(function: Kernel, **options: Any) -> Any:
    # fastmath is always stated: otherwise a function would inherit it from whichever caller compiled it first.
    settings: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": False}
    return numba.njit(**settings | options)(function)


def _cached(compiled: Any) -> Kernel:
    with suppress(RuntimeError):  # no writable cache folder: each process compiles for itself
        compiled._cache = _PackageCache(compiled.py_func)
    return compiled


def kernel(function: Kernel) -> Kernel:
    """Compile a function that releases the GIL and is cached on disk."""
    return _cached(_compile(function))


def summing_kernel(function: Kernel) -> Kernel:
    """Like `kernel`, but floating-point sums may be regrouped, which lets them use vector instructions."""
    return _cached(_compile(function, fastmath={"reassoc", "contract"}))


def inner(function: Kernel) -> Kernel:
    """Compile a small function that only kernels call. Without a Python wrapper it compiles faster."""
    return _compile(function, no_cpython_wrapper=True, forceinline=True)
