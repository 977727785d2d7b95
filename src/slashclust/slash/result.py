"""What SLASH finds."""

from dataclasses import dataclass

import numpy as np

from slashclust.core.stored import LENGTHS, Expect, labels, stored
from slashclust.slash.embedding import Embedding
from slashclust.slash.landmarks import CurveIndex


@stored("SLASH")
@dataclass(frozen=True)
class SLASHResult:
    """What labels new rows, and then the estimator's attributes of the same names."""

    embedding: Embedding
    index: CurveIndex
    labels: np.ndarray
    complete_labels: np.ndarray
    phases: dict[str, np.ndarray]
    gaps: np.ndarray
    linkage_distance: float
    estimated_clusters: int
    has_gap: bool

    def check(self) -> None:
        expect = Expect(self)
        for field in "labels", "complete_labels":
            expect.array(field, "int32", (len(self.labels),), labels(len(self.index.limits)))
        expect.each("phases", self.phases.values(), "int32", (None,), labels(2**31))
        expect.array("gaps", "float64", (None,), LENGTHS)
        expect.number("linkage_distance", LENGTHS)

    def check_input(self, metric: str, width: int) -> None:
        suits = metric == self.embedding.metric and self.embedding.width(width) == self.index.waiting.shape[1]
        Expect(self).that(suits, "index", "does not suit the input")
