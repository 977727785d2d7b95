"""Checks of a fitted AutoCluster."""

import numpy as np

from slashclust.auto import AutoCluster
from slashclust.auto.hierarchy import Hierarchy, Leaves
from slashclust.auto.links import CANDIDATES
from slashclust.auto.stream import Stream
from slashclust.auto.structure import VOTERS, Structure
from slashclust.neighbors import Neighbors
from slashclust.storage.checks.expect import LENGTHS, NOT_NEGATIVE, POSITIVE, Expect, indices, labels

_SHARES = (0, 1.001)


def check_auto_cluster(model: AutoCluster, width: int) -> None:
    expect = Expect(model)
    rows = len(expect.array("masses_", "float64", (None,), POSITIVE))
    expect.that(rows, "masses_", "is empty")
    model.index_.check_input(model.metric_, width)
    leaves = _check_structure(model.structure_, rows)
    ids = 1024 + 16 * rows  # a stream uses up ids, but each is given a list of exemplars
    _check_hierarchy(model.hierarchy_, leaves, ids)
    if model.stream_ is not None:
        _check_stream(model.stream_, rows, ids)

    count = len(expect.array("inverse_", "int32", (None,), labels(rows)))
    for field in "labels_", "complete_labels_", "leaf_labels_":
        expect.array(field, "int32", (count,), labels(ids))
    for field in "probabilities_", "outlier_scores_":
        expect.array(field, "float32", (count,), _SHARES)
    expect.each("layers_", model.layers_, "int32", (count,), labels(ids))
    expect.that(len(model.layers_) == len(model.hierarchy_.layers), "layers_", "disagrees with the hierarchy")
    expect.number("layer_", indices(len(model.layers_)))
    expect.each("exemplars_", model.exemplars_, "int32 int64", (None,), indices(count))
    expect.array("linkage_", "float64", model.hierarchy_.linkage.shape, LENGTHS)


def _check_structure(structure: Structure, rows: int) -> int:
    leaves = _check_leaves(structure.leaves)
    expect = Expect(structure)
    expect.array("usual_radius", "float32 float64", (leaves,), POSITIVE)
    expect.array("farthest_radius", "float32 float64", (leaves,), LENGTHS)

    expect = Expect(structure.rows)
    expect.numbering("leaf", "int32", rows, leaves)
    expect.array("is_outlier", "bool", (rows,))
    expect.array("radius", "float32", (rows,), LENGTHS)
    expect.array("voters", "int32", (rows, VOTERS), labels(rows))
    return leaves


def _check_leaves(leaves: Leaves) -> int:
    graph, expect = leaves.graph, Expect(leaves.graph)
    count = len(expect.array("volumes", "float64", (None,), (1e-30, 1e30)))
    targets = expect.array("targets", "int32", (None,), indices(count))
    expect.starts("starts", len(targets), count)
    expect.array("weights", "float32", targets.shape, (POSITIVE[0], 1e30))
    links = graph.matrix().copy()
    # The chain of nearest clusters that builds the tree could otherwise circle, and outgrow its array.
    expect.that(not (links != links.T).nnz and not links.diagonal().any(), "weights", "is not symmetric")

    expect = Expect(leaves)
    expect.that(expect.array("masses", "float64", (count,), NOT_NEGATIVE).any(), "masses", "is empty")
    expect.numbering("pieces", "int32", count)
    expect.numbering("clusters", "int32", count)
    return count


def _check_hierarchy(hierarchy: Hierarchy, leaves: int, ids: int) -> None:
    expect = Expect(hierarchy)
    tips = expect.numbering("tips", "int32", leaves)
    expect.array("linkage", "float64", (tips - 1, 4), LENGTHS)
    layers = len(expect.array("layers", "int32", (None, leaves), indices(ids)))
    expect.that(layers <= 64, "layers", "are too many")
    expect.number("chosen", indices(layers))
    expect.array("is_stray", "bool", (leaves,))


def _check_stream(stream: Stream, rows: int, ids: int) -> None:
    Expect(stream).number("next_id", (0, ids))
    settled = len(stream.settled.indices)
    Expect(stream).that(0 < settled <= rows, "settled", "disagrees with the index")
    _check_lists(stream.settled, 0, settled)
    _check_lists(stream.pending, settled, rows)


def _check_lists(lists: Neighbors, first: int, stop: int) -> None:
    """The lists of the rows from `first` to `stop`, among all rows before `stop`."""
    expect = Expect(lists)
    listed = expect.array("indices", "int32", (stop - first, None), labels(stop))
    expect.that(0 < listed.shape[1] <= CANDIDATES, "indices", f"cannot have shape {listed.shape}")
    lengths = expect.array("distances", "float32", listed.shape, LENGTHS)
    expect.that(np.isinf(lengths[listed < 0]).all(), "distances", "disagree with the indices")
    expect.that((lengths[:, 1:] >= lengths[:, :-1]).all(), "distances", "are out of order")
    expect.that((listed != np.arange(first, stop)[:, None]).all(), "indices", "has a row that lists itself")
