"""The binary tree that the cut chooses from. Nodes are numbered as in a SciPy linkage: leaves first, then merges."""

from typing import NamedTuple

import numpy as np

from slashclust.core.jit import kernel
from slashclust.core.labels import compact
from slashclust.core.union_find import components


class MergeTree(NamedTuple):
    """With the leaves in depth-first order, each node covers a run of places."""

    children: np.ndarray  # (merges, 2), the side that comes first in that order first
    starts: np.ndarray  # by node: the first place of its run
    stops: np.ndarray

    @classmethod
    def of(cls, linkage: np.ndarray) -> MergeTree:
        children, count = linkage[:, :2].astype(np.int64), len(linkage) + 1
        sizes, starts = [1] * count + linkage[:, 3].astype(int).tolist(), [0] * (2 * count - 1)
        for node, (first, second) in zip(range(2 * count - 2, 0, -1), children[::-1].tolist(), strict=False):
            starts[first], starts[second] = starts[node], starts[node] + sizes[first]
        return cls(children, np.array(starts), np.add(starts, sizes))

    @property
    def leaves(self) -> int:
        return len(self.children) + 1

    @property
    def merges(self) -> np.ndarray:
        return np.arange(self.leaves, len(self.starts))

    def parents(self) -> np.ndarray:
        """By node. The root is its own."""
        parents = np.full(len(self.starts), len(self.starts) - 1)
        parents[self.children] = self.merges[:, None]
        return parents

    def leaf_order(self) -> np.ndarray:
        """The leaf at each place."""
        return np.argsort(self.starts[: self.leaves])

    def meeting_table(self) -> np.ndarray:
        """`table[level, place]` is the merge at which the leaves at `place` and at `place + 2 ** level` meet."""
        table = np.zeros((self.leaves.bit_length(), self.leaves), np.int32)
        table[0, self.starts[self.children[:, 1]] - 1] = self.merges
        for level in range(1, len(table)):
            half = 1 << level - 1
            table[level, :-half] = np.maximum(table[level - 1, :-half], table[level - 1, half:])
        return table

    def totals(self, values: np.ndarray) -> np.ndarray:
        """For each node, the sum of the rows of `values` over its subtree. Rows missing at the end are zero."""
        totals = np.zeros((len(self.starts), values.shape[1]))
        totals[: len(values)] = values
        _add_up(self.children, totals)
        return totals

    def best_cut(self, gains: np.ndarray) -> np.ndarray:
        """Whether to make each merge, for the greatest sum of `gains`. A merge needs all those beneath it."""
        whole, best, pays = [0.0] * self.leaves, [0.0] * self.leaves, [False] * self.leaves
        children = self.children.tolist()
        for (first, second), gain in zip(children, gains.tolist(), strict=True):
            together, apart = whole[first] + whole[second] + gain, best[first] + best[second]
            whole.append(together)
            best.append(together if together > apart else apart)
            pays.append(together > apart)
        for node in range(len(pays) - 1, self.leaves - 1, -1):
            if pays[node]:
                first, second = children[node - self.leaves]
                pays[first] = pays[second] = True
        return np.array(pays[self.leaves :], bool)

    def labels(self, is_made: np.ndarray) -> np.ndarray:
        """Each leaf's cluster after these merges."""
        joined = components(len(self.starts), self.children[is_made].ravel(), self.merges[is_made].repeat(2))
        return compact(joined[: self.leaves])


@kernel
def _add_up(children: np.ndarray, totals: np.ndarray) -> None:
    for merge in range(len(children)):
        for column in range(totals.shape[1]):
            below = totals[children[merge, 0], column] + totals[children[merge, 1], column]
            totals[len(children) + 1 + merge, column] += below
