"""Which rows belong nowhere."""

from collections.abc import Callable

import numpy as np

from slashclust.auto.links import Surroundings
from slashclust.partitioned import Each, Part, Partition
from slashclust.partitioned.labels import Drawn, draw_rows

type Lengths = Callable[[np.ndarray, np.ndarray], np.ndarray]  # between the rows of two lists, in pairs

_FENCE_SPREADS = 4
_LEAST_FENCE = np.log(1.35)
_BACKGROUND_GAP = np.log(2.5)
_BACKGROUND_SHARE = 0.25
_SAMPLE = 1000
_PROBES = 48
_SUSPECTS = 8
_DENSE_COPIES = 5  # a row with this many copies is no outlier, however far the next row is
_JUDGED_PER_CLUSTER = 2000  # the fewest rows that a cluster's fence is set by


def find_outliers(
    rows: Partition,
    clusters: Each[np.ndarray],
    around: Each[Surroundings],
    nearest: Each[np.ndarray],
    densest: Each[np.ndarray],
    may_be_scatter: bool,
) -> Each[np.ndarray]:
    """Whether each own row is past its cluster's fence or has no neighbour, unless that is all of them."""
    drawn = draw_rows(rows, clusters, _JUDGED_PER_CLUSTER)
    sample = rows.gather(rows.map(_judged_rows, rows.parts, drawn, clusters, around, nearest, densest))
    ids, stands_for, masses, labels, radius, beside, is_alone = map(np.concatenate, zip(*sample, strict=True))
    medians, limits = fences(labels, np.log(radius))
    if may_be_scatter:
        limits[_is_background(labels, medians, beside, stands_for)] = -np.inf
    if rows.has_lengths:
        limits[enclosing(labels, medians, stands_for, lambda a, b: rows.lengths(ids[a], ids[b]))] = -np.inf
    all_are = _is_past(radius, limits[labels], is_alone, masses / rows.usual_mass).all()
    return rows.map(_flag, rows.parts, clusters, around, nearest, limits, bool(all_are))


def _judged_rows(
    part: Part, drawn: Drawn, clusters: np.ndarray, around: Surroundings, nearest: np.ndarray, densest: np.ndarray
) -> tuple[np.ndarray, ...]:
    rows = drawn.rows
    facts = clusters[rows], around.radius[rows], clusters[densest[rows]], nearest[rows] < 0
    return part.ids[rows], drawn.masses, part.masses[rows], *facts


def _flag(
    part: Part, clusters: np.ndarray, around: Surroundings, nearest: np.ndarray, limits: np.ndarray, spare_all: bool
) -> np.ndarray:
    own = slice(part.own)
    is_past = _is_past(around.radius[own], limits[clusters[own]], nearest < 0, part.masses[own] / part.usual_mass)
    return is_past & (not spare_all)


def _is_past(radius: np.ndarray, limits: np.ndarray, is_alone: np.ndarray, copies: np.ndarray) -> np.ndarray:
    return ((np.log(radius) > limits) | is_alone) & (copies < _DENSE_COPIES)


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
