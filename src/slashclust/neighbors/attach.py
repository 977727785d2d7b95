"""Giving outliers their nearest cluster."""

import numpy as np

from slashclust.core.labels import relabel
from slashclust.neighbors.space import Space


def attach_outliers(space: Space, labels: np.ndarray, lists: np.ndarray | None = None) -> np.ndarray:
    """The distinct rows' labels, with each -1 replaced by the label of the nearest labelled row.

    That row is the first labelled one in the outlier's list, or else is searched for. A row stays -1 only if no
    labelled row is at a known distance from it.
    """
    labels = np.asarray(labels, np.int32)
    complete = labels.copy()
    outliers = np.flatnonzero(labels < 0)
    if len(outliers) in (0, len(labels)):
        return complete
    if lists is not None and lists.shape[1]:
        listed = relabel(lists[outliers], labels)
        complete[outliers] = listed[np.arange(len(outliers)), (listed >= 0).argmax(axis=1)]
        outliers = outliers[complete[outliers] < 0]
    if len(outliers):
        complete[outliers] = relabel(space.nearest_among(outliers, np.flatnonzero(labels >= 0)), labels)
    return complete
