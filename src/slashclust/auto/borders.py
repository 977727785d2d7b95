"""Sums over the rows beneath each node of the tree, and over the links across each merge. Those of parts add up."""

from typing import NamedTuple

import numpy as np

from slashclust.auto.links import Links, Surroundings
from slashclust.auto.merges import MergeTree
from slashclust.core.jit import kernel
from slashclust.core.threads import map_chunks
from slashclust.partitioned import Part

NEAREST = 3  # a row's best links, which even a tiny cluster can hold
_CHUNKS = 8


class RowSums(NamedTuple):
    """Density is relative to the usual one. Its cube stresses peaks, and on a border the pass."""

    rows: np.ndarray
    mass: np.ndarray
    sparsity: np.ndarray
    squared_sparsity: np.ndarray
    density: np.ndarray
    cubed_density: np.ndarray
    inverse_dimension: np.ndarray
    log_reach: np.ndarray  # over the radius
    links: np.ndarray
    weight: np.ndarray
    nearest: np.ndarray
    incoming: np.ndarray


class LinkSums(NamedTuple):
    links: np.ndarray
    weight: np.ndarray
    overlap: np.ndarray
    mutual: np.ndarray
    nearest: np.ndarray
    sparsity: np.ndarray
    density: np.ndarray  # of the sparser end
    cubed_density: np.ndarray


def tally(
    part: Part,
    links: Links,
    around: Surroundings,
    sparsity: np.ndarray,
    leaf: np.ndarray,
    tree: MergeTree,
    usual_sparsity: float,
    dimension: float,
) -> tuple[np.ndarray, np.ndarray]:
    """A part's `RowSums` by leaf; and its `LinkSums` by the node at which their ends meet, and the side they leave."""
    sparsity = np.clip(sparsity - usual_sparsity, -10, 10, dtype=float)
    density, places = np.exp(-dimension * sparsity), tree.starts[leaf].astype(np.int32)
    facts = np.c_[part.masses, around.inverse_dimension, np.log(around.reach / around.radius)]
    table, order = tree.meeting_table(), tree.leaf_order()
    levels = np.frexp(np.arange(tree.leaves))[1] - 1

    def add(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        rows, ties = (
            np.zeros((tree.leaves, len(RowSums._fields))),
            np.zeros((len(tree.starts), 2, len(LinkSums._fields))),
        )
        _tally(start, stop, *links, sparsity, density, facts, places, order, levels, table, rows, ties)
        return rows, ties

    rows, ties = zip(*map_chunks(add, part.own, max(4096, -(-part.own // _CHUNKS))), strict=True)
    return np.sum(rows, axis=0), np.sum(ties, axis=0)


@kernel
def _tally(
    start: int,
    stop: int,
    neighbors: np.ndarray,
    weights: np.ndarray,
    overlaps: np.ndarray,
    is_mutual: np.ndarray,
    sparsity: np.ndarray,
    density: np.ndarray,
    facts: np.ndarray,
    places: np.ndarray,
    order: np.ndarray,
    levels: np.ndarray,
    table: np.ndarray,
    rows: np.ndarray,
    ties: np.ndarray,
) -> None:
    for row in range(start, stop):
        place, count, total = places[row], 0, 0.0
        leaf = order[place]
        for rank in range(neighbors.shape[1]):
            other = neighbors[row, rank]
            if other < 0:
                continue
            low, high = min(place, places[other]), max(place, places[other])
            level = max(levels[high - low], 0)
            node = leaf if low == high else max(table[level, low], table[level, high - (1 << level)])
            side, weight, least = np.int64(place > low), weights[row, rank] / 255, min(density[row], density[other])
            ties[node, side, 0] += 1
            ties[node, side, 1] += weight
            ties[node, side, 2] += overlaps[row, rank] / 255
            ties[node, side, 3] += is_mutual[row, rank]
            ties[node, side, 4] += rank < NEAREST
            ties[node, side, 5] += (sparsity[row] + sparsity[other]) / 2
            ties[node, side, 6] += least
            ties[node, side, 7] += least * least * least
            rows[order[places[other]], 11] += 1
            count, total = count + 1, total + weight
        rows[leaf, 0] += 1
        rows[leaf, 1] += facts[row, 0]
        rows[leaf, 2] += sparsity[row]
        rows[leaf, 3] += sparsity[row] * sparsity[row]
        rows[leaf, 4] += density[row]
        rows[leaf, 5] += density[row] * density[row] * density[row]
        rows[leaf, 6] += facts[row, 1]
        rows[leaf, 7] += facts[row, 2]
        rows[leaf, 8] += count
        rows[leaf, 9] += total
        rows[leaf, 10] += min(count, NEAREST)
