import numpy as np
import pytest

from slashclust import InputError
from slashclust.graph.shared import shared_neighbor_graph, shared_strengths


def random_lists(count, k, seed):
    """Overlapping lists of uneven length, with scattered row numbers."""
    rng = np.random.default_rng(seed)
    names = rng.permutation(count)
    indices = np.full((count, k), -1, np.int32)
    for row in range(count):
        near = np.setdiff1d(np.arange(row - k, row + k + 1) % count, [row])
        chosen = rng.permutation(near)[: k if row % 5 else rng.integers(k + 1)]
        indices[names[row], : len(chosen)] = names[chosen]
    return indices


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("count", "k"), [(1, 1), (2, 1), (8, 7), (100, 40), (3000, 9)])
def test_strengths_match_brute_force(count, k, weighted):
    indices = random_lists(count, k, seed=k)
    weights = [{j: k - rank if weighted else 1 for rank, j in enumerate(row) if j >= 0} for row in indices.tolist()]
    expected, expected_mutual = np.zeros((count, k)), np.zeros((count, k), bool)
    for i, place in np.argwhere(indices >= 0):
        own, other = weights[i], weights[indices[i, place]]
        expected[i, place] = sum(own[j] * other[j] for j in own.keys() & other.keys())
        expected_mutual[i, place] = i in other
    strengths, mutual = shared_strengths(indices, weighted=weighted)
    np.testing.assert_array_equal(strengths, expected)
    np.testing.assert_array_equal(mutual, expected_mutual)


def test_graph_of_a_small_case():
    indices = [[1, 2], [0, 2], [3, 0], [2, -1]]
    counts, weighted = shared_neighbor_graph(indices), shared_neighbor_graph(indices, weighted=True)
    assert counts.toarray().tolist() == [[0, 2, 1, 0], [2, 0, 0, 0], [1, 0, 0, 1], [0, 0, 1, 0]]
    assert weighted.indices.tolist() == counts.indices.tolist()
    assert weighted.data.tolist() == [1, 0, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("indices", "message"),
    [
        ([[1], [2]], "row 1 of indices lists a row outside"),
        ([[1], [1]], "row 1 of indices lists itself"),
        ([[1, 1], [0, -1]], "row 0 of indices lists a neighbour twice"),
        ([[1.0], [0.0]], "row numbers"),
    ],
)
def test_bad_lists_are_refused(indices, message):
    with pytest.raises(InputError, match=message):
        shared_neighbor_graph(indices)
