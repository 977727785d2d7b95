"""Outlier scores, and the limit past which a new row belongs to no cluster.

A new row is judged by its *gap*, the length to the nearest fitted row. A fitted row is judged by its radius instead,
because the rows nearest to a stray one are often of its own kind. Each is scored against a limit that few rows pass.
"""

from dataclasses import dataclass

import numpy as np

from slashclust.auto.constants import (
    LEEWAY_VOLUME,
    LOCAL_SHARE,
    LOST_SHARE,
    MOST_LOST_SHARE,
    SIMILAR_DENSITY,
    WIDEST_LIMIT,
)
from slashclust.core.labels import relabel
from slashclust.core.stored import LENGTHS, Expect, stored
from slashclust.neighbors import Neighbors

THRESHOLD = 0.5  # the score of a row at its limit
_SAMPLE = 1000  # rows of a cluster that give its quantiles


@stored("limits")
@dataclass(frozen=True)
class Limits:
    """How far a row may be from others."""

    neighbors: int  # a gap is the mean length to so many
    gaps: np.ndarray  # by leaf: the widest that a row may have

    def check(self) -> None:
        expect = Expect(self)
        expect.number("neighbors", (1, 64))
        expect.array("gaps", "float64", (None,), LENGTHS)

    def scores(self, gaps: np.ndarray, leaf: np.ndarray) -> np.ndarray:
        """gap² / (gap² + limit²), and 1 for a row with no leaf."""
        ratios = np.minimum(self.gaps[leaf] / np.maximum(gaps, 1e-300, dtype=float), 1e100)
        return np.where(leaf < 0, 1, 1 / (1 + ratios**2)).astype(np.float32)


def mean_gaps(found: Neighbors, count: int = 1) -> np.ndarray:
    """Each row's mean length to the first `count` rows that it lists: infinite if there is none."""
    is_listed = found.indices[:, :count] >= 0
    listed = is_listed.sum(axis=1, dtype=np.float32, keepdims=True)
    shares = found.distances[:, :count] / np.maximum(listed, 1)  # their sum could overflow
    return np.where(listed[:, 0] > 0, shares.sum(axis=1, where=is_listed), np.inf)


def fit_limits(gaps: np.ndarray, radius: np.ndarray, leaf: np.ndarray, clusters: np.ndarray, columns: int) -> Limits:
    """The limits for new rows, from fitted rows with leaf -1 for the outliers, and each leaf's cluster.

    One limit for all would suit clusters of like density, so it bends only a little to each leaf. It is then held
    within what each cluster's own gaps allow, which keeps a tight cluster sharp and a loose one whole.
    """
    is_usable = (leaf >= 0) & (gaps < np.inf)
    is_telling = is_usable & ~is_lone(leaf, clusters)  # the gap of a lone row is that to another cluster
    rows = np.flatnonzero(is_telling if is_telling.any() else is_usable)
    if not len(rows):
        return Limits(1, np.full(len(clusters), 1e-30))
    # Rows that differ by less than the search resolves are at length 0.
    leaf, logs = leaf[rows], np.log(np.maximum(gaps[rows], 1e-3 * radius[rows], dtype=float))
    bends = LOCAL_SHARE * _offsets(leaf, np.log(radius[rows]), len(clusters))
    common = np.quantile(logs - bends[leaf], 1 - LOST_SHARE) + bends
    least, most = _quantiles(clusters[leaf], logs, clusters.max() + 1, 1 - MOST_LOST_SHARE, 1 - LOST_SHARE)
    limits = np.exp(np.fmin(np.fmax(common, least[clusters]), most[clusters] + np.log(WIDEST_LIMIT)))
    # In many columns this is hardly any more length. In few it spares the tail of a Gaussian, and the rows that
    # UMAP's transform puts just outside the fitted clumps.
    return Limits(1, limits * LEEWAY_VOLUME ** (1 / columns))


def is_lone(leaf: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Whether each row is a cluster by itself, as one with many copies or near copies can be."""
    labels = relabel(leaf, clusters)
    return (np.bincount(labels + 1)[labels + 1] == 1) & (labels >= 0)


def narrowed(limits: Limits, leaf: np.ndarray, gaps: np.ndarray, columns: int) -> Limits:
    """The limits, with those of lone rows set by the `gaps` of some near copies that they stand for."""
    widest = np.zeros(len(limits.gaps))
    np.maximum.at(widest, leaf, gaps)
    own = WIDEST_LIMIT * widest * LEEWAY_VOLUME ** (1 / columns)
    return Limits(limits.neighbors, np.where(widest > 0, own, limits.gaps))


def radius_limits(radius: np.ndarray, leaf: np.ndarray, clusters: np.ndarray) -> Limits:
    """The limits for fitted rows: about the same for clusters of like density, and in proportion for others."""
    labels, logs = clusters[leaf[leaf >= 0]], np.log(radius[leaf >= 0], dtype=float)
    offsets = _offsets(labels, logs, clusters.max() + 1)
    offsets -= (1 - LOCAL_SHARE) * np.clip(offsets, -np.log(SIMILAR_DENSITY), np.log(SIMILAR_DENSITY))
    return Limits(1, np.exp(np.quantile(logs - offsets[labels], 1 - LOST_SHARE) + offsets[clusters]))


def fitted_scores(limits: Limits, radius: np.ndarray, leaf: np.ndarray, is_outlier: np.ndarray) -> np.ndarray:
    """Scores from `radius_limits`. Those of the fit's outliers are moved halfway to 1, past the threshold."""
    scores = limits.scores(radius, leaf)
    return np.where(is_outlier, (1 + scores) / 2, scores)


def _offsets(labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """How far each label's mean is from that of all."""
    return np.bincount(labels, values - values.mean(), count) / np.maximum(np.bincount(labels, minlength=count), 1)


def _quantiles(labels: np.ndarray, values: np.ndarray, count: int, *shares: float) -> list[np.ndarray]:
    """For each share, each label's quantile or NaN. Sorting all rows would show in a fit's time, so this samples."""
    drawn = np.random.default_rng(0).random(len(labels)) * np.bincount(labels)[labels] < _SAMPLE
    labels, values = labels[drawn], values[drawn]
    sizes, ordered = np.bincount(labels, minlength=count), values[np.lexsort((values, labels))]
    places = (np.cumsum(sizes) - sizes + (share * sizes).astype(int) for share in shares)
    return [np.where(sizes > 0, ordered.take(place, mode="clip"), np.nan) for place in places]
