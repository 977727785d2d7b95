import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.linalg import subspace_angles
from sklearn.metrics import adjusted_rand_score

import slashclust as sc
from slashclust.integrations import cluster_cells
from slashclust.tables import counts
from slashclust.tables.counts import Counts, are_counts, choose_matrix

KIND = np.arange(300) % 3


@pytest.fixture
def cells():
    """Three types, sequenced to very different depths."""
    rng = np.random.default_rng(0)
    rates = rng.gamma(0.7, 1, 400) * np.where(rng.random((3, 400)) < 0.15, 5, 1)
    X = rng.poisson(rates[KIND] * rng.lognormal(0, 0.4, (300, 1))).astype(np.float32)
    return anndata.AnnData(sp.csr_matrix(X), var=pd.DataFrame(index=[f"G{n}" for n in range(400)]))


def test_a_saved_model_repeats_the_steps_and_matches_genes_by_name(cells, tmp_path):
    model = sc.AutoCluster().fit(cells)
    assert adjusted_rand_score(KIND, model.complete_labels_) == 1
    model.save(tmp_path / "model")
    loaded = sc.load(tmp_path / "model")
    for same in cells[:, ::-1], cells.X.toarray(), Counts(cells.X, cells.var_names):
        np.testing.assert_array_equal(loaded.predict(same), model.labels_)
    assert (loaded.predict(cells[:, 10:]) == model.labels_).mean() > 0.95
    for other, message in (cells[:, :60], "variable"), (cells.X[:, 1:], "399 genes"), (cells.X / 3, "raw counts"):
        with pytest.raises(sc.InputError, match=message):
            loaded.predict(other)


def test_the_order_of_cells_changes_nothing(cells):
    np.testing.assert_array_equal(Counts(cells.X[::-1]).matrix[::-1], Counts(cells.X).matrix)


@pytest.mark.integrations
def test_the_steps_are_those_of_scanpy(cells, monkeypatch):
    import scanpy

    monkeypatch.setattr(counts, "_VARIABLE_GENES", 100)
    ours = Counts(cells.X, cells.var_names)
    scanpy.pp.normalize_total(cells)
    scanpy.pp.log1p(cells)
    np.testing.assert_allclose(ours.expression().toarray(), cells.X.toarray(), rtol=1e-5)
    scanpy.pp.filter_genes(cells, min_cells=3)
    scanpy.pp.highly_variable_genes(cells, n_top_genes=100, subset=True)
    assert list(ours.model.genes) == list(cells.var_names)
    components = scanpy.pp.pca(scanpy.pp.scale(cells.X.toarray(), max_value=10), 30)
    assert subspace_angles(components[:, :2], ours.matrix[:, :2]).max() < 1e-3


def test_what_counts_are(cells):
    assert are_counts(cells.X) and are_counts(cells.X.toarray().astype(np.uint16))
    assert not any(map(are_counts, [cells.X.log1p(), -cells.X, cells.X.sign(), cells.X[:, :20]]))
    with pytest.raises(sc.InputError, match="no gene varies"):
        sc.AutoCluster().fit(Counts(np.ones((5, 60))))


def test_cluster_cells_takes_raw_counts_and_keeps_the_layers(cells, tmp_path):
    cluster_cells(cells, layer=0)
    cells.write_h5ad(tmp_path / "cells.h5ad")
    read = anndata.read_h5ad(tmp_path / "cells.h5ad")
    layers = read.obsm["slashclust_layers"]
    assert read.obs["slashclust"].tolist() == layers["0"].tolist()
    assert max(adjusted_rand_score(KIND, layers[name]) for name in layers) == 1
    assert "variable genes" in read.uns["slashclust"]["params"]["counts"]


def test_one_rule_chooses_the_matrix(cells):
    rng = np.random.default_rng(0)
    assert choose_matrix(cells).genes == list(cells.var_names)
    cells.obsm.update(spatial=rng.random((300, 2)), pca=rng.random((300, 5)), X_scVI=rng.random((300, 5)))
    assert choose_matrix(cells).name == "pca"
    cells.uns["neighbors"] = {"params": {"use_rep": "X_scVI", "metric": "cosine", "n_pcs": 4}}
    for source, expected in ("X_scVI", ("X_scVI", "cosine")), ("pca", ("connectivities", "precomputed")):
        graph = sc.NeighborsTransformer(metric="cosine").fit_transform(cells.obsm[source][:, :4])
        cells.obsp.update(distances=graph, connectivities=graph.sign())
        choice = choose_matrix(cells)
        assert (choice.name, choice.metric) == expected
    assert choose_matrix(cells, "spatial").matrix is cells.obsm["spatial"]


def test_a_backed_file(cells, tmp_path):
    cells.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    np.testing.assert_array_equal(sc.AutoCluster().fit_predict(backed), sc.AutoCluster().fit_predict(cells))
    backed.file.close()
