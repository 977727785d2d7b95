"""How well AutoCluster finds the classes of labelled sets, by family.

With --held-out, each set is cut by a network that was fitted without its source. Outliers count with their nearest
cluster, so that calling hard rows noise gains nothing, except in the best layer.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
from harness import Table, ari
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

import slashclust as sc
from slashclust.auto import network

sys.path.append(str(Path(__file__).parents[1] / "training"))
from sources import FAMILIES, Source, read_sources

COLUMNS = ("ARI", "class F1", "best layer", "told the count", "steadiness", "outliers")


def class_f1(y: np.ndarray, labels: np.ndarray) -> float:
    """Each class's F1 with the cluster that matches it best, averaged over the classes."""
    counts = contingency_matrix(y[y >= 0], labels[y >= 0])
    return float((2 * counts / (counts.sum(axis=0) + counts.sum(axis=1, keepdims=True))).max(axis=1).mean())


def steadiness(source: Source) -> float:
    """The ARI, on the rows that they share, of two fits with their own seeds and their own 95% of the rows."""
    found = np.full((2, len(source.y)), -2)
    for seed in 0, 1:
        rows = np.flatnonzero(np.random.default_rng(seed).random(len(source.y)) < 0.95)
        found[seed, rows] = sc.AutoCluster(source.metric, random_state=seed).fit(source.X[rows]).complete_labels_
    return adjusted_rand_score(*found[:, (found > -2).all(axis=0)])


def scores(source: Source) -> list[float]:
    y, model = source.y, sc.AutoCluster(source.metric).fit(source.X)
    told = sc.AutoCluster(source.metric, n_clusters=len(np.unique(y[y >= 0]))).fit(source.X).complete_labels_
    found, outliers = model.complete_labels_, np.mean(model.labels_[y >= 0] < 0)
    best = max(ari(y, labels) for labels in [found, *model.layers_])
    return [ari(y, found), class_f1(y, found), best, ari(y, told), steadiness(source), outliers]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of labelled sets that training/sources.py reads")
    parser.add_argument("--held-out", type=Path, metavar="WORK", help="the work folder of training/fit_cut.py")
    options = parser.parse_args()
    groups: dict[str, list[list[float]]] = {}
    table = Table("Each set", "set", *COLUMNS)
    for source in read_sources(options.data):
        if options.held_out:
            fold = json.loads((options.held_out / "folds.json").read_text()).get(source.name, 0)
            network.fitted_network = lambda fold=fold: network.read_network(options.held_out / f"fold{fold}.npz")
        row = scores(source)
        table.add(source.name, *(f"{value:.3f}" for value in row))
        collection = ["first real sets" if source.family in FAMILIES else "wider real sets"]
        for group in [source.family, *collection * (source.X.shape[1] > 3)]:
            groups.setdefault(group, []).append(row)
    table = Table("Means", "family", "sets", *COLUMNS)
    for group, rows in groups.items():
        table.add(group, len(rows), *(f"{value:.3f}" for value in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
