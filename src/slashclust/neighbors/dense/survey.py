"""Measuring, on a sample whose true neighbours are known, how much work a search of these data needs."""

from typing import NamedTuple

import numpy as np

from slashclust.core.topk import unpack
from slashclust.neighbors.dense.cells import Cells
from slashclust.neighbors.dense.scan import scan_all

JUDGED = 15  # recall is that of this many neighbours
BLURRED_SHARE = 0.02  # of the rows, above which bytes are given up for floats
_SAMPLE = 384
_LISTED = 48
_CLOSE = 1.5
_PARTED_SHARE = 0.04


class Effort(NamedTuple):
    """How hard to search."""

    recall: float  # cells are probed until the sample has this recall,
    least_probes: int
    most_probes: int  # but no more than this many, which keeps the time linear
    least_recall: float = 0.0  # below this, neighbours of neighbours are tried,
    rounds: int = 0  # at most this often
    stretch: float = 1.0  # narrow codes, being cheap, may have this many times the probes


FULL = Effort(0.995, 12, 40, 0.993, 6, 3.0)
THOROUGH = Effort(1.0, 24, 24, 1.0, 1)  # for clustering, where a rough search would part close rows
QUERY = Effort(0.96, 8, 40)


def rough_effort(count: int) -> Effort:
    """Enough for clustering, whose trees gain nothing from more. Large clusters survive still more misses."""
    return Effort(float(np.interp(np.log10(count), [5, 6], [0.9, 0.85])), 5, 12)


def blur(errors: np.ndarray, dims: int, *, rough: bool) -> np.ndarray:
    """The squared code distance within which codes with these errors cannot rank neighbours.

    For bytes that is 8 steps in a rough search. In a full one it is 16, and at least a step or so in each column.
    """
    return errors * (2 + 768 / max(dims, 1) if rough else max(24, 3072 / max(dims, 1)))


class Survey(NamedTuple):
    """Some rows, with their nearest codes and the squared distances to those."""

    rows: np.ndarray
    indices: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, shuffled: np.ndarray) -> Survey:
        """Survey the first of the `shuffled` rows."""
        rows = shuffled[:_SAMPLE].astype(np.int32)
        lists = scan_all(codes[rows], rows, codes, np.arange(len(codes), dtype=np.int32), _LISTED)
        return cls(rows, *unpack(lists))

    def renumbered(self, new_numbers: np.ndarray) -> Survey:
        return Survey(new_numbers[self.rows], new_numbers[self.indices], self.squares)

    def is_sharp(self, errors: np.ndarray, dims: int, *, rough: bool) -> bool:
        """Whether the codes can rank the neighbours of nearly all rows."""
        blurred = self.squares[:, JUDGED - 1] < blur(errors[self.rows], dims, rough=rough)
        return bool(blurred.sum() <= BLURRED_SHARE * len(self.rows))

    def probes_needed(self, codes: np.ndarray, cells: Cells, effort: Effort) -> tuple[int, float]:
        """How many cells to probe, and the sample's recall with them."""
        if not len(self.rows) or len(cells.centres) <= effort.least_probes:
            return effort.least_probes, 1.0
        stretch = min(max(112 / (16 + codes.shape[1]), 1), effort.stretch)
        probes = cells.nearest_cells(codes[self.rows], 8 * round(effort.most_probes * stretch / 8))
        homes = cells.cell_of_rows()[self.indices[:, :JUDGED]]
        ranks = np.flatnonzero(homes[:, :, None] == probes[:, None, :]) % probes.shape[1]
        recalls = np.cumsum(np.bincount(ranks, minlength=probes.shape[1])) / homes.size
        count = min(max(effort.least_probes, int(np.searchsorted(recalls, effort.recall)) + 1), len(recalls))
        return count, recalls[count - 1]

    def parts_close_rows(self, codes: np.ndarray, cells: Cells, effort: Effort) -> bool:
        """Whether many rows would miss a neighbour far closer than the rest, as in thousands of tiny clusters."""
        is_close = self.squares[:, :JUDGED] * _CLOSE**2 < self.squares[:, JUDGED - 1 : JUDGED]
        if is_close.any(axis=1).sum() <= _PARTED_SHARE * len(self.rows):
            return False
        probes = cells.nearest_cells(codes[self.rows], self.probes_needed(codes, cells, effort)[0])
        is_found = (cells.cell_of_rows()[self.indices[:, :JUDGED], None] == probes[:, None, :]).any(axis=2)
        return bool((is_close & ~is_found).any(axis=1).mean() > _PARTED_SHARE)

    def candidates_needed(self, k: int) -> int:
        """How many nearest byte codes hold the `k` nearest points. Rounding moves lengths by 0.4 steps or so."""
        lengths = np.sqrt(self.squares)
        rivals = (lengths <= lengths[:, JUDGED - 1 : JUDGED] + 1).sum(axis=1).mean()
        return int(max(k, JUDGED) * rivals / JUDGED) + 2

    def recall(self, lists: np.ndarray) -> float:
        """The share of the sample's entries in these packed lists that are as near as true neighbours."""
        return float((unpack(lists[self.rows, :JUDGED])[1] <= self.squares[:, JUDGED - 1 : JUDGED] * 1.00001).mean())
