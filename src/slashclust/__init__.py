"""Fast clustering of high-dimensional data, with nothing to tune."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Names load on first use, so that the command starts without Numba or scikit-learn.
_HOMES = {
    "AutoCluster": "auto",
    "Counts": "tables.counts",
    "InputError": "core.errors",
    "JarvisPatrick": "snn",
    "NeighborsTransformer": "integrations",
    "SLASH": "slash",
    "SNN": "snn",
    "Table": "tables",
    "assess": "tendency",
    "canopies": "snn",
    "compare": "auto.drift",
    "describe": "report",
    "knn_graph": "knn",
    "layout": "projection",
    "load": "storage",
    "near_duplicates": "duplicates",
    "shared_neighbor_graph": "graph.shared",
    "write_report": "report",
}
_MODULES = ("datasets", "hilbert", "integrations", "metrics", "plot", "slash", "snn")

__all__ = [*_HOMES, *_MODULES]

if TYPE_CHECKING:  # the same names, for type checkers and editors
    from slashclust import datasets as datasets
    from slashclust import hilbert as hilbert
    from slashclust import integrations as integrations
    from slashclust import metrics as metrics
    from slashclust import plot as plot
    from slashclust import slash as slash
    from slashclust import snn as snn
    from slashclust.auto import AutoCluster as AutoCluster
    from slashclust.auto.drift import compare as compare
    from slashclust.core.errors import InputError as InputError
    from slashclust.duplicates import near_duplicates as near_duplicates
    from slashclust.graph.shared import shared_neighbor_graph as shared_neighbor_graph
    from slashclust.integrations import NeighborsTransformer as NeighborsTransformer
    from slashclust.knn import knn_graph as knn_graph
    from slashclust.projection import layout as layout
    from slashclust.report import describe as describe
    from slashclust.report import write_report as write_report
    from slashclust.slash import SLASH as SLASH
    from slashclust.snn import SNN as SNN
    from slashclust.snn import JarvisPatrick as JarvisPatrick
    from slashclust.snn import canopies as canopies
    from slashclust.storage import load as load
    from slashclust.tables import Table as Table
    from slashclust.tables.counts import Counts as Counts
    from slashclust.tendency import assess as assess
else:

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return import_module(f"{__name__}.{name}")
        if name in _HOMES:
            return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
