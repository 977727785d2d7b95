"""Fast clustering of high-dimensional data, with nothing to tune."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that the command starts without Numba or scikit-learn.
_HOMES = {
    "AutoCluster": "auto",
    "InputError": "core.errors",
    "JarvisPatrick": "snn",
    "SLASH": "slash",
    "SNN": "snn",
    "Table": "columns",
    "assess": "tendency",
    "describe": "report",
    "knn_graph": "neighbors",
    "load": "storage",
    "shared_neighbor_graph": "graph.shared",
    "write_report": "report",
}
_MODULES = ("datasets", "hilbert", "metrics", "plot", "slash")

__all__ = [*_HOMES, *_MODULES]

if TYPE_CHECKING:
    from slashclust.core.errors import InputError as InputError


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
