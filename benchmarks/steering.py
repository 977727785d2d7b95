"""How well stability, the limit for new rows and `compare` do on labelled sets.

Usage: python benchmarks/steering.py DATA_FOLDER stability [SET...]
       python benchmarks/steering.py DATA_FOLDER strangers
       python benchmarks/steering.py DATA_FOLDER edits
       python benchmarks/steering.py DATA_FOLDER batches
       python benchmarks/steering.py DATA_FOLDER dask [SET]
"""

import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse as sp
from scipy.stats import spearmanr
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

import slashclust as sc

STABILITY_SETS = ("banking77", "stackoverflow", "googlenews_titles", "pendigits", "coil20")


def load(folder, name):
    file = np.load(folder / f"{name}.npz")
    if "indptr" in file:
        counts = sp.csr_array((file["data"], file["indices"], file["indptr"]), shape=file["shape"])
        return TfidfTransformer(sublinear_tf=True).fit_transform(counts), file["y"], "cosine"
    if (X := file["X"]).dtype == np.float16:
        return normalize(X.astype(np.float32)), file["y"], "cosine"
    return X.astype(np.float32), file["y"], "euclidean"


def timed(function):
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def stability(folder, *names):
    """The rank correlation with each cluster's mean Jaccard index over twenty fits of 90% of the rows."""
    for name in names or STABILITY_SETS:
        X, y, metric = load(folder, name)
        labels, matches = sc.AutoCluster(metric).fit(X).complete_labels_, []
        for seed in range(20):
            rows = np.flatnonzero(np.random.default_rng(seed).random(len(y)) < 0.9)
            refit = sc.AutoCluster(metric, random_state=seed).fit(X[rows])
            table = sp.coo_array((np.ones(len(rows)), (labels[rows], refit.complete_labels_))).toarray()
            matches.append((table / (table.sum(axis=1, keepdims=True) + table.sum(axis=0) - table)).max(axis=1))
        assert refit.stability_.size  # compiles its kernels
        model, fit = timed(lambda: sc.AutoCluster(metric).fit(X))  # noqa: B023
        estimate, seconds = timed(lambda: model.stability_)  # noqa: B023
        correlation = spearmanr(estimate, np.mean(matches, axis=0)).statistic
        print(f"{name:18} {len(estimate):3} clusters  correlation {correlation:.2f}  {seconds / fit:.2f} of a fit")


def strangers(folder):
    """Out-of-scope rows of clinc150, and ten draws of three classes held out of Banking77."""
    X, y, metric = load(folder, "clinc150")
    print(f"clinc150 AUC {roc_auc_score(y < 0, sc.AutoCluster(metric).fit(X).outlier_scores_):.3f}")
    X, y, _ = load(folder, "banking77")
    for rows in X, pl.read_csv(folder / "banking77.csv.gz").select("text"):
        print("embeddings" if rows is X else "words")
        print("lost  caught  by nearest row  classes found  other new clusters")
        for seed in range(10):
            _held_out(rows, y, np.random.default_rng(seed))


def _held_out(X, y, rng):
    held = rng.choice(np.unique(y), 3, replace=False)
    is_later = np.isin(y, held) | (rng.random(len(y)) < 0.2)
    first, later = X[np.flatnonzero(~is_later)], X[np.flatnonzero(is_later)]
    classes, is_new = y[is_later], np.isin(y[is_later], held)
    model = sc.AutoCluster("cosine").fit(first)
    is_out = model.predict(later) < 0
    gaps = NearestNeighbors(n_neighbors=1).fit(model.schema_.read(first)).kneighbors(model.schema_.read(later))[0][:, 0]
    lost = is_out[~is_new].mean()
    rival = (gaps[is_new] > np.quantile(gaps[~is_new], 1 - lost)).mean()
    found = [np.bincount(classes[rows]).argmax() for rows in sc.compare(model, later).filter("is_new")["examples"]]
    hits, others = len({*found} & {*held}), len({*found} - {*held})
    print(f"{lost:.3f} {is_out[is_new].mean():6.3f} {rival:15.3f} {hits:14} {others:19}")


def edits(folder):
    """Milliseconds at a million rows, each until `labels_` is read."""
    X, y = sc.datasets.make_gaussians(1_000_000, n_clusters=50, n_features=32)
    model, examples = sc.AutoCluster().fit(X), np.where(np.arange(len(y)) % 10_000 == 0, y, -1)
    for name, edit in {
        "recut": lambda: model.recut(n_clusters=20),
        "examples": lambda: model.recut(examples=examples),
        "merge": lambda: model.merge([0, 1]),
        "split": lambda: model.split(0),
        "rename": lambda: model.rename({0: "first"}),
    }.items():
        print(f"{name:10}{1000 * timed(lambda: edit().labels_)[1]:6.0f}")  # noqa: B023
    print(f"{'stability':10}{1000 * timed(lambda: model.stability_)[1]:6.0f}")


def batches(folder):
    """Ten and a hundred batches, each a new cluster of 500 rows; then `predict` on one row."""
    rng = np.random.default_rng(0)
    blobs = (rng.normal(size=(100, 500, 32)) + rng.uniform(0, 20, (100, 1, 32))).astype(np.float32)

    def stream(count):
        model = sc.AutoCluster()
        for blob in blobs[:count]:
            model.partial_fit(blob)
        return model

    stream(14)
    (_, few), (model, many) = timed(lambda: stream(10)), timed(lambda: stream(100))
    print(f"{few:.2f} s and {many:.2f} s, {many / few:.1f}x, {model.n_clusters_} clusters")
    row = blobs[0, :1] + 0.1
    print(f"one row: {1000 * np.median([timed(lambda: model.predict(row))[1] for _ in range(2000)]):.3f} ms")


def on_dask(folder, name="mnist"):
    """How often a model fitted in about four ranges gives a fitted row its own label."""
    import dask
    import dask.array as da

    X, _, metric = load(folder, name)
    with dask.config.set({"slashclust.range-rows": len(X) // 4}):
        model = sc.AutoCluster(metric).fit(da.from_array(X, chunks=(len(X) // 8, -1)))
    print(f"{name}: {(model.predict(X) == model.labels_.compute()).mean():.3f}")


if __name__ == "__main__":
    modes = {"stability": stability, "strangers": strangers, "edits": edits, "batches": batches, "dask": on_dask}
    modes[sys.argv[2]](Path(sys.argv[1]), *sys.argv[3:])
