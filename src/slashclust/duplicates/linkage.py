"""Joining linked rows into groups that hold together as a whole, so that no chain of likenesses makes one."""

from typing import NamedTuple

import numpy as np

from slashclust.core.labels import compact


class Pairs(NamedTuple):
    """Linked rows, each pair once, with how close they are. Rows that are not linked have a closeness of 0."""

    firsts: np.ndarray
    seconds: np.ndarray
    closeness: np.ndarray


def listed_pairs(indices: np.ndarray, closeness: np.ndarray) -> Pairs:
    """The pairs in some neighbour lists whose closeness is above 0."""
    rows, ranks = np.nonzero(closeness > 0)
    keys, places = np.unique(_keys(rows, indices[rows, ranks], len(indices)), return_index=True)
    return Pairs(*np.divmod(keys, len(indices)), closeness[rows, ranks][places].astype(float))


def join(pairs: Pairs, count: int, least: float | None) -> np.ndarray:
    """A group for each row, by average linkage down to the `least` closeness. With None, every pair must be linked.

    Each round joins all groups that are each other's closest, which gives the tree that one merge at a time would.
    """
    everyone = np.arange(count)
    groups, sizes = everyone.copy(), np.ones(count)
    firsts, seconds, sums = pairs
    links = np.ones(len(sums))
    while True:
        possible = sizes[firsts] * sizes[seconds]
        passing = np.flatnonzero(links == possible if least is None else sums > least * possible)
        if not len(passing):
            break
        passing = passing[np.argsort(-(sums / possible)[passing], kind="stable")]
        places, best = np.arange(len(passing)), np.full(count, len(passing))
        for ends in firsts, seconds:
            np.minimum.at(best, ends[passing], places)
        merged = passing[(best[firsts[passing]] == places) & (best[seconds[passing]] == places)]
        groups[seconds[merged]] = firsts[merged]
        sizes[firsts[merged]] += sizes[seconds[merged]]
        is_open = best < len(passing)  # a group that none is close to now never will be
        kept = is_open[firsts] & is_open[seconds]
        kept[merged] = False
        keys, places = np.unique(_keys(groups[firsts[kept]], groups[seconds[kept]], count), return_inverse=True)
        firsts, seconds = np.divmod(keys, count)
        sums, links = (np.bincount(places, values[kept]) for values in (sums, links))
    while (groups != (roots := groups[groups])).any():
        groups = roots
    return compact(groups)


def _keys(firsts: np.ndarray, seconds: np.ndarray, count: int) -> np.ndarray:
    return np.minimum(firsts, seconds).astype(np.int64) * count + np.maximum(firsts, seconds)
