"""What a model fitted on given distances keeps."""

from dataclasses import dataclass

import numpy as np

from slashclust.core.errors import InputError
from slashclust.core.rows import DistinctRows
from slashclust.core.stored import SCALES, Expect, indices, stored
from slashclust.core.topk import unpack
from slashclust.core.validate import Matrix
from slashclust.distances import METRICS
from slashclust.neighbors.precomputed.pairs import (
    MeasuredPairs,
    distance_hashes,
    near_pairs,
    refuse_negative,
    stored_pairs,
)
from slashclust.neighbors.space import Extension, Neighbors

_CANNOT_GROW = "rows cannot be added to precomputed distances: fit again on all of them"


@stored("precomputed index")
@dataclass(frozen=True)
class PrecomputedIndex:
    """Reads the distances from new rows to the rows of the fitted input."""

    unit: float
    rows: DistinctRows
    hashes: np.ndarray  # of the fitted input's rows, ascending: a graph need not give a row's 0 to itself
    hashed: np.ndarray  # the distinct row of each hash

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    def check(self) -> None:
        expect, inputs = Expect(self), len(self.rows.inverse)
        expect.number("unit", SCALES)
        expect.ascending("hashes", "uint64", inputs, None, strictly=False)
        expect.array("hashed", "int32", (inputs,), indices(self.n_rows))
        expect.that((self.rows.inverse >= 0).all(), "rows", "leaves a row out")

    def check_input(self, metric: str, width: int) -> None:
        Expect(self).that(METRICS[metric].is_precomputed and width == len(self.hashes), "rows", "do not suit the input")

    def query(self, X: Matrix, k: int) -> Neighbors:
        refuse_negative(X, self.unit)
        count, hashes = X.shape[0], distance_hashes(X, self.unit)
        places = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
        own = np.where((self.hashes[places] == hashes) & (hashes != 0), self.hashed[places], -1)
        if isinstance(X, np.ndarray):
            pairs = near_pairs(X, self.unit, np.arange(count), self.rows.source, k)
        else:
            firsts, seconds, lengths = stored_pairs(X, self.unit)
            pairs = MeasuredPairs(firsts, self.rows.inverse[seconds], lengths).shortest()
        lists = pairs.where(pairs.seconds != own[pairs.firsts]).lists(count, k)
        lists[own >= 0] = np.column_stack([own, lists[:, :-1]])[own >= 0]  # a row number is also packed at length 0
        return Neighbors(*unpack(lists))

    def lengths(self, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        raise InputError(_CANNOT_GROW)

    def vectors(self, rows: np.ndarray) -> Matrix:
        raise InputError(_CANNOT_GROW)

    def lists(self, k: int) -> Neighbors:
        raise InputError(_CANNOT_GROW)

    def extended(self, X: Matrix, k: int) -> Extension:
        raise InputError(_CANNOT_GROW)
