"""`cluster_cells` needs only AnnData. test_packages.py runs it with scanpy."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import slashclust as sc
from slashclust.integrations import cluster_cells


@pytest.fixture
def cells(blobs):
    X, y = blobs
    halves = np.c_[20.0 * (y < 2), X[:, 4:]]
    return anndata.AnnData(sp.csr_matrix((600, 60), dtype=np.float32), obsm={"X_pca": X.copy(), "X_halves": halves})


def codes(cells, key="slashclust"):
    return cells.obs[key].cat.codes.to_numpy()


def test_labels_are_categorical_strings_and_survive_a_file(cells, blobs, tmp_path):
    assert cluster_cells(cells) is None
    cells.write_h5ad(tmp_path / "cells.h5ad")
    read = anndata.read_h5ad(tmp_path / "cells.h5ad")
    assert read.obs["slashclust"].tolist() == blobs[1].astype(str).tolist()
    assert read.uns["slashclust"]["params"] == {"use_rep": "X_pca", "metric": "euclidean", "random_state": 0}


def test_copy_key_and_natural_order(cells):
    copy = cluster_cells(cells, key_added="fine", n_clusters=12, copy=True)
    assert copy.obs["fine"].cat.categories.tolist() == [str(number) for number in range(12)]
    assert not len(cells.obs.columns) and not cells.uns


def test_the_representation_follows_the_stored_graph(cells, blobs):
    cells.uns["other"] = {"params": {"use_rep": "X_halves", "metric": "euclidean", "n_pcs": 9, "method": "umap"}}
    cluster_cells(cells, neighbors_key="other")
    np.testing.assert_array_equal(codes(cells), blobs[1] >= 2)
    assert cells.uns["slashclust"]["params"]["n_pcs"] == 9
    cells.uns["neighbors"] = cells.uns["other"]
    cluster_cells(cells, use_rep="X_pca")
    np.testing.assert_array_equal(codes(cells), blobs[1])


def test_a_graph_from_elsewhere_is_clustered_itself(cells, blobs):
    distances = sc.NeighborsTransformer(30).fit_transform(cells.obsm["X_halves"])
    weights = distances.copy()
    weights.data = np.exp(-weights.data)
    cells.obsp.update(distances=distances, connectivities=weights + weights.T)
    cells.uns["neighbors"] = {"connectivities_key": "connectivities", "params": {"metric": "euclidean", "bbknn": {}}}
    for source in {}, {"obsp": "distances"}, {"adjacency": weights}:
        cluster_cells(cells, **source)
        np.testing.assert_array_equal(codes(cells), blobs[1] >= 2)


def test_restrict_to(cells, blobs):
    y = blobs[1]
    cells.obs["half"] = pd.Categorical(np.where(y == 3, None, np.where(y < 2, "a", "b")))
    cluster_cells(cells, restrict_to=("half", ["a"]))
    assert cells.obs["slashclust_R"].cat.categories.tolist() == ["a,0", "a,1", "b"]
    np.testing.assert_array_equal(codes(cells, "slashclust_R"), np.where(y == 3, -1, y))


def test_outliers_join_a_cluster_unless_kept(cells):
    cells.obsm["X_pca"][0] = 500
    cluster_cells(cells)
    assert cells.obs["slashclust"].notna().all()
    cluster_cells(cells, keep_outliers=True)
    assert pd.isna(cells.obs["slashclust"].iloc[0])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"use_rep": "X_scVI"}, "obsm has no 'X_scVI'"),
        ({"neighbors_key": "other"}, "uns has no 'other'"),
        ({"obsp": "a", "use_rep": "X"}, "only one of"),
        ({"n_pcs": 30}, "only 20 columns"),
        ({"adjacency": sp.eye_array(5)}, "600 cells"),
        ({"adjacency": sp.eye_array(600), "n_pcs": 3}, "do not apply to a graph"),
        ({"restrict_to": ("kind", ["c"])}, "no cell has 'c'"),
        ({"restrict_to": ("kind", "a")}, "list of categories"),
    ],
)
def test_mistakes_are_named(settings, message, cells):
    cells.obs["kind"] = "a"
    with pytest.raises(sc.InputError, match=message):
        cluster_cells(cells, **settings)


def test_many_genes_need_principal_components(cells):
    del cells.obsm["X_pca"]
    with pytest.raises(sc.InputError, match=r"scanpy\.pp\.pca"):
        cluster_cells(cells)
