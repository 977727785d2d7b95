"""Tracing a Hilbert curve through the points, and searching the axis permutations for a better one."""

from dataclasses import dataclass, replace

import numpy as np

from slashclust.core.threads import parallel_map
from slashclust.hilbert.sort import Grid, curve_order
from slashclust.hilbert.transform import MAX_BITS
from slashclust.slash.framed import FramedRows
from slashclust.slash.gaps import count_runs, linkage_levels
from slashclust.slash.parameters import Parameters

_TRIALS_PER_ROUND = 4
_ROWS_PER_RUN = 20
_WORTH_THREADS = 4000  # rows; with fewer, threads would only wait for the interpreter
_WILD = 2.0**14  # times the spread of the bulk


@dataclass(frozen=True)
class Curve:
    order: np.ndarray  # the points, as the curve visits them
    gaps: np.ndarray  # the true distance from each to the next


@dataclass(frozen=True)
class BestCurve:
    """The best curve found, and what its gaps show."""

    curve: Curve
    levels: list[float]  # L, then any coarser linkage distances
    has_jump: bool  # if not, L is the longest gap
    run_count: int  # the estimate of K


def corner_grid(coordinates: np.ndarray) -> Grid:
    """A cube with the points in its lowest corner.

    Centred on the medians, its first cuts would halve every cluster along every axis that holds only noise, and
    shuffle together the clusters that share an orthant. From the corner, a narrow axis is cut only into small cells.
    Wild outliers are left outside, or they would squeeze everything else into one cell.
    """
    sample = np.sort(coordinates[:64], axis=0).astype(float)
    lower, middle, upper = sample[[len(sample) // 8, len(sample) // 2, -1 - len(sample) // 8]]
    reach = _WILD * (upper - lower).max() or np.inf
    low = np.maximum(coordinates.min(axis=0), middle - reach)
    half = 2.0 ** (int(np.frexp((np.minimum(coordinates.max(axis=0), middle + reach) - low).max())[1]) - 1)
    return Grid(np.arange(len(low)), low + half, 1 / half)


def plain_order(coordinates: np.ndarray, bits: int = MAX_BITS) -> np.ndarray:
    return curve_order(coordinates, corner_grid(coordinates), bits)


def turned_orders(coordinates: np.ndarray, seed: int, bits: int = MAX_BITS) -> list[np.ndarray]:
    """Three curves at different angles. One alone parts close neighbours wherever it cuts through a cloud."""
    dims = coordinates.shape[1]
    turns = np.linalg.qr(np.random.default_rng(seed).standard_normal((2, dims, dims), np.float32))[0]
    return [plain_order(turned, bits) for turned in (coordinates, *(coordinates @ turns))]


def trace(points: FramedRows, grid: Grid, bits: int, count: int | None = None) -> Curve:
    """The curve through the first `count` points, which are a fair sample."""
    order = curve_order(points.coordinates[:count], grid, bits)
    return Curve(order, points.lengths(order[:-1], order[1:]))


def survey(points: FramedRows, settings: Parameters) -> BestCurve:
    """Find L on the first curve, then look for the curve that L cuts into the fewest runs.

    L stays fixed, so no curve can win by reading an oversized L from its own gaps.
    """
    grid = corner_grid(points.coordinates)
    curve = trace(points, grid, settings.bits)
    levels = linkage_levels(points, curve.order, curve.gaps, settings)
    limit = levels[0] if levels else float(curve.gaps.max(initial=0))
    score, runs = _score(points, curve, limit, settings)
    if runs > 2 and len(grid.axes) > 1 and settings.max_trials > 1:
        best = _search(points, grid, limit, runs, settings)
        if best is not grid:
            rival = trace(points, best, settings.bits)
            rival_score, rival_runs = _score(points, rival, limit, settings)
            if rival_score < score:
                curve, runs = rival, rival_runs
    return BestCurve(curve, levels or [limit], bool(levels), runs)


def _score(points: FramedRows, curve: Curve, limit: float, settings: Parameters) -> tuple[float, int]:
    """The number of large runs, with and without a charge for strays: shattering a run is no progress."""
    runs, strays = count_runs(curve.gaps, points.weights[curve.order], limit, settings.outlier_size)
    return runs + strays / settings.outlier_size, runs


def _search(points: FramedRows, grid: Grid, limit: float, runs: int, settings: Parameters) -> Grid:
    """Go downhill on a sample, scrambling half as many axes each round."""

    def judge(trial: Grid) -> tuple[float, int]:
        return _score(points, trace(points, trial, settings.bits, count), limit, settings)

    count = settings.sample_size or max(2000, _ROWS_PER_RUN * runs)
    while (best := judge(grid))[1] < runs // 4 and count < len(points):  # the guard: this sample hides clusters
        count += count // 2
    rng = np.random.default_rng(settings.seed)
    budget, idle, scrambled = settings.max_trials - 1, 0, len(grid.axes)
    while budget > 0 and idle < settings.patience and best[1] > 2:
        trials = [_mutated(grid, scrambled, rng) for _ in range(min(budget, _TRIALS_PER_ROUND))]
        scores = parallel_map(judge, trials) if min(count, len(points)) >= _WORTH_THREADS else list(map(judge, trials))
        budget, idle, scrambled = budget - len(trials), idle + 1, max(scrambled // 2, min(len(grid.axes), 5))
        if min(scores) < best:
            best, grid, idle = min(scores), trials[scores.index(min(scores))], 0
    return grid


def _mutated(grid: Grid, count: int, rng: np.random.Generator) -> Grid:
    axes, chosen = grid.axes.copy(), rng.choice(len(grid.axes), count, replace=False)
    axes[np.sort(chosen)] = axes[chosen]
    return replace(grid, axes=axes)
