"""The stages of the cut, against brute force."""

from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.cluster.hierarchy import linkage, to_tree
from sklearn.metrics import adjusted_rand_score as ari

import slashclust as sc
from slashclust.auto.features import describe_merges
from slashclust.auto.links import candidate_count
from slashclust.auto.measure import measure_tree
from slashclust.auto.merges import MergeTree
from slashclust.auto.network import fitted_network
from slashclust.auto.pipeline import link
from slashclust.auto.whitening import fit_projection
from slashclust.partitioned import MemoryDataset


def dataset(X):
    return MemoryDataset(X, np.ones(len(X)), "euclidean", 0)


@pytest.mark.parametrize("seed", range(10))
def test_the_best_cut_beats_every_other(seed):
    rng = np.random.default_rng(seed)
    tree, gains = MergeTree.of(linkage(rng.random((9, 2)))), rng.normal(size=8)
    cuts = [np.array(made) for made in product([False, True], repeat=8)]
    valid = [made for made in cuts if np.r_[[True] * 9, made][tree.children[made]].all()]
    assert np.array_equal(tree.best_cut(gains), max(valid, key=lambda made: gains @ made))


def test_subtree_sums_and_labels_agree_with_scipy():
    rng = np.random.default_rng(0)
    merges, values = linkage(rng.random((40, 2)), "average"), rng.random((40, 3))
    tree = MergeTree.of(merges)
    for node in to_tree(merges, rd=True)[1]:
        assert np.allclose(tree.totals(values)[node.id], values[node.pre_order()].sum(axis=0))
        assert tree.leaf_order()[tree.starts[node.id] : tree.stops[node.id]].tolist() == node.pre_order()
    assert tree.labels(np.arange(39) < 35).max() == 4


def test_each_merge_counts_the_links_between_its_sides_and_sees_their_dip():
    X = np.random.default_rng(0).normal(size=(800, 5)) + 5 * np.eye(5)[0] * (np.arange(800) % 2)[:, None]
    linked, _ = link(dataset(X), 5)
    measured = measure_tree(linked)
    known, neighbors = measured.known, linked.links.neighbors
    places = known.tree.starts[measured.leaf_of_group[linked.groups]]
    for merge, sides in enumerate(known.sides):
        minor, major = ((known.tree.starts[side] <= places) & (places < known.tree.stops[side]) for side in sides)
        assert known.leaving[0].links[merge] == major[neighbors[minor]].sum()
        assert known.leaving[1].mutual[merge] == (minor[neighbors] & linked.links.is_mutual)[major].sum()
    assert known.profiles.variances[:, -1] == pytest.approx([1 / 25] * 2, rel=0.2)
    assert known.profiles.scores[:, -1].max() > 6 > known.profiles.scores[:, -5:-1].max()
    assert len(describe_merges(known)) == len(fitted_network().centres)


def test_whitening_finds_classes_that_a_loud_direction_hides():
    rng, y = np.random.default_rng(0), np.arange(1200) % 2
    X = rng.normal(size=(1200, 12)) * np.r_[[6] * 4, [1] * 8]
    X[:, -1] += 7 * y
    plain, whitened = (sc.knn_graph(rows, 10).indices for rows in (X, fit_projection(dataset(X))(X)))
    assert np.mean(y[whitened] != y[:, None]) < np.mean(y[plain] != y[:, None]) / 2
    model = sc.AutoCluster().fit(X[:1000])
    assert ari(y[1000:], model.assign(X[1000:]).complete_labels) > 0.95


def test_round_data_are_not_whitened():
    assert fit_projection(dataset(np.random.default_rng(0).normal(size=(2000, 12)))) is None


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_lists_reused_after_merging_heaps_are_those_of_a_new_search(form):
    rng = np.random.default_rng(0)
    X = rng.random((900, 6))
    X = np.r_[X, X[:2].repeat(60, axis=0) + 1e-5 * rng.random((120, 6))] * 2.0**30
    linked, heaps = link(MemoryDataset(form(X), np.ones(len(X)), "euclidean", 0), 0)
    reused, searched = (
        linked.rows.merged(heaps.representatives, lists).search(candidate_count)[1] for lists in (heaps.lists, None)
    )
    is_listed = reused.indices >= 0
    assert len(is_listed) <= 900 and is_listed[:, :30].all() and not is_listed.all()
    assert np.mean(reused.indices == searched.indices, where=is_listed) > 0.99
    assert np.allclose(reused.distances[is_listed], searched.distances[is_listed], rtol=0.01)
