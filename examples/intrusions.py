"""Network intrusions: how pure SNN's clusters of the KDD Cup '99 connections are.

The data folder holds kdd.csv.gz: the Cup's 10% file without duplicate rows, with a header, the attack type in `label`
and its class in `category`. The data are by Stolfo, Lee and others, from MIT Lincoln Laboratory's 1998 DARPA
evaluation, and are published in the UCI KDD Archive; the copy used here is in github.com/Kapetis/ST2.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.cluster import KMeans
from sklearn.preprocessing import minmax_scale
from study import arguments

import slashclust as sc

PAPER = {"normal": 2.51, "u2r": 39.88, "dos": 0.39, "r2l": 8.83, "probe": 5.95}  # impurity in percent


def sample(connections: pd.DataFrame) -> pd.DataFrame:
    """As in the paper: at most 10,000 of each attack type, and twice that of normal connections."""
    shuffled = connections.sample(frac=1, random_state=0)
    return shuffled[shuffled.groupby("label").cumcount() < np.where(shuffled["label"] == "normal", 20_000, 10_000)]


def coordinates(connections: pd.DataFrame) -> np.ndarray:
    """Numbers on a log scale from 0 to 1, and each kind of protocol, service and flag as 0 or a half."""
    numbers = minmax_scale(np.log1p(connections.select_dtypes("number")))
    return np.hstack([numbers, 0.5 * pd.get_dummies(connections[["protocol_type", "service", "flag"]])])


def main() -> None:
    given = arguments(__doc__, "snn-intrusions.png")
    connections = sample(pd.read_csv(given.data / "kdd.csv.gz"))
    X, classes = coordinates(connections), connections["category"].to_numpy()
    model = sc.SNN(n_neighbors=20, eps=7, min_samples=10).fit(X)  # short lists, since some attacks have few rows
    results = {"SNN": model.labels_, "k-means": KMeans(model.n_clusters_, random_state=0).fit_predict(X)}

    impurities = {}
    for name, labels in results.items():
        table = sc.metrics.purity_table(classes, labels)
        print(f"\n{name}: {labels.max() + 1} clusters, {np.mean(labels < 0):.1%} of {len(X):,} rows left out\n{table}")
        impurities[name] = pd.Series(100 * table.impurity, table.classes)[list(PAPER)]
    impurities["SNN in the paper, on its own sample"] = pd.Series(PAPER)

    figure = Figure((8, 3.2), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(PAPER))
    for shift, (name, values) in zip((-0.28, 0, 0.28), impurities.items(), strict=True):
        axes.bar_label(axes.bar(places + shift, values, 0.28, label=name), fmt="%.1f")
    axes.set(xticks=places, xticklabels=list(PAPER), ylabel="impurity (%)", ymargin=0.1)
    axes.legend(frameon=False)
    figure.savefig(given.picture, dpi=90)


if __name__ == "__main__":
    main()
