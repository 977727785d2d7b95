"""Nearest-neighbour search for every input type and metric."""

from slashclust.neighbors.graph import knn_graph, open_space
from slashclust.neighbors.outliers import attach_outliers
from slashclust.neighbors.space import Extension, Index, Neighbors, Space

__all__ = ["Extension", "Index", "Neighbors", "Space", "attach_outliers", "knn_graph", "open_space"]
