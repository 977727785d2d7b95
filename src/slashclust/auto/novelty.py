"""Outlier scores, and the limit past which a new row belongs to no cluster."""

from dataclasses import dataclass

import numpy as np

from slashclust.auto.constants import GAP_NEIGHBORS, LOCAL_SHARE, LOST_SHARE
from slashclust.core.stored import LENGTHS, Expect, stored
from slashclust.neighbors import Neighbors

THRESHOLD = 0.5  # the score of a row at its limit


@stored("limits")
@dataclass(frozen=True)
class Limits:
    """A row's *gap* is its mean length to its nearest few fitted rows."""

    neighbors: int
    gaps: np.ndarray  # by leaf: the widest that a new row may have

    def check(self) -> None:
        expect = Expect(self)
        expect.number("neighbors", (1, 64))
        expect.array("gaps", "float32 float64", (None,), LENGTHS)

    def scores(self, gaps: np.ndarray, leaf: np.ndarray) -> np.ndarray:
        """From 0 to 1, and `THRESHOLD` at the limit."""
        with np.errstate(all="ignore"):
            return np.where((gaps > 0) & (leaf >= 0), 1 / (1 + np.square(self.gaps[leaf] / gaps)), leaf < 0).astype(
                np.float32
            )


def mean_gaps(found: Neighbors, count: int = GAP_NEIGHBORS) -> np.ndarray:
    """Each row's gap: infinite if it lists no row."""
    is_listed = found.indices[:, :count] >= 0
    listed = is_listed.sum(axis=1, dtype=np.float32, keepdims=True)
    shares = found.distances[:, :count] / np.maximum(listed, 1)  # their sum could overflow
    return np.where(listed[:, 0] > 0, shares.sum(axis=1, where=is_listed), np.inf)


def fit_limits(gaps: np.ndarray, leaf: np.ndarray, clusters: np.ndarray, columns: int) -> Limits:
    """From fitted rows' gaps and leaves, with -1 for outliers; and each leaf's cluster."""
    rows = np.flatnonzero((leaf >= 0) & (gaps > 0) & (gaps < np.inf))
    if not len(rows):
        return Limits(GAP_NEIGHBORS, np.full(len(clusters), 1e-30))
    logs, labels = np.log(gaps[rows]), clusters[leaf[rows]]
    usual = (
        LOCAL_SHARE
        * np.bincount(labels, logs - logs.mean(), clusters.max() + 1)
        / np.maximum(np.bincount(labels, minlength=clusters.max() + 1), 1)
    )
    limit = np.quantile(logs - usual[labels], 1 - LOST_SHARE)
    return Limits(GAP_NEIGHBORS, np.exp(limit + usual[clusters]) * min(1.5, 8 ** (1 / columns)))
