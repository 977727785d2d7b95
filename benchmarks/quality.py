"""How well AutoCluster finds the classes of labelled sets, by family, averaged over seeds.

Outliers count with their nearest cluster, so that calling hard rows noise gains nothing.
"""

from itertools import combinations

import numpy as np
from harness import Case, Table, ari, load, options
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import slashclust as sc

FAMILIES = {
    "embeddings": "banking77 clinc150 stackoverflow googlenews_titles newsgroups20 bbc_news",
    "documents": "tr11 tr41 re0 la1 classic",
    "images": "mnist fashion_mnist coil20 mfeat_fac mfeat_pix pendigits olivetti satellite",
    "cells": "pbmc68k_reduced mouse_bladder cell_lines zeisel",
    "shapes": "chameleon_t4_8k chameleon_t7_10k aggregation jain spiral d31 s2 unbalance chainlink",
}
COLUMNS = ("ARI", "NMI", "best layer", "told the count", "outliers", "seeds agree")


def scores(case: Case, seeds: int) -> list[float]:
    known, rows, runs = case.y >= 0, [], []
    for seed in range(seeds):
        model = sc.AutoCluster(metric=case.metric, random_state=seed).fit(case.X)
        runs.append(model.labels_)
        found = model.complete_labels_
        layers = [ari(case.y, model.recut(layer=layer).complete_labels_) for layer in range(len(model.layers_))]
        told = ari(case.y, model.recut(n_clusters=len(np.unique(case.y[known]))).complete_labels_)
        nmi = normalized_mutual_info_score(case.y[known], found[known])
        rows.append([ari(case.y, found), nmi, max(layers), told, np.mean(runs[-1] < 0)])
    return [*np.mean(rows, axis=0), np.mean([adjusted_rand_score(*pair) for pair in combinations(runs, 2)])]


def main() -> None:
    parser = options(__doc__, " ".join(FAMILIES.values()).split())
    parser.add_argument("--seeds", type=int, default=5, help="values of random_state, at least two")
    settings = parser.parse_args()
    by_set, table = {}, Table("Each set", "set", *COLUMNS)
    for name in settings.sets:
        by_set[name] = scores(load(name, settings.data), settings.seeds)
        table.add(name, *(f"{value:.3f}" for value in by_set[name]))
    table = Table("Means", "family", *COLUMNS)
    real = " ".join(names for family, names in FAMILIES.items() if family != "shapes")
    for family, names in (FAMILIES | {"all but shapes": real}).items():
        if rows := [by_set[name] for name in names.split() if name in by_set]:
            table.add(family, *(f"{value:.3f}" for value in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
