"""Clusters of different shapes and densities in the plane: SNN, with nothing set, beside three other methods.

The data folder holds chameleon_t4_8k.npz and chameleon_t7_10k.npz, each with points `X` and classes `y` (-1 is noise).
The points are from Karypis, Han and Kumar's Chameleon, and the classes from Cena and Gagolewski. Both are published
in github.com/gagolews/clustering-data-v1, under other/. The six blobs are generated.
"""

import numpy as np
from matplotlib.figure import Figure
from sklearn.cluster import DBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score
from study import arguments, colours

import slashclust as sc


def six_blobs() -> tuple[np.ndarray, np.ndarray]:
    """Gaussians of equal size, each 1.7 times as wide as the last, so the first is 200 times as dense as the sixth."""
    spreads, y = 1.7 ** np.arange(6), np.arange(3000) % 6
    angles = 1.1 * np.arange(6)
    centres = 5.5 * spreads[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    return centres[y] + spreads[y, None] * np.random.default_rng(0).normal(size=(len(y), 2)), y


def clusterings(X: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    """The other methods are helped: k-means gets the number of classes, and DBSCAN the best of twelve radii."""
    radii = np.quantile(sc.knn_graph(X, 10).distances[:, -1], np.linspace(0.45, 0.98, 12))
    tries = [DBSCAN(radius, min_samples=10).fit_predict(X) for radius in radii]
    return {
        "SNN": sc.SNN().fit_predict(X),
        "Jarvis-Patrick": sc.JarvisPatrick().fit_predict(X),
        "DBSCAN, tuned": max(tries, key=lambda labels: adjusted_rand_score(y, labels)),
        "k-means": KMeans(y.max() + 1, random_state=0).fit_predict(X),
    }


def main() -> None:
    given = arguments(__doc__, "snn-shapes.png")
    sets = {"six blobs": six_blobs()}
    for name in ("chameleon_t4_8k", "chameleon_t7_10k"):
        with np.load(given.data / f"{name}.npz") as file:
            sets[name] = file["X"], file["y"]

    figure = Figure((11, 6.6), layout="constrained")
    for row, (name, (X, y)) in zip(figure.subplots(3, 4), sets.items(), strict=True):
        for axes, (method, labels) in zip(row, clusterings(X, y).items(), strict=True):
            ari = adjusted_rand_score(y, labels)
            print(f"{name:17} {method:15} ARI {ari:.2f} {labels.max() + 1:3} clusters {np.mean(labels < 0):4.0%} noise")
            axes.scatter(*X.T, c=colours(labels), s=3, linewidths=0, antialiased=False)
            axes.set(title=f"{method}: ARI {ari:.2f}", xticks=[], yticks=[])
        row[0].set_ylabel(name)
    figure.savefig(given.picture, dpi=90)


if __name__ == "__main__":
    main()
