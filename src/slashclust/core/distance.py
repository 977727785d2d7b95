"""The distance between two dense rows."""

import numpy as np

from slashclust.core.jit import summing_kernel


@summing_kernel
def squared_distance(A: np.ndarray, first: int, B: np.ndarray, second: int) -> float:
    """Between `A[first]` and `B[second]`, summed in float64 so that no scale or offset spoils it."""
    total = 0.0
    for column in range(A.shape[1]):
        gap = np.float64(A[first, column]) - np.float64(B[second, column])
        total += gap * gap
    return total
