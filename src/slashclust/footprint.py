"""The least memory that a fit needs beyond its input. Being a floor, it never refuses a job that would fit."""

from collections.abc import Iterator

import numpy as np

from slashclust.core.memory import fits, require
from slashclust.core.rows import column_ranges, row_hashes
from slashclust.core.validate import Matrix, as_numbers
from slashclust.distances import get_metric

# Bytes for each input row and for each distinct row: a fixed number, and one for each neighbour listed.
_COSTS = {
    "AutoCluster": ((24, 0), (600, 0)),
    "SLASH": ((24, 0), (120, 0)),
    "SNN": ((24, 0), (40, 12)),
    "knn_graph": ((12, 8), (40, 8)),
}


def require_room(X: Matrix, metric: str, method: str, k: int = 0) -> None:
    """Raise MemoryError if `method`, with `k` neighbours, cannot run on `X`. Jarvis-Patrick costs what SNN does."""
    count, width = X.shape
    if get_metric(metric).is_precomputed or fits(least_bytes(X, metric, method, k, count, width)):
        return
    # Copies of a row and constant columns cost next to nothing, so look for enough of the others to be sure.
    work = f"{'searching' if method == 'knn_graph' else 'clustering'} {count:,} rows"
    for distinct, varying in _variety(X, metric):
        require(least_bytes(X, metric, method, k, distinct, varying), work)


def least_bytes(X: Matrix, metric: str, method: str, k: int, distinct: int, varying: int) -> float:
    """The floor, if so many rows of `X` are distinct and so many columns vary."""
    per_row, per_distinct = (fixed + each * min(k, X.shape[0] - 1) for fixed, each in _COSTS[method])
    if method == "SLASH":
        held = 0.0
    elif isinstance(X, np.ndarray):
        held = distinct * varying / (8 if get_metric(metric).on_sets else 1)
    else:
        held = 8 * int(np.count_nonzero(X.data))
    return X.shape[0] * per_row + distinct * per_distinct + held


def _variety(X: Matrix, metric: str) -> Iterator[tuple[int, int]]:
    """Rising floors for the numbers of distinct rows and of varying columns, from ever more of the rows."""
    yield 0, 0
    for halvings in range(10, -1, -1):
        head, varying = X[: max(1, X.shape[0] >> halvings)], 0
        if isinstance(head, np.ndarray):
            head = head != 0 if get_metric(metric).on_sets and head.dtype != np.bool_ else head
            low, high = column_ranges(head := as_numbers(head))
            hashes, varying = row_hashes(head, low, high), int(np.count_nonzero(high > low))
        else:  # rows that fill different columns are distinct under any metric
            entries = head.tocoo()
            hashes = np.bincount(entries.row, np.sin(entries.col + 1.0) * (entries.data != 0))
        yield int(np.count_nonzero(np.diff(np.sort(hashes)))), varying
