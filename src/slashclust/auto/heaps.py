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
_STILL_APART = 0.7  # once the count of components has fallen to this share, about half have met another
_PROBES = 32
_PROBED = 1000


class Candidates(NamedTuple):
    """A part's rows as the components of their short links."""

    roots: np.ndarray  # each own row's lowest row in its component
    extents: np.ndarray  # by root: the usual length between its rows
    gap: float  # the usual length from a component to the next; infinite if no list reaches so far


class Heaps(NamedTuple):
    representatives: Each[np.ndarray]
    are_clusters: bool  # whether they are the answer, should the level above them be one cluster


def find_candidates(part: Part, found: Neighbors) -> Candidates | None:
    """The first length at which components stay apart up to `HEAP_GAP` times it, and are large enough to matter."""
    k = found.indices.shape[1]
    ranks = sorted({min(rank, k - 1) for rank in (0, 2, 9, k)})  # these few connect what all would
    listed = found.indices[:, ranks]
    firsts, places = np.nonzero((listed >= 0) & (listed < part.own))
    if part.own < FEWEST_HEAPS or not len(firsts):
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
    is_plateau = (meeting - np.arange(len(apart)) >= _STEPS * np.log2(HEAP_GAP)) & (apart >= FEWEST_HEAPS)
    for level in np.flatnonzero(is_plateau & ~np.append(is_plateau[1:], False)):
        is_short = levels <= level
        roots = components(part.own, firsts[is_short], seconds[is_short])
        if _matter(sizes := np.bincount(roots)):
            gap = np.array(meeting[level] << 21, np.int32).view(np.float32) if meeting[level] < len(apart) else np.inf
            others = sizes[roots] // 2
            # A list shows k rows of a larger heap, and the rest lie as the heap's dimension has it.
            reach = found.distances[np.arange(part.own), np.clip(others, 1, k) - 1]
            reach = reach * np.maximum(others / k, 1) ** np.minimum(survey(found, part.distinct).inverse_dimension, 1)
            return Candidates(roots, np.bincount(roots, reach) / np.maximum(sizes, 1), float(gap))
    return None


def confirm_heaps(rows: Partition, candidates: Each[Candidates | None]) -> Heaps | None:
    """The candidates that are small beside the gap between them. None if those would change nothing."""
    offers = [offer for offer in rows.gather(rows.map(_offer, rows.parts, candidates)) if offer]
    if not offers or not rows.has_lengths:
        return None
    gap = float(np.median([gap for gap, _ in offers]))
    if gap == np.inf:
        ids = np.concatenate([ids for _, ids in offers])[:_PROBED]
        probes = ids[:: -(-len(ids) // _PROBES)]
        apart = rows.lengths(probes.repeat(len(ids)), np.tile(ids, len(probes))).reshape(len(probes), -1)
        gap = float(np.median(np.sort(apart)[:, 1]))
    representatives, sums = rows.keep(*rows.split(rows.map(_confirm, rows.parts, candidates, gap), 2))
    matter, items, heaps, tight, heaped, total = np.sum(rows.gather(sums), axis=0)
    # Loose heaps that hold much of the data are clusters amid scatter.
    return Heaps(representatives, heaps > 0.9 * items or (2 * tight < heaps and 4 * heaped > total)) if matter else None


def _matter(sizes: np.ndarray) -> bool:
    """Chance makes pairs, but seldom a heap that crowds a list, and never of a quarter of the rows."""
    return bool(sizes.max() >= FEWEST_LINKS or np.count_nonzero(sizes) < 0.75 * sizes.sum())


def _offer(part: Part, candidates: Candidates | None) -> tuple[float, np.ndarray] | None:
    if candidates is None:
        return None
    return candidates.gap, part.ids[np.flatnonzero(np.bincount(candidates.roots))[:_PROBED]]


def _confirm(part: Part, candidates: Candidates | None, gap: float) -> tuple[np.ndarray, np.ndarray]:
    rows = np.arange(part.own, dtype=np.int32)
    roots, extents, _ = candidates or (rows, np.zeros(part.own), gap)
    representatives = np.where(extents[roots] * HEAP_GAP < gap, roots, rows)
    sizes = np.bincount(representatives)
    heaps = np.flatnonzero(sizes > 1)
    tight = np.count_nonzero(extents[heaps] * TIGHT_HEAP_GAP < gap)
    return representatives, np.array(
        [_matter(sizes), np.count_nonzero(sizes), len(heaps), tight, sizes[heaps].sum(), part.own]
    )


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
