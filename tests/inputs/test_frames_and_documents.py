import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.compose import ColumnTransformer
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import slashclust as sc
from slashclust.core.validate import as_matrix

ROWS = np.arange(240)
NOISE = np.random.default_rng(0).normal(size=(240, 2))
FRAME = pd.DataFrame(NOISE + 30 * np.c_[ROWS % 2, ROWS % 3], columns=["a", "b"])


def weighing():
    parts = [(name, StandardScaler(), [name]) for name in FRAME]
    return ColumnTransformer(parts, transformer_weights={"a": 1, "b": 1e-3})


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_a_transformers_frame_gives_the_labels_of_its_array(output):
    expected = make_pipeline(weighing(), sc.SNN()).fit_predict(FRAME)
    assert len(set(expected) - {-1}) < len(set(sc.SNN().fit_predict(FRAME)) - {-1})
    pipeline = make_pipeline(weighing(), sc.SNN()).set_output(transform=output).fit(FRAME)
    assert_array_equal(pipeline[-1].labels_, expected)
    assert_array_equal(pipeline.predict(FRAME), expected)
    with config_context(transform_output=output):
        assert_array_equal(make_pipeline(weighing(), sc.SNN()).fit_predict(FRAME), expected)
        assert_array_equal(sc.SNN().fit_predict(weighing().fit_transform(FRAME)), expected)
        assert sc.SNN().fit(FRAME).columns_ is not None


@pytest.mark.parametrize("form", [list, tuple, np.array])
def test_strings_are_documents(form):
    rng = np.random.default_rng(0)
    subjects = [
        ["card", "lost", "stolen", "wallet", "bank", "block"],
        ["flight", "delay", "gate", "seat", "luggage", "plane"],
    ]
    texts = [" ".join(rng.choice(subjects[row % 2], 7)) for row in ROWS]
    model = sc.AutoCluster(n_clusters=2).fit(form(texts))
    assert adjusted_rand_score(ROWS % 2, model.complete_labels_) == 1
    assert_array_equal(model.labels_, sc.AutoCluster(n_clusters=2).fit(pl.DataFrame({"text": texts})).labels_)
    assert_array_equal(model.predict(form(texts[:3])), model.labels_[:3])


def test_the_sparse_matrix_of_a_backed_anndata(tmp_path):
    anndata = pytest.importorskip("anndata")
    X = sp.csr_matrix(FRAME.to_numpy())
    anndata.AnnData(X).write_h5ad(tmp_path / "cells.h5ad")
    assert (as_matrix(anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r").X) != X).nnz == 0
