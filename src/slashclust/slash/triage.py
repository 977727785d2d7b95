"""Which clusters are worth the density split, and which pieces of one really have a valley between them."""

import numpy as np
from scipy.special import ndtr

from slashclust.slash.frame import WIDTH, centred_sample, principal_axes

_SAMPLE = 256
_NARROW = 4
_BINS = 16  # between two pieces' centres
_VALLEY_DEPTH = 0.33  # of the lower peak; a twisted chain, seen from one side, dips to about 0.4
_VALLEY_SIGMAS = 4.0


def promising_widths(X: np.ndarray, rows: np.ndarray, seed: int) -> list[int]:
    """In how many principal components to look for a split: in none, if a sample looks like one Gaussian."""
    sample = centred_sample(X, rows[:_SAMPLE])[-1]
    widths = [WIDTH] if sample.shape[1] > _NARROW and _is_lumpy(sample) else []
    return [*widths, _NARROW] if widths or not _is_normal(sample @ principal_axes(sample, 3, seed)) else []


def has_valley(along: np.ndarray, across: np.ndarray, radius: float) -> bool:
    """Whether the rows thin out between two centres, at 0 and 1 `along` a line, in a tube of `radius` around it.

    Counts along a tube through one Gaussian, box or other log-concave cloud have a single peak, wherever the tube lies.
    """
    bins = np.floor((along[across <= radius] + 0.25) * _BINS)
    counts = np.bincount(bins[(bins >= 0) & (bins < 1.5 * _BINS)].astype(int), minlength=_BINS * 3 // 2)
    slabs = np.convolve(counts, np.ones(_BINS // 4), "valid")
    peaks = np.minimum(np.maximum.accumulate(slabs), np.maximum.accumulate(slabs[::-1])[::-1])
    sigmas = np.sqrt(2 * peaks + 0.75) - np.sqrt(
        2 * slabs + 0.75
    )  # Anscombe: a Poisson count's root has a fixed spread
    return bool(((slabs < _VALLEY_DEPTH * peaks) & (sigmas > _VALLEY_SIGMAS)).any())


def _is_normal(scores: np.ndarray) -> bool:
    """Lilliefors' test on each column, at about the 0.5% level. It notices a few large parts."""
    count = len(scores)
    expected = ndtr(np.sort(scores, axis=0) / scores.std(axis=0).clip(min=1e-30))
    return bool(np.abs(expected - (np.arange(count)[:, None] + 0.5) / count).max() + 0.5 / count < 1.1 / count**0.5)


def _is_lumpy(sample: np.ndarray) -> bool:
    """Whether rows lie nearer each other than their mirror images in the centre. It notices many small parts."""
    products = sample @ sample.T
    halves = products.diagonal() / 2
    np.fill_diagonal(products, 0)
    nearer = (halves - products).min(axis=1) < (halves + products).min(axis=1)
    return bool(nearer.mean() > 0.5 + 2 / len(sample) ** 0.5)
