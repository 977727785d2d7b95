"""A problem as the network meets it: the measures of each merge, and what its classes say of that merge."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from slashclust import knn_graph
from slashclust.auto.cut import choose_merges
from slashclust.auto.features import describe_merges
from slashclust.auto.hierarchy import least_rows
from slashclust.auto.measure import measure_tree
from slashclust.auto.merges import MergeTree
from slashclust.auto.network import as_table
from slashclust.auto.pipeline import link
from slashclust.auto.whitening import fit_projection
from slashclust.core.labels import compact
from slashclust.core.validate import as_matrix
from slashclust.partitioned import MemoryDataset


class Example(NamedTuple):
    names: list[str]
    table: np.ndarray  # by merge, as are the next three
    is_linked: np.ndarray
    together: np.ndarray  # the share of the pairs across it that have one class
    class_share: np.ndarray  # how much of its own classes the smaller side holds, over the number of classes
    tree: MergeTree
    sizes: np.ndarray  # by node: distinct rows,
    labelled: np.ndarray  # rows with a class,
    true_pairs: np.ndarray  # and pairs of one class

    def score(self, together: np.ndarray) -> float:
        """The ARI of the cut from these predictions, unpolished. With one class, whether the rows stay whole."""
        is_made = choose_merges(self.tree, self.sizes, together * self.is_linked, self.is_linked)
        is_whole = np.r_[np.ones(self.tree.leaves, bool), is_made]
        is_whole[self.tree.children[is_made]] = False
        pairs = self.labelled * (self.labelled - 1) / 2
        true, found, both = self.true_pairs[-1], pairs[is_whole].sum(), self.true_pairs[is_whole].sum()
        if true == pairs[-1]:
            return float(np.count_nonzero(self.labelled[is_whole] >= least_rows(self.labelled[-1])) == 1)
        return (both - true * found / pairs[-1]) / ((true + found) / 2 - true * found / pairs[-1])


def make_example(X: Any, y: np.ndarray, metric: str, rng: np.random.Generator | None = None) -> Example | None:
    """With `rng`, some problems become a precomputed graph of short lists. None if there is nothing to decide."""
    if rng and rng.random() < 0.08 and len(y) > 40:
        indices, distances = knn_graph(X, rng.choice([10, 14, 20, 30, 40]), metric)
        rows, ranks = np.nonzero(indices >= 0)
        X, metric = sp.csr_array((distances[rows, ranks], (rows, indices[rows, ranks])), (len(y),) * 2), "precomputed"
    data = MemoryDataset(as_matrix(X), np.ones(len(y)), metric, 0)
    if projection := fit_projection(data):
        data = data.transformed(projection)
    linked, _ = link(data, data.columns)
    measured = measure_tree(linked)
    known, inverse = measured.known, linked.rows.inverse
    if not known.is_linked.any():
        return None
    is_known = (y >= 0) & (inverse >= 0)
    classes = compact(y[is_known].astype(np.int32))
    counts = np.zeros((known.tree.leaves, classes.max() + 1))
    np.add.at(counts, (measured.leaf_of_group[linked.groups[inverse[is_known]]], classes), 1)
    counts = known.tree.totals(counts)
    labelled, (minor, major) = counts.sum(axis=1), counts[known.sides.T]
    together = (minor * major).sum(axis=1) / np.maximum(labelled[known.sides].prod(axis=1), 1)
    class_share = (np.square(minor) @ (1 / counts[-1]) / np.maximum(minor.sum(axis=1), 1)) ** 2 / counts.shape[1]
    features, true_pairs = describe_merges(known), (counts * (counts - 1)).sum(axis=1) / 2
    table = as_table(features, len(together)).astype(np.float16)
    facts = known.tree, known.rows.rows, labelled, true_pairs
    return Example(list(features), table, known.is_linked, together, class_share, *facts)
