"""The default coordinates on real files: analysts' tables, places across the date line, and raw counts of cells.

The data folder holds tables/*.csv and pbmc3k_counts.h5ad.
"""

import argparse
from pathlib import Path

import anndata
import numpy as np
import polars as pl
from harness import Table
from sklearn.metrics import adjusted_rand_score

import slashclust as sc
from slashclust.tables import files

SEGMENTED = ("mall", "cc", "marketing", "telco", "wholesale", "usarrests")


def read(data: Path, name: str) -> pl.DataFrame:
    return files.read(data / "tables" / f"{name}.csv", files.ReadOptions(encoding="cp1252")).frame


def steadiness(frame: pl.DataFrame, n_clusters: int | None) -> float:
    """The ARI, on the rows that they share, of two fits with their own seeds and their own 95% of the rows."""
    found = np.full((2, len(frame)), -2)
    for seed in 0, 1:
        rows = np.flatnonzero(np.random.default_rng(seed).random(len(frame)) < 0.95)
        found[seed, rows] = sc.AutoCluster(n_clusters=n_clusters, random_state=seed).fit(frame[rows]).complete_labels_
    return adjusted_rand_score(*found[:, (found > -2).all(axis=0)])


def segments(data: Path) -> None:
    table = Table("Tables that analysts segment", "file", "told", "clusters", "largest", "steadiness")
    frames = {name: read(data, name) for name in SEGMENTED}
    frames["mall: income, spending"] = frames["mall"][:, -2:]
    for name, frame in frames.items():
        for told in None, 4:
            sizes = np.bincount(sc.AutoCluster(n_clusters=told).fit(frame).complete_labels_)
            table.add(name, told or "", len(sizes), " ".join(map(str, sizes[:12])), steadiness(frame, told))
            if len(sizes) > 1:
                break


def places(data: Path) -> None:
    title = "Earthquakes near Fiji: pairs within half a degree, across the date line"
    table, quakes = Table(title, "columns", "clusters", "pairs", "share in one cluster"), read(data, "quakes")
    north, east = (quakes[name].cast(float).to_numpy() for name in ("Latitude", "Longitude"))
    west_side, east_side = (np.flatnonzero((sign * east > 179.5) & (np.abs(north + 20) < 8)) for sign in (1, -1))
    is_pair = np.hypot(north[west_side, None] - north[east_side], east[west_side, None] - east[east_side] - 360) < 0.5
    for frame in quakes, quakes["Latitude", "Longitude"]:
        labels = sc.AutoCluster().fit(frame).complete_labels_
        together = (labels[west_side, None] == labels[east_side])[is_pair].mean()
        table.add(frame.width, labels.max() + 1, is_pair.sum(), together)


def cells(data: Path) -> None:
    table = Table("Blood cells from raw counts", "type thinned to 1%", "clusters", "ARI", "F1 of that type")
    adata = anndata.read_h5ad(data / "pbmc3k_counts.h5ad")
    types = adata.obs["type"].to_numpy(str)
    for thinned in ["", *np.unique(types)]:
        is_kept = types != thinned
        is_kept[np.random.default_rng(0).permutation(np.flatnonzero(~is_kept))[: round(is_kept.sum() / 99)]] = True
        labels, is_rare = sc.AutoCluster().fit(adata[is_kept]).complete_labels_, types[is_kept] == thinned
        f1 = (2 * np.bincount(labels, is_rare) / (np.bincount(labels) + is_rare.sum())).max()
        table.add(str(thinned), labels.max() + 1, adjusted_rand_score(types[is_kept], labels), f1 if thinned else "")


def main() -> None:
    jobs = {job.__name__: job for job in (segments, places, cells)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=list(jobs))
    arguments = parser.parse_args()
    for name in arguments.jobs:
        jobs[name](arguments.data)


if __name__ == "__main__":
    main()
