"""Choosing thresholds by trying a few around the usual ones."""

from math import ceil
from typing import NamedTuple

import numpy as np

from slashclust.core.threads import parallel_map
from slashclust.core.union_find import components
from slashclust.snn.grow import join_cores, nearest_core
from slashclust.snn.list_length import LINE, PLANE, growth
from slashclust.snn.mutual import MutualLinks
from slashclust.snn.thresholds import (
    NOT_CORE,
    choose_core,
    choose_eps,
    densities,
    greatest_strength,
    quantile,
    sampled,
    strength_at,
    usual_share,
)

# Linked rows share a median 0.75 of their lists along a line, 0.6 in a plane and 0.5 in space.
_LINE_SHARE, _FLAT_SHARE = 0.68, 0.58
_LOOSE_SHARE = 0.35  # one chance gap cuts a line, so its links must span the longest
_VALLEY = 1.15  # how much farther a row on a real border reaches than is usual in the clusters beside it
_CLEAR_GAIN = 0.05


class _Trial(NamedTuple):
    eps: int
    core: float
    roots: np.ndarray


def choose_eps_and_core(links: MutualLinks, lengths: np.ndarray, weighted: bool) -> tuple[int, float]:
    """Both thresholds for strong links: the usual ones, unless trying those nearby shows better."""
    k, spacing = links.strengths.shape[1], growth(lengths)
    if spacing > LINE and _shares(links, weighted, _LINE_SHARE):
        return choose_eps(links.strengths, weighted, _LOOSE_SHARE), ceil(_LOOSE_SHARE * k)
    usual = choose_eps(links.strengths, weighted, usual_share(k))

    def trial(step: int) -> _Trial:
        eps = _stepped(usual, step, k, weighted)
        values = densities(links.strengths, "strong_links", eps)
        core = choose_core(values, "strong_links", k, NOT_CORE + 0.05 * max(step, 0))
        return _Trial(eps, core, join_cores(links, eps, values >= core))

    def scored(step: int) -> tuple[float, _Trial]:
        tried = trial(step)
        return _separation(links.indices, tried.roots) - (_CLEAR_GAIN if step else 0), tried

    # In three or more dimensions clusters touch along wide borders, and stricter thresholds may part them. In fewer,
    # where linked rows have more neighbours in common, they also break up even regions, so they must cut at valleys.
    if not _shares(links, weighted, _FLAT_SHARE):
        _, best = max(parallel_map(scored, range(3)), key=lambda pair: pair[0])
    else:
        steps = (0, 2, 4) if spacing > PLANE else (0,)
        best = _best_at_valleys(parallel_map(trial, steps), links.indices, lengths)
    # Specks beside a single cluster are chance, if looser thresholds take them in.
    sizes = _core_counts(best.roots)
    if len(sizes) > 1 and sizes[-2] < k / 4 and sizes[-1] > 0.95 * sizes.sum():
        best = next((tried for tried in map(trial, range(-1, -7, -1)) if len(_core_counts(tried.roots)) == 1), best)
    return best.eps, best.core


def choose_min_shared(links: MutualLinks, lengths: np.ndarray, weighted: bool) -> int:
    """The threshold for Jarvis-Patrick: the usual one, or a stricter one that cuts at valleys."""
    (count, k), spacing = links.indices.shape, growth(lengths)
    if spacing > LINE and _shares(links, weighted, _LINE_SHARE):
        return choose_eps(links.strengths, weighted, _LOOSE_SHARE)
    usual = choose_eps(links.strengths, weighted, 0.6)

    def trial(step: int) -> _Trial:
        eps = _stepped(usual, step, k, weighted)
        roots = join_cores(links, eps, np.ones(count, bool))
        return _Trial(eps, 0, np.where(np.bincount(roots)[roots] > k // 2, roots, np.int32(-1)))

    if spacing <= PLANE:  # in many dimensions it already leaves many rows alone
        return usual
    return _best_at_valleys(parallel_map(trial, range(4)), links.indices, lengths).eps


def _shares(links: MutualLinks, weighted: bool, share: float) -> bool:
    """Whether most linked rows have this part of their lists in common, or there are no links to tell."""
    sample = sampled(links.strengths)
    return not (sample > 0).any() or quantile(sample[sample >= 0], 0.5) >= strength_at(share, sample.shape[1], weighted)


def _stepped(eps: int, step: int, k: int, weighted: bool) -> int:
    stepped = round(eps * (1 + 0.1 * step)) if weighted else eps + step * ceil(k / 40)
    return min(max(0, stepped), greatest_strength(k, weighted))


def _best_at_valleys(trials: list[_Trial], indices: np.ndarray, lengths: np.ndarray) -> _Trial:
    """The first trial, unless another clearly parts more at density valleys than it does elsewhere."""
    if len(trials) == 1:
        return trials[0]
    merits = np.array(parallel_map(lambda tried: _valley_merit(indices, lengths[:, -1], tried.roots), trials))
    merits[0] += _CLEAR_GAIN
    return trials[merits.argmax()]


def _valley_merit(indices: np.ndarray, reach: np.ndarray, roots: np.ndarray) -> float:
    """The entropy of the clusters that valleys part, less that of all further parting and the share left out."""
    rows = sampled(np.arange(len(roots)))
    own, others = nearest_core(indices, roots, rows), nearest_core(indices, roots, indices[rows, :10])
    rows, others = rows[own >= 0], others[own >= 0]
    names, clusters, sizes = np.unique(own[own >= 0], return_inverse=True, return_counts=True)
    usual_reach = reach[rows[np.lexsort((reach[rows], clusters))[np.cumsum(sizes) - sizes + sizes // 2]]]

    places, ranks = np.nonzero(others != names[clusters, None])
    known = np.isin(others[places, ranks], names)
    places, beyond = places[known], np.searchsorted(names, others[places, ranks][known])
    sides = np.sort([clusters[places], beyond], axis=0)
    is_deep = reach[rows[places]] / _VALLEY > usual_reach[sides].max(axis=0)
    borders, border_of = np.unique(sides[0] * len(names) + sides[1], return_inverse=True)
    shallow = borders[np.bincount(border_of, is_deep) < 0.5 * np.bincount(border_of)]
    real = _entropy(np.bincount(components(len(names), *np.divmod(shallow, len(names))), sizes))
    return real - (_entropy(sizes) - real) - float(np.mean(own < 0))


def _entropy(sizes: np.ndarray) -> float:
    shares = sizes[sizes > 0] / sizes.sum()
    return -float(shares @ np.log(shares))


def _core_counts(roots: np.ndarray) -> np.ndarray:
    counts = np.bincount(roots + 1)[1:]
    return np.sort(counts[counts > 0])


def _separation(indices: np.ndarray, roots: np.ndarray) -> float:
    """The chance that two rows are in different clusters, less a multiple of that chance for near neighbours."""
    rows = sampled(np.arange(len(roots)))
    own, others = nearest_core(indices, roots, rows), nearest_core(indices, roots, indices[rows, :10])
    known = (own[:, None] >= 0) & (others >= 0)
    if not known.any():
        return -np.inf
    shares = np.unique(own[own >= 0], return_counts=True)[1] / np.count_nonzero(own >= 0)
    return 1 - shares @ shares - 1.5 * np.mean((own[:, None] != others)[known])
