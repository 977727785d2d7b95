"""Neighbour search for sparse and binary data, which are never made dense."""

from slashclust.neighbors.sparse.space import SparseIndex, SparseSpace

__all__ = ["SparseIndex", "SparseSpace"]
