import warnings

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs, make_circles
from sklearn.utils.estimator_checks import check_estimator

from slashclust import SLASH, InputError, datasets
from slashclust.metrics import bcubed
from slashclust.slash import NoGapWarning


def noise_columns():
    """Twelve clusters in a plane, which a curve centred on the medians would shuffle together."""
    X, y = make_blobs(2400, centers=30 * np.indices((4, 3)).reshape(2, -1).T, random_state=0)
    return np.c_[X, np.random.default_rng(0).normal(size=(2400, 60))], y


SETS = {
    "gaussians": lambda: datasets.make_gaussians(5000, 30),
    "uneven": lambda: datasets.make_uneven(12, step=50),
    "chains": lambda: datasets.make_chains(6000, 3),
    "tiny clusters": lambda: make_blobs(4000, 64, centers=500, random_state=0),
    "rare clusters": lambda: make_blobs([3000, 8, 10, 20], 100, random_state=0),
    "tight and diffuse": lambda: make_blobs(1200, 50, centers=6, cluster_std=[0.1] * 3 + [2] * 3, random_state=0),
    "no jump": lambda: make_blobs(4000, 50, centers=20, cluster_std=3.5, random_state=0),
    "wide": lambda: make_blobs(150, 2000, centers=5, random_state=0),
    "handful": lambda: make_blobs(6, 3, centers=2, cluster_std=0.1, random_state=0),
    "rings": lambda: make_circles(1000, noise=0.04, factor=0.5, random_state=0),
    "noise columns": noise_columns,
}


@pytest.mark.parametrize("name", SETS)
def test_defaults_find_the_classes(name):
    X, y = SETS[name]()
    model = SLASH().fit(X)
    assert bcubed(y, model.labels_).f1 > 0.999
    assert model.n_clusters_ == y.max() + 1
    assert (np.diff(np.bincount(model.complete_labels_)) <= 0).all()


@pytest.mark.parametrize("overlap", [0, 50, 65, 75])
@pytest.mark.parametrize("seed", range(3))
def test_overlapping_clusters_are_split(overlap, seed):
    X, y = datasets.make_overlap(overlap, random_state=seed)
    model = SLASH().fit(X)
    assert model.n_clusters_ == 2 and bcubed(y, model.labels_).precision >= 0.98


@pytest.mark.parametrize("shape", [(40, 5), (300, 2), (3000, 2), (3000, 100), (100, 1000)])
@pytest.mark.parametrize("kind", ["standard_normal", "random"])
def test_no_structure_is_one_cluster_and_says_so(kind, shape):
    X = getattr(np.random.default_rng(0), kind)(shape)
    with pytest.warns(NoGapWarning, match="AutoCluster"):
        model = SLASH().fit(X)
    assert model.n_clusters_ == 1 and not model.has_gap_ and (model.labels_ == 0).mean() > 0.99


def test_only_data_without_a_gap_warn(gaussians):
    with pytest.warns(NoGapWarning):
        SLASH().fit(load_digits().data)
    with warnings.catch_warnings(action="error"):
        assert SLASH().fit(gaussians[0]).has_gap_


def test_bridges_are_cut():
    X, y = datasets.make_bridged(2000, 2, noise=0.05)
    model = SLASH(linkage_distance=900).fit(X)
    assert model.phases_["outliers"].max() == 0
    assert bcubed(y, model.labels_).precision > 0.95


def test_outliers_join_only_within_the_multiple(gaussians):
    X, y = gaussians
    limit = SLASH().fit(X).linkage_distance_
    X = np.vstack([X, X[:2] + np.eye(2, 50) * [[1.6 * limit], [4 * limit]]]).astype(np.float32)
    model = SLASH().fit(X)
    assert model.phases_["large"][-2:].tolist() == [-1, -1]
    assert model.labels_[-2:].tolist() == [model.labels_[0], -1]
    assert model.complete_labels_[-1] == model.labels_[1]
    assert SLASH(outlier_multiplier=np.inf).fit(X).labels_.min() == 0
    assert bcubed(y, model.labels_[:-2]).f1 == 1


def test_diffuse_cluster_beside_tight_ones_is_not_noise():
    centres = np.random.default_rng(0).normal(size=(7, 30))
    centres[6] += 100
    X, y = make_blobs(1400, centers=centres, cluster_std=[0.02] * 6 + [3], random_state=0)
    assert bcubed(y, SLASH(density_split=False).fit(X).labels_).f1 == 1


@pytest.mark.parametrize("seed", range(4))
def test_exact_pairs_give_exact_single_linkage(seed):
    X = np.random.default_rng(seed).random((400, 3 + 15 * seed))
    distances = cdist(X, X)
    limit = np.median(np.sort(distances)[:, 2])
    model = SLASH(linkage_distance=limit, outlier_size=1, exact_pairs=True, density_split=False).fit(X)
    assert bcubed(connected_components(distances <= limit)[1], model.labels_).f1 == 1


def test_fitted_attributes(gaussians):
    model = SLASH().fit(gaussians[0])
    assert list(model.phases_) == ["curve", "large", "outliers", "density"]
    np.testing.assert_array_equal(model.phases_["density"], model.labels_)
    assert len(model.gaps_) == 1499 and (np.diff(model.gaps_) >= 0).all()
    assert 10 <= model.estimated_clusters_ <= np.count_nonzero(model.gaps_ > model.linkage_distance_) + 1 <= 30


def test_the_search_finds_a_curve_with_fewer_runs():
    X, _ = datasets.make_gaussians(6000, 60)
    first, best = (SLASH(**options).fit(X).estimated_clusters_ for options in ({"max_trials": 1}, {"patience": 3}))
    assert 60 <= best < first
    assert 60 <= SLASH(sample_size=10).fit(X).estimated_clusters_ <= first


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({"density_split": False}, 1),
        ({"unmergeable_size": 3000}, 1),
        ({"unmergeable_size": 0.6}, 1),
        ({"unmergeable_size": 1 / 6}, 2),
        ({"shrinkage": 2}, 1),
        ({"window_radius": 40, "neighborhood_radius": 30, "bits": 10, "noise_skip": 0, "n_probes": 1}, 2),
    ],
)
def test_split_parameters(options, count):
    assert SLASH(**options).fit(datasets.make_overlap(75)[0]).n_clusters_ == count


@pytest.mark.parametrize(
    "options",
    [{"bits": 33}, {"outlier_size": 0}, {"linkage_distance": -1}, {"shrinkage": "x"}, {"metric": "jaccard"}],
)
def test_bad_parameters_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        SLASH(**options).fit([[0.0], [1.0]])


def test_recluster_joins_fragments_and_splits_lumps(gaussians):
    X, y = gaussians
    for start in (y * 3 + np.arange(len(y)) % 3, y // 2, np.where(np.arange(len(y)) % 2, y, -1).astype(str)):
        assert bcubed(y, SLASH().recluster(X, start).labels_).f1 == 1
    kept = SLASH(density_split=False).recluster(X, y // 2)
    assert bcubed(y // 2, kept.labels_).f1 == 1
    with pytest.raises(InputError, match="1500 rows, but there are 2 labels"):
        SLASH().recluster(X, [0, 1])


def test_recluster_mends_wrong_labels_among_tiny_clusters():
    X, y = datasets.make_gaussians(800, 100)
    assert bcubed(y, SLASH().recluster(X, np.where(np.arange(800) % 20, y, 0)).labels_).f1 == 1


def test_recluster_keeps_given_groups_where_there_is_no_gap():
    X, y = load_digits(return_X_y=True)
    start = np.where(np.arange(len(y)) % 10, y, -1)
    model = SLASH(density_split=False).recluster(X, start)
    assert bcubed(y[start >= 0], model.labels_[start >= 0]).f1 == 1
    assert bcubed(y, model.labels_).f1 > 0.99


def test_scikit_learn_contract():
    check_estimator(SLASH())
