"""Densities, and the choice of any setting that the caller left out."""

from dataclasses import dataclass
from math import ceil

import numpy as np

DENSITIES = ("strong_links", "links", "strength")

_NOT_CORE = 0.28  # the share of rows that is enough to keep touching clusters apart, and too few to break one up
_SAMPLE_SIZE = 4096


@dataclass(frozen=True)
class Rule:
    """Everything that turns links into clusters. All thresholds are inclusive."""

    weighted: bool
    density: str
    eps: float
    core: float
    noise: float


def densities(strengths: np.ndarray, density: str, eps: float) -> np.ndarray:
    """Each row's total link strength, or its number of links or of strong links."""
    if density == "strength":
        return np.maximum(strengths, 0).sum(axis=1, dtype=float)
    return np.count_nonzero(strengths >= np.float64(eps if density == "strong_links" else 0), axis=1)


def greatest_strength(k: int, weighted: bool) -> int:
    """The strength of a link between rows that rank each other last, and all the others alike."""
    return max(0, k * (k + 1) * (2 * k + 1) // 6 - 1) if weighted else k


def choose_k(count: int, most: int) -> int:
    """Up to `most` neighbours, but few enough to leave room for several clusters among `count` rows."""
    return max(1, min(most, max(10, int(2 * count**0.5)), count - 1))


def k_before_gap(lengths: np.ndarray) -> int:
    """Where most lists make a clear jump, or else their whole length.

    A small input may have groups of fewer than k rows. Ranks cannot show them, but distances can.
    """
    count, k = lengths.shape
    if k < 2:
        return k
    with np.errstate(divide="ignore", invalid="ignore"):
        jumps = np.nan_to_num(lengths[:, 1:] / lengths[:, :-1], nan=1)
    ranks = 1 + jumps.argmax(axis=1)
    clear = (jumps.max(axis=1) > 4) & ((ranks > 1) | (count <= 8))  # among more rows, pairs are not clusters
    return int(_quantile(ranks[clear], 0.25)) if clear.mean() >= 0.75 else k


def usual_share(k: int) -> float:
    """The part of their lists that linked rows well inside a cluster share at least. Short lists vary more."""
    return max(0.3, 0.72 - 1.4 / max(k, 1) ** 0.5)


def choose_eps(strengths: np.ndarray, weighted: bool, shared: float, least_links: float | None = None) -> int:
    """The strength of a link whose rows have the part `shared` of their neighbours in common.

    In many dimensions few links are that strong, so it is lowered until 40% are. It is lowered further if too few
    rows would have `least_links` strong links.
    """
    k, sample = strengths.shape[1], _sample(strengths)
    links = sample[sample >= 0]
    if not len(links):
        return min(k, 1)
    eps = min(_quantile(links, 0.6), greatest_strength(k, weighted) * (shared**1.5 if weighted else shared))
    if least_links:
        weakest_needed = np.sort(sample, axis=1)[:, -min(k, ceil(least_links))]
        eps = min(eps, max(_quantile(weakest_needed, _NOT_CORE), _quantile(links, 0.05)))
    return round(eps)


def choose_core(values: np.ndarray, density: str, k: int) -> float:
    """A density that most rows reach, but not a chance pair of rows."""
    if not values.any():
        return min(k, 1)
    threshold = _quantile(values, _NOT_CORE)
    if density == "strength":
        return max(threshold, 0.25 * _quantile(values[values > 0], 0.5))
    # Along a curve nearly all links are mutual, and without the cap its ordinary rows would be gaps in it.
    return ceil(min(max(threshold, 0.15 * k), 0.8 * k, values.max()))


def choose_noise(values: np.ndarray, core: float) -> float:
    return min(core, 0.25 * _quantile(values, 0.5)) if len(values) else 0.0


def _sample(rows: np.ndarray) -> np.ndarray:
    return rows[:: len(rows) // _SAMPLE_SIZE + 1]


def _quantile(values: np.ndarray, share: float) -> float:
    return float(np.quantile(values, share, method="lower"))
