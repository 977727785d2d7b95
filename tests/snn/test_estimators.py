import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors, kneighbors_graph
from sklearn.utils.estimator_checks import check_estimator

from slashclust import SNN, InputError, JarvisPatrick
from slashclust.snn import Canopies, canopies

both = pytest.mark.parametrize("method", [SNN, JarvisPatrick])


def blobs(count=600, seed=0):
    y = np.arange(count) % 3
    return np.random.default_rng(seed).normal(size=(count, 2)) + 20 * y[:, None], y


def documents(count=600, seed=0):
    rng, y = np.random.default_rng(seed), np.arange(count) % 3
    start = 200 * y + rng.integers(60, size=count)
    words = start[:, None] + rng.integers(40, size=(count, 40))
    return sp.csr_array((np.ones(words.size), (np.repeat(np.arange(count), 40), words.ravel())), (count, 700)), y


@both
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks(method):
    check_estimator(method())


@pytest.mark.parametrize("weighted", [False, True])
def test_six_densities_need_no_settings(weighted):
    spreads, y = 2.0 ** np.arange(6), np.arange(2400) % 6
    X = np.random.default_rng(0).normal(size=(2400, 2)) * spreads[y, None]
    X[:, 0] += 10 * spreads[y]
    model = SNN(weighted=weighted).fit(X)
    assert model.n_clusters_ == 6
    assert np.mean(model.labels_ < 0) < 0.15
    assert adjusted_rand_score(y, model.complete_labels_) > 0.98


@pytest.mark.parametrize("name", ["chameleon_t4_8k", "chameleon_t7_10k"])
def test_chameleon_needs_no_settings(shared, name):
    data = np.load(shared / "data" / f"{name}.npz")
    assert adjusted_rand_score(data["y"], SNN().fit_predict(data["X"])) >= 0.85


@both
def test_lists_are_shortened_between_close_rings(method):
    X, y = make_circles(300, noise=0.01, factor=0.8, random_state=0)
    assert adjusted_rand_score(y, method().fit_predict(X)) > 0.95


@pytest.mark.parametrize("usual", [SNN(40, 20), JarvisPatrick(20, 12)])
def test_stricter_thresholds_part_touching_clusters_in_a_plane(usual):
    y = np.arange(4800) % 16
    X = 4.5 * np.c_[y // 4, y % 4] + np.random.default_rng(0).normal(size=(4800, 2))
    chosen, fixed = (adjusted_rand_score(y, model.fit_predict(X)) for model in (type(usual)(), usual))
    assert chosen > max(0.4, fixed + 0.1)


def test_chosen_values_reproduce_the_fit():
    X, _ = blobs()
    model, simple = SNN().fit(X), JarvisPatrick().fit(X)
    np.testing.assert_array_equal(SNN(model.n_neighbors_, model.eps_, model.min_samples_).fit_predict(X), model.labels_)
    np.testing.assert_array_equal(JarvisPatrick(simple.n_neighbors_, simple.min_shared_).fit_predict(X), simple.labels_)


@pytest.mark.parametrize("given", [{"eps": 7}, {"min_samples": 16}, {"n_neighbors": 25}, {"eps": 40}])
def test_any_setting_may_be_given_alone(given):
    X, y = blobs()
    assert adjusted_rand_score(y, SNN(**given).fit(X).complete_labels_) > 0.95


@pytest.mark.parametrize("count", [1, 2, 10])
def test_thresholds_shrink_with_k(count):
    X = np.random.default_rng(0).random((count, 2))
    for model in (
        SNN(20, 7, 16),
        JarvisPatrick(20, 12),
        SNN(20, 900, weighted=True, density="strength", core_threshold=9000),
    ):
        assert not model.fit_predict(X).any()
        assert model.n_neighbors_ == count - 1
    assert SNN().fit(X).predict(X + 1000).tolist() == [-1] * count


@both
@pytest.mark.parametrize("metric", ["cosine", "jaccard"])
def test_sparse_rows_and_empty_ones(method, metric):
    X, y = documents()
    labels = method(metric=metric).fit_predict(sp.vstack([X, sp.csr_array((2, 700))]))
    assert labels[-2:].tolist() == [-1, -1]
    assert len(set(zip(labels[:-2][labels[:-2] >= 0], y[labels[:-2] >= 0], strict=True))) == labels.max() + 1
    assert adjusted_rand_score(y, labels[:-2]) > 0.6
    assert method(metric=metric).fit_predict(sp.csr_array((3, 5))).tolist() == [-1] * 3


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("make", [blobs, documents])
def test_predict(make, weighted):
    (X, y), (new, new_y) = make(), make(300, seed=1)
    X, y = X[np.r_[:600, :40]], y[np.r_[:600, :40]]
    model = SNN(weighted=weighted).fit(X)
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    labels = model.predict(new)
    assert adjusted_rand_score(new_y, labels) > adjusted_rand_score(y, model.labels_) - 0.05
    assert [model.predict(new[[row]])[0] for row in range(20)] == labels[:20].tolist()
    far = np.zeros((1, X.shape[1]))
    far[0, [0, -1]] = 1, 1000
    assert model.predict(far).tolist() == [-1]


def test_predict_from_distances():
    (X, _), (new, _) = blobs(), blobs(90, seed=1)
    expected = SNN(20, 7, 16).fit(X)
    search = NearestNeighbors(n_neighbors=20).fit(X)
    graphs = search.kneighbors_graph(mode="distance"), search.kneighbors_graph(new, mode="distance")
    for old_distances, new_distances in ((cdist(X, X), cdist(new, X)), graphs):
        model = SNN(20, 7, 16, metric="precomputed").fit(old_distances)
        np.testing.assert_array_equal(model.predict(old_distances), model.labels_)
        assert adjusted_rand_score(model.predict(new_distances), expected.predict(new)) == 1


def test_a_short_graph_limits_k():
    graph = kneighbors_graph(blobs()[0], 12, mode="distance")
    assert SNN(metric="precomputed").fit(graph).n_neighbors_ == 12
    with pytest.raises(InputError, match="more than 12 neighbours"):
        SNN(20, metric="precomputed").fit(graph)


@both
def test_candidates_that_hold_the_neighbours_change_nothing(method):
    X = blobs(1500)[0][np.r_[:1500, :30]]
    graph = kneighbors_graph(X, 60, mode="distance")
    lists = graph.indices.reshape(-1, 60)
    uneven = [row[: 40 + place % 20] for place, row in enumerate(lists.tolist())]
    expected = method(15, 7).fit_predict(X)
    for candidates in (graph, lists, uneven, canopies(X, loose=6, tight=1), canopies(X)):
        np.testing.assert_array_equal(method(15, 7, candidates=candidates).fit_predict(X), expected)


def test_candidates_limit_the_search():
    X, halves = np.random.default_rng(0).random((400, 2)), np.arange(400) % 2
    model = SNN(candidates=Canopies(sp.csr_array(np.eye(2)[halves]))).fit(X)
    assert adjusted_rand_score(halves[model.labels_ >= 0], model.labels_[model.labels_ >= 0]) == 1


def test_canopies_follow_their_thresholds():
    X = np.random.default_rng(0).random((300, 2))
    membership = canopies(X, loose=0.3, tight=0.15).membership.toarray()
    distances = cdist(X, X)
    centres = [np.flatnonzero(((distances <= 0.3) == canopy).all(axis=1))[0] for canopy in membership.T]
    assert (distances[centres].min(axis=0) <= 0.15).all()
    assert np.sort(distances[centres][:, centres])[:, 1].min() > 0.15


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SNN(0), "n_neighbors must be"),
        (SNN(eps="high"), "eps must be"),
        (SNN(10, 11), "no link is stronger than 10"),
        (SNN(10, 5, 12), "min_samples is 12"),
        (SNN(density="mass"), "density must be"),
        (SNN(min_samples=5, core_threshold=4), "give it or core_threshold"),
        (SNN(core_threshold=4, noise_threshold=5), "noise_threshold is 5"),
        (JarvisPatrick(min_shared=-1), "min_shared must be"),
        (SNN(candidates=[[1]] * 59 + [[60]]), "row 59 has the candidate 60"),
        (SNN(candidates=np.zeros((60, 2))), "must be row numbers"),
        (SNN(candidates="canopies"), "for all 60 rows"),
        (SNN(candidates=sp.eye_array(9)), "must have shape"),
        (SNN(candidates=Canopies(sp.eye_array(9))), "cover 9 rows"),
    ],
)
def test_bad_settings_are_refused(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(blobs(60)[0])


def test_touching_clusters_in_many_dimensions_are_parted():
    X, y = np.random.default_rng(0).normal(size=(3000, 12)), np.arange(3000) % 2
    assert SNN().fit(X).n_clusters_ == 1
    X[:, 0] += 5 * y
    assert adjusted_rand_score(y, SNN().fit(X).complete_labels_) > 0.8
