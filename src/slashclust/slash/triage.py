"""Which clusters are worth the density split, and which pieces of one really have a valley between them."""

import numpy as np
from scipy.special import ndtr

from slashclust.slash.principal import WIDTH, centred_sample

_SAMPLE = 256
_START = np.random.default_rng(0).standard_normal((_SAMPLE, 8), np.float32)
_NARROW = 4
_BINS = 16  # between two pieces' centres
_VALLEY_DEPTH = 0.33  # of the lower peak; a twisted chain, seen from one side, dips to about 0.4
_VALLEY_SIGMAS = 4.0


def promising_widths(X: np.ndarray, rows: np.ndarray) -> list[int]:
    """In how many principal components to look for a split: in none, if a sample looks like one Gaussian."""
    sample = centred_sample(X, rows[:_SAMPLE])[-1]
    products = sample @ sample.T
    if sample.shape[1] > _NARROW and _is_lumpy(products):
        return [WIDTH, _NARROW]
    return [] if _is_normal(_leading_scores(products)) else [_NARROW]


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


def _leading_scores(products: np.ndarray) -> np.ndarray:
    """The rows' places on up to three principal components, each of unit variance, from their inner products."""
    products = products / products.trace()
    span = np.linalg.qr(products @ (products @ (products @ _START[: len(products)])))[0]
    variances, turns = np.linalg.eigh(span.T @ products @ span)
    return span @ turns[:, -3:][:, variances[-3:] > 1e-4 * variances[-1]] * len(products) ** 0.5


def _is_normal(scores: np.ndarray) -> bool:
    """Lilliefors' test on each column, at about the 0.5% level. It notices a few large parts."""
    count = len(scores)
    expected = ndtr(np.sort(scores, axis=0))
    return bool(np.abs(expected - (np.arange(count)[:, None] + 0.5) / count).max() + 0.5 / count < 1.1 / count**0.5)


def _is_lumpy(products: np.ndarray) -> bool:
    """Whether rows lie nearer each other than their mirror images in the centre. It notices many small parts."""
    halves = products.diagonal() / 2
    to_rows, to_images = halves - products, halves + products
    np.fill_diagonal(to_rows, np.inf)
    return bool((to_rows.min(axis=1) < to_images.min(axis=1)).mean() > 0.5 + 2 / len(products) ** 0.5)
