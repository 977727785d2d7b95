"""Sampling and linear algebra whose results depend on neither the order of the rows nor their batch."""

import numpy as np
import scipy.sparse as sp

from slashclust.core.threads import map_chunks

_POWER_STEPS = 2


def steady_sample(matrix: np.ndarray, count: int = 20_000) -> np.ndarray:
    """Some rows of a matrix, chosen and ordered by their content."""
    return matrix[np.argsort(row_keys(matrix))[:count]]


def row_keys(matrix: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row, as float32."""
    from slashclust.core.rows import scrambled  # which loads Numba

    multipliers = scrambled(np.arange(1, matrix.shape[1] + 1)) | np.uint64(1)

    def keys(start: int, stop: int) -> np.ndarray:
        with np.errstate(over="ignore"):
            return (matrix[start:stop].astype(np.float32, copy=False).view(np.uint32) * multipliers).sum(axis=1)

    return scrambled(np.concatenate(map_chunks(keys, len(matrix), 4096)))


def row_product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`rows @ matrix`, summed in one fixed order. BLAS rounds a row differently in another batch."""
    return (sp.csr_array(matrix.T) @ rows.T).T


def unit_rows[Rows: (np.ndarray, sp.csr_array)](rows: Rows) -> Rows:
    """The rows at unit length, in place. A row of zeros stays so.

    This rounds as scikit-learn's `normalize` does, so that a format 1 model still knows its own rows.
    """
    if isinstance(rows, np.ndarray):
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        rows /= np.where(lengths > 0, lengths, 1)[:, None]
    else:
        owners = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
        rows.data /= np.sqrt(np.bincount(owners, rows.data**2))[owners].clip(1e-300)
    return rows


def main_directions(rows: np.ndarray | sp.csr_array, count: int) -> np.ndarray:
    """About the first `count` right singular vectors, as columns. Fewer if the rank is less.

    This is subspace iteration (Halko, Martinsson and Tropp, 2011). scikit-learn's takes a second to import.
    """

    def times(left: np.ndarray | sp.sparray, right: np.ndarray) -> np.ndarray:
        return np.hstack(map_chunks(lambda start, stop: left @ right[:, start:stop], right.shape[1], 32))

    basis = np.random.default_rng(0).standard_normal((rows.shape[0], min(count, *rows.shape)), np.float32)
    for _ in range(_POWER_STEPS):
        basis = _orthonormal(times(rows, times(rows.T, basis)))
    return _orthonormal(times(rows.T, basis))


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    """The left singular vectors of a tall matrix, strongest first, less those lost in rounding."""
    precise = vectors.astype(float)
    energies, turns = np.linalg.eigh(precise.T @ precise)
    kept = np.flatnonzero(energies >= 1e-11 * energies[-1])[::-1]
    return (precise @ (turns[:, kept] / np.sqrt(np.maximum(energies[kept], 1e-300)))).astype(np.float32)
