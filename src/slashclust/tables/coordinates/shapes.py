"""The shape of one column of numbers: whether it is a skewed amount, and whether it falls into lumps."""

from collections.abc import Sequence

import numpy as np

from slashclust.tables.kinds import FEW_LEVELS

_POINTS = 200  # evenly spaced quantiles stand for a column
_STEPS = 4
_LEAST_SKEW = 1.0
_LUMPY = 0.045  # `_rounding_error` over the variance is 0.12 for a Gaussian, and 0.06 for an even spread


def amount_knees(columns: Sequence[np.ndarray]) -> np.ndarray:
    """For each sorted column that is an amount with a long tail, where `asinh` should bend. For the others, 0.

    An amount is never negative, and spreads more the larger it is. Groups of equal spread can be skewed as well, so
    the tail must not lie beyond a void, and the logarithm must fit better: by Box and Cox's likelihood, with a few
    means in place of one.
    """
    knees = np.zeros(len(columns))
    positives = {j: column[column > 0] for j, column in enumerate(columns) if len(column) and column[0] >= 0}
    places = [j for j, column in positives.items() if np.count_nonzero(np.diff(column)) >= FEW_LEVELS]
    if not places:
        return knees
    points = np.array([_quantiles(positives[j]) for j in places])
    quartiles = points[:, _POINTS // 4]
    with np.errstate(all="ignore"):
        points = points / quartiles[:, None]
        centred = points - points.mean(axis=1, keepdims=True)
        is_skewed = (centred**3).mean(axis=1) > _LEAST_SKEW * centred.var(axis=1) ** 1.5
        logs = np.arcsinh(points[:, 4:-4])  # a few wild values make no void
        is_skewed &= np.diff(logs).max(axis=1) < np.ptp(logs, axis=1) / 2
        points = points[is_skewed]
        stretch = np.exp(np.log1p(points**2).mean(axis=1))
        is_skewed[is_skewed] = _rounding_error(np.arcsinh(points)) * stretch < _rounding_error(points)
    knees[places] = quartiles * is_skewed
    return knees


def are_lumpy(columns: np.ndarray) -> np.ndarray:
    """For each column of a matrix, whether its values gather about a few points more than any one hump's would."""
    points = _quantiles(np.sort(columns, axis=0)).T
    return _rounding_error(points) < _LUMPY * points.var(axis=1)


def _quantiles(ordered: np.ndarray) -> np.ndarray:
    return ordered[(2 * np.arange(_POINTS) + 1) * len(ordered) // (2 * _POINTS)]


def _rounding_error(points: np.ndarray) -> np.ndarray:
    """The mean squared error of each sorted row when rounded to its best few values, by Lloyd's method."""
    count = len(points)
    offsets = _STEPS * np.arange(count)[:, None]
    even_counts = points[:, (2 * np.arange(_STEPS) + 1) * _POINTS // (2 * _STEPS)]
    errors = []
    for centres in even_counts, np.linspace(points[:, 0], points[:, -1], _STEPS, axis=1):
        for _ in range(8):
            borders = (centres[:, 1:] + centres[:, :-1]) / 2
            steps = sum((points > border[:, None] for border in borders.T), offsets).ravel()
            sizes, sums = (np.bincount(steps, w, count * _STEPS).reshape(centres.shape) for w in (None, points.ravel()))
            centres = np.where(sizes > 0, sums / np.maximum(sizes, 1), centres)
        errors.append(((points - centres.ravel()[steps].reshape(points.shape)) ** 2).mean(axis=1))
    return np.minimum(*errors)
