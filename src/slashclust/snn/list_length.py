"""How many neighbours to list when the caller does not say."""

import numpy as np

from slashclust.core.labels import OUTLIER, relabel
from slashclust.graph.shared import link_strengths
from slashclust.neighbors import Neighbors
from slashclust.snn.grow import join_cores
from slashclust.snn.mutual import MutualLinks
from slashclust.snn.thresholds import quantile, sampled

LINE, PLANE = 1.7, 1.25  # the least `growth` of rows along curves, and of rows on a surface
_SHORTEST_LIST = 8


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
    return int(quantile(ranks[clear], 0.25)) if clear.mean() >= 0.75 else k


def k_within_pieces(found: Neighbors) -> int:
    """The lists' whole length, unless much of them spans gaps that short lists respect, as between a spiral's arms."""
    count, k = found.indices.shape
    if k <= _SHORTEST_LIST or growth(found.distances) > LINE:
        return k
    short = np.ascontiguousarray(found.indices[:, :_SHORTEST_LIST])
    pieces = join_cores(MutualLinks(short, link_strengths(short, False)), 2, np.ones(count, bool))
    pieces[np.bincount(pieces)[pieces] < _SHORTEST_LIST] = OUTLIER
    own, listed = sampled(pieces)[:, None], relabel(sampled(found.indices), pieces)
    crossing = ((listed != own) & (listed >= 0) & (own >= 0)).mean(axis=0)
    if np.mean(own < 0) > 0.05 or crossing.mean() < 0.15 or crossing[:4].mean() > 0.005:
        return k
    return max(_SHORTEST_LIST, int(np.argmax(crossing > 0.1)))


def growth(lengths: np.ndarray) -> float:
    """How much farther twice as many neighbours lie: 2 along a line, 1.41 in a plane, and near 1 in many dimensions."""
    k = lengths.shape[1]
    if k < _SHORTEST_LIST:
        return 1.0
    rungs = sampled(lengths)[:, [k // 4 - 1, k // 2 - 1, k - 1]].astype(float)
    rungs = rungs[(rungs[:, 0] > 0) & (rungs[:, -1] < np.inf)]
    return float(np.median(rungs[:, 1:] / rungs[:, :-1], axis=0).min()) if len(rungs) else 1.0
