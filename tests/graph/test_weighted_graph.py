import numpy as np
import pytest
import scipy.sparse as sp

from slashclust import knn_graph
from slashclust.core.labels import compact, intersect
from slashclust.core.threads import using_threads
from slashclust.graph.agglomerate import agglomerate
from slashclust.graph.moves import move_nodes
from slashclust.graph.shared import shared_strengths
from slashclust.graph.weighted import Graph, contract, from_lists


def neighbor_graph(count, seed):
    indices, distances = knn_graph(np.random.default_rng(seed).normal(size=(count, 3)), 12)
    weights = np.exp(-distances).astype(np.float32)
    listed = sp.csr_array((weights.ravel(), indices.ravel(), np.arange(count + 1) * 12), shape=(count, count))
    return from_lists(indices, weights, shared_strengths(indices)[1]), listed + listed.T


def modularity(matrix, labels):
    links, shares = matrix.tocoo(), np.bincount(labels, matrix.sum(axis=1)) / matrix.sum()
    return links.data[labels[links.row] == labels[links.col]].sum() / matrix.sum() - shares @ shares


def test_lists_and_contraction_match_matrix_algebra():
    graph, expected = neighbor_graph(200, 0)
    assert np.allclose(graph.matrix().toarray(), expected.toarray())
    assert np.allclose(graph.volumes, expected.sum(axis=1))
    groups = compact(np.random.default_rng(0).integers(0, 30, 200))
    members = np.eye(groups.max() + 1)[groups]
    sums = members.T @ expected @ members
    assert np.allclose(contract(graph, groups).matrix().toarray(), sums - np.diag(sums.diagonal()))
    assert np.allclose(contract(graph, groups).volumes, sums.sum(axis=1))


def test_moves_end_where_no_single_move_helps():
    graph, matrix = neighbor_graph(60, 1)
    labels = move_nodes(graph, None, 1.0, sweeps=50)
    for node in range(60):
        for label in set(labels[matrix[[node]].indices]):
            moved = np.where(np.arange(60) == node, label, labels)
            assert modularity(matrix, moved) <= modularity(matrix, labels) + 1e-4


def test_batched_moves_ignore_the_thread_count():
    results = []
    for threads in 1, 3:
        with using_threads(threads):
            results.append(move_nodes(neighbor_graph(20_000, 2)[0], None, 50.0))
    assert np.array_equal(*results) and results[0].max() < 5000


@pytest.mark.parametrize("seed", range(3))
def test_agglomeration_matches_greedy_merging(seed):
    links = np.triu(np.random.default_rng(seed).random((25, 25)) ** 8, 1)
    links += links.T
    clusters, expected = {node: [node] for node in range(25)}, []
    for node in range(25, 49):
        pairs = [(a, b) for a in clusters for b in clusters if a < b]
        rows = [(links[clusters[a]], links[clusters[b]], clusters[b]) for a, b in pairs]
        best = pairs[np.argmax([a[:, columns].sum() / a.sum() / b.sum() for a, b, columns in rows])]
        clusters[node] = clusters.pop(best[0]) + clusters.pop(best[1])
        expected.append(best)
    linkage = agglomerate(Graph.from_matrix(sp.csr_array(links), links.sum(axis=1)), [])
    assert np.array_equal(np.sort(linkage[:, :2]), expected)


def test_intersect_gives_each_pair_its_own_label():
    first, second = np.random.default_rng(0).integers(0, 9, (2, 300))
    assert len(np.unique(np.c_[first, second, intersect(first, second)], axis=0)) == intersect(first, second).max() + 1
    assert len(np.unique(np.c_[first, second], axis=0)) == intersect(first, second).max() + 1
