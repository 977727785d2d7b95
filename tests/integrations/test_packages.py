"""Against the real BERTopic, scanpy and UMAP: make test-integrations."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import slashclust as sc
from slashclust.integrations import cluster_cells, precomputed_knn

pytestmark = pytest.mark.integrations
THEMES = ("card", "loan", "travel", "weather")


@pytest.fixture
def corpus(blobs):
    """Documents, their embeddings and their themes. The first lies far from every theme."""
    X, y = blobs[0].copy(), blobs[1]
    X[0] = -30 * np.eye(20)[19]
    return [f"{THEMES[theme]} {THEMES[theme]} word{row % 7}" for row, theme in enumerate(y)], X, y


def topic_model(reduce=False, **settings):
    bertopic = pytest.importorskip("bertopic")
    reducer = None if reduce else bertopic.dimensionality.BaseDimensionalityReduction()
    clusterer = sc.AutoCluster(metric="euclidean" if reduce else "cosine")
    return bertopic.BERTopic(umap_model=reducer, hdbscan_model=clusterer, **settings)


@pytest.fixture(autouse=True)
def no_language_model(monkeypatch):
    """The tests give embeddings, so nothing may be downloaded. The variable would be read once, for later tests too."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


@pytest.mark.parametrize("reduce", [False, True], ids=["alone", "after UMAP"])
def test_bertopic_fits_and_transforms(reduce, corpus):
    texts, X, y = corpus
    model = topic_model(reduce)
    topics, probabilities = model.fit_transform(texts[:500], X[:500])
    assert adjusted_rand_score(y[:500], topics) > 0.97
    assert [model.get_topic(topic)[0][0] for topic in range(4)] == list(THEMES)
    assert probabilities.shape == (500,)
    assert np.mean(model.transform(texts[500:], X[500:])[0] == y[500:]) > 0.97
    assert list(model.transform(texts[-1:], X[-1:])[0]) == [y[-1]]


def test_bertopic_reduces_outliers_and_topics_and_pickles(corpus, tmp_path):
    texts, X, y = corpus
    model = topic_model()
    topics, _ = model.fit_transform(texts, X)
    assert topics[0] == -1
    assert model.reduce_outliers(texts, topics, strategy="c-tf-idf") == y.tolist()
    model.merge_topics(texts, [2, 3])
    model.save(str(tmp_path / "topics"), serialization="pickle")
    assert list(type(model).load(str(tmp_path / "topics")).transform(texts, X)[0]) == model.topics_


def test_bertopic_learns_topics_online(corpus):
    texts, X, y = corpus
    model = topic_model(vectorizer_model=pytest.importorskip("bertopic.vectorizers").OnlineCountVectorizer())
    order = np.argsort(np.where(y == 3, 300 + np.arange(600) / 2, np.arange(600)) * (np.arange(600) > 0))
    topics = []
    for batch in np.array_split(order, 4):
        topics += model.partial_fit([texts[row] for row in batch], X[batch]).topics_
    assert 3 not in y[order[1:150]]
    assert adjusted_rand_score(y[order], topics) > 0.95
    assert {model.get_topic(topic)[0][0] for topic in set(topics) - {-1}} == set(THEMES)
    assert adjusted_rand_score(y, model.transform(texts, X)[0]) > 0.97


@pytest.fixture
def cells(blobs):
    scanpy = pytest.importorskip("scanpy")
    genes = blobs[0] @ np.random.default_rng(0).normal(size=(20, 80)).astype(np.float32)
    cells = scanpy.AnnData(np.log1p(np.abs(genes)), obsm={"X_pca": blobs[0].copy()})
    return scanpy, cells


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_scanpy_gets_its_own_graph_from_the_transformer(cells):
    scanpy, cells = cells
    scanpy.pp.neighbors(cells, n_neighbors=12, key_added="own")
    scanpy.pp.neighbors(cells, transformer=sc.NeighborsTransformer(12))
    assert cells.uns["neighbors"]["params"]["n_neighbors"] == 12
    assert abs(cells.obsp["connectivities"] - cells.obsp["own_connectivities"]).max() < 1e-3
    scanpy.tl.umap(cells, maxiter=11)
    assert np.isfinite(cells.obsm["X_umap"]).all()


def test_scanpy_works_on_from_our_clusters(cells, blobs):
    scanpy, cells = cells
    scanpy.pp.neighbors(cells, n_pcs=10)
    cluster_cells(cells)
    cluster_cells(cells, obsp="connectivities", key_added="graph")
    assert cells.uns["slashclust"]["params"]["n_pcs"] == 10
    assert cells.obs["slashclust"].tolist() == cells.obs["graph"].tolist() == blobs[1].astype(str).tolist()
    scanpy.tl.rank_genes_groups(cells, "slashclust")
    assert cells.uns["rank_genes_groups"]["names"].dtype.names == ("0", "1", "2", "3")


@pytest.mark.filterwarnings("error:.*precomputed_knn will be ignored")
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_umap_builds_its_own_graph_from_our_neighbours(metric, blobs):
    umap = pytest.importorskip("umap")
    X, settings = blobs[0].copy(), {"n_neighbors": 15, "metric": metric, "n_epochs": 11}
    neighbors = precomputed_knn(X, 15, metric)
    with pytest.warns(UserWarning, match="knn_search_index"):
        ours = umap.UMAP(precomputed_knn=neighbors, force_approximation_algorithm=True, **settings).fit(X)
    np.testing.assert_array_equal(ours._knn_indices, neighbors[0])
    assert abs(ours.graph_ - umap.UMAP(**settings).fit(X).graph_).max() < 1e-2
    assert np.isfinite(ours.embedding_).all()
