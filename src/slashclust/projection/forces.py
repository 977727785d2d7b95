"""Spreading a neighbour graph in the plane: neighbours attract, and rows picked at random repel.

The forces are those of UMAP with a Cauchy kernel (McInnes et al. 2018), and the early exaggeration and momentum are
t-SNE's. Every row moves at once, from where the others last were, so the result does not depend on the threads.
"""

import numpy as np
import scipy.sparse as sp

from slashclust.core.jit import summing_kernel
from slashclust.core.threads import map_chunks

_EPOCHS = 200
_REPELLERS = 32  # for each row and epoch; they lie side by side in memory, so they cost a few vector instructions
_REPULSION = 3.0  # of them all, against an attraction of 1
_EXAGGERATION, _EARLY_SHARE = 8.0, 0.3
_MOMENTUM = 0.85
_CORE = 0.05  # softens the repulsion of a row that is very near
_GRAVITY = 0.0005  # keeps islands from drifting off and leaving the rest of the map small
_CHUNK = 4096


def _attractions(neighbors: np.ndarray) -> sp.csr_array:
    """The links of each row in either direction. Near ranks and mutual links weigh more, and a row's sum to 1."""
    count = len(neighbors)
    rows, ranks = np.nonzero(neighbors >= 0)
    weights = ((ranks + 1.0) ** -0.25).astype(np.float32)
    listed = sp.csr_array((weights, (rows, neighbors[rows, ranks])), shape=(count, count))
    links = listed + listed.T
    links.data **= 4  # a link weighs 1 / rank, or 16 times that if it is mutual
    links.data /= np.repeat(links.sum(axis=1), np.diff(links.indptr))
    return links


def spread(neighbors: np.ndarray, start: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Positions for rows with these neighbour lists, from a `start` of about unit spread."""
    count, links = len(start), _attractions(neighbors)
    graph = links.indptr.astype(np.int64), links.indices.astype(np.uint32), links.data
    positions = np.ascontiguousarray(start, np.float32)
    moved, velocities = np.empty_like(positions), np.zeros_like(positions)
    shuffled = np.resize(random.permutation(count), count + _REPELLERS)
    for epoch in range(_EPOCHS):
        progress = epoch / _EPOCHS
        repulsion = _REPULSION / _REPELLERS / _EXAGGERATION ** np.clip(2 - 2 * progress / _EARLY_SHARE, 0, 1)
        step = min(1, 1.5 * (1 - progress)) ** 2
        repellers = np.ascontiguousarray(positions.take(shuffled, axis=0).T)
        settings = int(random.integers(count)), np.float32(repulsion), np.float32(step)
        map_chunks(_move, count, _CHUNK, *graph, positions, *repellers, *settings, velocities, moved)
        positions, moved = moved, positions
    return positions


@summing_kernel
def _move(
    start: int,
    stop: int,
    starts: np.ndarray,
    linked: np.ndarray,
    weights: np.ndarray,
    positions: np.ndarray,
    repeller_x: np.ndarray,
    repeller_y: np.ndarray,
    shift: int,
    repulsion: np.float32,
    step: np.float32,
    velocities: np.ndarray,
    moved: np.ndarray,
) -> None:
    one, core, momentum = np.float32(1), np.float32(_CORE), np.float32(_MOMENTUM)
    for row in range(start, stop):
        x, y = positions[row, 0], positions[row, 1]
        pull_x, pull_y = np.float32(_GRAVITY) * x, np.float32(_GRAVITY) * y
        for link in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):  # unsigned: no test for wrapping
            dx, dy = x - positions[linked[link], 0], y - positions[linked[link], 1]
            force = weights[link] / (one + dx * dx + dy * dy)
            pull_x += force * dx
            pull_y += force * dy
        push_x = push_y = np.float32(0)
        first = np.uint64((row + shift) % len(positions))
        for other in range(first, first + np.uint64(len(repeller_x) - len(positions))):
            dx, dy = x - repeller_x[other], y - repeller_y[other]
            square = dx * dx + dy * dy
            force = one / ((core + square) * (one + square))
            push_x += force * dx
            push_y += force * dy
        velocities[row, 0] = momentum * velocities[row, 0] + step * (repulsion * push_x - pull_x)
        velocities[row, 1] = momentum * velocities[row, 1] + step * (repulsion * push_y - pull_y)
        moved[row, 0], moved[row, 1] = x + velocities[row, 0], y + velocities[row, 1]
