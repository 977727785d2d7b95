"""AutoCluster: shared-neighbour links, a scale chosen from the data, and only the boundaries that are real."""

from slashclust.auto.model import AutoCluster

__all__ = ["AutoCluster"]
