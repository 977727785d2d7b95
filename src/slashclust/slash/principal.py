"""The leading principal components of some rows: the few axes that a curve runs through.

Constant columns drop out here, and a column that others determine adds no extent for a curve to cut.
The axes are orthonormal, so a distance in the frame is a lower bound on the true one.
"""

from dataclasses import dataclass

import numpy as np

from slashclust.core.jit import kernel
from slashclust.core.threads import map_chunks
from slashclust.core.validate import read_only

WIDTH = 32
_SAMPLE = 1024
_FARTHEST = 2.0**48  # in typical distances; squares of it still fit a float32


@dataclass(frozen=True)
class PrincipalFrame:
    origin: np.ndarray  # (columns,) float64
    scale: float  # the power of two by which coordinates exceed true distances
    columns: np.ndarray  # those that vary
    basis: np.ndarray  # (varying columns, axes) float32

    def project(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The coordinates of `rows`."""
        coordinates = np.empty((len(rows), self.basis.shape[1]), np.float32)

        def fill(start: int, stop: int) -> None:
            block = _shifted(X, rows[start:stop], self.origin, self.scale)
            block = block if len(self.columns) == X.shape[1] else block.take(self.columns, axis=1)
            coordinates[start:stop] = block @ self.basis

        map_chunks(fill, len(rows), max(16, 2**17 // X.shape[1]))
        return read_only(coordinates)


def fit_frame(X: np.ndarray, rows: np.ndarray, seed: int) -> PrincipalFrame:
    """The frame of distinct rows that come in no meaningful order, so that the first are a fair sample."""
    origin, scale, columns, sample = centred_sample(X, rows[:_SAMPLE])
    return PrincipalFrame(origin, scale, columns, principal_axes(sample, WIDTH, seed))


def centred_sample(X: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
    """An origin, a scale, the columns that vary, and the centred rows in those columns, with the farthest drawn in."""
    few = X[rows[:9]].astype(float)
    origin = np.sort(few, axis=0)[len(few) // 2]
    scale = 2.0 ** -max(int(np.frexp(np.sort(np.abs(few - origin).max(axis=1))[len(few) // 2])[1]), -1000)
    sample = _shifted(X, rows, origin, scale)
    varies = sample.any(axis=0)
    columns = np.flatnonzero(varies | ~varies.any())
    sample = sample if varies.all() else sample.take(columns, axis=1)
    norms = np.sqrt(np.einsum("ij,ij->i", sample, sample))
    limit = 3 * np.sort(norms)[len(norms) * 9 // 10]
    far = np.flatnonzero(norms > limit)
    sample[far] *= (limit / norms[far])[:, None]
    sample -= sample.mean(axis=0)
    return origin, scale, columns, sample


def principal_axes(sample: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Up to `count` orthonormal directions of greatest variance, greatest first; always at least one."""
    sample = np.ldexp(sample, -np.frexp(np.abs(sample).max())[1])  # or its powers below could overflow
    if sample.shape[1] <= count + 8:
        span = np.eye(sample.shape[1], dtype=np.float32)
    else:
        mixing = np.random.default_rng(seed).standard_normal((len(sample), min(count + 8, len(sample))), np.float32)
        span = np.linalg.qr(sample.T @ mixing)[0]
        span = np.linalg.qr(sample.T @ (sample @ (sample.T @ (sample @ span) / np.float32(len(sample)))))[0]
    reduced = (sample @ span).astype(float)
    turns = np.linalg.eigh(reduced.T @ reduced)[1]
    axes = (span @ turns[:, ::-1][:, :count]).astype(np.float32)
    return axes * np.where(sample[0] @ axes < 0, np.float32(-1), np.float32(1))  # the data choose the signs, not LAPACK


def _shifted(X: np.ndarray, rows: np.ndarray, origin: np.ndarray, scale: float) -> np.ndarray:
    block = np.empty((len(rows), X.shape[1]), np.float32)
    _shift(X, rows, read_only(origin), scale, block)
    return block


@kernel
def _shift(X: np.ndarray, rows: np.ndarray, origin: np.ndarray, scale: float, block: np.ndarray) -> None:
    for place in range(len(rows)):
        row = np.uint64(rows[place])
        for column in range(X.shape[1]):
            value = (X[row, column] - origin[column]) * scale
            value = value if value < _FARTHEST else _FARTHEST
            block[place, column] = value if value > -_FARTHEST else -_FARTHEST
