"""A map of the sampled rows: neighbours pull together, and rows picked at random push apart."""

import colorsys

import numpy as np
import scipy.sparse as sp

from slashclust.core.jit import kernel
from slashclust.core.labels import OUTLIER
from slashclust.neighbors import knn_graph
from slashclust.report.sample import Sample

_NEIGHBORS = 10
_PUSHES = 4  # for each pull
_GRAVITY = 0.002  # keeps islands near
_ACROSS = 0.15  # the pull between clusters, which keeps related ones side by side without blurring them


def map_positions(sample: Sample) -> np.ndarray:
    """A place in the unit square for each sampled row. Data in two dimensions keep their own shape."""
    points = sample.points
    positions = np.zeros((len(points), 2), np.float32)
    positions[:, : points.shape[1]] = points[:, :2]
    if sample.matrix.shape[1] != 2 and len(points) > 3:
        positions = _force_layout(sample, positions)
    low, high = positions.min(axis=0), positions.max(axis=0)
    return (positions - (low + high) / 2) / ((high - low).max() or 1) + 0.5


def _force_layout(sample: Sample, start: np.ndarray) -> np.ndarray:
    count, labels = len(start), sample.layers[sample.chosen][sample.rows]
    rows = sample.matrix if sp.issparse(sample.matrix) else sample.points
    neighbors = knn_graph(rows, n_neighbors=min(_NEIGHBORS, count - 1))[0].astype(np.int32)
    neighbors = np.where(neighbors < 0, np.arange(count, dtype=np.int32)[:, None], neighbors)
    inside = (labels[neighbors] == labels[:, None]) | (labels == OUTLIER)[:, None]
    pulls = np.where(inside, 1, _ACROSS).astype(np.float32)

    # Each cluster starts as one heap, so that it is not torn, and has one more pull that holds it together.
    random = np.random.default_rng(0)
    order = np.lexsort((random.random(count), labels))
    mates = np.empty(count, np.int32)
    mates[order] = np.roll(order, 1)
    neighbors = np.column_stack([neighbors, mates])
    pulls = np.column_stack([pulls, 0.3 * ((labels[mates] == labels) & (labels != OUTLIER))]).astype(np.float32)
    sizes = np.maximum(1, np.bincount(labels + 1))
    centres = np.column_stack([np.bincount(labels + 1, axis) / sizes for axis in start.T])[labels + 1]
    heaped = np.where((labels == OUTLIER)[:, None], start, 0.8 * centres + 0.2 * start)
    positions = (4 * heaped / (heaped.std() or 1) + random.normal(0, 0.05, start.shape)).astype(np.float32)
    epochs = 300 if count < 5000 else 150
    for epoch in range(epochs):
        others = random.integers(count, size=count + neighbors.shape[1] * _PUSHES, dtype=np.int32)
        _move(positions, neighbors, pulls, others, np.float32(1 - epoch / epochs))
    return _compact(positions)


def _compact(positions: np.ndarray) -> np.ndarray:
    """Turn the map to lie along its width, and draw in the far islands that would leave the rest of it small."""
    centred = positions - positions.mean(axis=0)
    centred = centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    radii = np.linalg.norm(centred, axis=1) + 1e-9
    usual = np.quantile(radii, 0.9)
    drawn_in = np.minimum(radii, usual) + 0.25 * usual * np.log1p(4 * np.maximum(0, radii / usual - 1))
    return centred * (drawn_in / radii)[:, None]


@kernel
def _move(
    positions: np.ndarray, neighbors: np.ndarray, pulls: np.ndarray, others: np.ndarray, step: np.float32
) -> None:
    for row in range(positions.shape[0]):
        x, y = positions[row, 0], positions[row, 1]
        for slot in range(neighbors.shape[1]):
            near = neighbors[row, slot]
            dx, dy = x - positions[near, 0], y - positions[near, 1]
            square = dx * dx + dy * dy
            force = step * pulls[row, slot] * square / ((1 + square) * (2 + square))  # slack when close, for room
            x, y = x - force * dx, y - force * dy
            positions[near, 0] += force * dx
            positions[near, 1] += force * dy
        push_x, push_y = -_GRAVITY * step * x, -_GRAVITY * step * y
        for other in range(row, row + neighbors.shape[1] * _PUSHES):
            dx, dy = x - positions[others[other], 0], y - positions[others[other], 1]
            square = dx * dx + dy * dy
            force = step / ((0.1 + square) * (1 + square))
            push_x, push_y = push_x + force * dx, push_y + force * dy
        positions[row, 0], positions[row, 1] = x + push_x, y + push_y


_FIRST_COLOURS = (
    "#3b6fd4",
    "#ee8a1d",
    "#2fa45c",
    "#dd4452",
    "#8b5cd0",
    "#17a9bd",
    "#e368b2",
    "#9b6a45",
    "#a3b019",
    "#44587a",
)
OUTLIER_COLOUR = "#a9afb9"


def colours(count: int) -> list[str]:
    """Colours for `count` clusters, each unlike the few before it."""
    more = (
        colorsys.hls_to_rgb(place * 0.381966 % 1, (0.42, 0.62, 0.52)[place % 3], 0.62)
        for place in range(len(_FIRST_COLOURS), count)
    )
    return [*_FIRST_COLOURS[:count], *("#" + bytes(round(255 * part) for part in colour).hex() for colour in more)]
