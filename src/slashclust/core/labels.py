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


def compact(labels: np.ndarray) -> np.ndarray:
    """Renumber clusters from 0 without gaps, in their order."""
    return relabel(labels, np.cumsum(np.bincount(labels + 1)[1:] > 0, dtype=np.int32) - 1)


def intersect(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A cluster for each pair of labels that occurs. Neither may hold -1."""
    usual = np.empty(first.max() + 1, second.dtype)
    usual[first] = second
    odd = np.flatnonzero(usual[first] != second)  # only these need sorting
    parts = first.astype(np.int32)
    pairs = first[odd].astype(np.int64) * (int(second.max()) + 1) + second[odd]
    parts[odd] = len(usual) + np.unique(pairs, return_inverse=True)[1]
    return compact(parts)
