"""Placing new rows among fitted ones."""

import math

import numpy as np

from slashclust.auto.assignment import Assignment
from slashclust.auto.constants import FAINTEST_VOTE, NEAR_COPY, VOTE_DECAY, VOTE_HUB_POWER
from slashclust.auto.links import link_count, reach_count
from slashclust.auto.novelty import THRESHOLD, Limits
from slashclust.core.jit import kernel
from slashclust.core.threads import map_chunks
from slashclust.neighbors import Neighbors

_CHUNK = 8192


def place(
    fitted: Assignment, leaf_labels: np.ndarray, limits: Limits, found: Neighbors, threshold: float | None = None
) -> Assignment:
    """Assign new rows, given some fitted neighbours for each. A row with none has leaf -1.

    Neighbours vote with about the weight that a link to them would have, the more the better that link would rank.
    A copy or near copy of a fitted row stands where that row does.
    With a `threshold`, scores alone decide the outliers.
    """
    count, held = len(found.indices), len(fitted.leaf)
    floats = np.empty((2, count), np.float32)
    neighbors = np.empty((count, fitted.neighbors.shape[1]), np.int32)
    placed = Assignment(np.empty(count, np.int32), np.empty(count, bool), floats[0], floats[1], neighbors)
    settings = reach_count(held), link_count(held), limits.neighbors, -1.0 if threshold is None else threshold

    def vote(start: int, stop: int) -> None:
        scratch = np.empty((2, found.indices.shape[1]))
        _vote(start, stop, *found, *fitted, leaf_labels, limits.gaps, *settings, scratch, *placed)

    if count <= _CHUNK:
        vote(0, count)
    else:
        map_chunks(vote, count, _CHUNK)
    return placed


@kernel
def _vote(
    start: int,
    stop: int,
    indices: np.ndarray,
    lengths: np.ndarray,
    leaf: np.ndarray,
    is_outlier: np.ndarray,
    score: np.ndarray,
    radius: np.ndarray,
    neighbors: np.ndarray,
    leaf_labels: np.ndarray,
    limits: np.ndarray,
    reach_width: int,
    links: int,
    gap_width: int,
    threshold: float,
    scratch: np.ndarray,
    new_leaf: np.ndarray,
    new_is_outlier: np.ndarray,
    new_score: np.ndarray,
    new_radius: np.ndarray,
    new_neighbors: np.ndarray,
) -> None:
    for row in range(start, stop):
        listed, reach, gap = 0, 0.0, 0.0
        while listed < indices.shape[1] and indices[row, listed] >= 0:
            length = np.float64(lengths[row, listed])
            scratch[0, listed] = length * max(np.float64(radius[indices[row, listed]]), 1e-30) ** -VOTE_HUB_POWER
            listed += 1
            reach += (length - reach) / listed if listed <= reach_width else 0.0
            gap += (length - gap) / listed if listed <= gap_width else 0.0

        for_outliers = 0.0
        for voter in range(listed):
            other, rank = indices[row, voter], 0
            for rival in range(listed):
                rank += scratch[0, rival] < scratch[0, voter] or (
                    scratch[0, rival] == scratch[0, voter] and rival < voter
                )
            stretch = np.float64(lengths[row, voter]) ** 2 / max(reach * radius[other], 1e-300)
            scratch[1, voter] = max(FAINTEST_VOTE, math.exp(-VOTE_DECAY * stretch)) * max(links - rank, 0)
            for_outliers += scratch[1, voter] if is_outlier[other] else -scratch[1, voter]

        is_copy, host, most = listed > 0 and lengths[row, 0] == 0, -1, -1.0
        is_near_copy = is_copy or (listed > 1 and lengths[row, 0] < NEAR_COPY * lengths[row, 1])
        for voter in range(1 if is_near_copy else listed):
            label, support = leaf_labels[leaf[indices[row, voter]]], 0.0
            for ally in range(listed):
                support += scratch[1, ally] if leaf_labels[leaf[indices[row, ally]]] == label else 0.0
            if support > most:
                host, most = indices[row, voter], support

        new_radius[row] = reach
        for at in range(new_neighbors.shape[1]):
            new_neighbors[row, at] = neighbors[host, at] if is_copy else indices[row, at] if at < listed else -1
        if host < 0:
            new_leaf[row], new_score[row], new_is_outlier[row] = -1, 1, True
            continue
        ratio = limits[leaf[host]] / max(gap, 1e-300)  # as in `Limits.scores`
        new_leaf[row], new_score[row] = leaf[host], score[host] if is_copy else 1 / (1 + ratio * ratio)
        if threshold >= 0:
            new_is_outlier[row] = new_score[row] > threshold
        else:
            new_is_outlier[row] = (is_outlier[host] if is_near_copy else for_outliers > 0) or (
                not is_copy and new_score[row] > THRESHOLD
            )
