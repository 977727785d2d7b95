"""Checks that a model's parts agree. Kernels trust their indices, and a checksum proves nothing about those."""

from slashclust.storage.checks.methods import check_model

__all__ = ["check_model"]
