"""How kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

Kernel = Callable[..., Any]


def _compile(function: Kernel, **options: Any) -> Any:
    # fastmath is always stated: otherwise a function would inherit it from whichever caller compiled it first.
    settings: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": False}
    return numba.njit(**settings | options)(function)


def _cached(compiled: Any) -> Kernel:
    with suppress(RuntimeError):  # no writable cache folder: each process compiles for itself
        compiled.enable_caching()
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
