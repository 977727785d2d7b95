"""What a fit found. Every attribute of the estimator is derived from it, when first read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from slashclust.auto.assignment import Assignment, Labelled
from slashclust.auto.constants import CANDIDATES, EXEMPLARS, VOTERS
from slashclust.auto.hierarchy import Hierarchy, Leaves
from slashclust.auto.novelty import Limits
from slashclust.auto.placement import place
from slashclust.auto.stability import Merges, alternative_layers, jittered_trees, stability
from slashclust.auto.stream import Stream
from slashclust.auto.whitening import Projection
from slashclust.core.labels import OUTLIER, relabel
from slashclust.core.stored import POSITIVE, Expect, labels, stored
from slashclust.core.validate import Matrix
from slashclust.neighbors import Index
from slashclust.neighbors.dense.index import DenseIndex
from slashclust.partitioned.labels import best_rows


class Prediction(NamedTuple):
    """For each new row, what the attributes of these names say of a fitted one."""

    labels: Any
    complete_labels: Any
    probabilities: Any
    outlier_scores: Any


@stored("AutoCluster")
@dataclass(frozen=True)
class Result:
    """The distinct rows that a model holds, their places in the tree, and a cut of that."""

    metric: str
    seed: int
    projection: Projection | None  # the index holds the rows as this maps them
    index: Index
    masses: np.ndarray  # the weight of each held row
    rows: Assignment
    leaves: Leaves
    hierarchy: Hierarchy
    limits: Limits
    inverse: np.ndarray  # the held row of each row of the last input, or -1
    stream: Stream | None = None

    def check(self) -> None:
        expect, count, leaves = Expect(self), self.index.n_rows, len(self.leaves.masses)
        expect.number("seed", (0, 2**32 - 1))
        expect.array("masses", "float64", (count,), POSITIVE)
        expect.array("inverse", "int32", (None,), labels(count))
        Expect(self.rows).numbering("leaf", "int32", count, leaves)
        expect.that(len(self.hierarchy.tips) == leaves, "hierarchy", "disagrees with the leaves")
        expect.that(len(self.limits.gaps) == leaves, "limits", "disagree with the leaves")
        expect.that(self.stream is None or self.stream.n_rows == count, "stream", "disagrees with the index")
        # Batches and edits use up ids, but each is given a name and a list of exemplars.
        expect.that(self.hierarchy.next_id <= 1024 + 16 * count, "hierarchy", "has too many ids")

    def check_input(self, metric: str, width: int) -> None:
        expect = Expect(self)
        expect.that(metric == self.metric, "metric", "is not that of the input")
        if self.projection is not None:
            expect.that(len(self.projection.matrix) == width, "projection", "does not fit the input")
            width = self.projection.matrix.shape[1]
        self.index.check_input(metric, width)

    def projected(self, X: Matrix) -> Matrix:
        """New rows as the index takes them."""
        if self.projection is None:
            return X
        return self.projection(X if isinstance(X, np.ndarray) else X.toarray())

    def place(self, X: Matrix, threshold: float | None = None) -> Labelled:
        """New rows among the held ones."""
        # Sparse rows are rich in hubs, and a longer list costs their search little.
        found = self.index.query(self.projected(X), VOTERS if isinstance(self.index, DenseIndex) else CANDIDATES)
        placed = place(self.rows, self.hierarchy.labels, self.limits, found, threshold)
        return Labelled(self.hierarchy, placed, self._held.voters)

    def predict(self, X: Matrix, threshold: float | None = None) -> np.ndarray:
        """As `place(X).labels()`, with nothing done for each leaf, which would show in the time for one row."""
        return self._label_of_leaf[self.place(X, threshold).rows.inlier_leaves()]

    def assign(self, X: Matrix, threshold: float | None = None) -> Prediction:
        placed = self.place(X, threshold)
        return Prediction(placed.labels(), placed.complete_labels(), placed.probabilities(), placed.outlier_scores())

    def held_labels(self) -> np.ndarray:
        return self._held.labels()

    def to_store(self) -> Result:
        return self

    @cached_property
    def labels(self) -> Any:
        return self._by_row(Labelled.labels, np.int32(OUTLIER))

    @cached_property
    def complete_labels(self) -> Any:
        return self._by_row(Labelled.complete_labels, np.int32(OUTLIER))

    @cached_property
    def leaf_labels(self) -> Any:
        return self._by_row(Labelled.leaf_labels, np.int32(OUTLIER))

    @cached_property
    def probabilities(self) -> Any:
        return self._by_row(Labelled.probabilities, np.float32(0))

    @cached_property
    def outlier_scores(self) -> Any:
        return self._by_row(Labelled.outlier_scores, np.float32(1))

    @cached_property
    def layers(self) -> list[Any]:
        return [
            self.labels if layer == self.layer else self._by_row(Labelled.labels, np.int32(OUTLIER), layer)
            for layer in range(len(self.hierarchy.layers))
        ]

    @property
    def layer(self) -> int:
        return self.hierarchy.chosen

    @property
    def linkage(self) -> np.ndarray:
        return self.hierarchy.linkage

    @cached_property
    def n_clusters(self) -> int:
        return len(np.unique(self.hierarchy.labels))

    @cached_property
    def names(self) -> list[str]:
        return self.hierarchy.all_names()

    @cached_property
    def sizes(self) -> np.ndarray:
        """The weight of all fitted rows: first of the outliers, and then by id."""
        return np.bincount(self.held_labels() + 1, self.masses, self.hierarchy.id_count + 1)

    @property
    def layer_sizes(self) -> list[int]:
        return [len(np.unique(layer)) for layer in self.hierarchy.layers]

    @cached_property
    def stability(self) -> np.ndarray:
        return stability(self.leaves, self._trees, self.hierarchy.labels)

    @cached_property
    def alternative_layers(self) -> list[int]:
        return alternative_layers(self.leaves, self._trees, self.hierarchy)

    @cached_property
    def exemplars(self) -> list[np.ndarray]:
        """For each id, the most typical input row of each of its largest leaves."""
        held, count = self._held, self.hierarchy.id_count
        labels = relabel(self.inverse, held.labels())
        rows = np.flatnonzero(labels >= 0)
        if not len(rows):
            return [rows] * count
        leaves, merits = self.rows.leaf[self.inverse[rows]], held.probabilities() + 1 - self.rows.score
        sizes = np.bincount(leaves)
        by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        best = best_rows(leaves, merits[self.inverse[rows]], rows)[by_size]
        best = best[np.argsort(labels[best], kind="stable")]
        parts = np.split(self._input_rows(best), np.searchsorted(labels[best], np.arange(1, count)))
        return [part[:EXEMPLARS] for part in parts]

    def neighbor_lists(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Each input row's distinct row, and those rows' best links. None if the model holds other rows too."""
        covers_all = np.bincount(self.inverse + 1, minlength=len(self.masses) + 1)[1:].all()
        return (self.inverse, self.rows.neighbors) if covers_all else None

    def input_leaves(self) -> Any:
        """The leaf of each row of the last input, outliers too."""
        return self._by_row(Labelled.leaves, np.int32(OUTLIER))

    @cached_property
    def _label_of_leaf(self) -> np.ndarray:
        return np.append(np.where(self.hierarchy.is_stray, OUTLIER, self.hierarchy.labels), np.int32(OUTLIER))

    @cached_property
    def _trees(self) -> list[Merges]:
        return jittered_trees(self.leaves.graph)

    @cached_property
    def _held(self) -> Labelled:
        return Labelled(self.hierarchy, self.rows, self.rows.inlier_leaves())

    def _by_row(self, method: Callable[..., np.ndarray], blank: np.generic, *arguments: Any) -> Any:
        """A method of `Labelled` for the rows of the last input, with `blank` for those that have no distances."""
        if 4 * len(self.inverse) < len(self.masses):  # a small batch
            values = method(self._held._replace(rows=self.rows.take(self.inverse)), *arguments)
            return np.where(self.inverse < 0, blank, values)
        return np.append(method(self._held, *arguments), blank)[self.inverse]

    def _input_rows(self, rows: np.ndarray) -> np.ndarray:
        """The numbers in the input of some places in `inverse`."""
        return rows
