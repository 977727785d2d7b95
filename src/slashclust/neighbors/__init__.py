"""Nearest-neighbour search for every input type and metric."""

from slashclust.neighbors.attach import attach_outliers
from slashclust.neighbors.dispatch import open_space
from slashclust.neighbors.space import Extension, Index, Neighbors, Space

__all__ = ["Extension", "Index", "Neighbors", "Space", "attach_outliers", "open_space"]
