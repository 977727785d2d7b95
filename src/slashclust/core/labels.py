"""The numbering that every method gives its clusters."""

import numpy as np

OUTLIER = -1


def relabel(labels: np.ndarray, new_names: np.ndarray) -> np.ndarray:
    """`new_names[labels]`, with -1 staying -1."""
    return np.append(new_names, np.array(OUTLIER, np.int32))[labels]


def size_ranks(labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """For each label value, its place when the heaviest cluster comes first. Ties go to the lower value."""
    sizes = np.bincount(labels + 1, weights)[1:]
    ranks = np.empty(len(sizes), np.int32)
    ranks[np.argsort(-sizes, kind="stable")] = np.arange(len(sizes))
    return ranks


def largest_first(labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Renumber clusters 0..K-1 by falling size. Weights must be positive."""
    return relabel(labels, size_ranks(labels, weights))
