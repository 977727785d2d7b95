"""Hot-deck imputation: a cell that is not known is copied from a fitted row that is alike in the other columns.

A mean or a linear estimate can lie between the clusters, where such rows become outliers or a cluster of their own.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from slashclust.core.stored import FINITE, Expect, stored
from slashclust.core.threads import map_chunks
from slashclust.tables.coordinates.algebra import row_keys
from slashclust.tables.coordinates.balance import SharedFactors

_MOST_DONORS, _FEWEST_DONORS, _MOST_CELLS = 1000, 50, 100_000
_BLUR = 3  # times the spacing of the donors
_ASKED = 10  # if so many nearest donors all lack a value, its absence is usual there, and the estimate stands


class Gaps(NamedTuple):
    """The rows of a matrix that hold estimates, in order, and which of their coordinates do."""

    rows: np.ndarray
    holes: np.ndarray
    shares: np.ndarray  # of each row's columns, of which a category is one however many levels it has


@stored("donors")
@dataclass(frozen=True)
class Donors:
    """Some distinct fitted rows, before shared factors moved them."""

    rows: np.ndarray
    holes: np.ndarray  # their own gaps
    scales: np.ndarray  # how much each coordinate counts in choosing among them
    spacing: float  # for each coordinate; 0 if every distinct row is a donor

    @classmethod
    def fit(cls, matrix: np.ndarray, gaps: Gaps, factors: SharedFactors | None) -> Donors:
        count = np.clip(_MOST_CELLS // matrix.shape[1], _FEWEST_DONORS, _MOST_DONORS)
        distinct = np.unique(row_keys(matrix), return_index=True)[1]
        chosen = distinct[:count]
        rows = matrix[chosen]
        holes, has_gap = np.zeros(rows.shape, bool), np.isin(chosen, gaps.rows)
        holes[has_gap] = gaps.holes[np.searchsorted(gaps.rows, chosen[has_gap])]
        scales = np.ones(matrix.shape[1])
        if factors is not None:
            scales = factors.apply(rows.copy()).std(axis=0) / rows.std(axis=0).clip(1e-30)
        rows = rows.astype(np.float32 if rows.dtype == np.float32 else float)
        donors = cls(rows, holes, np.minimum(scales, 1, dtype=float), 0.0)
        if len(rows) == len(distinct):
            return donors
        points = donors._scaled(rows)
        spacings = [np.partition(((points - point) ** 2).mean(axis=1), 1)[1] for point in points[:_FEWEST_DONORS]]
        return replace(donors, spacing=float(np.sqrt(np.median(spacings) * (1 - len(rows) / len(distinct)))))

    def _scaled(self, rows: np.ndarray) -> np.ndarray:
        centre = self.rows[0].astype(float)
        return ((rows - centre) * (self.scales / (np.abs(self.rows - centre).max() or 1))).clip(-1e6, 1e6)

    def fill(self, matrix: np.ndarray, gaps: Gaps) -> None:
        """Replace the estimates, in place. A row that is mostly gaps keeps them, or it would be the donor's copy."""
        donors = self._scaled(self.rows)
        salts = np.random.default_rng(0).integers(2**64, size=len(self.scales), dtype=np.uint64) | np.uint64(1)
        terms, asked = np.hstack([donors**2, -2 * donors]).T, min(_ASKED, len(donors))

        def copy(start: int, stop: int) -> None:
            rows, holes = gaps.rows[start:stop], gaps.holes[start:stop]
            # Unless they are moved a little, the many rows that are nearest to one donor form a heap.
            noise = row_keys(matrix[rows])[:, None] * salts / 2.0**63 - 1
            known = (self._scaled(matrix[rows]) + _BLUR * self.spacing * noise) * ~holes
            # BLAS rounds a row differently in another batch, which must not decide a tie.
            costs = (np.hstack([~holes, known]) @ terms).round(10)
            holes = holes & (gaps.shares[start:stop, None] <= 0.5)
            for _ in range(asked):
                nearest = costs.argmin(axis=1)
                matrix[rows] = np.where(holes & ~self.holes[nearest], self.rows[nearest], matrix[rows])
                costs[np.arange(len(rows)), nearest] = np.inf
                holes &= self.holes[nearest]
                is_open = holes.any(axis=1)
                rows, holes, costs = rows[is_open], holes[is_open], costs[is_open]

        map_chunks(copy, len(gaps.rows), 512)

    def check(self) -> None:
        expect = Expect(self)
        shape = expect.array("rows", "float32 float64", (None, None), FINITE).shape
        expect.that(shape[0], "rows", "is empty")
        expect.array("holes", "bool", shape)
        expect.array("scales", "float64", shape[1:], (0, 1))
        expect.number("spacing", (0, 2))
