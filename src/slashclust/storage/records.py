"""What a model file may hold. Files name a record by its key here, so a class can move or be renamed freely.

A record's stored fields are its class's annotated fields. Changing one, or what it means, needs a new upgrade.
"""

import inspect
from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import Any, get_type_hints

import numpy as np

# UPGRADES[n - 1] turns the tree of a file in format n into one in format n + 1. Only ever append.
UPGRADES: tuple[Callable[[Any], Any], ...] = ()
FORMAT_VERSION = 1 + len(UPGRADES)

# Classes are given by their place in the package, and imported only if a file uses them.
RECORDS = {
    "AutoCluster": "auto.model:AutoCluster",
    "structure": "auto.structure:Structure",
    "standing": "auto.structure:Standing",
    "leaves": "auto.hierarchy:Leaves",
    "hierarchy": "auto.hierarchy:Hierarchy",
    "stream": "auto.stream:Stream",
    "graph": "graph.weighted:Graph",
    "SLASH": "slash.model:SLASH",
    "embedding": "slash.embedding:Embedding",
    "curve index": "slash.index:CurveIndex",
    "landmarks": "slash.index:Landmarks",
    "principal frame": "slash.frame:Frame",
    "stretches": "slash.stretches:Stretches",
    "JarvisPatrick": "snn.jarvis_patrick:JarvisPatrick",
    "SNN": "snn.model:SNN",
    "fitted links": "snn.model:FittedLinks",
    "copy lists": "snn.links:CopyLists",
    "rule": "snn.thresholds:Rule",
    "neighbors": "neighbors.space:Neighbors",
    "dense index": "neighbors.dense.index:DenseIndex",
    "row finder": "neighbors.dense.index:RowFinder",
    "code frame": "neighbors.dense.codes:Frame",
    "cells": "neighbors.dense.cells:Cells",
    "sparse index": "neighbors.sparse.space:SparseIndex",
    "sparse frame": "neighbors.sparse.frame:Frame",
    "postings": "neighbors.sparse.terms:Postings",
    "bitmaps": "neighbors.sparse.bits:Bitmaps",
    "precomputed index": "neighbors.precomputed:PrecomputedIndex",
    "distinct rows": "core.rows:DistinctRows",
    "column model": "tables.coordinates.model:ColumnModel",
    "column": "tables.values:Column",
    "block": "tables.coordinates.scalars:Block",
    "scaled": "tables.coordinates.scalars:Scaled",
    "levels": "tables.coordinates.terms:Levels",
    "terms": "tables.coordinates.terms:Terms",
    "embedded": "tables.coordinates.terms:Embedded",
}
_NAMES = {f"slashclust.{place}": name for name, place in RECORDS.items()}

# In the types below, a string stands for the record of that name.
INDEX = ("dense index", "sparse index", "precomputed index")
_PARAMETER = (type(None), bool, int, float, str)  # an estimator checks its own parameters when it uses them
_NUMBER = (int, float)
_FITTED = {
    "metric_": str,
    "n_features_in_": int,
    "feature_names_in_": list[str] | None,
    "columns_": ("column model", type(None)),
    "labels_": np.ndarray,
    "n_clusters_": int,
}
ATTRIBUTES: dict[str, dict[str, Any]] = {
    "AutoCluster": _FITTED
    | dict.fromkeys(["complete_labels_", "probabilities_", "outlier_scores_", "linkage_", "leaf_labels_"], np.ndarray)
    | {"exemplars_": list[np.ndarray], "layers_": list[np.ndarray], "layer_": int}
    | {"index_": INDEX, "structure_": "structure", "hierarchy_": "hierarchy", "stream_": ("stream", type(None))}
    | {"masses_": np.ndarray, "inverse_": np.ndarray},
    "SLASH": _FITTED
    | {"complete_labels_": np.ndarray, "gaps_": np.ndarray, "phases_": dict[str, np.ndarray]}
    | {"linkage_distance_": float, "estimated_clusters_": int, "has_gap_": bool}
    | {"embedding_": "embedding", "index_": "curve index"},
    "SNN": _FITTED
    | dict.fromkeys(["complete_labels_", "densities_", "core_sample_indices_"], np.ndarray)
    | dict.fromkeys(["eps_", "core_threshold_", "noise_threshold_"], _NUMBER)
    | {"n_neighbors_": int, "min_samples_": int | None, "index_": "fitted links"},
    "JarvisPatrick": _FITTED | {"n_neighbors_": int, "min_shared_": _NUMBER},
}


def record_class(name: str) -> Any:
    return resolve_name(f"slashclust.{RECORDS[name]}")


def record_name(kind: type) -> str | None:
    return _NAMES.get(f"{kind.__module__}:{kind.__qualname__}")


@cache
def stored_fields(name: str) -> dict[str, Any]:
    """The type of each field of a record. An estimator's fields are its parameters and its fitted attributes."""
    if name not in ATTRIBUTES:
        return get_type_hints(record_class(name))
    parameters: dict[str, Any] = dict.fromkeys(inspect.signature(record_class(name)).parameters, _PARAMETER)
    return parameters | {"random_state": (int, np.random.RandomState, type(None))} | ATTRIBUTES[name]
