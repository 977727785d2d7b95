"""Clusters from links and core rows."""

import numpy as np

from slashclust.core.jit import kernel
from slashclust.core.labels import largest_first, relabel
from slashclust.core.threads import map_chunks
from slashclust.core.union_find import union
from slashclust.snn.mutual import MutualLinks


def count_links(strengths: np.ndarray, eps: float) -> np.ndarray:
    """Each row's number of links of at least `eps`."""
    counts = np.empty(len(strengths), np.int64)
    _count_links(strengths, float(eps), counts)
    return counts


def join_cores(links: MutualLinks, eps: float, core: np.ndarray) -> np.ndarray:
    """For each core row, the lowest row that links of at least `eps` between core rows connect it to; else -1."""
    roots = np.arange(len(core), dtype=np.int32)
    _join_cores(*links, float(eps), core, roots)
    return roots


def strongest_core(links: MutualLinks, eps: float, core_labels: np.ndarray) -> np.ndarray:
    """For each list, the label of the core row with the strongest link of at least `eps`. Ties go to the nearer."""
    labels = np.full(len(links.indices), -1, np.int32)
    map_chunks(_follow_strongest, len(labels), 16384, *links, float(eps), core_labels, labels)
    return labels


def nearest_core(indices: np.ndarray, roots: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each of `rows`, its own root, or else that of the first core row in its list, or else -1."""
    found = rows.astype(np.int32, order="C")
    _follow_nearest(indices, roots, found.ravel())
    return found


def numbered(roots: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Labels from 0, largest cluster first, for rows that name their cluster by its root."""
    return largest_first(relabel(roots, np.cumsum(roots == np.arange(len(roots)), dtype=np.int32) - 1), counts)


@kernel
def _count_links(strengths: np.ndarray, eps: float, counts: np.ndarray) -> None:
    for row in range(len(counts)):
        count = 0
        for place in range(strengths.shape[1]):
            count += strengths[row, place] >= eps
        counts[row] = count


@kernel
def _join_cores(indices: np.ndarray, strengths: np.ndarray, eps: float, core: np.ndarray, roots: np.ndarray) -> None:
    for row in range(len(core)):
        if core[row]:
            for place in range(indices.shape[1]):
                other = indices[row, place]
                if (strengths[row, place] >= eps) & core[other] & (roots[other] != roots[row]):
                    union(roots, row, other)
    for row in range(len(core)):
        roots[row] = roots[roots[row]] if core[row] else -1


@kernel
def _follow_nearest(indices: np.ndarray, roots: np.ndarray, rows: np.ndarray) -> None:
    for item, row in enumerate(rows):
        if row >= 0:
            root, place = roots[row], 0
            while root < 0 and place < indices.shape[1] and indices[row, place] >= 0:
                root, place = roots[indices[row, place]], place + 1
            rows[item] = root


@kernel
def _follow_strongest(
    start: int, stop: int, indices: np.ndarray, strengths: np.ndarray, eps: float, cores: np.ndarray, labels: np.ndarray
) -> None:
    for row in range(start, stop):
        best = -1.0
        for place in range(indices.shape[1]):
            strength = strengths[row, place]
            if strength > best and strength >= eps and cores[indices[row, place]] >= 0:
                best, labels[row] = strength, cores[indices[row, place]]
