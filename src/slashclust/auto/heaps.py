"""Near copies. A *heap* of them fills its rows' lists, so it must count as one heavier row, as exact copies do."""

from typing import NamedTuple

import numpy as np

from slashclust.auto.constants import FEWEST_HEAPS, FEWEST_LINKS, HEAP_GAP, TIGHT_HEAP_GAP
from slashclust.auto.links import survey
from slashclust.core.jit import kernel
from slashclust.core.union_find import components, find
from slashclust.neighbors import Neighbors
from slashclust.partitioned import Each, Part, Partition

_STEPS = 4  # levels of length to each doubling
_INFINITE = 255 * _STEPS  # the level of infinity
_STILL_APART = 0.7  # once the count of components has fallen to this share, about half have met another
_PROBES = 32
_PROBED = 1000
_MOST_UNLISTED = 100
_FAR = 2


class Candidates(NamedTuple):
    """A part's rows as the components of their short links."""

    roots: np.ndarray  # each own row's lowest row in its component
    extents: np.ndarray  # by root: the usual length between its rows
    is_listed: np.ndarray  # by root: whether a row outside lists it
    gap: float  # the usual length from a component to the next; infinite if no list reaches so far
    lists: Neighbors | None  # kept only if this is the one part


class Heaps(NamedTuple):
    representatives: Each[np.ndarray]
    lists: Each[Neighbors | None]
    are_clusters: bool  # whether they are the answer, should the level above them be one cluster


def find_candidates(part: Part, found: Neighbors) -> Candidates | None:
    """The first length at which components stay apart up to `HEAP_GAP` times it, and are large enough to matter."""
    k = found.indices.shape[1]
    ranks = sorted({min(rank, k - 1) for rank in (0, 2, 9, k)})  # these few connect what all would
    listed = found.indices[:, ranks]
    firsts, places = np.nonzero((listed >= 0) & (listed < part.own))
    fewest = FEWEST_HEAPS if part.own == part.distinct else 1  # other parts may hold the rest
    if part.own < fewest or not len(firsts):
        return None
    seconds, lengths = listed[firsts, places], found.distances[:, ranks][firsts, places]
    # The leading bits of a positive float are its logarithm, near enough.
    levels = (lengths.view(np.int32) >> 21).astype(np.int16)
    counts = np.zeros(2 * 256 * _STEPS, np.int64)
    _count_joins(
        np.argsort(levels, kind="stable"), firsts, seconds, levels, np.arange(part.own, dtype=np.int32), counts
    )
    apart = part.own - np.cumsum(counts)
    meeting = np.searchsorted(-apart, -_STILL_APART * apart)
    is_plateau = (meeting - np.arange(len(apart)) >= _STEPS * np.log2(HEAP_GAP)) & (apart >= fewest)
    for level in np.flatnonzero(is_plateau & ~np.append(is_plateau[1:], False)):
        is_short = levels <= level
        roots = components(part.own, firsts[is_short], seconds[is_short])
        if _matter(sizes := np.bincount(roots)):
            # Those that meet first are nearer than is usual, by about two levels.
            gap = np.int32(min(meeting[level] + 2, _INFINITE) << 21).view(np.float32)
            extents, ends = np.bincount(roots, _extents(part, found, roots)) / np.maximum(sizes, 1), roots[seconds]
            is_listed = np.bincount(ends[ends != roots[firsts]], minlength=len(sizes)) > 0
            return Candidates(roots, extents, is_listed, float(gap), found if part.own == part.distinct else None)
    return None


def _extents(part: Part, found: Neighbors, roots: np.ndarray) -> np.ndarray:
    """The length from each row within which half of its component lies."""
    half, k = np.bincount(roots)[roots] // 2, found.indices.shape[1]
    middle, nearest = (np.arange(part.own), np.clip(half, 1, k) - 1), found.distances[:, 0]
    is_inside = np.take(roots, found.indices[middle], mode="clip") == roots  # a rough search may have missed some
    lengths = np.where(is_inside, found.distances[middle], nearest)
    # A list shows k rows of a larger component, and the rest lie as its dimension has it.
    large = lengths * (half / k) ** np.minimum(survey(found, part.distinct).inverse_dimension, 1)
    # Chance may chain a few tight heaps, and those are near copies still.
    return np.where(half > k, large, np.minimum(lengths, nearest * (TIGHT_HEAP_GAP / HEAP_GAP)))


def confirm_heaps(rows: Partition, candidates: Each[Candidates | None]) -> Heaps | None:
    """The candidates that are small beside the gap between them. None if those would change nothing.

    One that lies far from all else is left as it is: it is a cluster, and new rows should meet its own spread.
    """
    offers = [offer for offer in rows.gather(rows.map(_offer, rows.parts, candidates)) if offer]
    if not offers or not rows.has_lengths:
        return None
    gaps, ids, unlisted = (np.concatenate(values) for values in zip(*offers, strict=True))
    if len(ids) < FEWEST_HEAPS:
        return None
    gap, ids, unlisted = float(np.median(gaps)), ids[:: -(-len(ids) // _PROBED)], unlisted[:_MOST_UNLISTED]
    if gap == np.inf or len(unlisted):
        probes = np.append(unlisted, ids[:: -(-len(ids) // _PROBES)])
        apart = rows.lengths(probes.repeat(len(ids)), np.tile(ids, len(probes))).reshape(len(probes), -1)
        nearest, usual = np.split(apart.min(axis=1, where=probes[:, None] != ids, initial=np.inf), [len(unlisted)])
        gap, unlisted = min(gap, float(np.median(usual))), unlisted[nearest > _FAR * np.quantile(usual, 0.9)]
    representatives, sums = rows.keep(*rows.split(rows.map(_confirm, rows.parts, candidates, gap, unlisted), 2))
    matter, surplus, items, heaps, tight, heaped, total = np.sum(rows.gather(sums), axis=0)
    if not matter or surplus > 0:  # the rows of wide components then outnumber the rest, and the usual gap is theirs
        return None
    # Loose heaps that hold much of the data are clusters amid scatter.
    are_clusters = heaps > 0.9 * items or (2 * tight < heaps and 4 * heaped > total)
    return Heaps(representatives, rows.map(getattr, candidates, "lists", None), are_clusters)


def _matter(sizes: np.ndarray) -> bool:
    """Chance makes pairs, but seldom a heap that crowds a list, and never of a quarter of the rows."""
    return bool(sizes.max() >= FEWEST_LINKS or np.count_nonzero(sizes) < 0.75 * sizes.sum())


def _offer(part: Part, candidates: Candidates | None) -> tuple[np.ndarray, ...] | None:
    if candidates is None:
        return None
    sizes = np.bincount(candidates.roots)
    roots = np.flatnonzero(sizes)
    unlisted = roots[(sizes[roots] >= FEWEST_LINKS) & ~candidates.is_listed[roots]]
    ids = part.ids[roots[:: -(-len(roots) // _PROBED)]]
    return np.full(len(ids), candidates.gap), ids, part.ids[unlisted]


def _confirm(part: Part, candidates: Candidates | None, gap: float, far: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = np.arange(part.own, dtype=np.int32)
    roots, extents = candidates[:2] if candidates else (rows, np.zeros(part.own))
    is_small = extents[roots] * HEAP_GAP < gap
    representatives = np.where(is_small & ~np.isin(part.ids[roots], far), roots, rows)
    sizes = np.bincount(representatives)
    heaps = np.flatnonzero(sizes > 1)
    tight = np.count_nonzero(extents[heaps] * TIGHT_HEAP_GAP < gap)
    surplus = np.count_nonzero(~is_small) - np.count_nonzero(roots == rows)
    sums = [_matter(sizes), surplus, np.count_nonzero(sizes), len(heaps), tight, sizes[heaps].sum(), part.own]
    return representatives, np.array(sums)


@kernel
def _count_joins(
    order: np.ndarray,
    firsts: np.ndarray,
    seconds: np.ndarray,
    levels: np.ndarray,
    parent: np.ndarray,
    counts: np.ndarray,
) -> None:
    for link in order:
        first, second = find(parent, firsts[link]), find(parent, seconds[link])
        parent[max(first, second)] = min(first, second)
        counts[levels[link]] += first != second
