"""Small fitted models that between them hold every kind of record.

`python -m tests.storage.specimens` saves them in the current format, with the labels that they give. Run it once for
each new format. The folder of a released format is never written again.
"""

import json
import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import get_args
from unittest.mock import patch

import numpy as np
import polars as pl
import scipy.sparse as sp
from scipy.spatial.distance import cdist

import slashclust as sc
from slashclust.auto.whitening import Projection
from slashclust.neighbors.dense.cells import fit_cells
from slashclust.storage import FORMAT_VERSION, SavedModel
from slashclust.storage.trees import choices, record_class, stored_fields

FORMATS = Path(__file__).parent / "formats"
NEW = 15  # rows of each set that are not fitted

# Each name is a method, a kind of data and perhaps a variation.
NAMES = (
    *(f"auto-{kind}" for kind in ("floats", "bytes", "sparse", "sets", "precomputed", "table", "text")),
    *("auto-places", "auto-counts", "auto-floats-edited", "auto-floats-taught", "auto-floats-whitened"),
    *("auto-floats-streamed", "auto-sparse-streamed", "auto-sets-streamed"),
    *("slash-floats", "slash-floats-streamed", "slash-sparse", "slash-table", "slash-places"),
    *("snn-bytes", "snn-shifted", "snn-sets", "snn-precomputed", "snn-table", "snn-many-coarse"),
    "jarvis-floats",
)


def data(kind):
    """Rows in three clusters, with some copies. The last `NEW` are for predicting."""
    rng = np.random.default_rng(0)
    count = 1100 if kind == "many" else 75
    y = np.arange(count) % 3
    floats = rng.normal(size=(count, 4)) + 30 * np.eye(4)[y]
    floats[3], floats[7], floats[-1] = floats[0], 500, -500
    topical = rng.random((count, 24)) < np.where(np.arange(24) % 3 == y[:, None], 0.8, 0.02)
    topical[3], topical[7], topical[-1] = topical[0], False, False
    if kind in ("floats", "many"):
        return floats
    if kind == "places":
        return np.array([[-17.0, 179.99], [51.5, -0.1], [48.9, 2.4]])[y] + rng.normal(0, 0.02, (count, 2))
    if kind == "counts":
        return rng.poisson(np.where(np.arange(60) % 3 == y[:, None], 8, 0.5)).astype(np.float32)
    if kind == "bytes":
        return (100 * topical + rng.integers(0, 9, topical.shape) * (np.arange(24) > 0)).astype(np.uint8)
    if kind == "sets":
        return topical
    if kind == "sparse":
        return sp.csr_array(np.c_[topical * rng.uniform(1, 2, topical.shape), np.zeros((count, 1100))])
    if kind == "shifted":
        return sp.csr_array(np.c_[topical, 1000 + y])
    if kind == "precomputed":
        return cdist(floats, floats[:-NEW])
    text = [" ".join(f"word{word}" for word in [y[row], *np.flatnonzero(topical[row])[:6]]) for row in range(count)]
    return pl.DataFrame({"note": text}) if kind == "text" else _table(y, text, rng)


def _table(y, text, rng):
    return pl.DataFrame(
        {
            "customer_id": np.arange(len(y)),
            "größe": [None if row == 5 else f"{size:.1f}" for row, size in enumerate(20 * y + rng.normal(size=len(y)))],
            "joined": [f"{2000 + 9 * group}-03-{rng.integers(1, 28):02}" for group in y],
            "risk": np.array(["low", "medium", "high"])[y],
            "town": np.array(["Ely", "Rye", "Wem"])[y],
            "tags": [f"t{group}|t{3 + rng.integers(3)}" for group in y],
            "place": [f"[{9.5 * group + rng.random():.2f}, {rng.random():.2f}]" for group in y],
            "latitude": 10.0 * y + rng.random(len(y)),
            "longitude": 20.0 * y + rng.random(len(y)),
            "note": text,
        }
    )


def fit(name):
    """A fitted model, and rows for it to predict, of which all but the last `NEW` were fitted."""
    method, kind, *variation = name.split("-")
    X = data(kind)
    model = {"auto": sc.AutoCluster, "slash": sc.SLASH, "snn": sc.SNN, "jarvis": sc.JarvisPatrick}[method]()
    model.set_params(
        metric={"precomputed": "precomputed", "shifted": "euclidean", "places": "haversine"}.get(kind, "auto")
    )
    with warnings.catch_warnings(action="ignore", category=sc.slash.NoGapWarning):
        if variation == ["streamed"]:
            model.set_params(random_state=np.random.RandomState(1))
            return model.partial_fit(X[:50]).partial_fit(X[50:-NEW]), X
        if variation == ["coarse"]:
            return _with_coarser_cells(model.set_params(n_neighbors=8).fit(X[:-NEW])), X[-3 * NEW :]
        if variation == ["whitened"]:  # so few rows would not call for it
            with patch("slashclust.auto.pipeline.fit_projection", return_value=Projection(np.ones(4), np.tri(4))):
                return model.fit(X[:-NEW]), X
        model.fit(sc.Counts(X[:-NEW]) if kind == "counts" else X[:-NEW])
    if variation == ["edited"]:
        model.merge([0, 1]).split(0).rename({0: "Größere"})
    if variation == ["taught"]:
        model.recut(examples={0: "first", 6: "first", 1: "second"})
    return model, X


def _with_coarser_cells(model):
    """A second level of cells, which a fit makes only for over 100,000 rows."""
    index = model.result_.links.index
    cells = replace(index.cells, coarser=fit_cells(index.cells.centres, np.arange(len(index.cells.centres)), 0))
    model.result_ = replace(model.result_, links=replace(model.result_.links, index=replace(index, cells=cells)))
    return model


@cache
def record_classes():
    """Every class that a model file can hold, by the name of its record."""
    classes = {}

    def visit(hint):
        for tag, kind in choices(hint).items():
            if tag in ("list", "mapping"):
                visit(get_args(kind)[tag == "mapping"])
            elif tag not in ("null", "bool", "int", "float", "str", "array", "random state"):
                if tag not in classes:
                    classes[tag] = record_class(kind)
                    for field in stored_fields(classes[tag]).values():
                        visit(field)
                assert classes[tag] is record_class(kind), f"two classes are stored as {tag!r}"

    visit(SavedModel)
    return classes


def schema():
    """The stored type of each field of each record."""

    def describe(hint):
        def inside(tag, kind):
            return f" of ({describe(get_args(kind)[tag == 'mapping'])})" if tag in ("list", "mapping") else ""

        return " | ".join(sorted(tag + inside(tag, kind) for tag, kind in choices(hint).items()))

    return {
        name: {field: describe(hint) for field, hint in stored_fields(kind).items()}
        for name, kind in record_classes().items()
    }


def stored_case(path):
    """For a stored model: rows to predict, and the labels that it fitted and predicted."""
    with np.load(path.with_suffix(".npz")) as file:
        rows = pl.read_json(file["table"].tobytes()) if "table" in file else file["rows"]
        return sp.csr_array(rows) if file["is_sparse"] else rows, file["labels"], file.get("predicted")


def main():
    folder = FORMATS / str(FORMAT_VERSION)
    if folder.exists():
        raise SystemExit(
            f"{folder} exists. Add an upgrade to storage/upgrades/ or, if it was never released, delete it."
        )
    fitted = {name: fit(name) for name in NAMES}
    folder.mkdir(parents=True)
    (folder / "schema.json").write_text(json.dumps(schema(), indent=1, sort_keys=True) + "\n")
    for name, (model, rows) in fitted.items():
        model.save(folder / f"{name}.model")
        case = {"labels": model.labels_, "is_sparse": sp.issparse(rows)}
        if isinstance(rows, pl.DataFrame):
            case["table"] = np.frombuffer(rows.write_json().encode(), np.uint8)
        else:
            case["rows"] = rows.toarray() if sp.issparse(rows) else rows
        if hasattr(model, "predict"):
            case["predicted"] = model.predict(rows)
        np.savez_compressed(folder / f"{name}.npz", **case)


if __name__ == "__main__":
    main()
