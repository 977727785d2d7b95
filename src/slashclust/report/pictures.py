"""Rows that are images, as small pictures for the page."""

import base64
import math
import zlib
from typing import Any

import numpy as np
import scipy.sparse as sp

from slashclust.core.errors import InputError
from slashclust.core.validate import Matrix

_MOST_PIXELS_A_SIDE = 40


def pictures(X: Matrix, rows: np.ndarray, shape: tuple[int, ...] | None) -> dict[str, Any] | None:
    """The `rows` as deflated grey or colour levels, if they are images."""
    shape = None if sp.issparse(X) else shape or _square_shape(X[rows[:500]])
    if shape is None:
        return None
    if math.prod(shape) != X.shape[1]:
        raise InputError(f"image_shape {shape} does not fit rows of {X.shape[1]} values")
    stride = math.ceil(max(shape[:2]) / _MOST_PIXELS_A_SIDE)
    pixels = X.reshape(len(X), shape[0], shape[1], -1)[:, ::stride, ::stride][rows].astype(np.float32)
    levels = np.round(31 * (pixels - pixels.min()) / (np.ptp(pixels) or 1)).astype(np.uint8) * 8
    return {"shape": levels.shape[1:], "pixels": base64.b64encode(zlib.compress(levels.tobytes(), 3)).decode()}


def _square_shape(rows: np.ndarray) -> tuple[int, int] | None:
    """Rows are square images if values that would be next to each other, both across and down, go together."""
    side = math.isqrt(rows.shape[1])
    if side < 8 or side**2 != rows.shape[1]:
        return None
    rows = rows / (np.abs(rows.astype(float)).max() or 1)
    centred = (rows - rows.mean(axis=0)).reshape(-1, side, side)
    across, down = (centred[:, :, 1:] * centred[:, :, :-1]).sum(), (centred[:, 1:] * centred[:, :-1]).sum()
    return (side, side) if min(across, down) > 0.2 * (centred**2).sum() else None
