"""What the shared-neighbour methods find."""

from dataclasses import dataclass

import numpy as np

from slashclust.core.labels import OUTLIER, relabel
from slashclust.core.stored import NOT_NEGATIVE, Expect, indices, labels, stored
from slashclust.core.validate import Matrix
from slashclust.neighbors import Index
from slashclust.snn.grow import strongest_core
from slashclust.snn.mutual import CopyLists
from slashclust.snn.thresholds import Thresholds, densities


@stored("fitted links")
@dataclass(frozen=True)
class FittedLinks:
    """What labelling new rows needs. The arrays are over the distinct rows."""

    index: Index
    lists: CopyLists
    rule: Thresholds
    labels: np.ndarray
    core_labels: np.ndarray  # -1 for a row that would not be core even with one more strong link

    def check(self) -> None:
        expect, rows = Expect(self), self.index.n_rows
        for field in "labels", "core_labels":
            expect.array(field, "int32", (rows,), labels(rows))
        expect.that(len(self.lists.reach) == rows, "lists", "are those of other rows")

    def predict(self, X: Matrix) -> np.ndarray:
        if not len(self.labels):
            return np.full(X.shape[0], OUTLIER, np.int32)
        found = self.index.query(X, max(1, self.lists.lists.shape[1]))
        links = self.lists.links_of_new(found, self.rule.weighted)
        joined = strongest_core(links, self.rule.eps, self.core_labels)
        joined[densities(links.strengths, self.rule.density, self.rule.eps) < self.rule.noise] = OUTLIER
        fitted = found.distances[:, 0] == 0
        joined[fitted] = relabel(found.indices[fitted, 0], self.labels)
        return joined


@stored("SNN")
@dataclass(frozen=True)
class SNNResult:
    """The arrays are over the input's rows."""

    labels: np.ndarray
    complete_labels: np.ndarray
    densities: np.ndarray
    core_sample_indices: np.ndarray
    n_neighbors: int
    links: FittedLinks

    def check(self) -> None:
        expect, count = Expect(self), len(self.labels)
        clusters = labels(int(expect.array("labels", "int32", (count,), labels(count)).max(initial=-1)) + 1)
        expect.that(count, "labels", "is empty")
        expect.array("complete_labels", "int32", (count,), clusters)
        expect.array("densities", "int64 float64", (count,), NOT_NEGATIVE)
        expect.array("core_sample_indices", "int64", (None,), indices(count))
        expect.each("links", [self.links.labels, self.links.core_labels], "int32", (None,), clusters)
        copies, k = self.links.lists.lists.shape
        expect.that(k < count and copies <= count, "links", "are more than the data have")

    def check_input(self, metric: str, width: int) -> None:
        self.links.index.check_input(metric, width)


@stored("JarvisPatrick")
@dataclass(frozen=True)
class JarvisPatrickResult:
    labels: np.ndarray
    n_neighbors: int
    min_shared: int | float

    def check(self) -> None:
        expect = Expect(self)
        expect.that(len(expect.array("labels", "int32", (None,), labels(len(self.labels)))), "labels", "is empty")

    def check_input(self, metric: str, width: int) -> None:
        """It takes no new rows."""
