"""Densities, and the choice of any setting that the caller left out."""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from slashclust.core.threads import parallel_map
from slashclust.snn.grow import count_links, join_cores, nearest_core
from slashclust.snn.links import Links

DENSITIES = ("strong_links", "links", "strength")

_NOT_CORE = 0.28  # the share of rows that is enough to keep touching clusters apart, and too few to break one up
_FLAT_SHARE = 0.58  # linked rows in a plane share a median 0.6 of their lists, and in space 0.5
_CLEAR_GAIN = 0.05
_SAMPLE_SIZE = 2048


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
    return count_links(strengths, eps if density == "strong_links" else 0)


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
    eps = min(_quantile(links, 0.6), _strength_at(shared, k, weighted))
    if least_links:
        weakest_needed = np.sort(sample, axis=1)[:, -min(k, ceil(least_links))]
        eps = min(eps, max(_quantile(weakest_needed, _NOT_CORE), _quantile(links, 0.05)))
    return round(eps)


def choose_core(values: np.ndarray, density: str, k: int, not_core: float = _NOT_CORE) -> float:
    """A density that most rows reach, but not a chance pair of rows."""
    if not values.any():
        return min(k, 1)
    threshold = _quantile(values, not_core)
    if density == "strength":
        return max(threshold, 0.25 * _quantile(values[values > 0], 0.5))
    # Along a curve nearly all links are mutual, and without the cap its ordinary rows would be gaps in it.
    return ceil(min(max(threshold, 0.15 * k), 0.8 * k, values.max()))


class _Trial(NamedTuple):
    eps: int
    core: float
    roots: np.ndarray


def choose_eps_and_core(links: Links, weighted: bool) -> tuple[int, float]:
    """Both thresholds for strong links: the usual ones, unless trying those nearby shows better."""
    k, sample = links.strengths.shape[1], _sample(links.strengths)
    usual = choose_eps(links.strengths, weighted, usual_share(k))

    def trial(step: int) -> _Trial:
        eps = max(0, round(usual * (1 + 0.1 * step)) if weighted else usual + step * ceil(k / 40))
        values = densities(links.strengths, "strong_links", eps)
        core = choose_core(values, "strong_links", k, _NOT_CORE + 0.05 * max(step, 0))
        return _Trial(eps, core, join_cores(links, eps, values >= core))

    def scored(step: int) -> tuple[float, _Trial]:
        tried = trial(step)
        return _separation(links.indices, tried.roots) - (_CLEAR_GAIN if step else 0), tried

    # In three or more dimensions clusters touch along wide borders, and stricter thresholds may part them. In fewer,
    # where linked rows have more neighbours in common, they would only break up even regions.
    if (sample > 0).any() and _quantile(sample[sample >= 0], 0.5) < _strength_at(_FLAT_SHARE, k, weighted):
        _, best = max(parallel_map(scored, range(3)), key=lambda pair: pair[0])
    else:
        best = trial(0)
    # Specks beside a single cluster are chance, if looser thresholds take them in.
    sizes = _core_counts(best.roots)
    if len(sizes) > 1 and sizes[-2] < k / 4 and sizes[-1] > 0.95 * sizes.sum():
        best = next((tried for tried in map(trial, range(-1, -7, -1)) if len(_core_counts(tried.roots)) == 1), best)
    return best.eps, best.core


def _core_counts(roots: np.ndarray) -> np.ndarray:
    counts = np.bincount(roots + 1)[1:]
    return np.sort(counts[counts > 0])


def _separation(indices: np.ndarray, roots: np.ndarray) -> float:
    """The chance that two rows are in different clusters, less a multiple of that chance for near neighbours."""
    rows = _sample(np.arange(len(roots)))
    own, others = nearest_core(indices, roots, rows), nearest_core(indices, roots, indices[rows, :10])
    known = (own[:, None] >= 0) & (others >= 0)
    if not known.any():
        return -np.inf
    shares = np.unique(own[own >= 0], return_counts=True)[1] / np.count_nonzero(own >= 0)
    return 1 - shares @ shares - 1.5 * np.mean((own[:, None] != others)[known])


def _strength_at(shared: float, k: int, weighted: bool) -> float:
    """The usual strength of a link whose lists have this part in common."""
    return greatest_strength(k, weighted) * shared * (0.92 if weighted else 1)


def choose_noise(values: np.ndarray, core: float) -> float:
    return min(core, 0.25 * _quantile(values, 0.5)) if len(values) else 0.0


def _sample(rows: np.ndarray) -> np.ndarray:
    return rows[:: len(rows) // _SAMPLE_SIZE + 1]


def _quantile(values: np.ndarray, share: float) -> float:
    return float(np.quantile(values, share, method="lower"))
