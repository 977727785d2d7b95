"""Densities, and the usual value of a threshold that the caller left out."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from slashclust.core.stored import NOT_NEGATIVE, Expect, stored
from slashclust.snn.grow import count_links

DENSITIES = ("strong_links", "links", "strength")

NOT_CORE = 0.28  # the share of rows that is enough to keep touching clusters apart, and too few to break one up
_SAMPLE_SIZE = 2048


@stored("rule")
@dataclass(frozen=True)
class Thresholds:
    """Everything that turns links into clusters. All thresholds are inclusive."""

    weighted: bool
    density: str
    eps: int | float
    core: int | float
    noise: int | float

    def check(self) -> None:
        expect = Expect(self)
        expect.one_of("density", DENSITIES)
        for threshold in "eps", "core", "noise":
            expect.number(threshold, NOT_NEGATIVE)


def densities(strengths: np.ndarray, density: str, eps: float) -> np.ndarray:
    """Each row's total link strength, or its number of links or of strong links."""
    if density == "strength":
        return np.maximum(strengths, 0).sum(axis=1, dtype=float)
    return count_links(strengths, eps if density == "strong_links" else 0)


def greatest_strength(k: int, weighted: bool) -> int:
    """The strength of a link between rows that rank each other last, and all the others alike."""
    return max(0, k * (k + 1) * (2 * k + 1) // 6 - 1) if weighted else k


def usual_share(k: int) -> float:
    """The part of their lists that linked rows well inside a cluster share at least. Short lists vary more."""
    return max(0.3, 0.72 - 1.4 / max(k, 1) ** 0.5)


def choose_eps(strengths: np.ndarray, weighted: bool, shared: float, least_links: float | None = None) -> int:
    """The strength of a link whose rows have the part `shared` of their neighbours in common.

    In many dimensions few links are that strong, so it is lowered until 40% are. It is lowered further if too few
    rows would have `least_links` strong links.
    """
    k, sample = strengths.shape[1], sampled(strengths)
    links = sample[sample >= 0]
    if not len(links):
        return min(k, 1)
    eps = min(quantile(links, 0.6), strength_at(shared, k, weighted))
    if least_links:
        weakest_needed = np.sort(sample, axis=1)[:, -min(k, ceil(least_links))]
        eps = min(eps, max(quantile(weakest_needed, NOT_CORE), quantile(links, 0.05)))
    return round(eps)


def choose_core(values: np.ndarray, density: str, k: int, not_core: float = NOT_CORE) -> float:
    """A density that most rows reach, but not a chance pair of rows."""
    if not values.any():
        return min(k, 1)
    threshold = quantile(values, not_core)
    if density == "strength":
        return max(threshold, 0.25 * quantile(values[values > 0], 0.5))
    # Along a curve nearly all links are mutual, and without the cap its ordinary rows would be gaps in it.
    return ceil(min(max(threshold, 0.15 * k), 0.8 * k, values.max()))


def strength_at(shared: float, k: int, weighted: bool) -> float:
    """The usual strength of a link whose lists have this part in common."""
    return greatest_strength(k, weighted) * shared * (0.92 if weighted else 1)


def choose_noise(values: np.ndarray, core: float) -> float:
    return min(core, 0.25 * quantile(values, 0.5)) if len(values) else 0.0


def sampled(rows: np.ndarray) -> np.ndarray:
    """A fair sample of the distinct rows, or of what belongs to them."""
    return rows[:: len(rows) // _SAMPLE_SIZE + 1]


def quantile(values: np.ndarray, share: float) -> float:
    return float(np.quantile(values, share, method="lower"))
