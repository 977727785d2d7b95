"""How well fitted models carry over: to new rows, to batches, to another process, and to BERTopic.

    python benchmarks/models.py DATA_FOLDER
    python benchmarks/models.py DATA_FOLDER --jobs bertopic      after: pip install ".[integrations]"

The speed of predict is in run.py.
"""

import subprocess
import sys
import tempfile
import warnings
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from harness import Table, ari, load, measure, options

import slashclust as sc

METHODS = {"AutoCluster": sc.AutoCluster, "SLASH": sc.SLASH, "SNN": sc.SNN}
PREDICT = """
import numpy, scipy.sparse, slashclust
rows = {reader}("{rows}")
numpy.save("labels.npy", slashclust.load("model").predict(rows))
"""


def predict(settings: Namespace) -> None:
    """Fit on 80% and predict the rest, here and from the saved file in a new process."""
    columns = "set", "method".ljust(11), "fitted ARI", "predicted ARI", "file, MB", "save, s", "load, s", "new process"
    table = Table("Predicting a fifth of the rows", *columns)
    for name in settings.sets or ("mnist", "clinc150", "pendigits", "classic"):
        case = load(name, settings.data)
        cut = len(case.y) * 4 // 5
        for method in settings.methods:
            model = METHODS[method](metric=case.metric).fit(case.X[:cut])
            labels = model.predict(case.X[cut:])
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / "model"
                saving = measure(partial(model.save, path), settings.repeats).seconds
                loading = measure(partial(sc.load, path), settings.repeats).seconds
                same = np.array_equal(labels, _predict_elsewhere(Path(folder), case.X[cut:]))
                scores = ari(case.y[:cut], model.labels_), ari(case.y[cut:], labels)
                table.add(
                    name, method, *scores, path.stat().st_size / 1e6, saving, loading, "same" if same else "DIFFERS"
                )


def _predict_elsewhere(folder: Path, rows) -> np.ndarray:
    if sp.issparse(rows):
        sp.save_npz(folder / "rows.npz", rows)
        code = PREDICT.format(reader="scipy.sparse.load_npz", rows="rows.npz")
    else:
        np.save(folder / "rows.npy", rows)
        code = PREDICT.format(reader="numpy.load", rows="rows.npy")
    subprocess.run([sys.executable, "-c", code], cwd=folder, check=True)
    return np.load(folder / "labels.npy")


def batches(settings: Namespace) -> None:
    """Ten equal batches, with the last two classes only in the later five. The final model labels all rows."""
    columns = "set", "method".ljust(11), "one fit, ARI", "batches, ARI", "one fit, s", "batches, s", "ratio"
    table = Table("partial_fit in ten batches", *columns)
    for name in settings.sets or ("mnist",):
        case = load(name, settings.data)
        early = np.flatnonzero(case.y < case.y.max() - 1)[: len(case.y) // 2]
        late = np.random.default_rng(0).permutation(np.setdiff1d(np.arange(len(case.y)), early))
        parts = [case.X[rows] for rows in np.array_split(np.append(early, late), 10)]
        for method in settings.methods:
            if hasattr(METHODS[method], "partial_fit"):
                make = partial(METHODS[method], metric=case.metric)
                whole = measure(partial(_feed, make, "fit", [case.X]), settings.repeats)
                fed = measure(partial(_feed, make, "partial_fit", parts), settings.repeats)
                scores = ari(case.y, whole.result.labels_), ari(case.y, fed.result.predict(case.X))
                table.add(name, method, *scores, whole.seconds, fed.seconds, fed.seconds / whole.seconds)


def _feed(make, verb: str, parts: list):
    model = make()
    for part in parts:
        getattr(model, verb)(part)
    return model


def bertopic(settings: Namespace) -> None:
    """BERTopic on banking77's stored embeddings. The time is that of its reduction and clustering steps."""
    import polars as pl
    from bertopic import BERTopic
    from bertopic.dimensionality import BaseDimensionalityReduction

    texts = pl.read_csv(settings.data / "banking77.csv.gz")["text"].to_list()
    with np.load(settings.data / "banking77.npz") as file:
        X, y = file["X"].astype(np.float32), file["y"]
    setups = {
        "UMAP, HDBSCAN": lambda: BERTopic(),
        "AutoCluster": lambda: BERTopic(
            umap_model=BaseDimensionalityReduction(), hdbscan_model=sc.AutoCluster(metric="cosine")
        ),
    }

    def steps(setup, rows: np.ndarray) -> None:
        model = setup()
        model.hdbscan_model.fit(model.umap_model.fit(rows).transform(rows))

    table = Table("BERTopic on banking77", "steps", "topics", "ARI", "outliers, %", "seconds")
    for name, setup in setups.items():
        topics = np.array(setup().fit_transform(texts, X)[0])  # which also compiles
        seconds = measure(partial(steps, setup, X), settings.repeats, warm_up=lambda: None).seconds
        table.add(name, int(topics.max()) + 1, ari(y, topics), 100 * np.mean(topics < 0), seconds)


def main() -> None:
    jobs = {job.__name__: job for job in (predict, batches, bertopic)}
    parser = options(__doc__)
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=["predict", "batches"])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["AutoCluster"])
    settings = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in settings.jobs:
        jobs[name](settings)


if __name__ == "__main__":
    main()
