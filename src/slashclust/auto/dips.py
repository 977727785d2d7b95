"""How the two sides of each merge lie along the line between their means, in a sample of the rows."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from slashclust.auto.merges import MergeTree
from slashclust.core.jit import summing_kernel
from slashclust.core.threads import map_chunks

_MOST_ROWS = 512  # of a side, so that a slight dip in millions of rows is no surer than in thousands
_BINS = 24  # between the means, and as many again beyond each
_WIDTHS = 3  # of windows: 2, 4 and 8 bins


class Profiles(NamedTuple):
    """By merge. Places on the line are measured towards a side's own mean, with the means 1 apart."""

    means: np.ndarray  # (2, merges), as are the next two
    variances: np.ndarray
    skews: np.ndarray
    squared_gap: np.ndarray  # between the means
    scores: np.ndarray  # (widths, merges): how many standard errors the deepest dip lies below its lower peak
    depths: np.ndarray  # (peak - dip) / (peak + dip)
    spreads: np.ndarray  # by node: its variance in all directions


def find_profiles(
    tree: MergeTree, sides: np.ndarray, vectors: np.ndarray, leaf: np.ndarray, weights: np.ndarray
) -> Profiles:
    """For `sides`, the children of each merge in any order. The sample must be in the order of its leaves' places."""
    with np.errstate(over="ignore", invalid="ignore"):
        vectors = np.subtract(vectors, vectors[len(vectors) // 2], dtype=np.promote_types(vectors.dtype, np.float32))
        unit = 2.0 ** np.frexp(np.median(np.abs(vectors[:: -(-len(vectors) // 64)]).max(axis=1)))[1]
        vectors /= unit
        vectors = np.ascontiguousarray(vectors.clip(-1e12, 1e12, out=vectors), np.float32)
    members = sp.csr_array((weights, (leaf, np.arange(len(leaf)))), (tree.leaves, len(leaf)))
    squares = np.einsum("ij,ij->i", vectors, vectors, dtype=float)
    mass, squared_mass, squares = tree.totals(members @ np.c_[np.ones(len(leaf)), weights, squares]).T + 1e-300
    means = tree.totals(members @ vectors)
    means /= mass[:, None]
    counts = np.maximum(mass**2 / squared_mass, 1)
    spreads = np.maximum(squares / mass - np.einsum("ij,ij->i", means, means), 0) * counts / np.maximum(counts - 1, 0.5)
    runs = np.searchsorted(tree.starts[leaf], np.c_[tree.starts, tree.stops])
    means, found = means.astype(np.float32), np.zeros((7 + 2 * _WIDTHS, len(sides)))

    def profile(start: int, stop: int) -> None:
        histogram = np.empty((2, 3 * _BINS + 1))
        _profile(start, stop, sides, runs, vectors, weights, means, spreads, counts, histogram, found)

    map_chunks(profile, len(sides), max(32, 2**15 // vectors.shape[1]))
    return Profiles(found[:2], found[2:4], found[4:6], found[6], found[7:-_WIDTHS], found[-_WIDTHS:], spreads)


@summing_kernel
def _profile(
    start: int,
    stop: int,
    sides: np.ndarray,
    runs: np.ndarray,
    vectors: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    spreads: np.ndarray,
    counts: np.ndarray,
    histogram: np.ndarray,
    found: np.ndarray,
) -> None:
    """`histogram` holds the running sums of the weights and of their squares."""
    bins = 3 * _BINS
    for merge in range(start, stop):
        first, second, gap = sides[merge, 0], sides[merge, 1], np.float32(0)
        for column in range(vectors.shape[1]):
            gap += (means[first, column] - means[second, column]) ** 2
        if gap <= 0 or runs[first, 0] == runs[first, 1] or runs[second, 0] == runs[second, 1]:
            continue
        for slot in range(bins + 1):
            histogram[0, slot] = histogram[1, slot] = 0.0
        for side in range(2):
            own, other = sides[merge, side], sides[merge, 1 - side]
            most = min(_MOST_ROWS, 64 + 8 * (runs[other, 1] - runs[other, 0]))  # a tiny side limits what can be seen
            step, count = (runs[own, 1] - runs[own, 0] + most - 1) // most, counts[own]
            mass = total = squares = cubes = 0.0
            for row in range(runs[own, 0], runs[own, 1], step):
                to_own = to_other = np.float32(0)
                for column in range(vectors.shape[1]):
                    to_own += (vectors[row, column] - means[own, column]) ** 2
                    to_other += (vectors[row, column] - means[other, column]) ** 2
                # Left out of its own mean, and less the means' noise: in many dimensions any two sets look apart.
                near = to_own * (count / (count - 1)) ** 2 - spreads[own] / (count - 1) if count > 1.5 else 0.0
                place = min(max((to_other - spreads[other] / counts[other] - near) / (2 * gap), -20.0), 20.0)
                weight = weights[row] * step
                mass, total = mass + weight, total + weight * place
                squares, cubes = squares + weight * place * place, cubes + weight * place * place * place
                slot = math.floor((place if side else -place) * _BINS + bins / 2)
                if 0 <= slot < bins:
                    histogram[0, slot + 1] += weight
                    histogram[1, slot + 1] += weight * weight
            mean = total / mass
            variance = max(squares / mass - mean * mean, 0.0) + 1e-6
            found[side, merge], found[2 + side, merge] = mean, variance
            found[4 + side, merge] = (cubes / mass - mean * (3 * variance + mean * mean)) / variance**1.5
        found[6, merge] = gap
        for slot in range(bins):
            histogram[0, slot + 1] += histogram[0, slot]
            histogram[1, slot + 1] += histogram[1, slot]
        for size in range(_WIDTHS):
            width, best, best_depth = 2 << size, -3.0, 0.0
            for dip in range((bins - width) // 2 - _BINS // 3, (bins - width) // 2 + _BINS // 3 + 1):
                low, low_noise = (
                    histogram[0, dip + width] - histogram[0, dip],
                    histogram[1, dip + width] - histogram[1, dip],
                )
                score, depth = np.inf, 1.0
                for side in range(2):
                    peak = noise = 0.0
                    for slot in range(dip + width if side else 0, bins + 1 - width if side else dip - width + 1):
                        if histogram[0, slot + width] - histogram[0, slot] > peak:
                            peak = histogram[0, slot + width] - histogram[0, slot]
                            noise = histogram[1, slot + width] - histogram[1, slot]
                    score = min(score, (peak - low) / math.sqrt(max(noise + low_noise, 1e-12)))
                    depth = min(depth, (peak - low) / (peak + low + 1e-12))
                if score > best:
                    best, best_depth = score, depth
            found[7 + size, merge], found[7 + _WIDTHS + size, merge] = best, best_depth
