"""Climate indices from sea-level pressure: the difference of two clusters' centroids follows the SOI or the NAO.

The data folder holds three files:
- slp_ncep_djf.npz: `X`, a row of December-February means for each grid cell, with `lat`, `lon` and `time` (January).
  NCEP/NCAR reanalysis (Kalnay et al. 1996), published in github.com/SantanderMetGroup/visualizeR as data/psl.ncep.rda.
- index_soi.csv.gz (year, month, soi) and index_nao_djf.csv.gz (year, nao), published by NCAR in
  github.com/NCAR/geocat-datafiles as netcdf_files/soi_2.nc and nao.obs.nc.
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import zscore
from sklearn.metrics import adjusted_rand_score
from study import arguments, colours

import slashclust as sc
from slashclust.snn import canopies

SETTINGS = {"n_neighbors": 100, "eps": 70, "min_samples": 30, "metric": "correlation"}


def winter_indices(folder: Path, years: np.ndarray) -> dict[str, np.ndarray]:
    soi, nao = (np.loadtxt(folder / f"index_{name}.csv.gz", delimiter=",", skiprows=1) for name in ("soi", "nao_djf"))
    soi = soi[np.isin(soi[:, 1], (12, 1, 2))]
    winters = soi[:, 0] + (soi[:, 1] == 12)
    return {
        "SOI": np.array([soi[winters == year, 2].mean() for year in years]),
        "NAO": nao[np.isin(nao[:, 0], years), 1],
    }


def best_pair(X: np.ndarray, labels: np.ndarray, index: np.ndarray) -> tuple[tuple[int, int], np.ndarray, float]:
    """The two clusters whose centroids' difference correlates best with `index`, that series, and the correlation."""
    centroids = np.array([zscore(X[labels == label], axis=1).mean(axis=0) for label in range(labels.max() + 1)])
    pairs = np.argwhere(~np.eye(len(centroids), dtype=bool))
    series = zscore(centroids[pairs[:, 0]] - centroids[pairs[:, 1]], axis=1)
    correlations = series @ zscore(index) / len(index)
    best = correlations.argmax()
    return tuple(pairs[best]), series[best], correlations[best]


def main() -> None:
    given = arguments(__doc__, "snn-pressure.png")
    with np.load(given.data / "slp_ncep_djf.npz") as file:
        X, lat, lon = file["X"].astype(float), file["lat"], file["lon"]
        years = file["time"].astype("datetime64[Y]").astype(int) + 1970
    indices = winter_indices(given.data, years)

    north, east = np.radians(lat), np.radians(lon)
    places = np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
    searches = {
        "All cells searched": None,
        "Only the 600 nearest cells": sc.knn_graph(places, 600).indices,
        "Canopies on the map": canopies(places, loose=0.45, tight=0.2),
    }
    results = {name: sc.SNN(**SETTINGS, candidates=candidates).fit(X) for name, candidates in searches.items()}
    whole = results["All cells searched"]
    for name, model in results.items():
        fits = ", ".join(f"{key} {best_pair(X, model.labels_, index)[2]:.3f}" for key, index in indices.items())
        agreement = adjusted_rand_score(whole.labels_, model.labels_)
        print(f"{name:27} {model.n_clusters_} clusters, {fits}, ARI with the first {agreement:.2f}")

    figure = Figure((11, 5.6), layout="constrained")
    maps, plots = figure.subplots(2, 2, height_ratios=(3, 2))
    for axes, name in zip(maps, list(results)[:2], strict=True):
        grid = np.empty((len(np.unique(lat)), len(np.unique(lon)), 3))
        grid[np.unique(lat, return_inverse=True)[1], np.unique(lon, return_inverse=True)[1]] = colours(
            results[name].labels_
        )
        axes.imshow(grid, origin="lower", extent=(lon.min(), lon.max(), lat.min(), lat.max()))
        axes.set(title=f"{name}: {results[name].n_clusters_} clusters", xlabel="longitude", ylabel="latitude")
    for axes, (name, index) in zip(plots, indices.items(), strict=True):
        pair, series, correlation = best_pair(X, whole.labels_, index)
        for label, sign in zip(pair, "+-", strict=True):
            members = np.flatnonzero(whole.labels_ == label)
            middle = members[(places[members] @ places[members].mean(axis=0)).argmax()]
            maps[0].text(lon[middle], lat[middle], name + sign, ha="center", va="center", weight="bold")
        axes.plot(years, zscore(index), color="0.3", label=name)
        axes.plot(years, series, color="tab:red", label="difference of centroids")
        axes.set(title=f"{name}: correlation {correlation:.2f}", ylabel="standard deviations", ylim=(-4.6, 3))
        axes.legend(loc="lower left", ncols=2, frameon=False)
    figure.savefig(given.picture, dpi=90)


if __name__ == "__main__":
    main()
