"""Groups smaller than a neighbour list, whose lists reach across a void. Ranks alone would link them over it."""

import numpy as np

from slashclust.auto.constants import VOID_EVIDENCE, VOID_GAP
from slashclust.auto.hierarchy import least_rows
from slashclust.core.rows import scrambled
from slashclust.core.threads import map_chunks
from slashclust.neighbors import Neighbors
from slashclust.neighbors.space import close_gaps
from slashclust.partitioned import Each, Part, Partition

_CHUNK = 8192
_CENSORED = 3  # a log ratio past this may be a void, and so says nothing more of the dimension
_MOST_DIMENSIONS = 20  # ties in length would pass for any number


def cut_voids(rows: Partition, found: Each[Neighbors]) -> Each[Neighbors]:
    """The lists without the entries that lead to or from an island.

    An *island* is a set of rows that each list all the others first, and then show a jump that chance would not give.
    """
    jumps = rows.share(rows.map(_find_jumps, rows.parts, found))
    return rows.map(_without_crossings, found, rows.share(rows.map(_find_islands, found, jumps, rows.distinct)))


def _find_jumps(part: Part, found: Neighbors) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row: how many rows it lists before its jump, a hash of them and itself, and the jump's log odds."""
    counts, hashes, evidence = np.zeros(part.own, np.int32), np.zeros(part.own, np.uint64), np.zeros(part.own)
    fewest = least_rows(part.distinct) - 1
    lengths, k = found.distances, found.distances.shape[1]
    if k <= fewest:
        return counts, hashes, evidence
    dimension = _dimension(lengths[:: max(1, part.own // _CHUNK)])

    def find(start: int, stop: int) -> None:
        with np.errstate(all="ignore"):
            ratios = lengths[start:stop, fewest:] / lengths[start:stop, fewest - 1 : -1]
        is_jump = (ratios >= VOID_GAP) & (found.indices[start:stop, fewest:] >= 0)
        jumpy = np.flatnonzero(is_jump.any(axis=1))
        logs = np.log(np.where(is_jump[jumpy], np.minimum(ratios[jumpy], 1e9), 1))
        best = (logs * np.sqrt(np.arange(fewest, k))).argmax(axis=1)
        jumpy, before = start + jumpy, fewest + best
        listed = scrambled(part.ids[found.indices[jumpy]] + 1) * (np.arange(k) < before[:, None])
        counts[jumpy], hashes[jumpy] = before, listed.sum(axis=1) + scrambled(part.ids[jumpy] + 1)
        # Among evenly strewn rows, (length j / length j + 1) ** (dimension * j) is uniform from 0 to 1.
        evidence[jumpy] = dimension * before * logs[np.arange(len(best)), best]

    map_chunks(find, part.own, _CHUNK)
    return counts, hashes, evidence


def _dimension(lengths: np.ndarray) -> float:
    """From each row's two nearest alone, which lie inside even a small island. Few rows are taken to lie in a plane."""
    with np.errstate(all="ignore"):
        growth = np.log(lengths[:, 1] / lengths[:, 0])
    growth = growth[np.isfinite(growth)]
    estimate = np.count_nonzero(growth < _CENSORED) / (np.minimum(growth, _CENSORED).sum(dtype=float) + 1e-9)
    return float(np.clip(estimate, 1 + 10 / (len(lengths) + 4), _MOST_DIMENSIONS))


def _find_islands(found: Neighbors, jumps: tuple[np.ndarray, ...], distinct: int) -> np.ndarray:
    """The hash of each own row's island, or 0."""
    counts, hashes, evidence = jumps
    rows = np.flatnonzero(counts[: len(found.indices)])
    lists = found.indices[rows]
    members = np.where(np.arange(lists.shape[1]) < counts[rows, None], lists, rows[:, None])
    # A handful of rows can give little evidence of anything, and a person takes their gaps as they are.
    needed = min(np.log(distinct) + VOID_EVIDENCE, 2.5 * np.log(distinct))
    is_closed = (hashes[members] == hashes[rows, None]).all(axis=1)
    rows = rows[is_closed & (evidence[members].min(axis=1) > needed)]
    islands = np.zeros(len(found.indices), np.uint64)
    islands[rows] = hashes[rows]
    return islands


def _without_crossings(found: Neighbors, islands: np.ndarray) -> Neighbors:
    if not islands.any():
        return found
    labels = np.unique(islands, return_inverse=True)[1].astype(np.int32)
    kept = Neighbors(found.indices.copy(), found.distances.copy())

    def cut(start: int, stop: int) -> None:
        lists = Neighbors(kept.indices[start:stop], kept.distances[start:stop])
        close_gaps(lists, labels[lists.indices] != labels[start:stop, None])

    map_chunks(cut, len(found.indices), _CHUNK)
    return kept
