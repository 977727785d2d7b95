"""The facts about a run, and the same in lines of text."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from slashclust.cli.inputs import Inputs, as_labels
from slashclust.core.errors import InputError
from slashclust.core.labels import OUTLIER
from slashclust.tables import Table

_CLUSTERS_SHOWN = 12
_CHOSEN = ("n_neighbors", "eps", "min_samples", "min_shared", "linkage_distance")


def input_facts(inputs: Inputs) -> dict[str, Any]:
    is_table = isinstance(inputs.data, Table)
    return {
        "input": inputs.name,
        "rows": len(inputs.source),
        "dimensions": (inputs.data.matrix if is_table else inputs.data).shape[1],
        "notes": inputs.source.notes,
        "columns": inputs.data.summary().to_dicts() if is_table else [],
    }


def size_facts(sizes: np.ndarray) -> dict[str, Any]:
    """From the number of outliers, followed by the size of each cluster."""
    return {
        "rows": int(sizes.sum()),
        "n_clusters": int(np.count_nonzero(sizes[1:])),
        "outliers": int(sizes[0]),
        "sizes": sizes[1:].tolist(),
    }


def label_facts(labels: np.ndarray, truth: pl.Series | None) -> dict[str, Any]:
    facts = size_facts(np.bincount(labels + 1))
    return facts if truth is None else facts | {"truth": truth.name, "scores": scores(as_labels(truth), labels)}


def model_facts(model: Any) -> dict[str, Any]:
    chosen = {
        name: np.asarray(value).item() for name in _CHOSEN if (value := getattr(model, f"{name}_", None)) is not None
    }
    return {
        "metric": model.metric_,
        "parameters": {name: value for name, value in chosen.items() if np.isfinite(value)},
    }


def scores(truth: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Agreement on the rows whose class is known. The outliers count as one cluster, except in purity."""
    from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

    from slashclust import metrics

    known = truth != OUTLIER
    if not known.any():
        raise InputError("the column of known classes is empty")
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


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def input_lines(facts: dict[str, Any]) -> Iterator[str]:
    width = len(facts["columns"]) or facts["dimensions"]
    yield f"{facts['input']}: {counted(facts['rows'], 'row')}, {counted(width, 'column')}"
    yield from (f"  note: {note}" for note in facts["notes"])
    groups = defaultdict(list)
    for column in facts["columns"]:
        groups[column["read_as"]].append(
            column["name"] + (f" ({column['missing']:,} missing)" if column["missing"] else "")
        )
    for how in sorted(groups, key=lambda how: (how.startswith("left out"), how)):
        names = groups[how]
        listed = (
            ", ".join(names)
            if len(names) <= 24
            else f"{', '.join(names[:4])}, ... {names[-1]} ({len(names):,} columns)"
        )
        yield f"  {how + ':':<{min(21, max(map(len, groups)) + 1)}} {listed}"


def result_lines(facts: dict[str, Any]) -> Iterator[str]:
    line = f"{counted(facts['n_clusters'], 'cluster')} and {counted(facts['outliers'], 'outlier')}"
    if "method" in facts:
        chosen = "".join(f", {name} {value:.4g}" for name, value in facts["parameters"].items())
        line += f" in {facts['seconds']['fit']:.1f} s (method {facts['method']}, {facts['metric']}{chosen})"
    yield line
    sizes, names = facts["sizes"], facts.get("names")
    if names:
        for label, (size, name) in enumerate(zip(sizes[:_CLUSTERS_SHOWN], names, strict=False)):
            yield f"  {label:>3}  {size:>{len(f'{max(sizes):,}')},} rows  {name}"
        if len(sizes) > _CLUSTERS_SHOWN:
            yield f"  and {len(sizes) - _CLUSTERS_SHOWN:,} more"
    elif sizes:
        shown = "  ".join(f"{size:,}" for size in sizes[:_CLUSTERS_SHOWN])
        yield f"  sizes: {shown}" + "  ..." * (len(sizes) > _CLUSTERS_SHOWN)
    if "scores" in facts:
        yield score_line(facts)
    if facts.get("written"):
        yield f"Wrote {', '.join(facts['written'])}"


def score_line(facts: dict[str, Any]) -> str:
    line = "Against {truth}: ARI {ari:.3f}, NMI {nmi:.3f}, purity {purity:.3f}, "
    line += "BCubed F1 {bcubed_f1:.3f} (precision {bcubed_precision:.3f}, recall {bcubed_recall:.3f})"
    return line.format(truth=facts["truth"], **facts["scores"])
