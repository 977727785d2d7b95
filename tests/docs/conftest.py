"""The files that the manual's examples name."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import make_blobs

CUSTOMERS = Path(__file__).resolve().parents[2] / "examples" / "customers.csv"
TOPICS = {
    "billing": "invoice charge refund card payment twice amount receipt price tax",
    "delivery": "parcel courier late address tracking missing door box depot van",
    "login": "password reset locked account email code phone username browser token",
}


@pytest.fixture(scope="session")
def sample_files(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("samples"), np.random.default_rng(0)
    (folder / "examples").mkdir()
    shutil.copy(CUSTOMERS, folder / "examples")
    with closing(sqlite3.connect(folder / "shop.sqlite")) as database:
        pd.read_csv(CUSTOMERS).to_sql("customers", database, index=False)

    X, y = make_blobs(300, 32, centers=len(TOPICS), random_state=0)
    X, topics = X.astype(np.float32), np.array(list(TOPICS))[y]
    texts = [" ".join(rng.choice(TOPICS[topic].split(), 6, replace=False)) for topic in topics]
    tickets = pl.DataFrame({"id": np.arange(len(X)), "text": texts, "topic": topics})
    tickets.write_csv(folder / "tickets.csv")
    tickets.select("id", "text", embedding=X).write_parquet(folder / "embeddings.parquet")
    (folder / "notes.txt").write_text("\n".join(texts), encoding="utf-8")
    np.save(folder / "embeddings.npy", X)
    anndata.AnnData(X, obsm={"X_pca": X[:, :10]}).write_h5ad(folder / "cells.h5ad")
    return folder


@pytest.fixture
def workspace(sample_files, tmp_path, monkeypatch):
    """A working folder with its own copy of the sample files."""
    shutil.copytree(sample_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
