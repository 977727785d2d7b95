"""TEMPORARY: keeps the classes that do not yet declare themselves saving. Delete your lines when they do."""

from dataclasses import make_dataclass
from functools import cache

import numpy as np

NAMES = {
    "auto.structure:Structure": "structure",
    "auto.structure:Standing": "standing",
    "auto.hierarchy:Leaves": "leaves",
    "auto.hierarchy:Hierarchy": "hierarchy",
    "auto.stream:Stream": "stream",
    "graph.weighted:Graph": "graph",
    #
    "tables.values:Column": "column",
    #
    "tables.coordinates.model:ColumnModel": "column model",
    "tables.coordinates.scalars:Block": "block",
    "tables.coordinates.scalars:Scaled": "scaled",
    "tables.coordinates.terms:Levels": "levels",
    "tables.coordinates.terms:Terms": "terms",
    "tables.coordinates.terms:Embedded": "embedded",
}


@cache
def __getattr__(name):
    if name != "OldAutoCluster":
        raise AttributeError(name)
    from slashclust.auto.hierarchy import Hierarchy
    from slashclust.auto.stream import Stream
    from slashclust.auto.structure import Structure
    from slashclust.core.stored import stored
    from slashclust.neighbors import Index

    arrays = "labels_ complete_labels_ probabilities_ outlier_scores_ linkage_ leaf_labels_ masses_ inverse_"
    hints = dict.fromkeys(arrays.split(), np.ndarray) | {"exemplars_": list[np.ndarray], "layers_": list[np.ndarray]}
    hints |= {"layer_": int, "n_clusters_": int, "index_": Index, "structure_": Structure, "hierarchy_": Hierarchy}
    hints["stream_"] = Stream | None
    namespace = {"check_input": lambda self, metric, width: self.index_.check_input(metric, width)}
    return stored("AutoCluster")(make_dataclass(name, hints.items(), namespace=namespace))


def result_of(model):
    kind = __getattr__("OldAutoCluster")
    return kind(**{name: getattr(model, name) for name in kind.__dataclass_fields__})
