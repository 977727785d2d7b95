"""Which rows belong nowhere."""

from collections.abc import Callable

import numpy as np

from slashclust.auto.constants import (
    EVEN_SPREAD,
    FENCE_SPREADS,
    FEW_VALUES,
    LEAST_FENCE,
    MANY_COPIES,
    SCATTER_GAP,
    TAIL_SPREADS,
)
from slashclust.auto.links import Links, Surroundings, link_count
from slashclust.auto.measure import Linked
from slashclust.partitioned import Each, Part
from slashclust.partitioned.labels import Drawn, draw_rows

type Lengths = Callable[[np.ndarray, np.ndarray], np.ndarray]  # between the rows of two lists, in pairs

_BACKGROUND_SHARE = 0.25
_SAMPLE = 1000
_PROBES = 48
_SUSPECTS = 8
_JUDGED_PER_CLUSTER = 2000  # the fewest rows that a cluster's fence is set by


def find_outliers(linked: Linked, clusters: Each[np.ndarray]) -> tuple[Each[np.ndarray], Each[np.ndarray]]:
    """Whether each row and ghost is an outlier, and whether each own row has so many copies that it is a cluster.

    Either is past its cluster's fence or has no neighbour, unless that is true of all rows.
    """
    rows = linked.rows
    is_alone = rows.map(_is_alone, rows.parts, linked.links)
    drawn = draw_rows(rows, clusters, _JUDGED_PER_CLUSTER)
    sample = rows.gather(rows.map(_judged_rows, rows.parts, drawn, clusters, linked.around, is_alone, linked.densest))
    ids, stands_for, labels, log_radius, inverse_dimension, beside, alone = map(
        np.concatenate, zip(*sample, strict=True)
    )
    medians, limits = _fences(labels, log_radius, min(1, np.median(inverse_dimension)), link_count(rows.distinct))
    limits[_is_background(labels, medians, beside, stands_for)] = -np.inf
    if rows.has_lengths:
        limits[_enclosing(labels, medians, stands_for, lambda a, b: rows.lengths(ids[a], ids[b]))] = -np.inf
    all_are = bool(((log_radius > limits[labels]) | alone).all())
    are_categories = len(limits) == 1 and rows.distinct <= FEW_VALUES and rows.usual_mass >= MANY_COPIES
    flags = rows.map(_flag, rows.parts, clusters, linked.around, is_alone, limits, all_are, are_categories)
    is_outlier, is_cluster = rows.split(flags, 2)
    return rows.keep(rows.share(is_outlier), is_cluster)


def _is_alone(part: Part, links: Links) -> np.ndarray:
    return links.neighbors[: part.own, 0] < 0


def _judged_rows(
    part: Part, drawn: Drawn, clusters: np.ndarray, around: Surroundings, is_alone: np.ndarray, densest: np.ndarray
) -> tuple[np.ndarray, ...]:
    rows = drawn.rows
    facts = np.log(around.radius[rows]), around.inverse_dimension[rows], clusters[densest[rows]], is_alone[rows]
    return part.ids[rows], drawn.masses, clusters[rows], *facts


def _flag(
    part: Part,
    clusters: np.ndarray,
    around: Surroundings,
    is_alone: np.ndarray,
    limits: np.ndarray,
    spare_all: bool,
    are_categories: bool,
) -> tuple[np.ndarray, np.ndarray]:
    own = slice(part.own)
    is_past = ((np.log(around.radius[own]) > limits[clusters[own]]) | is_alone) & (not spare_all)
    is_cluster = is_past & (part.masses[own] >= MANY_COPIES * part.usual_mass) | are_categories
    return is_past & ~is_cluster, is_cluster


def _fences(
    labels: np.ndarray, log_radius: np.ndarray, inverse_dimension: float, links: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's median log radius, and that past which a row is not merely in its tail.

    The fence follows the cluster's quartiles, which few outliers move. Where chance explains their
    spread, the cluster is even and has an edge. Where it does not, the cluster thins out, and the fence lies far off.
    """
    sizes = np.bincount(labels)
    # Quartiles need no more than a sample, and sorting every row would show in the time of a fit.
    sampled = np.flatnonzero(np.random.default_rng(0).random(len(labels)) * sizes[labels] < _SAMPLE)
    sampled = sampled[np.argsort(log_radius[sampled])]
    ordered = log_radius[sampled[np.argsort(labels[sampled].astype(np.min_scalar_type(len(sizes))), kind="stable")]]
    counts = np.bincount(labels[sampled])
    low, median, high = (ordered[np.cumsum(counts) - counts + counts * quarter // 4] for quarter in (1, 2, 3))
    doubt = np.minimum(5 / np.sqrt(sizes), 1)  # a small cluster cannot show that it is even
    spread = np.maximum(median - low, doubt * inverse_dimension / links**0.5 / 2)
    even = EVEN_SPREAD * (inverse_dimension / links) ** 0.5 * (1 - doubt)
    tail = TAIL_SPREADS * inverse_dimension * np.sqrt(np.maximum(((high - low) / 2) ** 2 - even**2, 0))
    farthest = np.log(4) + inverse_dimension / 2 * np.log(sizes)  # that a Gaussian's rows reach
    edge = np.log(4) * min(inverse_dimension, 1 / 3)  # a row on the edge of a box has a quarter of the usual room
    least = max(np.log(LEAST_FENCE), edge, 3 * inverse_dimension / links**0.5)  # the last is three standard errors
    return median, high + np.clip(FENCE_SPREADS * spread + tail, least, farthest)


def _is_background(labels: np.ndarray, median: np.ndarray, beside: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Which clusters are only scatter around others: many of their rows list a far denser cluster."""
    is_onlooker = median[labels] - median[beside] > np.log(SCATTER_GAP)
    sizes = np.bincount(labels, masses)
    # A loose cluster beside some tight ones is still a cluster. Scatter lies around most of the data.
    pairs = np.unique(labels[is_onlooker].astype(np.int64) * len(sizes) + beside[is_onlooker])
    loose, tight = np.divmod(pairs, len(sizes))
    surrounds = (np.bincount(loose, minlength=len(sizes)) > 2) & (
        2 * np.bincount(loose, sizes[tight], len(sizes)) > sizes.sum()
    )
    return surrounds & (np.bincount(labels, is_onlooker) > _BACKGROUND_SHARE * np.bincount(labels))


def _enclosing(labels: np.ndarray, medians: np.ndarray, masses: np.ndarray, lengths: Lengths) -> list[int]:
    """The clusters in whose midst lie several far denser ones that outweigh them: background scatter too.

    In many dimensions a row of scatter lists little but other scatter, so this is measured on samples.
    """
    sizes = np.bincount(labels, masses)
    order = np.argsort(medians, kind="stable")
    denser = np.searchsorted(
        medians[order], medians - np.log(SCATTER_GAP)
    )  # how many clusters are far denser than each
    suspects = np.flatnonzero((denser > 1) & (2 * np.append(0, np.cumsum(sizes[order]))[denser] > sizes.sum()))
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
