import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.manifold import TSNE, Isomap
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import slashclust as sc
from slashclust.integrations import precomputed_knn

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")
METHODS = (sc.AutoCluster, sc.SLASH, sc.SNN, sc.JarvisPatrick)


def lists(graph):
    assert len(set(np.diff(graph.indptr))) == 1
    return graph.indices.reshape(graph.shape[0], -1), graph.data.reshape(graph.shape[0], -1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_transformer_passes_the_estimator_checks():
    check_estimator(sc.NeighborsTransformer())


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix, pd.DataFrame])
def test_the_graph_is_that_of_scikit_learn(form, metric, mode, blobs):
    fitted, new = form(blobs[0][:500].astype(float)), form(blobs[0][450:].astype(float))
    ours, theirs = (
        kind(n_neighbors=7, metric=metric, mode=mode) for kind in (sc.NeighborsTransformer, KNeighborsTransformer)
    )
    for step in (lambda each: each.fit_transform(fitted)), (lambda each: each.transform(new)):
        found, wanted = step(ours), step(theirs)
        assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_array_equal(lists(found)[0], lists(wanted)[0])
        np.testing.assert_allclose(found.data, wanted.data, atol=1e-5)


@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
def test_many_rows_get_true_distances_and_nearly_all_neighbours(metric):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(6200, 8)) @ rng.normal(size=(8, 64))).astype(np.float32)
    transformer = sc.NeighborsTransformer(10, metric=metric).fit(X[200:])
    indices, distances = lists(pickle.loads(pickle.dumps(transformer)).transform(X[:400]))
    truth = cdist(X[:400], X[200:], metric)
    np.testing.assert_allclose(distances, np.take_along_axis(truth, indices, 1), atol=1e-5, rtol=1e-5)
    assert (np.diff(distances) >= 0).all()
    assert np.mean(distances <= np.sort(truth)[:, 10:11] * 1.0001) > 0.97


@pytest.mark.parametrize(
    ("form", "metric"), [(np.asarray, "cosine"), (sp.csr_array, "cosine"), (np.asarray, "jaccard")]
)
def test_copies_zeros_and_unrelated_rows_still_get_full_lists(form, metric):
    X = np.array([[0, 0, 0], *[[1, 1, 0]] * 6, [0, 0, 1], [0, 0, 0], [1, 0, 0]], float)
    transformer = sc.NeighborsTransformer(3, metric=metric)
    own, again = lists(transformer.fit_transform(form(X))), lists(transformer.transform(form(X)))
    assert own[0][:, 0].tolist() == list(range(10))
    for indices, distances in own, again:
        assert all(len(set(row)) == 4 for row in indices) and indices.min() == 0
        assert (np.diff(distances) >= 0).all()
        assert (distances[1:7] == 0).all() and set(indices[1:7].ravel()) <= set(range(1, 7))
        np.testing.assert_allclose(distances[[0, 7, 8], 1:], 1, rtol=1e-6)


def test_lists_are_clamped_and_settings_checked():
    assert sc.NeighborsTransformer(9).fit_transform([[0], [2]]).toarray().tolist() == [[0, 2], [2, 0]]
    for setting in {"mode": "both"}, {"metric": "manhattan"}, {"metric": "precomputed"}, {"n_neighbors": 0}:
        with pytest.raises(sc.InputError, match=r"mode|metric|precomputed|n_neighbors"):
            sc.NeighborsTransformer(**setting).fit(np.eye(3))


def test_the_transformer_feeds_estimators_that_take_a_graph(blobs):
    X, y = blobs
    search = sc.NeighborsTransformer(40)
    classifier = make_pipeline(search, KNeighborsClassifier(metric="precomputed")).fit(X[:500], y[:500])
    assert classifier.score(X[500:], y[500:]) == 1
    for last in DBSCAN(eps=7, metric="precomputed"), sc.AutoCluster("precomputed"):
        assert adjusted_rand_score(y, make_pipeline(search, last).fit_predict(X)) > 0.98
    for last in TSNE(perplexity=5, metric="precomputed", init="random", max_iter=250), Isomap(metric="precomputed"):
        assert np.isfinite(make_pipeline(search, last).fit_transform(X[y == 3])).all()


def test_the_form_for_umap(blobs):
    indices, distances = precomputed_knn(blobs[0], 10)
    assert (indices.dtype, distances.dtype, indices.shape) == (np.int32, np.float32, (600, 10))
    np.testing.assert_array_equal(indices, np.argsort(cdist(blobs[0], blobs[0]))[:, :10])


@pytest.mark.parametrize("method", METHODS)
def test_each_method_clones_and_ends_a_pipeline(method, blobs):
    X, y = blobs
    pipeline = make_pipeline(StandardScaler(with_std=False), method(random_state=3))
    labels = pipeline.fit_predict(X)
    assert adjusted_rand_score(y, labels) > 0.8
    copy = clone(pipeline)
    assert copy[-1].random_state == 3 and not hasattr(copy[-1], "labels_")
    np.testing.assert_array_equal(copy.fit_predict(X), labels)
    if hasattr(method, "predict"):
        np.testing.assert_array_equal(pipeline.predict(X), labels)


def test_a_grid_search_over_a_text_pipeline():
    rng, y = np.random.default_rng(0), np.arange(240) % 3
    texts = [" ".join(f"w{10 * topic + word}" for word in rng.integers(10, size=8)) for topic in y]
    pipeline = make_pipeline(TfidfVectorizer(), sc.AutoCluster())
    search = GridSearchCV(pipeline, {"autocluster__n_clusters": [2, 3, 6]}, scoring="adjusted_rand_score", cv=2)
    assert search.fit(texts, y).best_params_ == {"autocluster__n_clusters": 3}


@pytest.mark.parametrize(("interface", "kind"), [("sparray", "csr_array"), ("spmatrix", "csr_matrix")])
def test_the_graph_follows_the_sparse_interface(interface, kind, blobs):
    with config_context(sparse_interface=interface):
        graph = sc.NeighborsTransformer().fit_transform(blobs[0])
    assert (type(graph).__name__, graph.indices.dtype) == (kind, np.int32)
