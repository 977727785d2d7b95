"""Which rows belong nowhere."""

from collections.abc import Callable

import numpy as np

type Lengths = Callable[[np.ndarray, np.ndarray], np.ndarray]  # between the rows of two lists, in pairs

_FENCE_SPREADS = 4
_LEAST_FENCE = np.log(1.35)
_BACKGROUND_GAP = np.log(2.5)
_BACKGROUND_SHARE = 0.25
_SAMPLE = 1000
_PROBES = 48
_SUSPECTS = 8


def cluster_fences(
    clusters: np.ndarray, log_radius: np.ndarray, beside: np.ndarray, masses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The `fences`, with -inf for background scatter. `beside` is the cluster of each row's densest candidate."""
    medians, limits = fences(clusters, log_radius)
    limits[_is_background(clusters, medians, beside, masses)] = -np.inf
    return medians, limits


def fences(labels: np.ndarray, sparsity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's median sparsity, and the sparsity past which a row is not merely on its fringe.

    The fence follows the spread of the cluster's denser half, which no outlier inflates: it is far out for a Gaussian,
    and close for a cluster of even density.
    """
    sizes = np.bincount(labels)
    # Quartiles need no more than a sample, and sorting every row would show in the time of a fit.
    sampled = np.flatnonzero(np.random.default_rng(0).random(len(labels)) * sizes[labels] < _SAMPLE)
    sampled = sampled[np.argsort(sparsity[sampled])]
    ordered = sparsity[sampled[np.argsort(labels[sampled].astype(np.min_scalar_type(len(sizes))), kind="stable")]]
    counts = np.bincount(labels[sampled])
    low, median, high = (ordered[np.cumsum(counts) - counts + counts * quarter // 4] for quarter in (1, 2, 3))
    return median, high + np.maximum(_FENCE_SPREADS * (median - low), _LEAST_FENCE)


def _is_background(labels: np.ndarray, median: np.ndarray, beside: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Which clusters are only scatter around others: many of their rows list a far denser cluster."""
    is_onlooker = median[labels] - median[beside] > _BACKGROUND_GAP
    sizes = np.bincount(labels, masses)
    # A loose cluster beside some tight ones is still a cluster. Scatter lies around most of the data.
    pairs = np.unique(labels[is_onlooker].astype(np.int64) * len(sizes) + beside[is_onlooker])
    loose, tight = np.divmod(pairs, len(sizes))
    surrounds = (np.bincount(loose, minlength=len(sizes)) > 2) & (
        2 * np.bincount(loose, sizes[tight], len(sizes)) > sizes.sum()
    )
    return surrounds & (np.bincount(labels, is_onlooker) > _BACKGROUND_SHARE * np.bincount(labels))


def enclosing(labels: np.ndarray, medians: np.ndarray, masses: np.ndarray, lengths: Lengths) -> list[int]:
    """The clusters in whose midst lie several far denser ones that outweigh them: background scatter too.

    In many dimensions a row of scatter lists little but other scatter, so this is measured on samples.
    """
    sizes = np.bincount(labels, masses)
    order = np.argsort(medians, kind="stable")
    denser = np.searchsorted(medians[order], medians - _BACKGROUND_GAP)  # how many clusters are far denser than each
    suspects = np.flatnonzero((denser > 1) & (np.append(0, np.cumsum(sizes[order]))[denser] > sizes))
    member = np.empty(len(sizes), np.int32)
    member[labels] = np.arange(len(labels))
    found = []
    for suspect in suspects[np.argsort(-sizes[suspects], kind="stable")[:_SUSPECTS]]:
        rows = np.flatnonzero(labels == suspect)
        if len(rows) < _PROBES:
            continue
        probes, dense = rows[:: len(rows) // _PROBES][:_PROBES], order[: denser[suspect]]
        dense = dense[np.argsort(-sizes[dense], kind="stable")[:_SAMPLE]]
        asked = np.append(probes, member[dense])
        apart = np.sort(lengths(asked.repeat(_PROBES), np.tile(probes, len(asked))).reshape(-1, _PROBES))
        # A row in the midst of the probes is as near to one as they are to each other.
        enclosed = dense[apart[_PROBES:, 0] <= np.quantile(apart[:_PROBES, 1], 0.75)]
        if len(enclosed) > 1 and sizes[enclosed].sum() > sizes[suspect]:
            found.append(int(suspect))
    return found
