"""The SLASH paper's experiments, beside its own figures, with every parameter at its default.

python benchmarks/slash_paper.py [DATA_FOLDER] [--parts accuracy overlap ...]

The folder is read only by the parts "tendency" and "predict", for the real sets that --sets names.
"""

import warnings
from argparse import Namespace
from collections import Counter
from functools import partial

import numpy as np
from harness import Table, ari, load, measure, options
from scipy.stats import kendalltau
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors

from slashclust import SLASH, assess, datasets, hilbert, slash
from slashclust.metrics import bcubed

# Each set-up, and the BCubed at which the author's tests pass it. They leave the density phase out.
SET_UPS = {
    "10,000 x 100, K 30": (partial(datasets.make_gaussians, 10_000, 30, 100), 0.99),
    "20,000 x 100, K 50": (partial(datasets.make_gaussians, 20_000, 50, 100), 0.99),
    "50,000 x 50, K 100": (partial(datasets.make_gaussians, 50_000, 100, 50), 0.99),
    "100,000 x 1,000, K 100": (partial(datasets.make_gaussians, 100_000, 100, 1000), 0.99),
    "50 uneven clusters": (datasets.make_uneven, 0.99),
    "50 chains": (datasets.make_chains, 0.98),
}
# Perfect and good splits out of 50, by percent of overlap: the paper's figure 5.
PAPER_SPLITS = {0: 38, 45: 49, 50: 47, 55: 40, 60: 47, 62.5: 44, 65: 43, 67.5: 38, 70: 9, 72.5: 1, 75: 1}
# The least tau-b at the window nearest the square root of the rows: the paper's figure 3.
PAPER_TAU = {1000: 0.799, 4000: 0.774, 10_000: 0.761, 20_000: 0.749, 40_000: 0.764, 80_000: 0.758}


def accuracy(_: Namespace) -> None:
    table = Table("Five seeds of each set-up", "set-up", "least BCubed", "paper passes at", "estimate of K / K")
    for name, (make, passes) in SET_UPS.items():
        scores, excess = [], []
        for seed in range(5):
            X, y = make(random_state=seed)
            model = SLASH().fit(X)
            scores.append(bcubed(y, model.labels_).f1)
            excess.append(model.estimated_clusters_ / (y.max() + 1))
        table.add(name, f"{min(scores):.4f}", passes, np.mean(excess))


def overlap(_: Namespace) -> None:
    table = Table("Two clusters, 50 runs", "overlap %", "perfect", "good", "other", "paper: perfect or good")
    for percent, published in PAPER_SPLITS.items():
        counts = Counter(split_outcome(*datasets.make_overlap(percent, random_state=seed)) for seed in range(50))
        table.add(percent, counts["perfect"], counts["good"], counts["other"], published)
    whole = sum(
        SLASH().fit(datasets.make_gaussians(5000, 1, random_state=seed)[0]).n_clusters_ == 1 for seed in range(50)
    )
    print(f"\nOne Gaussian stays one cluster in {whole} of 50 runs.")


def split_outcome(X: np.ndarray, y: np.ndarray) -> str:
    labels = SLASH().fit_predict(X)
    score = bcubed(y, labels)
    return "perfect" if score.f1 == 1 else "good" if len(set(labels)) == 2 and score.precision >= 0.98 else "other"


def density(_: Namespace) -> None:
    table = Table("Curve density against the exact count, five seeds", "rows", "least tau-b", "mean", "paper's least")
    for rows, published in PAPER_TAU.items():
        taus = []
        for seed in range(5):
            X, _y = datasets.make_gaussians(rows, 20, extent=1023, random_state=seed)
            radius = 0.4**0.5 * slash.estimate(X).linkage_distance
            exact = NearestNeighbors(radius=radius).fit(X).radius_neighbors(X[:1000], return_distance=False)
            taus.append(kendalltau(slash.curve_density(X, radius)[:1000], list(map(len, exact))).statistic)
        table.add(rows, min(taus), np.mean(taus), published)


def speed(given: Namespace) -> None:
    X, y = datasets.make_gaussians(100_000, 100, 1000)
    table = Table("100,000 x 1,000 in 100 clusters", "method", "seconds", "extra memory / input", "ARI")
    for name, model, repeats in (
        ("SLASH", SLASH(), given.repeats),
        ("KMeans", KMeans(100, n_init=1, random_state=0), 1),
    ):
        run = measure(partial(model.fit_predict, X), repeats, partial(model.fit, X[:3000]))
        table.add(name, run.seconds, run.megabytes * 1e6 / X.nbytes, ari(y, run.result))


def scaling(given: Namespace) -> None:
    table = Table("Time to find 100 clusters", "rows", "columns", "seconds")
    shapes = [(rows, 100) for rows in (1000, 10_000, 100_000, 1_000_000)]
    for rows, columns in shapes + [(20_000, columns) for columns in (10, 100, 1000, 10_000)]:
        X, _ = datasets.make_gaussians(rows, 100, columns)
        table.add(rows, columns, measure(partial(SLASH().fit, X), given.repeats).seconds)


def tendency(given: Namespace) -> None:
    table = Table("Tendency", "data", "clustered", "bottleneck", "cliquishness", "one-bit class")

    def add(name: str, X: np.ndarray, metric: str = "auto") -> None:
        found = assess(X, metric)
        table.add(name, str(found.clustered), found.bottleneck, found.cliquishness, found.cell_class)

    add("uniform", np.random.default_rng(0).random((10_000, 50)))
    add("one Gaussian", datasets.make_gaussians(10_000, 1)[0])
    for name, (make, _) in SET_UPS.items():
        add(name, make()[0])
    for name in given.sets if given.data else ():
        case = load(name, given.data)
        add(name, case.X, case.metric)


def predict(given: Namespace) -> None:
    columns = "data", "ARI fitted", "ARI predicted", "ms / 10,000 rows", "ms, one row", "ten batches: ARI", "time / fit"
    table = Table("Five folds fitted on 80% and predicted on the rest; then partial_fit", *columns)
    for name in ["70000x256", *(given.sets if given.data else ())]:
        _, X, y, metric = load(name, given.data)
        fitted, predicted = [], []
        for fold in range(5):
            held = np.arange(len(y)) % 5 == fold
            model, new = SLASH(metric=metric).fit(X[~held]), X[held]
            fitted.append(ari(y[~held], model.labels_))
            predicted.append(ari(y[held], model.predict(new)))
        batch, single = (measure(partial(model.predict, rows), given.repeats).seconds * 1e3 for rows in (new, new[:1]))
        # The last fifth of the classes arrive only in the second half of the stream.
        order = np.argsort(np.random.default_rng(0).uniform(0.5 * (y >= 0.8 * (y.max() + 1))))
        online = measure(partial(stream, [X[rows] for rows in np.array_split(order, 10)], metric), 1)
        ratio = online.seconds / measure(partial(SLASH(metric=metric).fit, X), 1).seconds
        scores = np.mean(fitted), np.mean(predicted)
        table.add(name, *scores, batch * 10_000 / new.shape[0], single, ari(y[order], online.result), ratio)


def stream(batches: list[np.ndarray], metric: str) -> np.ndarray:
    model = SLASH(metric=metric)
    return np.concatenate([model.partial_fit(batch).labels_ for batch in batches])


def transform(given: Namespace) -> None:
    from hilbertcurve.hilbertcurve import HilbertCurve

    table = Table("Times faster than the hilbertcurve package", "dimensions", "bits", "encode", "decode")
    for dims, bits in ((1, 16), (2, 16), (10, 10), (100, 10), (1000, 1), (1000, 10), (1000, 32)):
        points = np.random.default_rng(0).integers(2**bits, size=(1_000_000 // dims, dims))
        peer, few = HilbertCurve(bits, dims), points[: len(points) // 200].tolist()
        keys = measure(partial(hilbert.encode, points, bits), given.repeats)
        back = measure(partial(hilbert.decode, keys.result, dims, bits), given.repeats)
        peer_keys = measure(partial(peer.distances_from_points, few), 1)
        peer_back = measure(partial(peer.points_from_distances, peer_keys.result), 1)
        table.add(dims, bits, 200 * peer_keys.seconds / keys.seconds, 200 * peer_back.seconds / back.seconds)


PARTS = {part.__name__: part for part in (accuracy, overlap, density, speed, scaling, tendency, predict, transform)}

if __name__ == "__main__":
    parser = options(__doc__, ["mnist", "clinc150", "pendigits", "classic"])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", slash.NoGapWarning)
    for part in arguments.parts:
        PARTS[part](arguments)
