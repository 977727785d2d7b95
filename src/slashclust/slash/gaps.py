"""Reading the linkage distance L, and an estimate of K, from the gaps between neighbours on a curve."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from slashclust.slash.framed import FramedRows
from slashclust.slash.parameters import Parameters

_LEAST_JUMP = 1.2
_SURE_JUMP = 5**0.5  # the paper's fivefold rise in the squared gap; more is asked of few gaps, or over several ranks
_TAIL = 30
_MOST_LEVELS = 4


def linkage_levels(points: FramedRows, order: np.ndarray, gaps: np.ndarray, settings: Parameters) -> list[float]:
    """L, then the coarser distances at which the gaps jump again. Empty if they never jump.

    Of several jumps, L is at the one that leaves the most large runs.
    """
    if settings.linkage_distance is not None:
        return [settings.linkage_distance]
    levels = [0.0] if are_prototypes(points.X, points.rows, points.weights, settings.outlier_size) else []
    levels += jumps(points, order, gaps, settings.noise_skip)
    counts = [count_runs(gaps, points.weights[order], level, settings.outlier_size)[0] for level in levels]
    return levels[int(np.argmax(counts)) :][:_MOST_LEVELS] if any(counts) else []


def count_runs(gaps: np.ndarray, weights: np.ndarray, limit: float, outlier_size: int) -> tuple[int, int]:
    """Cut the curve at each gap above `limit`: the number of large runs, and of rows in the others."""
    sizes = np.add.reduceat(weights, np.append(0, np.flatnonzero(gaps > limit) + 1))
    is_large = sizes >= outlier_size
    return int(is_large.sum()), int(sizes[~is_large].sum())


def jumps(points: FramedRows, order: np.ndarray, gaps: np.ndarray, skip: int) -> list[float]:
    """A distance inside each jump of the sorted gaps, rising.

    A few noise rows can blur a jump into small steps, so gaps `skip + 1` ranks apart are compared too.
    """
    ordered = np.sort(gaps[gaps > 0])
    is_line = gaps.sum() <= 1.01 * points.lengths(order[:1], order[-1:])[0]
    sharp = _rises(ordered, 1, is_line)[1]
    ranks, blurred = _rises(ordered, 1 + min(skip, len(ordered) // 50), is_line)
    blurred = blurred[np.diff(ranks, prepend=-2) > 1]
    return sorted([*sharp, *(level for level in blurred if not ((sharp >= level) & (sharp < 1.5 * level)).any())])


def _rises(ordered: np.ndarray, width: int, is_line: bool) -> tuple[np.ndarray, np.ndarray]:
    """The ranks from which the gaps rise, over `width` ranks, by more than the tail below them explains.

    Also gives, for each, the longest gap to expect from that tail.
    """
    count = len(ordered)
    ranks = np.arange(min(max(count // 2, 1), max(count // 4, 50)), count - 1)
    above = ordered[np.minimum(ranks + width, count - 1)]
    rising = above >= _LEAST_JUMP * ordered[ranks]
    ranks, above = ranks[rising], above[rising]
    below = ordered[ranks]
    # Hill's estimate: how far, in logarithms, the longest gaps lie above the one at the foot of the tail.
    tail = np.log(ordered[np.maximum(ranks[:, None] - np.arange(_TAIL + 1), 0)] / below[:, None])
    spread = tail[:, :-1].mean(axis=1) - tail[:, -1]
    is_lattice = (tail[:, 1] > -1e-6) | (ranks < _TAIL // 3)  # tied or few gaps say nothing of their tail
    chance = np.where(is_lattice, np.inf, spread * (5 + np.log(width)))
    sure = np.log(_SURE_JUMP) * np.where(ranks < _TAIL // 3, 1.4, np.log2(width + 1))
    needed = np.minimum(chance, sure)
    if is_line:  # chance gaps are far longer here, and no other path mends a cut at one
        needed = np.where(is_lattice | (ranks < 2 * _TAIL), needed, np.clip(1.3 * chance, np.log(_SURE_JUMP), 2 * sure))
    real = np.log(above / below) >= needed
    levels = np.minimum(below * np.exp(np.clip(2 * spread, 0.05, 0.7)), np.sqrt(below) * np.sqrt(above))
    return ranks[real], levels[real]


def are_prototypes(X: np.ndarray, rows: np.ndarray, weights: np.ndarray, outlier_size: int) -> bool:
    """Whether the data are many copies of a few `rows`, other than the cells of a lattice that rounding made."""
    if len(rows) < 2 or np.median(weights) < max(outlier_size, len(rows) / 2):
        return False
    distances = squareform(pdist(X[rows]))
    nearest = np.sort(distances, axis=1)[:, 1]
    is_lattice = np.mean(nearest <= 1.001 * nearest.min()) > 0.5 and distances.max() > 1.5 * nearest.min()
    return not is_lattice or len(rows) <= 4
