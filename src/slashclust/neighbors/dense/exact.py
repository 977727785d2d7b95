"""True neighbours: by a k-d tree in very few dimensions, and otherwise by measuring every pair."""

import numpy as np

from slashclust.core.threads import map_chunks
from slashclust.core.topk import unpack
from slashclust.neighbors.dense.codes import encode, float_frame
from slashclust.neighbors.dense.points import LONGEST, Points, rescore, rescore_rows
from slashclust.neighbors.dense.scan import queries_per_scan, scan_all
from slashclust.neighbors.space import Neighbors, no_neighbors

_FEW_PRODUCTS = 2**24  # up to here every pair is measured in float64
_WIDENINGS = (1, 8)  # of the candidate lists, before every point is re-scored


def tree_search(points: Points, columns: np.ndarray, k: int) -> Neighbors:
    """Each point's `k` nearest others, of which there must be as many."""
    from scipy.spatial import KDTree

    values = np.clip(points.values()[:, columns], -1e150, 1e150, order="C")  # squares stay finite
    tree = KDTree(values, leafsize=24, balanced_tree=False, compact_nodes=False)
    found = Neighbors(np.empty((len(values), k), np.int32), np.empty((len(values), k), np.float32))

    def query(start: int, stop: int) -> None:
        lengths, indices = tree.query(values[start:stop], k + 1)
        rows, ranks = np.nonzero(indices == np.arange(start, stop)[:, None])
        indices[rows, ranks] = indices[rows, 0]  # rows that point the same way can come before the row itself
        found.indices[start:stop], found.distances[start:stop] = indices[:, 1:], np.minimum(lengths[:, 1:], LONGEST)

    map_chunks(query, len(values), max(16, 2**16 // k))
    return found


def exhaustive_search(points: Points, columns: np.ndarray, k: int) -> Neighbors:
    """Each point's `k` nearest others. Ties go to the lower point.

    Float32 codes choose candidates and float64 ranks them. A list is accepted once rounding cannot have hidden a
    nearer point from it; until then it gets more candidates.
    """
    everyone = np.arange(len(points.source), dtype=np.int32)
    if (
        len(everyone) ** 2 * max(points.X.shape[1], 32) <= _FEW_PRODUCTS
    ):  # which spares a first run the scan's compiling
        return rescore_rows(points, everyone, np.where(everyone[:, None] == everyone, np.int32(-1), everyone), k)
    codes, errors = encode(points, float_frame(points, columns))
    rounding = (len(columns) + 8) * 2.0**-24
    found = no_neighbors(len(codes), k)

    def settle(rows: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        best = rescore(points.subset(rows).values(), points, candidates, k)
        found.indices[rows], found.distances[rows] = best
        return best.distances[:, -1]

    def search_chunk(start: int, stop: int) -> None:
        rows = everyone[start:stop]
        for widening in _WIDENINGS:
            candidates, squares = unpack(scan_all(codes[rows], rows, codes, everyone, widening * (k + 4)))
            reach = settle(rows, candidates)
            # A point within reach has a code about as large as the query's, and so is rounded about as much.
            slack = np.sqrt(errors[rows]) + 2.0**-23 * (np.linalg.norm(codes[rows], axis=1) + reach) + 1e-18
            is_sure = (candidates[:, -1] < 0) | (reach + slack < np.sqrt(squares[:, -1], dtype=float) * (1 - rounding))
            if not len(rows := rows[~is_sure]):
                return
        for row in rows.tolist():
            settle(np.array([row]), np.delete(everyone, row)[None])

    map_chunks(search_chunk, len(codes), min(queries_per_scan(*codes.shape), max(1, 2**17 // k)))
    return found
