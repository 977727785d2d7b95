"""Searching given distances."""

import numpy as np

from slashclust.core.errors import InputError
from slashclust.core.labels import relabel
from slashclust.core.rows import DistinctRows, scrambled
from slashclust.core.topk import unpack
from slashclust.core.union_find import components
from slashclust.core.validate import Matrix
from slashclust.neighbors.precomputed.index import PrecomputedIndex
from slashclust.neighbors.precomputed.pairs import (
    ROUNDING,
    MeasuredPairs,
    as_lengths,
    distance_hashes,
    near_pairs,
    refuse_negative,
    stored_pairs,
)
from slashclust.neighbors.space import Neighbors

_DIAGONAL_ROUNDING = 1e-2  # the square root of a rounding error is much larger than the error


class PrecomputedSpace:
    """A `Space` over given distances. Row i holds the distances from row i; its entry for itself is optional.

    Rows at distance 0 are copies. The rest are numbered by their distances and those of their neighbours, so the
    input's order matters only among rows that these cannot tell apart, as on a regular grid.
    """

    def __init__(self, X: Matrix) -> None:
        if X.shape[0] != X.shape[1]:
            raise InputError(f"precomputed distances must be square, but have shape {X.shape}")
        greatest, everyone = float(X.max()), np.arange(X.shape[0])
        self._X, self._unit = X, 2.0 ** max(int(np.frexp(greatest)[1]) - 1, -1000)
        refuse_negative(X, self._unit)
        if (diagonal := X.diagonal()).max() > _DIAGONAL_ROUNDING * greatest:
            row = diagonal.argmax()
            raise InputError(f"row {row} is {diagonal[row]:g} from itself: give distances, not similarities")
        dense = isinstance(X, np.ndarray)
        pairs = near_pairs(X, self._unit, everyone, everyone, 16) if dense else stored_pairs(X, self._unit)
        pairs = pairs.where(pairs.firsts != pairs.seconds)
        self.rows = _distinct_rows(pairs, self._copies(pairs.where(pairs.lengths == 0)))
        self._graph = None
        if not dense:
            graph = MeasuredPairs(self.rows.inverse[pairs.firsts], self.rows.inverse[pairs.seconds], pairs.lengths)
            self._graph = graph.shortest() if len(self.rows) < len(everyone) else graph

    def _copies(self, touching: MeasuredPairs) -> np.ndarray:
        """For each row, the first of its copies."""
        X = self._X
        if not isinstance(X, np.ndarray):
            return components(X.shape[0], touching.firsts, touching.seconds)
        copies = np.arange(len(X))
        np.minimum.at(copies, touching.firsts, touching.seconds)
        for row in np.flatnonzero(copies < np.arange(len(X))):  # outside a metric, 0 apart need not mean equal
            gaps = as_lengths(X[row], self._unit) - as_lengths(X[copies[row]], self._unit)
            copies[row] = copies[copies[row]] if np.abs(gaps).max() <= ROUNDING else row
        return copies

    def search(self, k: int, *, exact: bool = False, rough: bool = False) -> Neighbors:
        pairs = self._graph or near_pairs(self._X, self._unit, self.rows.source, self.rows.source, k + 1)
        return Neighbors(*unpack(pairs.where(pairs.firsts != pairs.seconds).lists(len(self.rows), k)))

    def lengths(self, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        raise InputError("candidates cannot limit precomputed distances: give those distances as a sparse graph")

    def nearest_among(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        if self._graph is None:
            pairs = near_pairs(self._X, self._unit, self.rows.source[rows], self.rows.source[targets], 1)
            return relabel(unpack(pairs.lists(len(rows), 1))[0][:, 0], targets)
        firsts, seconds, lengths = self._graph
        both_ways = MeasuredPairs(np.append(firsts, seconds), np.append(seconds, firsts), np.tile(lengths, 2))
        return unpack(both_ways.where(np.isin(both_ways.seconds, targets)).lists(len(self.rows), 1))[0][rows, 0]

    def true_distances(self, lengths: np.ndarray) -> np.ndarray:
        return np.asarray(lengths, float) * self._unit

    def index(self) -> PrecomputedIndex:
        hashes = distance_hashes(self._X, self._unit)
        order = np.argsort(hashes)
        return PrecomputedIndex(self._unit, self.rows, hashes[order], self.rows.inverse[order])


def _distinct_rows(pairs: MeasuredPairs, copies: np.ndarray) -> DistinctRows:
    """Number the sets of copies by a hash of their lengths, then of their neighbours' hashes, while that helps."""
    source, inverse, counts = np.unique(copies, return_inverse=True, return_counts=True)
    firsts, seconds = inverse[pairs.firsts], inverse[pairs.seconds]
    hashes, kinds = scrambled(counts), 0
    for _ in range(8):
        ends = hashes[firsts], hashes[seconds]
        np.add.at(hashes, firsts, scrambled(ends[1] + pairs.lengths.view(np.uint32)))
        np.add.at(hashes, seconds, scrambled(ends[0] - pairs.lengths.view(np.uint32)))
        hashes, kinds_before = scrambled(hashes), kinds
        if (kinds := len(np.unique(hashes))) in (kinds_before, len(hashes)):
            break
    return DistinctRows(source, inverse.astype(np.int32), counts).reordered(np.argsort(hashes, kind="stable"))
