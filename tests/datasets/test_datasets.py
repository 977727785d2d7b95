import numpy as np
import pytest
from scipy.spatial.distance import pdist

from slashclust import InputError, datasets


def centres(X, y):
    return np.array([X[y == label].mean(axis=0) for label in np.unique(y)])


def test_gaussians_are_separated_whole_and_repeatable():
    X, y = datasets.make_gaussians(2003, 10, 4, random_state=1)
    assert X.shape == (2003, 4) and set(np.bincount(y)) == {200, 201}
    assert X.min() >= 0 and (np.rint(X) == X).all()
    assert pdist(centres(X, y)).min() > 170
    np.testing.assert_array_equal(X, datasets.make_gaussians(2003, 10, 4, random_state=1)[0])


def test_uneven_sizes():
    assert np.bincount(datasets.make_uneven(4, 10, step=7)[1]).tolist() == [7, 14, 21, 28]


def test_chains_are_long():
    X, y = datasets.make_chains(3000, 3)
    spectrum = np.linalg.eigvalsh(np.cov(X[y == 0].T))
    assert spectrum[-1] > 4 * np.median(spectrum) and np.bincount(y).tolist() == [1000] * 3


@pytest.mark.parametrize(("overlap", "distance"), [(0, 900), (75, 225)])
def test_overlap_sets_the_distance(overlap, distance):
    assert np.ptp(centres(*datasets.make_overlap(overlap))[:, 0]) == pytest.approx(distance, abs=4)


def test_bridges_lie_between_clusters():
    X, y = datasets.make_bridged(1000, 2, noise=0.05)
    ends = centres(X, y)
    along = (X - ends[0]) @ (ends[1] - ends[0]) / pdist(ends)[0] ** 2
    assert len(X) == 1050 and np.count_nonzero((along > 0.1) & (along < 0.9)) == 50


def test_clusters_that_do_not_fit_are_refused():
    with pytest.raises(InputError, match="clusters fit"):
        datasets.make_gaussians(1000, 100, 1)
