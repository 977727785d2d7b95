import numpy as np
import pytest

from slashclust import InputError, metrics


@pytest.mark.parametrize("seed", range(5))
def test_bcubed_matches_its_definition_over_pairs(seed):
    truth, labels = np.random.default_rng(seed).integers(-1, 3 + seed, (2, 200))
    same_class, same_cluster = truth[:, None] == truth, labels[:, None] == labels
    both = (same_class & same_cluster).sum(axis=1)
    precision, recall = np.mean(both / same_cluster.sum(axis=1)), np.mean(both / same_class.sum(axis=1))
    assert metrics.bcubed(truth, labels) == pytest.approx((precision, recall, 2 / (1 / precision + 1 / recall)))


def test_bcubed_takes_text_and_is_exactly_one_for_a_renaming():
    assert metrics.bcubed(["a", "b", None, "a"], [7, -1, 2, 7]) == (1, 1, 1)


def test_purity_table_by_hand():
    table = metrics.purity_table(list("aaabbbbcc"), [0, 0, -1, 0, 1, 1, 2, 2, -1])
    assert table.classes.tolist() == ["a", "b", "c"]
    assert table.total.tolist() == [3, 4, 2]
    assert table.correct.tolist() == [2, 3, 0]
    assert table.incorrect.tolist() == [0, 1, 1]
    assert table.missing.tolist() == [1, 0, 1]
    assert table.impurity.tolist() == [0, 0.25, 1]
    assert table.purity == 5 / 7
    assert str(table).splitlines()[2].split() == ["b", "4", "3", "1", "0", "25.00%"]
    assert metrics.purity([0, 1], [-1, -1]) == 0


def test_concordance_counts_visits():
    assert metrics.concordance([0, 1, 0, 1]) == 0.5
    assert metrics.concordance([0, 1, 0, 1], [0, 2, 3, 1]) == 1
    with pytest.raises(InputError, match="each row number"):
        metrics.concordance([0, 1], [0, 0])


@pytest.mark.parametrize(("truth", "labels"), [([], []), ([1, 2], [1]), ([[1]], [[1]])])
def test_labels_of_the_wrong_shape(truth, labels):
    with pytest.raises(InputError, match="truth"):
        metrics.bcubed(truth, labels)
