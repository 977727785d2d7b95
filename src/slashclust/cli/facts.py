"""The facts about a run, as `--json` gives them. `summary` puts them in words."""

from typing import Any

import numpy as np
import polars as pl

from slashclust.auto.model import AutoModel
from slashclust.cli.inputs import Inputs, as_labels
from slashclust.cli.settings import Settings
from slashclust.core.errors import InputError
from slashclust.core.labels import OUTLIER

type Facts = dict[str, Any]

_CHOSEN = ("n_neighbors", "eps", "min_samples", "min_shared", "linkage_distance")
_ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def of_input(inputs: Inputs) -> Facts:
    """Every column is either among `columns`, with how it was read, or `beside` a matrix."""
    source, table = inputs.source, inputs.table
    columns = [] if table is None else table.summary().to_dicts()
    for column in columns:
        if column["name"] in inputs.roles:
            column["read_as"] = f"left out ({inputs.roles[column['name']]})"
    return {
        "input": inputs.name,
        "rows": len(source),
        "width": len(columns) or source.matrix.shape[1],
        "dimensions": inputs.matrix.shape[1],
        "notes": inputs.notes,
        "columns": columns,
        "beside": source.frame.columns if table is None else [],
    }


def of_sizes(sizes: np.ndarray) -> Facts:
    """From the number of outliers, followed by the size of each cluster."""
    return {
        "rows": int(sizes.sum()),
        "n_clusters": int(np.count_nonzero(sizes[1:])),
        "outliers": int(sizes[0]),
        "sizes": sizes[1:].tolist(),
    }


def of_labels(labels: np.ndarray, truth: pl.Series | None = None) -> Facts:
    facts = of_sizes(np.bincount(labels + 1))
    return facts if truth is None else facts | {"truth": truth.name, "scores": scores(as_labels(truth), labels)}


def of_model(model: Any, settings: Settings) -> Facts:
    chosen = {
        name: np.asarray(value).item() for name in _CHOSEN if (value := getattr(model, f"{name}_", None)) is not None
    }
    return {
        "method": settings.method or "auto",
        "metric": model.metric_,
        "parameters": {name: value for name, value in chosen.items() if np.isfinite(value)},
    }


def of_tree(model: Any) -> Facts:
    """The number of clusters in each layer, and how far the chosen ones can be trusted."""
    if not isinstance(model, AutoModel):
        return {}
    return {
        "layers": [int(count) for count in model.result_.layer_sizes],
        "layer": int(model.layer_),
        "alternative_layers": [int(layer) for layer in model.alternative_layers_],
        "stability": [round(value, 3) if np.isfinite(value) else None for value in model.stability_.tolist()],
    }


def advice(facts: Facts, inputs: Inputs, settings: Settings) -> list[str]:
    """What the user might try next. Clusters that they chose themselves get no second opinion."""
    lines = []
    if "layers" in facts and not settings.given("n_clusters", "layer", "examples"):
        counts = facts["layers"]
        for layer in facts["alternative_layers"]:
            direction = "finer" if layer < facts["layer"] else "coarser"
            clusters = f"{counts[layer]:,} clusters" if counts[layer] > 1 else "one cluster"
            lines.append(f"A {direction} answer is nearly as good: --layer {layer} gives {clusters}.")
        if facts["n_clusters"] == 1 and facts["rows"] >= 4:
            used = sum(not column["read_as"].startswith("left out") for column in facts["columns"])
            fewer = ", or look for gaps in fewer columns with --use" if used > 2 else ""
            lines.append(f"No gap divides these rows. To segment them anyway, try --n-clusters 4{fewer}.")
    features = [] if inputs.table is None else inputs.table.model.features
    if inputs.table and not settings.embed and all(column.kind == "text" for column in features):
        texts = inputs.table.values[features[0].name]
        has_accents = texts.gather_every(1 + len(texts) // 1000).str.contains(r"[\p{L}--\p{ASCII}]")
        model = _MULTILINGUAL_MODEL if has_accents.sum() > has_accents.count() / 4 else _ENGLISH_MODEL
        lines.append(f"Texts were compared by their words. To compare their meaning, try --embed {model}.")
    return lines


def scores(truth: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Agreement on the rows whose class is known. The outliers count as one cluster, except in purity."""
    from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

    from slashclust import metrics

    known = known_rows(truth)
    truth, labels = truth[known], labels[known]
    bcubed = metrics.bcubed(truth, labels)
    return {
        "ari": adjusted_rand_score(truth, labels),
        "nmi": float(normalized_mutual_info_score(truth, labels)),
        "purity": metrics.purity(truth, labels) if (labels != OUTLIER).any() else 0.0,
        "bcubed_precision": bcubed.precision,
        "bcubed_recall": bcubed.recall,
        "bcubed_f1": bcubed.f1,
    }


def known_rows(classes: np.ndarray, what: str = "known classes") -> np.ndarray:
    if not (known := classes != OUTLIER).any():
        raise InputError(f"the column of {what} is empty")
    return known
