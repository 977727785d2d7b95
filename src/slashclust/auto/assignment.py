"""Where rows stand among the leaves, and what that makes of them under a cut of the tree."""

from typing import NamedTuple

import numpy as np

from slashclust.auto.hierarchy import Hierarchy
from slashclust.core.labels import OUTLIER, relabel
from slashclust.core.stored import LENGTHS, Expect, labels, stored
from slashclust.core.threads import map_chunks

_CHUNK = 8192


@stored("assignment")
class Assignment(NamedTuple):
    """Some rows' places. No cut of the tree changes them."""

    leaf: np.ndarray  # an outlier has the leaf of its nearest other row, and a row with no distances has -1
    is_outlier: np.ndarray
    score: np.ndarray  # its outlier score
    radius: np.ndarray  # the mean length of its links
    neighbors: np.ndarray  # its best few links, whose labels give its probability

    def check(self) -> None:
        expect = Expect(self)
        count = len(expect.array("leaf", "int32", (None,)))
        expect.array("is_outlier", "bool", (count,))
        expect.array("score", "float32", (count,), (0, 1))
        expect.array("radius", "float32", (count,), LENGTHS)
        expect.that(expect.array("neighbors", "int32", (count, None), labels(count)).size, "neighbors", "is empty")

    @classmethod
    def blank(cls, width: int, is_outlier: bool = True) -> Assignment:
        """One row that has no place."""
        one, none = np.ones(1, np.float32), np.full((1, width), OUTLIER, np.int32)
        return cls(none[:, 0], np.array([is_outlier]), one, one, none)

    @classmethod
    def joined(cls, parts: list[Assignment]) -> Assignment:
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: np.ndarray | slice) -> Assignment:
        return Assignment(*(values[rows] for values in self))

    def inlier_leaves(self) -> np.ndarray:
        """Each row's leaf, or -1 for an outlier."""
        return np.where(self.is_outlier, np.int32(OUTLIER), self.leaf)


class Labelled(NamedTuple):
    """Assigned rows under a cut. Each method gives one value for each row."""

    hierarchy: Hierarchy
    rows: Assignment
    voters: np.ndarray  # the `inlier_leaves` of the rows that `rows.neighbors` number

    def labels(self, layer: int | None = None) -> np.ndarray:
        return self._by_leaf(
            self.rows.inlier_leaves(), self.hierarchy.layers[self.hierarchy.chosen if layer is None else layer]
        )

    def complete_labels(self) -> np.ndarray:
        return relabel(self.rows.leaf, self.hierarchy.labels)

    def leaves(self) -> np.ndarray:
        return self.rows.leaf

    def leaf_labels(self) -> np.ndarray:
        return self._by_leaf(self.rows.inlier_leaves(), self.hierarchy.tips)

    def outlier_scores(self) -> np.ndarray:
        return np.maximum(self.rows.score, self.hierarchy.is_stray[self.rows.leaf])

    def probabilities(self) -> np.ndarray:
        """How much of the vote of each row and its neighbours, the nearer counting more, is for its label. 0 for -1."""
        labels, voted, neighbors = self.labels(), self._by_leaf(self.voters, self.hierarchy.labels), self.rows.neighbors
        votes = np.arange(neighbors.shape[1], 0, -1, dtype=np.float32)

        def count(start: int, stop: int) -> np.ndarray:
            own, others = labels[start:stop], neighbors[start:stop]
            agreed = ((voted[others] == own[:, None]) & (others >= 0)) @ votes
            return (agreed + votes[0]) / ((others >= 0) @ votes + votes[0]) * (own != OUTLIER)

        return np.concatenate(map_chunks(count, len(labels), _CHUNK))

    def _by_leaf(self, leaves: np.ndarray, values: np.ndarray) -> np.ndarray:
        return relabel(leaves, np.where(self.hierarchy.is_stray, np.int32(OUTLIER), values))


def first_neighbors(neighbors: np.ndarray, width: int) -> np.ndarray:
    """Lists cut or padded to `width`."""
    lists = np.full((len(neighbors), width), OUTLIER, np.int32)
    lists[:, : neighbors.shape[1]] = neighbors[:, :width]
    return lists
