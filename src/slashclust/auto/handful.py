"""A handful of distinct rows: too few for shared neighbours to mean anything, so only a plain gap divides them."""

import numpy as np
import scipy.sparse as sp

from slashclust.core.labels import compact
from slashclust.core.union_find import components
from slashclust.neighbors import Neighbors

HANDFUL = 20
_GAP = 3
_MANY_COPIES = 5


def obvious_clusters(found: Neighbors, masses: np.ndarray) -> np.ndarray | None:
    """Cut the spanning tree where its lengths jump threefold. None for more than a handful of rows.

    With no such jump there is one cluster, unless the rows come in many copies, which makes each a cluster.
    """
    count = len(masses)
    if count > HANDFUL:
        return None
    from scipy.sparse.csgraph import minimum_spanning_tree

    rows, ranks = np.nonzero(found.indices >= 0)
    listed = np.maximum(found.distances[rows, ranks], 1e-30, dtype=float)  # SciPy reads 0 as no link
    tree = minimum_spanning_tree(sp.coo_array((listed, (rows, found.indices[rows, ranks])), (count, count))).tocoo()
    lengths = np.sort(tree.data)[max(0, count // 2 - 1) :]  # at least half the rows must pair up
    jumps = np.flatnonzero(lengths[1:] >= _GAP * lengths[:-1])
    if not len(jumps) and np.median(masses) >= _MANY_COPIES and tree.nnz == count - 1:
        return np.arange(count, dtype=np.int32)
    kept = tree.data <= (lengths[jumps[0]] if len(jumps) else np.inf)
    return compact(components(count, tree.row[kept], tree.col[kept]))
