"""How much each column counts when columns of different kinds stand side by side.

Three rules apply, each measured on a sample of the rows:

- Coordinates that repeat each other count once between them.
- A number that no other column predicts, and that has no lumps of its own, counts for less.
- A discrete column cuts the rows into separate heaps whatever it measures, so a few would shatter every cluster into
  their combinations. It keeps what it shares with the other columns, and only a trace of the rest. Where all are
  discrete they stay whole: those that agree add up, and the others do not.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from slashclust.core.stored import FINITE, Expect, stored
from slashclust.core.threads import map_chunks
from slashclust.tables.coordinates.algebra import main_directions, row_product, steady_sample
from slashclust.tables.coordinates.shapes import are_lumpy

_SAMPLE = 10_000
_BAND = 256  # coordinates that are compared pair by pair, so that time is linear in the width
_MOST_DIRECTIONS = 64  # that are searched for what a wider table's columns share
_COPY_POWER = 32  # of a squared correlation: at a correlation of 0.99, a column is half a copy
_CHANCE_COPIES = 4  # a code beside its name is no sign of structure, but more columns than this in step are
_BINS = 5
_LEAST_WEIGHT = 0.3  # of a number
_TRACE = 0.1  # in up to a thousand rows


class Role(Enum):
    NUMBER = auto()
    DISCRETE = auto()  # categories, tags, dates, and numbers with few values
    WHOLE = auto()  # text or a vector, whose coordinates already have their weight
    PLACE = auto()  # likewise


class Encoded(NamedTuple):
    """Adjacent coordinates that count as one column."""

    width: int
    role: Role
    is_weighed: bool  # by the user, whose word is final


@stored("shared factors")
@dataclass(frozen=True)
class SharedFactors:
    """The directions in which several columns vary together."""

    mean: np.ndarray
    directions: np.ndarray  # (coordinates, factors)
    shares: np.ndarray  # of each direction's variance, the part that is covariance between columns
    blend: np.ndarray  # for each coordinate, how far it moves to what the factors predict

    def apply(self, rows: np.ndarray) -> np.ndarray:
        """Move rows towards what the factors predict, in place."""

        def move(start: int, stop: int) -> None:
            centred = rows[start:stop] - self.mean
            predicted = row_product(row_product(centred, self.directions) * self.shares, self.directions.T)
            rows[start:stop] += self.blend * (predicted - centred)

        map_chunks(move, len(rows), 4096)
        return rows

    def check(self) -> None:
        expect = Expect(self)
        width = len(expect.array("mean", "float32", (None,), FINITE))
        expect.array("blend", "float32", (width,), (0, 1))
        count = len(expect.array("shares", "float32", (None,), (0, 1)))
        expect.array("directions", "float32", (width, count), (-1.01, 1.01))


def balance(matrix: np.ndarray, parts: list[Encoded]) -> tuple[np.ndarray, SharedFactors | None]:
    """A weight for each coordinate, and the factors of the matrix so weighted, if any column is discrete."""
    sample = steady_sample(matrix, _SAMPLE).astype(float)
    mean = sample.mean(axis=0)
    sample -= mean
    bands = [_Band(sample, parts[first:last], start) for first, last, start in _bands(parts)]
    trace = _TRACE * min(1, (1000 / len(matrix)) ** 0.5)  # the more rows, the narrower the cut that parts neighbours
    weights = np.concatenate([band.once for band in bands]) * _relevance(sample, parts, bands, trace)
    weights[_spread(parts, [part.is_weighed for part in parts])] = 1
    roles = {part.role for part in parts}
    if Role.DISCRETE not in roles or len(parts) == 1:
        return weights, None
    # With nothing continuous the rows lie on a lattice, and unequal steps would only open gaps in it.
    moves = [len(roles) > 1 and part.role is Role.DISCRETE and not part.is_weighed for part in parts]
    blend = (1 - trace) * _spread(parts, moves)
    sample *= weights
    fields = mean * weights, *_shared_directions(sample, weights, bands), blend
    return weights, SharedFactors(*(np.ascontiguousarray(field, np.float32) for field in fields))


def _spread(parts: list[Encoded], values: list[bool] | np.ndarray) -> np.ndarray:
    """A value for each coordinate from one for each part."""
    return np.repeat(values, [part.width for part in parts])


def _bands(parts: list[Encoded]) -> list[tuple[int, int, int]]:
    """Runs of parts, each as its first part, the one past its last, and its first coordinate."""
    bands, first, start, width = [], 0, 0, 0
    for place, part in enumerate(parts):
        if width and width + part.width > _BAND:
            bands.append((first, place, start))
            first, start, width = place, start + width, 0
        width += part.width
    return [*bands, (first, len(parts), start)]


class _Band:
    """How some adjacent parts bear on each other."""

    def __init__(self, sample: np.ndarray, parts: list[Encoded], start: int) -> None:
        self.parts, owners = parts, _spread(parts, np.arange(len(parts)))
        self.span, self.starts = slice(start, start + len(owners)), np.searchsorted(owners, np.arange(len(parts)))
        self.once, self.explained, self.own_covariance = np.ones(len(owners)), np.zeros(len(parts)), None
        if len(parts) == 1:  # which may be very wide
            return
        rows = sample[:, self.span]
        covariance = rows.T @ rows / len(rows)
        repeats = _cosines(covariance) ** (2 * _COPY_POWER) * (owners[:, None] != owners)
        self.once = (1 + repeats.sum(axis=1)) ** -0.5
        copies = _cosines(self._by_part(self._by_part(covariance**2).T)) ** _COPY_POWER  # Escoufier's RV coefficient
        copies = np.maximum(copies, self._nested(covariance, owners))
        counts = np.maximum(copies.sum(axis=1), _CHANCE_COPIES)
        same = np.maximum(copies * _CHANCE_COPIES / np.maximum.outer(counts, counts), np.eye(len(parts)))
        self.own_covariance = covariance * same[np.ix_(owners, owners)]
        self.explained = (self._explained(rows) * (1 - same)).max(axis=0)

    def _by_part(self, matrix: np.ndarray) -> np.ndarray:
        return np.add.reduceat(matrix, self.starts, axis=-1)

    def _nested(self, covariance: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """For two discrete parts, near 1 if a category all but fixes the other, as a town does its country."""
        shares = np.zeros((len(self.parts),) * 2)
        is_discrete = np.array([part.role is Role.DISCRETE for part in self.parts])
        variances = np.maximum(self._by_part(np.diag(covariance)), 1e-30)
        for place in np.flatnonzero(is_discrete & (np.bincount(owners) > 1)):
            own = covariance[owners == place]
            predicted = own * (np.linalg.pinv(own[:, owners == place], 1e-6, hermitian=True) @ own)
            shares[place] = self._by_part(predicted.sum(axis=0)) / variances * is_discrete
        return np.maximum(shares, shares.T).clip(0, 1) ** _COPY_POWER

    def _explained(self, rows: np.ndarray) -> np.ndarray:
        """[i, j] is the share of part j's variance that lies between the levels or quantiles of part i, less chance."""
        flags, starts = [], [0]
        borders = np.quantile(rows[:, self.starts], np.arange(1, _BINS) / _BINS, axis=0, method="lower").T
        for part, start, own in zip(self.parts, self.starts, borders, strict=True):
            if part.width == 1:
                flags.append(np.searchsorted(own, rows[:, start]) == np.arange(_BINS)[:, None])
            else:
                flags.append(rows[:, start : start + part.width].T > 0)
            starts.append(starts[-1] + len(flags[-1]))
        members = np.vstack(flags, dtype=np.float32)
        sums = self._by_part((members @ rows.astype(np.float32)).astype(float) ** 2)
        between = np.add.reduceat(sums / np.maximum(members.sum(axis=1), 1)[:, None], starts[:-1])
        levels = np.diff(starts)[:, None]
        chance = (levels + 3 * np.sqrt(2 * levels)) / len(rows)
        return np.clip(between / np.maximum(self._by_part((rows**2).sum(axis=0)), 1e-30) - chance, 0, 1)


def _cosines(products: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.maximum(np.diag(products), 1e-30))
    return np.clip(products / lengths / lengths[:, None], -1, 1)


def _relevance(sample: np.ndarray, parts: list[Encoded], bands: list[_Band], trace: float) -> np.ndarray:
    """For each coordinate 1, or less for a number that is explained under a quarter as well as the best column."""
    explained, roles = np.concatenate([band.explained for band in bands]), {part.role for part in parts}
    if Role.PLACE in roles:  # clusters of places are tiny beside the map, so little would tear them
        weights = np.clip(np.sqrt(4 * explained), trace, 1)
    else:
        best = 1 if Role.WHOLE in roles else explained.max()
        doubt = 0.01 + _BINS / len(sample)  # so that where nothing is related, all count alike
        weights = np.clip(np.sqrt((explained + doubt) / (best / 4 + doubt)), _LEAST_WEIGHT, 1)
    weights = _spread(parts, np.where([part.role is Role.NUMBER for part in parts], weights, 1))
    lighter = np.flatnonzero(weights < 1)
    weights[lighter[are_lumpy(sample[:, lighter])]] = 1
    return weights


def _shared_directions(sample: np.ndarray, weights: np.ndarray, bands: list[_Band]) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvectors of the covariance between different columns that stand above chance, and their shares."""
    count, width = sample.shape
    basis = np.eye(width) if width <= _BAND else main_directions(sample, _MOST_DIRECTIONS).astype(float)
    scores = sample @ basis
    total = scores.T @ scores / count
    between = total.copy()
    for band in bands:
        if band.own_covariance is None:
            scores = sample[:, band.span] @ basis[band.span]
            between -= scores.T @ scores / count
        else:
            weighted = basis[band.span] * weights[band.span, None]
            between -= weighted.T @ band.own_covariance @ weighted
    covariances, turns = np.linalg.eigh(between)
    directions, variances = basis @ turns, sample.var(axis=0)
    chance = 2 * np.sqrt(variances.sum() * (variances @ directions**2) / count)  # the edge of Wigner's semicircle
    kept = np.flatnonzero(covariances > chance + 1e-9 * variances.sum())
    shares = (covariances - chance)[kept] / np.einsum("ij,ij->j", turns, total @ turns)[kept].clip(1e-30)
    return directions[:, kept], np.minimum(shares, 1)
