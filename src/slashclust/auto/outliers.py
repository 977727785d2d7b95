"""Which rows belong nowhere."""

import numpy as np

_FENCE_SPREADS = 1.5
_LEAST_FENCE = np.log(1.35)
_BACKGROUND_GAP = np.log(2.5)
_BACKGROUND_SHARE = 0.25
_SAMPLE = 200


def cluster_fences(
    clusters: np.ndarray, log_radius: np.ndarray, beside: np.ndarray, masses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The `fences`, with -inf for background scatter. `beside` is the cluster of each row's densest candidate."""
    medians, limits = fences(clusters, log_radius)
    limits[_is_background(clusters, medians, beside, masses)] = -np.inf
    return medians, limits


def fences(labels: np.ndarray, sparsity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's median sparsity, and the sparsity past which a row is not merely on its fringe.

    The fence follows the cluster's own spread: far out for a Gaussian, and close for a cluster of even density.
    """
    sizes = np.bincount(labels)
    # Quartiles need no more than a sample, and sorting every row would show in the time of a fit.
    sampled = np.flatnonzero(np.random.default_rng(0).random(len(labels)) * sizes[labels] < 5 * _SAMPLE)
    ordered = sparsity[sampled][np.lexsort((sparsity[sampled], labels[sampled]))]
    counts = np.bincount(labels[sampled])
    low, median, high = (ordered[np.cumsum(counts) - counts + counts * quarter // 4] for quarter in (1, 2, 3))
    return median, high + np.maximum(_FENCE_SPREADS * (high - low), _LEAST_FENCE)


def _is_background(labels: np.ndarray, median: np.ndarray, beside: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Which clusters are only scatter around others: most of their rows have a far denser cluster among their nearest."""
    is_onlooker = median[labels] - median[beside] > _BACKGROUND_GAP
    sizes = np.bincount(labels, masses)
    # A loose cluster at one side of a tight one is still a cluster. Scatter lies around several.
    pairs = np.unique(labels[is_onlooker].astype(np.int64) * len(sizes) + beside[is_onlooker])
    surrounds_several = np.bincount(pairs // len(sizes), minlength=len(sizes)) > 1
    return surrounds_several & (np.bincount(labels, is_onlooker) > _BACKGROUND_SHARE * sizes)
